"""A sample of the design matrix, with what its measures must know of the dependence between its rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sievework.dependence.folds import (
    FoldAssignment,
    compute_design_effects,
    count_gap_blocks,
    cross_assignments,
    cut_time_folds,
)
from sievework.settings.complexity import FOLD_COUNT


@dataclass(frozen=True)
class SampleClusters:
    """The sample's rows by one cluster field."""

    indices: np.ndarray  # by row; clusters are numbered from 0, in the order of their ids
    counts: np.ndarray  # (clusters, classes)
    is_time_ordered: bool

    @classmethod
    def from_ids(cls, ids: np.ndarray, labels: np.ndarray, is_time_ordered: bool) -> SampleClusters:
        indices = np.unique(ids, return_inverse=True)[1]
        counts = np.zeros((indices.max() + 1, labels.max() + 1), np.int64)
        np.add.at(counts, (indices, labels), 1)
        return cls(indices, counts, is_time_ordered)

    def assign_folds(self, labels: np.ndarray) -> FoldAssignment:
        if self.is_time_ordered:
            return cut_time_folds(self.counts, FOLD_COUNT).take(self.indices)
        # Groups are ordered by their first rows, which is a random order, and stratified by those rows' labels.
        first_rows = np.unique(self.indices, return_index=True)[1]
        order = np.argsort(first_rows)
        return _stratify_folds(labels[first_rows[order]]).take(np.argsort(order)[self.indices])


@dataclass(frozen=True)
class StratifiedSample:
    """Rows of the design matrix, in random order."""

    points: np.ndarray  # (rows, columns)
    labels: np.ndarray
    clusters: tuple[SampleClusters, ...] = ()  # none if the rows are independent

    @cached_property
    def folds(self) -> FoldAssignment:
        assignments = [clusters.assign_folds(self.labels) for clusters in self.clusters]
        return cross_assignments(assignments or [_stratify_folds(self.labels)])

    @property
    def scorable_labels(self) -> np.ndarray:
        """The labels with a row for every fold. Smaller classes are excluded from overall scores."""
        return np.flatnonzero(np.bincount(self.labels) >= FOLD_COUNT)

    @property
    def averaged_labels(self) -> np.ndarray:
        """The labels that the overall overlap averages: the scorable ones, or all if fewer than two are."""
        return self.scorable_labels if len(self.scorable_labels) > 1 else np.unique(self.labels)

    def iterate_splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The indices of each fold's training rows and test rows."""
        for fold in range(FOLD_COUNT):
            yield np.flatnonzero(self.folds.mask_training(fold)), np.flatnonzero(self.folds.test_fold == fold)

    def average_by_class(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels, values) / np.bincount(self.labels)

    def compute_design_effects(self) -> np.ndarray:
        """By class, of a cross-validated score. Those of crossed fields add, and untested rows do not count."""
        effects = np.ones(self.labels.max() + 1)
        for clusters in self.clusters:
            effects += compute_design_effects(clusters.counts, clusters.is_time_ordered) - 1
        return effects + len(self.labels) / max(int(np.count_nonzero(self.folds.test_fold >= 0)), 1) - 1

    def separate_dependent_rows(self, distances: np.ndarray) -> None:
        """Make `distances` (rows, rows) infinite between different rows of one unit, or of nearby time blocks."""
        diagonal = distances.diagonal().copy()
        for clusters in self.clusters:
            gap = count_gap_blocks(clusters.counts) if clusters.is_time_ordered else 0
            indices = clusters.indices.astype(np.int32)
            distances[np.abs(indices[:, None] - indices) <= gap] = np.inf
        np.fill_diagonal(distances, diagonal)


def _stratify_folds(labels: np.ndarray) -> FoldAssignment:
    """`labels` are in random order."""
    folds = np.empty(len(labels), np.int64)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(folds)) % FOLD_COUNT
    return FoldAssignment.from_test_folds(folds, FOLD_COUNT)
