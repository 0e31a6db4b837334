"""Infers a column's type from a sample of its strings."""

from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from sievework.cleaning.inference import digit_codes
from sievework.cleaning.inference.column_values import StringColumn
from sievework.cleaning.inference.identifiers import MIN_DISTINCT_FRACTION, MIN_ROWS
from sievework.cleaning.inference.number_dates import detect_number_format
from sievework.cleaning.inference.unit_inference import ColumnUnits, infer_prefix, infer_units
from sievework.cleaning.parsing.dates import (
    MONTH,
    SECONDS_PER_DAY,
    UNSIGNED_NUMBER,
    DateOrder,
    is_date_like,
    parse_dates,
    parse_unsigned_numbers,
)
from sievework.cleaning.parsing.durations import is_duration
from sievework.cleaning.parsing.normalization import select_missing_markers
from sievework.cleaning.parsing.numbers import NumberMatches, match_numbers, parse_float_literals
from sievework.cleaning.parsing.parsers import is_missing_marker
from sievework.cleaning.parsing.value_counts import to_string_array
from sievework.errors import InputError
from sievework.reading.schema import SourceColumn
from sievework.settings.cleaning import CleaningSettings
from sievework.utils import arrow_lists
from sievework.utils.arrow_text import match_pattern, translate_strings
from sievework.utils.column_names import is_identifier_name
from sievework.utils.formatting import format_count, quote_examples
from sievework.utils.value_syntax import FULL_WIDTH_FORMS, PLACEHOLDERS

MAX_PLACEHOLDER_WORDS = 3
MIN_PARSABLE_ROWS = 5  # with fewer, one unparsable value makes the column categorical
ZERO_DATE = r"0+[-/.]0+[-/.]0+(?:[ T][0:.]+)?|(?:0+|9{6,}|-1)(?:\.0)?"
# Databases and spreadsheets write these for no date. They are real dates if another is within MIN_EPOCH_GAP_DAYS.
EPOCH_DAYS = np.array(
    [
        "1753-01-01",
        "1800-01-01",
        "1899-12-30",
        "1899-12-31",
        "1900-01-01",
        "1901-01-01",
        "1970-01-01",
        "2099-12-31",
        "2100-01-01",
    ],
    "M8[D]",
).astype(int)
MIN_EPOCH_GAP_DAYS = 3_650
REAL_DAYS = np.array(["0002-01-01", "2999-01-01"], "M8[D]").astype(int)


class ColumnSample:
    """One column's sample. Every mask is over `values`: its distinct strings, without the missing markers."""

    def __init__(self, source: SourceColumn, strings: StringColumn, settings: CleaningSettings) -> None:
        self.name, self.source, self.strings, self.settings = source.name, source, strings, settings
        self.overrides = settings.get_overrides(source.name)
        self.missing_markers = select_missing_markers(source, (), settings)  # if it holds numbers or dates
        if self.overrides.missing is None:
            self.missing_markers += PLACEHOLDERS
        values, self.counts = strings.select_present(self.missing_markers)
        self.values = translate_strings(values, FULL_WIDTH_FORMS)
        self.placeholder_dates: dict[str, int] = {}  # the row count of each
        self.seconds_by_order: dict[DateOrder, np.ndarray] = {}  # empty unless the values look like dates
        self.number_date_format = self._detect_number_date_format()
        if self.number_date_format:
            self.source = source.model_copy(update={"date_format": self.number_date_format})
        if self._can_be_dates():
            self._parse_dates()

    def _detect_number_date_format(self) -> str | None:
        overrides = self.overrides
        is_declared = overrides.type == "date"
        is_other_type = overrides.type or overrides.edges or overrides.bins or self.source.value_names
        if self.source.date_format or (is_other_type and not is_declared) or not self.has_digits:
            return None
        if (numbers := self.float_literals) is None:
            if not (is_number := match_pattern(self.values, UNSIGNED_NUMBER)).any():
                return None
            numbers = parse_unsigned_numbers(self.values.filter(is_number))
        date_format = detect_number_format(self.name, numbers, is_declared=is_declared)
        if date_format and len(numbers) < len(self.values) and not is_declared:
            is_date = match_pattern(self.values, UNSIGNED_NUMBER) | is_date_like(self.values)
            return date_format if self.is_mostly_parsable(is_date) else None
        return date_format

    def _can_be_dates(self) -> bool:
        if self.overrides.type:
            return self.overrides.type == "date"
        if self.source.date_format or not self.has_digits or self.has_only_float_literals:
            return bool(self.source.date_format)
        is_date = is_date_like(self.values)
        if not is_date.any() or (not self.has_many_values and match_pattern(self.values, MONTH).any()):
            return False  # a few values such as 2010-11 may be seasons
        return self.is_mostly_parsable(is_date)

    def _parse_dates(self) -> None:
        """Fill `seconds_by_order`, and move the placeholder dates from `values` to `missing_markers`."""
        orders: tuple[DateOrder, ...] = ("day_first", "month_first")
        seconds = {order: parse_dates(self.values, order, date_format=self.source.date_format) for order in orders}
        is_placeholder = np.zeros(len(self.values), bool)
        if self.overrides.missing is None:
            days = np.fmin(*seconds.values()) // SECONDS_PER_DAY
            is_placeholder = (days < REAL_DAYS[0]) | (days >= REAL_DAYS[1]) | match_pattern(self.values, ZERO_DATE)
            is_epoch = np.isin(days, EPOCH_DAYS)
            if len(others := days[~(is_epoch | is_placeholder | np.isnan(days))]):
                gaps = np.maximum(others.min() - days, days - others.max())
                is_placeholder |= is_epoch & (gaps > MIN_EPOCH_GAP_DAYS)
        placeholders = self.values.filter(is_placeholder).to_pylist()
        self.placeholder_dates = dict(sorted(zip(placeholders, self.counts[is_placeholder].tolist(), strict=True)))
        self.missing_markers += tuple(map(str.lower, self.placeholder_dates))
        self.values, self.counts = self.values.filter(~is_placeholder), self.counts[~is_placeholder]
        self.seconds_by_order = {order: values[~is_placeholder] for order, values in seconds.items()}

    def describe_placeholder_dates(self) -> str:
        count = format_count(sum(self.placeholder_dates.values()), "placeholder date")
        return f"Read as missing: {count} in the sampled rows ({quote_examples(self.placeholder_dates)})."

    @property
    def is_mostly_distinct(self) -> bool:
        return len(self.values) >= MIN_DISTINCT_FRACTION * max(MIN_ROWS, self.counts.sum())

    @property
    def has_many_values(self) -> bool:
        return len(self.values) > self.settings.max_levels or self.is_mostly_distinct

    @cached_property
    def observed_markers(self) -> list[str]:
        values = self.strings.values
        if len(values) == len(self.values):
            return []
        markers = values.filter(is_missing_marker(values, self.missing_markers)).to_pylist()
        return [marker for marker in markers if marker not in self.placeholder_dates]

    @cached_property
    def has_digits(self) -> bool:
        return pc.match_substring_regex(self.values, "[0-9]").true_count > 0

    @cached_property
    def float_literals(self) -> np.ndarray | None:
        return None if parse_float_literals(self.values[:10]) is None else parse_float_literals(self.values)

    @property
    def has_only_float_literals(self) -> bool:
        """If so, the regular expressions can be skipped."""
        return self.float_literals is not None

    @property
    def can_have_affixes(self) -> bool:
        """Among few values, "5more" and "65+" are categories."""
        return self.has_many_values or self.overrides.type == "number"

    @cached_property
    def prefix(self) -> str:
        is_possible = self.can_have_affixes and self.has_digits and not self.has_only_float_literals
        return infer_prefix(self.name, self.values) if is_possible else ""

    @cached_property
    def matches(self) -> NumberMatches:
        return match_numbers(self.values, self.prefix)

    @cached_property
    def units(self) -> ColumnUnits:
        if self.has_only_float_literals:
            return ColumnUnits({"": 1})
        return infer_units(self.matches, self.counts, self.can_have_affixes, self.overrides.unitless)

    @cached_property
    def is_number(self) -> np.ndarray:
        """In the column's unit, or one that converts to it."""
        if self.has_only_float_literals:
            return np.ones(len(self.values), bool)
        has_unit = arrow_lists.to_mask(pc.is_in(self.matches.units, to_string_array(self.units.factors)))
        is_quantity = self.matches.is_valid["."] | self.matches.is_valid[","]
        return is_quantity & has_unit & (self.can_have_affixes | ~self.matches.is_marked)

    def count_rows(self, mask: np.ndarray) -> int:
        return int(self.counts[mask].sum())

    def format_examples(self, mask: np.ndarray) -> str:
        return quote_examples(self.values.filter(mask).sort()[:4].to_pylist())

    def require_parsable_value(self, is_parsable: np.ndarray, type_name: str) -> None:
        if len(is_parsable) and not is_parsable.any():
            raise InputError(
                f"cleaning.columns.{self.name}.type is {type_name}, but no value of the column is a {type_name}: "
                f"{self.format_examples(~is_parsable)}. Change or remove that setting."
            )

    def is_mostly_parsable(self, is_parsable: np.ndarray) -> bool:
        """Whether the other values are typos or placeholders, and not categories such as "5more" with 2, 3 and 4."""
        parsable_count, unparsable_count = self.count_rows(is_parsable), self.count_rows(~is_parsable)
        if not unparsable_count or parsable_count < MIN_PARSABLE_ROWS or not self.settings.max_stray_share:
            return not unparsable_count
        is_rare = unparsable_count <= max(self.settings.max_stray_share * (parsable_count + unparsable_count), 1)
        if np.count_nonzero(is_parsable) <= self.settings.max_levels:
            return is_rare and int(self.counts[~is_parsable].max()) <= max(parsable_count // 1000, 1)
        words = self.values.filter(~is_parsable)
        are_placeholders = len(words) <= MAX_PLACEHOLDER_WORDS and bool(match_pattern(words, r"\D*").all())
        # As a category, a column of distinct measurements would be dropped as an identifier.
        is_measurement = self.is_mostly_distinct and not match_pattern(self.values.filter(is_parsable), r"\d+").all()
        return is_rare or ((are_placeholders or is_measurement) and unparsable_count <= parsable_count)


def infer_column_type(column: ColumnSample) -> str:
    """Returns "number", "duration", "date" or "category"."""
    source, overrides = column.source, column.overrides
    if overrides.type:
        return "duration" if overrides.type == "number" and _has_durations(column) else overrides.type
    is_excluded = overrides.keep is False or (source.role != "feature" and not overrides.keep)
    if is_excluded or source.value_names:
        return "category"
    if source.date_format or any(
        column.is_mostly_parsable(~np.isnan(seconds)) for seconds in column.seconds_by_order.values()
    ):
        return "date"
    if column.placeholder_dates or not column.has_digits:
        return "category"
    if (source.kind == "category" and not _contradicts_catalog(column)) or _has_digit_codes(column):
        return "category"
    if column.has_many_values and _has_durations(column):
        return "duration"
    _validate_one_scale(column)
    is_declared = (source.kind == "number" and not source.is_from_catalog) or overrides.edges or overrides.bins
    is_number = (is_declared and column.is_number.any()) or column.is_mostly_parsable(column.is_number)
    is_suffixed_code = column.units.target and is_identifier_name(column.name)
    return "number" if is_number and not is_suffixed_code else "category"


def _contradicts_catalog(column: ColumnSample) -> bool:
    """Whether a column that a service calls categorical has too many values for that, or many fractions."""
    if not column.source.is_from_catalog or is_identifier_name(column.name) or not column.has_many_values:
        return False
    has_fractions = match_pattern(column.values, r".*\.\d*[1-9].*").mean() > 0.5
    return has_fractions or column.is_mostly_distinct or len(column.values) > column.settings.max_categories


def _has_digit_codes(column: ColumnSample) -> bool:
    if digit_codes.has_inexact_integers(column.values):
        return True
    if column.source.kind == "number" or column.source.has_typed_numbers:
        return False
    return digit_codes.has_zero_padded_codes(column.values) or digit_codes.has_dotted_codes(column.name, column.values)


def _has_durations(column: ColumnSample) -> bool:
    if column.has_only_float_literals or not (mask := is_duration(column.values)).any():
        return False
    return column.count_rows(mask) > column.count_rows(column.is_number) and column.is_mostly_parsable(mask)


def _validate_one_scale(column: ColumnSample) -> None:
    """A few numbers in another scale are unparsable. With more, no choice of scale is safe."""
    if not (column.units.has_conflict and column.has_many_values):
        return
    is_quantity = column.matches.is_valid["."] | column.matches.is_valid[","]
    is_other = is_quantity & ~column.is_number
    max_count = max(column.settings.max_stray_share * column.counts.sum(), 1)
    if (
        column.count_rows(is_other) > max_count
        and column.is_mostly_parsable(is_quantity)
        and not is_identifier_name(column.name)
    ):
        key = f"cleaning.columns.{column.name}"
        has_bare = match_pattern(column.matches.units.filter(is_quantity), "").any()
        bare_remedy = (
            f"Set {key}.unitless to same if a plain number has the others' unit, or to fraction if 0.45 is 45%. "
        )
        raise InputError(
            f"Column {column.name!r} is ambiguous: {column.format_examples(is_other)} and "
            f"{column.format_examples(column.is_number)} may have different scales. "
            + (bare_remedy if has_bare else "")
            + f"Set {key}.type=number to read the rarer scale as missing, or {key}.keep=false to drop the column."
        )
