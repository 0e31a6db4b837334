"""Decides which calendar features each date column gives. It does not read the label."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sievework.cleaning.features import NumberDistribution, build_number_feature
from sievework.cleaning.inference.cleaning_plan import CleaningPlan, ColumnDecision
from sievework.cleaning.inference.labels import select_labeled_rows
from sievework.cleaning.parsing.calendar import CATEGORY_NAMES, CalendarPart, match_offsets
from sievework.cleaning.parsing.dates import SECONDS_PER_DAY
from sievework.dataset import Feature
from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.reading.raw_columns import RawColumns
from sievework.settings.cleaning import CleaningSettings

# About two cycles. In a single cycle a season cannot be told from a trend, which the date itself expresses.
MIN_SPAN_DAYS: dict[CalendarPart, float] = {"hour": 1.9, "weekday": 13, "month": 699}
MAX_WEEKDAY_GAP_DAYS = 27  # dates that are all further apart stand for months, whose weekday means nothing
MAX_VALUE_COUNT = 24
MAX_BINNED_ROWS = 100_000


def decide_calendar_columns(
    raw_rows: Rows,
    plan: CleaningPlan,
    sample_columns: RawColumns,
    sample_values: np.ndarray,
    settings: CleaningSettings,
) -> tuple[ColumnDecision, ...]:
    """`sample_columns` are the sample's labeled raw rows, and `sample_values` their encoded features."""
    if not settings.calendar_features:
        return ()
    names = {column.name for column in plan.columns} | ({plan.label.name} if plan.label else set())
    known_values = list(sample_values.T)
    candidates = []
    for source, times in zip(plan.feature_columns, sample_values.T, strict=True):
        for column in _iterate_candidates(source, times):
            values = column.parser.parse_numeric(sample_columns.get_values(column.index)).numbers
            if column.name not in names and not any(_is_one_to_one(values, other) for other in known_values):
                known_values.append(values)
                candidates.append(column)
    if not candidates:
        return ()
    counts = np.sum(collect_partitions(raw_rows, partial(_count_values, plan=plan, columns=candidates)), axis=0)
    return tuple(
        _attach_feature(column, plan.columns[column.index].name, value_counts, settings)
        for column, value_counts in zip(candidates, counts, strict=True)
        if np.count_nonzero(value_counts[:-1]) > 1
    )


def list_local_time_columns(plan: CleaningPlan, sample_columns: RawColumns) -> list[ColumnDecision]:
    """For each published timestamp whose source has offsets, a column of that name that reads the wall clock."""
    return [
        column.model_copy(update={"parser": column.parser.model_copy(update={"calendar_part": "local time"})})
        for column in plan.published_columns
        if column.parser.type == "timestamp" and match_offsets(sample_columns[column.index]).any()
    ]


def _iterate_candidates(source: ColumnDecision, times: np.ndarray) -> Iterator[ColumnDecision]:
    if source.parser.type not in ("date", "timestamp"):
        return
    days = np.unique(times[~np.isnan(times)]) / (SECONDS_PER_DAY if source.parser.type == "timestamp" else 1)
    for part, min_span in MIN_SPAN_DAYS.items():
        if len(days) < 2 or days[-1] - days[0] < min_span or (part == "hour" and source.parser.type == "date"):
            continue
        if part != "weekday" or np.diff(days).min() <= MAX_WEEKDAY_GAP_DAYS:
            updates = {"type": "number" if part == "hour" else "category", "calendar_part": part}
            yield ColumnDecision(
                name=f"{part}({source.name})",
                index=source.index,
                parser=source.parser.model_copy(update=updates),
                is_integer=part == "hour",
                notes=(f"It is derived from {source.name!r}. cleaning.calendar_features=false omits it.",),
            )


def _is_one_to_one(calendar_values: np.ndarray, other: np.ndarray) -> bool:
    """Whether `other` is the same variable under other names, where both have a value."""
    if len(np.unique(other[:1_000])) > MAX_VALUE_COUNT + 1:
        return False
    is_present = ~np.isnan(calendar_values) & ~np.isnan(other)
    if 2 * np.count_nonzero(is_present) < np.count_nonzero(~np.isnan(calendar_values)):
        return False
    levels, codes = np.unique(other[is_present], return_inverse=True)
    pair_count = len(np.unique(codes * MAX_VALUE_COUNT + calendar_values[is_present]))
    return pair_count == len(levels) == len(np.unique(calendar_values[is_present]))


def _count_values(batches: Batches, plan: CleaningPlan, columns: Sequence[ColumnDecision]) -> np.ndarray:
    """For each of `columns`, the labeled rows with each value, and last those without one."""
    counts = np.zeros((len(columns), MAX_VALUE_COUNT + 1), np.int64)
    for batch in batches:
        raw_columns = RawColumns(select_labeled_rows(batch, plan.label)[0], len(plan.columns))
        for column, column_counts in zip(columns, counts, strict=True):
            values = column.parser.parse_numeric(raw_columns.get_values(column.index)).numbers
            column_counts += np.bincount(
                np.nan_to_num(values, nan=MAX_VALUE_COUNT).astype(int), minlength=counts.shape[1]
            )
    return counts


def _attach_feature(
    column: ColumnDecision, source: str, counts: np.ndarray, settings: CleaningSettings
) -> ColumnDecision:
    missing_count = int(counts[-1])
    levels = np.flatnonzero(counts[:-1])
    if names := CATEGORY_NAMES.get(column.parser.calendar_part or "hour"):
        states = tuple(names[level] for level in levels)
        mode = int(counts[levels].argmax())
        feature = Feature(name=column.name, kind="category", states=states, missing=missing_count, fill=mode)
    else:
        repeats = np.ceil(counts[levels] * min(MAX_BINNED_ROWS / counts.sum(), 1)).astype(int)
        hours = levels.astype(np.float64)
        distribution = NumberDistribution(hours.repeat(repeats), hours, True, missing_count)
        feature = build_number_feature(column.name, distribution, settings)
    feature = feature.model_copy(update={"source": source})
    return column.model_copy(update={"feature": feature, "missing_count": missing_count})
