"""The first pass: count the rows and the label's values, and sample rows for type inference."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.inference.labels import LabelEncoding
from sievework.cleaning.inference.value_counts import ValueCounts
from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.reading.schema import RAW_SCHEMA
from sievework.settings.cleaning import MAX_STATES
from sievework.utils import arrow_lists
from sievework.utils.hashing import is_sampled

SAMPLE_FIELDS = 3_000_000
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 1_000, 100_000
SAMPLE_SEED = 0x5A3D  # fixed, so that the clean data does not depend on the setting `seed`
MAX_FIELD_LENGTH = 200  # longer fields are truncated in the sample
MAX_LABEL_SPELLINGS = 5 * MAX_STATES


class RawSample(NamedTuple):
    rows: pa.RecordBatch  # RAW_SCHEMA, in row order
    is_complete: bool  # `rows` is the whole data set, so later passes can read it on the driver
    total_row_count: int  # of the whole data set
    label_counts: ValueCounts  # of the whole data set

    def count_labelled_rows(self, label: LabelEncoding | None) -> int:
        return sum(label.class_counts.values()) if label else self.total_row_count


def sample_raw_rows(raw_rows: Rows, row_count: int, column_count: int) -> RawSample:
    sample_size = min(max(SAMPLE_FIELDS // max(column_count, 1), MIN_SAMPLE_ROWS), MAX_SAMPLE_ROWS)
    samples = collect_partitions(raw_rows, partial(_sample_partition, fraction=sample_size / max(row_count, 1)))
    batches, is_complete, row_counts, partition_label_counts = zip(*samples, strict=True)
    label_counts = ValueCounts(MAX_LABEL_SPELLINGS)
    for counts in partition_label_counts:
        label_counts.merge(counts)
    rows = pa.concat_batches(batches)
    is_sorted = (np.diff(rows["row"].to_numpy()) > 0).all()
    return RawSample(rows if is_sorted else rows.sort_by("row"), all(is_complete), sum(row_counts), label_counts)


def _sample_partition(batches: Batches, fraction: float) -> RawSample:
    row_count, label_counts, is_complete = 0, ValueCounts(MAX_LABEL_SPELLINGS), fraction >= 1
    sampled = [pa.RecordBatch.from_pylist([], RAW_SCHEMA)]
    for batch in batches:
        row_count += batch.num_rows
        label_counts.add(batch["label"])
        if fraction < 1:
            batch = batch.filter(is_sampled(batch["row"].to_numpy(), SAMPLE_SEED, fraction))
        batch = batch.cast(RAW_SCHEMA)
        fields = batch["fields"].flatten()
        if (pc.max(pc.binary_length(fields)).as_py() or 0) > MAX_FIELD_LENGTH:
            fields = pc.utf8_slice_codeunits(fields, 0, MAX_FIELD_LENGTH)
            batch = batch.set_column(2, "fields", arrow_lists.replace_values(batch["fields"], fields))
            is_complete = False
        sampled.append(batch)
    return RawSample(pa.concat_batches(sampled), is_complete, row_count, label_counts)
