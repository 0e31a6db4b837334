"""Compile any set of distinct patterns into counting programs, by a depth-first traversal of their prefix tree.

A branch is a range of patterns with the rows that may contain them. While its patterns differ in more than MASK_BITS
items, they are bucketed by their least frequent varying item, and the rows are distributed to those children in one
pass (LCM's occurrence deliver). Then `bitmask_compiler` continues. Unsigned indices avoid numba's wraparound check.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sievework.kernels.intrinsics import int64, prefetch
from sievework.kernels.jit import njit, njit_inline, njit_no_refcount
from sievework.patterns.data.itemsets import Baskets, Patterns
from sievework.significance.engine.bitmask_compiler import (
    MASK_BITS,
    GroupWorkspace,
    MaskWorkspace,
    allocate_workspaces,
    compile_masks,
    push_branch,
)
from sievework.significance.engine.instructions import ROWS, SLOTS, CountingProgram, add_term, end_step, has_capacity

_MAX_TERMS = 1 << 25  # 128 MB; a longer program is split
_TERMS_PER_ROW = 16  # every program regenerates the permutations, so the capacity grows with the row count
_PREFETCH_DISTANCE = 12  # in sets
_COMMON = -1 << 63  # the role of an item that all of a branch's patterns have
_CHILD = 1  # the role of an item that has a child branch


class ItemsetArrays(NamedTuple):
    offsets: np.ndarray  # int64
    items: np.ndarray  # uint32


class ItemWorkspace(NamedTuple):
    """Per-item state of the current branch. `frequencies` and `roles` are all 0 between branches."""

    item_ranks: np.ndarray  # int64: 0 for the least frequent item
    listed: np.ndarray  # uint32: begins with the branch's items
    frequencies: np.ndarray  # uint32: how many of the branch's patterns have each item
    roles: np.ndarray  # int64: _COMMON; otherwise the item's mask bit, or _CHILD or 0 before the branch fits a mask
    pattern_ends: np.ndarray  # int64: where each child's patterns end
    row_ends: np.ndarray  # int64: where each child's rows end; the last entry is scratch


def compile_programs(baskets: Baskets, patterns: Patterns, item_ranks: np.ndarray) -> Iterator[CountingProgram]:
    """Yield programs of bounded size that together count each pattern once."""
    row_sets, pattern_sets = (ItemsetArrays(sets.offsets, sets.items.view(np.uint32)) for sets in (baskets, patterns))
    pending, item_count = np.ones(patterns.size, bool), baskets.item_count
    while pending.any():
        # Reaching the first pattern takes under two terms per row, so every program makes progress.
        program = CountingProgram.allocate(max(_MAX_TERMS, _TERMS_PER_ROW * baskets.row_count))
        indices = np.flatnonzero(pending).astype(np.uint32)
        masks, groups = allocate_workspaces(indices, baskets.row_count, len(baskets.items))
        buffers = *np.zeros((2, item_count + 1), np.uint32), *np.zeros((3, item_count + 1), np.int64)
        items = ItemWorkspace(item_ranks, *buffers)
        branches = np.empty((patterns.size + 1, 6), np.int64)
        row_stack = np.arange(baskets.row_count, dtype=np.uint32)
        _compile_branches(program, row_sets, pattern_sets, items, masks, groups, branches, row_stack)
        pending[program.patterns] = False
        yield program


@njit
def _compile_branches(
    program: CountingProgram,
    baskets: ItemsetArrays,
    patterns: ItemsetArrays,
    items: ItemWorkspace,
    masks: MaskWorkspace,
    groups: GroupWorkspace,
    branches: np.ndarray,
    row_stack: np.ndarray,
) -> None:
    """A branch is its pattern range, its row range, the top of `row_stack`, and the items its rows have matched."""
    depth = push_branch(branches, 0, (0, len(masks.patterns), 0, len(row_stack), len(row_stack), 0))
    while depth:
        depth -= 1
        start, stop, row_start = branches[depth, 0], branches[depth, 1], branches[depth, 2]
        row_stop, top, matched = branches[depth, 3], branches[depth, 4], branches[depth, 5]
        indices, rows = masks.patterns[start:stop], row_stack[row_start:row_stop]
        if not has_capacity(program, len(rows) + 1):
            return
        if len(indices) == 1 and patterns.offsets[indices[0] + 1] - patterns.offsets[indices[0]] == matched:
            _emit_count(program, indices[0], rows)
            continue
        item_count, common_count = _scan_items(patterns, indices, items)
        present = items.listed[:item_count]
        if common_count > matched:
            rows = rows[: _filter_rows(baskets, rows, items.roles, common_count)]
        if item_count - common_count <= MASK_BITS:
            _assign_bits(items, present)
            _write_masks(patterns, indices, items.roles, masks.pattern_masks[start:stop])
            _write_masks(baskets, rows, items.roles, masks.row_masks)
            if not compile_masks(program, masks, groups, start, stop, rows):
                return
        else:
            prefix_count = _bucket_patterns(patterns, indices, items, present, masks.pattern_masks[start:stop])
            if prefix_count:
                _emit_count(program, indices[0], rows)
            occurrences = masks.terms[: _list_occurrences(baskets, rows, items.roles, masks.terms)]
            end = _allocate_row_buckets(occurrences, items, present, top)
            if end >= len(row_stack):
                row_stack = _grow_array(row_stack[:top], end + top + 1)
            _bucket_rows(occurrences, items.row_ends, row_stack, end)
            child_start, row_start = start + prefix_count, top
            for item in present:
                if items.roles[item] == _CHILD:
                    stop, row_stop = start + items.pattern_ends[item], items.row_ends[item]
                    child_branch = (child_start, stop, row_start, row_stop, row_stop, common_count + 1)
                    depth = push_branch(branches, depth, child_branch)
                    child_start, row_start = stop, row_stop
        for item in present:
            items.frequencies[item] = items.roles[item] = 0


@njit_inline
def _get_items(sets: ItemsetArrays, index: int) -> np.ndarray:
    return sets.items[sets.offsets[index] : sets.offsets[np.uint32(index + 1)]]


@njit_inline
def _read_items(sets: ItemsetArrays, indices: np.ndarray, position: int) -> np.ndarray:
    """Return the items of the set `indices[position]`, and prefetch later ones, which are scattered in memory."""
    last = len(indices) - 1
    prefetch(sets.offsets, int64(indices[np.uint64(min(position + 2 * _PREFETCH_DISTANCE, last))]))
    start = sets.offsets[indices[np.uint64(min(position + _PREFETCH_DISTANCE, last))]]
    prefetch(sets.items, start)
    prefetch(sets.items, start + 12)
    return _get_items(sets, indices[np.uint64(position)])


@njit
def _grow_array(values: np.ndarray, size: int) -> np.ndarray:
    larger = np.empty(size, np.uint32)
    for position, value in enumerate(values):
        larger[position] = value
    return larger


@njit_no_refcount
def _emit_count(program: CountingProgram, pattern: int, rows: np.ndarray) -> None:
    rows_end, slots_end = program.used[ROWS], program.used[SLOTS]
    for row in rows:
        rows_end, slots_end = add_term(program, rows_end, slots_end, int64(row), True)
    end_step(program, int64(pattern), rows_end, slots_end)


@njit_no_refcount
def _scan_items(patterns: ItemsetArrays, indices: np.ndarray, items: ItemWorkspace) -> tuple[int, int]:
    """List the branch's items and mark those common to all its patterns. Return both counts."""
    item_count = common_count = 0
    for position in range(len(indices)):
        for item in _read_items(patterns, indices, position):
            items.listed[np.uint64(item_count)] = item
            item_count += items.frequencies[item] == 0
            items.frequencies[item] += 1
    for item in _get_items(patterns, indices[0]):
        if items.frequencies[item] == len(indices):
            items.roles[item] = _COMMON
            common_count += 1
    return item_count, common_count


@njit_no_refcount
def _filter_rows(baskets: ItemsetArrays, rows: np.ndarray, roles: np.ndarray, common_count: int) -> int:
    """Move the rows that contain all the common items to the front of `rows`, and return their number."""
    row_count = 0
    for row in rows:
        match_count = 0
        for item in _get_items(baskets, row):
            match_count += roles[item] < 0
        rows[np.uint64(row_count)] = row
        row_count += match_count == common_count
    return row_count


@njit_no_refcount
def _assign_bits(items: ItemWorkspace, present: np.ndarray) -> None:
    for item in present:
        if items.roles[item] != _COMMON:
            rank = 0
            for other in present:
                rank += (items.roles[other] != _COMMON) & (items.item_ranks[other] < items.item_ranks[item])
            items.roles[item] = 1 << rank


@njit_no_refcount
def _write_masks(sets: ItemsetArrays, indices: np.ndarray, roles: np.ndarray, masks: np.ndarray) -> None:
    for position in range(len(indices)):
        mask = 0
        for item in _read_items(sets, indices, position):
            mask |= roles[item]
        masks[position] = mask & ~_COMMON


@njit_no_refcount
def _bucket_patterns(
    patterns: ItemsetArrays, indices: np.ndarray, items: ItemWorkspace, present: np.ndarray, keys: np.ndarray
) -> int:
    """Sort `indices` by child. Return 1 if a pattern has only the common items, which sorts first; else 0."""
    prefix_count = 0
    for item in present:
        items.pattern_ends[item] = 0
    for position, pattern in enumerate(indices):
        min_key = np.iinfo(np.int64).max
        for item in _get_items(patterns, pattern):
            min_key = min(min_key, (items.item_ranks[item] << 32) + item if items.roles[item] != _COMMON else min_key)
        child = np.int32(min_key)  # -1 if there is none
        keys[position] = (child << 32) + pattern
        if child < 0:
            prefix_count = 1
        else:
            items.roles[child] = _CHILD
            items.pattern_ends[child] += 1
    _convert_to_offsets(items.pattern_ends, present, prefix_count)
    for key in keys:
        if key < 0:
            indices[0] = np.uint32(key)
        else:
            indices[items.pattern_ends[key >> 32]] = np.uint32(key)
            items.pattern_ends[key >> 32] += 1
    return prefix_count


@njit_no_refcount
def _list_occurrences(baskets: ItemsetArrays, rows: np.ndarray, roles: np.ndarray, occurrences: np.ndarray) -> int:
    """Write `~row` and then the row's items that have a child, so that later passes are sequential. Return the size."""
    size = np.uint64(0)
    for position, row in enumerate(rows):
        occurrences[size] = ~int64(row)
        size += np.uint64(1)
        for item in _read_items(baskets, rows, position):
            occurrences[size] = item
            size += np.uint64(roles[item] == _CHILD)
    return int64(size)


@njit_no_refcount
def _allocate_row_buckets(occurrences: np.ndarray, items: ItemWorkspace, present: np.ndarray, top: int) -> int:
    """Reserve each child's rows on the row stack from `top`, and return the end of the last bucket."""
    for item in present:
        items.row_ends[item] = 0
    for entry in occurrences:
        items.row_ends[min(np.uint32(entry), np.uint32(len(items.row_ends) - 1))] += 1
    return _convert_to_offsets(items.row_ends, present, top)


@njit_no_refcount
def _bucket_rows(occurrences: np.ndarray, row_ends: np.ndarray, row_stack: np.ndarray, scratch_index: int) -> None:
    """Branchless occurrence deliver: the entry that starts a row is written to `scratch_index`."""
    row, row_ends[-1] = 0, scratch_index
    for entry in occurrences:
        row_mask, bucket = int64(entry) >> 63, min(np.uint32(entry), np.uint32(len(row_ends) - 1))
        row = (row & ~row_mask) | (~entry & row_mask)
        row_stack[np.uint64(row_ends[bucket])] = row
        row_ends[bucket] += 1 + row_mask


@njit_inline
def _convert_to_offsets(sizes: np.ndarray, present: np.ndarray, start: int) -> int:
    for item in present:
        sizes[item], start = start, start + sizes[item]
    return start
