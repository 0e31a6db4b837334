"""Converts raw rows to typed rows, which are published, and those to encoded rows, which the analyses read."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.inference.cleaning_plan import CleaningPlan, ColumnDecision
from sievework.cleaning.inference.labels import LabelEncoding, select_labeled_rows
from sievework.cleaning.parsing.value_counts import substitute_values, to_string_array
from sievework.dataset import ENCODED_SCHEMA, TARGET_FIELD
from sievework.dependence.units import SamplingPlan, assign_key_units, assign_time_blocks
from sievework.execution.arrow_partitions import ArrowPartitions
from sievework.execution.executor import BATCH_ROWS, Batches, Rows, map_partitions, select_columns
from sievework.reading.raw_columns import RawColumns
from sievework.utils import arrow_lists
from sievework.utils.arrow_text import map_strings
from sievework.utils.unique_names import deduplicate_names

MAX_BATCH_VALUES = 2**24


def build_encoded_batches(
    row: np.ndarray,
    label: np.ndarray,
    values: np.ndarray,
    extra_columns: Sequence[np.ndarray] = (),
    schema: pa.Schema = ENCODED_SCHEMA,
) -> list[pa.RecordBatch]:
    """`values` is (rows, features)."""
    batch_size = _get_batch_size(values.shape[1])
    batches = []
    for start in range(0, len(row), batch_size):
        rows = slice(start, start + batch_size)
        columns = [row[rows], label[rows].astype(np.int32), arrow_lists.from_matrix(values[rows])]
        batches.append(pa.record_batch([*columns, *(column[rows] for column in extra_columns)], schema=schema))
    return batches


def _get_batch_size(feature_count: int) -> int:
    """Keeps wide rows from overflowing Arrow's 32-bit offsets."""
    return max(min(MAX_BATCH_VALUES // max(feature_count, 1), BATCH_ROWS), 1)


class _ParsedBatch(NamedTuple):
    row: np.ndarray
    columns: dict[str, pa.Array]  # by name
    class_indices: np.ndarray
    targets: list[np.ndarray]  # the columns of `list_target_fields`


def encode_raw_rows(raw_rows: Rows, plan: CleaningPlan) -> Rows:
    """The labelled rows in ENCODED_SCHEMA, with the target and the unit."""
    return _encode_rows(raw_rows, plan, partial(_parse_batch, plan=plan, columns=plan.published_columns))


def encode_typed_rows(typed_rows: Rows, plan: CleaningPlan) -> Rows:
    """As `encode_raw_rows`, from the typed rows of `plan.published_columns`, which saves parsing them again."""
    names = [column.name for column in plan.published_columns]

    def read_batch(batch: pa.RecordBatch) -> _ParsedBatch:
        row, *columns = batch.columns
        labels = _encode_label(columns[-1], plan.label)
        return _ParsedBatch(row.to_numpy(), dict(zip(names, columns, strict=False)), *labels)

    if not isinstance(typed_rows, pa.Table | ArrowPartitions):
        # Spark resolves names without regard to case, and splits them at dots.
        typed_rows = typed_rows.toDF(*(f"c{index}" for index in range(len(typed_rows.columns))))
    return _encode_rows(typed_rows, plan, read_batch)


def _encode_rows(rows: Rows, plan: CleaningPlan, read_batch: Callable[[pa.RecordBatch], _ParsedBatch]) -> Rows:
    schema = pa.schema([*ENCODED_SCHEMA, *list_target_fields(plan.label), *plan.sampling.unit_fields])
    features = plan.feature_columns

    def convert_batches(batches: Batches) -> Batches:
        # A batch is held three times while it is converted, so wide batches are converted in parts.
        size = _get_batch_size(len(features))
        parts = (batch.slice(start, size) for batch in batches for start in range(0, len(batch), size))
        for row, columns, class_indices, targets in map(read_batch, parts):
            by_feature = np.empty((len(features), len(row)))
            for feature_index, column in enumerate(features):
                by_feature[feature_index] = encode_column(column, columns[column.name])
            units = assign_units(columns, by_feature.T, plan.sampling)
            yield from build_encoded_batches(row, class_indices, by_feature.T, [*targets, *units], schema)

    return map_partitions(rows, convert_batches, schema)


def list_target_fields(label: LabelEncoding | None) -> list[pa.Field]:
    return [TARGET_FIELD] if label and label.parser else []


def parse_targets(labeled_rows: pa.RecordBatch, label: LabelEncoding | None) -> list[np.ndarray]:
    """The columns of `list_target_fields`, from raw rows."""
    return [label.parser.parse_numeric(labeled_rows["label"]).numbers] if label and label.parser else []


def build_typed_schema(columns: Sequence[tuple[str, pa.DataType]], label: LabelEncoding | None) -> pa.Schema:
    """The column `row`, then `columns` and the label. If the user has a column `row`, this one is renamed."""
    fields = [*columns, *([(label.name, _get_label_type(label))] if label else [])]
    *names, row_name = deduplicate_names([*(name for name, _ in fields), "row"])
    return pa.schema([(row_name, pa.int64()), *zip(names, (data_type for _, data_type in fields), strict=True)])


def decode_label(
    class_indices: np.ndarray, targets: Sequence[np.ndarray], label: LabelEncoding | None
) -> list[pa.Array]:
    """The label's typed column, if there is one: the class names, or the numbers of a numeric target."""
    if label is None:
        return []
    if label.parser:
        return [pa.array(targets[0]).cast(_get_label_type(label))]
    return [to_string_array(label.class_counts).take(class_indices)]


def parse_rows(raw_rows: Rows, plan: CleaningPlan, columns: Sequence[ColumnDecision]) -> Rows:
    """The labelled rows with the values of `columns`: typed, not binned, and null where missing."""
    schema = build_typed_schema([(column.name, _get_arrow_type(column)) for column in columns], plan.label)

    def convert_batches(batches: Batches) -> Batches:
        for batch in batches:
            row, values, class_indices, targets = _parse_batch(batch, plan, columns)
            arrays = [pa.array(row), *values.values(), *decode_label(class_indices, targets, plan.label)]
            yield pa.record_batch(arrays, schema=schema)  # this decodes the dictionaries

    return map_partitions(raw_rows, convert_batches, schema)


def _parse_batch(batch: pa.RecordBatch, plan: CleaningPlan, columns: Sequence[ColumnDecision]) -> _ParsedBatch:
    rows, class_indices = select_labeled_rows(batch, plan.label)
    raw_columns = RawColumns(rows, len(plan.columns))
    values = {column.name: parse_column(column, raw_columns.get_values(column.index)) for column in columns}
    return _ParsedBatch(rows["row"].to_numpy(), values, class_indices, parse_targets(rows, plan.label))


def drop_typed_column(typed_rows: Rows, name: str) -> Rows:
    if not isinstance(typed_rows, pa.Table | ArrowPartitions):
        return typed_rows.drop(name)  # unlike `select`, it does not split the name at dots
    return select_columns(typed_rows, [other for other in typed_rows.schema.names if other != name])


def parse_column(column: ColumnDecision, values: pa.Array) -> pa.Array:
    """The typed values of a raw column. Categories are a dictionary unless `values` are plain strings."""
    if column.parser.type == "category":
        return map_strings(
            values, lambda raw: substitute_values(column.parser.parse_categories(raw), column.replacements)
        )
    numbers = pa.array(column.parser.parse_numeric(values).numbers, from_pandas=True)
    if column.parser.type == "date":
        numbers = numbers.cast(pa.int32())
    elif column.parser.type == "timestamp":
        numbers = numbers.cast(pa.int64()).cast(pa.timestamp("s", "UTC"))
    return numbers.cast(_get_arrow_type(column))


def _get_arrow_type(column: ColumnDecision) -> pa.DataType:
    number = pa.int64() if column.is_integer else pa.float64()
    types = {"category": pa.string(), "number": number, "date": pa.date32(), "timestamp": pa.timestamp("us", "UTC")}
    return types[column.parser.type]


def _get_label_type(label: LabelEncoding) -> pa.DataType:
    if label.parser is None:
        return pa.string()
    return pa.int64() if label.is_integer else pa.float64()


def encode_column(column: ColumnDecision, values: pa.Array) -> np.ndarray:
    if column.parser.type != "category":
        return convert_to_floats(values)
    if pa.types.is_dictionary(values.type):
        codes = np.append(encode_column(column, values.dictionary), np.nan)
        return codes.take(values.indices.fill_null(-1).to_numpy())
    assert column.feature
    # A value that has no code is rare, and belongs to the last state, OTHER.
    indices = pc.index_in(values, to_string_array(column.feature.categories))
    if indices.null_count > values.null_count:
        indices = pc.if_else(values.is_valid(), indices.fill_null(len(column.feature.states) - 1), None)
    return indices.to_numpy(zero_copy_only=False)


def convert_to_floats(values: pa.Array) -> np.ndarray:
    """Numbers, days or seconds since 1970, with NaN for null."""
    if pa.types.is_date(values.type):
        values = values.cast(pa.int32())
    elif pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("s", values.type.tz)).cast(pa.int64())
    return values.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)


def _encode_label(values: pa.Array, label: LabelEncoding | None) -> tuple[np.ndarray, list[np.ndarray]]:
    """The inverse of `decode_label`."""
    if label is None:
        return np.full(len(values), -1), []
    if label.parser:
        targets = convert_to_floats(values)
        return label.bin_targets(targets), [targets]
    return pc.index_in(values, to_string_array(label.class_counts)).to_numpy(), []


def assign_units(columns: Mapping[str, pa.Array], values: np.ndarray, sampling: SamplingPlan) -> list[np.ndarray]:
    units = []
    if sampling.key_columns:
        units.append(assign_key_units([columns[name] for name in sampling.key_columns], values))
    if sampling.time_column is not None:
        units.append(assign_time_blocks(convert_to_floats(columns[sampling.time_column]), sampling.block_edges, values))
    return units
