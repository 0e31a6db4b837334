"""The units that can follow a number, and the factors that convert them to one scale."""

import re
from typing import NamedTuple

from sievework.utils.value_syntax import CURRENCY

UNIT_SUFFIX = r"[\pL°/‰″′][\pL°/²³. ]{0,11}[23]?"  # any word; whether it is a unit depends on the whole column

# By dimension: the spellings of each unit, and its size. A single letter is case-sensitive.
_SIZES: dict[str, dict[str, float]] = {
    "mass": {
        "µg mcg": 1e-6, "mg": 1e-3, "g gram": 1, "kg kilogram": 1e3, "tonne": 1e6, "oz ounce": 28.349523125,
        "lb pound": 453.59237,
    },
    "length": {
        "mm": 1e-3, "cm": 1e-2, "m meter metre": 1, "km": 1e3, "in inch inches": 0.0254, "ft foot feet": 0.3048,
        "yd yard": 0.9144, "mi mile": 1609.344,
    },
    "volume": {"ml cc": 1e-3, "cl": 1e-2, "dl": 0.1, "l L liter litre": 1},
    "area": {"m² m2 sqm": 1, "ft² ft2 sqft": 0.09290304, "ha": 1e4, "acre": 4046.8564224},
    "time": {
        "ms": 1e-3, "s sec second": 1, "min minute": 60, "h hr hour": 3_600, "d day": 86_400, "wk week": 604_800,
        "mo month": 2_629_800, "yr year": 31_557_600,
    },
    "speed": {"km/h kph": 1, "mph": 1.609344, "m/s": 3.6},
    "bytes": {"byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "Celsius": {"°c": 1},
    "Fahrenheit": {"°f": 1},
    "percent": {"%": 1},
}  # fmt: skip
_MULTIPLIERS = {"": 1, "k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_CURRENCY_CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP"}
_AMOUNT = re.compile(f"({CURRENCY})(?i:({'|'.join(_MULTIPLIERS)}))")


class UnitScale(NamedTuple):
    dimension: str  # units convert within a dimension; it is "" for a multiplier such as the K of 1.2K
    size: float
    is_known: bool = True
    is_symbol: bool = False  # a currency or the percent sign, which no code has


_SCALES = {
    spelling: UnitScale(dimension, size, is_symbol=spelling == "%")
    for dimension, sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}


def resolve_unit(unit: str) -> UnitScale:
    """An unknown `unit` is a dimension of its own, which its plural shares."""
    if amount := _AMOUNT.fullmatch(unit):
        return UnitScale(_CURRENCY_CODES.get(amount[1], amount[1]), _MULTIPLIERS[amount[2].lower()], is_symbol=True)
    if unit in ("", "k", "K", "M", "B", "bn"):
        return UnitScale("", _MULTIPLIERS[unit.lower()])
    key = re.sub("[. ]", "", unit.lower()) if len(unit) > 1 else unit
    singular = key.removesuffix("s") if len(key) > 2 else key
    return _SCALES.get(key) or _SCALES.get(singular) or UnitScale(singular.lower(), 1, is_known=False)
