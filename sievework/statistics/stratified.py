"""The exact conditional test within strata (Birch 1964), the exact form of the Cochran-Mantel-Haenszel test.

Under permutation within strata, a pattern's class support is a sum of one hypergeometric variable per stratum, and
its pmf is their convolution. The two-sided p-value is twice the smaller tail. A far tail is computed under exponential
tilting: multiplying P(k) by exp(k * log_odds) moves the tail to the center, where the convolution does not underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from sievework.kernels.intrinsics import unsigned_range
from sievework.kernels.jit import njit, njit_inline
from sievework.statistics.fisher import (
    Alternative,
    TableMargins,
    compute_log_p,
    compute_log_pmf,
    compute_pmf_ratio,
    fill_pmf_side,
)

_MIN_PMF = 1e-20
_MAX_LOG_ODDS, _MAX_NEWTON_STEP = 100.0, 4.0
_MAX_BOUNDED_COUNT = 64


class StratifiedMargins(NamedTuple):
    """The margins of one 2 x 2 table per stratum, as int64 arrays."""

    row_counts: np.ndarray
    class_sizes: np.ndarray
    counts: np.ndarray


@njit
def compute_max_radius(count: int) -> int:
    """By Hoeffding's inequality, a support this far from its mean has a probability under _MIN_PMF."""
    return int(5 * math.sqrt(count)) + 32


@njit
def compute_stratified_log_p_values(
    row_counts: np.ndarray, class_sizes: np.ndarray, counts: np.ndarray, supports: np.ndarray
) -> np.ndarray:
    """Return the natural logarithm of each pattern's p-value. `counts` has the shape (patterns, strata)."""
    log_p = np.empty(len(supports))
    for index in range(len(supports)):
        margins = StratifiedMargins(row_counts, class_sizes, counts[index])
        log_p[index] = compute_stratified_log_p(margins, supports[index], Alternative.TWO_SIDED)
    return log_p


@njit
def extract_margins(tables: np.ndarray) -> tuple[StratifiedMargins, int]:
    """Return the margins and the class support of `tables`, without the strata whose margins fix their cells.

    The axes of `tables` are (stratum, has the pattern, has the class).
    """
    margins = np.empty((3, len(tables)), np.int64)
    size = support = 0
    for cells in tables:
        margins[0, size] = cells.sum()
        margins[1, size] = cells[0, 1] + cells[1, 1]
        margins[2, size] = cells[1, 0] + cells[1, 1]
        if 0 < margins[1, size] < margins[0, size] and 0 < margins[2, size] < margins[0, size]:
            support += cells[1, 1]
            size += 1
    return StratifiedMargins(margins[0, :size], margins[1, :size], margins[2, :size]), support


@njit
def compute_stratified_log_p(
    margins: StratifiedMargins, support: int, alternative: Alternative, max_variance: float = math.inf
) -> float:
    """In one stratum this is Fisher's test. Above `max_variance`, Chernoff's bound replaces the slow convolution."""
    if len(margins.counts) == 1:
        return compute_log_p(_get_table(margins, 0), support, alternative)
    excess = support - compute_moments(margins)[0]
    # The median is within 1 of the mean, so the smaller tail is the one away from the mean.
    step = alternative.value or (1 if excess > 0 else -1)
    log_tail_count = 0.0 if alternative.value else math.log(2)
    if not alternative.value and abs(excess) < 1e-6:
        return 0.0
    log_odds, variance = _find_log_odds(margins, support) if excess * step > 0 else (0.0, compute_moments(margins)[1])
    if variance > max_variance:
        return min(log_tail_count + _compute_log_mgf(margins, log_odds) - log_odds * support, 0.0)
    pmf, first, log_scale = convolve_strata(margins, log_odds)
    position = min(max(support - first, 0), len(pmf) - 1)
    log_factor = log_tail_count + log_scale - log_odds * position
    tail, weight, ratio = 0.0, 1.0, math.exp(-step * log_odds)
    while 0 <= position < len(pmf):
        tail += pmf[position] * weight
        position += step
        weight *= ratio
    return min(math.log(tail) + log_factor, 0.0)


@njit
def compute_moments(margins: StratifiedMargins) -> tuple[float, float]:
    """Return the mean and the variance of the class support under the null hypothesis."""
    mean = variance = 0.0
    for stratum in range(len(margins.counts)):
        row_count, class_size, count = _get_table(margins, stratum)
        rate = class_size / max(row_count, 1)
        mean += count * rate
        variance += count * rate * (1 - rate) * (row_count - count) / max(row_count - 1, 1)
    return mean, variance


@njit
def convolve_strata(margins: StratifiedMargins, log_odds: float) -> tuple[np.ndarray, int, float]:
    """Return the tilted `pmf`, `first` and `log_scale`: P(first + k) = pmf[k] * exp(log_scale - k * log_odds)."""
    radius, odds = compute_max_radius(margins.counts.sum()), math.exp(log_odds)
    term, pmf, product = np.empty(2 * radius + 1), np.empty(4 * radius + 2), np.empty(4 * radius + 2)
    pmf[0], size, first, mode_sum, log_scale = 1.0, 1, 0, 0, 0.0
    for stratum in range(len(margins.counts)):
        table = _get_table(margins, stratum)
        if not table.count:
            continue
        mode, low, high, mass = _fill_tilted_pmf(table, odds, term)
        mode_sum, log_scale = mode_sum + mode, log_scale + compute_log_pmf(table, mode) + math.log(mass)
        start, stop = 0, size + high - low
        for position in unsigned_range(start, stop):
            product[position] = 0.0
        for shift in unsigned_range(0, high - low + 1):
            probability = term[np.uint64(low) + shift] / mass
            for position in unsigned_range(0, size):
                product[shift + position] += probability * pmf[position]
        while product[start] < _MIN_PMF:
            start += 1
        while product[stop - 1] < _MIN_PMF:
            stop -= 1
        size, first = stop - start, first + mode + low - radius + start
        for position in unsigned_range(0, size):
            pmf[position] = product[np.uint64(start) + position]
    return pmf[:size], first, log_scale + log_odds * (mode_sum - first)


def bound_log_p(row_counts: np.ndarray, class_sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a lower bound on the log p-value of an enriched pattern with each of `counts`, in whichever strata."""
    bounds = _minimize_log_pmf(row_counts, class_sizes)
    return np.minimum(bounds[np.minimum(counts, _MAX_BOUNDED_COUNT + 1)] + math.log(2), 0.0)


@njit
def _minimize_log_pmf(row_counts: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """A min-plus convolution over the strata for each count up to _MAX_BOUNDED_COUNT, then the bound for any count."""
    bounds = np.full(_MAX_BOUNDED_COUNT + 2, np.inf)
    bounds[0] = bounds[-1] = 0.0
    for stratum in range(len(row_counts)):
        row_count, class_size = row_counts[stratum], class_sizes[stratum]
        bounds[-1] += compute_log_pmf(TableMargins(row_count, class_size, class_size), class_size)
        previous = bounds.copy()
        for count in range(1, min(row_count, _MAX_BOUNDED_COUNT) + 1):
            log_pmf = compute_log_pmf(TableMargins(row_count, class_size, count), min(count, class_size))
            for total in range(count, _MAX_BOUNDED_COUNT + 1):
                bounds[total] = min(bounds[total], previous[total - count] + log_pmf)
    return bounds


@njit
def _compute_log_mgf(margins: StratifiedMargins, log_odds: float) -> float:
    """Return log E exp(log_odds * class support)."""
    term = np.empty(2 * compute_max_radius(margins.counts.sum()) + 1)
    total = 0.0
    for stratum in range(len(margins.counts)):
        table = _get_table(margins, stratum)
        mode, _, _, mass = _fill_tilted_pmf(table, math.exp(log_odds), term)
        total += compute_log_pmf(table, mode) + log_odds * mode + math.log(mass)
    return total


@njit
def _find_log_odds(margins: StratifiedMargins, support: int) -> tuple[float, float]:
    """Return a tilt that brings the mean within about three standard deviations of `support`, and the variance there.

    The method is Newton's, in a bracket.
    """
    radius = compute_max_radius(margins.counts.sum())
    term, log_odds, lower, upper = np.empty(2 * radius + 1), 0.0, -_MAX_LOG_ODDS, _MAX_LOG_ODDS
    mean, variance = compute_moments(margins)
    while abs(support - mean) > max(0.5, 3 * variance / (1 + math.sqrt(variance))) and upper - lower > 1e-12:
        lower, upper = (log_odds, upper) if mean < support else (lower, log_odds)
        log_odds += max(-_MAX_NEWTON_STEP, min((support - mean) / variance, _MAX_NEWTON_STEP))
        if not lower < log_odds < upper:
            log_odds = (lower + upper) / 2
        mean = variance = 0.0
        odds = math.exp(log_odds)
        for stratum in range(len(margins.counts)):
            mode, low, high, mass = _fill_tilted_pmf(_get_table(margins, stratum), odds, term)
            first_moment = second_moment = 0.0
            for position in range(low, high + 1):
                first_moment += term[position] * (position - radius)
                second_moment += term[position] * (position - radius) ** 2
            mean += mode + first_moment / mass
            variance += max(second_moment / mass - (first_moment / mass) ** 2, 0.0)
    return log_odds, variance


@njit
def _fill_tilted_pmf(table: TableMargins, odds: float, pmf: np.ndarray) -> tuple[int, int, int, float]:
    """Center the pmf, relative to its mode, in `pmf`. Return the mode, the first and last index, and the sum."""
    mode, upper = max(0, table.count + table.class_size - table.row_count), min(table.count, table.class_size)
    while mode < upper:
        middle = (mode + upper) // 2
        mode, upper = (middle + 1, upper) if compute_pmf_ratio(table, middle, 1) * odds > 1 else (mode, middle)
    center = len(pmf) // 2
    low, mass_below = fill_pmf_side(table, mode, 1 / odds, pmf, center, -1)
    high, mass_above = fill_pmf_side(table, mode, odds, pmf, center, 1)
    return mode, low, high, mass_below + 1.0 + mass_above


@njit_inline
def _get_table(margins: StratifiedMargins, stratum: int) -> TableMargins:
    return TableMargins(margins.row_counts[stratum], margins.class_sizes[stratum], margins.counts[stratum])
