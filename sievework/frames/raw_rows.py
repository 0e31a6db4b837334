"""A frame or a file as the rows of strings that cleaning starts from, so that every input gets one type inference."""

import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.execution.executor import (
    Batches,
    Executor,
    Rows,
    broadcast_value,
    collect_partitions,
    distribute_table,
    map_partitions,
)
from sievework.frames.conversion import is_spark_frame, to_arrow_array, validate_unique_names
from sievework.frames.labels import align_labels, find_label_column, is_column_name, split_label
from sievework.reading.api import open_source
from sievework.reading.io.locations import to_absolute_source
from sievework.reading.records import BLOCK_FIELDS, validate_column_count
from sievework.reading.schema import (
    RAW_SCHEMA,
    REJECTED_SCHEMA,
    RecordCounts,
    SourceColumn,
    SourceLayout,
    describe_field,
)
from sievework.reading.steps import RawDataset, read_raw_dataset
from sievework.settings import Source
from sievework.settings.cleaning import CleaningSettings
from sievework.settings.reading import ReadingSettings
from sievework.utils import arrow_lists
from sievework.utils.arrow_text import is_list_type, is_number_type, to_field_strings
from sievework.utils.formatting import format_names

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

type SourceFormat = Literal["table", "baskets", "long"]

_DEFAULT_SETTINGS = ReadingSettings()


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def get_executor(data: Any, spark: SparkSession | None) -> Executor:
    """A Spark frame is processed by its own session."""
    if not is_spark_frame(data):
        return Executor.from_spark(spark)
    if type(data).__module__.startswith("pyspark.sql.connect"):
        raise InputError("data is a Spark Connect frame. Sievework needs a classic session, with a SparkContext.")
    return Executor.from_spark(data.sparkSession)


def build_source(path: Any, label: Any, format: SourceFormat | None) -> Source:
    label_argument = str(label) if is_column_name(label) else "none"
    return to_absolute_source(Source.parse(locations=[os.fspath(path)], label=label_argument, format=format))


def read_data(
    data: Any,
    label: Any,
    executor: Executor,
    format: SourceFormat | None = None,
    settings: ReadingSettings = _DEFAULT_SETTINGS,
) -> RawDataset:
    """Read a path or a frame. A frame with a column of lists is baskets, as is a matrix with `format="baskets"`."""
    if is_path(data):
        return _read_file(data, label, executor, format, settings)
    if format == "long":
        raise InputError("format='long' reads a file. Group a frame first: frame.groupby(KEY)[ITEM].agg(list).")
    if is_spark_frame(data):
        return _read_spark_frame(data, label, executor, format)
    return read_table(*split_label(data, label), executor, format)


def read_table(
    features: pa.Table,
    label_name: str | None,
    labels: pa.ChunkedArray | None,
    executor: Executor,
    format: SourceFormat | None = None,
) -> RawDataset:
    table = features if labels is None else features.append_column(label_name, labels)
    layout = describe_table(features, label_name, labels, format)
    rows = pa.Table.from_batches(_convert_batches(table.to_batches(), table.column_names, layout, 0), RAW_SCHEMA)
    return _build_raw_dataset(executor.persist(distribute_table(rows, executor.spark)), layout, rows.num_rows)


def describe_table(
    features: pa.Table, label_name: str | None, labels: pa.ChunkedArray | None, format: SourceFormat | None = None
) -> SourceLayout:
    table = features if labels is None else features.append_column(label_name, labels)
    categories = {name for name, column in zip(table.column_names, table.columns, strict=True) if _is_category(column)}
    return _build_layout(table.schema, label_name, format, categories)


def _read_file(
    path: Any, label: Any, executor: Executor, format: SourceFormat | None, settings: ReadingSettings
) -> RawDataset:
    with tempfile.TemporaryDirectory() as cache_directory:
        raw = read_raw_dataset(
            open_source(build_source(path, label, format), settings, Path(cache_directory)), executor
        )
    if label is None or is_column_name(label):
        return raw
    series = align_labels(label, None, raw.record_counts.read)
    labels = broadcast_value(to_field_strings(to_arrow_array(series)), executor.spark)

    def assign_labels(batches: Batches) -> Batches:
        return (batch.set_column(1, "label", labels.value.take(batch["row"])) for batch in batches)

    layout = raw.layout.model_copy(update={"label": SourceColumn(name=str(series.name or "label"))})
    return replace(raw, rows=executor.persist(map_partitions(raw.rows, assign_labels, RAW_SCHEMA)), layout=layout)


def _read_spark_frame(frame: DataFrame, label: Any, executor: Executor, format: SourceFormat | None) -> RawDataset:
    from pyspark import TaskContext
    from pyspark.sql.pandas.types import to_arrow_schema

    if label is not None and not is_column_name(label):
        raise InputError("The rows of a Spark frame have no fixed order, so label must be the name of its column.")
    validate_unique_names(names := frame.columns)
    label_name = None if label is None else names[find_label_column(label, names)]
    try:
        layout = _build_layout(to_arrow_schema(frame.schema), label_name, format)
    except TypeError as error:
        raise InputError(f"A column of the Spark frame has a type that Arrow cannot represent: {error}") from None
    # The checkpoint fixes the partitions and their order. Spark would parse a dot or a backtick in a column name.
    pinned = executor.persist(frame.toDF(*(f"column_{position}" for position in range(len(names)))))
    offsets = np.cumsum([0, *collect_partitions(pinned, lambda batches: sum(map(len, batches)))])

    def convert_partition(batches: Batches) -> Batches:
        context = TaskContext.get()
        assert context is not None
        return _convert_batches(batches, names, layout, int(offsets[context.partitionId()]))

    return _build_raw_dataset(
        executor.persist(map_partitions(pinned, convert_partition, RAW_SCHEMA)), layout, int(offsets[-1])
    )


def _build_raw_dataset(rows: Rows, layout: SourceLayout, row_count: int) -> RawDataset:
    return RawDataset(rows, layout, RecordCounts(read=row_count, rejected=0), REJECTED_SCHEMA.empty_table(), row_count)


def _build_layout(
    schema: pa.Schema, label_name: str | None, format: SourceFormat | None, categories: Collection[str] = ()
) -> SourceLayout:
    validate_column_count(len(schema), "The frame")
    fields = [field for field in schema if field.name != label_name]
    nested = [field for field in schema if pa.types.is_nested(field.type)]
    if (
        len(nested) > 1
        or any(field.name == label_name or not is_list_type(field.type) for field in nested)
        or (nested and format == "table")
    ):
        raise InputError(f"Column {nested[-1].name!r} is nested. Only one column of lists, the baskets, is supported.")
    columns = {field.name: describe_field(field, is_category=field.name in categories) for field in schema}
    label = None if label_name is None else columns[label_name]
    if nested:
        ignored = [field.name for field in fields if field.name != nested[0].name]
        note = f"The baskets are the lists in {nested[0].name!r}. These columns are not used: {format_names(ignored)}."
        return SourceLayout(kind="baskets", label=label, guesses=(note,) if ignored else ())
    if format == "baskets":
        if other := [
            field.name for field in fields if not (is_number_type(field.type) or pa.types.is_boolean(field.type))
        ]:
            raise InputError(
                f"As baskets, a frame needs a column of lists, or only flags and quantities; {other[0]!r} is neither."
            )
        return SourceLayout(kind="baskets", label=label)
    return SourceLayout(
        kind="table", columns=tuple(columns[field.name] for field in fields), label=label, delimiter=","
    )


def _is_category(column: pa.ChunkedArray) -> bool:
    """A categorical dtype declares a category, unless it has too many values to be one."""
    return pa.types.is_dictionary(column.type) and len(column.unique()) <= CleaningSettings().max_categories


def _convert_batches(batches: Any, names: Sequence[str], layout: SourceLayout, first_row: int) -> Batches:
    batch_size = max(1, BLOCK_FIELDS // len(names))
    for whole_batch in batches:
        for start in range(0, len(whole_batch), batch_size):
            columns = dict(zip(names, whole_batch.slice(start, batch_size).columns, strict=True))
            row_count = min(batch_size, len(whole_batch) - start)
            labels = (
                to_field_strings(columns.pop(layout.label.name)) if layout.label else pa.nulls(row_count, pa.string())
            )
            fields = _to_table_fields(columns, row_count) if layout.kind == "table" else to_baskets(columns)
            yield pa.record_batch([np.arange(first_row, first_row + row_count), labels, fields], RAW_SCHEMA)
            first_row += row_count


def _to_table_fields(columns: dict[str, pa.Array], row_count: int) -> pa.ListArray:
    if not columns:
        raise InputError("The data has only the label column, and no feature.")
    by_column = pa.concat_arrays([to_field_strings(column) for column in columns.values()])
    row_major = np.arange(len(by_column)).reshape(len(columns), row_count).T.ravel()
    return arrow_lists.from_lengths(np.full(row_count, len(columns)), by_column.take(row_major))


def to_baskets(columns: dict[str, pa.Array]) -> pa.ListArray:
    if lists := next((column for column in columns.values() if is_list_type(column.type)), None):
        items = to_field_strings(lists.flatten())
        baskets = arrow_lists.from_lengths(pc.list_value_length(lists).fill_null(0).to_numpy(), items)
        return arrow_lists.filter_values(baskets, arrow_lists.to_mask(items.is_valid()))
    is_present = np.column_stack(
        [column.cast(pa.float64()).to_numpy(zero_copy_only=False) > 0 for column in columns.values()]
    )
    return arrow_lists.from_lengths(is_present.sum(axis=1), pa.array(list(columns)).take(is_present.nonzero()[1]))
