"""Tidsets (the rows that contain an item, a pattern or a class) as bitsets: bit b is bit b % 64 of word b // 64."""

from typing import NamedTuple

import numpy as np

from sievework.kernels.bits import count_trailing_zeros, popcount
from sievework.kernels.intrinsics import int64
from sievework.kernels.jit import njit, njit_no_refcount
from sievework.patterns.data.itemsets import Baskets, Patterns, to_offsets

_MAX_BITS = 1 << 30  # of all item bitsets together


class ItemBitsets(NamedTuple):
    items: np.ndarray  # uint64 (bitsets, words)
    indices: np.ndarray  # int64, by item id: the index of its bitset, or -1
    all_rows: np.ndarray  # uint64 (words,)
    word_offsets: np.ndarray  # int64 (strata + 1,): each stratum has its own range of words
    positions: np.ndarray  # int64 (rows,): each row's bit


def get_max_rows(patterns: Patterns) -> int:
    """Return the number of rows for which the bitsets of the items of `patterns` fit in _MAX_BITS."""
    return max(_MAX_BITS // max(int(np.count_nonzero(np.bincount(patterns.items))), 1), 1)


def build_item_bitsets(
    baskets: Baskets, item_ids: np.ndarray, strata: np.ndarray | None = None, stratum_count: int = 1
) -> ItemBitsets:
    """Build the bitsets of `item_ids`, in ascending order of id. Without `strata`, row r is bit r."""
    sizes = np.array([baskets.row_count]) if strata is None else np.bincount(strata, minlength=stratum_count)
    word_offsets, positions = to_offsets(-(-sizes // 64)), np.arange(baskets.row_count)
    if strata is not None and stratum_count > 1:
        padding = np.repeat((64 * word_offsets - to_offsets(sizes))[:-1], sizes)
        positions[np.argsort(strata, kind="stable")] = positions + padding
    is_used = np.zeros(baskets.item_count, bool)
    is_used[item_ids] = True
    indices = np.where(is_used, np.cumsum(is_used) - 1, -1)
    items = np.zeros((np.count_nonzero(is_used), word_offsets[-1]), np.uint64)
    bitsets = ItemBitsets(items, indices, np.zeros(word_offsets[-1], np.uint64), word_offsets, positions)
    _set_bits(baskets, bitsets)
    return bitsets


def build_class_bitsets(bitsets: ItemBitsets, labels: np.ndarray, class_count: int) -> np.ndarray:
    classes = np.zeros((class_count, len(bitsets.all_rows)), np.uint64)
    bits = np.uint64(1) << (bitsets.positions & 63).astype(np.uint64)
    np.add.at(classes.ravel(), labels * np.int64(classes.shape[1]) + (bitsets.positions >> 6), bits)
    return classes


@njit_no_refcount
def _set_bits(baskets: Baskets, bitsets: ItemBitsets) -> None:
    for row in range(len(bitsets.positions)):
        word, bit = bitsets.positions[row] >> 6, np.uint64(1) << np.uint64(bitsets.positions[row] & 63)
        bitsets.all_rows[word] |= bit
        for position in range(baskets.offsets[row], baskets.offsets[row + 1]):
            index = bitsets.indices[baskets.items[position]]
            if index >= 0:
                bitsets.items[index, word] |= bit


@njit_no_refcount
def intersect_items(bitsets: ItemBitsets, items: np.ndarray, tidset: np.ndarray) -> None:
    """Write the rows that contain all of `items` to `tidset`."""
    intersect_into(bitsets.all_rows, bitsets.all_rows, tidset)
    for item in items:
        item_rows = bitsets.items[bitsets.indices[item]]
        for word in range(len(tidset)):
            tidset[word] &= item_rows[word]


@njit_no_refcount
def add_item(item_rows: np.ndarray, tidset: np.ndarray, near_misses: np.ndarray) -> None:
    """Extend an itemset, whose rows are `tidset`. `near_misses` are the rows that lack exactly one of its items."""
    for word in range(len(tidset)):
        near_misses[word] = (near_misses[word] & item_rows[word]) | (tidset[word] & ~item_rows[word])
        tidset[word] &= item_rows[word]


@njit_no_refcount
def clear_items(all_rows: np.ndarray, tidset: np.ndarray, near_misses: np.ndarray) -> None:
    """Start `add_item` from the empty itemset."""
    for word in range(len(tidset)):
        tidset[word], near_misses[word] = all_rows[word], 0


@njit_no_refcount
def intersect_into(rows: np.ndarray, item_rows: np.ndarray, output: np.ndarray) -> None:
    for word in range(len(rows)):
        output[word] = rows[word] & item_rows[word]


@njit_no_refcount
def find_difference(rows: np.ndarray, others: np.ndarray) -> int:
    """Return the first bit of `rows` that is not in `others`, or -1."""
    for word in range(len(rows)):
        if rows[word] & ~others[word]:
            return 64 * word + int64(count_trailing_zeros(rows[word] & ~others[word]))
    return -1


@njit
def count_intersection(left: np.ndarray, right: np.ndarray) -> int:
    total = 0
    for word in range(len(left)):
        total += int64(popcount(left[word] & right[word]))
    return total
