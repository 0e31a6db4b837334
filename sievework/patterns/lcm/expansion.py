"""Expands search nodes into patterns.

A closed or maximal node is one pattern. A frequent node is its core items plus any subset of its perfect extensions.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.intrinsics import int64
from sievework.kernels.jit import njit, njit_inline, njit_no_refcount
from sievework.kernels.sorting import sort_range
from sievework.patterns.data.itemsets import Patterns


class NodeChunk(NamedTuple):
    """Consecutive nodes of a search, as in a NodeBuffer."""

    nodes: np.ndarray
    extensions: np.ndarray

    def filter_by_count(self, min_count: int) -> NodeChunk:
        """The nodes that a search for closed or frequent patterns gives at the higher `min_count`."""
        keep_mask, extension_counts = self.nodes["count"] >= min_count, np.diff(self.nodes["extensions_end"], prepend=0)
        nodes = self.nodes[keep_mask]
        nodes["extensions_end"] = np.cumsum(extension_counts[keep_mask])
        return NodeChunk(nodes, self.extensions[np.repeat(keep_mask, extension_counts)])


class LengthLimits(NamedTuple):
    """The limits that decide which patterns a node expands to."""

    required_count: int  # items in every pattern, which the search omits
    min_length: int
    max_length: int
    are_extensions_optional: bool


class PatternPath(NamedTuple):
    """The pattern of the latest node. It carries over from one chunk to the next."""

    items: np.ndarray  # int32 ids, ascending
    tags: np.ndarray  # int32: 2 * the depth that added each item, + 1 for a perfect extension; -2 if required
    size: np.ndarray  # int64 (1,)
    combination: np.ndarray  # int32: scratch array for the current combination

    @classmethod
    def from_required(cls, required: np.ndarray, item_count: int) -> PatternPath:
        items, tags = np.zeros(item_count + 1, np.int32), np.full(item_count + 1, -2, np.int32)
        items[: len(required)] = required
        return cls(items, tags, np.array([len(required)], np.int64), np.empty_like(items))


@njit
def count_patterns(nodes: np.ndarray, limits: LengthLimits, max_count: int) -> tuple[np.ndarray, int]:
    """The pattern count of each node, capped at `max_count`, and the total number of items in those patterns."""
    pattern_counts, cell_count = np.empty(len(nodes), np.int64), 0.0
    for index in range(len(nodes)):
        fixed_count, optional_count = _count_node_items(nodes[index], limits)
        pattern_count, combination_count = 0.0, 1.0
        max_subset_size = min(optional_count, limits.max_length - fixed_count)
        for subset_size in range(max_subset_size + 1 if nodes[index]["is_output"] else 0):
            if fixed_count + subset_size >= limits.min_length:
                pattern_count += combination_count
                cell_count += combination_count * (fixed_count + subset_size)
            if subset_size < optional_count:
                combination_count = np.rint(combination_count * (optional_count - subset_size) / (subset_size + 1))
        pattern_counts[index] = min(pattern_count, max_count)
    return pattern_counts, int(min(cell_count, 2.0**62))


def expand_chunk(chunk: NodeChunk, item_of_rank: np.ndarray, limits: LengthLimits, path: PatternPath) -> Patterns:
    pattern_counts, cell_count = count_patterns(chunk.nodes, limits, 2**40)
    patterns = Patterns(
        np.zeros(pattern_counts.sum() + 1, np.int64),
        np.empty(cell_count + 1, np.int32),
        np.repeat(chunk.nodes["count"], pattern_counts),
    )
    _write_patterns(chunk.nodes, item_of_rank.take(chunk.extensions), item_of_rank, limits, path, patterns)
    return patterns._replace(items=patterns.items[:cell_count])


@njit_no_refcount
def _write_patterns(
    nodes: np.ndarray,
    extensions: np.ndarray,
    item_of_rank: np.ndarray,
    limits: LengthLimits,
    path: PatternPath,
    out: Patterns,
) -> None:
    written_count, first_extension = int64(0), int64(0)
    for index in range(len(nodes)):
        node = nodes[index]
        _truncate_path(path, node["depth"])
        if node["depth"]:
            _insert_item(path, item_of_rank[node["core"]], 2 * node["depth"])
        if node["extensions_end"] > first_extension:
            sort_range(extensions, first_extension, int64(node["extensions_end"]))
            _merge_items(path, extensions[first_extension : node["extensions_end"]], 2 * node["depth"] + 1)
            first_extension = node["extensions_end"]
        fixed_count, optional_count = _count_node_items(node, limits)
        if not node["is_output"]:
            continue
        if optional_count:
            max_subset_size = min(optional_count, limits.max_length - fixed_count)
            for subset_size in range(max(limits.min_length - fixed_count, 0), max_subset_size + 1):
                written_count = _write_combinations(path, optional_count, subset_size, out, written_count)
        elif limits.min_length <= fixed_count <= limits.max_length:
            start = out.offsets[written_count]
            for position in range(fixed_count):
                out.items[np.uint64(start + position)] = path.items[position]
            written_count += 1
            out.offsets[written_count] = start + fixed_count


@njit_inline
def _count_node_items(node: np.void, limits: LengthLimits) -> tuple[int, int]:
    """The number of items in every pattern of `node`, and the number of optional ones."""
    optional_count = node["length"] - node["depth"] if limits.are_extensions_optional else 0
    return limits.required_count + node["length"] - optional_count, optional_count


@njit_inline
def _truncate_path(path: PatternPath, depth: int) -> None:
    """Remove the items that were added at `depth` or deeper."""
    write_index = 0
    for position in range(path.size[0]):
        tag = path.tags[position]
        path.items[np.uint64(write_index)], path.tags[np.uint64(write_index)] = path.items[position], tag
        write_index += tag < 2 * depth
    path.size[0] = write_index


@njit_inline
def _insert_item(path: PatternPath, item: int, tag: int) -> None:
    index = path.size[0]
    while index and path.items[index - 1] > item:
        path.items[index], path.tags[index] = path.items[index - 1], path.tags[index - 1]
        index -= 1
    path.items[index], path.tags[index] = item, tag
    path.size[0] += 1


@njit_inline
def _merge_items(path: PatternPath, items: np.ndarray, tag: int) -> None:
    """Merge the ascending `items` into `path`."""
    old_index = path.size[0]
    for new_index in range(len(items), 0, -1):
        while old_index and path.items[old_index - 1] > items[new_index - 1]:
            old_index -= 1
            path.items[old_index + new_index] = path.items[old_index]
            path.tags[old_index + new_index] = path.tags[old_index]
        path.items[old_index + new_index - 1], path.tags[old_index + new_index - 1] = items[new_index - 1], tag
    path.size[0] += len(items)


@njit_no_refcount
def _write_combinations(
    path: PatternPath, optional_count: int, subset_size: int, out: Patterns, written_count: int
) -> int:
    """Write `path` with each `subset_size`-subset of its perfect extensions. Return the new `written_count`."""
    combination = path.combination
    for position in range(subset_size):
        combination[position] = position
    combination[subset_size] = -1
    while True:
        end, extension_index, selected_count = out.offsets[written_count], 0, 0
        for position in range(path.size[0]):
            is_extension = path.tags[position] & 1
            is_selected = is_extension & (combination[np.uint64(selected_count)] == extension_index)
            out.items[np.uint64(end)] = path.items[position]
            end += 1 - is_extension + is_selected
            extension_index += is_extension
            selected_count += is_selected
        written_count += 1
        out.offsets[written_count] = end
        pivot = subset_size - 1
        while pivot >= 0 and combination[pivot] == optional_count - subset_size + pivot:
            pivot -= 1
        if pivot < 0:
            return written_count
        combination[pivot] += 1
        for position in range(pivot + 1, subset_size):
            combination[position] = combination[position - 1] + 1
