"""Transactions as the search reads them: items replaced by ranks, infrequent items removed, and equal rows merged.

Rows are sorted by their most frequent items. A projection preserves that order, so rows that agree on the remaining
candidates are adjacent at every depth, and merge without hashing (LCM's database reduction).
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.bits import count_trailing_zeros, popcount
from sievework.kernels.intrinsics import int64, prefetch, unsigned_range
from sievework.kernels.jit import njit, njit_inline
from sievework.kernels.sorting import sort_distinct

_KEY_RANKS = 62  # rank r is bit 62 - r of a row's sort key, and bit 0 represents all higher ranks
_PREFETCH_DISTANCE = 8  # rows


class ReducedTransactions(NamedTuple):
    offsets: np.ndarray  # int64 (rows + 1,)
    ranks: np.ndarray  # int32, ascending in each row
    weights: np.ndarray  # int64: the number of transactions merged into each row


def rank_rows(rows: ReducedTransactions, rank_of_item: np.ndarray) -> ReducedTransactions:
    """Replace the items of `rows` by their ranks, dropping those ranked -1, then sort and merge the rows."""
    key_bits = np.where(rank_of_item < 0, 0, 1 << np.maximum(_KEY_RANKS - rank_of_item.astype(np.int64), 0))
    keys = _compute_sort_keys(rows, key_bits)
    return _merge_sorted_rows(rows, rank_of_item, keys, np.argsort(keys))


@njit
def _compute_sort_keys(rows: ReducedTransactions, key_bits: np.ndarray) -> np.ndarray:
    offsets, items, weights = rows
    keys = np.empty(len(weights), np.int64)
    for row in range(len(weights)):
        key = 0
        for item in items[offsets[row] : offsets[row + 1]]:
            key |= key_bits[np.uint32(item)]
        keys[row] = key
    return keys


@njit
def _merge_sorted_rows(
    rows: ReducedTransactions, rank_of_item: np.ndarray, keys: np.ndarray, order: np.ndarray
) -> ReducedTransactions:
    offsets, weights = np.zeros(len(keys) + 1, np.int64), np.empty(len(keys), np.int64)
    ranks = np.empty(len(rows.ranks) + 1, np.int32)
    unsorted = np.empty(len(rank_of_item) + 1, np.int32)
    row_count = end = int64(0)
    previous_key = -1
    for position, row in enumerate(order):
        key, prefetch_row = keys[row], order[min(position + _PREFETCH_DISTANCE, len(order) - 1)]
        if keys[prefetch_row] & 1:
            prefetch(rows.ranks, rows.offsets[prefetch_row])
        if key == previous_key and not key & 1:
            weights[row_count - 1] += rows.weights[row]
            continue
        previous_key, remaining = key, key & ~1
        end += popcount(remaining)
        write_index = end
        while remaining:
            write_index -= 1
            ranks[write_index] = _KEY_RANKS - count_trailing_zeros(remaining)
            remaining &= remaining - 1
        if key & 1:
            tail_length = int64(0)
            for cell in unsigned_range(rows.offsets[row], rows.offsets[row + 1]):
                unsorted[np.uint64(tail_length)] = rank = rank_of_item[np.uint32(rows.ranks[cell])]
                tail_length += rank >= _KEY_RANKS
            sort_distinct(unsorted, tail_length, ranks, end)
            end += tail_length
        weights[row_count] = rows.weights[row]
        row_count += 1
        offsets[row_count] = end
    return ReducedTransactions(offsets[: row_count + 1], ranks[:end], weights[:row_count])


@njit
def project_rows(
    rows: ReducedTransactions, occurrences: np.ndarray, active_items: np.ndarray, rank_limit: int, is_active: np.ndarray
) -> ReducedTransactions:
    """Project the rows `occurrences` onto `active_items`.

    Adjacent rows that agree on the ranks below `rank_limit` merge into their intersection. `is_active` is a scratch
    array that is all zero before and after.
    """
    capacity = 1
    for row in occurrences:
        capacity += min(len(get_row_ranks(rows, row)), len(active_items))
    offsets, weights = np.zeros(len(occurrences) + 1, np.int64), np.zeros(len(occurrences), np.int64)
    ranks = np.empty(capacity, np.int32)
    for rank in active_items:
        is_active[rank] = 1
    row_count, previous_prefix_length = 0, -1
    for row in occurrences:
        start = end = offsets[row_count]
        prefix_length = 0
        for rank in get_row_ranks(rows, row):
            ranks[np.uint64(end)], is_retained = rank, is_active[np.uint32(rank)]
            end += is_retained
            prefix_length += is_retained & (rank < rank_limit)
        if prefix_length == previous_prefix_length and _are_ranges_equal(
            ranks, offsets[row_count - 1], start, prefix_length
        ):
            offsets[row_count] = _intersect_ranges(
                ranks, offsets[row_count - 1] + prefix_length, start, start + prefix_length, end
            )
        else:
            row_count, previous_prefix_length = row_count + 1, prefix_length
            offsets[row_count] = end
        weights[row_count - 1] += rows.weights[row]
    for rank in active_items:
        is_active[rank] = 0
    return ReducedTransactions(offsets[: row_count + 1], ranks[: offsets[row_count]], weights[:row_count])


@njit_inline
def get_row_ranks(rows: ReducedTransactions, row: int) -> np.ndarray:
    return rows.ranks[rows.offsets[row] : rows.offsets[row + 1]]


@njit_inline
def _are_ranges_equal(ranks: np.ndarray, first: int, second: int, length: int) -> bool:
    while length and ranks[first + length - 1] == ranks[second + length - 1]:
        length -= 1
    return length == 0


@njit_inline
def _intersect_ranges(ranks: np.ndarray, left: int, left_end: int, right: int, right_end: int) -> int:
    """Reduce the left range to its intersection with the right range. Return its new end."""
    write_index = left
    while left < left_end and right < right_end:
        left_rank, right_rank = ranks[left], ranks[right]
        ranks[write_index] = left_rank
        write_index += left_rank == right_rank
        left += left_rank <= right_rank
        right += right_rank <= left_rank
    return write_index
