"""pandas, polars and Arrow frames, arrays and lists of rows as one Arrow table."""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.errors import InputError
from sievework.frames.column_types import convert_polars, normalize_columns
from sievework.utils.arrow_text import decode_periods

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def is_spark_frame(data: Any) -> bool:
    module = sys.modules.get("pyspark.sql")  # not imported means that `data` is none of its frames
    return module is not None and isinstance(data, module.DataFrame)


def is_lazy_frame(data: Any) -> bool:
    """Whether `data` is a polars LazyFrame, whose rows may have another order each time that it is collected."""
    return type(data).__module__.startswith("polars.lazyframe")


def is_frame(data: Any) -> bool:
    """Whether `data` has named columns."""
    return isinstance(data, pd.DataFrame | Mapping) or hasattr(type(data), "columns") or hasattr(data, "column_names")


def to_arrow_table(data: Any, *, allow_empty: bool = False) -> pa.Table:
    """Columns without names are named x1, x2 and so on. A named pandas index becomes the first column."""
    if is_lazy_frame(data):
        data = data.collect()
    if isinstance(data, pd.DataFrame | pd.Series) or not hasattr(data, "__arrow_c_stream__"):
        table = _convert_pandas(_to_pandas(data))
    elif type(data).__module__.startswith("polars."):
        table = convert_polars(data.to_frame() if hasattr(data, "to_frame") else data)
    else:
        table = pa.table({"x1": data} if isinstance(data, pa.ChunkedArray) else data)
    if not (allow_empty or (table.num_rows and table.num_columns)):
        raise InputError(f"data must have at least one row and one column, but its shape is {table.shape}.")
    validate_unique_names(table.column_names)
    return normalize_columns(decode_periods(table))


def to_arrow_array(values: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Values of mixed types become strings, so that type inference sees them as it would in a file."""
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:  # also of intervals, from pandas.cut
        codes = values.cat.codes.to_numpy()
        categories = pa.chunked_array(to_arrow_array(values.cat.categories.to_series())).combine_chunks()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories, ordered=True)
    if values.dtype == object and any(isinstance(value, _COLLECTIONS) for value in values.dropna().iloc[:100]):
        return _convert_collections(values)
    try:
        array = pa.array(values, from_pandas=True)
        # Arrow converts a boolean among numbers to a number, and keeps intervals as an extension type.
        is_mixed = values.dtype == object and pd.api.types.infer_dtype(values).startswith("mixed")
        value_type = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not (is_mixed or isinstance(value_type, pa.BaseExtensionType)):
            return array
    except pa.ArrowException, OverflowError, TypeError, ValueError:
        pass
    return pa.array(
        [None if is_missing else _format_value(value) for value, is_missing in zip(values, values.isna(), strict=True)],
        pa.string(),
    )


def validate_unique_names(names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Column names must be unique, but {repeated[0]!r} is repeated.")


def _format_value(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def _convert_collections(values: pd.Series) -> pa.Array:
    baskets = []
    for value in values:
        if isinstance(value, _COLLECTIONS):
            baskets.append(sorted(value, key=str) if isinstance(value, set | frozenset) else list(value))
        elif pd.isna(value) is True:
            baskets.append([])
        else:
            raise InputError(f"Column {values.name!r} holds both lists and single values, such as {value!r}.")
    items = to_arrow_array(pd.Series([item for basket in baskets for item in basket], dtype=object, name=values.name))
    offsets = np.cumsum([0, *map(len, baskets)])
    return pa.LargeListArray.from_arrays(
        offsets, items.combine_chunks() if isinstance(items, pa.ChunkedArray) else items
    )


def _to_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, list) and all(isinstance(row, _COLLECTIONS) for row in data) and len(set(map(len, data))) > 1:
        return pd.DataFrame({"items": pd.Series(data, dtype=object)})  # rows of unequal length are baskets
    try:
        frame = pd.DataFrame(data.toarray() if hasattr(data, "toarray") else data)
    except (ValueError, TypeError) as error:
        raise InputError(f"data must be a table of rows and columns, not a {type(data).__name__}: {error}") from None
    if isinstance(frame.columns, pd.RangeIndex):
        frame.columns = [f"x{position + 1}" for position in frame.columns]
    return frame


def _convert_pandas(frame: pd.DataFrame) -> pa.Table:
    index, names = frame.index, [str(name) for name in frame.columns]
    columns = [column for _, column in frame.items()]
    for level in reversed(range(index.nlevels)):
        values = index.get_level_values(level)
        name = "index" if values.name is None and isinstance(values, pd.DatetimeIndex) else values.name
        if name is not None and str(name) not in names:
            names, columns = [str(name), *names], [pd.Series(values), *columns]
    return pa.table([to_arrow_array(column) for column in columns], names)
