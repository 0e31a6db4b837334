"""Dates and timestamps as seconds since 1970."""

from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.parsing.value_counts import substitute_values
from sievework.utils.arrow_text import match_pattern

type DateOrder = Literal["day_first", "month_first"]
SECONDS_PER_DAY = 86_400

YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
YEAR_LAST = r"\d\d?[-/]\d\d?[-/](?:\d{4}|\d\d)"
DOTTED = r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"  # always day first
NAMED_MONTH = r"(?:\d\d?[- ][A-Za-z]{3,9}[- ]|[A-Za-z]{3,9} \d\d?,? )(?:\d{4}|\d\d)"
MONTH = r"\d{4}-\d\d|[A-Za-z]{3,9}[- ]\d{4}"
WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? "
TIME = r"(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm]| ?[+-]\d\d(?::?\d\d)?|Z| UTC| GMT)?)?"
FIELDS = r"^(?P<a>\w+).(?P<b>\w+),?.(?P<c>\d+)[ T]?(?P<time>[\d:]*)[.\d]* ?(?P<offset>[-+\d:]*)"
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {key: str(month) for month, name in enumerate(MONTH_NAMES.split(), 1) for key in (name, name[:3])}
POSIX_FIRST_YEAR = 1969
# As a `date_format`, these count from an epoch: the seconds in one unit, and the count on 1 January 1970.
EPOCH_FORMATS = {"serial": (SECONDS_PER_DAY, 25_569), "unix": (1, 0), "unix_ms": (1e-3, 0)}
FORMATS_BY_DIGITS = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
MAX_SECONDS = 2**37  # since 1970; within years of four digits
UNSIGNED_NUMBER = r"\d+(?:[.,]\d+)?(?:e\+?\d\d?)?"


def is_date_like(strings: pa.Array) -> np.ndarray:
    return match_pattern(strings, f"(?:{WEEKDAY})?(?:{YEAR_FIRST}|{YEAR_LAST}|{DOTTED}|{NAMED_MONTH}){TIME}|{MONTH}")


def extract_short_years(dates: pa.Array, date_format: str | None) -> np.ndarray:
    """The distinct two-digit years of `dates`, which are all valid."""
    first, _, third, _, _ = _split_fields(_rewrite_declared(dates, date_format))
    years = third.filter(match_pattern(third, r"\d\d") & ~match_pattern(first, r"\d{4}")).unique()
    return years.cast(pa.int64()).to_numpy()


def parse_dates(
    strings: pa.Array, order: DateOrder, first_year: int = POSIX_FIRST_YEAR, date_format: str | None = None
) -> np.ndarray:
    """Seconds in UTC, or NaN where a string is not a valid date in `date_format`, or else in `order`."""
    import pandas as pd

    strings = _rewrite_declared(strings, date_format)
    seconds, is_date = np.full(len(strings), np.nan), is_date_like(strings)
    strings = strings.filter(is_date)
    with suppress(pa.ArrowInvalid):  # Arrow parses ISO 8601 without an offset many times faster
        seconds[is_date] = strings.cast(pa.timestamp("s")).cast(pa.int64())
        return seconds
    # format="mixed" is 15 times slower, swaps day and month where `order` fails, and reads 01/04/70 as 2070.
    timestamps = pd.to_datetime(
        _rewrite_as_iso(strings, order, first_year), format="ISO8601", errors="coerce", utc=True
    )
    parsed = (timestamps - pd.Timestamp(0, unit="s", tz="UTC")).total_seconds().to_numpy()
    if (has_meridiem := match_pattern(strings, "(?i).*[ap]m")).any():
        hour, is_pm = parsed // 3600 % 24, match_pattern(strings, "(?i).*pm")
        shift_hours = np.where((hour >= 1) & (hour <= 12), 12 * is_pm - 12 * (hour == 12), np.nan)
        parsed = parsed + 3600 * np.where(has_meridiem, shift_hours, 0)
    seconds[is_date] = parsed
    return seconds


def _rewrite_declared(strings: pa.Array, date_format: str | None) -> pa.Array:
    """Convert from `date_format` to a form that has one order. A two-digit year stays one, for the century rule."""
    if date_format is None:
        return strings
    if date_format in (*EPOCH_FORMATS, *FORMATS_BY_DIGITS.values()):
        return _rewrite_numbers(strings, date_format)
    return _rewrite_formatted(strings, date_format)


def parse_unsigned_numbers(strings: pa.Array) -> np.ndarray:
    """NaN where a string is not a plain number."""
    numbers = pc.replace_substring(pc.if_else(match_pattern(strings, UNSIGNED_NUMBER), strings, None), ",", ".")
    return numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _rewrite_numbers(strings: pa.Array, date_format: str) -> pa.Array:
    """Other strings are unchanged, since a spreadsheet's column often mixes serials with dates as text."""
    numbers = parse_unsigned_numbers(strings)
    if date_format in EPOCH_FORMATS:
        unit_seconds, epoch = EPOCH_FORMATS[date_format]
        seconds = np.rint((numbers - epoch) * unit_seconds)
        is_valid = seconds < MAX_SECONDS
        dates = pc.strftime(pa.array(seconds, mask=~is_valid).cast(pa.int64()).cast(pa.timestamp("s")), "%F %T")
    else:
        digit_count = next(count for count, value in FORMATS_BY_DIGITS.items() if value == date_format)
        is_valid = (numbers % 1 == 0) & (numbers >= 10 ** (digit_count - 1)) & (numbers < 10**digit_count)
        dates = _rewrite_formatted(pa.array(numbers, mask=~is_valid).cast(pa.int64()).cast(pa.string()), date_format)
    return pc.coalesce(dates, strings)


def _rewrite_formatted(strings: pa.Array, date_format: str) -> pa.Array:
    import pandas as pd

    timestamps = pd.to_datetime(strings.to_numpy(zero_copy_only=False), format=date_format, errors="coerce", utc=True)
    seconds = pa.array(timestamps.tz_localize(None).as_unit("s"), pa.timestamp("s"))
    return pc.strftime(seconds, "%d.%m.%y %T" if "%y" in date_format else "%F %T")


def _split_fields(dates: pa.Array) -> list[pa.Array]:
    """The three fields of each date as written, its time and its offset. A month is its first day."""
    if match_pattern(dates, f"{WEEKDAY}.*|{MONTH}").any():
        for pattern, replacement in ((f"^{WEEKDAY}", ""), (r"^(\d+-\d+)$", r"\1-01"), (r"^(\pL+.\d+)$", r"01 \1")):
            dates = pc.replace_substring_regex(dates, pattern, replacement)
    return pc.extract_regex(dates, FIELDS).flatten()


def _rewrite_as_iso(strings: pa.Array, order: DateOrder, first_year: int) -> np.ndarray:
    """Reorder date-like strings to year-month-day, without fractional seconds and AM or PM."""
    first, second, third, time, offset = _split_fields(strings)
    is_year_first, is_month_first = match_pattern(first, r"\d{4}"), match_pattern(first, "[A-Za-z]+")
    if order == "month_first":
        is_month_first |= match_pattern(strings, rf"(?:{WEEKDAY})?\d\d?[-/]\d.*")
    full_years = {str(year)[2:]: str(year) for year in range(first_year, first_year + 100)}
    year = substitute_values(pc.if_else(is_year_first, first, third), full_years)
    month = substitute_values(pc.ascii_lower(pc.if_else(is_month_first, first, second)), MONTHS)
    day = pc.if_else(is_year_first, third, pc.if_else(is_month_first, second, first))
    joined = pc.binary_join_element_wise(year, "-", month, "-", day, " ", time, offset, "")
    return pc.ascii_rtrim_whitespace(joined).to_numpy(zero_copy_only=False)
