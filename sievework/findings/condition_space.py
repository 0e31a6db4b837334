"""Every condition that the search may use, with its weight, as ranges of histogram bins. The label is not read."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from sievework.cleaning.features import OTHER
from sievework.dataset import Feature
from sievework.findings.conditions import Operator
from sievework.findings.selectors import SET_OPERATORS, THRESHOLD_OPERATORS, Selector
from sievework.findings.source import ColumnBatch, ColumnLayout
from sievework.findings.thresholds import Thresholds, list_thresholds
from sievework.kernels.jit import njit

MIN_ITEM_COUNT = 3
MAX_ITEMS = 20_000
MAX_SET_SIZE = 25  # a reader cannot take in more categories
SET_WEIGHT = 0.5  # the share of a category column's weight for its sets of two or more values
MISSING_WEIGHT = 0.25  # the share of a column's weight for its two tests of missing values
ABSENT_WEIGHT = 0.25  # the share of an item's weight for its absence
OPERATORS = tuple(Operator)

# A condition holds in the bins [start, stop) except `excluded`, which is -1 if there is none. A record with a set
# operator stands for all sets of at most `value` of those bins, and its cost lacks the number of sets of each size.
CONDITION_DTYPE = np.dtype(
    [(name, np.int32) for name in ("column", "operator", "start", "stop", "excluded", "group")]
    + [("value", np.float64), ("cost", np.float64)]
)


class BinnedConditions(NamedTuple):
    """Rows as sparse lists of bins. A column's default bin is not listed; its sums follow by subtraction."""

    row_offsets: np.ndarray
    row_bins: np.ndarray
    column_offsets: np.ndarray  # the first bin of each column, and then the bin count
    default_bins: np.ndarray
    conditions: np.ndarray  # CONDITION_DTYPE; `group` numbers the runs of one column and operator

    def get_selector(self, index: int) -> Selector:
        """The condition at `index`, which must not stand for sets."""
        column, operator, *_, value, cost = self.conditions[index].item()
        return Selector(column, OPERATORS[operator], (value,), cost)


class _BinnedColumn(NamedTuple):
    bins: np.ndarray  # for each row; the last bin is for missing values
    bin_count: int
    conditions: np.ndarray


class ConditionSpace:
    def __init__(self, sample: ColumnBatch, layout: ColumnLayout, excluded_columns: Collection[int]) -> None:
        self._sample = sample
        self._thresholds: dict[int, Thresholds] = {}
        self._categories: dict[int, _BinnedColumn] = {}
        self._refinements: dict[tuple[int, Operator], BinnedConditions] = {}
        # Without missing values, each condition's complement is a condition of the same weight.
        self.complete_columns: set[int] = set()
        if layout.features is None:
            self.coarse = _bin_items(sample, excluded_columns)
            self.condition_count = len(self.coarse.conditions)
            return
        columns = [column for column in range(len(layout.names)) if column not in excluded_columns]
        self._column_cost = math.log(max(len(columns), 1))
        binned_columns = [self._bin_feature(column, layout.features[column]) for column in columns]
        self.coarse = _combine_columns(binned_columns, len(sample.labels))
        fine_count = sum(np.count_nonzero(~thresholds.is_coarse) for thresholds in self._thresholds.values())
        is_set = np.isin(self.coarse.conditions["operator"], [OPERATORS.index(operator) for operator in SET_OPERATORS])
        self.condition_count = int(np.count_nonzero(~is_set) + 2 * fine_count)  # sets are too many to count

    def get_refinements(self, selector: Selector) -> BinnedConditions | None:
        """What could replace `selector`: its column's thresholds in that direction, or its categories."""
        column, operator = key = selector.column, selector.operator
        if key not in self._refinements:
            if operator in THRESHOLD_OPERATORS:
                binned = self._bin_numbers(column, slice(None), [operator])
            elif column in self._categories and operator not in (Operator.MISSING, Operator.NOT_MISSING):
                binned = self._categories[column]
            else:
                return None
            self._refinements[key] = _combine_columns([binned], len(binned.bins))
        return self._refinements[key]

    def assign_bins(self, column: int) -> np.ndarray:
        """Each row's bin among the coarse conditions of a table's searched `column`."""
        if column in self._thresholds:
            return self._bin_numbers(column, self._thresholds[column].is_coarse, ()).bins
        return np.nan_to_num(self._sample.get_column(column) + 1).astype(np.int32)

    def _bin_feature(self, column: int, feature: Feature) -> _BinnedColumn:
        values = self._sample.get_column(column)
        has_missing = bool(np.isnan(values).any())
        cost = self._column_cost - math.log(1 - MISSING_WEIGHT * has_missing)
        if feature.kind == "number" or feature.is_ordered:
            thresholds = list_thresholds(values, feature.unit)
            self._thresholds[column] = thresholds._replace(weights=thresholds.weights * math.exp(-cost) / 2)
            binned = self._bin_numbers(column, thresholds.is_coarse, THRESHOLD_OPERATORS)
        else:
            binned = _bin_categories(column, values, feature.categories, cost)
            if len(feature.categories) > 3:
                self._categories[column] = binned
        if not has_missing:
            self.complete_columns.add(column)
            return binned
        last_bin = binned.bin_count - 1
        cost = self._column_cost - math.log(MISSING_WEIGHT / 2)
        missing = _create_conditions(column, Operator.MISSING, np.zeros(1), cost, last_bin, last_bin + 1)
        not_missing = _create_conditions(column, Operator.NOT_MISSING, np.zeros(1), cost, 0, last_bin)
        return binned._replace(conditions=_concatenate_conditions([binned.conditions, missing, not_missing]))

    def _bin_numbers(self, column: int, subset: np.ndarray | slice, operators: Sequence[Operator]) -> _BinnedColumn:
        thresholds = self._thresholds[column]
        edges = thresholds.values[subset]
        costs = -np.log(thresholds.weights[subset])
        missing_bin = len(edges) + 1
        first_bins = np.arange(1, len(edges) + 1)
        conditions = [
            _create_conditions(column, operator, edges, costs, first_bins, missing_bin)
            if operator == Operator.AT_LEAST
            else _create_conditions(column, operator, edges, costs, 0, first_bins)
            for operator in operators
        ]
        bins = np.append(edges, np.nan).searchsorted(self._sample.get_column(column), side="right")  # NaN sorts last
        return _BinnedColumn(bins.astype(np.int32), missing_bin + 1, _concatenate_conditions(conditions))


def _bin_categories(column: int, values: np.ndarray, categories: Sequence[str], column_cost: float) -> _BinnedColumn:
    """Each size of set has the same weight, which all sets of that size share: the label chooses among them."""
    bin_count = len(categories)
    other = categories.index(OTHER) if OTHER in categories else -1  # it stands for many raw values
    named = np.flatnonzero(np.arange(bin_count) != other)
    has_complements = bin_count > 2 or other >= 0
    max_set_size = min(len(named) // 2, MAX_SET_SIZE)
    set_weight = SET_WEIGHT if max_set_size > 1 else 0
    cost = column_cost + math.log(max(len(named), 1) * (1 + has_complements) / (1 - set_weight))
    conditions = [_create_conditions(column, Operator.EQUAL, named, cost, named, named + 1)]
    if has_complements:
        conditions.append(_create_conditions(column, Operator.NOT_EQUAL, named, cost, 0, bin_count, named))
    for operator in SET_OPERATORS if set_weight else ():
        cost = column_cost + math.log(len(SET_OPERATORS) * (max_set_size - 1) / set_weight)
        conditions.append(_create_conditions(column, operator, np.array([max_set_size]), cost, 0, bin_count, other))
    bins = np.where(np.isnan(values), bin_count, values).astype(np.int32)
    return _BinnedColumn(bins, bin_count + 1, _concatenate_conditions(conditions))


def _bin_items(sample: ColumnBatch, excluded_columns: Collection[int]) -> BinnedConditions:
    """Two bins for each frequent item: absent, which is the default, and present."""
    assert not isinstance(sample.values, np.ndarray)
    counts = np.diff(sample.values.indptr)
    is_usable = (counts >= MIN_ITEM_COUNT) & (counts < len(sample.labels))
    is_usable[list(excluded_columns)] = False
    items = np.flatnonzero(is_usable)
    items = np.sort(items[np.argsort(-counts[items], kind="stable")[:MAX_ITEMS]])
    baskets, bins = sample.values[:, items].tocsr(), np.arange(2 * len(items))
    cost = math.log(max(len(items), 1)) - np.log(np.where(bins % 2, 1 - ABSENT_WEIGHT, ABSENT_WEIGHT))
    conditions = _create_conditions(items.repeat(2), Operator.EQUAL, bins % 2, cost, bins, bins + 1)
    conditions["group"] = bins
    row_bins = (2 * baskets.indices + 1).astype(np.int32)
    column_offsets = 2 * np.arange(len(items) + 1)
    return BinnedConditions(baskets.indptr.astype(np.int64), row_bins, column_offsets, column_offsets[:-1], conditions)


def _create_conditions(
    column: np.ndarray | int,
    operator: Operator,
    values: np.ndarray,
    cost: np.ndarray | float,
    start: np.ndarray | int,
    stop: np.ndarray | int,
    excluded: np.ndarray | int = -1,
) -> np.ndarray:
    conditions = np.zeros(len(values), CONDITION_DTYPE)
    conditions["column"], conditions["operator"], conditions["value"] = column, OPERATORS.index(operator), values
    conditions["start"], conditions["stop"], conditions["excluded"], conditions["cost"] = start, stop, excluded, cost
    return conditions


def _concatenate_conditions(parts: Sequence[np.ndarray]) -> np.ndarray:
    # Joining bytes avoids numpy's field-by-field promotion of structured types, which dominates on small data.
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), CONDITION_DTYPE)


def _combine_columns(columns: Sequence[_BinnedColumn], row_count: int) -> BinnedConditions:
    column_offsets = np.cumsum([0, *(column.bin_count for column in columns)])
    conditions = _concatenate_conditions([column.conditions for column in columns])
    shifts = column_offsets[:-1].repeat([len(column.conditions) for column in columns])
    conditions["start"] += shifts
    conditions["stop"] += shifts
    conditions["excluded"] += shifts * (conditions["excluded"] >= 0)
    group_keys = conditions["column"] * len(OPERATORS) + conditions["operator"]
    conditions["group"] = np.cumsum(np.diff(group_keys, prepend=group_keys[:1]) != 0)
    bins = np.array([column.bins for column in columns], np.int32).reshape(len(columns), row_count)
    default_bins = column_offsets[:-1] + np.array([np.bincount(column.bins).argmax() for column in columns], np.int64)
    row_offsets, row_bins = _list_row_bins(bins, column_offsets, default_bins)
    return BinnedConditions(row_offsets, row_bins, column_offsets, default_bins, conditions)


@njit
def _list_row_bins(
    bins: np.ndarray, column_offsets: np.ndarray, default_bins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    column_count, row_count = bins.shape
    row_offsets, row_bins = np.zeros(row_count + 1, np.int64), np.empty(bins.size, np.int32)
    entry_count = 0
    for row in range(row_count):
        for column in range(column_count):
            row_bins[entry_count] = column_offsets[column] + bins[column, row]
            entry_count += row_bins[entry_count] != default_bins[column]
        row_offsets[row + 1] = entry_count
    return row_offsets, row_bins[:entry_count]
