"""Times of day and durations: 08:15, 8:15 PM, 26:10:05, 1h 30m, 2 days 03:00:00 and PT1H30M."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.utils.arrow_text import match_pattern

type ShortClock = Literal["h:mm", "m:ss"]  # how a time of two fields is read

_AMOUNT = r"\d{1,9}(?:\.\d+)?"
_SIXTIETHS = r"[0-5]\d(?:\.\d+)?"
_DURATION = (
    rf"(?i)(?P<sign>-)?P?(?:(?P<days>{_AMOUNT}) ?d(?:ays?)?,? ?)?T?(?:(?P<hours>{_AMOUNT}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?P<seconds>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?"
    rf"(?:\+?(?P<first>\d{{1,4}}):(?P<second>{_SIXTIETHS})(?::(?P<third>{_SIXTIETHS}))?(?: ?(?P<half>[ap])\.?m\.?)?)?"
)
_MAX_RACE_HOURS = 5


def is_duration(strings: pa.Array) -> np.ndarray:
    return match_pattern(strings, _DURATION) & match_pattern(strings, r".*\d.*")


def detect_short_clock(strings: pa.Array) -> ShortClock:
    """59:30 is minutes and seconds if such values have fractions, or if the others are just above, like 1:02:10."""
    has_hours = match_pattern(strings, r"\d+:\d\d:\d\d(?:\.\d+)?")
    is_just_above = has_hours.any() and (match_pattern(strings, f"0?[1-{_MAX_RACE_HOURS}]:.*") | ~has_hours).all()
    return "m:ss" if is_just_above or match_pattern(strings, r"\d+:\d\d\.\d+").any() else "h:mm"


def parse_durations(strings: pa.Array, short_clock: ShortClock) -> np.ndarray:
    """Seconds, since midnight for a time of day. NaN where a string is neither a time nor a duration."""
    result, is_valid = np.full(len(strings), np.nan), is_duration(strings)
    sign, *amounts, half = pc.extract_regex(strings.filter(is_valid), f"^(?:{_DURATION})$").flatten()
    fields = np.array([pc.if_else(pc.equal(amount, ""), "nan", amount).cast(pa.float64()) for amount in amounts])
    days, hours, minutes, seconds, first, second, third = np.nan_to_num(fields)
    is_am, is_pm = match_pattern(half, "[Aa]"), match_pattern(half, "[Pp]")
    first = np.where(is_am | is_pm, np.where(first <= 12, first % 12 + 12 * is_pm, np.nan), first)
    clock = (first * 3_600 + second * 60 + third) / np.where(np.isnan(fields[-1]) & (short_clock == "m:ss"), 60, 1)
    total = days * 86_400 + hours * 3_600 + minutes * 60 + seconds + clock
    # Python and pandas write minus one hour as -1 day, 23:00:00.
    result[is_valid] = np.where(match_pattern(sign, "-"), np.where(days > 0, 2 * clock, 0) - total, total)
    return result
