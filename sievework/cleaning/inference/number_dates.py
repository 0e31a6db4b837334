"""Detection of dates that are written as numbers: 20240329, spreadsheet serials and Unix times."""

import re

import numpy as np

from sievework.cleaning.parsing.dates import FORMATS_BY_DIGITS
from sievework.utils.binning import select_distinct, sort_numbers
from sievework.utils.column_names import MEASUREMENT_WORDS, QUANTITIES, is_identifier_name, normalize_name

DATE_NAME = re.compile(
    r"\b(birth|order|start|end|ship|hire|due)?date(time)?\b|\b(timestamp|dt|dob|birthday|fecha)\b|datum\b|ed (at|on)$"
    r"|日期|日付"
)
BIRTH_NAME = re.compile(r"birth|\b(dob|born)\b|geburt|naissance|nacimiento")
_MONTH_NAME = re.compile(r"month|period|yyyymm")
_AMOUNT_NAME = re.compile(rf"\b(to date|since|until|diff|{'|'.join(sorted(MEASUREMENT_WORDS - QUANTITIES))})\b")
_PLACEHOLDERS = (-1, 0, 999999, 99991231, 99999999)
_MIN_UNNAMED_DATES = 10  # 4% of the 8-digit numbers in these years are dates, so this many are no coincidence
_MIN_VALID_SHARE = 0.95
_MIN_DATE_NUMBER = 19_000_000
# The median of the values. Serials start in 1970, because the days that SAS, Stata and R count are all lower.
_MEDIAN_RANGES = {"serial": (25_569, 55_000), "unix": (6e8, 2.5e9), "unix_ms": (6e11, 2.5e12)}
_MIN_BIRTH_SERIAL = 10_000


def detect_number_format(name: str, values: np.ndarray, *, is_declared: bool = False) -> str | None:
    """The `date_format` of a column of numbers, or None if they are not dates. `is_declared` replaces a date's name."""
    words = normalize_name(name)
    is_named = is_declared or bool(DATE_NAME.search(words))
    is_month = bool(_MONTH_NAME.search(words))
    if not is_declared and (_AMOUNT_NAME.search(words) or (is_identifier_name(name) and not is_named)):
        return None
    if not (is_named or is_month or np.fmax.reduce(values, initial=0) > _MIN_DATE_NUMBER):
        return None
    numbers = select_distinct(sort_numbers(values))
    if not len(numbers := numbers[~np.isin(numbers, _PLACEHOLDERS)]):
        return None
    median = numbers[len(numbers) // 2]
    digit_count = len(f"{median:.0f}")
    is_evident = is_named or (is_month if digit_count == 6 else len(numbers) >= _MIN_UNNAMED_DATES)
    if is_evident and median % 1 == 0 and digit_count in FORMATS_BY_DIGITS and _are_dates(numbers, digit_count):
        return FORMATS_BY_DIGITS[digit_count]
    if is_named:
        if _MIN_BIRTH_SERIAL <= median < _MEDIAN_RANGES["serial"][0] and (is_declared or BIRTH_NAME.search(words)):
            return "serial"
        return next((key for key, (low, high) in _MEDIAN_RANGES.items() if low <= median <= high), None)
    return None


def _are_dates(numbers: np.ndarray, digit_count: int) -> bool:
    """Whether nearly all `numbers` are integers that begin with a year, a month and, if they are longer, a day."""
    dates = numbers * 100 + 1 if digit_count == 6 else numbers // 10 ** (digit_count - 8)
    year, month, day = dates // 10_000, dates // 100 % 100, dates % 100
    is_date = (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(np.mean(is_date & (numbers % 1 == 0)) >= _MIN_VALID_SHARE)
