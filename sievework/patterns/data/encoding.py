"""Converts the item ids of patterns to the caller's own items."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from sievework.kernels.intrinsics import unsigned_range
from sievework.kernels.jit import njit
from sievework.patterns.data.itemsets import Patterns

_BLOCK_PATTERNS = 16_384  # so that the temporaries fit in the CPU cache


def to_name_lists(patterns: Patterns, names: np.ndarray) -> np.ndarray:
    """An object array with one Python list of item names for each pattern."""
    lists, lengths = np.empty(patterns.size, object), patterns.lengths
    with _pause_garbage_collection():
        for block_start in range(0, patterns.size, _BLOCK_PATTERNS):
            block = lengths[block_start : block_start + _BLOCK_PATTERNS]
            # `tolist` on a matrix of equal-length patterns is several times faster than slicing.
            for length in np.flatnonzero(np.bincount(block)).tolist():
                indices = block_start + (block == length).nonzero()[0]
                matrix = names.take(_gather_matrix(patterns.offsets, patterns.items, indices, length), mode="clip")
                lists[indices] = np.fromiter(matrix.tolist(), object, len(indices))
    return lists


@njit
def _gather_matrix(offsets: np.ndarray, items: np.ndarray, indices: np.ndarray, length: int) -> np.ndarray:
    matrix = np.empty((len(indices), length), np.int64)
    for row, pattern in enumerate(indices):
        for column in unsigned_range(0, length):
            matrix[row, column] = items[np.uint64(offsets[pattern]) + column]
    return matrix


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """The new lists contain no cycles, but the garbage collector would scan them repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
