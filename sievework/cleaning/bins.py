"""The names of a numeric feature's bins."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from sievework.utils.binning import get_next_value


def format_bin_names(
    edges: Sequence[float], sorted_values: np.ndarray, is_integer: bool, format_value: Callable[[float], str]
) -> tuple[str, ...]:
    """An interval for each bin, such as "[17, 28)", or the value if the bin can hold only one."""
    minimum, maximum = float(sorted_values[0]), float(sorted_values[-1])
    names = []
    for previous, start, stop in zip([math.nan, minimum, *edges], [minimum, *edges], [*edges, math.inf], strict=False):
        if start == maximum or stop == get_next_value(start, is_integer):
            names.append(format_value(start))
            continue
        if start == math.nextafter(previous, math.inf):
            left = f"({format_value(previous)}"
        else:
            left = f"[{format_value(_round_bound(minimum, ROUND_FLOOR) if start == minimum else start)}"
        is_last = stop == math.inf
        right = f"{format_value(_round_bound(maximum, ROUND_CEILING))}]" if is_last else f"{format_value(stop)})"
        names.append(f"{left}, {right}")
    return tuple(names)


def _round_bound(bound: float, rounding: str) -> float:
    """Round a minimum or maximum that has a long fraction, in the direction `rounding`."""
    if bound.is_integer() or len(repr(bound)) <= 8:
        return bound
    digits = max(len(str(int(abs(bound)))) + 1, 4)
    return float(Context(digits, rounding).create_decimal(repr(bound)))
