"""One 16-bit counter for each of LANES permutations, held in vector registers.

numba keeps array accumulators in memory and cannot turn vectors into bit masks. These intrinsics do both in portable
LLVM vector code, which each processor lowers to its own instructions.

A bit row is WORDS uint64, with lane k in bit k. Bit rows are added in bit-sliced form: plane p holds bit p of every
lane's counter, and a carry-save adder takes a row in about five instructions (Harley and Seal). A transposition then
turns the planes into a count row: LANES uint16, with lane k at `COUNT_POSITIONS[k]`. Sums wrap at 65,536 without loss,
because a permuted class support never deviates that far from its mean.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from sievework.kernels.bits import intrinsic

LANES = 256
WORDS = LANES // 64
COUNT_POSITIONS = np.arange(LANES).reshape(16, 16).T.ravel()
GROUP_ROWS = 8  # the bit rows that one call adds to the planes
MAX_PLANE_ROWS = 248  # the largest multiple of GROUP_ROWS that eight planes can count

_WIDTH = 32  # the lanes of one 512-bit register
_REGISTERS = range(LANES // _WIDTH)
_COUNTS = ir.VectorType(ir.IntType(16), _WIDTH)
_BITS = ir.IntType(_WIDTH)
_SUMS = ir.ArrayType(_COUNTS, len(_REGISTERS))
_PLANE = ir.VectorType(ir.IntType(16), LANES // 16)
_PLANES = ir.ArrayType(_PLANE, 8)


class _RegistersType(types.Type):
    pass


_sums, _planes = _RegistersType("LaneSums"), _RegistersType("BitPlanes")
register_model(_RegistersType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _SUMS if kind == _sums else _PLANES)
)


@intrinsic
def create_sums(_: Any) -> Any:
    return _sums(), lambda *_: _SUMS(None)


@intrinsic
def add_counts(_: Any, sums: Any, count_rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = _get_row_pointers(context, builder, signature, values, _COUNTS)
        return _add_vectors(builder, values[0], [builder.load(pointer, align=2) for pointer in pointers])

    return _sums(sums, count_rows, types.intp), generate


@intrinsic
def create_planes(_: Any) -> Any:
    return _planes(), lambda *_: _PLANES(None)


@intrinsic
def add_bit_rows(_: Any, planes: Any, bit_rows: Any, rows: Any, start: Any, size: Any) -> Any:
    """Add the bit rows at the indices `rows[start : start + size]`. `size` is from 1 to GROUP_ROWS."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bit_data, row_data = (context.make_array(signature.args[k])(context, builder, values[k]).data for k in (1, 2))
        start, size = values[3:]
        carries = []
        for position in range(GROUP_ROWS):
            is_included = builder.icmp_signed("<", size.type(position), size)
            index = builder.add(start, builder.select(is_included, size.type(position), size.type(0)))
            row = builder.zext(builder.load(builder.gep(row_data, [index])), size.type)
            bits = builder.load(builder.gep(builder.bitcast(bit_data, _PLANE.as_pointer()), [row]), align=8)
            mask = _splat_value(builder, builder.sext(is_included, _PLANE.element), _PLANE)
            carries.append(builder.and_(bits, mask))
        planes = cgutils.unpack_tuple(builder, values[0])
        for level, plane in enumerate(planes):
            terms, carries = carries, []
            for left, right in zip(terms[::2], [*terms[1::2], _PLANE(None)], strict=False):
                odd = builder.xor(left, right)
                carries.append(builder.or_(builder.and_(left, right), builder.and_(odd, plane)))
                plane = builder.xor(odd, plane)
            planes[level] = plane
        return cgutils.pack_array(builder, planes)

    return _planes(planes, bit_rows, rows, types.intp, types.intp), generate


@intrinsic
def add_planes(_: Any, sums: Any, planes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def splat(number: int) -> Any:
            return _PLANE([number] * _PLANE.count)

        # Transpose each 8 x 8 bit matrix, so that byte b of vector k is the counter of lane 8b + k.
        vectors = cgutils.unpack_tuple(builder, values[1])
        for shift, mask in ((1, 0x5555), (2, 0x3333), (4, 0x0F0F)):
            for low in (index for index in range(8) if not index & shift):
                swap = builder.and_(
                    builder.xor(builder.lshr(vectors[low], splat(shift)), vectors[low + shift]), splat(mask)
                )
                vectors[low + shift] = builder.xor(vectors[low + shift], swap)
                vectors[low] = builder.xor(vectors[low], builder.shl(swap, splat(shift)))
        halves = [builder.and_(vector, splat(0xFF)) for vector in vectors]
        halves += [builder.lshr(vector, splat(8)) for vector in vectors]
        order = ir.VectorType(cgutils.int32_t, _WIDTH)(list(range(_WIDTH)))
        terms = [
            builder.shuffle_vector(halves[2 * register], halves[2 * register + 1], order) for register in _REGISTERS
        ]
        return _add_vectors(builder, values[0], terms)

    return _sums(sums, planes), generate


@intrinsic
def store_counts(_: Any, sums: Any, count_rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for register, pointer in enumerate(_get_row_pointers(context, builder, signature, values, _COUNTS)):
            builder.store(builder.extract_value(values[0], register), pointer, align=2)

    return types.void(sums, count_rows, types.intp), generate


@intrinsic
def clip_offsets(_: Any, sums: Any, low: Any, limit: Any) -> Any:
    """Return each sum minus `low`, or `limit` if that is negative or above `limit`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, limit = (_splat_value(builder, value, _COUNTS) for value in values[1:])
        offsets = [builder.sub(counts, low) for counts in cgutils.unpack_tuple(builder, values[0])]
        clipped = [builder.select(builder.icmp_unsigned("<", offset, limit), offset, limit) for offset in offsets]
        return cgutils.pack_array(builder, clipped)

    return _sums(sums, types.uint16, types.uint16), generate


@intrinsic
def store_range_mask(_: Any, sums: Any, bit_rows: Any, row: Any, low: Any, span: Any) -> Any:
    """Write one bit for each position of a count row, set if its sum is not within `low` to `low + span`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        low, span = (_splat_value(builder, value, _COUNTS) for value in values[3:])
        for register, pointer in enumerate(_get_row_pointers(context, builder, signature, values, _BITS)):
            outside = builder.icmp_unsigned(">", builder.sub(builder.extract_value(values[0], register), low), span)
            builder.store(builder.bitcast(outside, _BITS), pointer)

    return types.void(sums, bit_rows, types.intp, types.uint16, types.uint16), generate


def _get_row_pointers(context: Any, builder: Any, signature: Any, values: Any, register_type: Any) -> list[Any]:
    """Return one pointer per register of a row. In every intrinsic, arguments 1 and 2 are the array and the row."""
    array = context.make_array(signature.args[1])(context, builder, values[1])
    rows = builder.bitcast(array.data, ir.ArrayType(register_type, len(_REGISTERS)).as_pointer())
    return [builder.gep(rows, [values[2], cgutils.int32_t(register)]) for register in _REGISTERS]


def _add_vectors(builder: Any, sums: Any, terms: list[Any]) -> Any:
    return cgutils.pack_array(
        builder, [builder.add(builder.extract_value(sums, register), terms[register]) for register in _REGISTERS]
    )


def _splat_value(builder: Any, value: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector_type.count)(None))
