"""Convert a query's evidence from the user's names and raw values to variables and states."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.cleaning.features import OTHER
from sievework.cleaning.parsing.normalization import normalize_spelling
from sievework.cleaning.parsing.numbers import convert_digits, match_numbers
from sievework.dataset import Feature, format_number
from sievework.errors import InputError
from sievework.network.variables import NetworkVariables
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.formatting import format_names
from sievework.utils.value_syntax import SYMBOL

SECONDS_PER_DAY = 86_400


def encode_evidence(variables: NetworkVariables, target: int, evidence: Any) -> dict[int, int]:
    """The state of each observed variable, both as indices."""
    if not isinstance(evidence, Mapping | pd.Series):
        raise InputError(f"evidence must map names to values, as a dict does, but is a {type(evidence).__name__}.")
    observed: dict[int, int] = {}
    for name, value in evidence.items():
        variable = variables.get_index(name)
        if variable == target:
            raise InputError(f"evidence includes {name!r}, which is the queried variable. Remove it from evidence.")
        state = _encode_value(variables.features[variable], value)
        if observed.setdefault(variable, state) != state:
            raise InputError(f"evidence is contradictory: it gives {name!r} two different states.")
    return observed


def _encode_value(feature: Feature, value: Any) -> int:
    if not pd.api.types.is_scalar(value):
        raise InputError(f"evidence for {feature.name!r} must be a single value, but is a {type(value).__name__}.")
    if isinstance(value, str) and value in feature.state_names:
        return feature.state_names.index(value)
    if _is_missing(value):
        if not feature.missing:
            raise InputError(
                f"evidence for {feature.name!r} is {value!r}, but that column has no missing values in the data. "
                "If its value is unknown, omit it from evidence."
            )
        return len(feature.states)
    state = _find_bin(feature, value) if feature.kind == "number" else _find_category(feature, value)
    if state is None:
        expected = f"a {feature.unit or 'number'} or " if feature.kind == "number" else ""
        raise InputError(
            f"evidence for {feature.name!r} cannot be {value!r}: "
            f"expected {expected}one of {format_names(feature.state_names)}."
        )
    return state


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("", *CleaningSettings().missing)
    return pd.isna(value) or value in (math.inf, -math.inf)


def _find_bin(feature: Feature, value: Any) -> int | None:
    try:
        number = _convert_to_number(value, feature.unit)
    except TypeError, ValueError, OverflowError:
        return None
    return bisect_right(feature.edges, number) if math.isfinite(number) else None


def _convert_to_number(value: Any, unit: str | None) -> float:
    if unit is None and isinstance(value, str):
        matches = match_numbers(pa.array([value.strip()]))
        # The column's physical unit is not known here, so "500 g" cannot be converted to it.
        return convert_digits(matches, ".")[0] if re.fullmatch(f"{SYMBOL}?", matches.units[0].as_py()) else math.nan
    if unit is None:
        return pd.Timedelta(value).total_seconds() if isinstance(value, timedelta | np.timedelta64) else float(value)
    if not isinstance(value, str | date | np.datetime64):
        raise TypeError(value)
    seconds = pd.Timestamp(value).tz_localize(None).timestamp()
    return seconds // (SECONDS_PER_DAY if unit == "date" else 1)


def _find_category(feature: Feature, value: Any) -> int | None:
    """Match the value's text, then its spelling variants, then equal spellings of a number or a boolean."""
    spellings = [str(value)]
    if isinstance(value, float | np.floating):
        spellings.append(format_number(float(value)))
    if value in (0, 1):
        spellings += [("0", "false", "absent"), ("1", "true", "present")][bool(value)]
    folded = [normalize_spelling(state).casefold() for state in feature.states]
    for spelling in spellings:
        if spelling in feature.states:
            return feature.states.index(spelling)
        if folded.count(key := normalize_spelling(spelling).casefold()) == 1:
            return folded.index(key)
    return feature.states.index(OTHER) if OTHER in feature.states else None
