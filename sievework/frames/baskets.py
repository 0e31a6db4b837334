"""The input of `mine_patterns`, `mine_rules` and `find_significant`, in which items may be the caller's objects."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.base_model import reject_settings
from sievework.errors import InputError
from sievework.execution.executor import Executor, is_local
from sievework.frames.basket_formats import BasketFormat, detect_row_format
from sievework.frames.conversion import is_frame, is_spark_frame, to_arrow_array
from sievework.frames.fimi import NotFimiError, read_fimi
from sievework.frames.frame import open_frame
from sievework.frames.item_lists import ItemLists, encode_baskets, encode_matrix, format_item_names
from sievework.frames.item_matrix import convert_item_matrix, is_item_matrix
from sievework.frames.labels import align_labels, is_column_name
from sievework.frames.raw_rows import (
    build_raw_dataset,
    describe_unused_columns,
    is_path,
    read_data,
    read_frame,
)
from sievework.reading.io.files import InputFile
from sievework.reading.metadata.label_files import read_labels
from sievework.reading.options import ReadOptions
from sievework.reading.schema import ITEM_ID_SCHEMA, SourceColumn, SourceLayout
from sievework.reading.steps import RawDataset
from sievework.settings import Settings
from sievework.utils.arrow_text import is_list_type, to_field_strings


class BasketInput(NamedTuple):
    raw: RawDataset
    items: np.ndarray | None = None  # the caller's object for each of `raw.layout.items`
    labels: pd.Series | None = None  # the caller's objects, beside `items`


def read_baskets(
    data: Any, label: Any, executor: Executor, format: BasketFormat | None, settings: Settings
) -> BasketInput:
    """Lists of items, matrices and FIMI files keep their items as given. Other input is read as `analyze` reads it."""
    if format not in (None, *get_args(BasketFormat.__value__)):
        raise InputError(f"format cannot be {format!r}: expected baskets, matrix, table or long.")
    if isinstance(label, os.PathLike) or (isinstance(label, str) and not is_frame(data) and Path(label).is_file()):
        label = _read_label_file(label)
    if format is None and ReadOptions(None, None, settings.reading).is_long_format:
        format = "long"
    if is_path(data):
        return _read_path(data, label, executor, format, settings)
    if not (is_frame(data) or is_spark_frame(data)):
        is_sparse = hasattr(data, "tocsr")
        rows = data if is_sparse else _to_rows(data)
        format = format or ("matrix" if is_sparse else detect_row_format(rows))
        if format in ("baskets", "matrix"):
            item_lists = encode_matrix(rows) if format == "matrix" else encode_baskets(rows)
            return _build_input(item_lists, label, data, settings)
        data = rows
    return _read_frame(data, label, executor, format, settings)


def _read_path(
    path: Any, label: Any, executor: Executor, format: BasketFormat | None, settings: Settings
) -> BasketInput:
    has_reading_settings = bool(settings.reading.model_dump(exclude_defaults=True))
    if format in (None, "baskets") and not (is_column_name(label) or has_reading_settings):
        try:
            return _build_input(read_fimi(path), label, None, settings)
        except NotFimiError:
            pass
    raw = read_data(path, label, executor, "baskets" if format == "matrix" else format, settings.reading)
    indices = list(range(len(raw.layout.columns)))
    if indices and format is None and not _names_columns(settings) and is_item_matrix(raw, indices):
        raw = convert_item_matrix(raw, indices, executor)
    return BasketInput(raw)


def _read_frame(
    data: Any, label: Any, executor: Executor, format: BasketFormat | None, settings: Settings
) -> BasketInput:
    frame = open_frame(data, label, executor)
    if format in ("table", "long"):
        return BasketInput(read_frame(frame, executor, format, settings.reading))
    labels = frame.rows[frame.label_name].to_pandas() if is_local(frame.rows) and frame.label_name else None
    is_pandas = isinstance(data, pd.DataFrame)
    if is_local(frame.rows) and sum(is_list_type(field.type) for field in frame.features) == 1:
        column = (data if is_pandas and frame.list_column in data else frame.rows)[frame.list_column]
        return _build_input(encode_baskets(_to_rows(column)), labels, None, settings, describe_unused_columns(frame))
    raw = read_frame(frame, executor, None, settings.reading)
    names = [column.name for column in raw.layout.columns]
    # A named pandas index is no item, and pandas' column names need not be strings.
    items = {str(name): name for name in (data.columns if is_pandas else names)}
    indices = [index for index, name in enumerate(names) if name in items]
    if not (indices and (format or (not _names_columns(settings) and is_item_matrix(raw, indices)))):
        return BasketInput(raw)
    objects = np.fromiter((items[names[index]] for index in indices), object)
    return BasketInput(convert_item_matrix(raw, indices, executor), objects, labels)


def _names_columns(settings: Settings) -> bool:
    """Whether a setting treats the columns as variables."""
    has_dependence_columns = any(name not in ("auto", "none") for _, name in settings.dependence)
    return bool(settings.cleaning.columns or settings.significance.adjust_for or has_dependence_columns)


def _build_input(
    item_lists: ItemLists, label: Any, data: Any, settings: Settings, guesses: tuple[str, ...] = ()
) -> BasketInput:
    if is_column_name(label):
        raise InputError(f"labels={label!r} is neither a file nor a column: the baskets have no named columns.")
    reject_settings(settings.reading, "reading", "baskets in memory")
    offsets, ids, items = item_lists
    row_count = len(offsets) - 1
    labels = None if label is None else align_labels(label, data, row_count)
    strings = pa.nulls(row_count, pa.string()) if labels is None else to_field_strings(to_arrow_array(labels))
    baskets = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), ids)
    layout = SourceLayout(
        kind="baskets",
        items=tuple(format_item_names(items.tolist())),
        label=None if labels is None else SourceColumn(name=str(labels.name or "label")),
        guesses=guesses,
    )
    rows = pa.table([np.arange(row_count), strings, baskets], schema=ITEM_ID_SCHEMA)
    return BasketInput(build_raw_dataset(rows, layout, row_count), items, labels)


def _to_rows(data: Any) -> Any:
    if hasattr(data, "to_pylist") or hasattr(data, "to_list"):  # a pandas, polars or Arrow column of lists
        values = data.to_pylist() if hasattr(data, "to_pylist") else data.to_list()
        return [[] if pd.isna(value) is True else value for value in values]
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise InputError(f"baskets must be lists of items, a matrix, a frame or a path, not a {type(data).__name__}.")
    return data if isinstance(data, list | np.ndarray) else list(data)


def _read_label_file(path: str | os.PathLike[str]) -> pa.StringArray:
    """The labels up to the last non-empty line. `align_labels` checks their count, once that of the rows is known."""
    file = InputFile.from_location(os.fspath(path))
    labels = read_labels(file, row_count=0, trailing_empty_count=file.size, data_name="the data")
    return to_field_strings(labels)
