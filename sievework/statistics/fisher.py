"""Fisher's exact test, in logarithms. Two-sided, it sums the probability of the tables no likelier than the observed.

`support` is the class support: the number of rows with both the pattern and the class. It is hypergeometric under
the null hypothesis, with probability mass function (pmf) P.
"""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit, njit_inline, njit_no_refcount

TIE_TOLERANCE = 1e-7  # probabilities within this relative difference are tied; rounding errors are smaller
_NEGLIGIBLE = 1e-15
_CACHE_SIZE = 1 << 14
_MIN_RELATIVE_PMF = 1e-18  # supports this much less likely than the mode affect no threshold
_LOG_FACTORIALS = np.array([math.lgamma(number + 1) for number in range(8192)])


class Alternative(Enum):
    """The alternative hypothesis about the class support. The value is the direction of the tested tail."""

    LESS = -1
    TWO_SIDED = 0
    GREATER = 1


class TableMargins(NamedTuple):
    """The margins of a 2 x 2 table: of `row_count` rows, `class_size` have the class and `count` the pattern."""

    row_count: int
    class_size: int
    count: int  # type: ignore[assignment]


@njit_inline
def compute_mode(margins: TableMargins) -> int:
    return (margins.count + 1) * (margins.class_size + 1) // (margins.row_count + 2)


@njit_inline
def compute_pmf_ratio(margins: TableMargins, support: int, step: int) -> float:
    """Return P(support + step) / P(support) for a `step` of 1 or -1; 0 outside the possible range."""
    neither = margins.row_count - margins.class_size - margins.count + support
    if step > 0:
        return (margins.count - support) * (margins.class_size - support) / ((support + 1) * (neither + 1))
    return support * neither / ((margins.count - support + 1) * (margins.class_size - support + 1))


@njit_no_refcount
def fill_pmf_side(
    margins: TableMargins, mode: int, odds: float, pmf: np.ndarray, mode_index: int, step: int
) -> tuple[int, float]:
    """Write the pmf from the mode in direction `step`, relative to the mode, and times `odds` at every step.

    Return the last index written, and the sum without the mode.
    """
    pmf[mode_index], position, mass = 1.0, mode_index, 0.0
    while abs(position - mode_index) < mode_index:
        probability = pmf[position] * (odds * compute_pmf_ratio(margins, mode + position - mode_index, step))
        if probability < _MIN_RELATIVE_PMF:
            break
        position += step
        pmf[position] = probability
        mass += probability
    return position, mass


@njit
def compute_log_p_values(row_count: int, class_size: int, counts: np.ndarray, supports: np.ndarray) -> np.ndarray:
    """Return the natural logarithm of each pattern's p-value."""
    log_p = np.empty(len(counts))
    # Rare patterns have few distinct tables, so results are kept in a direct-mapped cache.
    keys, cached = np.empty(_CACHE_SIZE, np.int64), np.empty(_CACHE_SIZE)
    keys[:] = -1
    for index in range(len(counts)):
        key, slot = (counts[index] << 32) + supports[index], (counts[index] * 97 + supports[index]) % _CACHE_SIZE
        if keys[slot] != key:
            margins = TableMargins(row_count, class_size, counts[index])
            keys[slot], cached[slot] = key, compute_log_p(margins, supports[index], Alternative.TWO_SIDED)
        log_p[index] = cached[slot]
    return log_p


@njit
def compute_log_p(margins: TableMargins, support: int, alternative: Alternative) -> float:
    mode = compute_mode(margins)
    step = alternative.value
    if step:
        if (support - mode) * step > 0:
            return compute_log_pmf(margins, support) + math.log(_sum_tail(margins, support, step))
        return math.log1p(-math.exp(compute_log_pmf(margins, support)) * (_sum_tail(margins, support, -step) - 1))
    log_weight = _compute_log_weight(margins, support)
    if _compute_log_weight(margins, mode) <= log_weight + TIE_TOLERANCE:
        return 0.0
    outward = 1 if support > mode else -1
    # Bisect for the start of the opposite tail: the first table past the mode that is no likelier than the observed.
    row_count, class_size, count = margins
    end = max(0, count + class_size - row_count) - 1 if outward > 0 else min(count, class_size) + 1
    inner, outer = mode, end
    while abs(outer - inner) > 1:
        middle = (outer + inner) // 2
        if _compute_log_weight(margins, middle) > log_weight + TIE_TOLERANCE:
            inner = middle
        else:
            outer = middle
    total = _sum_tail(margins, support, outward)
    if outer != end:
        scale = math.exp(_compute_log_weight(margins, outer) - log_weight)
        total += scale * _sum_tail(margins, outer, -outward)
    return min(compute_log_pmf(margins, support) + math.log(total), 0.0)


@njit
def compute_log_pmf(margins: TableMargins, support: int) -> float:
    row_count, class_size, count = margins
    return (
        compute_log_binomial(class_size, support)
        + compute_log_binomial(row_count - class_size, count - support)
        - compute_log_binomial(row_count, count)
    )


@njit
def _compute_log_weight(margins: TableMargins, support: int) -> float:
    """Return the log pmf up to a constant that depends on `margins`."""
    neither = margins.row_count - margins.class_size - margins.count + support
    return -(_compute_log_factorial(support) + _compute_log_factorial(neither)) - (
        _compute_log_factorial(margins.count - support) + _compute_log_factorial(margins.class_size - support)
    )


@njit
def compute_log_binomial(total: int, chosen: int) -> float:
    return _compute_log_factorial(total) - _compute_log_factorial(total - chosen) - _compute_log_factorial(chosen)


@njit
def _compute_log_factorial(number: int) -> float:
    """Past the table, Stirling's series is exact to rounding, and several times faster than lgamma."""
    if number < len(_LOG_FACTORIALS):
        return _LOG_FACTORIALS[number]
    return (number + 0.5) * math.log(number) - number + (0.5 * math.log(2 * math.pi) + 1 / (12 * number))


@njit
def _sum_tail(margins: TableMargins, support: int, step: int) -> float:
    """Return the tail probability from `support` in direction `step`, divided by P(support)."""
    total = term = 1.0
    while term > _NEGLIGIBLE:
        term *= compute_pmf_ratio(margins, support, step)
        total += term
        support += step
    return total
