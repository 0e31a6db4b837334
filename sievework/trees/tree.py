"""A fitted tree as arrays, which can be evaluated at any depth.

A greedy tree's upper levels do not depend on its maximum depth, so truncating it at depth d gives the tree that would
have been fitted to depth d.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.intrinsics import unsigned_range
from sievework.kernels.jit import njit, njit_inline

LEAF = -1
NEVER_SPLIT = 127  # greater than any depth


class Tree(NamedTuple):
    """The root is node 0, and a node's children have higher indices."""

    column: np.ndarray  # (nodes,) the column that is split on, or LEAF
    left_child: np.ndarray  # (nodes,); the right child is the next node
    left_codes: np.ndarray  # (nodes, bytes): a little-endian bitset of the codes that go left
    prediction: np.ndarray  # (nodes,) the class of the highest weight


def allocate_tree(node_count: int, code_count: int) -> Tree:
    """`node_count` leaves, for columns of at most `code_count` codes."""
    return Tree(
        np.full(node_count, LEAF, np.int32),
        np.zeros(node_count, np.int32),
        np.zeros((node_count, (code_count + 7) // 8), np.uint8),
        np.zeros(node_count, np.int32),
    )


def take_nodes(tree: Tree, nodes: np.ndarray) -> Tree:
    return Tree(*(array[nodes] for array in tree))


def get_left_mask(tree: Tree, node: int, code_count: int) -> np.ndarray:
    return np.unpackbits(tree.left_codes[node], count=code_count, bitorder="little").astype(bool)


def count_leaves_by_depth(tree: Tree, max_depth: int) -> np.ndarray:
    """The leaves of `truncate_tree` at depths 1 to `max_depth`."""
    return 1 + np.bincount(_compute_min_split_depths(tree), minlength=max_depth + 1).cumsum()[1 : max_depth + 1]


def truncate_tree(tree: Tree, depth: int) -> Tree:
    """The tree to `depth` in breadth-first order. As in MLlib, a subtree that predicts one class becomes a leaf."""
    is_split, levels = _compute_min_split_depths(tree) <= depth, [np.zeros(1, np.intp)]
    while len(splits := levels[-1][is_split[levels[-1]]]):
        levels.append((tree.left_child[splits, None] + np.arange(2)).ravel())
    nodes = np.concatenate(levels)
    truncated, is_split = take_nodes(tree, nodes), is_split[nodes]
    truncated.column[~is_split], truncated.left_codes[~is_split] = LEAF, 0
    truncated.left_child[:] = is_split * (2 * is_split.cumsum() - 1)
    return truncated


@njit
def find_nodes(tree: Tree, codes: np.ndarray, rows: np.ndarray, depth: int) -> np.ndarray:
    """The node that each of `rows` reaches after at most `depth` splits."""
    nodes = np.zeros(len(rows), np.uint32)
    for _ in range(depth):
        _descend_level(tree, codes, rows, nodes)
    return nodes


@njit
def count_predictions(
    tree: Tree, codes: np.ndarray, label: np.ndarray, rows: np.ndarray, predicted: np.ndarray, correct: np.ndarray
) -> None:
    """Add `rows` to the counts `predicted` and `correct`, both (depths, predicted classes)."""
    nodes, prediction = np.zeros(len(rows), np.uint32), tree.prediction
    for level in range(len(predicted)):
        _descend_level(tree, codes, rows, nodes)
        for index in unsigned_range(0, len(rows)):
            predicted_class = prediction[nodes[index]]
            predicted[level, np.uint32(predicted_class)] += 1
            correct[level, np.uint32(predicted_class)] += predicted_class == label[rows[index]]


@njit
def sum_subtrees(tree: Tree, values: np.ndarray) -> None:
    """Fill in the splits' rows of `values` (nodes, classes) from the leaves' rows."""
    for node in range(len(values) - 1, -1, -1):
        if tree.column[node] != LEAF:
            left = tree.left_child[node]
            for index in range(values.shape[1]):
                values[node, index] = values[left, index] + values[left + 1, index]


@njit_inline
def get_left_bit(left_codes: np.ndarray, node: int | np.integer, code: int) -> int:
    return left_codes[node, np.uint32(code >> 3)] >> (code & 7) & 1


@njit
def _descend_level(tree: Tree, codes: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> None:
    """One level for all rows, without branches, so that the processor overlaps the rows' loads."""
    columns, left_child, left_codes, _ = tree
    for index in unsigned_range(0, len(rows)):
        node = nodes[index]
        column = columns[node]
        child = left_child[node] + 1 - get_left_bit(left_codes, node, codes[rows[index], np.uint32(max(column, 0))])
        nodes[index] = node + (column != LEAF) * (child - node)


@njit
def _compute_min_split_depths(tree: Tree) -> np.ndarray:
    """The minimum tree depth at which each node's subtree predicts more than one class."""
    node_count = len(tree.column)
    depth, min_depth = np.zeros(node_count, np.int64), np.full(node_count, NEVER_SPLIT)
    for node in range(node_count):
        if tree.column[node] != LEAF:
            depth[tree.left_child[node]] = depth[tree.left_child[node] + 1] = depth[node] + 1
    for node in range(node_count - 1, -1, -1):
        if tree.column[node] != LEAF:
            for child in range(tree.left_child[node], tree.left_child[node] + 2):
                is_same_class = tree.prediction[child] == tree.prediction[node]
                min_depth[node] = min(min_depth[node], min_depth[child] if is_same_class else depth[child])
    return min_depth
