"""LCM below a node of at most 63 frequent items: each transaction is a bitmask in one machine word.

It finds frequent and closed patterns: merging rows loses the supports of the preset items, which maximality needs.
Bit b represents the item `ranks[b]`, ascending. `masks` and `weights` hold the conditional database of each node on
the path, one after another. All state is in the stack, so the search can suspend at a full buffer and resume.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.bits import count_trailing_zeros, popcount
from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit_inline, njit_no_refcount
from sievework.patterns.lcm.nodes import (
    FREQUENT,
    NodeBuffer,
    SearchConstraints,
    add_extension,
    add_node,
    get_remaining_length,
    is_full,
)

MAX_BITMASK_ITEMS = 63  # the sign bit stays clear

_FRAME = np.dtype(
    [
        ("start", np.int64),  # the node's range of `masks` and `weights`
        ("end", np.int64),
        ("active_items", np.int64),  # bitmask of the items outside the pattern that may be frequent
        ("pending", np.int64),  # bitmask of the remaining candidates
        ("depth", np.int64),
        ("length", np.int64),
    ]
)


class BitmaskStack(NamedTuple):
    masks: np.ndarray  # int64
    weights: np.ndarray  # int64
    ranks: np.ndarray  # int32 (MAX_BITMASK_ITEMS,)
    frames: np.ndarray  # _FRAME
    height: np.ndarray  # int64 (1,): the frames in use

    @classmethod
    def allocate(cls, row_count: int, cell_count: int) -> BitmaskStack:
        # A row is copied at most once for each of its items. Untouched memory pages cost nothing.
        masks, weights = np.empty((2, row_count + cell_count + 1), np.int64)
        frames = np.empty(MAX_BITMASK_ITEMS + 1, _FRAME)
        return cls(masks, weights, np.empty(MAX_BITMASK_ITEMS, np.int32), frames, np.zeros(1, np.int64))


@njit_no_refcount
def search_bitmasks(stack: BitmaskStack, constraints: SearchConstraints, out: NodeBuffer) -> bool:
    """Resume the search. Return True if it is finished, and False if `out` is full."""
    masks, weights = stack.masks, stack.weights
    while stack.height[0] and not is_full(out):
        frame = stack.frames[stack.height[0] - 1]
        core = frame["pending"] & -frame["pending"]
        if not core:
            stack.height[0] -= 1
            continue
        frame["pending"] ^= core
        support, closure = _compute_closure(masks, weights, frame["start"], frame["end"], core)
        if support < constraints.min_count:
            frame["active_items"] ^= core
            continue
        closure &= frame["active_items"]
        lower_bits = core - 1
        extensions = closure & lower_bits
        depth, length = frame["depth"] + 1, frame["length"] + 1 + popcount(extensions)
        remaining_length = get_remaining_length(constraints, depth, length)
        if remaining_length < 0 or (constraints.kind != FREQUENT and closure != core | extensions):
            continue

        active_items = frame["active_items"] & ~closure & (lower_bits if constraints.kind == FREQUENT else -1)
        while extensions:
            add_extension(out, stack.ranks[count_trailing_zeros(extensions)])
            extensions &= extensions - 1
        add_node(out, stack.ranks[count_trailing_zeros(core)], support, depth, length, True)
        pending = active_items & lower_bits
        if pending and remaining_length:
            start = frame["end"]
            end = merge_masks(masks, weights, start, _select_rows(masks, weights, frame["start"], start, core), pending)
            push_bitmask_frame(stack, start, end, active_items, pending, depth, length)
    return stack.height[0] == 0


@njit_inline
def push_bitmask_frame(
    stack: BitmaskStack, start: int, end: int, active_items: int, pending: int, depth: int, length: int
) -> None:
    frame = stack.frames[stack.height[0]]
    frame["start"], frame["end"], frame["active_items"], frame["pending"] = start, end, active_items, pending
    frame["depth"], frame["length"] = depth, length
    stack.height[0] += 1


@njit_inline
def merge_masks(masks: np.ndarray, weights: np.ndarray, start: int, end: int, compared_bits: int) -> int:
    """Merge adjacent rows that agree on `compared_bits` into their intersection. Return the new `end`."""
    write_index, intersection, weight = start, masks[start], 0
    for row in unsigned_range(start, end):
        differs = int64((masks[row] ^ intersection) & compared_bits != 0)
        write_index += differs
        intersection = masks[row] & (intersection | -differs)
        weight = weights[row] + (weight & (differs - 1))
        masks[np.uint64(write_index)], weights[np.uint64(write_index)] = intersection, weight
    return write_index + 1


@njit_inline
def _compute_closure(masks: np.ndarray, weights: np.ndarray, start: int, end: int, items: int) -> tuple[int, int]:
    """The support of the bitmask `items`, and its closure: the items in all rows that contain it."""
    support, closure = 0, -1
    for row in unsigned_range(start, end):
        match_mask = -int64(masks[row] & items == items)
        support += weights[row] & match_mask
        closure &= masks[row] | ~match_mask
    return support, closure


@njit_inline
def _select_rows(masks: np.ndarray, weights: np.ndarray, start: int, end: int, item: int) -> int:
    """Append at `end` the rows of [`start`, `end`) that contain `item`. Return the end of the copies."""
    write_index = end
    for row in unsigned_range(start, end):
        mask = masks[row]
        masks[np.uint64(write_index)], weights[np.uint64(write_index)] = mask, weights[row]
        write_index += mask & item != 0
    return write_index
