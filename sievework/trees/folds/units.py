"""Folds that hold out whole sampling units.

Units are assigned in clusters. A cluster is one unit. Above MAX_CLUSTERS units, it is consecutive time blocks, or the
groups that share a hash prefix. Only the clusters' class counts reach the driver.
"""

import math
from dataclasses import dataclass

import numpy as np

from sievework.errors import NotApplicable
from sievework.kernels.jit import njit
from sievework.utils.hashing import hash_integers

CLUSTER_BITS = 12
MAX_CLUSTERS = 2**CLUSTER_BITS


@dataclass(frozen=True)
class Clustering:
    is_time_ordered: bool  # whether the units are time blocks, which are numbered in time order
    max_unit_count: int
    seed: int

    def compute_keys(self, unit: np.ndarray) -> np.ndarray:
        """The key of each row's cluster. Keys are in time order, or in random order."""
        if self.is_time_ordered:
            return unit // math.ceil(self.max_unit_count / MAX_CLUSTERS)
        keys = hash_integers(unit, self.seed)
        return (keys >> np.uint64(64 - CLUSTER_BITS) if self.max_unit_count > MAX_CLUSTERS else keys).view(np.int64)

    def count_classes(self, unit: np.ndarray, label: np.ndarray) -> np.ndarray:
        """(3, pairs): the key, class and row count of each pair of a cluster and a class that occurs."""
        return merge_class_counts([np.array([self.compute_keys(unit), label, np.ones_like(unit)])])


def merge_class_counts(parts: list[np.ndarray]) -> np.ndarray:
    """Sum results of `Clustering.count_classes`."""
    pair_keys, label, counts = np.concatenate(parts, axis=1)
    (keys, clusters), class_count = np.unique(pair_keys, return_inverse=True), label.max() + 1
    totals = np.bincount(clusters * class_count + label, counts).astype(np.int64)
    pairs = np.flatnonzero(totals)
    return np.array([keys[pairs // class_count], pairs % class_count, totals[pairs]])


@dataclass(frozen=True)
class UnitFolds:
    clustering: Clustering
    keys: np.ndarray  # of the clusters, ascending
    cluster_folds: np.ndarray

    @property
    def seed(self) -> int:
        return self.clustering.seed

    @property
    def cluster_count(self) -> int:
        return len(self.keys)

    def assign_rows(self, row: np.ndarray, label: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fold in which each row is tested, and its cluster."""
        cluster = self.keys.searchsorted(self.clustering.compute_keys(unit)).astype(np.int32)
        return self.cluster_folds[cluster], cluster


def cut_unit_folds(parts: list[np.ndarray], clustering: Clustering, class_count: int, fold_count: int) -> UnitFolds:
    """`parts` come from `Clustering.count_classes`."""
    pair_keys, label, pair_counts = np.concatenate(parts, axis=1)
    keys, clusters = np.unique(pair_keys, return_inverse=True)
    if len(keys) < fold_count:
        raise NotApplicable(
            f"{fold_count} folds need at least {fold_count} sampling units, and there are {len(keys)}. Lower "
            "trees.folds, or set dependence.group_column and dependence.time_column."
        )
    counts = np.zeros((len(keys), class_count), np.int64)
    np.add.at(counts, (clusters, label), pair_counts)
    sizes = counts.sum(axis=1)
    if clustering.is_time_ordered:
        return UnitFolds(clustering, keys, _cut_contiguous_runs(sizes, fold_count))
    fractions = np.column_stack([counts / counts.sum(axis=0).clip(1), sizes / sizes.sum()])
    # Sorting by octave keeps the order of clusters of similar size random.
    order = np.argsort(-np.frexp(fractions.max(axis=1))[1], kind="stable")
    return UnitFolds(clustering, keys, _assign_greedily(fractions, order, fold_count))


def _cut_contiguous_runs(sizes: np.ndarray, fold_count: int) -> np.ndarray:
    """The fold of each block: non-empty runs with similar row counts."""
    midpoints, folds = sizes.cumsum() - sizes / 2, np.arange(1, fold_count)
    starts = midpoints.searchsorted(sizes.sum() * folds / fold_count)
    starts = folds + np.maximum.accumulate((starts - folds).clip(0, len(sizes) - fold_count))
    return starts.searchsorted(np.arange(len(sizes)), "right").astype(np.int8)


@njit
def _assign_greedily(fractions: np.ndarray, order: np.ndarray, fold_count: int) -> np.ndarray:
    """Add each cluster to the fold where it least increases the squared `fractions` of each class and of all rows."""
    totals, cluster_folds = np.zeros((fold_count, fractions.shape[1])), np.empty(len(order), np.int8)
    for cluster in order:
        best_fold, best_cost = 0, np.inf
        for fold in range(fold_count):
            cost = 0.0
            for index in range(fractions.shape[1]):
                cost += totals[fold, index] * fractions[cluster, index]
            if cost < best_cost:
                best_fold, best_cost = fold, cost
        cluster_folds[cluster] = best_fold
        for index in range(fractions.shape[1]):
            totals[best_fold, index] += fractions[cluster, index]
    return cluster_folds
