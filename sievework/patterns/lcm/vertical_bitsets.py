"""LCM below a node of dense or few transactions: each item's tidset is a bitset.

A support is one intersection, whatever the length of the transactions. The stack holds a block (see `bitset_blocks`)
for each node on the path. The records before a core are its candidates, and those after it its preset items.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.bits import popcount
from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit_inline, njit_no_refcount
from sievework.patterns.lcm.bitset_blocks import HEADER, RANK, SUPPORT, compact_block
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

HEADROOM = 3  # a step may write a child's block, and a compacted copy of it, after the blocks in use
_MIN_COMPACTION_CANDIDATES = 6  # compaction costs as much as about ten intersections of the whole block

_FRAME = np.dtype(
    [
        ("start", np.int64),  # the node's block in `records`
        ("end", np.int64),
        ("stride", np.int64),  # the size of each record
        ("next_candidate", np.int64),  # the range of its remaining candidates
        ("candidates_end", np.int64),
        ("depth", np.int64),
        ("length", np.int64),
    ]
)


class BitsetStack(NamedTuple):
    records: np.ndarray  # int64
    frames: np.ndarray  # _FRAME
    height: np.ndarray  # int64 (1,): the frames in use

    @classmethod
    def allocate(cls, item_count: int, capacity: int) -> BitsetStack:
        return cls(np.empty(capacity, np.int64), np.empty(item_count + 2, _FRAME), np.zeros(1, np.int64))

    def grow(self) -> BitsetStack:
        """A stack with the same content, on which the search can continue."""
        used = int(self.frames[self.height[0] - 1]["end"]) if self.height[0] else 0
        if HEADROOM * used <= len(self.records):
            return self
        records = np.empty(2 * HEADROOM * used, np.int64)
        records[:used] = self.records[:used]
        return self._replace(records=records)


@njit_no_refcount
def search_bitsets(stack: BitsetStack, constraints: SearchConstraints, out: NodeBuffer) -> bool:
    """Resume the search. Return True if it is finished, and False if `out` is full or `stack` must grow."""
    records, kind, min_count = stack.records, constraints.kind, constraints.min_count
    while stack.height[0] and not is_full(out):
        frame = stack.frames[stack.height[0] - 1]
        core, stride, start = frame["next_candidate"], frame["stride"], frame["end"]
        if core == frame["candidates_end"]:
            stack.height[0] -= 1
            continue
        if HEADROOM * start > len(records):
            return False
        frame["next_candidate"] += stride
        support = records[core + SUPPORT]
        if support < min_count or (kind != FREQUENT and _has_preset_extension(records, frame, core)):
            continue

        first_extension = out.used[0]["extensions"]
        first_item = start + stride
        end = _project_items(records, frame, core, frame["start"] + stride, core, first_item, min_count, out, False)
        candidates_end = end
        depth, length = frame["depth"] + 1, frame["length"] + 1 + out.used[0]["extensions"] - first_extension
        remaining_length = get_remaining_length(constraints, depth, length)
        if remaining_length < 0:
            out.used[0]["extensions"] = first_extension
            continue
        is_leaf = end == first_item or not remaining_length
        if (kind == MAXIMAL and end == first_item) or (kind != FREQUENT and not is_leaf):
            end = _project_items(records, frame, core, core + stride, start, end, min_count, out, is_leaf)
        add_node(out, records[core + RANK], support, depth, length, kind != MAXIMAL or end == first_item)
        if is_leaf:
            continue
        item_count, candidate_count = (end - first_item) // stride, (candidates_end - first_item) // stride
        for word in unsigned_range(HEADER, stride):
            records[np.uint64(start) + word] = records[np.uint64(frame["start"]) + word]
        if candidate_count >= _MIN_COMPACTION_CANDIDATES and stride > HEADER + 2:
            start, stride = compact_block(records, core, start, end, stride)
        push_bitset_frame(stack, constraints, start, stride, item_count, candidate_count, depth, length)
    return stack.height[0] == 0


@njit_no_refcount
def push_bitset_frame(
    stack: BitsetStack,
    constraints: SearchConstraints,
    start: int,
    stride: int,
    item_count: int,
    candidate_count: int,
    depth: int,
    length: int,
) -> None:
    frame = stack.frames[stack.height[0]]
    frame["start"], frame["end"], frame["stride"] = start, start + (1 + item_count) * stride, stride
    frame["next_candidate"], frame["candidates_end"] = start + stride, start + (1 + candidate_count) * stride
    frame["depth"], frame["length"] = depth, length
    stack.height[0] += 1
    if constraints.kind == MAXIMAL and depth:
        # Look-ahead pruning. The children's block is still unused, so it holds the joint tidset.
        joint, core = frame["next_candidate"], frame["next_candidate"] + stride
        while (
            core < frame["candidates_end"] and _count_joint(stack.records, frame, joint, core) >= constraints.min_count
        ):
            _intersect_tidsets(stack.records, stride, joint, core, frame["end"])
            frame["next_candidate"], joint, core = core, frame["end"], core + stride


@njit_inline
def _count_joint(records: np.ndarray, frame: np.void, left: int, right: int) -> int:
    """The support of the intersection of two records."""
    shifts, support = np.uint64(frame["start"]), 0
    for word in unsigned_range(HEADER, frame["stride"]):
        bits = records[np.uint64(left) + word] & records[np.uint64(right) + word]
        support += popcount(bits) << (records[shifts + word] & 63)
    return support


@njit_inline
def _intersect_tidsets(records: np.ndarray, stride: int, left: int, right: int, target: int) -> None:
    for word in unsigned_range(HEADER, stride):
        records[np.uint64(target) + word] = records[np.uint64(left) + word] & records[np.uint64(right) + word]


@njit_inline
def _has_preset_extension(records: np.ndarray, frame: np.void, core: int) -> bool:
    """Whether a preset item of `core` occurs in all its transactions."""
    stride, first_word = frame["stride"], HEADER
    while not records[core + first_word]:
        first_word += 1
    first_bits, item = records[core + first_word], core + stride
    while item < frame["end"]:
        if not first_bits & ~records[np.uint64(item + first_word)]:
            word = first_word + 1
            while word < stride and not records[np.uint64(core + word)] & ~records[np.uint64(item + word)]:
                word += 1
            if word == stride:
                return True
        item += stride
    return False


@njit_inline
def _project_items(
    records: np.ndarray,
    frame: np.void,
    core: int,
    item: int,
    end: int,
    target: int,
    min_count: int,
    out: NodeBuffer,
    stop_at_first: bool,
) -> int:
    """Intersect the records from `item` to `end` with `core`, and append the active ones at `target`.

    Perfect extensions go to `out`. Return the end of the appended records.
    """
    stride, core_support = frame["stride"], records[core + SUPPORT]
    target_limit = target + 1 if stop_at_first else len(records)
    core_bits, shift = records[core + HEADER], records[frame["start"] + HEADER] & 63
    while item < end and target < target_limit:
        if stride == HEADER + 1:  # most nodes of a deep search; a loop would double their cost
            records[np.uint64(target + HEADER)] = bits = records[np.uint64(item + HEADER)] & core_bits
            support = popcount(bits) << shift
        else:
            support = _count_joint(records, frame, item, core)
            if support < min_count:
                item += stride
                continue
            _intersect_tidsets(records, stride, item, core, target)
        rank = records[np.uint64(item + RANK)]
        records[np.uint64(target + RANK)], records[np.uint64(target + SUPPORT)] = rank, support
        if support == core_support:
            add_extension(out, rank)
        else:
            target += stride & -int64(support >= min_count)  # branchless
        item += stride
    return target
