"""Runs the cleaning passes on any input: sample, column statistics, encoding, totals and the sampling unit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from sievework.base_model import reject_settings
from sievework.cleaning.drift import compute_profile
from sievework.cleaning.duplicates import count_source_duplicates
from sievework.cleaning.encoding import baskets
from sievework.cleaning.encoding.item_counts import RowTotals, count_totals
from sievework.cleaning.encoding.items import list_item_names
from sievework.cleaning.encoding.rows import drop_typed_column, encode_raw_rows, encode_typed_rows, parse_rows
from sievework.cleaning.frequency_table import reject_frequency_table, repeat_rows
from sievework.cleaning.inference.calendar_features import decide_calendar_columns, list_local_time_columns
from sievework.cleaning.inference.cleaning_plan import CleaningPlan, build_schema, build_table_schema
from sievework.cleaning.inference.column_decisions import decide_columns, require_known_columns
from sievework.cleaning.inference.labels import LabelEncoding, infer_label_encoding, select_labeled_rows
from sievework.cleaning.inference.numeric_target import infer_numeric_target
from sievework.cleaning.inference.sampling import RawSample, sample_raw_rows
from sievework.cleaning.leakage import measure_leakage
from sievework.cleaning.result import CleanDataset, LocalTimes, Part
from sievework.cleaning.sampling_unit import (
    decide_sampling_unit,
    detect_unkeyed_dependence,
    require_dependence_columns,
)
from sievework.dataset import Dataset, Schema, to_encoded_batch
from sievework.dependence.copies import append_copy_units, detect_copies
from sievework.dependence.series import SampleSeries
from sievework.dependence.units import SamplingPlan
from sievework.errors import InputError
from sievework.execution.executor import (
    Executor,
    Rows,
    collect_table,
    distribute_table,
    get_spark,
    is_local,
)
from sievework.reading.raw_columns import RawColumns
from sievework.reading.records import validate_column_count
from sievework.reading.schema import SourceLayout
from sievework.settings.cleaning import CleaningSettings
from sievework.settings.dependence import DependenceSettings

DEFAULT_DEPENDENCE = DependenceSettings()
TYPICAL_BASKET_LENGTH = 30
LOCAL_EXECUTOR = Executor()
_BASKET_KEYS = {"missing", "merge_spellings", "basket_features", "count_column", "columns"}
_LABEL_KEYS = {"max_classes", "bins", "max_levels", "decimal", "date_order", "max_stray_share"}
_TABLE_KEYS = CleaningSettings.model_fields.keys() - {"basket_features", "max_classes"}


def clean_rows(
    raw_rows: Rows,
    layout: SourceLayout,
    row_count: int,
    settings: CleaningSettings,
    executor: Executor = LOCAL_EXECUTOR,
    dependence: DependenceSettings = DEFAULT_DEPENDENCE,
    parts: Part = Part.ALL,
) -> CleanDataset:
    """Clean `row_count` raw rows. They are read three times, or once if the sample holds them all."""
    validate_column_count(len(layout.columns), "The table")
    _reject_inapplicable_settings(settings, layout)
    require_known_columns(layout, settings)
    require_dependence_columns(layout, dependence)
    case_count = row_count
    if settings.count_column not in (None, "none"):
        raw_rows, case_count = repeat_rows(raw_rows, layout, settings)
        # The cases are independent, and the order of their rows is no evidence.
        dependence = dependence.model_copy(update={key: "none" for key, value in dependence if value == "auto"})
    sample = sample_raw_rows(raw_rows, case_count, len(layout.columns) or TYPICAL_BASKET_LENGTH)
    if not sample.total_row_count:
        raise InputError("The data set has no rows.")
    reject_frequency_table(sample.rows, layout, settings)
    label = None
    if layout.label:
        label = infer_numeric_target(raw_rows, layout, sample, settings)
        label = label or infer_label_encoding(layout.label, sample.label_counts, settings)
    run = _CleaningRun(raw_rows, layout, sample, label, settings, dependence, parts, executor)
    result = _clean_table(run) if layout.kind == "table" else _clean_baskets(run)
    return (
        result
        if case_count == row_count
        else replace(result, added_row_count=case_count - row_count, duplicate_row_count=0)
    )


def _reject_inapplicable_settings(settings: CleaningSettings, layout: SourceLayout) -> None:
    target, allowed_keys = ("a table", _TABLE_KEYS) if layout.kind == "table" else ("baskets", _BASKET_KEYS)
    reject_settings(settings, "cleaning", target, allowed_keys | _LABEL_KEYS)
    if layout.label is None:
        reject_settings(settings, "cleaning", f"{target} without a label", allowed_keys)


@dataclass(frozen=True)
class _CleaningRun:
    """What the passes after the sample share."""

    raw_rows: Rows
    layout: SourceLayout
    sample: RawSample
    label: LabelEncoding | None
    settings: CleaningSettings
    dependence: DependenceSettings
    parts: Part
    executor: Executor

    @property
    def rows(self) -> Rows:
        """All raw rows: on the driver if the sample holds them."""
        return pa.table(self.sample.rows) if self.sample.is_complete else self.raw_rows

    @property
    def row_count(self) -> int:
        return self.sample.count_labeled_rows(self.label)

    def persist_distributed(self, rows: Rows) -> Rows:
        """Rows that later passes read again. Local rows stay on the driver."""
        return rows if is_local(rows) else self.executor.persist(rows)

    def store_local(self, rows: Rows) -> Rows:
        """Move local rows of the result to the executor's store, or to Spark unless they are item lists."""
        if not is_local(rows):
            return rows
        if self.executor.store_rows:
            return self.executor.store_rows(rows)
        return distribute_table(rows, get_spark(self.raw_rows) or (None if self.layout.items else self.executor.spark))


class _EncodedRows(NamedTuple):
    """A table's encoded rows or the transactions of baskets, with the sampling unit decided."""

    schema: Schema
    plan: CleaningPlan
    rows: Rows  # local or persisted
    sample: pa.Table
    typed_rows: Rows | None
    item_names: list[str]
    totals: RowTotals
    encode_features: Callable[[Rows], Rows]  # from `rows` to those of a Dataset
    notes: tuple[str, ...] = ()


def _clean_table(run: _CleaningRun) -> CleanDataset:
    columns = decide_columns(run.rows, run.layout, run.sample, run.label, run.settings)
    plan = CleaningPlan(label=run.label, columns=columns)
    schema = build_table_schema(plan, run.row_count)
    typed_rows, sample = _encode_table(run, pa.table(run.sample.rows), plan, is_result=run.sample.is_complete)
    series = SampleSeries(schema, to_encoded_batch(sample, len(schema.features)))
    raw_columns = RawColumns(select_labeled_rows(run.sample.rows, run.label)[0], len(columns))
    calendar_columns = decide_calendar_columns(run.rows, plan, raw_columns, series.sample.values, run.settings)
    # Calendar features follow time by construction, so they are no evidence of dependence.
    plan = decide_sampling_unit(plan, raw_columns, series, run.settings, run.dependence)
    plan = plan.model_copy(update={"calendar_columns": calendar_columns})
    schema = build_table_schema(plan, run.row_count)
    has_new_columns = bool(plan.sampling.unit_fields or calendar_columns)
    rows: Rows = sample
    if has_new_columns or not run.sample.is_complete:
        typed_rows, rows = _encode_table(run, run.rows, plan, is_result=True)
    if has_new_columns:
        sample = rows if run.sample.is_complete else encode_raw_rows(pa.table(run.sample.rows), plan)
    for name in plan.sampling.key_columns:
        if typed_rows is not None and run.settings.get_overrides(name).keep is False:
            typed_rows = run.persist_distributed(drop_typed_column(typed_rows, name))

    item_names = list_item_names(schema) if Part.ITEMS in run.parts else []
    is_checked = run.dependence.group_column == "auto" and not plan.sampling.unit_fields
    totals = count_totals(rows, schema, len(item_names), with_duplicates=is_checked or Part.DIAGNOSTICS in run.parts)
    if is_checked:
        sampling = detect_unkeyed_dependence(rows, sample, series, totals.duplicate_count)
        plan = plan.model_copy(update={"sampling": sampling})
    if Part.DIAGNOSTICS in run.parts:
        duplicate_count = count_source_duplicates(run.rows, plan, run.row_count, totals.duplicate_count)
        totals = totals._replace(duplicate_count=duplicate_count)
    encoded = _EncodedRows(schema, plan, rows, sample, typed_rows, item_names, totals, lambda rows: rows)
    return replace(_build_result(run, encoded), local_times=_parse_local_times(run, plan, raw_columns))


def _parse_local_times(run: _CleaningRun, plan: CleaningPlan, sample_columns: RawColumns) -> LocalTimes | None:
    if not (run.label and Part.DIAGNOSTICS in run.parts and (columns := list_local_time_columns(plan, sample_columns))):
        return None
    rows = run.store_local(run.persist_distributed(parse_rows(run.rows, plan, columns)))
    return LocalTimes(rows, [column.name for column in columns])


def _encode_table(
    run: _CleaningRun, raw_rows: Rows, plan: CleaningPlan, *, is_result: bool
) -> tuple[Rows | None, Rows]:
    """The typed rows, if they are published, and the encoded rows."""
    if not (is_result and Part.DIAGNOSTICS in run.parts):
        return None, run.persist_distributed(encode_raw_rows(raw_rows, plan))
    typed_rows = run.persist_distributed(parse_rows(raw_rows, plan, plan.published_columns))
    return typed_rows, run.persist_distributed(encode_typed_rows(typed_rows, plan))


def _clean_baskets(run: _CleaningRun) -> CleanDataset:
    names, variants, notes = baskets.collect_item_names(run.rows, run.layout, run.label, run.settings)
    sample = collect_table(baskets.encode_baskets(pa.table(run.sample.rows), run.label, names, variants))
    rows: Rows = sample
    if not run.sample.is_complete:
        rows = run.persist_distributed(baskets.encode_baskets(run.rows, run.label, names, variants))
    schema = build_schema(run.row_count, (), run.label)
    is_checked = run.dependence.group_column == "auto" and Part.COPIES in run.parts
    totals = count_totals(rows, schema, len(names), with_duplicates=is_checked or Part.DIAGNOSTICS in run.parts)
    sampling = SamplingPlan(has_copies=is_checked and detect_copies(rows, sample, schema, totals.duplicate_count))
    plan = CleaningPlan(label=run.label, columns=(), sampling=sampling)
    typed_rows = None
    if Part.DIAGNOSTICS in run.parts:
        typed_rows = run.persist_distributed(baskets.decode_baskets(rows, run.label, names))
    encoded = _EncodedRows(schema, plan, rows, sample, typed_rows, names, totals, lambda rows: rows, notes)
    if Part.FEATURES in run.parts:
        limit = run.settings.basket_features
        features = baskets.build_presence_features(names, totals.item_counts, run.row_count, run.label, limit)
        note = f"Complexity, trees and the network use the {len(features)} most frequent of the {len(names):,} items."
        encoded = encoded._replace(
            schema=build_schema(run.row_count, features.values(), run.label),
            encode_features=partial(baskets.encode_presence, feature_items=list(features), item_count=len(names)),
            notes=(*notes, note) if len(features) < len(names) else notes,
        )
    return _build_result(run, encoded)


def _build_result(run: _CleaningRun, encoded: _EncodedRows) -> CleanDataset:
    sampling = encoded.plan.sampling
    rows = run.persist_distributed(append_copy_units(encoded.rows)) if sampling.has_copies else encoded.rows
    schema = encoded.schema.model_copy(update={"design": sampling.build_design(rows, run.row_count)})
    feature_rows = encoded.encode_features(rows)
    if feature_rows is not rows:
        feature_rows = run.persist_distributed(feature_rows)
    leakage, profile = {}, {}
    if Part.DIAGNOSTICS in run.parts:
        sample = to_encoded_batch(collect_table(encoded.encode_features(encoded.sample)), len(schema.features))
        leakage = measure_leakage(schema, sample)
        profile = compute_profile(schema, sample)
    return CleanDataset(
        dataset=Dataset(schema, run.store_local(feature_rows)),
        typed_rows=None if encoded.typed_rows is None else run.store_local(encoded.typed_rows),
        plan=encoded.plan,
        item_counts=dict(zip(encoded.item_names, encoded.totals.item_counts.tolist(), strict=True)),
        unlabeled_row_count=run.sample.total_row_count - run.row_count,
        duplicate_row_count=encoded.totals.duplicate_count,
        leakage=leakage,
        profile=profile,
        baskets=run.store_local(rows) if run.layout.kind == "baskets" else None,
        notes=encoded.notes,
    )
