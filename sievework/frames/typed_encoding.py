"""Cleans an in-memory table column by column, without formatting its rows as strings.

It applies the rules of `cleaning.clean` to each column's numbers or distinct strings, and gives the same Dataset.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.clean import DEFAULT_DEPENDENCE, infer_label
from sievework.cleaning.cleaning_plan import CleaningPlan, ColumnDecision, build_table_schema
from sievework.cleaning.encoding import rows as row_encoding
from sievework.cleaning.encoding.item_counts import count_totals
from sievework.cleaning.inference.column_decisions import MAX_EXACT_INTEGER, decide_from_values, require_known_columns
from sievework.cleaning.inference.column_statistics import ColumnStatistics
from sievework.cleaning.inference.column_values import ColumnValues, NumberColumn, StringColumn, get_codes
from sievework.cleaning.inference.labels import select_labelled_rows
from sievework.cleaning.inference.sampling import MAX_FIELD_LENGTH, sample_raw_rows
from sievework.cleaning.sampling_unit import apply_sampling, decide_sampling_unit, detect_unkeyed_dependence
from sievework.dataset import ENCODED_SCHEMA, Dataset, EncodedBatch, Schema
from sievework.dependence.copies import append_copy_units
from sievework.dependence.series import SampleSeries
from sievework.dependence.units import sample_units
from sievework.execution.executor import collect_table
from sievework.frames.raw_rows import describe_table
from sievework.reading.schema import RAW_SCHEMA
from sievework.settings.cleaning import CleaningSettings
from sievework.utils import arrow_lists
from sievework.utils.arrow_text import to_field_strings
from sievework.utils.column_names import is_identifier_name
from sievework.utils.value_syntax import MISSING_MARKERS

type _RowSelection = slice | np.ndarray


class EncodedTable(NamedTuple):
    dataset: Dataset  # with local rows
    plan: CleaningPlan
    unlabelled_row_count: int


@dataclass(frozen=True)
class _FormattedColumns:
    """The `sampled` rows of `table` as raw fields, formatted on access."""

    table: pa.Table
    sampled: _RowSelection

    def __getitem__(self, column_index: int) -> pa.Array:
        column = self.table.column(column_index)
        return to_field_strings(column if isinstance(self.sampled, slice) else column.take(self.sampled))


def encode_typed_table(
    features: pa.Table, label_name: str | None, labels: pa.ChunkedArray | None, settings: CleaningSettings
) -> EncodedTable | None:
    """None for baskets, a table without features, or one with a field that cleaning's sample would truncate."""
    layout = describe_table(features, label_name, labels)
    if not layout.columns:
        return None
    require_known_columns(layout, settings)
    label_rows = _build_label_rows(labels, features.num_rows)
    sample = sample_raw_rows(pa.table(label_rows), features.num_rows, features.num_columns)
    label = infer_label(pa.table(label_rows), layout, sample, settings)
    label_rows, class_indices = select_labelled_rows(label_rows, label)
    row, targets = label_rows["row"].to_numpy(), row_encoding.parse_targets(label_rows, label)
    if len(row) < features.num_rows:
        features = features.take(row)

    sampled: _RowSelection = slice(None)
    if not sample.is_complete:
        sampled = np.flatnonzero(np.isin(row, sample.rows["row"].to_numpy(), kind="table"))
    columns = [_read_column(features[name], name, sampled, settings) for name in features.column_names]
    if any(map(_has_long_field, columns)):
        return None
    sample_columns = columns if isinstance(sampled, slice) else [column.take(sampled) for column in columns]

    def compute_statistics(accumulators: Mapping[int, ColumnStatistics]) -> Mapping[int, ColumnStatistics]:
        for index, accumulator in accumulators.items():
            accumulator.add_column(columns[index])
        return accumulators

    decisions = decide_from_values(layout, sample_columns, compute_statistics, sample, label, settings)
    plan = CleaningPlan(label=label, columns=decisions)
    schema, values = build_table_schema(plan, len(row)), _encode_features(plan.feature_columns, columns, len(row))
    sample_batch = EncodedBatch(*(array[sampled] for array in (row, class_indices, values, row, class_indices)))
    series = SampleSeries(schema, sample_batch)
    plan = decide_sampling_unit(plan, _FormattedColumns(features, sampled), series, settings, DEFAULT_DEPENDENCE)
    if plan.sampling.key_column is not None:  # it may no longer be a feature
        schema, values = build_table_schema(plan, len(row)), _encode_features(plan.feature_columns, columns, len(row))

    extra_columns = [*targets, *_assign_units(plan, features, row)]
    arrow_schema = pa.schema([*ENCODED_SCHEMA, *row_encoding.list_target_fields(label), *plan.sampling.unit_fields])
    batches = row_encoding.build_encoded_batches(row, class_indices, values, extra_columns, arrow_schema)
    rows = pa.Table.from_batches(batches, arrow_schema)
    if not plan.sampling.unit_fields:
        duplicate_count = count_totals(rows, len(row), len(schema.classes)).duplicate_count
        sample_rows = rows if sample.is_complete else rows.take(sampled)
        sampling = detect_unkeyed_dependence(rows, sample_rows, series, duplicate_count)
        plan = plan.model_copy(update={"sampling": sampling})
    return EncodedTable(_build_dataset(schema, rows, plan), plan, sample.total_row_count - len(row))


def _build_label_rows(labels: pa.ChunkedArray | None, row_count: int) -> pa.RecordBatch:
    """Rows in RAW_SCHEMA that have no fields."""
    strings = pa.nulls(row_count, pa.string()) if labels is None else to_field_strings(labels)
    fields = arrow_lists.from_lengths(np.zeros(row_count, np.int32), strings[:0])
    return pa.record_batch([np.arange(row_count), strings, fields], RAW_SCHEMA)


def _read_column(
    column: pa.ChunkedArray, name: str, sampled: _RowSelection, settings: CleaningSettings
) -> ColumnValues:
    """Numbers are formatted only if a setting, their name, their magnitude or an empty sample can alter them."""
    is_number = pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64())
    if is_number and name not in settings.columns and settings.missing == MISSING_MARKERS:
        # A float32 is read by its shortest decimal, as in a file: 0.1, not 0.10000000149.
        exact = column.cast(pa.string()).cast(pa.float64()) if pa.types.is_float32(column.type) else column
        numbers = np.add(exact.to_numpy(), 0.0, dtype=np.float64)  # adding zero turns -0 into 0
        is_missing = np.isnan(numbers)
        is_exact = max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) < MAX_EXACT_INTEGER
        if is_exact and not is_missing[sampled].all() and not is_identifier_name(name):
            numbers[is_missing] = np.nan  # one bit pattern, because rows are compared by hash
            return NumberColumn(numbers)
    return _read_strings(column)


def _read_strings(column: pa.ChunkedArray) -> StringColumn:
    """`StringColumn.from_strings(to_field_strings(column))`, but text is trimmed once per distinct value."""
    if column.type not in (pa.string(), pa.large_string(), pa.bool_()):
        return StringColumn.from_strings(to_field_strings(column))
    encoded = column.dictionary_encode().combine_chunks()
    strings = to_field_strings(encoded.dictionary)
    if strings.equals(encoded.dictionary.cast(pa.string())):
        return StringColumn(strings, get_codes(encoded))
    return StringColumn.from_strings(strings.take(encoded.indices))


def _has_long_field(column: ColumnValues) -> bool:
    if isinstance(column, NumberColumn) or column.values.get_total_buffer_size() <= MAX_FIELD_LENGTH:
        return False
    return (pc.max(pc.binary_length(column.values)).as_py() or 0) > MAX_FIELD_LENGTH


def _encode_features(
    decisions: Sequence[ColumnDecision], columns: Sequence[ColumnValues], row_count: int
) -> np.ndarray:
    """The encoded values, of shape (rows, features)."""
    by_feature = np.empty((len(decisions), row_count))
    for feature_index, decision in enumerate(decisions):
        if isinstance(column := columns[decision.index], NumberColumn):
            by_feature[feature_index] = column.numbers
        else:
            distinct = row_encoding.encode_column(decision, row_encoding.parse_column(decision, column.values))
            by_feature[feature_index] = column.expand_to_rows(distinct)
    return by_feature.T


def _assign_units(plan: CleaningPlan, features: pa.Table, row: np.ndarray) -> list[np.ndarray]:
    unit_columns = {
        column.name: row_encoding.parse_column(column, to_field_strings(features.column(column.index)))
        for column in plan.published_columns
        if column.name in (plan.sampling.key_column, plan.sampling.time_column)
    }
    return row_encoding.assign_units(unit_columns, row, plan.sampling)


def _build_dataset(schema: Schema, rows: pa.Table, plan: CleaningPlan) -> Dataset:
    dataset = Dataset(
        apply_sampling(schema, plan.sampling), append_copy_units(rows) if plan.sampling.has_copies else rows
    )
    if not plan.sampling.unit_fields:
        return dataset
    unit_rows = collect_table(sample_units(dataset.rows, plan.sampling))
    label_counts = count_totals(unit_rows, schema.row_count, len(schema.classes)).label_counts
    return replace(dataset, unit_sample=Dataset(dataset.schema.with_label_counts(label_counts), unit_rows))
