"""The first pass: count the rows and the label's values, and sample rows for type inference."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.inference.labels import LabelEncoding
from sievework.cleaning.parsing.value_counts import ValueCounts
from sievework.execution.executor import Batches, Rows, collect_partitions, get_arrow_schema
from sievework.settings.cleaning import MAX_STATES
from sievework.utils import arrow_lists
from sievework.utils.arrow_text import map_strings
from sievework.utils.hashing import is_sampled

SAMPLE_FIELDS = 3_000_000
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 1_000, 100_000
SAMPLE_SEED = 0x5A3D  # fixed, so that the clean data does not depend on the setting `seed`
MAX_FIELD_LENGTH = 200  # longer fields are truncated in the sample
MAX_LABEL_SPELLINGS = 5 * MAX_STATES


class RawSample(NamedTuple):
    rows: pa.RecordBatch  # raw rows, in row order
    is_complete: bool  # `rows` is the whole data set, so later passes can read it on the driver
    total_row_count: int  # of the whole data set
    label_counts: ValueCounts  # of the whole data set

    def count_labeled_rows(self, label: LabelEncoding | None) -> int:
        return sum(label.class_counts.values()) if label else self.total_row_count


def sample_raw_rows(raw_rows: Rows, row_count: int, column_count: int) -> RawSample:
    sample_size = min(max(SAMPLE_FIELDS // max(column_count, 1), MIN_SAMPLE_ROWS), MAX_SAMPLE_ROWS)
    fraction = sample_size / max(row_count, 1)
    samples = collect_partitions(
        raw_rows, partial(_sample_partition, schema=get_arrow_schema(raw_rows), fraction=fraction)
    )
    batches, is_complete, row_counts, partition_label_counts = zip(*samples, strict=True)
    label_counts = ValueCounts(MAX_LABEL_SPELLINGS)
    for counts in partition_label_counts:
        label_counts.merge(counts)
    rows = _concatenate_batches(batches)
    is_sorted = (np.diff(rows["row"].to_numpy()) > 0).all()
    return RawSample(rows if is_sorted else rows.sort_by("row"), all(is_complete), sum(row_counts), label_counts)


def _sample_partition(batches: Batches, schema: pa.Schema, fraction: float) -> RawSample:
    row_count = 0
    label_counts = ValueCounts(MAX_LABEL_SPELLINGS)
    is_complete = fraction >= 1
    sampled = []
    for batch in batches:
        row_count += batch.num_rows
        label_counts.add(batch["label"])
        if fraction < 1:
            batch = batch.filter(is_sampled(batch["row"].to_numpy(), SAMPLE_SEED, fraction))
        if (fields := _truncate_fields(batch["fields"])) is not None:
            batch = batch.set_column(2, "fields", fields)
            is_complete = False
        sampled.append(batch if batch.schema == schema else batch.cast(schema))
    rows = _concatenate_batches(sampled or [pa.RecordBatch.from_pylist([], schema)])
    return RawSample(rows, is_complete, row_count, label_counts)


def _concatenate_batches(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)


def _truncate_fields(fields: pa.Array) -> pa.Array | None:
    """`fields` with every string cut to MAX_FIELD_LENGTH, or None if none is longer."""
    if not pa.types.is_struct(fields.type):
        strings = fields.flatten()
        return arrow_lists.replace_values(fields, _truncate_strings(strings)) if _has_long_string(strings) else None
    if not any(map(_has_long_string, columns := fields.flatten())):
        return None
    columns = [map_strings(column, _truncate_strings) if _has_long_string(column) else column for column in columns]
    return pa.StructArray.from_arrays(columns, fields=list(fields.type))


def _has_long_string(values: pa.Array) -> bool:
    strings = values.dictionary if pa.types.is_dictionary(values.type) else values
    return strings.type == pa.string() and (pc.max(pc.binary_length(strings)).as_py() or 0) > MAX_FIELD_LENGTH


def _truncate_strings(strings: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(strings, 0, MAX_FIELD_LENGTH)
