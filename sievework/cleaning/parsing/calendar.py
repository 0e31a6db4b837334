"""The hour, weekday and month of dates and timestamps, by the wall clock of the data's own time zone."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.parsing.dates import MONTH_NAMES, SECONDS_PER_DAY
from sievework.utils import arrow_lists

type CalendarPart = Literal["hour", "weekday", "month", "local time"]

CATEGORY_NAMES: dict[CalendarPart, tuple[str, ...]] = {
    "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    "month": tuple(MONTH_NAMES.title().split()),
}
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday
_TIME_WITH_OFFSET = r"(:\d\d(?:\.\d+)?)(?: ?[+-]\d\d(?::?\d\d)?|Z| UTC| GMT)$"


def parse_wall_clock(
    strings: pa.Array, parse_instants: Callable[[pa.Array], np.ndarray], time_zone: str | None
) -> np.ndarray:
    """Local seconds since 1970: the time as written, unless it has an offset and `time_zone` is known."""
    seconds = _parse_local_times(strings, parse_instants)
    if time_zone is None:
        return seconds
    has_offset = match_offsets(strings)
    instants = pa.array(parse_instants(strings.filter(has_offset)), from_pandas=True).cast(pa.int64())
    local_times = pc.local_timestamp(instants.cast(pa.timestamp("s", time_zone)))
    seconds[has_offset] = local_times.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return seconds


def match_offsets(strings: pa.Array) -> np.ndarray:
    """Whether each string ends in a time with an offset from UTC."""
    return arrow_lists.to_mask(pc.match_substring_regex(strings, _TIME_WITH_OFFSET))


def _parse_local_times(strings: pa.Array, parse_instants: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    with suppress(pa.ArrowInvalid):  # Arrow parses ISO 8601 without an offset many times faster
        return strings.cast(pa.timestamp("s")).cast(pa.int64()).to_numpy(zero_copy_only=False).astype(np.float64)
    return parse_instants(pc.replace_substring_regex(strings, _TIME_WITH_OFFSET, r"\1"))


def extract_calendar_part(seconds: np.ndarray, part: CalendarPart) -> np.ndarray:
    """Each wall-clock time, its hour, or its index in CATEGORY_NAMES. NaN stays NaN."""
    if part == "local time":
        return seconds
    if part == "hour":
        return seconds // 3_600 % 24
    days = seconds // SECONDS_PER_DAY
    if part == "weekday":
        return (days + _EPOCH_WEEKDAY) % 7
    months = np.nan_to_num(days).astype("M8[D]").astype("M8[M]").astype(np.int64) % 12
    return np.where(np.isnan(days), np.nan, months)
