"""Count rows into histograms, and grow a tree depth first from rows in memory."""

import numpy as np

from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit, njit_no_refcount
from sievework.trees.histogram.splits import SplitSearch, split_node
from sievework.trees.tree import LEAF, Tree, get_left_bit


@njit_no_refcount
def count_bins(
    codes: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    targets: np.ndarray,
    offsets: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """Add each of `rows` to `histogram[targets[keys[row]]]`."""
    for index in unsigned_range(0, len(rows)):
        row = rows[index]
        row_codes, bins = codes[row], histogram[targets[keys[row]]]
        for column in unsigned_range(0, len(row_codes)):
            bins[offsets[column] + row_codes[column]] += 1


@njit
def grow_depth_first(
    tree: Tree,
    codes: np.ndarray,
    label: np.ndarray,
    rows: np.ndarray,
    root_histogram: np.ndarray,
    search: SplitSearch,
    depth: int,
) -> int:
    """Grow `tree` on `rows`, which are reordered. Returns the node count, or 0 if `tree` has too few nodes.

    A node's histogram has only the classes that occur in it. It is kept on the stack only if it is smaller than the
    node's rows, so memory does not grow with `depth`.
    """
    class_count, bin_count = root_histogram.shape
    uncounted, scratch = np.empty((0, 0), np.int32), np.empty_like(rows)
    class_indices = np.empty(class_count, np.uint32)
    stack = [(int64(0), int64(0), rows, np.arange(class_count), root_histogram)]
    node_count = int64(1)
    while stack:
        node, level, node_rows, classes, histogram = stack.pop()
        if not histogram.size:
            histogram = _build_histogram(codes, label, node_rows, classes, class_indices, search.offsets)
        if node_count + 2 > len(tree.column):
            return 0
        child_counts = split_node(tree, node, node_count, histogram, classes, search)
        if tree.column[node] == LEAF:
            continue
        left_child, node_count = node_count, node_count + 2
        if level + 1 == depth:
            continue
        left_count = _partition_rows(tree, node, codes, node_rows, scratch)
        child_rows = node_rows[:left_count], node_rows[left_count:]
        small = int64(2 * left_count > len(node_rows))
        large = 1 - small
        small_classes = _select_classes(classes, child_counts[small])
        large_classes = _select_classes(classes, child_counts[large])
        small_histogram = large_histogram = uncounted
        if len(large_classes) > 1:
            if len(child_rows[large]) * codes.shape[1] > len(large_classes) * bin_count:
                small_histogram = _build_histogram(
                    codes, label, child_rows[small], small_classes, class_indices, search.offsets
                )
                large_histogram = _subtract_histogram(
                    histogram, small_histogram, child_counts[small], child_counts[large], len(large_classes)
                )
            stack.append((left_child + large, level + 1, child_rows[large], large_classes, large_histogram))
        if len(small_classes) > 1:
            stack.append((left_child + small, level + 1, child_rows[small], small_classes, small_histogram))
    return node_count


@njit
def _build_histogram(
    codes: np.ndarray,
    label: np.ndarray,
    rows: np.ndarray,
    classes: np.ndarray,
    class_indices: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    for index in range(len(classes)):
        class_indices[classes[index]] = index
    histogram = np.zeros((len(classes), int64(offsets[-1])), np.int32)
    count_bins(codes, rows, label, class_indices, offsets, histogram)
    return histogram


@njit
def _subtract_histogram(
    parent: np.ndarray, sibling: np.ndarray, sibling_counts: np.ndarray, counts: np.ndarray, class_count: int
) -> np.ndarray:
    """A child's histogram. `sibling_counts` and `counts` are by the classes of `parent`."""
    histogram = np.empty((class_count, parent.shape[1]), np.int32)
    index = sibling_index = 0
    for parent_index in range(len(parent)):
        if counts[parent_index]:
            bins, parent_bins = histogram[index], parent[parent_index]
            if sibling_counts[parent_index]:
                sibling_bins = sibling[sibling_index]
                for code in unsigned_range(0, len(bins)):
                    bins[code] = parent_bins[code] - sibling_bins[code]
            else:
                for code in unsigned_range(0, len(bins)):
                    bins[code] = parent_bins[code]
            index += 1
        sibling_index += sibling_counts[parent_index] > 0
    return histogram


@njit
def _select_classes(classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    selected, selected_count = np.empty_like(classes), 0
    for index in range(len(classes)):
        selected[selected_count] = classes[index]
        selected_count += counts[index] > 0
    return selected[:selected_count]


@njit_no_refcount
def _partition_rows(tree: Tree, node: int, codes: np.ndarray, rows: np.ndarray, scratch: np.ndarray) -> int:
    """Move the rows that go left to the front, in stable order and without branches. Returns their count."""
    column, left_codes, left_count = np.uint32(tree.column[node]), tree.left_codes, 0
    for index in range(len(rows)):
        row = rows[np.uint64(index)]
        rows[np.uint64(left_count)] = scratch[np.uint64(index - left_count)] = row
        left_count += get_left_bit(left_codes, np.uint64(node), codes[row, column])
    right_rows = rows[left_count:]
    for index in unsigned_range(0, len(right_rows)):
        right_rows[index] = scratch[index]
    return left_count
