"""Score all extensions of a conjunction from one histogram of its rows.

The scores approximate -log p. They rank the candidates, and never accept one.
"""

import math
from typing import NamedTuple

import numpy as np

from sievework.findings.condition_space import OPERATORS, BinnedConditions
from sievework.findings.conditions import Operator
from sievework.kernels.intrinsics import unsigned_range
from sievework.kernels.jit import njit, njit_inline
from sievework.kernels.vectors import add_row
from sievework.statistics.deviates import compute_tail_exponent

# Categories are ordered by their mean residual, shrunk as if each had further rows with this variance and no residual.
PRIOR_VARIANCE = 2.0

_IN = OPERATORS.index(Operator.IN)
_NOT_IN = OPERATORS.index(Operator.NOT_IN)


class Objective(NamedTuple):
    total_variance: float  # of the residuals of all rows
    is_broad: bool  # score by Youden's J instead of the likelihood ratio
    degrees_of_freedom: float  # few sampling units bound the evidence; 0 for independent rows
    discount: float  # a factor on the score, for the conjunction's length
    max_count: float  # the most rows that a candidate may have


class GroupScores(NamedTuple):
    """The best of each group of conditions."""

    net_scores: np.ndarray  # the score minus the cost; -inf if no condition has a positive residual sum
    indices: np.ndarray  # into the conditions
    set_sizes: np.ndarray  # 0 unless the condition stands for sets
    costs: np.ndarray


def compute_moments(residuals: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """(rows, 4): 1, the residual, and the variance and third cumulant of the row's stratum."""
    sizes = np.maximum(np.bincount(strata), 1)
    squares = residuals * residuals
    by_stratum = np.ones((len(sizes), 4))
    by_stratum[:, 2] = np.bincount(strata, squares) / np.maximum(sizes - 1, 1)
    by_stratum[:, 3] = np.bincount(strata, squares * residuals) / sizes
    moments = by_stratum.take(strata, axis=0)
    moments[:, 1] = residuals
    return moments


@njit
def sum_by_group(values: np.ndarray, rows: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
    """For each group, the sums of the four columns of `values` over those of `rows` that are in it."""
    sums = np.zeros((group_count, 4))
    for row in rows:
        add_row(sums, groups[row], values, row)
    return sums


@njit
def accumulate_moments(rows: np.ndarray, moments: np.ndarray, binned: BinnedConditions) -> np.ndarray:
    """Prefix sums, over the bins, of the moments of `rows`."""
    row_offsets, row_bins, column_offsets, default_bins, _ = binned
    sums = np.zeros((column_offsets[-1] + 1, 4))
    totals = np.zeros((1, 4))
    for row in rows:
        add_row(totals, 0, moments, row)
        for entry in unsigned_range(row_offsets[row], row_offsets[row + 1]):
            add_row(sums, row_bins[entry] + 1, moments, row)
    for column in range(len(default_bins)):
        for moment in range(4):
            listed = 0.0
            for bin_index in range(column_offsets[column], column_offsets[column + 1]):
                listed += sums[bin_index + 1, moment]
            sums[default_bins[column] + 1, moment] = totals[0, moment] - listed
    for bin_index in range(column_offsets[-1]):
        add_row(sums, bin_index + 1, sums, bin_index)
    return sums


@njit
def score_groups(
    sums: np.ndarray, bin_excesses: np.ndarray, conditions: np.ndarray, objective: Objective, design_effects: np.ndarray
) -> GroupScores:
    """`sums` are those of `accumulate_moments`, and `design_effects` are indexed by column."""
    group_count = conditions[-1].group + 1
    best = GroupScores(
        np.full(group_count, -np.inf), np.full(group_count, -1), np.zeros(group_count, np.int64), np.zeros(group_count)
    )
    segment = np.empty(4)
    for index in range(len(conditions)):
        condition = conditions[index]
        design_effect = design_effects[condition.column]
        if condition.operator not in (_IN, _NOT_IN):
            segment[:] = 0
            _add_bins(segment, sums, condition.start, condition.stop, 1)
            if condition.excluded >= 0:
                _add_bins(segment, sums, condition.excluded, condition.excluded + 1, -1)
            _keep_best(
                best, condition.group, _score_segment(segment, objective, design_effect), condition.cost, index, 0
            )
            continue
        sign = 1 if condition.operator == _IN else -1
        category_count = condition.stop - condition.start - (condition.excluded >= 0)
        segment[:] = 0
        if sign < 0:
            _add_bins(segment, sums, condition.start, condition.stop, 1)
        cost = condition.cost
        for size, code in enumerate(order_categories(sums, bin_excesses, condition), 1):
            _add_bins(segment, sums, condition.start + code, condition.start + code + 1, sign)
            cost += math.log((category_count - size + 1) / size)  # the binomial coefficient
            if size > 1:
                _keep_best(best, condition.group, _score_segment(segment, objective, design_effect), cost, index, size)
    return best


@njit
def order_categories(sums: np.ndarray, bin_excesses: np.ndarray, condition: np.record) -> np.ndarray:
    """The codes that a set may name, in the order in which they join it: for `not in`, the lowest residuals first.

    `bin_excesses` are the deviations from the baseline, over all rows. A reader takes each member of a set to deviate
    as the set does, so a category on the other side is left out, whatever the other findings leave of it.
    """
    sign = 1 if condition.operator == _IN else -1
    keys = np.full(condition.stop - condition.start, np.inf)
    for code, bin_index in enumerate(range(condition.start, condition.stop)):
        lower, upper = sums[bin_index], sums[bin_index + 1]
        if upper[0] - lower[0] > 0.5 and bin_index != condition.excluded and sign * bin_excesses[bin_index] > 1e-6:
            # Rounded, so that equal categories tie whatever the order in which their rows were added.
            keys[code] = -sign * round((upper[1] - lower[1]) / (upper[2] - lower[2] + PRIOR_VARIANCE), 7)
    codes = np.empty(min(int(condition.value), np.isfinite(keys).sum()), np.int64)
    for rank in range(len(codes)):
        codes[rank] = keys.argmin()
        keys[codes[rank]] = np.inf
    return codes


@njit
def score_excess(excess: float, variance: float, cumulant: float, objective: Objective, design_effect: float) -> float:
    """The score of a segment's sum of residuals, whose null `variance` and third `cumulant` are given."""
    if excess <= 1e-6 or variance <= 1e-12 * objective.total_variance:
        return -np.inf
    if objective.is_broad:  # the exponent of the Kolmogorov-Smirnov tail
        score = 2 * excess * excess / objective.total_variance
    else:
        score = compute_tail_exponent(excess, variance, cumulant)
    score *= objective.discount / design_effect
    if objective.degrees_of_freedom:
        return objective.degrees_of_freedom / 2 * math.log1p(2 * score / objective.degrees_of_freedom)
    return score


@njit_inline
def _score_segment(moments: np.ndarray, objective: Objective, design_effect: float) -> float:
    """From the sums of its rows' moments, as if the segment had the same share of every stratum."""
    count, excess, variance, cumulant = moments[0], moments[1], moments[2], moments[3]
    if not 0.5 < count <= objective.max_count:
        return -np.inf
    rest = 1 - variance / objective.total_variance
    return score_excess(excess, variance * rest, cumulant * rest * (2 * rest - 1), objective, design_effect)


@njit_inline
def _add_bins(moments: np.ndarray, sums: np.ndarray, start: int, stop: int, sign: int) -> None:
    for moment in range(4):
        moments[moment] += sign * (sums[stop, moment] - sums[start, moment])


@njit_inline
def _keep_best(best: GroupScores, group: int, score: float, cost: float, index: int, set_size: int) -> None:
    if score - cost > best.net_scores[group] + 1e-7:  # conditions that select the same rows tie
        best.net_scores[group] = score - cost
        best.indices[group] = index
        best.set_sizes[group] = set_size
        best.costs[group] = cost
