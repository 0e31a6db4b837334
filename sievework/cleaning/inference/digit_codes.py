"""Detection of codes that look like numbers, and that conversion would merge or alter."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.utils.arrow_text import match_pattern
from sievework.utils.column_names import normalize_name

MAX_FEW_VALUES = 100
CODE_NAME = re.compile(r"\b(version|ver|release|revision|firmware|code|section|chapter|icd\d*|diag\w*)\b")
SIGNIFICANT_ZERO = r"\d+\.\d+0"  # as in the version 3.10
_INEXACT_INTEGER = r"[+-]?[1-9]\d{15,}"  # float64 holds every integer below 2^53, which has 16 digits


def has_inexact_integers(values: pa.Array) -> bool:
    """Whether the distinct `values` include integers past 2^53 that merge as floats, or are not measurements."""
    if (pc.max(pc.binary_length(values)).as_py() or 0) < 16 or not match_pattern(values, r"[+-]?\d+").all():
        return False
    long_values = values.filter(match_pattern(values, _INEXACT_INTEGER))
    numbers = long_values.cast(pa.float64()).to_numpy()
    if not (np.abs(numbers) >= 2**53).any():
        return False
    return len(np.unique(numbers)) < len(numbers) or len(long_values) == len(values) or len(values) <= MAX_FEW_VALUES


def has_zero_padded_codes(values: pa.Array) -> bool:
    """01234 with 10001, or 001 with 1. A column in which every value is zero-padded is numeric."""
    is_padded = match_pattern(values, r"0\d\d+")
    if not (is_padded.any() and match_pattern(values, r"\d+").all()):
        return False
    has_collisions = len(pc.utf8_ltrim(values, "0").unique()) < len(values)
    return has_collisions or bool(match_pattern(values, r"0\d{3,}").any() and not is_padded.all())


def has_dotted_codes(name: str, values: pa.Array) -> bool:
    """Whether a trailing zero is significant: 3.10 with 3.9 is neither a fixed-precision nor a shortest format.

    Prices such as 2.50 with 2.5 are told from versions by their large or zero-led fractions, and by the name.
    """
    if not (match_pattern(values, r"\d+\.\d").any() and match_pattern(values, SIGNIFICANT_ZERO).any()):
        return False
    return bool(
        CODE_NAME.search(normalize_name(name))
        or (len(values) <= MAX_FEW_VALUES and match_pattern(values, r"\d+(?:\.[1-3]?\d)?").all())
    )
