"""Samples of dependent rows: one row of each unit for neighbour measures, and folds of whole units for the AUC."""

from functools import partial

import numpy as np

from sievework.complexity.design_matrix import DesignColumns, iterate_point_chunks
from sievework.complexity.sample import (
    QUANTIZATION_SCALE,
    ComplexitySamples,
    StratifiedSample,
    assign_folds,
    compute_candidate_rates,
    compute_quotas,
    quantize_points,
    select_by_priority,
)
from sievework.dataset import Dataset, collect_small_dataset, to_encoded_batch
from sievework.execution.executor import Batches, collect_partitions
from sievework.utils.hashing import hash_integers


def sample_dependent_rows(dataset: Dataset, columns: DesignColumns, max_rows: int, seed: int) -> ComplexitySamples:
    (_, (auc_sample, units)) = _draw_samples(dataset, columns, max_rows, seed)
    (proportional, _), (balanced, _) = _draw_samples(
        collect_small_dataset(dataset.independent), columns, max_rows, seed
    )
    # The units are numbered by first occurrence, which is random, and stratified by the label of that row.
    _, first_rows, unit_indices = np.unique(units, return_index=True, return_inverse=True)
    order = np.argsort(first_rows)
    unit_folds = assign_folds(auc_sample.labels[first_rows[order]])[np.argsort(order)]
    proportional, balanced = (_add_absent_classes(sample, auc_sample) for sample in (proportional, balanced))
    return ComplexitySamples(proportional, balanced, auc_sample, unit_folds[unit_indices])


def _draw_samples(
    dataset: Dataset, columns: DesignColumns, max_rows: int, seed: int
) -> list[tuple[StratifiedSample, np.ndarray]]:
    """The proportional and the balanced sample, each with the units of its rows, in one pass."""
    class_counts = np.array(dataset.schema.class_counts)
    quotas = compute_quotas(class_counts, max_rows, columns.column_count)
    rates = compute_candidate_rates(quotas, class_counts)
    task = partial(
        _find_candidates, columns=columns, feature_count=len(dataset.schema.features), rates=rates, seed=seed
    )
    chunks = [chunk for partition_chunks in collect_partitions(dataset.rows, task) for chunk in partition_chunks]
    points, labels, units, priorities = map(np.concatenate, zip(*chunks, strict=True))
    selections = [select_by_priority(labels, priorities, class_quotas) for class_quotas in quotas]
    return [(StratifiedSample(points[rows], labels[rows].astype(np.int64)), units[rows]) for rows in selections]


def _find_candidates(
    batches: Batches, columns: DesignColumns, feature_count: int, rates: np.ndarray, seed: int
) -> list[tuple[np.ndarray, ...]]:
    chunks: list[tuple[np.ndarray, ...]] = []
    for batch in batches:
        # Hashed twice, because the row that represents a unit was itself selected by a hash of its number.
        priorities = hash_integers(hash_integers(batch["row"].to_numpy(), seed), seed)
        is_candidate = priorities / 2.0**64 <= rates[batch["label"].to_numpy()]
        if is_candidate.any():
            candidates = batch.filter(is_candidate)
            points, labels = map(
                np.concatenate, zip(*iterate_point_chunks(iter([candidates]), columns, feature_count), strict=True)
            )
            units = to_encoded_batch(candidates, feature_count).unit
            chunks.append((quantize_points(points) / QUANTIZATION_SCALE, labels, units, priorities[is_candidate]))
    return chunks


def _add_absent_classes(sample: StratifiedSample, donor: StratifiedSample) -> StratifiedSample:
    """Add one row of `donor` for each class that no unit's row has, so that every class has a score."""
    labels, first_rows = np.unique(donor.labels, return_index=True)
    rows = first_rows[~np.isin(labels, sample.labels)]
    return StratifiedSample(
        np.vstack([sample.points, donor.points[rows]]), np.append(sample.labels, donor.labels[rows])
    )
