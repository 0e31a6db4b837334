"""Infers how a column's dates are read: their order, the century of two-digit years, and placeholders."""

import numpy as np

from sievework.cleaning.inference.number_dates import BIRTH_NAME
from sievework.cleaning.inference.type_inference import ColumnSample
from sievework.cleaning.parsing.dates import SECONDS_PER_DAY, DateOrder, extract_short_years
from sievework.cleaning.parsing.parsers import ColumnParser, InferredParser
from sievework.errors import InputError
from sievework.utils.column_names import normalize_name

FIRST_START_YEAR = 1930  # as in spreadsheets, a span of two-digit years starts in 1930 to 2029
MAX_YEAR, MAX_BIRTH_YEAR = 2068, 2029
UNDISPUTED_YEARS = range(1969, 2030)  # spreadsheets and strptime give these the same century


def detect_date_order(column: ColumnSample) -> DateOrder | None:
    """The order in which more rows are valid dates, or None for a tie."""
    day_first, month_first = (column.count_rows(~np.isnan(seconds)) for seconds in column.seconds_by_order.values())
    return None if day_first == month_first else "day_first" if day_first > month_first else "month_first"


def infer_date_parser(column: ColumnSample, table_order: DateOrder | None) -> InferredParser:
    day_first, month_first = column.seconds_by_order.values()
    is_date, date_format = ~np.isnan(day_first) | ~np.isnan(month_first), column.source.date_format
    if date_format and len(is_date) and not is_date.any():
        raise InputError(
            f"No value of column {column.name!r} has its declared date format, {date_format}: "
            f"{column.format_examples(~is_date)}. Correct the format, "
            f"or set cleaning.columns.{column.name}.type=category."
        )
    column.require_parsable_value(is_date, "date")
    depends_on_order = is_date & (day_first != month_first)
    order = column.overrides.date_order or column.settings.date_order or detect_date_order(column) or table_order
    if order is None and depends_on_order.any():
        raise InputError(
            f"Column {column.name!r} is ambiguous: in {column.format_examples(depends_on_order)} the day or the month "
            "may come first. Use --set cleaning.date_order=day_first or --set cleaning.date_order=month_first"
        )
    order = order or "day_first"
    notes = [f"Dates are read {order.replace('_', ' ')}."] if depends_on_order.any() else []
    if column.number_date_format:
        notes.append(
            f"Numbers are read as dates ({date_format}). cleaning.columns.{column.name}.type=number overrides this."
        )
    warnings: list[str] = []
    short_years = extract_short_years(column.values.filter(is_date), date_format)
    first_year = column.overrides.first_year or _select_first_year(short_years, column.name)
    if len(short_years):
        years = first_year + (short_years - first_year) % 100
        is_undisputed = column.overrides.first_year or all(year in UNDISPUTED_YEARS for year in years.tolist())
        (notes if is_undisputed else warnings).append(
            f"Two-digit years are read as {years.min()} to {years.max()}. "
            f"cleaning.columns.{column.name}.first_year sets the first of the 100 years that they can mean."
        )
    if column.placeholder_dates:
        warnings.append(column.describe_placeholder_dates())
    has_time = np.nansum(column.seconds_by_order[order] % SECONDS_PER_DAY) > 0
    parser = ColumnParser(
        type="timestamp" if has_time else "date",
        missing_markers=column.missing_markers,
        date_order=order,
        date_format=date_format,
        first_year=first_year,
        time_zone=column.source.time_zone,
    )
    return InferredParser(parser, tuple(notes), tuple(warnings))


def _select_first_year(short_years: np.ndarray, name: str) -> int:
    """The first year of a century that holds the sorted `short_years` in one span, with equal margins."""
    if not len(short_years):
        return UNDISPUTED_YEARS[0]
    starts = np.sort(FIRST_START_YEAR + (short_years - FIRST_START_YEAR) % 100)
    gaps = np.diff(starts, prepend=starts[-1] - 100)
    start, gap = int(starts[gaps.argmax()]), int(gaps.max())
    if start + 100 - gap > (MAX_BIRTH_YEAR if BIRTH_NAME.search(normalize_name(name)) else MAX_YEAR):
        start -= 100
    return start - (gap - 1) // 2
