"""Decides each column's treatment: first from the sample, then from the statistics of all rows."""

from difflib import get_close_matches

import numpy as np
import pyarrow as pa

from sievework.cleaning.features import OTHER, build_category_feature, build_number_feature, get_drop_reason
from sievework.cleaning.inference.cleaning_plan import ColumnDecision
from sievework.cleaning.inference.column_statistics import (
    CategoryStatistics,
    ColumnStatistics,
    NumberStatistics,
    compute_column_statistics,
)
from sievework.cleaning.inference.column_values import ColumnValues, NumberColumn, StringColumn
from sievework.cleaning.inference.identifiers import (
    detect_numeric_identifier,
    detect_string_identifier,
    is_identifier_name,
)
from sievework.cleaning.inference.labels import LabelEncoding, select_labeled_rows
from sievework.cleaning.inference.number_dates import detect_number_format
from sievework.cleaning.inference.parser_inference import infer_parsers
from sievework.cleaning.inference.sampling import RawSample
from sievework.cleaning.inference.shapes import list_shapes
from sievework.cleaning.parsing.normalization import (
    describe_variants,
    find_variants,
    merge_variant_counts,
    select_missing_markers,
)
from sievework.cleaning.parsing.parsers import ColumnParser, InferredParser
from sievework.cleaning.parsing.value_counts import ValueCounts, select_most_frequent
from sievework.dataset import Feature
from sievework.errors import InputError
from sievework.execution.executor import Rows
from sievework.reading.raw_columns import RawColumns
from sievework.reading.schema import SourceColumn, SourceLayout
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.arrow_text import is_number_type
from sievework.utils.binning import sort_numbers
from sievework.utils.formatting import format_count, quote_examples
from sievework.utils.unique_names import deduplicate_names
from sievework.utils.value_syntax import MISSING_MARKERS

MAX_CODED_CATEGORIES = 20_000  # with more distinct strings, those that are rarest in the sample share one code
MAX_EXACT_INTEGER = 2**53
COUNT_NOTE = "It is cleaning.count_column: each row is repeated that many times."
DROP_NOTES = {
    "empty": "No row has a value.",
    "constant": "Every row has the same value.",
    "identifier": "No value is shared by two rows.",
}


def decide_columns(
    raw_rows: Rows, layout: SourceLayout, sample: RawSample, label: LabelEncoding | None, settings: CleaningSettings
) -> tuple[ColumnDecision, ...]:
    column_count = len(layout.columns)
    raw_columns = RawColumns(select_labeled_rows(sample.rows, label)[0], column_count)
    values = [
        _read_sample(raw_columns.get_values(index), column.name, settings)
        for index, column in enumerate(layout.columns)
    ]
    row_count = sample.count_labeled_rows(label)
    decisions = [
        _decide_from_sample(index, layout.columns[index], inferred, values[index], sample.total_row_count, settings)
        for index, inferred in enumerate(infer_parsers(layout, values, settings))
    ]
    accumulators = {
        decision.index: _create_accumulator(decision.parser, values[decision.index])
        for decision in decisions
        if not decision.drop_reason
    }
    for index, statistics in compute_column_statistics(raw_rows, accumulators, label, column_count).items():
        if isinstance(statistics, NumberStatistics):
            decisions[index] = _decide_number(decisions[index], statistics, values[index], row_count, settings)
        else:
            column, value_counts = layout.columns[index], statistics.value_counts
            decisions[index] = _decide_category(decisions[index], value_counts, column, row_count, settings)
    return tuple(decisions)


def require_known_columns(layout: SourceLayout, settings: CleaningSettings) -> None:
    names = [column.name for column in (*layout.columns, layout.label) if column]
    for name in settings.columns:
        if name not in names:
            raise InputError(f"cleaning.columns names {describe_unknown_column(name, names)}")


def describe_unknown_column(name: str, names: list[str]) -> str:
    similar = get_close_matches(name, names, 1)
    hint = f"Did you mean {similar[0]!r}?" if similar else f"The columns are {quote_examples(names, 20) or 'none'}."
    return f"{name!r}, which is not a column of this data set. {hint}"


def _read_sample(values: pa.Array, name: str, settings: CleaningSettings) -> ColumnValues:
    """A frame's numbers are formatted only if a setting, their name or their magnitude can alter them."""
    has_settings = name in settings.columns or settings.missing != MISSING_MARKERS
    if is_number_type(values.type) and not has_settings and not is_identifier_name(name):
        numbers = sort_numbers(np.add(values.to_numpy(zero_copy_only=False), 0.0, dtype=np.float64))  # -0 becomes 0
        is_exact = len(numbers) and max(numbers[-1], -numbers[0]) < MAX_EXACT_INTEGER
        if is_exact and not detect_number_format(name, numbers):
            return NumberColumn(numbers)
    return StringColumn.from_strings(values)


def _decide_from_sample(
    index: int,
    column: SourceColumn,
    inferred: InferredParser,
    sample: ColumnValues,
    row_count: int,
    settings: CleaningSettings,
) -> ColumnDecision:
    """Select the parser, and drop the column if it is excluded or an identifier."""
    (parser, notes, warnings), name, overrides = inferred, column.name, settings.get_overrides(column.name)

    def drop_column(reason: str, note: str) -> ColumnDecision:
        remedy = () if overrides.keep is False else (f"To keep it, set cleaning.columns.{name}.keep=true.",)
        return ColumnDecision(name=name, index=index, parser=parser, drop_reason=reason, notes=(note, *remedy))

    if name == settings.count_column:
        return ColumnDecision(name=name, index=index, parser=parser, drop_reason="count", notes=(COUNT_NOTE,))
    if overrides.keep is False:
        return drop_column("by setting", f"cleaning.columns.{name}.keep is false.")
    if not overrides.keep:
        if column.role != "feature":
            reason = "identifier" if column.role == "id" else "not a feature"
            return drop_column(reason, f"The source declares its role as {column.role!r}.")
        if parser.type == "category":
            assert isinstance(sample, StringColumn)
            if note := detect_string_identifier(name, sample.select_present(parser.missing_markers)[1]):
                return drop_column("identifier", note)
        is_set_numeric = overrides.type or overrides.edges or overrides.bins
        if parser.type == "number" and not is_set_numeric and parser.has_plain_numbers:
            numbers = sample.parse_sorted(parser).numbers
            if note := detect_numeric_identifier(name, index, numbers, row_count):
                return drop_column("identifier", note)
            if column.kind is None and is_identifier_name(name) and not (numbers % 1).any():
                parser = ColumnParser(type="category", missing_markers=select_missing_markers(column, (), settings))
                notes = ("It is named as an identifier and its values repeat, so they are read as categories.",)
    shapes = list_shapes(sample, parser)
    return ColumnDecision(name=name, index=index, parser=parser, shapes=shapes, notes=notes, warnings=warnings)


def _create_accumulator(parser: ColumnParser, sample: ColumnValues) -> ColumnStatistics:
    if parser.type != "category":
        return NumberStatistics(parser)
    assert isinstance(sample, StringColumn)
    counts = dict(zip(sample.values.to_pylist(), sample.counts.tolist(), strict=True))
    tracked = frozenset(select_most_frequent(counts, MAX_CODED_CATEGORIES))
    return CategoryStatistics(parser, ValueCounts(MAX_CODED_CATEGORIES, tracked))


def _decide_number(
    decision: ColumnDecision,
    statistics: NumberStatistics,
    sample: ColumnValues,
    row_count: int,
    settings: CleaningSettings,
) -> ColumnDecision:
    distribution = statistics.estimate_distribution(sample.parse_sorted(decision.parser).numbers, row_count)
    type_name, warnings = decision.parser.type, decision.warnings
    unit = None if type_name in ("number", "category") else type_name
    feature = build_number_feature(decision.name, distribution, settings, unit)
    if count := statistics.unparsable_count:
        examples = quote_examples(statistics.unparsable_examples)
        warnings += (f"Read as missing: {format_count(count, 'value')} not parsable as a {type_name} ({examples}).",)
    is_integer = statistics.is_integer and bool((np.abs(statistics.extremes) <= MAX_EXACT_INTEGER).all())
    return _finalize_decision(
        decision, feature, settings, is_integer=is_integer, unparsable_count=count, warnings=warnings
    )


def _decide_category(
    decision: ColumnDecision,
    value_counts: ValueCounts,
    column: SourceColumn,
    row_count: int,
    settings: CleaningSettings,
) -> ColumnDecision:
    name, raw_counts, overflow_count = decision.name, value_counts.counts, value_counts.overflow_count
    variants, value_names = find_variants(column, raw_counts, settings), column.value_names
    codes = sorted(merge_variant_counts(raw_counts, variants), key=lambda code: (code in value_names, code))
    category_by_code = dict(zip(codes, deduplicate_names(value_names.get(code, code) for code in codes), strict=True))
    categories = {value: category_by_code[variants.get(value, value)] for value in sorted(raw_counts)}
    counts = merge_variant_counts(raw_counts, categories)
    min_count, missing_count = 1 if settings.get_overrides(name).keep else 2, row_count - value_counts.total
    feature = build_category_feature(
        name, counts, missing_count, settings.max_categories, overflow_count, min_count, column.category_order
    )
    notes = (*decision.notes, *describe_variants(variants))
    if overflow_count or len(feature.states) < len(counts):
        notes += (
            f"All but the {len(feature.states) - 1} most frequent values are grouped as {OTHER}, except in findings.",
        )
    replacements = {value: category for value, category in categories.items() if value != category}
    return _finalize_decision(decision, feature, settings, replacements=replacements, notes=notes)


def _finalize_decision(
    decision: ColumnDecision, feature: Feature, settings: CleaningSettings, **updates: object
) -> ColumnDecision:
    """Attach `feature`, or drop the column if the feature is uninformative."""
    reason = None if settings.get_overrides(decision.name).keep and feature.states else get_drop_reason(feature)
    updates |= {"drop_reason": reason, "notes": (DROP_NOTES[reason],)} if reason else {"feature": feature}
    return decision.model_copy(update={**updates, "missing_count": feature.missing})
