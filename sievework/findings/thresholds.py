"""The thresholds that a numeric column offers, and their weights. The label is not read.

Each gap between adjacent values offers its roundest number. Tier 0 holds the roundest threshold in each sixteenth of
the rows, and each further tier halves those intervals. Finer tiers have less weight, so the search rounds a threshold
unless the data pays for the precision.
"""

import math
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit
from sievework.utils.binning import find_point_masses, sort_numbers

BASE_INTERVAL_COUNT = 16
TIER_COUNT = 9
TAIL_FRACTION = 1 / 32
_CALENDAR_UNITS = ("s", "m", "h", "D", "M", "Y")


class Thresholds(NamedTuple):
    values: np.ndarray  # ascending
    weights: np.ndarray  # sum to 1
    is_coarse: np.ndarray  # offered to the beam search; the others are reached by refinement


def list_thresholds(column: np.ndarray, unit: str | None = None) -> Thresholds:
    ordered = sort_numbers(column)
    ranks = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1  # the number of rows under each gap
    if not len(ranks):
        return Thresholds(np.empty(0), np.empty(0), np.empty(0, bool))
    borders_mode = np.isin(ranks, find_point_masses(ordered, BASE_INTERVAL_COUNT))
    lower, upper = ordered[ranks - 1], ordered[ranks]
    values, roundness = round_calendar_gaps(lower, upper, unit) if unit else round_decimal_gaps(lower, upper)
    positions = ranks / len(ordered)
    tiers = np.where(borders_mode, 0, assign_tiers(positions, roundness))
    is_offered = tiers < TIER_COUNT
    values, positions, tiers = values[is_offered], positions[is_offered], tiers[is_offered]
    weights = 1 / ((tiers + 1) * (tiers + 2) * np.bincount(tiers)[tiers])
    is_tail = np.minimum(positions, 1 - positions) <= TAIL_FRACTION
    return Thresholds(values, weights / weights.sum(), tiers <= np.where(is_tail, 4, 1))


@njit
def round_decimal_gaps(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each gap (lower, upper], a multiple of the largest step among ..., 0.5, 1, 5, 10, ..., and its rank."""
    values, roundness = upper.copy(), np.full(len(upper), -100)
    powers = np.array([float(10**exponent) for exponent in range(19)])  # exact, so that 86 / 10 is the literal 8.6
    for gap in range(len(upper)):
        if lower[gap] < 0 <= upper[gap]:
            values[gap], roundness[gap] = 0.0, 100
            continue
        exponent = math.floor(math.log10(upper[gap] - lower[gap]))
        for rank in range(max(2 * exponent - 1, -36), 38):
            power, multiplier = powers[abs(rank // 2)], 5 if rank % 2 else 1
            quotient = (upper[gap] * power if rank < 0 else upper[gap] / power) / multiplier
            is_found = False
            for multiple in (np.floor(quotient), np.floor(quotient) + 1):  # the quotient may have been rounded down
                value = multiple * multiplier / power if rank < 0 else multiple * multiplier * power
                if lower[gap] < value <= upper[gap]:
                    values[gap], roundness[gap], is_found = value, rank, True
            if not is_found and rank >= 2 * exponent:
                break
    return values, roundness


def round_calendar_gaps(lower: np.ndarray, upper: np.ndarray, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """As `round_decimal_gaps`, for days or seconds since 1970: the start of a year, month, day, hour or minute."""
    dtype = "datetime64[D]" if unit == "date" else "datetime64[s]"
    values, roundness = np.ceil(upper), np.zeros(len(upper), np.int64)
    times = np.floor(upper).astype(np.int64).astype(dtype)
    for rank, calendar_unit in enumerate(_CALENDAR_UNITS):
        starts = times.astype(f"datetime64[{calendar_unit}]").astype(dtype).astype(np.int64)
        is_inside = starts > lower
        values[is_inside], roundness[is_inside] = starts[is_inside], rank
    return values, roundness


@njit
def assign_tiers(positions: np.ndarray, roundness: np.ndarray) -> np.ndarray:
    """The first tier in which each gap is the roundest of its interval, or TIER_COUNT. The first of equals wins."""
    tiers = np.full(len(positions), TIER_COUNT)
    remaining, remaining_count = np.arange(len(positions)), len(positions)
    for tier in range(TIER_COUNT - 1, -1, -1):
        winner_count, previous_interval = 0, -1
        for gap in remaining[:remaining_count]:
            interval = int(positions[gap] * (BASE_INTERVAL_COUNT << tier))
            if interval != previous_interval:
                remaining[winner_count], previous_interval = gap, interval
                winner_count += 1
            elif roundness[gap] > roundness[remaining[winner_count - 1]]:
                remaining[winner_count - 1] = gap
        remaining_count = winner_count
        for gap in remaining[:remaining_count]:
            tiers[gap] = tier
    return tiers
