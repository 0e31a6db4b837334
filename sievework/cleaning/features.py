"""Builds a feature's states and fill value from its column's distribution. It does not read the label."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from sievework.cleaning.bins import format_bin_names
from sievework.cleaning.parsing.value_counts import select_most_frequent
from sievework.dataset import Feature, format_number
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.binning import compute_quantile_edges

OTHER = "(other)"


class NumberDistribution(NamedTuple):
    sorted_values: np.ndarray  # all values, or a sample plus the column's minimum and maximum
    levels: np.ndarray | None  # the column's distinct values, if there are at most MAX_LEVELS
    is_integer: bool
    missing_count: int


def build_number_feature(
    name: str,
    distribution: NumberDistribution,
    settings: CleaningSettings,
    unit: Literal["date", "timestamp"] | None = None,
) -> Feature:
    values, levels, is_integer, missing = distribution
    if not len(values):
        return Feature(name=name, kind="number", states=(), missing=missing, unit=unit)
    overrides, format_value = settings.get_overrides(name), partial(format_number, unit=unit)
    if overrides.edges is not None:
        edges = [edge for edge in overrides.edges if values[0] < edge <= values[-1]]
        states = format_bin_names(edges, values, is_integer and all(edge.is_integer() for edge in edges), format_value)
    elif levels is not None and len(levels) <= (overrides.bins or settings.max_levels):
        edges, states = levels[1:].tolist(), tuple(map(format_value, levels.tolist()))
    else:
        edges = compute_quantile_edges(values, overrides.bins or settings.bins, is_integer)
        states = format_bin_names(edges, values, is_integer, format_value)
    median = values[(len(values) - 1) // 2] / 2 + values[len(values) // 2] / 2
    return Feature(name=name, kind="number", states=states, edges=tuple(edges), missing=missing, fill=median, unit=unit)


def build_category_feature(
    name: str,
    counts: Mapping[str, int],
    missing_count: int,
    max_states: int,
    overflow_count: int = 0,
    min_count: int = 2,
    order: Sequence[str] = (),
) -> Feature:
    """Above `max_states`, the rarest values and the `overflow_count` rows not in `counts` share the state OTHER.

    The feature is ordered if every value is a state, and is in the declared `order`.
    """
    rare = []
    is_ordered = False
    if len(counts) <= max_states and not overflow_count:
        is_ordered = bool(order) and counts.keys() <= set(order)
        states = sorted(counts, key=order.index) if is_ordered else sort_naturally(counts)
        state_counts = [counts[state] for state in states]
    else:
        frequent = select_most_frequent(counts, max_states - 1)
        states = sort_naturally(value for value in frequent if counts[value] >= min_count and value != OTHER)
        state_counts = [counts[state] for state in states]
        states.append(OTHER)
        state_counts.append(sum(counts.values()) + overflow_count - sum(state_counts))
        rare = sort_naturally(counts.keys() - states)
    return Feature(
        name=name,
        kind="category",
        states=tuple(states),
        missing=missing_count,
        fill=state_counts.index(max(state_counts)) if state_counts else 0,
        is_ordered=is_ordered,
        rare_categories=tuple(rare),
    )


def get_drop_reason(feature: Feature) -> str | None:
    """Why `feature` is uninformative, or None. One value plus missing values is two states, so it is informative."""
    if not feature.states:
        return "empty"
    if feature.states == (OTHER,):
        return "identifier"
    return "constant" if feature.state_count == 1 else None


def sort_naturally(values: Iterable[str]) -> list[str]:
    """Numeric strings by value, then the other strings by code point."""
    return sorted(values, key=lambda value: (_parse_sort_key(value), value))


def _parse_sort_key(value: str) -> float:
    if value[:1].isalpha():
        return math.inf
    try:
        number = float(value)
    except ValueError:
        return math.inf
    return math.inf if math.isnan(number) else number
