"""A frame or a file as the raw rows that cleaning starts from, so that every input gets one type inference."""

import os
import tempfile
import weakref
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.fs import LocalFileSystem

from sievework.base_model import reject_settings
from sievework.errors import InputError
from sievework.execution.executor import (
    Batches,
    Executor,
    Rows,
    broadcast_value,
    is_local,
    map_partitions,
    take_first_rows,
)
from sievework.frames.conversion import is_spark_frame, to_arrow_array
from sievework.frames.frame import Frame, open_frame
from sievework.frames.labels import align_labels, is_column_name
from sievework.reading.api import open_source
from sievework.reading.formats.long_format import describe_grouping, group_baskets
from sievework.reading.io.files import InputFile
from sievework.reading.io.locations import to_absolute_source
from sievework.reading.options import ReadOptions
from sievework.reading.plan import select_long_columns
from sievework.reading.records import FileDescription, Scanner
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
from sievework.settings.reading import ReadingSettings
from sievework.utils import arrow_lists
from sievework.utils.arrow_text import is_list_type, is_number_type, map_strings, to_field_strings
from sievework.utils.formatting import format_names

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

type SourceFormat = Literal["table", "baskets", "long"]

_DEFAULT_SETTINGS = ReadingSettings()
_LONG_FORMAT_KEYS = ("basket_columns", "item_column", "quantity_column", "max_rejected_share")
_MAX_DECLARED_CATEGORIES = 100
_SAMPLE_ROWS = 1_000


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
    return read_frame(open_frame(data, label, executor), executor, format, settings)


def read_frame(frame: Frame, executor: Executor, format: SourceFormat | None, settings: ReadingSettings) -> RawDataset:
    options = ReadOptions(None, format, settings)
    if options.is_long_format:
        reject_settings(settings, "reading", "a frame", allowed=_LONG_FORMAT_KEYS)
        return _read_long_frame(frame, executor, options)
    reject_settings(settings, "reading", "a frame that is not in long format")
    layout = _build_layout(frame, format)
    if layout.kind == "baskets":
        rows = frame.to_raw_rows(to_baskets, RAW_SCHEMA.field("fields").type)
    else:
        string_type = pa.dictionary(pa.int32(), pa.string()) if is_local(frame.rows) else pa.string()
        types = [_get_field_type(field.type, string_type) for field in frame.features]
        struct_type = pa.struct([(str(index), data_type) for index, data_type in enumerate(types)])
        rows = frame.to_raw_rows(partial(_to_typed_fields, struct_type=struct_type), struct_type)
    return build_raw_dataset(executor.persist(rows), layout, frame.row_count)


def build_raw_dataset(rows: Rows, layout: SourceLayout, row_count: int) -> RawDataset:
    return RawDataset(rows, layout, RecordCounts(read=row_count, rejected=0), REJECTED_SCHEMA.empty_table(), row_count)


def _read_file(
    path: Any, label: Any, executor: Executor, format: SourceFormat | None, settings: ReadingSettings
) -> RawDataset:
    with ExitStack() as cleanup:
        cache_directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        raw = read_raw_dataset(open_source(build_source(path, label, format), settings, cache_directory), executor)
        if executor.spark is not None:  # it reads the extracted files again if an executor is lost
            weakref.finalize(executor.spark.sparkContext, cleanup.pop_all().close)
    if label is None or is_column_name(label):
        return raw
    series = align_labels(label, None, raw.record_counts.read)
    labels = broadcast_value(to_field_strings(to_arrow_array(series)), executor.spark)

    def assign_labels(batches: Batches) -> Batches:
        return (batch.set_column(1, "label", labels.value.take(batch["row"])) for batch in batches)

    layout = raw.layout.model_copy(update={"label": SourceColumn(name=str(series.name or "label"))})
    return replace(raw, rows=executor.persist(map_partitions(raw.rows, assign_labels, RAW_SCHEMA)), layout=layout)


def _read_long_frame(frame: Frame, executor: Executor, options: ReadOptions) -> RawDataset:
    """Select and group the columns by the rules for a file."""
    _validate_nested_columns(frame, are_lists_allowed=False)
    names = frame.schema.names
    sample = [
        to_field_strings(column).fill_null("").to_pylist() for column in take_first_rows(frame.rows, _SAMPLE_ROWS)
    ]
    description = FileDescription(
        InputFile(LocalFileSystem(), "", "the frame", 0),
        cast(Scanner, None),  # only the names and the sample are read
        tuple(SourceColumn(name=name) for name in names),
        sample=tuple(map(list, zip(*sample, strict=True))),
    )
    label_index = None if frame.label_name is None else names.index(frame.label_name)
    indices, long_format = select_long_columns(description, options, label_index)

    def select_fields(columns: dict[str, pa.Array]) -> pa.ListArray:
        strings = [to_field_strings(columns[names[index]]) for index in indices]
        return arrow_lists.concatenate_rows(*(arrow_lists.from_lengths(np.ones(len(part)), part) for part in strings))

    rows = frame.to_raw_rows(select_fields, RAW_SCHEMA.field("fields").type)
    rows, basket_count, keyless_count = group_baskets(rows, long_format, len(frame.offsets) - 1)
    notes = describe_grouping(frame.row_count, basket_count, keyless_count, options.settings.max_rejected_share)
    label = None if frame.label_name is None else SourceColumn(name=frame.label_name)
    raw = build_raw_dataset(
        executor.persist(rows), SourceLayout(kind="baskets", label=label, notes=notes), basket_count
    )
    return replace(raw, record_count=frame.row_count)


def _validate_nested_columns(frame: Frame, *, are_lists_allowed: bool) -> None:
    nested = [field for field in frame.schema if pa.types.is_nested(field.type)]
    if len(nested) > are_lists_allowed or any(
        field.name == frame.label_name or not is_list_type(field.type) for field in nested
    ):
        raise InputError(f"Column {nested[-1].name!r} is nested. Only one column of lists, the baskets, is supported.")


def _build_layout(frame: Frame, format: SourceFormat | None) -> SourceLayout:
    _validate_nested_columns(frame, are_lists_allowed=format != "table")
    if not frame.features:
        raise InputError("The data has only the label column, and no feature.")
    columns = {field.name: _describe_column(frame, field) for field in frame.schema}
    label = None if frame.label_name is None else columns.pop(frame.label_name)
    if frame.list_column is not None:
        return SourceLayout(kind="baskets", label=label, guesses=describe_unused_columns(frame))
    if format == "baskets":
        if other := [field.name for field in frame.features if not is_quantity_type(field.type)]:
            raise InputError(
                f"As baskets, a frame needs a column of lists, or only flags and quantities; {other[0]!r} is neither."
            )
        return SourceLayout(kind="baskets", label=label)
    return SourceLayout(kind="table", columns=tuple(columns.values()), label=label, delimiter=",")


def describe_unused_columns(frame: Frame) -> tuple[str, ...]:
    unused = [field.name for field in frame.features if field.name != frame.list_column]
    note = f"The baskets are the lists in {frame.list_column!r}. These columns are not used: {format_names(unused)}."
    return (note,) if unused else ()


def is_quantity_type(data_type: pa.DataType) -> bool:
    return is_number_type(data_type) or pa.types.is_boolean(data_type) or pa.types.is_null(data_type)


def _describe_column(frame: Frame, field: pa.Field) -> SourceColumn:
    """A categorical dtype declares a category, unless it has too many values to be one."""
    if not (is_local(frame.rows) and pa.types.is_dictionary(field.type)):
        return describe_field(field, is_category=False)
    distinct = frame.rows[field.name].unique()
    dictionary = frame.rows[field.name].chunk(0).dictionary
    return describe_field(field, is_category=len(distinct) <= _MAX_DECLARED_CATEGORIES, dictionary=dictionary)


def _get_field_type(data_type: pa.DataType, string_type: pa.DataType) -> pa.DataType:
    if pa.types.is_integer(data_type) or pa.types.is_boolean(data_type):
        return data_type
    return pa.float64() if data_type in (pa.float32(), pa.float64()) else string_type


def _to_typed_fields(columns: dict[str, pa.Array], struct_type: pa.StructType) -> pa.StructArray:
    fields = list(struct_type)
    arrays = [_convert_column(values, field.type) for values, field in zip(columns.values(), fields, strict=True)]
    return pa.StructArray.from_arrays(arrays, fields=fields)


def _convert_column(values: pa.Array, field_type: pa.DataType) -> pa.Array:
    if field_type == pa.float64():
        if pa.types.is_float32(values.type):  # by its shortest decimal, as in a file: 0.1, not 0.10000000149
            values = values.cast(pa.string()).cast(field_type)
        return pc.if_else(is_nan, None, values) if (is_nan := pc.is_nan(values)).true_count else values
    if pa.types.is_dictionary(field_type):
        is_text = values.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(values.type)
        return map_strings(values.dictionary_encode()) if is_text else to_field_strings(values).dictionary_encode()
    return to_field_strings(values) if field_type == pa.string() else values


def to_baskets(columns: dict[str, pa.Array]) -> pa.ListArray:
    if (lists := next((column for column in columns.values() if is_list_type(column.type)), None)) is not None:
        items = to_field_strings(lists.flatten())
        baskets = arrow_lists.from_lengths(pc.list_value_length(lists).fill_null(0).to_numpy(), items)
        return arrow_lists.filter_values(baskets, arrow_lists.to_mask(items.is_valid()))
    is_present = np.column_stack(
        [column.cast(pa.float64()).to_numpy(zero_copy_only=False) > 0 for column in columns.values()]
    )
    return arrow_lists.from_lengths(is_present.sum(axis=1), pa.array(list(columns)).take(is_present.nonzero()[1]))
