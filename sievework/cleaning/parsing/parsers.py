"""The parser that converts one column's strings to values."""

from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.base_model import Model
from sievework.cleaning.parsing.calendar import CATEGORY_NAMES, CalendarPart, extract_calendar_part, parse_wall_clock
from sievework.cleaning.parsing.dates import POSIX_FIRST_YEAR, SECONDS_PER_DAY, DateOrder, parse_dates
from sievework.cleaning.parsing.durations import ShortClock, parse_durations
from sievework.cleaning.parsing.numbers import parse_float_literals, parse_numbers
from sievework.cleaning.parsing.value_counts import to_string_array
from sievework.utils.arrow_text import map_strings, translate_strings
from sievework.utils.value_syntax import FULL_WIDTH_FORMS, DecimalMark, fold_width

NO_STRINGS = pa.array([], pa.string())


class ParsedColumn(NamedTuple):
    numbers: np.ndarray  # NaN where missing or unparsable
    unparsable: pa.Array  # the strings that are neither a value nor a missing marker


class ColumnParser(Model):
    type: Literal["number", "category", "date", "timestamp"]
    missing_markers: tuple[str, ...]  # in lower case
    decimal: DecimalMark = "."
    date_order: DateOrder = "day_first"
    date_format: str | None = None  # for strptime, if the source declares one
    first_year: int = POSIX_FIRST_YEAR  # of the 100 years that a two-digit year can mean
    unit_factors: dict[str, float] = {"": 1}  # by unit as written, "" for none; any other unit is unparsable
    prefix: str = ""  # text before the numbers that is no currency symbol, such as "Rs."
    seconds_per_unit: int | None = None  # if the numbers are written as times of day or durations
    short_clock: ShortClock = "h:mm"
    time_zone: str | None = None  # of a typed source's timestamps
    calendar_part: CalendarPart | None = None  # the values are dates, and the result is this part of them
    try_fast_path: bool = False  # the sample held only float literals; `parse_numeric` gives the same either way

    @property
    def has_plain_numbers(self) -> bool:
        """Whether the numbers have no unit, so that they could be identifiers."""
        return self.seconds_per_unit is None and not self.prefix and self.unit_factors.keys() == {""}

    def parse_categories(self, values: pa.Array) -> pa.Array:
        """The strings, with null for the missing markers. They are a dictionary unless `values` are plain strings."""
        return map_strings(values, self._name_calendar_parts if self.calendar_part else self._mask_missing_markers)

    def _name_calendar_parts(self, strings: pa.Array) -> pa.Array:
        assert self.calendar_part
        indices = pa.array(self._parse_distinct(strings).numbers, from_pandas=True).cast(pa.int32())
        return to_string_array(CATEGORY_NAMES[self.calendar_part]).take(indices)

    def _mask_missing_markers(self, strings: pa.Array) -> pa.Array:
        distinct = strings.unique()
        is_marker = is_missing_marker(distinct, self.missing_markers)
        return pc.if_else(pc.is_in(strings, distinct.filter(is_marker)), None, strings) if is_marker.any() else strings

    def parse_numeric(self, values: pa.Array) -> ParsedColumn:
        """Parse numbers, dates (to days since 1970) or timestamps (to seconds since 1970)."""
        numbers = parse_float_literals(values) if self.try_fast_path else None
        unparsable = NO_STRINGS
        if numbers is None:
            numbers, unparsable = self._parse_distinct(values)
        if self.type == "number" and not self.calendar_part and (sentinels := parse_sentinels(self.missing_markers)):
            numbers = np.where(np.isin(numbers, sentinels), np.nan, numbers)
        return ParsedColumn(numbers + 0.0, unparsable)  # adding zero turns -0 into 0

    def _parse_distinct(self, values: pa.Array) -> ParsedColumn:
        encoded = map_strings(values).dictionary_encode()
        indices = encoded.indices.fill_null(len(encoded.dictionary)).to_numpy()
        is_marker = is_missing_marker(encoded.dictionary, self.missing_markers)
        distinct = translate_strings(pc.if_else(is_marker, None, encoded.dictionary), FULL_WIDTH_FORMS)
        if self.calendar_part:
            wall_clock = parse_wall_clock(distinct, self._parse_instants, self.time_zone)
            numbers = extract_calendar_part(wall_clock, self.calendar_part)
        elif self.seconds_per_unit:
            numbers = parse_durations(distinct, self.short_clock) / self.seconds_per_unit
        elif self.type == "number":
            numbers = parse_numbers(distinct, self.decimal, self.unit_factors, self.prefix)
        else:
            numbers = self._parse_instants(distinct) // (SECONDS_PER_DAY if self.type == "date" else 1)
        is_unparsable = np.append(np.isnan(numbers) & ~is_marker, False)
        unparsable = encoded.dictionary.take(indices[is_unparsable[indices]])
        return ParsedColumn(np.append(numbers, np.nan)[indices], unparsable)

    def _parse_instants(self, strings: pa.Array) -> np.ndarray:
        return parse_dates(strings, self.date_order, self.first_year, self.date_format)


class InferredParser(NamedTuple):
    parser: ColumnParser
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def is_missing_marker(strings: pa.Array, markers: tuple[str, ...]) -> np.ndarray:
    lowercase = pc.utf8_lower(translate_strings(strings, FULL_WIDTH_FORMS))
    markers = tuple(map(fold_width, markers))
    if len(strings) <= len(markers):  # cheaper than building Arrow's hash table of the markers
        return np.array([value in markers for value in lowercase.to_pylist()], bool)
    return pc.is_in(lowercase, to_string_array(markers)).to_numpy(zero_copy_only=False)


def parse_sentinels(markers: tuple[str, ...]) -> list[float]:
    """The numeric markers. They are compared by value, so that -999 also matches -999.0."""
    sentinels = []
    for marker in markers:
        if marker[-1:].isdigit():
            with suppress(ValueError):
                sentinels.append(float(marker))
    return sentinels
