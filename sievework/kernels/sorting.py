"""Sorting of ranges and of sets inside kernels."""

import numpy as np

from sievework.kernels.bits import count_trailing_zeros
from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit, njit_inline, njit_no_refcount

_MAX_RANK_SORT_SIZE = 64


@njit_no_refcount
def sort_range(values: np.ndarray, start: int, end: int) -> None:
    """Shellsort, which is insertion sort for the usual short ranges. It compiles far faster than numba's sort."""
    gap = max((end - start) // 16, 1)
    while gap:
        for position in range(start + gap, end):
            value, target_index = values[position], position
            while target_index - gap >= start and values[target_index - gap] > value:
                values[target_index] = values[target_index - gap]
                target_index -= gap
            values[target_index] = value
        gap = (gap // 3) | 1 if gap > 1 else 0


@njit_no_refcount
def sort_distinct(values: np.ndarray, size: int, out: np.ndarray, start: int) -> None:
    """Sort the distinct `values[:size]` into `out[start:]`. Short inputs use a branchless rank sort."""
    for position in unsigned_range(0, size):
        target_index = int64(position)
        if size <= _MAX_RANK_SORT_SIZE:
            target_index = int64(0)
            for other_position in unsigned_range(0, size):
                target_index += values[other_position] < values[position]
        out[np.uint64(start + target_index)] = values[position]
    if size > _MAX_RANK_SORT_SIZE:
        sort_range(out, start, start + size)


@njit_no_refcount
def sort_by_bitmap(values: np.ndarray, size: int, out: np.ndarray, bitmap: np.ndarray) -> None:
    """Sort the distinct `values[:size]`, all below `len(bitmap)`, into `out`. `bitmap` is zero before and after."""
    for position in unsigned_range(0, size):
        bitmap[np.uint32(values[position] >> 6)] |= 1 << (values[position] & 63)
    target_index = word = 0
    while target_index < size:
        bits, bitmap[word] = bitmap[word], 0
        while bits:
            out[np.uint64(target_index)] = 64 * word + count_trailing_zeros(bits)
            target_index, bits = target_index + 1, bits & (bits - 1)
        word += 1


@njit
def sort_sets(offsets: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort each set and remove its duplicates, in place."""
    start = write_index = int64(0)
    for index in range(1, len(offsets)):
        end = offsets[index]
        if write_index == start and _is_strictly_ascending(items[start:end]):
            write_index = end
        else:
            sort_range(items, start, end)
            previous = -1
            for item in items[start:end]:
                items[write_index] = item
                write_index += item != previous
                previous = item
        start, offsets[index] = end, write_index
    return offsets, items[:write_index]


@njit_inline
def _is_strictly_ascending(values: np.ndarray) -> bool:
    previous, descents = -1, 0
    for value in values:
        descents += value <= previous
        previous = value
    return descents == 0
