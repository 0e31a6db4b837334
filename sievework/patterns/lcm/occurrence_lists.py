"""LCM with occurrence deliver, for a node with more than 63 frequent items: each transaction is a list of ranks.

A child with few transactions, few frequent items or dense rows is delegated to the bitset or the bitmask kernel. Any
other child gets an `OccurrenceFrame` of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from sievework.kernels.bits import popcount
from sievework.kernels.intrinsics import int64, prefetch, unsigned_range
from sievework.kernels.jit import njit, njit_inline, njit_no_refcount
from sievework.kernels.sorting import sort_by_bitmap, sort_distinct
from sievework.patterns.data.reduced_transactions import ReducedTransactions, get_row_ranks, project_rows
from sievework.patterns.lcm.bitset_blocks import load_tidsets, load_word_tidsets, plan_block
from sievework.patterns.lcm.nodes import (
    FREQUENT,
    MAXIMAL,
    NodeBuffer,
    SearchConstraints,
    add_extension,
    add_node,
    get_remaining_length,
    is_full,
)
from sievework.patterns.lcm.vertical_bitsets import HEADROOM, BitsetStack, push_bitset_frame, search_bitsets
from sievework.patterns.lcm.word_transactions import (
    MAX_BITMASK_ITEMS,
    BitmaskStack,
    merge_masks,
    push_bitmask_frame,
    search_bitmasks,
)

FINISHED, SUSPENDED, WIDE_CHILD = range(3)  # a wide child is delegated to neither kernel
_MAX_WORD_SUPPORT = 63  # of a tidset in one word whose sign bit stays clear
_MIN_BITSET_DENSITY = 1 / 64
ALL_RANKS = 2**31 - 1


class OccurrenceFrame(NamedTuple):
    """A node on the path. The child for `cores[k]` has the rows `occurrences[offsets[k]:offsets[k + 1]]`."""

    rows: ReducedTransactions
    cores: np.ndarray  # int32 ranks, ascending
    offsets: np.ndarray  # int64
    occurrences: np.ndarray  # int32
    next_index: np.ndarray  # int64 (1,): the index in `cores` of the next child
    depth: int
    length: int


class RankBuffers(NamedTuple):
    """Scratch arrays with one element for each rank."""

    by_rank: np.ndarray  # int64; all zero between steps
    child_totals: np.ndarray  # int64: the values of `by_rank` for the latest child
    seen: np.ndarray  # int32: the ranks in that child's rows
    active: np.ndarray  # int32: the active items among them, ascending

    @classmethod
    def allocate(cls, item_count: int) -> RankBuffers:
        return cls(*np.zeros((2, item_count), np.int64), *np.empty((2, item_count + 1), np.int32))


@njit_no_refcount
def search_occurrence_lists(
    frame: OccurrenceFrame,
    scratch: RankBuffers,
    masks: BitmaskStack,
    bitsets: BitsetStack,
    constraints: SearchConstraints,
    out: NodeBuffer,
) -> tuple[int, int, int]:
    """Resume with the children of `frame`. Return a status and, with WIDE_CHILD, its length and active item count."""
    while search_bitmasks(masks, constraints, out) and search_bitsets(bitsets, constraints, out) and not is_full(out):
        index = frame.next_index[0]
        if index == len(frame.cores):
            return FINISHED, 0, 0
        frame.next_index[0] += 1
        core, occurrences = frame.cores[index], _get_occurrences(frame, index)
        support = int64(0)
        for row in occurrences:
            support += frame.rows.weights[row]
            prefetch(frame.rows.ranks, frame.rows.offsets[row])
        if support < constraints.min_count:  # `min_count` was raised after the frame was built
            continue

        rank_limit = core if constraints.kind == FREQUENT else ALL_RANKS
        seen_count = _count_items(frame.rows, occurrences, rank_limit, support, scratch)
        first_extension = out.used[0]["extensions"]
        is_closed, active_count, candidate_count = _classify_items(scratch, seen_count, core, support, constraints, out)
        depth, length = frame.depth + 1, frame.length + 1 + out.used[0]["extensions"] - first_extension
        remaining_length = get_remaining_length(constraints, depth, length)
        if remaining_length < 0 or not is_closed:
            out.used[0]["extensions"] = first_extension
            continue
        add_node(out, core, support, depth, length, constraints.kind != MAXIMAL or not active_count)
        if not (candidate_count and remaining_length):
            continue

        if len(scratch.by_rank) < 4 * active_count * active_count:
            sort_by_bitmap(scratch.seen, active_count, scratch.active, scratch.by_rank)
        else:
            sort_distinct(scratch.seen, active_count, scratch.active, int64(0))
        active = scratch.active[:active_count]
        if support <= _MAX_WORD_SUPPORT:
            stride = load_word_tidsets(active, scratch.child_totals, bitsets.records)
        elif active_count <= MAX_BITMASK_ITEMS and constraints.kind != MAXIMAL:
            pending = ~(-1 << candidate_count)
            end = load_masks(frame.rows, occurrences, active, scratch.by_rank, masks)
            end = merge_masks(masks.masks, masks.weights, 0, end, pending)
            push_bitmask_frame(masks, 0, end, ~(-1 << active_count), pending, depth, length)
            continue
        else:
            layout = plan_block(frame.rows.weights, occurrences)
            stride, density = layout.stride, _compute_density(scratch, active, support)
            if density < _MIN_BITSET_DENSITY or HEADROOM * (active_count + 1) * stride > len(bitsets.records):
                return WIDE_CHILD, length, active_count
            load_tidsets(frame.rows, occurrences, active, layout, scratch.by_rank, bitsets.records)
        push_bitset_frame(bitsets, constraints, int64(0), stride, active_count, candidate_count, depth, length)
    return SUSPENDED, 0, 0


@njit_inline
def _get_occurrences(frame: OccurrenceFrame, index: int) -> np.ndarray:
    return frame.occurrences[frame.offsets[index] : frame.offsets[index + 1]]


@njit_inline
def _compute_density(scratch: RankBuffers, active: np.ndarray, support: int) -> float:
    """The fraction of the latest child's transactions that contain an average active item."""
    total = 0
    for rank in active:
        total += scratch.child_totals[rank]
    return total / (support * len(active))


@njit_inline
def _classify_items(
    scratch: RankBuffers, seen_count: int, core: int, support: int, constraints: SearchConstraints, out: NodeBuffer
) -> tuple[bool, int, int]:
    """Write a child's perfect extensions to `out`, and compact its active items into `scratch.seen`.

    Return whether it passes the prefix-preserving test, its active item count and its candidate count.
    """
    is_closed, active_count, candidate_count = True, int64(0), 0
    for rank in scratch.seen[:seen_count]:
        total, scratch.by_rank[np.uint32(rank)] = scratch.by_rank[np.uint32(rank)], 0
        scratch.child_totals[np.uint32(rank)] = total
        joint_support = popcount(total) if support <= _MAX_WORD_SUPPORT else total
        if joint_support == support:
            is_closed &= rank <= core
            if rank < core:
                add_extension(out, rank)
        else:
            scratch.seen[np.uint64(active_count)] = rank
            active_count += joint_support >= constraints.min_count
            candidate_count += (joint_support >= constraints.min_count) & (rank < core)
    return is_closed, active_count, candidate_count


@njit_no_refcount
def load_masks(
    rows: ReducedTransactions, occurrences: np.ndarray, active: np.ndarray, bit_of_rank: np.ndarray, stack: BitmaskStack
) -> int:
    """Load the rows `occurrences` at the bottom of `stack`, as bitmasks over `active`. Return the row count."""
    for position, rank in enumerate(active):
        stack.ranks[position], bit_of_rank[rank] = rank, 1 << position
    for position, row in enumerate(occurrences):
        mask = 0
        for rank in get_row_ranks(rows, row):
            mask |= bit_of_rank[np.uint32(rank)]
        stack.masks[position], stack.weights[position] = mask, rows.weights[row]
    for rank in active:
        bit_of_rank[rank] = 0
    return len(occurrences)


@njit
def project_child(
    frame: OccurrenceFrame, scratch: RankBuffers, active_count: int, constraints: SearchConstraints
) -> tuple[Any, np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The arrays of the latest child's frame, in plain tuples, which numba returns far faster than named tuples."""
    index, active = frame.next_index[0] - 1, scratch.active[:active_count]
    core, occurrences = int64(frame.cores[index]), _get_occurrences(frame, index)
    rank_limit = ALL_RANKS if constraints.kind == MAXIMAL else core
    rows = project_rows(frame.rows, occurrences, active, rank_limit, scratch.by_rank)
    candidate_count = 0
    for rank in active:
        candidate_count += rank < core
    cores = active[:candidate_count].copy()
    return (rows.offsets, rows.ranks, rows.weights), cores, deliver_occurrences(rows, cores, scratch.by_rank)


@njit
def deliver_occurrences(
    rows: ReducedTransactions, cores: np.ndarray, cursor: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Occurrence deliver: build the `offsets`, `occurrences` and `next_index` of a new frame.

    `cores` must include every rank of `rows` from `cores[0]` to `cores[-1]`. `cursor` is all zero before and after.
    """
    first, last = cores[0], cores[-1]
    for rank in rows.ranks:
        cursor[np.uint32(rank)] += (rank >= first) & (rank <= last)
    offsets = np.zeros(len(cores) + 1, np.int64)
    for index, core in enumerate(cores):
        offsets[index + 1], cursor[core] = offsets[index] + cursor[core], offsets[index]
    occurrences = np.empty(offsets[-1], np.int32)
    for row in range(len(rows.weights)):
        for rank in get_row_ranks(rows, row):
            if first <= rank <= last:
                occurrences[cursor[rank]] = row
                cursor[rank] += 1
    for core in cores:
        cursor[core] = 0
    return offsets, occurrences, np.zeros(1, np.int64)


@njit_no_refcount
def _count_items(
    rows: ReducedTransactions, occurrences: np.ndarray, rank_limit: int, support: int, scratch: RankBuffers
) -> int:
    """Sum the support of each rank below `rank_limit` into `scratch.by_rank`, and list the ranks in `scratch.seen`.

    Return the number of ranks. Up to a `support` of _MAX_WORD_SUPPORT, a transaction adds its own bit instead of 1,
    so the sums are one-word tidsets.
    """
    totals, seen_count, bit_offset = scratch.by_rank, 0, 0
    for row in occurrences:
        weight = rows.weights[row]
        increment = ~(-1 << weight) << bit_offset if support <= _MAX_WORD_SUPPORT else weight
        bit_offset += weight
        for position in unsigned_range(rows.offsets[row], rows.offsets[row + 1]):
            rank = np.uint32(rows.ranks[position])
            if rank >= rank_limit:
                break
            total = totals[rank]
            scratch.seen[np.uint64(seen_count)], totals[rank] = rank, total + increment
            seen_count += total == 0
    return seen_count
