"""The counts of every variable's states by cell, from one pass over a block's rows.

A row's indicators are one bit for each state but the last of every variable, after a first bit that is set in every
row but padding. Summing them by the cell of some shared variables counts all families that add one variable to those.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from sievework.kernels.bits import intrinsic
from sievework.kernels.intrinsics import allocate_aligned, int64, unsigned_range
from sievework.kernels.jit import njit_no_refcount

MAX_SUM_COUNT = 1 << 18  # cells times indicators; more would not stay in the CPU cache
_MAX_WIDTH = 4096
_WORD_BITS = 32


class StateIndicators(NamedTuple):
    bits: np.ndarray  # (rows, words) uint32; all zero, and so not resident, until `fill_indicators`
    offsets: np.ndarray  # (variables + 1,) the bit of each variable's first state
    width: int  # bits in a row; 0 if the variables have too many states

    @classmethod
    def allocate(cls, row_count: int, arity: np.ndarray) -> StateIndicators:
        offsets = np.cumsum([1, *(arity - 1)])
        word_count = math.ceil(offsets[-1] / _WORD_BITS) if offsets[-1] <= _MAX_WIDTH else 0
        return cls(np.zeros((row_count, word_count), np.uint32), offsets, word_count * _WORD_BITS)


class IndicatorSums(NamedTuple):
    """Flat (cells, width) arrays."""

    totals: np.ndarray  # int64
    unweighted: np.ndarray  # uint16: of the current rows of equal weight, of which a block has at most 32,768

    @classmethod
    def allocate(cls) -> IndicatorSums:
        return cls(np.empty(MAX_SUM_COUNT, np.int64), allocate_aligned(MAX_SUM_COUNT, np.uint16))


@njit_no_refcount
def fill_indicators(indicators: StateIndicators, states: np.ndarray, weights: np.ndarray) -> None:
    """`states` has the shape (variables, rows)."""
    for row in range(len(weights)):
        indicators.bits[row, 0] = weights[row] > 0
    for variable in range(len(states)):
        first_bit, stop_bit = indicators.offsets[variable], indicators.offsets[variable + 1]
        for row in range(len(weights)):
            bit = first_bit + states[variable, row]
            is_set = (bit < stop_bit) & (weights[row] > 0)
            bit *= is_set
            indicators.bits[row, np.uint64(bit // _WORD_BITS)] |= is_set << bit % _WORD_BITS


@njit_no_refcount
def sum_indicators(
    indicators: StateIndicators, shifts: np.ndarray, cell_of_row: np.ndarray, cell_count: int, sums: IndicatorSums
) -> None:
    """`shifts` has log2 of the weight of each 64 rows."""
    width = indicators.width
    for index in unsigned_range(0, cell_count * width):
        sums.totals[index] = sums.unweighted[index] = 0
    for word in range(len(shifts)):
        for row in range(64 * word, 64 * word + 64):
            start = int64(cell_of_row[np.uint64(row)]) * width
            for column in range(indicators.bits.shape[1]):
                _add_bits(sums.unweighted, start + column * _WORD_BITS, indicators.bits[np.uint64(row), column])
        if word == len(shifts) - 1 or shifts[word + 1] != shifts[word]:
            shift = int64(shifts[word])
            for index in unsigned_range(0, cell_count * width):
                sums.totals[index] += int64(sums.unweighted[index]) << shift
                sums.unweighted[index] = 0


@intrinsic
def _add_bits(_: Any, counts: Any, start: Any, word: Any) -> Any:
    """Add bit k of `word` to `counts[start + k]`, in vector instructions."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        flag_type, count_type = (ir.VectorType(ir.IntType(size), _WORD_BITS) for size in (1, 16))
        data = context.make_array(counts)(context, builder, values[0]).data
        target = builder.bitcast(builder.gep(data, [values[1]]), count_type.as_pointer())
        terms = builder.zext(builder.bitcast(values[2], flag_type), count_type)
        builder.store(builder.add(builder.load(target, align=2), terms), target, align=2)

    return types.void(counts, types.intp, types.uint32), generate
