"""Conditions as users see them: their stored form, their text, and their evaluation on typed columns."""

import json
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.utils import arrow_lists
from sievework.utils.formatting import format_names

ITEMS_COLUMN = "items"
CONDITIONS_TYPE = pa.list_(pa.struct([("column", pa.string()), ("operator", pa.string()), ("value", pa.string())]))


class Operator(StrEnum):
    AT_LEAST = ">="
    LESS_THAN = "<"
    EQUAL = "=="
    NOT_EQUAL = "!="
    IN = "in"
    NOT_IN = "not in"
    MISSING = "is missing"
    NOT_MISSING = "is not missing"
    CONTAINS = "contains"
    NOT_CONTAINS = "does not contain"


class Condition(NamedTuple):
    """A missing value satisfies only `is missing`."""

    column: str
    operator: str
    value: str | None = None  # a number, an ISO date or timestamp, a category, an item, or a JSON array of categories

    @classmethod
    def from_categories(cls, column: str, categories: Sequence[str], is_negated: bool = False) -> Condition:
        if len(categories) == 1:
            return cls(column, (Operator.NOT_EQUAL if is_negated else Operator.EQUAL).value, categories[0])
        operator = Operator.NOT_IN if is_negated else Operator.IN
        return cls(column, operator.value, json.dumps(list(categories), ensure_ascii=False))

    def list_values(self) -> list[str]:
        """The values that the condition names."""
        if self.value is None:
            return []
        return json.loads(self.value) if self.operator in (Operator.IN, Operator.NOT_IN) else [self.value]

    def format_text(self) -> str:
        match self.operator:
            case Operator.CONTAINS:
                return str(self.value)
            case Operator.NOT_CONTAINS:
                return f"no {self.value}"
            case Operator.MISSING | Operator.NOT_MISSING:
                return f"{self.column} {self.operator}"
            case Operator.EQUAL:
                return f"{self.column} = {self.value}"
            case Operator.IN | Operator.NOT_IN:
                return f"{self.column} {self.operator} {{{', '.join(map(_quote_member, self.list_values()))}}}"
        return f"{self.column} {self.operator} {self.value}"


def format_conditions(conditions: Sequence[Condition]) -> list[str]:
    """One text for each condition, except that two thresholds on one column become a range."""
    lower = {condition.column: condition.value for condition in conditions if condition.operator == Operator.AT_LEAST}
    upper = {condition.column: condition.value for condition in conditions if condition.operator == Operator.LESS_THAN}
    ranges = {column: f"{column} in [{lower[column]}, {upper[column]})" for column in lower.keys() & upper.keys()}
    return list(dict.fromkeys(ranges.get(condition.column) or condition.format_text() for condition in conditions))


def _quote_member(category: str) -> str:
    return json.dumps(category, ensure_ascii=False) if set(category) & set(',{}"') else category


def to_typed_numbers(numbers: np.ndarray, unit: str | None) -> pa.Array:
    """Numbers, or days or seconds since 1970, as `match_conditions` takes them. NaN is missing."""
    if unit is None:
        return pa.array(numbers, pa.float64())
    integers = pa.array(np.floor(np.nan_to_num(numbers)).astype(np.int64), mask=np.isnan(numbers))
    return integers.cast(pa.int32()).cast(pa.date32()) if unit == "date" else integers.cast(pa.timestamp("s"))


def match_conditions(
    columns: pa.Table | pa.RecordBatch, conditions: Iterable[Condition | Mapping[str, str]]
) -> np.ndarray:
    """A boolean mask of the rows that satisfy all `conditions`, such as one cell of `leading_findings.conditions`.

    `columns` are typed: numbers, dates or timestamps for thresholds, strings for categories, and a list of strings
    named `items` for baskets. Null, NaN and infinity are missing.
    """
    mask = np.ones(columns.num_rows, bool)
    for entry in conditions:
        condition = Condition(**entry) if isinstance(entry, Mapping) else entry
        if condition.column not in columns.column_names:
            raise InputError(
                f"The condition {condition.format_text()!r} needs the column {condition.column!r}, "
                f"but the columns are {format_names(columns.column_names)}."
            )
        column = columns[condition.column]
        try:
            mask &= _match_column(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column, condition)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise InputError(
                f"The condition {condition.format_text()!r} cannot be evaluated on a column of type {column.type}. "
                f"Convert {condition.column!r} to the type that it had in the analyzed data."
            ) from error
    return mask


def _match_column(column: pa.Array, condition: Condition) -> np.ndarray:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    match condition.operator:
        case Operator.MISSING:
            matches = column.is_null()
        case Operator.NOT_MISSING:
            matches = column.is_valid()
        case Operator.EQUAL | Operator.NOT_EQUAL | Operator.IN | Operator.NOT_IN:
            is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
            value_type = pa.float64() if is_number else pa.string()
            is_member = pc.is_in(column.cast(value_type), pa.array(condition.list_values()).cast(value_type))
            is_negated = condition.operator in (Operator.NOT_EQUAL, Operator.NOT_IN)
            matches = pc.and_not(column.is_valid(), is_member) if is_negated else is_member
        case Operator.AT_LEAST | Operator.LESS_THAN:
            compare = pc.greater_equal if condition.operator == Operator.AT_LEAST else pc.less
            is_temporal = pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)
            value_type = pa.timestamp("us") if is_temporal else pa.float64()
            matches = compare(column.cast(value_type, safe=False), pa.scalar(condition.value).cast(value_type))
        case Operator.CONTAINS | Operator.NOT_CONTAINS:
            is_item = pc.equal(pc.list_flatten(column).cast(pa.string()), condition.value)
            has_item = np.zeros(len(column), bool)
            has_item[pc.list_parent_indices(column).filter(is_item).to_numpy()] = True
            return has_item == (condition.operator == Operator.CONTAINS)
        case _:
            raise InputError(f"operator must be one of {', '.join(Operator)}, but it is {condition.operator!r}.")
    return arrow_lists.to_mask(matches)
