"""Whether rows without column names are baskets, a matrix of items, or an ordinary table."""

from collections.abc import Sequence, Sized
from numbers import Real
from typing import Any, Literal

import numpy as np

from sievework.errors import InputError

type BasketFormat = Literal["baskets", "matrix", "table", "long"]

_SAMPLE_ROWS = 200
_MIN_EVIDENCE_ROWS = 5
_REMEDY = (
    "Pass format='baskets' if each row lists items, format='matrix' if each column is an item and holds flags or "
    "quantities, or format='table' if each column is a variable."
)


def detect_row_format(rows: Sequence[Any] | np.ndarray) -> BasketFormat:
    """Rows of unequal length are baskets. Rows of one length are judged by whether values repeat within a row."""
    sample = list(rows[:: max(len(rows) // _SAMPLE_ROWS, 1)])
    is_array = isinstance(rows, np.ndarray) and rows.ndim == 2
    if len(rows) < 2 or not all(isinstance(row, list | tuple | np.ndarray) for row in sample):
        return "baskets"
    if len(set(map(len, sample))) > 1 or not len(sample[0]):
        return "baskets"
    values = [value for row in sample for value in (row.tolist() if isinstance(row, np.ndarray) else row)]
    width = len(sample[0])
    if any(issubclass(kind, Sized) and not issubclass(kind, str) for kind in set(map(type, values))):
        return "baskets"
    if all(isinstance(value, bool) for value in values):
        return "matrix"
    detected = _detect_rectangle_format(np.array(values, object).reshape(-1, width), is_array)
    if detected == "baskets" or not (is_array or all(len(row) == width for row in rows)):
        return "baskets"
    if detected is None:
        raise InputError(f"Every row of the data has {width} values, so it could be baskets or columns. {_REMEDY}")
    return detected


def _detect_rectangle_format(sample: np.ndarray, is_array: bool) -> BasketFormat | None:
    """None if it is ambiguous. Baskets seldom repeat an item, and columns often repeat a value."""
    repeat_fraction = np.mean([len(set(row)) < len(row) for row in sample])
    if all(issubclass(kind, Real | np.bool_) for kind in set(map(type, sample.flat))):
        return _detect_numeric_format(np.nan_to_num(sample.astype(float)), repeat_fraction, is_array)
    if is_array:
        return "table"
    row_types = {tuple(isinstance(value, str) for value in row) for row in sample}
    has_number_column = len(sample) >= _MIN_EVIDENCE_ROWS and not all(map(any, zip(*row_types, strict=True)))
    return None if repeat_fraction > 0.5 or has_number_column else "baskets"


def _detect_numeric_format(values: np.ndarray, repeat_fraction: float, is_array: bool) -> BasketFormat | None:
    if (values != np.round(values)).any():
        return "table"
    if values.min() >= 0 and values.max() <= 1:
        return "matrix" if values.shape[1] > 2 else None
    is_zero = values == 0
    if values.min() >= 0 and is_zero.mean() >= 0.5 and (is_zero.sum(axis=1) > 1).mean() > 0.5:
        return "matrix"
    if is_array:  # baskets only if they are sorted, and an item occurs at more than one position
        shares_values = sum(len(np.unique(column)) for column in values.T) > len(np.unique(values))
        return "baskets" if shares_values and (np.diff(values) > 0).all() else None
    return None if repeat_fraction > 0.1 and len(values) >= _MIN_EVIDENCE_ROWS else "baskets"
