"""Hints to the compiler and the processor. None of them changes a result."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sievework.kernels.jit import njit_inline

# Fixes a number's type: a kernel is compiled again for a literal, and mixing in an unsigned number gives a float.
int64: Any = np.int64


@njit_inline
def unsigned_range(start: int, stop: int) -> range:
    # Unsigned indices need no test for wrapping around, which would keep the loops from being vectorised.
    return range(np.uint64(start), np.uint64(stop))


def allocate_aligned(size: int, dtype: type) -> np.ndarray:
    """An empty array that begins a cache line. A vector load that straddles two lines costs two."""
    byte_count = size * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:byte_count].view(dtype)


def _emit_prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        arguments = [builder.bitcast(address, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]  # read, keep, data
        function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0"), arguments)

    return types.void(array, index), emit


# prefetch(array, flat index) starts loading an element, and any index is safe.
# Scattered rows are otherwise waited for one at a time.
prefetch: Any = intrinsic(_emit_prefetch)
