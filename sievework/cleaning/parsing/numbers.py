"""Locale-formatted numbers: 1,234.5 and 1.234,5 and 12 % and ($40) and 87.6 kg and <0.5."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.parsing.units import UNIT_SUFFIX
from sievework.cleaning.parsing.value_counts import StringLookup, to_string_array
from sievework.utils.arrow_text import match_pattern
from sievework.utils.value_syntax import (
    OTHER_MARK,
    SPACES,
    SYMBOL,
    DecimalMark,
    build_digits_pattern,
    build_number_pattern,
    fold_width,
)

_QUANTITY = build_number_pattern(f"{SYMBOL}|{UNIT_SUFFIX}")
_ASCII_QUANTITY = _QUANTITY.replace(r"\pL", "A-Za-z")  # RE2 takes 10 ms to compile the class of all letters
NUMBER_PARTS = (
    rf"^(?P<sign>[+-]?)(?P<prefix>[^\d.,+-]*)(?P<digits>[+-]?[\d.,'’{SPACES}]*\d[.,]?(?:[eE][+-]?\d+)?)(?P<suffix>.*)$"
)
_LEADING_MARKER = "[<>]=?|=[<>]|[=≤≥≦≧~≈∼±*†‡']"
_TRAILING_MARKER = r"\*{1,3}|[+†‡§?!^]|\([A-Za-z.]{1,8}\)|\[\w{1,3}\]|[.,]--?"  # the last is 12.- for 12.00
_MARKED = rf"(?:{_LEADING_MARKER}).*\d.*|.*\d.*(?:{_TRAILING_MARKER})|[\d.,]+-"
# A file whose only non-ASCII character is a currency sign gives no evidence of its code page.
_MISDECODED_SIGNS = {"£": "ŁЈฃ｣ú", "€": "ЂÄÇ\x80", "¥": "ĄҐ"}
LIMIT_DIGITS = 4  # a value beyond a detection limit differs from the limit in this significant digit
ABOVE_LIMIT = ">[^=].*"
BELOW_LIMIT = "<[^=].*"
SCALED_DIGITS = 14  # significant digits of a converted number, since 0.29 * 100 is not 29

# Patterns and their replacements, valid in RE2 and in Java, so that the saved tree model applies them too.
type Rewrite = tuple[str, str]
MARKER_REWRITES = [(f"^(?:{_LEADING_MARKER}) *| *(?:{_TRAILING_MARKER})$", ""), (r"^([\d.,]+)-$", r"-\1")]
SIGN_REWRITES = [
    ("[−–]", "-"),
    *((rf"(^|[-(\d ])[{variants}]([-\d .,)]|$)", rf"\1{sign}\2") for sign, variants in _MISDECODED_SIGNS.items()),
]
ACCOUNTING_REWRITE = (r"^\((.*)\)$", r"-\1")


class NumberMatches(NamedTuple):
    stripped: pa.Array  # the strings without their units
    units: pa.Array  # "" where there is none
    is_valid: dict[DecimalMark, np.ndarray]  # whether each string is a number with that decimal mark
    is_marked: np.ndarray  # as a detection limit, an estimate or a footnote

    def is_valid_only_with(self, mark: DecimalMark) -> np.ndarray:
        return self.is_valid[mark] & ~self.is_valid[OTHER_MARK[mark]]

    def is_ambiguous(self, mark: DecimalMark) -> np.ndarray:
        """True for strings such as 1,234, in which `mark` may be a decimal mark or a thousands separator."""
        return self.is_valid["."] & self.is_valid[","] & match_pattern(self.stripped, f".*[{mark}].*")


def normalize_signs(strings: pa.Array) -> pa.Array:
    """Dashes become minus signs, and misdecoded currency signs that are not part of a word become the real ones."""
    return _rewrite_strings(strings, SIGN_REWRITES) if pc.string_is_ascii(strings).false_count else strings


def normalize_units(unit_factors: Mapping[str, float]) -> dict[str, float]:
    """`unit_factors`, by the units that `match_numbers` extracts."""
    units = normalize_signs(to_string_array([*map(fold_width, unit_factors)])).to_pylist()
    return dict(zip(units, unit_factors.values(), strict=True))


def list_prefix_rewrites(prefix: str) -> list[Rewrite]:
    return [(rf"^([-(]?)\Q{prefix}\E[{SPACES}]*", r"\1")] if prefix else []


def _rewrite_strings(strings: pa.Array, rewrites: Iterable[Rewrite]) -> pa.Array:
    for pattern, replacement in rewrites:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings


def match_numbers(strings: pa.Array, column_prefix: str = "") -> NumberMatches:
    units = pa.repeat("", len(strings))
    is_marked = np.zeros(len(strings), bool)
    if match_pattern(strings, r".*[^\d.,eE+-].*|.*[eE+-]").any() or column_prefix:
        if (is_marked := match_pattern(strings, _MARKED)).any():
            strings = _rewrite_strings(strings, MARKER_REWRITES)
        strings = _rewrite_strings(normalize_signs(strings), list_prefix_rewrites(column_prefix))
        quantity = _ASCII_QUANTITY if pc.all(pc.string_is_ascii(strings)).as_py() else _QUANTITY
        strings = pc.if_else(match_pattern(strings, quantity), strings, None)
        strings = _rewrite_strings(strings, [ACCOUNTING_REWRITE])
        sign, prefix, digits, suffix = pc.extract_regex(strings, NUMBER_PARTS).flatten()
        strings = pc.binary_join_element_wise(sign, digits, "")
        units = pc.binary_join_element_wise(pc.utf8_trim(prefix, SPACES), pc.utf8_trim(suffix, SPACES), "")
    is_valid = {mark: match_pattern(strings, f"[+-]?{build_digits_pattern(mark)}") for mark in OTHER_MARK}
    return NumberMatches(strings, units.fill_null(""), is_valid, is_marked)


def parse_numbers(strings: pa.Array, mark: DecimalMark, unit_factors: Mapping[str, float], prefix: str) -> np.ndarray:
    """NaN where a string is not a number in one of the units that `unit_factors` converts."""
    if mark == "." and unit_factors.get("") == 1 and (floats := parse_float_literals(strings)) is not None:
        return floats
    matches = match_numbers(strings, prefix)
    factors = StringLookup(normalize_units(unit_factors), pa.float64())(matches.units).to_numpy(zero_copy_only=False)
    with np.errstate(over="ignore"):
        numbers = convert_digits(matches, mark) * factors
    numbers[np.isinf(numbers)] = np.nan
    if matches.is_marked.any():
        directions = match_pattern(strings, ABOVE_LIMIT).astype(int) - match_pattern(strings, BELOW_LIMIT)
        exponents = np.floor(np.log10(np.where(numbers == 0, 1, np.abs(numbers)))) + 1 - LIMIT_DIGITS
        numbers += directions * 10**exponents
    is_scaled = ((factors != 1) | matches.is_marked) & ~np.isnan(numbers)
    numbers[is_scaled] = [float(f"{number:.{SCALED_DIGITS}g}") for number in numbers[is_scaled].tolist()]
    return numbers


def convert_digits(matches: NumberMatches, mark: DecimalMark) -> np.ndarray:
    """The numbers without their units, or NaN. A string that is valid only with the other mark is parsed with that."""
    numbers, other_mark = np.full(len(matches.stripped), np.nan), OTHER_MARK[mark]
    for decimal, mask in ((mark, matches.is_valid[mark]), (other_mark, matches.is_valid_only_with(other_mark))):
        digits = pc.replace_substring_regex(matches.stripped.filter(mask), rf"[^\d{decimal}eE+-]", "")
        numbers[mask] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    return numbers


def parse_float_literals(strings: pa.Array) -> np.ndarray | None:
    """The fast path. Returns None unless every string is null or a finite float literal, such as -1.5e3."""
    with suppress(pa.ArrowInvalid):
        numbers = strings.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if np.count_nonzero(np.isfinite(numbers)) + strings.null_count == len(strings):
            return numbers
    return None
