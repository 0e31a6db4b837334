"""Compile patterns that differ in at most MASK_BITS items, with rows and patterns as bit masks.

The least frequent item has the lowest bit. A branch is a range of patterns with the rows that may contain them. It
filters the rows by the items common to its patterns, merges the rows that agree on the varying items (database
reduction), and splits its patterns on the lowest varying bit.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.bits import popcount
from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit_inline, njit_no_refcount
from sievework.significance.engine.instructions import ROWS, SLOTS, CountingProgram, add_term, end_step, has_capacity

MASK_BITS = 63
_MAX_SLOTS = 1 << 17  # 64 MB of counters
_MIN_GROUP_SIZE = 4  # a smaller group does not repay the overhead of a step
_MIN_ROWS_TO_MERGE = 24
_MERGE_RATIO = 0.6  # rows are merged again when the varying items have fallen to this fraction


class MaskWorkspace(NamedTuple):
    """Rows form a stack: a branch's rows follow its parent's, or replace them if it is the last child."""

    patterns: np.ndarray  # uint32: the indices of the patterns to count
    pattern_masks: np.ndarray  # int64, aligned with `patterns`: the items not yet matched by the branch's rows
    terms: np.ndarray  # int32
    row_masks: np.ndarray  # int64, aligned with `terms`
    branches: np.ndarray  # int64 (2 * MASK_BITS + 2, 7): a stack of `MaskBranch`


class GroupWorkspace(NamedTuple):
    """Rows grouped by equal mask. Each group is a linked list."""

    table: np.ndarray  # int32: a hash table of groups
    masks: np.ndarray  # int64, for each group
    sizes: np.ndarray  # int32, for each group
    heads: np.ndarray  # int32: each group's last row
    links: np.ndarray  # int32: the row before each row in its group, or -1
    terms: np.ndarray  # int32, for each row


class MaskBranch(NamedTuple):
    start: int  # its patterns
    stop: int
    parent_start: int  # its parent's rows
    parent_stop: int
    row_start: int  # where its filtered rows are written
    free_slot: int
    merged_width: int  # the number of varying items at the last merge


def allocate_workspaces(
    patterns: np.ndarray, row_count: int, occurrence_count: int
) -> tuple[MaskWorkspace, GroupWorkspace]:
    capacity = row_count + occurrence_count + 1  # each level of the stack has one more item in all its rows
    masks = MaskWorkspace(
        patterns,
        np.empty(len(patterns), np.int64),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.int64),
        np.empty((2 * MASK_BITS + 2, len(MaskBranch._fields)), np.int64),
    )
    return masks, GroupWorkspace(
        np.empty(4 * row_count, np.int32), np.empty(row_count, np.int64), *np.empty((4, row_count), np.int32)
    )


@njit_no_refcount
def compile_masks(
    program: CountingProgram, masks: MaskWorkspace, groups: GroupWorkspace, start: int, stop: int, rows: np.ndarray
) -> bool:
    """Compile `masks.patterns[start:stop]` over `rows`, whose masks are set. Return False if `program` is full."""
    for index, row in enumerate(rows):
        masks.terms[index] = row
    stack = masks.branches
    depth = push_branch(stack, 0, MaskBranch(start, stop, 0, len(rows), 0, 0, 2 * MASK_BITS))
    while depth:
        depth -= 1
        start, stop, parent_start, parent_stop = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
        row_start, free_slot, merged_width = stack[depth, 4], stack[depth, 5], stack[depth, 6]
        if not has_capacity(program, 2 * (parent_stop - parent_start) + 2):
            return False
        if stop - start == 1:
            _emit_count(program, masks, start, parent_start, parent_stop, masks.pattern_masks[start])
            continue
        common, varying, prefix = _scan_masks(masks, start, stop)
        width = popcount(varying)
        should_merge = width <= _MERGE_RATIO * merged_width
        row_stop = parent_stop
        if common or should_merge or row_start != parent_start:
            row_stop = _filter_rows(masks, parent_start, parent_stop, row_start, common, varying, prefix >= 0)
        if should_merge and row_stop - row_start >= _MIN_ROWS_TO_MERGE:
            group_count = _group_rows(masks, groups, row_start, row_stop)
            row_stop, free_slot = _merge_groups(program, masks, groups, group_count, row_start, free_slot)
            merged_width = width
        if prefix >= 0:
            _emit_count(program, masks, prefix, row_start, row_stop, 0)
            masks.patterns[prefix], masks.pattern_masks[prefix] = masks.patterns[start], masks.pattern_masks[start]
            start += 1
        middle = _split_patterns(masks, start, stop, varying)
        without_item = MaskBranch(middle, stop, row_start, row_stop, row_start, free_slot, merged_width)
        with_item = MaskBranch(start, middle, row_start, row_stop, row_stop, free_slot, merged_width)
        depth = push_branch(stack, push_branch(stack, depth, without_item), with_item)
    return True


@njit_inline
def push_branch(stack: np.ndarray, depth: int, branch: tuple[int, ...]) -> int:
    """Push `branch` unless its pattern range is empty. Return the new depth."""
    for field in range(len(branch)):
        stack[depth, field] = branch[field]
    return depth + (branch[1] > branch[0])


@njit_inline
def _scan_masks(masks: MaskWorkspace, start: int, stop: int) -> tuple[int, int, int]:
    """Return the common items, the varying items, and the index of the pattern with only common items, or -1."""
    common, union, prefix = -1, 0, start
    for index in unsigned_range(start, stop):
        mask = masks.pattern_masks[index]
        common &= mask
        union |= mask
        prefix = int64(index) if mask == common else prefix
    return common, union & ~common, prefix if masks.pattern_masks[prefix] == common else -1


@njit_inline
def _filter_rows(
    masks: MaskWorkspace, start: int, stop: int, write_index: int, common: int, varying: int, keep_empty: bool
) -> int:
    for row in unsigned_range(start, stop):
        mask = masks.row_masks[row]
        masks.row_masks[np.uint64(write_index)], masks.terms[np.uint64(write_index)] = mask & varying, masks.terms[row]
        write_index += ((mask & common) == common) & (keep_empty | ((mask & varying) != 0))
    return write_index


@njit_inline
def _emit_count(program: CountingProgram, masks: MaskWorkspace, index: int, start: int, stop: int, items: int) -> None:
    """Emit the step that counts the pattern at `index`: the sum of the rows that contain `items`."""
    rows_end, slots_end = program.used[ROWS], program.used[SLOTS]
    for row in unsigned_range(start, stop):
        is_match = (masks.row_masks[row] & items) == items
        rows_end, slots_end = add_term(program, rows_end, slots_end, masks.terms[row], is_match)
    end_step(program, int64(masks.patterns[index]), rows_end, slots_end)


@njit_inline
def _split_patterns(masks: MaskWorkspace, start: int, stop: int, varying: int) -> int:
    """Move the patterns with the lowest varying bit to the front, and return the index of the first without it."""
    lowest_bit, middle = varying & -varying, np.uint64(start)
    for index in unsigned_range(start, stop):
        mask, pattern = masks.pattern_masks[index] & varying, masks.patterns[index]
        masks.pattern_masks[index], masks.patterns[index] = masks.pattern_masks[middle], masks.patterns[middle]
        masks.pattern_masks[middle], masks.patterns[middle] = mask, pattern
        middle += np.uint64((mask & lowest_bit) != 0)
    return int64(middle)


@njit_inline
def _group_rows(masks: MaskWorkspace, groups: GroupWorkspace, start: int, stop: int) -> int:
    bits = 1
    while 1 << bits < 2 * (stop - start):
        bits += 1
    for bucket in range(1 << bits):
        groups.table[bucket] = -1
    group_count = 0
    for row in range(stop - start):
        mask = masks.row_masks[start + row]
        bucket = int64(np.uint64(mask) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        while groups.table[bucket] >= 0 and groups.masks[groups.table[bucket]] != mask:
            bucket = (bucket + 1) & ((1 << bits) - 1)
        group = groups.table[bucket]
        if group < 0:
            group = groups.table[bucket] = group_count
            groups.masks[group], groups.sizes[group], groups.heads[group] = mask, 0, -1
            group_count += 1
        groups.links[row], groups.terms[row] = groups.heads[group], masks.terms[start + row]
        groups.heads[group] = row
        groups.sizes[group] += 1
    return group_count


@njit_inline
def _find_min_group_size(groups: GroupWorkspace, group_count: int, slot_count: int) -> int:
    """Return the group size from which merging needs at most `slot_count` slots, doubling from _MIN_GROUP_SIZE."""
    min_size, large_count = _MIN_GROUP_SIZE // 2, slot_count + 1
    while large_count > slot_count:
        min_size, large_count = 2 * min_size, 0
        for group in range(group_count if group_count > slot_count else 0):
            large_count += groups.sizes[group] >= min_size
    return min_size


@njit_inline
def _merge_groups(
    program: CountingProgram, masks: MaskWorkspace, groups: GroupWorkspace, group_count: int, end: int, slot: int
) -> tuple[int, int]:
    """Replace the rows of each large group with one slot. Return the new end of the rows and the next free slot."""
    # Half of the free slots are reserved for deeper merges, which save more additions.
    min_size = _find_min_group_size(groups, group_count, (_MAX_SLOTS - slot) // 2)
    for group in range(group_count):
        row = groups.heads[group]
        if groups.sizes[group] >= min_size:
            rows_end, slots_end = program.used[ROWS], program.used[SLOTS]
            while row >= 0:
                rows_end, slots_end = add_term(program, rows_end, slots_end, groups.terms[row], True)
                row = groups.links[row]
            end_step(program, ~slot, rows_end, slots_end)
            masks.row_masks[end], masks.terms[end] = groups.masks[group], ~slot
            end, slot = end + 1, slot + 1
        while row >= 0:
            masks.row_masks[end], masks.terms[end] = groups.masks[group], groups.terms[row]
            end, row = end + 1, groups.links[row]
    return end, slot
