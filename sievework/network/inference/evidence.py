"""Convert a query's evidence from the user's names and raw values to variables and states."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.cleaning.features import OTHER
from sievework.cleaning.parsing.parsers import parse_sentinels
from sievework.cleaning.value_parser import ValueParser
from sievework.dataset import Feature
from sievework.errors import InputError
from sievework.network.variables import NetworkVariables
from sievework.utils.arrow_text import to_field_strings
from sievework.utils.formatting import format_names

type Observed = Mapping[int, list[int]]  # variable → its possible states, ascending


def encode_evidence(
    variables: NetworkVariables, parsers: Mapping[str, ValueParser], target: int, evidence: Any
) -> Observed:
    if not isinstance(evidence, Mapping | pd.Series):
        raise InputError(f"evidence must map names to values, as a dict does, but is a {type(evidence).__name__}.")
    observed: dict[int, list[int]] = {}
    for name, entry in evidence.items():
        variable = variables.get_index(name)
        if variable == target:
            raise InputError(f"evidence includes {name!r}, which is the queried variable. Remove it from evidence.")
        feature = variables.features[variable]
        values = list(entry) if pd.api.types.is_list_like(entry) and not isinstance(entry, Mapping) else [entry]
        if not (values and all(map(pd.api.types.is_scalar, values))):
            raise InputError(f"evidence for {name!r} must be a value or a list of one or more, but is {entry!r}.")
        states = sorted({_encode_value(feature, parsers.get(feature.name, ValueParser()), value) for value in values})
        if observed.setdefault(variable, states) != states:
            raise InputError(f"evidence is contradictory: it gives {name!r} two different states.")
    return observed


def _encode_value(feature: Feature, value_parser: ValueParser, value: Any) -> int:
    if isinstance(value, str) and value in feature.state_names:
        return feature.state_names.index(value)
    text = _format_field(value)
    number = _parse_number(feature, value_parser, value, text) if feature.kind == "number" else math.nan
    markers = value_parser.parser.missing_markers
    if text.lower() in ("", *markers) or (not feature.unit and number in parse_sentinels(markers)):
        if not feature.missing:
            raise InputError(
                f"evidence for {feature.name!r} is {value!r}, but that column has no missing values in the data. "
                "If its value is unknown, omit it from evidence."
            )
        return len(feature.states)
    if math.isfinite(number):
        return bisect_right(feature.edges, number)
    if feature.kind == "category" and (state := _find_category(feature, value_parser, value, text)) is not None:
        return state
    expected = f"a {feature.unit or 'number'} or " if feature.kind == "number" else ""
    raise InputError(
        f"evidence for {feature.name!r} cannot be {value!r}: "
        f"expected {expected}one of {format_names(feature.state_names)}."
    )


def _format_field(value: Any) -> str:
    """The text that cleaning would parse, which is empty for a missing value."""
    if pd.isna(value) or value in (math.inf, -math.inf):
        return ""
    try:
        return to_field_strings(pa.array([value]))[0].as_py() or ""
    except pa.ArrowException, OverflowError, TypeError:
        return str(value)


def _parse_number(feature: Feature, value_parser: ValueParser, value: Any, text: str) -> float:
    if isinstance(value, timedelta | np.timedelta64) and text and not feature.unit:
        return float(text) / (value_parser.parser.seconds_per_unit or 1)
    return value_parser.parse_number(text, feature, is_typed=not isinstance(value, str))


def _find_category(feature: Feature, value_parser: ValueParser, value: Any, text: str) -> int | None:
    if feature.states == ("absent", "present") and value in (0, 1):
        return int(value)
    code = value_parser.find_code(text, feature)
    if code is not None and code < len(feature.states):
        return code
    return feature.states.index(OTHER) if OTHER in feature.states else None
