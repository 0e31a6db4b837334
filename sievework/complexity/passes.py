"""The three passes over the rows: compute the moments, sort by every distance, and fetch the samples."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sievework.complexity.design_matrix import (
    MAX_OFFSET,
    DesignColumns,
    get_evenly_spaced_indices,
    iterate_point_chunks,
    select_design_columns,
)
from sievework.complexity.measures.distances import DistanceMetric, create_euclidean_metric, create_mahalanobis_metric
from sievework.complexity.measures.distributed_sort import compute_range_bounds, sort_ranges
from sievework.complexity.measures.moments import Moments, compute_moments
from sievework.complexity.measures.run_counts import merge_range_summaries, pack_labels, summarize_range
from sievework.complexity.measures.sample import (
    ComplexitySamples,
    compute_candidate_rates,
    compute_quotas,
    fetch_samples,
    hash_points,
    select_candidates,
)
from sievework.dataset import Dataset, Schema
from sievework.errors import NotApplicable
from sievework.execution.executor import Batches, Broadcast, broadcast_value, get_spark, get_worker_count
from sievework.settings.complexity import ComplexitySettings
from sievework.utils.formatting import format_list

ROWS_PER_RANGE = 1_000_000
KEYS_PER_BATCH = 1_000_000  # each batch adds one row to the shuffle for each range
MIN_SUBSPACES = 16


class PassResults(NamedTuple):
    moments: Moments
    metrics: dict[str, DistanceMetric]
    run_counts: np.ndarray  # (metrics, 1 + subspaces, classes): the full space, then each subspace
    sorted_row_counts: np.ndarray  # of the same shape: the rows that each sort counted
    samples: ComplexitySamples
    notes: list[str]  # on omitted columns and subspaces


def run_passes(
    dataset: Dataset, settings: ComplexitySettings, seed: int, rows_per_range: int = ROWS_PER_RANGE
) -> PassResults:
    schema, spark = dataset.schema, get_spark(dataset.rows)
    if len(schema.classes) < 2:
        raise NotApplicable("Class overlap needs a label with at least two classes.")
    if not schema.features:
        raise NotApplicable("No feature varies, so there are no distances to measure.")
    columns, notes = select_design_columns(dataset, settings.max_columns)
    moments = compute_moments(dataset, columns)
    columns, pilot, feature_count = moments.columns, moments.pilot, len(schema.features)
    notes += _describe_outliers(columns, schema)
    groups, subspace_notes = _select_subspaces(columns, settings.local_budget // schema.row_count)
    metrics = {
        "euclidean": create_euclidean_metric(groups),
        "mahalanobis": create_mahalanobis_metric(moments.covariance, groups),
    }

    compute_keys = partial(_compute_sort_keys, columns, broadcast_value(metrics, spark), feature_count)
    ordering_count = 1 + len(metrics) * (1 + len(groups))
    range_count = max(-(-schema.row_count // rows_per_range), get_worker_count(spark) // ordering_count)
    lower_bounds = np.zeros((ordering_count, 1), np.uint64)
    if range_count > 1:
        lower_bounds = compute_range_bounds(np.hstack(list(compute_keys(iter(pilot.to_batches())))), range_count)
    class_counts = np.array(schema.class_counts)
    quotas = compute_quotas(class_counts, settings.sample_rows, columns.column_count)
    reduce_range = partial(_reduce_range, rates=compute_candidate_rates(quotas, class_counts), seed=seed)
    candidates, *summaries = sort_ranges(dataset.rows, compute_keys, lower_bounds, reduce_range, schema.row_count)
    counts = np.array([merge_range_summaries(range_summaries) for range_summaries in summaries])
    run_counts, sorted_row_counts = counts.swapaxes(0, 1).reshape(2, len(metrics), -1, len(class_counts))

    samples = fetch_samples(dataset, candidates, quotas, columns)
    return PassResults(moments, metrics, run_counts, sorted_row_counts, samples, notes + subspace_notes)


def _describe_outliers(columns: DesignColumns, schema: Schema) -> list[str]:
    names = [schema.features[index].name for index in columns.feature[columns.bound < MAX_OFFSET]]
    note = f"Distances treat the extreme outliers of {format_list(names)} as if they were just beyond the other values."
    return [note] if names else []


def _select_subspaces(columns: DesignColumns, max_subspaces: int) -> tuple[list[np.ndarray], list[str]]:
    """For each subspace of local DMOI, the column indices of the feature that it omits. Also return any notes."""
    groups = np.split(np.arange(columns.column_count), np.flatnonzero(np.diff(columns.feature)) + 1)
    if len(groups) == 1:
        return [], ["The only feature cannot be left out, so local DMOI is given as global DMOI."]
    count = max(max_subspaces, MIN_SUBSPACES)
    if len(groups) <= count:
        return groups, []
    note = f"Local DMOI leaves out {count:,} evenly spaced features of the {len(groups):,} (complexity.local_budget)."
    return [groups[index] for index in get_evenly_spaced_indices(count, len(groups))], [note]


def _compute_sort_keys(
    columns: DesignColumns, metrics: Broadcast[dict[str, DistanceMetric]], feature_count: int, batches: Batches
) -> Iterator[np.ndarray]:
    """Ordering 0 is by row hash, for sampling. The others are by distance, one for each metric and subspace."""
    chunks = []
    for points, labels, clusters in iterate_point_chunks(batches, columns, feature_count):
        distances = (metric.compute_squared_distances(points).view(np.uint64) for metric in metrics.value.values())
        chunks.append(pack_labels(np.vstack([hash_points(points, labels, clusters), *distances]), labels))
        if len(chunks) * chunks[0].size >= KEYS_PER_BATCH:
            yield np.hstack(chunks)
            chunks = []
    if chunks:
        yield np.hstack(chunks)


def _reduce_range(ordering: int, keys: np.ndarray, rates: np.ndarray, seed: int) -> Any:
    return summarize_range(keys, len(rates)) if ordering else select_candidates(keys, rates, seed)
