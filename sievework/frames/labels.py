"""A label that is given as a column name, or as one value for each row."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.errors import InputError
from sievework.frames.conversion import is_frame, is_lazy_frame, to_arrow_array, to_arrow_table
from sievework.utils.formatting import format_names
from sievework.utils.unique_names import deduplicate_names

_LAZY_FRAME_MESSAGE = (
    "The rows of a LazyFrame have no fixed order, so label must be the name of its column. "
    "To match labels by position, collect the frame once and take both from the result."
)


def is_column_name(label: Any) -> bool:
    return isinstance(label, str | int | np.integer)


def find_label_column(label: str | int, names: list[str]) -> str:
    if str(label) in names:
        return str(label)
    if label == "last":
        return names[-1]
    raise InputError(f"label={label!r} is not a column of the data. Its columns are: {format_names(names)}.")


def attach_label(data: Any, label: Any) -> tuple[pa.Table, str | None]:
    """`data` with the label as one of its columns, and that column's name."""
    label = _resolve_multilevel_name(data, label)
    if is_lazy_frame(data) and not (label is None or is_column_name(label)):
        raise InputError(_LAZY_FRAME_MESSAGE)
    table = to_arrow_table(data)
    if label is None or is_column_name(label):
        return table, None if label is None else find_label_column(label, table.column_names)
    series = align_labels(label, data, table.num_rows)
    name = "label" if series.name in (None, "") else str(series.name)
    values = pa.chunked_array(to_arrow_array(series))
    if name in table.column_names and table[name].equals(values):  # as in analyze(frame, label=frame["y"])
        return table, name
    name = deduplicate_names([*table.column_names, name])[-1]
    return table.append_column(name, values), name


def _resolve_multilevel_name(data: Any, label: Any) -> Any:
    """The name that a column under a pandas MultiIndex has in the table, given its tuple or its first levels."""
    if not (isinstance(data, pd.DataFrame) and isinstance(label, str | tuple)):
        return label
    key = label if isinstance(label, tuple) else (label,)
    names = [str(name) for name in data.columns if isinstance(name, tuple) and name[: len(key)] == key]
    if len(names) > 1:
        raise InputError(f"label={label!r} selects several columns: {format_names(names)}. Give one of those tuples.")
    is_name = isinstance(data.columns, pd.MultiIndex) and len(key) == data.columns.nlevels != len(data)
    return names[0] if names else str(label) if is_name else label


def align_labels(labels: Any, data: Any, row_count: int) -> pd.Series:
    """One label for each row of `data`, in its order. A Series or a dict is matched by index."""
    data_index = data.index if isinstance(data, pd.DataFrame | pd.Series) else None
    series = _to_series(labels)
    if len(series) != row_count and not isinstance(labels, Mapping):
        raise InputError(f"There are {row_count:,} rows but {len(series):,} labels; give one label for each row.")
    if isinstance(labels, Mapping):
        return _reindex(series, pd.RangeIndex(row_count) if data_index is None else data_index)
    if data_index is None or not isinstance(labels, pd.Series | pd.DataFrame) or series.index.equals(data_index):
        return series
    # A default index has no meaning of its own, unless the other index is a permutation of it.
    is_default = any(index.equals(pd.RangeIndex(row_count)) for index in (series.index, data_index))
    if is_default and not _contains_index(series.index, data_index):
        return series
    return _reindex(series, data_index)


def _to_series(labels: Any) -> pd.Series:
    if is_lazy_frame(labels):
        raise InputError(_LAZY_FRAME_MESSAGE)
    if isinstance(labels, Mapping):
        return pd.Series(list(labels.values()), pd.Index(list(labels)))
    if is_frame(labels) or (isinstance(labels, np.ndarray) and labels.ndim == 2):
        frame = labels if isinstance(labels, pd.DataFrame) else to_arrow_table(labels).to_pandas()
        if frame.shape[1] != 1:
            raise InputError(f"labels must have one value for each row, but its shape is {frame.shape}.")
        return frame.iloc[:, 0].rename(None if isinstance(labels, np.ndarray) else frame.columns[0])
    if (
        isinstance(labels, str | bytes | set | frozenset)
        or not isinstance(labels, Iterable)
        or getattr(labels, "ndim", 1) != 1
        or isinstance(labels, pd.MultiIndex)
    ):
        raise InputError(f"labels must be a column name or a flat, ordered sequence, not a {type(labels).__name__}.")
    if hasattr(labels, "to_arrow"):  # polars
        labels = to_arrow_table(labels, allow_empty=True).to_pandas().iloc[:, 0]
    elif hasattr(labels, "to_pandas"):  # Arrow
        labels = labels.to_pandas()
    series = labels if isinstance(labels, pd.Series) else pd.Series(labels if hasattr(labels, "ndim") else list(labels))
    if series.dtype == object and any(isinstance(value, list | set | dict | np.ndarray) for value in series):
        raise InputError("labels must be single values, such as strings or integers.")
    return series


def _contains_index(index: pd.Index, other: pd.Index) -> bool:
    return index.nlevels == other.nlevels and bool(other.isin(index).all())


def _reindex(series: pd.Series, index: pd.Index) -> pd.Series:
    if not (series.index.is_unique and _contains_index(series.index, index)):
        raise InputError(
            "The index of the labels differs from the index of the data, so they cannot be matched. "
            "Give both the same index, or pass the labels as a list or an array to match them by position."
        )
    return series.reindex(index)
