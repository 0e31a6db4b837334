"""The CFP-tree: a prefix tree of closed patterns that answers queries on all frequent itemsets without the data.

Items are ranked by frequency. A node stores the items that its pattern adds to its parent's: a core item, and its
perfect extensions of lower rank. Descendants add only ranks below that core. Siblings are contiguous in `nodes`, in
ascending order of core. Node 0 is the root, which stores the items common to all patterns.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.intrinsics import int64
from sievework.kernels.jit import njit, njit_inline, njit_no_refcount
from sievework.kernels.sorting import sort_sets
from sievework.patterns.data.itemsets import Patterns

_NODE = np.dtype(
    [
        ("count", np.int64),
        ("start", np.int64),  # the range of its items in `added`; the core is last
        ("end", np.int64),
        ("first_child", np.int32),
        ("end_child", np.int32),
        ("depth", np.int32),
        ("pattern", np.int32),  # index into the patterns; -1 for a root that is not a pattern
    ]
)


class CfpTree(NamedTuple):
    nodes: np.ndarray  # _NODE
    cores: np.ndarray  # int32, by node; the root's is above every rank
    added: np.ndarray  # int32 ranks
    rank_of_item: np.ndarray  # int32


class TraversalState(NamedTuple):
    """Scratch arrays that consecutive queries reuse."""

    path: np.ndarray  # by depth: the current node
    cursor: np.ndarray  # by depth: the end of its unvisited children
    min_core: np.ndarray  # by depth: the lowest core that can match
    added_by: np.ndarray  # by rank: the node that last added it
    in_query: np.ndarray  # by rank; all zero between queries
    matches: np.ndarray  # pattern indices

    @classmethod
    def from_tree(cls, tree: CfpTree) -> TraversalState:
        path, cursor, min_core, added_by, in_query = np.zeros((5, len(tree.rank_of_item) + 2), np.int32)
        return cls(path, cursor, min_core, added_by - 1, in_query, np.empty(len(tree.nodes), np.int32))


def build_tree(patterns: Patterns, item_count: int) -> CfpTree:
    """Build the tree of distinct `patterns`. Any order is correct; the search order gives the most compact tree."""
    item_counts = np.zeros(item_count, np.int64)
    np.maximum.at(item_counts, patterns.items, np.repeat(patterns.counts, patterns.lengths))
    is_common = np.bincount(patterns.items, minlength=item_count) == max(patterns.size, 1)
    rank_of_item = np.argsort(np.lexsort((-item_counts, ~is_common))).astype(np.int32)
    nodes, parents, cores, added = _link_nodes(
        to_ranked_patterns(patterns, rank_of_item), np.empty(patterns.size + 1, _NODE), int(is_common.sum()), item_count
    )

    order = np.argsort(parents * (item_count + 1) + cores, kind="stable")
    child_counts = np.bincount(parents[1:], minlength=len(nodes))
    nodes["end_child"] = 1 + np.cumsum(child_counts)
    nodes["first_child"] = nodes["end_child"] - child_counts
    return CfpTree(nodes.take(order), cores[order], added, rank_of_item)


def to_ranked_patterns(patterns: Patterns, rank_of_item: np.ndarray) -> Patterns:
    return Patterns(*sort_sets(patterns.offsets.copy(), rank_of_item.take(patterns.items)), patterns.counts)


@njit
def _link_nodes(
    patterns: Patterns, nodes: np.ndarray, common_count: int, item_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Attach each pattern to the deepest node on the current path that it extends by ranks below that node's core."""
    parents, cores = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int32)
    added = np.empty(len(patterns.items) + 1, np.int32)
    path, on_path = np.zeros(item_count + 1, np.int64), np.zeros(item_count, np.int64)
    for rank in range(common_count):
        added[rank] = rank
    root = nodes[0]
    root["count"], root["start"], root["end"], root["depth"], root["pattern"] = 0, 0, common_count, 0, -1
    parents[0], cores[0] = -1, item_count
    node_count, depth, path_lengths = 1, 0, np.zeros(item_count + 1, np.int64)
    for pattern in range(len(patterns.counts)):
        ranks = patterns.items[patterns.offsets[pattern] + common_count : patterns.offsets[pattern + 1]]
        if not len(ranks):
            root["count"], root["pattern"] = patterns.counts[pattern], pattern
            continue
        while depth and not _is_path_extension(ranks, on_path, path_lengths[depth], cores[path[depth]]):
            for rank in added[nodes[path[depth]]["start"] : nodes[path[depth]]["end"]]:
                on_path[rank] = 0
            depth -= 1
        node = nodes[node_count]
        node["start"] = end = nodes[node_count - 1]["end"]
        for rank in ranks:
            added[end] = rank
            end += 1 - on_path[rank]
            on_path[rank] = 1
        node["count"], node["end"], node["depth"], node["pattern"] = patterns.counts[pattern], end, depth + 1, pattern
        parents[node_count], cores[node_count] = path[depth], added[end - 1]
        depth += 1
        path[depth], path_lengths[depth] = node_count, len(ranks)
        node_count += 1
    return nodes[:node_count], parents[:node_count], cores[:node_count], added[: nodes[node_count - 1]["end"]]


@njit_inline
def _is_path_extension(ranks: np.ndarray, on_path: np.ndarray, path_length: int, core: int) -> bool:
    shared_count = above_core_count = 0
    for rank in ranks:
        shared_count += on_path[rank]
        above_core_count += (1 - on_path[rank]) & (rank > core)
    return shared_count == path_length and len(ranks) > shared_count and not above_core_count


@njit_no_refcount
def find_subsets(tree: CfpTree, query: np.ndarray, max_count: int, state: TraversalState) -> int:
    """Write to `state.matches` the subsets of the ascending ranks `query` up to `max_count`. Return their number."""
    for rank in query:
        state.in_query[rank] = 1
    match_count, depth = 0, -1
    node = 0 if _is_within_query(tree, 0, state) else -1
    while node >= 0:
        depth += 1
        _enter_node(tree, node, state)
        if tree.nodes[node]["count"] <= max_count:
            state.matches[match_count] = tree.nodes[node]["pattern"]
            match_count += tree.nodes[node]["pattern"] >= 0
        else:
            # Prune branches that add nothing to this pattern: they contain its subsets, whose counts are higher.
            position = 0
            while position < len(query) and _is_on_path(tree, query[position], depth, state):
                position += 1
            for ancestor_depth in range(depth + 1):
                state.min_core[ancestor_depth] = max(
                    state.min_core[ancestor_depth], query[position] if position < len(query) else tree.cores[0]
                )
        node = -1
        while depth >= 0 and node < 0:
            node = _find_next_child(tree, query, depth, state)
            depth -= node < 0
    for rank in query:
        state.in_query[rank] = 0
    return match_count


@njit_no_refcount
def find_supersets(tree: CfpTree, query: np.ndarray, best_only: bool, state: TraversalState) -> int:
    """Write to `state.matches` the supersets of the ascending ranks `query`. Return their number.

    With `best_only`, skip subtrees that cannot exceed the highest count so far; the last match is the most frequent.
    """
    match_count = depth = best_count = node = 0
    while depth >= 0:
        _enter_node(tree, node, state)
        position = len(query)
        while position and _is_on_path(tree, query[position - 1], depth, state):
            position -= 1
        if position:
            state.min_core[depth] = query[position - 1]
        elif tree.nodes[node]["pattern"] >= 0:
            state.matches[match_count] = tree.nodes[node]["pattern"]
            match_count += 1
            best_count = tree.nodes[node]["count"] if best_only else 0
        while depth >= 0:
            state.cursor[depth] -= 1
            node = state.cursor[depth]
            if node < tree.nodes[state.path[depth]]["first_child"] or tree.cores[node] < state.min_core[depth]:
                depth -= 1
            elif tree.nodes[node]["count"] > best_count:
                depth += 1
                break
    return match_count


@njit_inline
def _enter_node(tree: CfpTree, node: int, state: TraversalState) -> None:
    record = tree.nodes[node]
    depth = record["depth"]
    state.path[depth], state.cursor[depth], state.min_core[depth] = node, record["end_child"], 0
    for position in range(record["start"], record["end"]):
        state.added_by[tree.added[position]] = node


@njit_inline
def _is_on_path(tree: CfpTree, rank: int, depth: int, state: TraversalState) -> bool:
    node = state.added_by[rank]
    return (node >= 0) & (tree.nodes[node]["depth"] <= depth) & (state.path[tree.nodes[node]["depth"]] == node)


@njit_inline
def _is_within_query(tree: CfpTree, node: int, state: TraversalState) -> bool:
    outside_count = 0
    for position in range(tree.nodes[node]["start"], tree.nodes[node]["end"]):
        outside_count += 1 - state.in_query[tree.added[position]]
    return outside_count == 0


@njit_inline
def _find_next_child(tree: CfpTree, query: np.ndarray, depth: int, state: TraversalState) -> int:
    """The next child of the node at `depth`, by descending core, whose items are all in the query; or -1."""
    first, end, child = tree.nodes[state.path[depth]]["first_child"], int64(state.cursor[depth]), -1
    while child < 0 and end > first and tree.cores[end - 1] >= state.min_core[depth]:
        if state.in_query[tree.cores[end - 1]]:
            end -= 1
            child = end if _is_within_query(tree, end, state) else -1
        else:
            lower = _bisect_right(query, 0, len(query), tree.cores[end - 1])
            end = _bisect_right(tree.cores, first, end, query[lower - 1]) if lower else first
    state.cursor[depth] = end
    return child


@njit_inline
def _bisect_right(values: np.ndarray, start: int, end: int, bound: int) -> int:
    """As `bisect.bisect_right(values, bound, start, end)`, without a branch to mispredict."""
    index, size = int64(start), int64(end - start)
    while size:
        half = size >> 1
        index += (size - half) * (values[np.uint64(index + half)] <= bound)
        size = half
    return index
