"""Infers each column's parser: its missing markers, decimal mark and unit."""

from collections.abc import Iterable, Sequence

import numpy as np

from sievework.cleaning.inference.column_values import ColumnValues, StringColumn
from sievework.cleaning.inference.date_inference import detect_date_order, infer_date_parser
from sievework.cleaning.inference.type_inference import ColumnSample, infer_column_type
from sievework.cleaning.parsing.durations import detect_short_clock, parse_durations
from sievework.cleaning.parsing.normalization import select_missing_markers
from sievework.cleaning.parsing.parsers import ColumnParser, InferredParser
from sievework.errors import InputError
from sievework.reading.schema import SourceLayout
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.arrow_text import match_pattern
from sievework.utils.formatting import quote_examples
from sievework.utils.value_syntax import MISSING_MARKERS, OTHER_MARK, PLACEHOLDERS, DecimalMark

MARK_NAMES = {".": "point", ",": "comma"}
SECONDS_BY_UNIT = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
VALID_WITH_EITHER_MARK = r"[^.]*|[+-]?[1-9]\d?\d?\.\d{3}"  # among float literals
NUMBER_COLUMN_PARSER = InferredParser(
    ColumnParser(type="number", missing_markers=(*MISSING_MARKERS, *PLACEHOLDERS), try_fast_path=True)
)


def infer_parsers(
    layout: SourceLayout, sample: Sequence[ColumnValues], settings: CleaningSettings
) -> list[InferredParser]:
    """An ambiguous column takes the decimal mark or date order of the other columns, if those agree."""
    columns = {
        index: ColumnSample(source, values, settings)
        for index, (source, values) in enumerate(zip(layout.columns, sample, strict=True))
        if isinstance(values, StringColumn)
    }
    types = {column: infer_column_type(column) for column in columns.values()}
    table_mark = _find_consensus(_detect_decimal_mark(column) for column in types if types[column] == "number")
    table_order = _find_consensus(detect_date_order(column) for column in types if types[column] == "date")
    infer_by_type = {
        "number": lambda column: _infer_number_parser(column, table_mark, layout.delimiter),
        "date": lambda column: infer_date_parser(column, table_order),
        "duration": _infer_duration_parser,
        "category": _infer_category_parser,
    }
    return [
        _add_source_messages(column, infer_by_type[types[column]](column)) if column else NUMBER_COLUMN_PARSER
        for column in map(columns.get, range(len(sample)))
    ]


def _add_source_messages(column: ColumnSample, inferred: InferredParser) -> InferredParser:
    """Name the missing markers that occur, and a type that differs from the catalog's."""
    parser, notes, warnings = inferred
    if markers := sorted(marker for marker in column.observed_markers if marker.lower() in parser.missing_markers):
        notes += (f"{quote_examples(markers)} means missing.",)
    kind, is_inferred = column.source.kind, column.overrides.type is None and column.overrides.keep is not False
    if (
        column.source.is_from_catalog
        and is_inferred
        and len(column.values)
        and {kind, parser.type} == {"number", "category"}
    ):
        warnings += (
            f"The source's metadata calls it a {kind}, but its values are read as a {parser.type}. "
            f"cleaning.columns.{column.name}.type={kind} overrides this.",
        )
    return InferredParser(parser, notes, warnings)


def _find_consensus[Vote](votes: Iterable[Vote | None]) -> Vote | None:
    distinct = {vote for vote in votes if vote}
    return distinct.pop() if len(distinct) == 1 else None


def _infer_category_parser(column: ColumnSample) -> InferredParser:
    distinct = column.strings.values
    markers = select_missing_markers(
        column.source, distinct.to_pylist() if len(distinct) <= 1_000 else (), column.settings
    )
    notes, warnings = [], []
    if "na" in column.missing_markers and "na" not in markers:
        notes.append("NA is read as a code like the others, not as missing.")
    if (
        not (column.overrides.type or column.source.kind)
        and len(distinct) > 2 * column.settings.max_levels
        and column.count_rows(column.is_number) > column.count_rows(~column.is_number) > 0
    ):
        warnings.append(
            f"Most values are numbers, but too many are not ({column.format_examples(~column.is_number)}), so it is "
            f"read as a category. Set cleaning.columns.{column.name}.type=number to read those as missing."
        )
    return InferredParser(ColumnParser(type="category", missing_markers=markers), tuple(notes), tuple(warnings))


def _infer_duration_parser(column: ColumnSample) -> InferredParser:
    """The unit is the largest that the median reaches."""
    short_clock = detect_short_clock(column.values)
    seconds = parse_durations(column.values, short_clock)
    median = np.nanmedian(np.abs(seconds)) if not np.isnan(seconds).all() else 0
    unit = next((unit for unit, size in SECONDS_BY_UNIT.items() if median >= size), "seconds")
    parser = ColumnParser(
        type="number",
        missing_markers=column.missing_markers,
        seconds_per_unit=SECONDS_BY_UNIT[unit],
        short_clock=short_clock,
    )
    clock_note = f", and two fields are {short_clock}" if match_pattern(column.values, r"\d+:[\d.]+").any() else ""
    return InferredParser(parser, (f"Times are read as numbers of {unit}{clock_note}.",))


def _detect_decimal_mark(column: ColumnSample) -> DecimalMark | None:
    """The mark that most of the unambiguous values have, or None if there are no such values."""
    if column.source.has_typed_numbers:
        return None  # they say nothing about how the text columns are written
    if column.has_only_float_literals:
        return None if match_pattern(column.values, VALID_WITH_EITHER_MARK).all() else "."
    point_count, comma_count = (column.count_rows(column.matches.is_valid_only_with(mark)) for mark in OTHER_MARK)
    return None if point_count == comma_count == 0 else "." if point_count >= comma_count else ","


def _infer_number_parser(column: ColumnSample, table_mark: DecimalMark | None, delimiter: str | None) -> InferredParser:
    column.require_parsable_value(column.is_number, "number")
    mark: DecimalMark | None = "." if column.source.has_typed_numbers else None
    mark = mark or column.overrides.decimal or column.settings.decimal or _detect_decimal_mark(column)
    mark = mark or _resolve_ambiguous_mark(column, table_mark, delimiter)
    is_literal = mark == "." and column.has_only_float_literals
    try_fast_path = is_literal and not column.observed_markers
    parser = ColumnParser(
        type="number",
        missing_markers=column.missing_markers,
        decimal=mark,
        unit_factors=column.units.factors,
        prefix=column.prefix,
        try_fast_path=try_fast_path,
    )
    if is_literal:
        return InferredParser(parser)
    notes, warnings = [], []
    if (has_separator := match_pattern(column.values, ".*,.*") | column.matches.is_ambiguous(".")).any():
        notes.append(
            f"The decimal mark in {column.format_examples(has_separator)} is taken to be a {MARK_NAMES[mark]}."
        )
    if (has_other_mark := column.matches.is_valid_only_with(OTHER_MARK[mark])).any():
        examples = column.format_examples(has_other_mark)
        warnings.append(f"Unlike the rest, {examples} is read with a decimal {MARK_NAMES[OTHER_MARK[mark]]}.")
    factors, target, _ = column.units
    if target or column.prefix:
        notes.append(f"Numbers are read in {target or column.prefix!r}.")
    if (is_marked := column.matches.is_marked & column.is_number).any():
        notes.append(f"Numbers with a marker keep their rank: {column.format_examples(is_marked)}.")
    if converted := [f"{unit or 'no unit'} × {factor:.10g}" for unit, factor in factors.items() if factor != 1]:
        warnings.append(
            f"It mixes scales, which are converted{f' to {target!r}' if target else ''}: {', '.join(converted)}."
        )
    return InferredParser(parser, tuple(notes), tuple(warnings))


def _resolve_ambiguous_mark(column: ColumnSample, table_mark: DecimalMark | None, delimiter: str | None) -> DecimalMark:
    """The mark of a column in which every number is valid with either mark."""
    if column.has_only_float_literals and not match_pattern(column.values, r".*\..*").any():
        return table_mark or "."
    has_comma, has_point = column.matches.is_ambiguous(","), column.matches.is_ambiguous(".")
    if has_comma.any():
        # A file with decimal commas is not delimited by commas.
        mark = table_mark or ("." if delimiter == "," else None)
    elif not has_point.any():
        mark = table_mark or "."
    else:
        # 1.390 with 950 suggests a thousands separator: a fixed-precision format would have written 950.000.
        is_padded = (has_point & match_pattern(column.matches.stripped, ".*0")).any()
        is_grouped = is_padded and match_pattern(column.matches.stripped, r"[+-]?[1-9]\d{0,2}").any()
        if delimiter is not None:
            mark = table_mark or (None if delimiter == ";" or is_grouped else ".")
        else:
            # Numeric cells of a workbook or a typed file have a decimal point, even if its text cells do not.
            mark = None if is_grouped or (is_padded and table_mark == ",") else "."
    if mark is None:
        key = "cleaning.decimal" if delimiter else f"cleaning.columns.{column.name}.decimal"
        raise InputError(
            f"Column {column.name!r} is ambiguous: in {column.format_examples(has_comma | has_point)} the mark may "
            f"separate decimals or thousands. Set the decimal mark: --set '{key}=,' or --set '{key}=.'"
        )
    return mark
