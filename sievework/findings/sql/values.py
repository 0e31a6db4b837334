"""A raw column's numbers and times as SQL expressions, for the forms that the analyzed data had."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sievework.cleaning.parsing.dates import EPOCH_FORMATS, FORMATS_BY_DIGITS, MAX_SECONDS
from sievework.cleaning.parsing.parsers import ColumnParser, parse_sentinels
from sievework.dataset import format_number
from sievework.findings.matching.columns import MatchedColumn
from sievework.findings.sql.dialects import Dialect, build_column, build_number, cast_to_text
from sievework.utils.value_syntax import OTHER_MARK, SPACES, build_digits_pattern

_PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_OFFSET = r"(:\d\d(\.\d+)?)(Z|[-+]\d\d(:?\d\d)?)$"
_ISO_TIMESTAMP = r"\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d(:?\d\d)?)?)?"
_DIGIT_REWRITES = {
    6: (r"^(\d{4})(\d\d)$", r"\1-\2-01"),
    8: (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
    12: (r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:00"),
    14: (r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6"),
}
_FRACTIONAL_TYPES = ("double", "float", "real", "decimal", "numeric", "bignumeric")

type Rewrite = tuple[str, str]  # a pattern and its replacement


@dataclass(frozen=True)
class RawColumn:
    """With a `limitation` the column is cast strictly, so that raw text fails instead of matching nothing."""

    column: MatchedColumn
    dialect: Dialect

    @property
    def parser(self) -> ColumnParser:
        return self.column.parser

    @property
    def reference(self) -> exp.Expr:
        return build_column(self.column.source_name)

    @property
    def shapes(self) -> tuple[str, ...]:
        return self.column.shapes or ()

    @property
    def is_temporal(self) -> bool:
        return bool(self.parser.calendar_part) or self.parser.type in ("date", "timestamp")

    @cached_property
    def limitation(self) -> str | None:
        """Why SQL cannot repeat the parsing."""
        if self.parser.try_fast_path or (self.parser.type == "category" and not self.is_temporal):
            return None
        if self.column.shapes is None:
            return "an earlier release did not record how its values are written"
        return self._find_time_limitation() if self.is_temporal else self._find_number_limitation()

    def build_number(self) -> exp.Expr:
        if self.limitation:
            return exp.cast(self.reference, exp.DType.DOUBLE)
        number = self.dialect.try_cast(self.reference, exp.DType.DOUBLE)
        if self.parser.decimal == ",":  # in text a point groups digits, and in a typed number it does not
            type_name = exp.Lower(this=self.dialect.build_type_name(self.reference))
            is_typed = self.dialect.replace_pattern(type_name, "[^a-z].*", "").isin(*_FRACTIONAL_TYPES)
            number = exp.case().when(is_typed, number).else_(self._parse_number_text())
        elif not all(re.fullmatch(_PLAIN_NUMBER, shape) for shape in self.shapes):
            number = self._parse_number_text()
        for sentinel in parse_sentinels(self.parser.missing_markers):
            number = exp.Nullif(this=number, expression=build_number(sentinel))
        return number

    def build_instant(self) -> exp.Expr:
        """Times without an offset are compared as they are written, whatever the session's time zone."""
        return self._parse_time(self._time_rewrites, self._time_type)

    def build_time_literal(self, text: str) -> exp.Expr:
        """`text` is an ISO date or timestamp in UTC."""
        literal = f"{np.datetime64(text, 's')}{'+00:00' if self._has_offsets else ''}".replace("T", " ")
        return exp.cast(exp.convert(literal), self._time_type)

    def build_wall_clock(self) -> exp.Expr:
        if not self._has_offsets:
            return self.build_instant()
        # A TIMESTAMPTZ column has lost its offsets, and would be read in the session's time zone.
        is_utc = all(shape.endswith("Z") for shape in self._rewritten_shapes.values())
        zone = self.parser.time_zone or ("UTC" if is_utc else None)
        if zone is None:
            return self._parse_time([*self._time_rewrites, (_OFFSET, r"\1")], exp.DType.TIMESTAMPNTZ)
        if not (offset := re.fullmatch(r"([-+])(\d\d):?(\d\d)", zone)):
            return exp.ConvertTimezone(target_tz=exp.convert(zone), timestamp=self.build_instant())
        # Engines disagree on the sign of a zone that is an offset.
        utc = exp.ConvertTimezone(target_tz=exp.convert("UTC"), timestamp=self.build_instant())
        seconds = int(f"{offset[1]}1") * (3_600 * int(offset[2]) + 60 * int(offset[3]))
        return self.dialect.add_seconds(exp.cast(utc, exp.DType.TIMESTAMPNTZ), build_number(seconds))

    def _find_number_limitation(self) -> str | None:
        factors = self.parser.unit_factors
        if self.parser.seconds_per_unit:
            return f"its times are read as numbers of {self.parser.seconds_per_unit:,} seconds"
        if set(factors.values()) != {1} or "" not in factors:
            return "it mixes units"
        pattern = rf"[-+−–(]?{build_digits_pattern(self.parser.decimal)}\)?"
        for shape in self.shapes:
            if not re.fullmatch(pattern, re.sub(self._unit_pattern, "", shape), re.ASCII):
                return f"it has numbers of the form {shape!r}"
        return None

    @property
    def _unit_pattern(self) -> str:
        units = sorted(
            filter(None, {*self.parser.unit_factors, self.parser.prefix}), key=lambda unit: (-len(unit), unit)
        )
        return "|".join([*(re.sub(r"([\\.^$|?*+()\[\]{}])", r"\\\1", unit) for unit in units), f"[{SPACES}]"])

    def _parse_number_text(self) -> exp.Expr:
        ignored = f"{self._unit_pattern}|[{OTHER_MARK[self.parser.decimal]}'’)]"
        digits = self.dialect.replace_pattern(cast_to_text(self.reference), ignored, "")
        literal = exp.Translate(this=digits, from_=exp.convert(",(−–"), to=exp.convert(".---"))
        return self.dialect.try_cast(literal, exp.DType.DOUBLE)

    def _find_time_limitation(self) -> str | None:
        date_format = self.parser.date_format
        if date_format not in (None, *EPOCH_FORMATS, *FORMATS_BY_DIGITS.values()):
            return f"it has the declared date format {date_format!r}"
        for shape, rewritten in self._rewritten_shapes.items():
            if not re.fullmatch(_ISO_TIMESTAMP, rewritten, re.ASCII):
                return f"it has dates of the form {shape!r}"
            if self._has_offsets and not re.search(_OFFSET, rewritten):
                return "only some of its times have an offset"
        return None

    @cached_property
    def _has_offsets(self) -> bool:
        return any(re.search(_OFFSET, shape) for shape in self._rewritten_shapes.values())

    @property
    def _time_type(self) -> exp.DType:
        return exp.DType.TIMESTAMPTZ if self._has_offsets else exp.DType.TIMESTAMPNTZ

    @cached_property
    def _rewritten_shapes(self) -> dict[str, str]:
        rewritten = {shape: shape for shape in self.shapes}
        for pattern, replacement in self._time_rewrites:
            rewritten = {shape: re.sub(pattern, replacement, text) for shape, text in rewritten.items()}
        return rewritten

    @cached_property
    def _time_rewrites(self) -> list[Rewrite]:
        """Those that the shapes need to become ISO 8601, which every dialect can cast."""
        return [
            rewrite
            for rewrites in _list_time_rewrites(self.parser)
            if any(re.search(rewrites[-1][0], shape) for shape in self.shapes)
            for rewrite in rewrites
        ]

    def _parse_time(self, rewrites: list[Rewrite], data_type: exp.DType) -> exp.Expr:
        if self.limitation:
            return exp.cast(self.reference, data_type)
        date_format = self.parser.date_format
        value: exp.Expr = exp.Trim(this=cast_to_text(self.reference)) if rewrites or date_format else self.reference
        number = self.dialect.try_cast(cast_to_text(self.reference), exp.DType.DOUBLE)
        for digit_count in (count for count, name in FORMATS_BY_DIGITS.items() if name == date_format):
            digits = cast_to_text(exp.cast(number, exp.DType.BIGINT))  # a double prints as 2.024E7 or with .0
            value = exp.case().when(number.between(0, 10**digit_count), digits).else_(value)
            rewrites = [_DIGIT_REWRITES[digit_count], *rewrites]
        for rewrite in rewrites:
            value = self.dialect.replace_pattern(value, *rewrite)
        time = self.dialect.try_cast(value, data_type)
        if date_format in EPOCH_FORMATS:
            unit_seconds, epoch = EPOCH_FORMATS[date_format]
            seconds = exp.Round(this=(number - epoch) * build_number(unit_seconds))
            converted = self.dialect.add_seconds(self.build_time_literal("1970-01-01"), seconds)
            is_valid = number.between(0, int(MAX_SECONDS / unit_seconds))
            time = exp.case().when(is_valid, converted).when(number.is_(exp.null()), time)
        for placeholder in self._list_placeholder_times():
            time = exp.Nullif(this=time, expression=self.build_time_literal(placeholder))
        return time

    def _list_placeholder_times(self) -> list[str]:
        """The missing markers that are valid dates, such as 1900-01-01."""
        parser = self.parser.model_copy(update={"type": "timestamp", "missing_markers": (), "calendar_part": None})
        seconds = parser.parse_numeric(pa.array(self.parser.missing_markers, pa.string())).numbers
        return [format_number(value, "timestamp") for value in np.unique(seconds[~np.isnan(seconds)])]


def _list_time_rewrites(parser: ColumnParser) -> Iterator[list[Rewrite]]:
    """Groups of rewrites. A group is needed if its last pattern matches a shape."""
    century, first_short_year = divmod(parser.first_year, 100)
    tens, ones = divmod(first_short_year, 10)
    early_years = f"{tens}[{ones}-9]" + (rf"|[{tens + 1}-9]\d" if tens < 9 else "")
    orders = {"day_first": r"\3-\2-\1\4", "month_first": r"\3-\1-\2\4"}
    for separator, replacement in ((r"\.", orders["day_first"]), ("[-/]", orders[parser.date_order])):
        start = rf"^(\d\d?){separator}(\d\d?){separator}"
        yield [(rf"{start}(\d{{4}})([ T]|$)", replacement)]
        yield [
            (rf"{start}({early_years})([ T]|$)", f"{century}{replacement}"),
            (rf"{start}(\d\d)([ T]|$)", f"{century + 1}{replacement}"),
        ]
    yield [(r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-")]
    yield [(r"^(\d{4}-\d\d)$", r"\1-01")]
    yield [(r" (UTC|GMT)$", "Z")]
    yield [(r" ([-+]\d\d(:?\d\d)?)$", r"\1")]
    yield [(r"([ T]\d\d?:\d\d)([^:\d]|$)", r"\1:00\2")]
