"""Folds that hold out whole sampling units.

Units are assigned in clusters. A cluster is one unit. Above MAX_CLUSTERS units, it is consecutive time blocks, or the
groups that share a hash prefix. Only the clusters' class counts reach the driver.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sievework.dataset import EncodedBatch
from sievework.dependence.folds import FoldAssignment, cross_assignments, cut_time_folds
from sievework.errors import NotApplicable
from sievework.kernels.jit import njit
from sievework.utils.hashing import hash_integers

CLUSTER_BITS = 12
MAX_CLUSTERS = 2**CLUSTER_BITS


@dataclass(frozen=True)
class Clustering:
    field: str  # of `SamplingDesign.cluster_fields`
    is_time_ordered: bool  # whether the units are time blocks, which are numbered in time order
    max_unit_count: int
    seed: int

    def compute_keys(self, batch: EncodedBatch) -> np.ndarray:
        """The key of each row's cluster. Keys are in time order, or in random order."""
        unit = batch.unit if self.field == "unit" else batch.time_block
        if self.is_time_ordered:
            return unit // math.ceil(self.max_unit_count / MAX_CLUSTERS)
        keys = hash_integers(unit, self.seed)
        return (keys >> np.uint64(64 - CLUSTER_BITS) if self.max_unit_count > MAX_CLUSTERS else keys).view(np.int64)

    def count_classes(self, batch: EncodedBatch) -> np.ndarray:
        """(3, pairs): the key, class and row count of each pair of a cluster and a class that occurs."""
        return merge_class_counts([np.array([self.compute_keys(batch), batch.label, np.ones_like(batch.row)])])


def merge_class_counts(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Sum results of `Clustering.count_classes`."""
    pair_keys, label, counts = np.concatenate(parts, axis=1)
    (keys, clusters), class_count = np.unique(pair_keys, return_inverse=True), label.max() + 1
    totals = np.bincount(clusters * class_count + label, counts).astype(np.int64)
    pairs = np.flatnonzero(totals)
    return np.array([keys[pairs // class_count], pairs % class_count, totals[pairs]])


class ClusterFolds(NamedTuple):
    clustering: Clustering
    keys: np.ndarray  # of the clusters, ascending
    folds: FoldAssignment  # by cluster


@dataclass(frozen=True)
class UnitFolds:
    fields: Sequence[ClusterFolds]
    seed: int

    @property
    def cluster_counts(self) -> tuple[int, ...]:
        return tuple(len(field.keys) for field in self.fields)

    def assign_rows(self, batch: EncodedBatch) -> tuple[FoldAssignment, np.ndarray]:
        """Each row's folds, and its clusters (rows, fields)."""
        clusters = [field.keys.searchsorted(field.clustering.compute_keys(batch)) for field in self.fields]
        folds = [field.folds.take(indices) for field, indices in zip(self.fields, clusters, strict=True)]
        return cross_assignments(folds), np.column_stack(clusters).astype(np.int16)


def cut_cluster_folds(
    parts: Sequence[np.ndarray], clustering: Clustering, class_count: int, fold_count: int
) -> ClusterFolds:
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
        return ClusterFolds(clustering, keys, cut_time_folds(counts, fold_count))
    fractions = np.column_stack([counts / counts.sum(axis=0).clip(1), sizes / sizes.sum()])
    # Sorting by octave keeps the order of clusters of similar size random.
    order = np.argsort(-np.frexp(fractions.max(axis=1))[1], kind="stable")
    folds = FoldAssignment.from_test_folds(_assign_greedily(fractions, order, fold_count), fold_count)
    return ClusterFolds(clustering, keys, folds)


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
