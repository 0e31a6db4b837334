"""Count the predictions of fitted trees: one pass for all trees and depths, and one for the selected tree."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sievework.trees.binned_rows import BinnedBatch, BinnedRows, FittedTree
from sievework.trees.scores import CRITERIA, FoldScores, SelectedScores
from sievework.trees.tree import Tree, count_leaves_by_depth, count_predictions, find_nodes, sum_subtrees


def score_trees(rows: BinnedRows, fitted: Sequence[Sequence[FittedTree]], depth: int) -> FoldScores:
    """`fitted` is by criterion, then by test fold."""
    trees = [[result.tree for result in results] for results in fitted]
    trained = np.array([result.trained for result in fitted[0]])
    tested, predicted, correct = rows.sum_counts(partial(_count_by_depth, trees, depth, trained.shape[1]))
    leaves = np.array([[count_leaves_by_depth(tree, depth) for tree in by_fold] for by_fold in trees])
    # The median leaves out the time that the first tree spends on loading or compiling code.
    seconds = np.median([[result.seconds for result in results] for results in fitted], axis=1)
    return FoldScores(trained, tested, predicted.swapaxes(1, 2), correct.swapaxes(1, 2), leaves.swapaxes(1, 2), seconds)


def score_selected_tree(
    rows: BinnedRows, fold_trees: Sequence[Tree], final_tree: Tree, depth: int, shapes: Sequence[tuple[int, int]]
) -> tuple[list[SelectedScores], np.ndarray]:
    """The held-out scores of `fold_trees` at `depth`, and the counts (nodes, classes) of all rows in `final_tree`.

    There are scores for each cluster field, and `shapes` has their numbers of clusters and classes.
    """
    confusion, node_counts, *by_field = rows.sum_counts(partial(_count_selected, fold_trees, final_tree, depth, shapes))
    sum_subtrees(final_tree, node_counts)
    return [SelectedScores(confusion, counts.sum(axis=0), counts[1]) for counts in by_field], node_counts


def _count_by_depth(
    trees: Sequence[Sequence[Tree]], depth: int, class_count: int, batches: Iterator[BinnedBatch]
) -> list[np.ndarray]:
    tested = np.zeros((len(trees[0]), class_count), np.int64)
    predicted, correct = np.zeros((2, len(CRITERIA), len(tested), depth, class_count), np.int64)
    for batch in batches:
        for fold in range(len(tested)):
            rows = batch.select_test_rows(fold)
            tested[fold] += np.bincount(batch.label.take(rows), minlength=class_count)
            for index, by_fold in enumerate(trees):
                count_predictions(
                    by_fold[fold], batch.codes, batch.label, rows, predicted[index, fold], correct[index, fold]
                )
    return [tested, predicted, correct]


def _count_selected(
    fold_trees: Sequence[Tree],
    final_tree: Tree,
    depth: int,
    shapes: Sequence[tuple[int, int]],
    batches: Iterator[BinnedBatch],
) -> list[np.ndarray]:
    class_count = shapes[0][1]
    confusion = np.zeros((class_count, class_count), np.int64)  # predicted, actual
    by_field = [np.zeros((2, *shape), np.int64) for shape in shapes]  # incorrect and correct
    node_counts = np.zeros((len(final_tree.column), class_count), np.int64)
    for batch in batches:
        for fold, tree in enumerate(fold_trees):
            rows = batch.select_test_rows(fold)
            label, prediction = batch.label.take(rows), tree.prediction.take(find_nodes(tree, batch.codes, rows, depth))
            _add_counts(confusion, prediction, label)
            for counts, clusters in zip(by_field, batch.clusters[rows].T, strict=True):
                _add_counts(counts, (prediction == label) * counts.shape[1] + clusters, label)
        all_rows = np.arange(len(batch.label), dtype=np.uint32)
        _add_counts(node_counts, find_nodes(final_tree, batch.codes, all_rows, depth), batch.label)
    return [confusion.T, node_counts, *by_field]


def _add_counts(counts: np.ndarray, index: np.ndarray, label: np.ndarray) -> None:
    """`index` is into the flattened axes of `counts` before the last, which is the class."""
    np.add.at(counts.reshape(-1), index.astype(np.intp) * counts.shape[-1] + label, 1)
