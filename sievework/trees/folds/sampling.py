"""The first pass over the rows: cut the folds, and draw the sample for binning and feature selection."""

from collections.abc import Callable
from itertools import chain

import numpy as np
import pyarrow as pa

from sievework.dataset import Dataset, EncodedBatch, iterate_encoded_batches
from sievework.execution.executor import Batches, Rows, collect_partitions, map_partitions
from sievework.trees.folds.stratified import (
    SAMPLE_STREAM,
    RowFolds,
    cut_folds,
    merge_keys,
    select_keys_near_cuts,
    select_rows,
)
from sievework.trees.folds.units import Clustering, UnitFolds, cut_cluster_folds, merge_class_counts

SAMPLE_CELLS = 4_000_000
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 2_000, 100_000

type Folds = RowFolds | UnitFolds


def cut_folds_and_sample(dataset: Dataset, fold_count: int, seed: int) -> tuple[Folds, EncodedBatch]:
    """The order of the sample's rows is unspecified."""
    design = dataset.schema.design
    class_counts = np.array(dataset.schema.class_counts)
    if not design.cluster_fields:
        keys, sample = _scan_rows(
            dataset,
            seed,
            lambda batch: select_keys_near_cuts(batch.row, batch.label, class_counts, fold_count, seed),
            merge_keys,
        )
        return cut_folds(keys, class_counts, seed), sample
    clusterings = [
        Clustering(field, design.is_serial(field), design.count_clusters(field), seed)
        for field in design.cluster_fields
    ]
    counts, sample = _scan_rows(
        dataset,
        seed,
        lambda batch: [clustering.count_classes(batch) for clustering in clusterings],
        lambda parts: [merge_class_counts(by_field) for by_field in zip(*parts, strict=True)],
    )
    fields = [
        cut_cluster_folds(parts, clustering, len(class_counts), fold_count)
        for clustering, parts in zip(clusterings, zip(*counts, strict=True), strict=True)
    ]
    return UnitFolds(fields, seed), sample


def list_fold_rows(dataset: Dataset, folds: Folds) -> Rows:
    """The table `criterion_folds`."""
    unit_fields = [("unit", pa.int64())] if isinstance(folds, UnitFolds) else []
    schema = pa.schema([("row", pa.int64()), ("fold", pa.int32()), *unit_fields])
    feature_count = len(dataset.schema.features)

    def generate_fold_rows(batches: Batches) -> Batches:
        for batch in iterate_encoded_batches(batches, feature_count):
            fold = folds.assign_rows(batch)[0].test_fold.astype(np.int32)
            yield pa.record_batch([batch.row, fold, batch.unit][: len(schema)], schema=schema)

    return map_partitions(dataset.rows, generate_fold_rows, schema)


def _scan_rows[Summary](
    dataset: Dataset, seed: int, summarize: Callable[[EncodedBatch], Summary], merge: Callable[[list[Summary]], Summary]
) -> tuple[list[Summary], EncodedBatch]:
    feature_count = len(dataset.schema.features)
    fraction = min(max(SAMPLE_CELLS // feature_count, MIN_SAMPLE_ROWS), MAX_SAMPLE_ROWS) / dataset.schema.row_count

    def scan_partition(batches: Batches) -> tuple[list[Summary], list[EncodedBatch]]:
        summaries, samples = [], []
        for batch in iterate_encoded_batches(batches, feature_count):
            summaries.append(summarize(batch))
            samples.append(batch if fraction >= 1 else _sample_batch(batch, seed, fraction))
        return [merge(summaries)] if summaries else [], samples

    summaries, samples = (
        list(chain(*parts)) for parts in zip(*collect_partitions(dataset.rows, scan_partition), strict=True)
    )
    return summaries, samples[0] if len(samples) == 1 else EncodedBatch(
        *map(np.concatenate, zip(*samples, strict=True))
    )


def _sample_batch(batch: EncodedBatch, seed: int, fraction: float) -> EncodedBatch:
    indices = np.flatnonzero(select_rows(batch.row, seed, SAMPLE_STREAM, fraction))
    return EncodedBatch(*(array.take(indices, axis=0) for array in batch))
