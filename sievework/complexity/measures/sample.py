"""Stratified samples that depend on the rows' values, and not on their order, partitioning or units.

A row is identified by a hash of its label, its sampling unit and its standardised, quantized point. Sorting the hashes
numbers the duplicates of each row, so that each duplicate is sampled independently.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from sievework.complexity.design_matrix import DesignColumns, iterate_point_chunks
from sievework.complexity.measures.run_counts import LABEL_MASK, pack_labels, unpack_labels
from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.settings.complexity import FOLD_COUNT
from sievework.utils.hashing import hash_integers, hash_rows

QUANTIZATION_SCALE = 2.0**20  # steps per standard deviation; a step is much larger than rounding error
SAMPLE_CELLS = 5_000_000
RARE_CLASS_QUOTA = 50


class StratifiedSample(NamedTuple):
    """Rows of the design matrix, in random order."""

    points: np.ndarray  # (rows, columns)
    labels: np.ndarray

    @property
    def folds(self) -> np.ndarray:
        return assign_folds(self.labels)

    @property
    def scorable_labels(self) -> np.ndarray:
        """The labels with a row in every fold. Smaller classes are excluded from overall scores."""
        return np.flatnonzero(np.bincount(self.labels) >= FOLD_COUNT)

    @property
    def averaged_labels(self) -> np.ndarray:
        """The labels that the overall overlap averages: the scorable ones, or all if fewer than two are."""
        return self.scorable_labels if len(self.scorable_labels) > 1 else np.unique(self.labels)

    def take(self, rows: np.ndarray) -> StratifiedSample:
        return StratifiedSample(self.points[rows], self.labels[rows])

    def average_by_class(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels, values) / np.bincount(self.labels)


class SampleCandidates(NamedTuple):
    hashes: np.ndarray
    priorities: np.ndarray  # uniform; the lowest of each class are sampled


class ComplexitySamples(NamedTuple):
    proportional: StratifiedSample  # independent rows, for the baselines, the chart and the study
    balanced: StratifiedSample  # independent rows, for overlap
    for_auc: StratifiedSample  # balanced, and with several rows of a sampling unit
    auc_folds: np.ndarray  # no unit is in two folds


def assign_folds(labels: np.ndarray) -> np.ndarray:
    """The stratified cross-validation fold of each element of `labels`, which are in random order."""
    folds = np.empty(len(labels), np.int64)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(folds)) % FOLD_COUNT
    return folds


def compute_quotas(class_counts: np.ndarray, max_rows: int, column_count: int) -> np.ndarray:
    """(2, classes): each class's rows in the proportional sample, and in the balanced one.

    The first has a minimum for rare classes. The second takes equally many rows of each class that has enough.
    """
    sample_size = min(max_rows, SAMPLE_CELLS // column_count)
    min_quota = np.clip(sample_size // (2 * len(class_counts)), 2, RARE_CLASS_QUOTA)
    proportional = np.maximum(class_counts * sample_size // class_counts.sum(), min_quota)
    ascending = np.sort(class_counts)
    balanced = ((sample_size - ascending.cumsum() + ascending) // np.arange(len(ascending), 0, -1)).max()
    return np.minimum(class_counts, [proportional, np.full(len(class_counts), max(balanced, FOLD_COUNT))])


def compute_candidate_rates(quotas: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """Each class's sampling rate: eight standard deviations above its larger quota, so that enough rows remain."""
    max_quotas = quotas.max(axis=0)
    return (max_quotas + 8 * np.sqrt(max_quotas) + 30) / np.maximum(class_counts, 1)


def select_by_priority(labels: np.ndarray, priorities: np.ndarray, class_quotas: np.ndarray) -> np.ndarray:
    """The indices of each class's quota of lowest priorities, in random order."""
    order = np.lexsort((priorities, labels))
    sorted_labels = labels[order]
    selected = order[np.arange(len(order)) - sorted_labels.searchsorted(sorted_labels) < class_quotas[sorted_labels]]
    # A rare class's priorities are higher on average, so hash them again to shuffle the classes together.
    return selected[np.argsort(hash_integers(priorities[selected], 0))]


def hash_points(points: np.ndarray, labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    return pack_labels(hash_rows(np.hstack([quantize_points(points), clusters])), labels)


def select_candidates(sorted_hashes: np.ndarray, rates: np.ndarray, seed: int) -> SampleCandidates:
    """Select the rows of one sorted range whose priority is low enough that they may be sampled."""
    copy_number = np.arange(len(sorted_hashes)) - sorted_hashes.searchsorted(sorted_hashes)
    priorities = hash_integers(sorted_hashes + copy_number.astype(np.uint64) * (LABEL_MASK + 1), seed)
    is_candidate = priorities / 2.0**64 <= rates[unpack_labels(sorted_hashes)]
    return SampleCandidates(sorted_hashes[is_candidate], priorities[is_candidate])


def fetch_samples(
    rows: Rows, candidates: Sequence[SampleCandidates], quotas: np.ndarray, columns: DesignColumns, feature_count: int
) -> ComplexitySamples:
    """Select both samples from the candidates, and look up their points in one pass over `rows`."""
    hashes, priorities = map(np.concatenate, zip(*candidates, strict=True))
    selections = [
        hashes[select_by_priority(unpack_labels(hashes), priorities, class_quotas)] for class_quotas in quotas
    ]
    task = partial(_find_rows, distinct_hashes=np.union1d(*selections), columns=columns, feature_count=feature_count)
    matches = chain.from_iterable(collect_partitions(rows, task))
    hashes, points, clusters = map(np.concatenate, zip(*matches, strict=True))
    order = np.argsort(hashes)
    found = StratifiedSample(points / QUANTIZATION_SCALE, unpack_labels(hashes))
    indices = [order[hashes.searchsorted(selected, sorter=order)] for selected in selections]
    proportional, balanced = (found.take(_select_independent(rows, clusters, found.labels)) for rows in indices)
    for_auc = found.take(indices[1])
    units = clusters[indices[1], 0] if clusters.size else np.arange(len(indices[1]))
    # The units are numbered by first occurrence, which is random, and stratified by the label of that row.
    _, first_rows, unit_indices = np.unique(units, return_index=True, return_inverse=True)
    order = np.argsort(first_rows)
    unit_folds = assign_folds(for_auc.labels[first_rows[order]])[np.argsort(order)]
    return ComplexitySamples(proportional, balanced, for_auc, unit_folds[unit_indices])


def _select_independent(rows: np.ndarray, clusters: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of `rows`, the first of each sampling unit, and the first of each class, so that every class has a score."""
    selected = np.arange(len(rows))
    for ids in clusters[rows].T:
        selected = np.sort(selected[np.unique(ids[selected], return_index=True)[1]])
    return rows[np.union1d(selected, np.unique(labels[rows], return_index=True)[1])]


def _find_rows(
    batches: Batches, distinct_hashes: np.ndarray, columns: DesignColumns, feature_count: int
) -> list[tuple[np.ndarray, ...]]:
    """For each chunk, the hashes, quantized points and clusters of the rows that newly match `distinct_hashes`."""
    matches: list[tuple[np.ndarray, ...]] = []
    is_pending = np.ones(len(distinct_hashes), bool)
    for points, labels, clusters in iterate_point_chunks(batches, columns, feature_count):
        hashes = hash_points(points, labels, clusters)
        indices = distinct_hashes.searchsorted(hashes).clip(max=len(distinct_hashes) - 1)
        rows = np.flatnonzero((distinct_hashes[indices] == hashes) & is_pending[indices])
        is_pending[indices[rows]] = False
        matches.append((hashes[rows], quantize_points(points[rows]), clusters[rows]))
    return matches


def quantize_points(points: np.ndarray) -> np.ndarray:
    return np.rint(points * QUANTIZATION_SCALE).astype(np.int64)
