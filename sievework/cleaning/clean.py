"""Runs the cleaning passes in order: sample, column statistics, typed rows, encoding, totals and the unit sample."""

from functools import partial
from operator import itemgetter

import pyarrow as pa

from sievework.cleaning.checks.drift import compute_profile
from sievework.cleaning.checks.leakage import measure_leakage
from sievework.cleaning.cleaning_plan import CleaningPlan, build_schema, build_table_schema
from sievework.cleaning.encoding import baskets
from sievework.cleaning.encoding.item_counts import count_totals
from sievework.cleaning.encoding.items import compute_item_ids, list_item_names
from sievework.cleaning.encoding.rows import drop_typed_column, encode_rows, parse_rows
from sievework.cleaning.inference.column_decisions import decide_columns, require_known_columns
from sievework.cleaning.inference.labels import LabelEncoding, infer_label_encoding, select_labelled_rows
from sievework.cleaning.inference.numeric_target import infer_numeric_target
from sievework.cleaning.inference.sampling import RawSample, sample_raw_rows
from sievework.cleaning.inference.value_counts import RawColumns
from sievework.cleaning.parsing.normalization import describe_variants
from sievework.cleaning.result import CleanDataset, ItemSource
from sievework.cleaning.sampling_unit import (
    apply_sampling,
    decide_sampling_unit,
    detect_unkeyed_dependence,
    require_dependence_columns,
)
from sievework.dataset import Dataset, Schema, to_encoded_batch
from sievework.dependence.copies import append_copy_units, detect_copies
from sievework.dependence.series import SampleSeries
from sievework.dependence.units import SamplingPlan, sample_units
from sievework.errors import InputError
from sievework.execution.executor import Executor, Rows, collect_table, is_local, select_columns
from sievework.reading.schema import SourceLayout
from sievework.settings.cleaning import CleaningSettings
from sievework.settings.dependence import DependenceSettings
from sievework.utils.formatting import quote_examples

DEFAULT_DEPENDENCE = DependenceSettings()
TYPICAL_BASKET_LENGTH = 30
LOCAL_EXECUTOR = Executor()


def clean_rows(
    raw_rows: Rows,
    layout: SourceLayout,
    row_count: int,
    settings: CleaningSettings,
    executor: Executor = LOCAL_EXECUTOR,
    dependence: DependenceSettings = DEFAULT_DEPENDENCE,
) -> CleanDataset:
    """Clean `row_count` rows in RAW_SCHEMA. They are read three times, or once if the sample holds them all."""
    require_known_columns(layout, settings)
    require_dependence_columns(layout, dependence)
    column_count = len(layout.columns) if layout.kind == "table" else TYPICAL_BASKET_LENGTH
    sample = sample_raw_rows(raw_rows, row_count, column_count)
    if not sample.total_row_count:
        raise InputError("The data set has no rows.")
    label = infer_label(raw_rows, layout, sample, settings)
    if layout.kind == "baskets":
        return _clean_baskets(raw_rows, sample, label, settings, executor, dependence)
    return _clean_table(raw_rows, layout, sample, label, settings, executor, dependence)


def infer_label(
    raw_rows: Rows, layout: SourceLayout, sample: RawSample, settings: CleaningSettings
) -> LabelEncoding | None:
    if layout.label is None:
        return None
    numeric_target = infer_numeric_target(raw_rows, layout, sample, settings)
    return numeric_target or infer_label_encoding(layout.label, sample.label_counts, settings)


def _clean_table(
    raw_rows: Rows,
    layout: SourceLayout,
    sample: RawSample,
    label: LabelEncoding | None,
    settings: CleaningSettings,
    executor: Executor,
    dependence: DependenceSettings,
) -> CleanDataset:
    sample_rows, row_count = pa.table(sample.rows), sample.count_labelled_rows(label)
    columns = decide_columns(sample_rows if sample.is_complete else raw_rows, layout, sample, label, settings)
    plan = CleaningPlan(label=label, columns=columns)
    schema, typed, encoded = _encode_sample(sample_rows, plan, row_count)
    series = SampleSeries(schema, to_encoded_batch(encoded, len(schema.features)))
    raw_columns = RawColumns(select_labelled_rows(sample.rows, label)[0], len(columns))
    plan = decide_sampling_unit(plan, raw_columns, series, settings, dependence)
    if plan.sampling.unit_fields:
        schema, typed, encoded = _encode_sample(sample_rows, plan, row_count)
    sample_batch = to_encoded_batch(encoded, len(schema.features))

    if _can_persist_sample(raw_rows, sample, executor):
        typed_rows, encoded_rows = executor.persist(typed), encoded
    else:
        typed_rows = executor.persist(parse_rows(raw_rows, plan, plan.published_columns))
        encoded_rows = executor.persist(encode_rows(typed_rows, plan))
    if (key_name := plan.sampling.key_column) is not None and settings.get_overrides(key_name).keep is False:
        typed_rows = executor.persist(drop_typed_column(typed_rows, key_name))
    names, all_rows = list_item_names(schema), encoded if sample.is_complete else encoded_rows
    count = partial(
        count_totals,
        row_count=row_count,
        item_count=len(names),
        class_count=len(schema.classes),
        get_items=partial(compute_item_ids, schema=schema),
    )
    totals, sampling = count(all_rows), plan.sampling
    if dependence.group_column == "auto" and not sampling.unit_fields:
        sampling = detect_unkeyed_dependence(all_rows, encoded, series, totals.duplicate_count)
        if sampling.has_copies:
            encoded_rows = append_copy_units(encoded_rows)
            all_rows = append_copy_units(encoded) if sample.is_complete else encoded_rows
    schema, unit_sample = apply_sampling(schema, sampling), None
    if sampling.has_copies or is_local(encoded_rows):
        encoded_rows = executor.persist(encoded_rows)
    if sampling.unit_fields:
        unit_rows = executor.persist(sample_units(all_rows if sample.is_complete else encoded_rows, sampling))
        unit_totals = count(unit_rows)
        unit_sample = ItemSource(
            Dataset(schema.with_label_counts(unit_totals.label_counts), unit_rows), unit_totals.item_counts, None
        )
    return CleanDataset(
        dataset=Dataset(schema, encoded_rows, unit_sample.dataset if unit_sample else None),
        typed_rows=typed_rows,
        plan=plan.model_copy(update={"sampling": sampling}),
        item_counts=dict(zip(names, totals.item_counts.tolist(), strict=True)),
        unlabelled_row_count=sample.total_row_count - row_count,
        duplicate_row_count=totals.duplicate_count,
        leakage=measure_leakage(schema, sample_batch),
        profile=compute_profile(schema, sample_batch),
        unit_sample=unit_sample,
    )


def _encode_sample(sample_rows: pa.Table, plan: CleaningPlan, row_count: int) -> tuple[Schema, pa.Table, pa.Table]:
    """The schema of all `row_count` rows, and the sample's typed and encoded rows."""
    schema = build_table_schema(plan, row_count)
    typed = collect_table(parse_rows(sample_rows, plan, plan.published_columns))
    return schema, typed, collect_table(encode_rows(typed, plan))


def _clean_baskets(
    raw_rows: Rows,
    sample: RawSample,
    label: LabelEncoding | None,
    settings: CleaningSettings,
    executor: Executor,
    dependence: DependenceSettings,
) -> CleanDataset:
    sample_rows, row_count = pa.table(sample.rows), sample.count_labelled_rows(label)
    names, variants, markers = baskets.collect_item_names(
        sample_rows if sample.is_complete else raw_rows, label, settings
    )
    sample_transactions = collect_table(baskets.encode_baskets(sample_rows, label, names, variants))
    transactions: Rows = sample_transactions
    if not _can_persist_sample(raw_rows, sample, executor):
        transactions = executor.persist(baskets.encode_baskets(raw_rows, label, names, variants))
    all_rows = sample_transactions if sample.is_complete else transactions
    count = partial(
        count_totals,
        row_count=row_count,
        item_count=len(names),
        class_count=len(label.class_counts) if label else 0,
        get_items=itemgetter("items"),
    )
    totals = count(all_rows)
    features = baskets.build_presence_features(names, totals.item_counts, row_count, label, settings.basket_features)
    schema = build_schema(row_count, features.values(), label)
    encode_presence = partial(baskets.encode_presence, feature_items=list(features), item_count=len(names))
    sample_batch = to_encoded_batch(collect_table(encode_presence(sample_transactions)), len(features))
    is_checked = dependence.group_column == "auto"
    sampling = SamplingPlan(
        has_copies=is_checked and detect_copies(all_rows, sample_transactions, schema, totals.duplicate_count)
    )
    schema, unit_sample = apply_sampling(schema, sampling), None
    if sampling.has_copies:
        unit_rows = executor.persist(sample_units(append_copy_units(all_rows), sampling))
        unit_totals = count(unit_rows)
        unit_sample = ItemSource(
            Dataset(schema.with_label_counts(unit_totals.label_counts), executor.persist(encode_presence(unit_rows))),
            unit_totals.item_counts,
            executor.persist(select_columns(unit_rows, sample_transactions.column_names)),
        )
    encoded = encode_presence(append_copy_units(transactions) if sampling.has_copies else transactions)
    note = f"Complexity, trees and the network use the {len(features)} most frequent of the {len(names):,} items."
    return CleanDataset(
        dataset=Dataset(schema, executor.persist(encoded), unit_sample.dataset if unit_sample else None),
        typed_rows=executor.persist(baskets.decode_baskets(transactions, label, names)),
        plan=CleaningPlan(label=label, columns=(), sampling=sampling),
        item_counts=dict(zip(names, totals.item_counts.tolist(), strict=True)),
        unlabelled_row_count=sample.total_row_count - row_count,
        duplicate_row_count=totals.duplicate_count,
        leakage=measure_leakage(schema, sample_batch),
        profile=compute_profile(schema, sample_batch),
        baskets=executor.persist(transactions) if is_local(transactions) else transactions,
        notes=(
            *describe_variants(variants),
            *([f"{quote_examples(markers)} means missing, and is not an item."] if markers else []),
            *([note] if len(features) < len(names) else []),
        ),
        unit_sample=unit_sample,
    )


def _can_persist_sample(raw_rows: Rows, sample: RawSample, executor: Executor) -> bool:
    """Whether the converted sample is the result. Otherwise distributed rows stay distributed."""
    return sample.is_complete and (is_local(raw_rows) or executor.store_rows is not None)
