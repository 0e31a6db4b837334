"""Detection of identifier columns. It does not read the label."""

import math
import re

import numpy as np

from sievework.utils.binning import select_distinct
from sievework.utils.column_names import QUANTITIES, is_identifier_name, normalize_name

MIN_ROWS = 10
MIN_DISTINCT_FRACTION = 0.9
MAX_SERIES_ROWS = 200
PLACEHOLDER_NAME = re.compile(r"(column|col|x|v|a|att|attr|attribute|f|feature) ?\d+")
IDENTIFIER_NAME_REASON = "It is named as an identifier, and most of its values are distinct."


def detect_string_identifier(name: str, counts: np.ndarray) -> str | None:
    """The reason why the column is an identifier, or None. `counts` has the row count of each distinct value."""
    distinct_count, value_count = len(counts), int(counts.sum())
    if value_count >= MIN_ROWS and distinct_count >= MIN_DISTINCT_FRACTION * value_count:
        return f"At least {MIN_DISTINCT_FRACTION:.0%} of its values are distinct."
    return IDENTIFIER_NAME_REASON if distinct_count > max(value_count / 2, 2) and is_identifier_name(name) else None


def detect_numeric_identifier(name: str, column_index: int, numbers: np.ndarray, row_count: int) -> str | None:
    """The reason why the column is an identifier, or None. `numbers` is a sorted sample of `row_count` rows.

    Distinct values are not sufficient, since a measurement often has them too.
    """
    distinct = select_distinct(numbers)
    if not len(distinct) or (distinct != np.rint(distinct)).any():
        return None
    if len(distinct) > max(len(numbers) / 2, 2) and is_identifier_name(name):
        return IDENTIFIER_NAME_REASON
    if len(numbers) >= MIN_ROWS and len(distinct) >= MIN_DISTINCT_FRACTION * len(numbers):
        if _is_row_number(numbers, distinct, row_count) and not _is_series(name, distinct):
            return "It numbers the rows."
        if column_index == 0 and PLACEHOLDER_NAME.fullmatch(normalize_name(name)) and _is_clustered(distinct):
            return "It is the first column, and its values are nearly all distinct and clustered like serial numbers."
    return None


def _is_row_number(numbers: np.ndarray, distinct: np.ndarray, row_count: int) -> bool:
    """Whether `numbers` is a permutation of a range. Their order is no evidence: any column can be sorted."""
    span = distinct[-1] - distinct[0] + 1
    return len(distinct) == len(numbers) and bool(0.95 * row_count <= span <= 1.05 * row_count)


def _is_series(name: str, distinct: np.ndarray) -> bool:
    """Whether the range is a quantity, such as a year: by its name, or as a short named range not from 0 or 1."""
    name = normalize_name(name)
    is_short_range = distinct[0] not in (0, 1) and len(distinct) < MAX_SERIES_ROWS
    return bool(QUANTITIES.intersection(name.split()) or (is_short_range and not PLACEHOLDER_NAME.fullmatch(name)))


def _is_clustered(distinct: np.ndarray) -> bool:
    """Under a smooth distribution, two adjacent gaps differ by a factor over 100 with probability 2 / 101."""
    gaps = np.diff(distinct)
    observed = np.count_nonzero(np.maximum(gaps[1:], gaps[:-1]) > 100 * np.minimum(gaps[1:], gaps[:-1]))
    expected = (len(gaps) - 1) * 2 / 101
    return bool(distinct[0] > 0 and observed > max(expected + 3 * math.sqrt(expected), 1.5 * expected, 5))
