"""Applies the rules for subject keys, time blocks, copies and clusters to a table."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa

from sievework.cleaning.encoding.rows import parse_column
from sievework.cleaning.features import OTHER
from sievework.cleaning.inference.cleaning_plan import CleaningPlan, ColumnDecision
from sievework.cleaning.inference.column_decisions import describe_unknown_column
from sievework.dependence import clusters
from sievework.dependence.copies import detect_copies
from sievework.dependence.series import SampleSeries
from sievework.dependence.subject_keys import MIN_SUBJECTS, find_subject_key, get_min_key_count, is_identifier
from sievework.dependence.time_blocks import MIN_DISTINCT_TIMES, is_time_column, plan_time_blocks
from sievework.dependence.units import SamplingPlan, assign_key_units
from sievework.errors import InputError
from sievework.execution.executor import Rows
from sievework.reading.schema import SourceLayout
from sievework.settings.cleaning import CleaningSettings
from sievework.settings.dependence import DependenceSettings

MAX_TIME_COLUMNS = 5
KEY_NOTE = "It identifies the subject of a row, so it defines the sampling unit."


class FieldColumns(Protocol):
    """The raw strings of a table, by column index."""

    def __getitem__(self, column_index: int, /) -> pa.Array: ...


def require_dependence_columns(layout: SourceLayout, dependence: DependenceSettings) -> None:
    names = [column.name for column in layout.columns]
    for setting, value in dependence:
        for name in _list_named_columns(value):
            if layout.label and name == layout.label.name:
                raise InputError(f"dependence.{setting} names the label, {name!r}. Name another column.")
            if name not in names:
                raise InputError(f"dependence.{setting} names {describe_unknown_column(name, names)}")


def _list_named_columns(value: str | tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(value, tuple):
        return tuple(dict.fromkeys(value))
    return () if value in ("auto", "none") else (value,)


def decide_sampling_unit(
    plan: CleaningPlan,
    raw_columns: FieldColumns,
    series: SampleSeries,
    settings: CleaningSettings,
    dependence: DependenceSettings,
) -> CleaningPlan:
    """`plan` with its subject key and time blocks. `raw_columns` and `series` are the sample's labelled rows."""
    plan = _decide_subject_key(plan, raw_columns, series, settings, dependence.group_column)
    sampling = plan.sampling
    subjects = None
    if key_columns := [column for column in plan.published_columns if column.name in sampling.key_columns]:
        keys = [parse_column(column, raw_columns[column.index]) for column in key_columns]
        subjects = assign_key_units(keys, series.sample.values)
    for name, times in _iterate_time_candidates(plan, raw_columns, dependence.time_column):
        edges = () if name in sampling.key_columns else plan_time_blocks(name, times, series, subjects)
        if edges and (sampling.time_column is None or len(edges) < len(sampling.block_edges)):
            sampling = SamplingPlan(key_columns=sampling.key_columns, time_column=name, block_edges=edges)
    return plan.model_copy(update={"sampling": sampling})


def _decide_subject_key(
    plan: CleaningPlan,
    raw_columns: FieldColumns,
    series: SampleSeries,
    settings: CleaningSettings,
    group_column: str | tuple[str, ...],
) -> CleaningPlan:
    """A single named key is no feature. A detected key, or a part of a key, stays one unless it is an identifier."""
    candidates = _iterate_key_candidates(plan, raw_columns, series)
    key_names = identifiers = _list_named_columns(group_column)
    if group_column == "auto":
        allowed = {name: keys for name, keys in candidates if settings.get_overrides(name).type != "number"}
        if key := find_subject_key(allowed, series):
            key_names = (key.name,)
            identifiers = key_names if key.is_identifier else ()
    elif len(key_names) > 1:
        identifiers = tuple(name for name, keys in candidates if name in key_names and is_identifier(name, keys))
    columns = []
    for column in plan.columns:
        is_feature = column.feature and (column.name not in identifiers or settings.get_overrides(column.name).keep)
        columns.append(_drop_key(column) if column.name in key_names and not is_feature else column)
    return plan.model_copy(update={"columns": tuple(columns), "sampling": SamplingPlan(key_columns=key_names)})


def detect_unkeyed_dependence(
    encoded_rows: Rows, sample_rows: pa.Table, series: SampleSeries, duplicate_count: int
) -> SamplingPlan:
    """The plan for rows without a key or time blocks. `sample_rows` and `series` are the same encoded sample."""
    if detect_copies(encoded_rows, sample_rows, series.schema, duplicate_count):
        return SamplingPlan(has_copies=True)
    return SamplingPlan(
        warning=clusters.WARNING if clusters.detect_label_clusters(series.schema, series.sample) else None
    )


def _drop_key(column: ColumnDecision) -> ColumnDecision:
    remedy = f"To keep it as a feature too, set cleaning.columns.{column.name}.keep=true."
    updates = {"feature": None, "drop_reason": column.drop_reason or "identifier", "notes": (KEY_NOTE, remedy)}
    return column.model_copy(update=updates)


def _iterate_key_candidates(
    plan: CleaningPlan, raw_columns: FieldColumns, series: SampleSeries
) -> Iterator[tuple[str, pa.Array]]:
    """The columns of strings or integers, dropped ones included."""
    feature_indices = {column.name: index for index, column in enumerate(plan.feature_columns)}
    for column in plan.columns:
        if column.parser.type == "category":
            states = column.feature.states if column.feature else ()
            min_state_count = MIN_SUBJECTS if OTHER in states else get_min_key_count(column.name)
            if column.feature is None or len(states) >= min_state_count:
                yield column.name, parse_column(column, raw_columns[column.index])
        elif column.parser.type == "number" and column.feature is None:
            yield column.name, parse_column(column.to_key_column(), raw_columns[column.index])
        elif column.parser.type == "number" and column.is_integer:
            numbers = series.sample.values[:, feature_indices[column.name]]
            yield column.name, pa.array(numbers, from_pandas=True).cast(pa.int64())


def _iterate_time_candidates(
    plan: CleaningPlan, raw_columns: FieldColumns, time_column: str
) -> Iterator[tuple[str, np.ndarray]]:
    if time_column == "auto":
        columns = [
            column
            for column in plan.columns
            if column.parser.type != "category" and is_time_column(column.name, column.parser.type != "number")
        ]
    else:
        columns = [column for column in plan.columns if column.name == time_column != "none"]
    for column in columns[:MAX_TIME_COLUMNS]:
        if column.parser.type == "category":
            raise InputError(
                f"dependence.time_column names {column.name!r}, which was not read as dates or numbers. "
                f"Set cleaning.columns.{column.name}.type=date, and do not set its keep to false."
            )
        times = column.parser.parse_numeric(raw_columns[column.index]).numbers
        if time_column != "auto" or len(np.unique(times)) >= MIN_DISTINCT_TIMES:
            yield column.name, times
