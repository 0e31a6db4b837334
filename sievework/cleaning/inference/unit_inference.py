"""Selects the one scale in which a column's numbers are read."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.inference.digit_codes import CODE_NAME
from sievework.cleaning.parsing.numbers import NumberMatches, convert_digits, normalize_signs
from sievework.cleaning.parsing.units import resolve_unit
from sievework.utils.arrow_text import match_pattern
from sievework.utils.column_names import is_identifier_name, is_measurement_name, normalize_name
from sievework.utils.value_syntax import SPACES, SYMBOL

MAX_UNITS = 30  # more suffixes than this are words or parts of codes
MAX_SAME_SCALE_RATIO = 5  # between the median magnitudes of the numbers with and without a unit
MIN_FRACTION_RATIO = 10
ANY_PREFIX = r"[^-+(<>~=.,\d\s$£€¥#№vV](?:[^-+.,\d\s]{0,2}[A-Za-z/]\.|[^-+.,\d\s]{0,3})"
# Abbreviations, and what a sign becomes in a wrong encoding, such as Â£ or ?.
CURRENCY_PREFIX = (
    r"(?i:kr|rs|rp|fr|zł|kč|ft|lei|s/)\.?|RM|AUD|BRL|CAD|CNY|DKK|HKD|INR|JPY|MXN|NOK|NZD|PLN|RMB|SEK|SGD|ZAR"
    r"|[^\d\s]{0,2}[?\x{80}-\x{bf}\x{2020}-\x{2bff}\x{fffd}]"
)


class ColumnUnits(NamedTuple):
    factors: dict[str, float]  # by unit as written, "" for none; a number in any other unit is unparsable
    target: str = ""  # the unit that they convert to
    has_conflict: bool = False  # numbers remain whose scale is known to differ, or cannot be established


def infer_prefix(name: str, values: pa.Array) -> str:
    """The text before most of the distinct `values`, if they are amounts such as R12.50, not codes such as P12."""
    if is_identifier_name(name) or CODE_NAME.search(normalize_name(name)):
        return ""
    values = normalize_signs(values)
    if match_pattern(values, rf"[-(]?(?:{SYMBOL}|\d).*").mean() >= 0.5:
        return ""
    digits = rf"[{SPACES}]*-?\d[\d.,'’{SPACES}]*\)?"
    is_amount = is_measurement_name(name) or match_pattern(values, r".*\d[.,]\d\d.*").mean() > 0.5
    pattern = rf"[-(]?(?P<prefix>{ANY_PREFIX if is_amount else CURRENCY_PREFIX}){digits}"
    is_prefixed = match_pattern(values, pattern)
    if is_prefixed.mean() <= 0.5:
        return ""
    prefixes = pc.extract_regex(values.filter(is_prefixed), f"^{pattern}$").field(0).to_pylist()
    [(prefix, count)] = Counter(prefixes).most_common(1)
    return prefix if 2 * count > len(values) else ""


def infer_units(matches: NumberMatches, counts: np.ndarray, has_many_values: bool, unitless: str | None) -> ColumnUnits:
    """`counts` holds the rows of each of `matches`. With few values, a suffix such as that of 5more is no unit."""
    is_number = matches.is_valid["."] | matches.is_valid[","]
    units, row_counts = matches.units.filter(is_number).dictionary_encode(), counts[is_number]
    names, totals = units.dictionary.to_pylist(), np.bincount(units.indices.to_numpy(), row_counts)
    row_count_by_unit = dict(sorted(zip(names, totals.tolist(), strict=True), key=lambda pair: (-pair[1], pair[0])))
    if len(names) > MAX_UNITS:
        return ColumnUnits({"": 1})
    scales = {unit: resolve_unit(unit) for unit in row_count_by_unit if unit}
    # 12B among plain numbers is a seat or a flat, and 1.2B is a count.
    has_multipliers = (
        has_many_values and (is_number & _has_unit(matches) & match_pattern(matches.stripped, r".*\..*")).any()
    )
    scales = {
        unit: scale
        for unit, scale in scales.items()
        if scale.is_symbol
        or (scale.is_known and (has_many_values or "" not in names) and bool(scale.dimension or has_multipliers))
        or (has_many_values and 2 * row_count_by_unit[unit] > totals.sum())
        or (has_many_values and not scale.is_known and f"{unit}s" in names)
    }
    if not scales:
        return ColumnUnits({"": 1})
    dimension_counts: Counter[str] = Counter()
    for unit, scale in scales.items():
        dimension_counts[scale.dimension] += int(row_count_by_unit[unit])
    [(dimension, _)] = dimension_counts.most_common(1)
    scales_in_use = {unit: scale for unit, scale in scales.items() if scale.dimension == dimension}
    target = next(iter(scales_in_use))
    is_count = not dimension and ("" in names or len(scales_in_use) > 1)
    is_amount = scales[target].is_symbol and len({scale.size for scale in scales_in_use.values()}) > 1
    target_size = 1 if is_count or is_amount else scales[target].size
    factors = {unit: scale.size / target_size for unit, scale in scales_in_use.items()}
    target = "" if is_count else dimension if is_amount else target
    has_conflict = sum(scale.is_known for scale in scales.values()) > len(scales_in_use)
    if "" not in names or is_count or (scales_in_use[next(iter(scales_in_use))].is_symbol and target != "%"):
        return ColumnUnits({"": 1} | factors, target, has_conflict)
    bare_factor = {"fraction": 100, "same": 1}.get(unitless or "") or _infer_bare_factor(matches, is_number, factors)
    if bare_factor is not None:
        return ColumnUnits(factors | {"": bare_factor}, target, has_conflict)
    if row_count_by_unit[""] > dimension_counts[dimension]:
        return ColumnUnits({"": 1}, "", has_conflict=True)
    return ColumnUnits(factors, target, has_conflict=True)


def _has_unit(matches: NumberMatches) -> np.ndarray:
    return match_pattern(matches.units, ".+")


def _infer_bare_factor(matches: NumberMatches, is_number: np.ndarray, factors: dict[str, float]) -> float | None:
    """1 if the numbers without a unit are of the same magnitude as the others, 100 if they are fractions of 100%."""
    magnitudes = np.abs(convert_digits(matches, "."))
    is_nonzero = is_number & (magnitudes > 0)
    has_factor = pc.is_in(matches.units, pa.array(list(factors))).to_numpy(zero_copy_only=False)
    bare, labeled = magnitudes[is_nonzero & ~_has_unit(matches)], magnitudes[is_nonzero & has_factor]
    if not len(bare):
        return 1
    if not len(labeled) or len(set(factors.values())) > 1:
        return None
    ratio = np.median(labeled) / np.median(bare)
    if "%" in factors and bare.max() <= max(1, labeled.max() / 50):
        return 100 if ratio > MIN_FRACTION_RATIO else None
    is_within_range = labeled.min() <= bare.min() and bare.max() <= labeled.max()
    return 1 if is_within_range or 1 / MAX_SAME_SCALE_RATIO < ratio < MAX_SAME_SCALE_RATIO else None
