"""The definitions of a number, a missing value and a flag in text, which reading and cleaning share.

The patterns are valid in both Python's `re` and Arrow's RE2.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal

type DecimalMark = Literal[".", ","]
OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}

MISSING_MARKERS = ("?", "na", "n/a", "nan", "null", "<null>", "<na>", "#n/a", "\\n")
# These are missing values in a column of numbers or dates, and ordinary values in a categorical column.
PLACEHOLDERS = (
    *("-", "--", "–", "—", ".", "missing", "unknown", "nat", "inf", "-inf", "infinity", "-infinity"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
TRUE_WORDS = ("true", "t", "yes", "y", "x")
FALSE_WORDS = ("false", "f", "no", "n")
SPACES = " \u00a0\u2009\u202f"
CURRENCY = "(?:[A-Z]{0,2}[$¢£¤¥֏؋৳฿៛₠-⃀﷼＄￠￡￥￦]|EUR|USD|GBP|CHF)"
SYMBOL = f"(?:{CURRENCY}|%)"
NOT_POSITIVE = r"[-−].*\d.*|\(.*\d.*\)|\+?(?:0+[.,]?0*|[.,]0+)"
FULL_WIDTH_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}  # for str.translate

_REGIONS = {"EU", "EMEA", "APAC", "APJ", "LATAM", "MEA", "MENA", "ANZ", "ROW"}  # with these, NA is North America
_ALL_MARKERS = frozenset(("", *MISSING_MARKERS, *PLACEHOLDERS))


def build_digits_pattern(mark: DecimalMark) -> str:
    """Matches an unsigned number that has the decimal mark `mark`."""
    integer = rf"\d+|[1-9]\d{{0,2}}(?:[{OTHER_MARK[mark]}'’{SPACES}]\d{{3}})+"
    if mark == ".":
        integer += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Indian digit grouping: 12,34,567
    return rf"(?:(?:{integer})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?"


def build_number_pattern(suffix: str = SYMBOL) -> str:
    """Matches a number with either decimal mark and an optional unit. Parentheses are a minus sign."""
    digits = "|".join(map(build_digits_pattern, OTHER_MARK))
    prefix, unsigned = f"{SYMBOL}[{SPACES}]*", f"(?:{digits})(?:[{SPACES}]*(?:{suffix}))?"
    return rf"(?:[-+−]?(?:{prefix})?|{prefix}[-+−]){unsigned}|\((?:{prefix})?{unsigned}\)"


_NUMBER = re.compile(build_number_pattern(), re.ASCII)


def fold_width(value: str) -> str:
    """`value` with its full-width digits, letters and signs in ASCII. NFKC would also turn 10² into 102."""
    return value if value.isascii() else value.translate(FULL_WIDTH_FORMS)


def is_number(value: str) -> bool:
    return len(value) < 50 and bool(_NUMBER.fullmatch(fold_width(value)))


def is_missing(value: str) -> bool:
    """Whether `value` is missing in a column of numbers."""
    return value.lower() in _ALL_MARKERS


def is_numeric(values: Iterable[str]) -> bool:
    """Whether at least 90% of the non-missing `values` are numbers."""
    counts = {value: count for value, count in Counter(values).items() if not is_missing(value)}
    return bool(counts) and sum(counts[value] for value in counts if is_number(value)) >= 0.9 * sum(counts.values())


def select_default_markers(values: Collection[str]) -> tuple[str, ...]:
    """The missing markers among the distinct `values`. "NA" is not one if the others are codes such as EU and AS."""
    na_spelling = next((value for value in ("NA", "Na", "na") if value in values), None)
    if na_spelling is None:
        return MISSING_MARKERS
    others, na_case = [value for value in values if value.lower() not in MISSING_MARKERS], get_case_pattern(na_spelling)
    code_count = sum(len(value) == 2 and value.isalpha() and get_case_pattern(value) == na_case for value in others)
    is_code = (code_count >= 2 and 2 * code_count > len(others)) or not _REGIONS.isdisjoint(others)
    return tuple(marker for marker in MISSING_MARKERS if marker != "na") if is_code else MISSING_MARKERS


def get_case_pattern(value: str) -> tuple[bool, ...]:
    return tuple(letter.isupper() for letter in value if letter.isalpha())
