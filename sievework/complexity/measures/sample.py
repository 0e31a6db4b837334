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
from sievework.complexity.measures.stratified_sample import SampleClusters, StratifiedSample
from sievework.dataset import Dataset
from sievework.execution.executor import Batches, collect_partitions
from sievework.settings.complexity import FOLD_COUNT
from sievework.utils.hashing import hash_integers, hash_rows

QUANTIZATION_SCALE = 2.0**20  # steps per standard deviation; a step is much larger than rounding error
SAMPLE_CELLS = 5_000_000
RARE_CLASS_QUOTA = 50


class SampleCandidates(NamedTuple):
    hashes: np.ndarray
    priorities: np.ndarray  # uniform; the lowest of each class are sampled


class ComplexitySamples(NamedTuple):
    proportional: StratifiedSample  # for the baselines, the chart and the study
    balanced: StratifiedSample  # for overlap and the AUC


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
    dataset: Dataset, candidates: Sequence[SampleCandidates], quotas: np.ndarray, columns: DesignColumns
) -> ComplexitySamples:
    """Select both samples from the candidates, and look up their points in one pass over the rows."""
    design = dataset.schema.design
    feature_count = len(dataset.schema.features)
    hashes, priorities = map(np.concatenate, zip(*candidates, strict=True))
    selections = [
        hashes[select_by_priority(unpack_labels(hashes), priorities, class_quotas)] for class_quotas in quotas
    ]
    task = partial(_find_rows, distinct_hashes=np.union1d(*selections), columns=columns, feature_count=feature_count)
    matches = chain.from_iterable(collect_partitions(dataset.rows, task))
    hashes, points, clusters = map(np.concatenate, zip(*matches, strict=True))
    order = np.argsort(hashes)
    samples = []
    for selected in selections:
        rows = order[hashes.searchsorted(selected, sorter=order)]
        labels = unpack_labels(selected)
        fields = zip(design.cluster_fields, clusters[rows].T, strict=True)
        by_field = tuple(SampleClusters.from_ids(ids, labels, design.is_serial(name)) for name, ids in fields)
        samples.append(StratifiedSample(points[rows] / QUANTIZATION_SCALE, labels, by_field))
    return ComplexitySamples(*samples)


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
