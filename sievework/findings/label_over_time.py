"""The rate of one class, or the mean of a numeric target, in each period of a time column. Nothing is tested."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.encoding.rows import encode_column
from sievework.cleaning.inference.cleaning_plan import CleaningPlan, ColumnDecision
from sievework.cleaning.result import CleanDataset
from sievework.dataset import format_number
from sievework.dependence.time_blocks import is_time_column
from sievework.execution.executor import Batches, collect_partitions

MIN_PERIOD_LIMIT = 12
MAX_PERIOD_LIMIT = 80
MIN_ROWS_PER_PERIOD = 25  # on average; it sets the limit on the periods, between the two bounds above
EXTREME_TIME_COUNT = 50  # distinct times at each end, among which placeholders such as 9999-12-31 are detected
MAX_OUTLIER_SPANS = 3  # a time is omitted if its distance from the other times exceeds this multiple of their span
SIGNIFICANT_DIGITS = 10  # further digits depend on the order of summation


class CalendarPeriod(NamedTuple):
    name: str
    unit: str  # of numpy.datetime64
    length: int = 1
    offset: int = 0  # periods start at the multiples of `length` plus this


_CALENDAR_PERIODS = (
    CalendarPeriod("second", "s"),
    CalendarPeriod("10 seconds", "s", 10),
    CalendarPeriod("minute", "m"),
    CalendarPeriod("10 minutes", "m", 10),
    CalendarPeriod("hour", "m", 60),
    CalendarPeriod("6 hours", "m", 360),
    CalendarPeriod("day", "D"),
    CalendarPeriod("week", "D", 7, offset=4),  # 1970-01-05 is a Monday
    CalendarPeriod("month", "M"),
    CalendarPeriod("quarter", "M", 3),
    CalendarPeriod("year", "Y"),
    CalendarPeriod("decade", "Y", 10),
    CalendarPeriod("century", "Y", 100, offset=30),
    CalendarPeriod("millennium", "Y", 1000, offset=30),
)


class Periods(NamedTuple):
    name: str
    edges: np.ndarray  # period k is [edges[k], edges[k + 1]), in the column's encoding
    starts: list[str]


@dataclass(frozen=True)
class LabelOverTime:
    table: pa.Table  # a row for each period: `start`, `count`, and `rate` or `mean`, which is null without rows
    summary: dict[str, Any]


def aggregate_label_over_time(clean_dataset: CleanDataset, class_name: str | None) -> LabelOverTime | None:
    """The rate of `class_name`, or the mean if that is None. None unless a time column spans two periods."""
    plan = clean_dataset.plan
    rows = clean_dataset.typed_rows  # None in a single-stage call, which presents nothing
    column = _select_time_column(plan)
    if rows is None or column is None:
        return None
    row_count = clean_dataset.dataset.schema.row_count
    names = [published.name for published in plan.published_columns]
    if clean_dataset.local_times and column.name in clean_dataset.local_times.names:
        rows, names = clean_dataset.local_times
    reader = _BatchReader(column, 1 + names.index(column.name), class_name, row_count)
    extreme_times = _keep_extremes(np.concatenate(collect_partitions(rows, reader.find_extreme_times)))
    if len(extreme_times) < 2:
        return None
    period_limit = min(max(row_count // MIN_ROWS_PER_PERIOD, MIN_PERIOD_LIMIT), MAX_PERIOD_LIMIT)
    periods = _plan_periods(column, _drop_outliers(extreme_times), period_limit)
    if len(periods.starts) < 2:
        return None
    counts, shares = np.sum(collect_partitions(rows, partial(reader.sum_by_period, edges=periods.edges)), axis=0)
    # The first and last bins hold the rows outside every period.
    values = [
        _round_mean(share / (count / row_count)) if count else None
        for count, share in zip(counts[1:-1], shares[1:-1], strict=True)
    ]
    table = pa.table(
        {
            "start": periods.starts,
            "count": counts[1:-1].astype(np.int64),
            "mean" if class_name is None else "rate": pa.array(values, pa.float64()),
        }
    )
    summary = {
        "column": column.name,
        "period": periods.name,
        "class": class_name,
        "baseline": _round_mean(shares.sum()),
        "omitted_rows": int(counts[0] + counts[-1]),
    }
    return LabelOverTime(table, summary)


@dataclass(frozen=True)
class _BatchReader:
    """The two passes over one partition of the typed rows, whose last column is the label."""

    column: ColumnDecision
    column_index: int
    class_name: str | None
    row_count: int

    def find_extreme_times(self, batches: Batches) -> np.ndarray:
        extremes = np.empty(0)
        for batch in batches:
            extremes = _keep_extremes(np.concatenate([extremes, self._read_times(batch)]))
        return extremes

    def sum_by_period(self, batches: Batches, edges: np.ndarray) -> np.ndarray:
        """(2, periods + 2): the rows, and their contribution to the overall mean, which cannot overflow."""
        sums = np.zeros((2, len(edges) + 1))
        for batch in batches:
            bins = edges.searchsorted(self._read_times(batch), side="right")  # NaN sorts last
            labels = batch.column(batch.num_columns - 1)
            outcomes = labels if self.class_name is None else pc.equal(labels, self.class_name)
            sums[0] += np.bincount(bins, minlength=len(edges) + 1)
            sums[1] += np.bincount(bins, outcomes.to_numpy(zero_copy_only=False) / self.row_count, len(edges) + 1)
        return sums

    def _read_times(self, batch: pa.RecordBatch) -> np.ndarray:
        return encode_column(self.column, batch.column(self.column_index))


def _select_time_column(plan: CleaningPlan) -> ColumnDecision | None:
    """The column of the time blocks, or else the most complete column that orders the rows in time."""
    columns = [
        column
        for column in plan.published_columns
        if column.parser.type != "category" and not column.parser.calendar_part
    ]
    candidates = [column for column in columns if column.name == plan.sampling.time_column] or [
        column for column in columns if is_time_column(column.name, column.parser.type != "number")
    ]
    return min(candidates, key=lambda column: column.missing_count or 0, default=None)


def _keep_extremes(times: np.ndarray) -> np.ndarray:
    distinct = np.unique(times[np.isfinite(times)])
    return np.union1d(distinct[:EXTREME_TIME_COUNT], distinct[-EXTREME_TIME_COUNT:])


def _drop_outliers(sorted_times: np.ndarray) -> np.ndarray:
    trim_count = len(sorted_times) // 10
    first, last = sorted_times[[trim_count, -1 - trim_count]]
    margin = MAX_OUTLIER_SPANS * (last - first)
    return sorted_times[(sorted_times >= first - margin) & (sorted_times <= last + margin)]


def _plan_periods(column: ColumnDecision, sorted_times: np.ndarray, period_limit: int) -> Periods:
    """The shortest period that gives at most `period_limit` periods, and is no finer than the times."""
    first, last = sorted_times[[0, -1]]
    min_length = max((last - first) / period_limit, 0.9 * np.diff(sorted_times).min())
    if column.parser.type == "number":
        return _plan_numeric_periods(first, last, min_length)
    column_type = "datetime64[D]" if column.parser.type == "date" else "datetime64[s]"
    ends = np.array([first, last], np.int64).astype(column_type)
    period = next(period for period in _CALENDAR_PERIODS if _get_period_length(period, column_type) >= min_length)
    first_index, last_index = (
        ends.astype(f"datetime64[{period.unit}]").astype(np.int64) - period.offset
    ) // period.length
    edges = (np.arange(first_index, last_index + 2) * period.length + period.offset).astype(
        f"datetime64[{period.unit}]"
    )
    starts = [str(edge).replace("T", " ") for edge in edges[:-1]]
    return Periods(period.name, edges.astype(column_type).astype(np.int64), starts)


def _get_period_length(period: CalendarPeriod, column_type: str) -> int:
    """In the units of `column_type`, rounded down."""
    return int(np.array(period.length, f"datetime64[{period.unit}]").astype(column_type).astype(np.int64))


def _plan_numeric_periods(first: float, last: float, min_length: float) -> Periods:
    exponent = math.floor(math.log10(min_length))
    length = next(length for factor in (1, 2, 5, 10) if (length := factor * 10.0**exponent) >= min_length)
    decimals = max(-exponent, 0)
    edges = np.round(np.arange(first // length, last // length + 3) * length, decimals)
    edges = edges[edges.searchsorted(first, side="right") - 1 : edges.searchsorted(last, side="right") + 1]
    return Periods(f"step of {format_number(round(length, decimals))}", edges, list(map(format_number, edges[:-1])))


def _round_mean(value: float) -> float:
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}")
