"""The addition of four doubles in one instruction, which LLVM does not derive from four scalar additions."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _emit_add_row(_: Any, target: Any, target_row: Any, source: Any, source_row: Any) -> Any:
    if not target == source == types.float64[:, ::1]:
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector_type = ir.VectorType(ir.DoubleType(), 4)
        addresses = []
        for array, row in (values[:2], values[2:]):
            data = context.make_array(target)(context, builder, array).data
            addresses.append(builder.gep(builder.bitcast(data, vector_type.as_pointer()), [row]))
        total = builder.fadd(*(builder.load(address, align=8) for address in addresses))
        builder.store(total, addresses[0], align=8)

    return types.void(target, types.int64, source, types.int64), emit


# add_row(target, i, source, j) is target[i] += source[j], for contiguous arrays of four columns and i, j >= 0.
add_row: Any = intrinsic(_emit_add_row)
