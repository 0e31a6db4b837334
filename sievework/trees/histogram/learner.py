"""Grow trees from histograms: depth first on collected rows, or level by level on rows that stay in Spark."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sievework.errors import InputError
from sievework.execution.executor import Broadcast, broadcast_value, get_spark, get_worker_count, run_tasks
from sievework.trees.binned_rows import BinnedBatch, BinnedRows, FittedTree, TreeSpec
from sievework.trees.binning import BinnedColumn, NumericColumn
from sievework.trees.histogram import splits
from sievework.trees.histogram.kernels import count_bins, grow_depth_first
from sievework.trees.histogram.splits import SplitSearch
from sievework.trees.tree import LEAF, Tree, allocate_tree, find_nodes, take_nodes

log = logging.getLogger(__name__)

MAX_NODES = 2**20  # of one tree
MAX_COUNTS_PER_PASS = 2**22  # the histograms of one partition: 32 MB, unless one node alone has more

type _Job = tuple[TreeSpec, SplitSearch]


def grow_histogram_trees(rows: BinnedRows, specs: Sequence[TreeSpec], class_weights: np.ndarray) -> list[FittedTree]:
    code_counts = [column.code_count for column in rows.columns]
    offsets = np.cumsum([0, *code_counts], dtype=np.uint32)
    kinds = np.array([_get_split_kind(column, len(class_weights), rows.max_bins) for column in rows.columns])
    max_candidates = max(
        max(count, 2 ** (count - 1)) if kind == splits.BY_SUBSET else count
        for count, kind in zip(code_counts, kinds.tolist(), strict=True)
    )
    jobs = []
    for spec in specs:
        spec_kinds = np.where(spec.column_mask, kinds, splits.EXCLUDED)
        jobs.append(
            (spec, SplitSearch(offsets, spec_kinds, class_weights, spec.criterion == "entropy", max_candidates))
        )
    if rows.collected is None:
        return _grow_level_by_level(rows, jobs)
    spark = get_spark(rows.source) if len(jobs) > 1 else None
    task_count = min(get_worker_count(spark), len(jobs))
    tasks = [
        jobs[len(jobs) * index // task_count : len(jobs) * (index + 1) // task_count] for index in range(task_count)
    ]
    results = run_tasks(partial(_grow_in_memory, broadcast_value(rows.collected, spark)), tasks, spark)
    return [fitted for result in results for fitted in result]


def _get_split_kind(column: BinnedColumn, class_count: int, max_bins: int) -> int:
    """As in MLlib's `DecisionTreeMetadata`."""
    if isinstance(column, NumericColumn):
        return splits.BY_CODE
    if class_count == 2:
        return splits.BY_SECOND_CLASS_COUNT
    return splits.BY_SUBSET if column.code_count <= math.log2(max_bins // 2 + 1) + 1 else splits.BY_IMPURITY


def _grow_in_memory(collected: Broadcast[BinnedBatch], jobs: Sequence[_Job]) -> list[FittedTree]:
    """A root's histogram is that of all sampled rows minus that of the rows that its fold excludes."""
    batch, offsets, class_count = collected.value, jobs[0][1].offsets, len(jobs[0][1].class_weights)

    def build_histogram(is_counted: np.ndarray) -> np.ndarray:
        histogram, rows = np.zeros((class_count, offsets[-1]), np.int32), np.flatnonzero(is_counted).astype(np.uint32)
        count_bins(batch.codes, rows, batch.label, np.arange(class_count, dtype=np.uint32), offsets, histogram)
        return histogram

    total_histogram, results, test_fold = build_histogram(batch.is_sampled), [], None
    for spec, search in jobs:
        if spec.test_fold != test_fold:
            test_fold, rows = spec.test_fold, batch.select_training_rows(spec.test_fold)
            root_histogram = total_histogram - build_histogram(batch.is_sampled & batch.mask_excluded_rows(test_fold))
            trained = np.bincount(batch.label[rows], minlength=class_count)
        start = time.perf_counter()
        tree = _allocate_root(spec, search, trained)
        node_count = 1
        if np.count_nonzero(trained) > 1:
            node_count = grow_depth_first(
                tree, batch.codes, batch.label, rows.copy(), root_histogram, search, spec.depth
            )
        if not node_count:
            raise _create_size_error(spec.depth)
        results.append(FittedTree(take_nodes(tree, np.arange(node_count)), trained, time.perf_counter() - start))
    return results


def _grow_level_by_level(rows: BinnedRows, jobs: Sequence[_Job]) -> list[FittedTree]:
    """Each pass counts the open nodes of all trees, as many as fit in MAX_COUNTS_PER_PASS."""
    start, offsets, class_count = time.perf_counter(), jobs[0][1].offsets, len(jobs[0][1].class_weights)
    nodes_per_pass = max(MAX_COUNTS_PER_PASS // (class_count * int(offsets[-1])), 1)
    specs, classes = [spec for spec, _ in jobs], np.arange(class_count)
    trees = [allocate_tree(1, search.max_candidates) for _, search in jobs]
    trained, node_counts = np.zeros((len(jobs), class_count), np.int64), [1] * len(jobs)
    queue = [(tree_index, 0, 0) for tree_index in range(len(jobs))]  # tree, node and level
    while queue:
        open_nodes, queue = queue[:nodes_per_pass], queue[nodes_per_pass:]
        log.info("Counting %s tree nodes at depth %s", len(open_nodes), open_nodes[-1][2])
        open_trees = {
            index: take_nodes(trees[index], np.arange(node_counts[index])) for index in {n[0] for n in open_nodes}
        }
        (histograms,) = rows.sum_counts(partial(_count_open_nodes, specs, open_trees, open_nodes, offsets, class_count))
        for (index, node, level), histogram in zip(open_nodes, histograms, strict=True):
            (spec, search), left_child = jobs[index], node_counts[index]
            if node == 0:
                trained[index] = histogram[:, : offsets[1]].sum(axis=1)
                trees[index] = _allocate_root(spec, search, trained[index])
                if np.count_nonzero(trained[index]) < 2:
                    continue
            if left_child + 2 > len(trees[index].column):
                raise _create_size_error(spec.depth)
            child_counts = splits.split_node(trees[index], node, left_child, histogram, classes, search)
            if trees[index].column[node] != LEAF:
                node_counts[index] += 2
                if level + 1 < spec.depth:
                    impure_sides = np.flatnonzero(np.count_nonzero(child_counts, axis=1) > 1).tolist()
                    queue += [(index, left_child + side, level + 1) for side in impure_sides]
    seconds = (time.perf_counter() - start) / len(jobs)
    return [
        FittedTree(take_nodes(tree, np.arange(node_count)), counts, seconds)
        for tree, node_count, counts in zip(trees, node_counts, trained, strict=True)
    ]


def _count_open_nodes(
    specs: Sequence[TreeSpec],
    trees: dict[int, Tree],
    open_nodes: Sequence[tuple[int, int, int]],
    offsets: np.ndarray,
    class_count: int,
    batches: Iterator[BinnedBatch],
) -> list[np.ndarray]:
    """One partition's histograms (open nodes, classes, bins)."""
    histograms = np.zeros((len(open_nodes) * class_count, offsets[-1]), np.int64)
    slots = {index: np.full(len(tree.column), -1) for index, tree in trees.items()}
    for slot, (index, node, _) in enumerate(open_nodes):
        slots[index][node] = slot
    targets, max_level = np.arange(len(histograms), dtype=np.uint32), open_nodes[-1][2]
    for batch in batches:
        keys = np.empty(len(batch.label), np.uint32)
        for index, tree in trees.items():
            rows = batch.select_training_rows(specs[index].test_fold)
            row_slots = slots[index][find_nodes(tree, batch.codes, rows, max_level)]
            rows, row_slots = rows[row_slots >= 0], row_slots[row_slots >= 0]
            keys[rows] = row_slots * class_count + batch.label[rows]
            count_bins(batch.codes, rows, keys, targets, offsets, histograms)
    return [histograms.reshape(len(open_nodes), class_count, -1)]


def _allocate_root(spec: TreeSpec, search: SplitSearch, trained: np.ndarray) -> Tree:
    node_count = min(2 ** (spec.depth + 1), 2 * int(trained.sum()) + 1, MAX_NODES)
    tree = allocate_tree(node_count, int(np.diff(search.offsets).max()))
    tree.prediction[0] = (trained * search.class_weights).argmax()
    return tree


def _create_size_error(depth: int) -> InputError:
    return InputError(f"A tree of depth {depth} has more than {MAX_NODES:,} nodes. Lower trees.depth.")
