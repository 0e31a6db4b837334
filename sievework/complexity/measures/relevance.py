"""Each column's association with the label, estimated out of fold. It weights distances and screens wide data."""

import numpy as np

from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.settings.complexity import FOLD_COUNT
from sievework.utils.binning import compute_quantile_edges

BIN_COUNT = 8


def compute_relevance(sample: StratifiedSample) -> np.ndarray:
    """(folds, columns): the excess G statistic of each binned column, on each fold's training rows.

    A row's label never affects how that row is scored, so high-dimensional noise scores at chance.
    """
    class_count = sample.labels.max() + 1
    _, first_rows, mask_indices = np.unique(sample.folds.excluded_folds, return_index=True, return_inverse=True)
    is_training = np.array([sample.folds.take(first_rows).mask_training(fold) for fold in range(FOLD_COUNT)])
    mask_classes = mask_indices * class_count + sample.labels
    relevance = np.empty((FOLD_COUNT, sample.points.shape[1]))
    for index, column in enumerate(sample.points.T):
        edges = compute_quantile_edges(np.sort(column), BIN_COUNT, is_integer=False)
        bins, bin_count = (column >= np.array(edges)[:, None]).sum(axis=0), len(edges) + 1
        cells = np.bincount(mask_classes * bin_count + bins, minlength=len(first_rows) * class_count * bin_count)
        counts = is_training @ cells.reshape(len(first_rows), -1)
        relevance[:, index] = _compute_excess_g(counts.reshape(FOLD_COUNT, class_count, bin_count))
    return relevance


def _compute_excess_g(counts: np.ndarray) -> np.ndarray:
    """The G statistic of each contingency table (classes, bins), minus its degrees of freedom, and at least 0."""
    by_class, by_bin = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    ratio = counts * by_bin.sum(axis=2, keepdims=True) / np.maximum(by_class * by_bin, 1)
    statistic = 2 * (counts * np.log(np.where(counts, ratio, 1))).sum(axis=(1, 2))
    degrees_of_freedom = (np.count_nonzero(by_class, axis=(1, 2)) - 1) * (np.count_nonzero(by_bin, axis=(1, 2)) - 1)
    return np.maximum(statistic - degrees_of_freedom, 0)
