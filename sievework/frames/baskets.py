"""The input of `mine_patterns`, `mine_rules` and `find_significant` as baskets or transactions."""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession

from sievework.cleaning.api import list_cleaning_notes
from sievework.cleaning.steps import CleanDataset, build_transactions, clean_raw_dataset
from sievework.dataset import Transactions
from sievework.errors import InputError
from sievework.frames.basket_formats import BasketFormat, detect_frame_format, detect_row_format
from sievework.frames.conversion import is_frame, is_spark_frame, to_arrow_table
from sievework.frames.labels import align_labels, is_column_name, split_label
from sievework.frames.raw_rows import get_executor, read_data
from sievework.patterns.data.encoding import EncodedBaskets, encode_baskets, encode_integers, format_item_names
from sievework.patterns.data.fimi import NotFimiError, read_fimi
from sievework.patterns.data.itemsets import to_offsets
from sievework.reading.io.files import InputFile
from sievework.reading.metadata.label_files import read_labels
from sievework.settings import Settings
from sievework.utils.arrow_text import is_number_type, to_field_strings
from sievework.utils.formatting import format_names

_SPARK_SAMPLE_ROWS = 10_000


class BasketInput(NamedTuple):
    """Baskets and matrices keep the user's own items. Tables, Spark frames and other files are cleaned."""

    transactions: EncodedBaskets | Transactions
    labels: pd.Series | None = None  # of EncodedBaskets; Transactions hold their own
    notes: tuple[str, ...] = ()
    clean_dataset: CleanDataset | None = None  # of Transactions

    @property
    def item_names(self) -> np.ndarray:
        names = self.transactions.item_names
        return names if isinstance(names, np.ndarray) else names.to_numpy(zero_copy_only=False)

    def name_items(self, items: Iterable[Hashable] | Hashable) -> tuple[str, ...]:
        """`required` or `excluded` as the settings hold them."""
        items = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
        names = self.item_names.tolist() if items else []
        strings = dict(zip(names, format_item_names(names), strict=True))
        return tuple(strings.get(item, str(item)) for item in items)


def load_baskets(
    data: Any, label: Any, format: BasketFormat | None, spark: SparkSession | None, settings: Settings
) -> BasketInput:
    if format not in (None, *get_args(BasketFormat.__value__)):
        raise InputError(f"format cannot be {format!r}: expected baskets, matrix or table.")
    if isinstance(label, os.PathLike) or (isinstance(label, str) and not is_frame(data) and Path(label).is_file()):
        label = _read_label_file(label)
    if isinstance(data, str | os.PathLike):
        if format != "table" and not is_column_name(label):
            try:
                return _attach_labels(read_fimi(data), label, None)
            except NotFimiError:
                pass
    elif is_frame(data) and not is_spark_frame(data):
        features, _, labels = split_label(data, label)
        if (format := format or detect_frame_format(features)) != "table":
            return _encode_frame(data, features, None if labels is None else labels.to_pandas())
    elif not is_spark_frame(data):
        rows = data if hasattr(data, "tocsr") else _to_rows(data)
        format = format or ("matrix" if hasattr(data, "tocsr") else detect_row_format(rows))
        if format != "table":
            return _attach_labels(_encode_matrix(rows) if format == "matrix" else encode_baskets(rows), label, data)
        data = rows
    return _clean(data, label, format, spark, settings)


def _clean(
    data: Any, label: Any, format: BasketFormat | None, spark: SparkSession | None, settings: Settings
) -> BasketInput:
    executor = get_executor(data, spark)
    if format is None and is_spark_frame(data):
        sample = data.limit(_SPARK_SAMPLE_ROWS).toArrow()
        format = detect_frame_format(sample.select([name for name in sample.column_names if name != label]))
    raw_dataset = read_data(data, label, executor, "baskets" if format == "matrix" else format)
    clean_dataset = clean_raw_dataset(raw_dataset, settings.cleaning, executor)
    result = build_transactions(
        clean_dataset, settings.cleaning.keep_common_items, executor, settings.significance.adjust_for
    )
    notes = (*raw_dataset.layout.guesses, *list_cleaning_notes(clean_dataset), *result.present().messages)
    return BasketInput(result.transactions, None, notes, clean_dataset)


def _to_rows(data: Any) -> Any:
    if hasattr(data, "to_pylist") or hasattr(data, "to_list"):  # a pandas, polars or Arrow column of lists
        values = data.to_pylist() if hasattr(data, "to_pylist") else data.to_list()
        return [[] if pd.isna(value) is True else value for value in values]
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise InputError(f"baskets must be lists of items, a matrix, a frame or a path, not a {type(data).__name__}.")
    return data if isinstance(data, list | np.ndarray) else list(data)


def _attach_labels(baskets: EncodedBaskets, label: Any, data: Any) -> BasketInput:
    if is_column_name(label):
        raise InputError(f"labels={label!r} is neither a file nor a column: the baskets have no named columns.")
    return BasketInput(baskets, None if label is None else align_labels(label, data, baskets.row_count))


def _encode_frame(data: Any, features: pa.Table, labels: pd.Series | None) -> BasketInput:
    list_columns = [field.name for field in features.schema if pa.types.is_nested(field.type)]
    if not list_columns:
        # A named pandas index is no item, and pandas' column names need not be strings.
        names: dict[str, Hashable] = (
            {str(name): name for name in data.columns} if isinstance(data, pd.DataFrame) else {}
        )
        features = features.select([name for name in features.column_names if name in names or not names])
        baskets = _encode_matrix(_to_numbers(features))
        item_names = [names.get(name, name) for name in features.column_names]
        baskets = baskets._replace(names=np.fromiter((item_names[column] for column in baskets.names), object))
        note = "Each column is an item, present where its value is above 0. format='table' bins the columns instead."
        return BasketInput(baskets, labels, (note,))
    if len(list_columns) > 1:
        raise InputError(f"Several columns hold lists: {format_names(list_columns)}. Pass the one with the baskets.")
    column = (
        data[list_columns[0]]
        if isinstance(data, pd.DataFrame) and list_columns[0] in data
        else features[list_columns[0]]
    )
    unused = [name for name in features.column_names if name != list_columns[0]]
    note = f"The baskets are the lists in {list_columns[0]!r}. These columns are not used: {format_names(unused)}."
    return BasketInput(encode_baskets(_to_rows(column)), labels, (note,) if unused else ())


def _to_numbers(features: pa.Table) -> np.ndarray:
    for field in features.schema:
        if not (is_number_type(field.type) or pa.types.is_boolean(field.type) or pa.types.is_null(field.type)):
            raise InputError(f"A matrix of items holds flags or quantities, but column {field.name!r} is {field.type}.")
    return np.column_stack([column.cast(pa.float32(), safe=False).to_numpy() for column in features.columns])


def _encode_matrix(matrix: Any) -> EncodedBaskets:
    """The items are the indices of the columns."""
    if hasattr(matrix, "tocsr"):
        present = (matrix > 0).tocsr()
        return encode_integers(present.indptr.astype(np.int64), present.indices.astype(np.int64))
    is_numeric = isinstance(matrix, np.ndarray) and matrix.ndim == 2 and matrix.dtype.kind in "biuf"
    present = (matrix if is_numeric else _to_numbers(to_arrow_table(matrix))) > 0
    return encode_integers(to_offsets(present.sum(axis=1)), present.nonzero()[1].astype(np.int64))


def _read_label_file(path: str | os.PathLike[str]) -> pa.StringArray:
    """The labels up to the last non-empty line. `align_labels` checks their count, once that of the rows is known."""
    file = InputFile.from_location(os.fspath(path))
    labels = read_labels(file, row_count=0, trailing_empty_count=file.size, data_name="the data")
    return to_field_strings(labels)
