"""Propose conjunctions whose rows have large residuals. The scores are approximate: they rank, and never accept."""

import math
from typing import NamedTuple

import numpy as np

from sievework.findings.condition_space import BinnedConditions, ConditionSpace, compute_conjunction_cost
from sievework.findings.conditions import Operator
from sievework.findings.source import ColumnBatch, Conjunction
from sievework.kernels.intrinsics import unsigned_range
from sievework.kernels.jit import njit, njit_inline

BEAM_WIDTH = 8
CANDIDATES_PER_LENGTH = 3
_THRESHOLD_OPERATORS = (Operator.AT_LEAST, Operator.LESS_THAN)


class Residuals(NamedTuple):
    moments: np.ndarray  # (rows, 4): 1, the residual, and the variance and third cumulant of the row's stratum
    total_variance: float
    is_broad: bool  # score by Youden's J instead of the likelihood ratio


def compute_residuals(scores: np.ndarray, strata: np.ndarray, is_broad: bool = False) -> Residuals:
    sizes = np.maximum(np.bincount(strata), 1)
    residuals = scores - (np.bincount(strata, scores) / sizes)[strata]
    squares = residuals * residuals
    variances = (np.bincount(strata, squares) / np.maximum(sizes - 1, 1))[strata]
    cumulants = (np.bincount(strata, squares * residuals) / sizes)[strata]
    return Residuals(
        np.column_stack([np.ones(len(scores)), residuals, variances, cumulants]), variances.sum(), is_broad
    )


def propose_conjunctions(
    space: ConditionSpace, sample: ColumnBatch, residuals: Residuals, max_conditions: int
) -> list[tuple[float, Conjunction]]:
    """The best few conjunctions of each length over the coarse conditions, with their net scores, best first."""
    beam: list[Conjunction] = [()]
    candidates = []
    for _ in range(max_conditions if len(space.coarse.conditions) else 0):
        extensions: dict[Conjunction, float] = {}
        for parent in beam:
            net_scores, indices = score_extensions(sample.match_rows(parent), residuals, space.coarse)
            # A second threshold in the same direction would replace the first, not extend it.
            used = {selector[:2] for selector in parent if selector.operator in _THRESHOLD_OPERATORS}
            for group in np.argsort(-net_scores, kind="stable")[:BEAM_WIDTH].tolist():
                if indices[group] >= 0 and (selector := space.coarse.get_selector(indices[group]))[:2] not in used:
                    child = tuple(sorted((*parent, selector)))
                    extensions[child] = net_scores[group] + selector.cost - compute_conjunction_cost(child)
        beam = sorted(extensions, key=lambda child: -extensions[child])[:BEAM_WIDTH]
        candidates += [(extensions[child], child) for child in beam[:CANDIDATES_PER_LENGTH]]
    return sorted(candidates, reverse=True)


def refine_thresholds(
    conjunction: Conjunction, space: ConditionSpace, sample: ColumnBatch, residuals: Residuals
) -> Conjunction:
    """Move each threshold in turn to the one, of any tier, with the best score net of cost."""
    selectors = list(conjunction)
    for index, selector in enumerate(conjunction):
        if selector.operator in _THRESHOLD_OPERATORS:
            refinements = space.get_refinements(selector)
            other_rows = sample.match_rows(selectors[:index] + selectors[index + 1 :])
            if (best_index := score_extensions(other_rows, residuals, refinements)[1][0]) >= 0:
                selectors[index] = refinements.get_selector(best_index)
    return tuple(selectors)


@njit
def score_extensions(mask: np.ndarray, residuals: Residuals, binned: BinnedConditions) -> tuple[np.ndarray, np.ndarray]:
    """For each group of conditions, the best score net of cost on the rows in `mask`, and that condition's index.

    The index is -1 if no condition of the group selects a proper subset of the rows with a positive residual sum.
    """
    sums, row_count = _accumulate_moments(mask, residuals.moments, binned)
    conditions = binned.conditions
    group_count = conditions[-1].group + 1
    net_scores, indices = np.full(group_count, -np.inf), np.full(group_count, -1)
    for index in range(len(conditions)):
        condition = conditions[index]
        residual = _sum_range(sums, condition, 1)
        if residual > 1e-6 and 0 < _sum_range(sums, condition, 0) < row_count:
            variance, cumulant = _sum_range(sums, condition, 2), _sum_range(sums, condition, 3)
            if residuals.is_broad:
                net_score = compute_broad_score(residual, residuals.total_variance) - condition.cost
            else:
                net_score = _approximate_score(residual, variance, cumulant, residuals.total_variance) - condition.cost
            if net_score > net_scores[condition.group] + 1e-7:  # conditions that select the same rows tie
                net_scores[condition.group], indices[condition.group] = net_score, index
    return net_scores, indices


@njit
def _accumulate_moments(mask: np.ndarray, moments: np.ndarray, binned: BinnedConditions) -> tuple[np.ndarray, int]:
    """Prefix sums, over the bins, of the moments of the rows in `mask`; and the number of those rows."""
    row_offsets, row_bins, column_offsets, default_bins, _ = binned
    sums, totals = np.zeros((column_offsets[-1] + 1, 4)), np.zeros(4)
    histogram = sums[1:].reshape(-1)
    rows, row_count = np.empty(len(mask), np.uint32), 0
    for row in range(len(mask)):
        rows[row_count] = row
        row_count += mask[row]
    for row in rows[:row_count]:
        residual, variance, cumulant = moments[row, 1], moments[row, 2], moments[row, 3]
        for moment in range(4):
            totals[moment] += moments[row, moment]
        for entry in unsigned_range(row_offsets[row], row_offsets[row + 1]):
            offset = 4 * np.int64(np.uint32(row_bins[entry]))
            histogram[offset] += 1
            histogram[offset + 1] += residual
            histogram[offset + 2] += variance
            histogram[offset + 3] += cumulant
    for column in range(len(default_bins)):
        for moment in range(4):
            listed = 0.0
            for bin_index in range(column_offsets[column], column_offsets[column + 1]):
                listed += sums[bin_index + 1, moment]
            sums[default_bins[column] + 1, moment] = totals[moment] - listed
    for bin_index in range(column_offsets[-1]):
        for moment in range(4):
            sums[bin_index + 1, moment] += sums[bin_index, moment]
    return sums, row_count


@njit_inline
def _sum_range(sums: np.ndarray, condition: np.record, moment: int) -> float:
    total = sums[condition.stop, moment] - sums[condition.start, moment]
    if condition.excluded >= 0:
        total -= sums[condition.excluded + 1, moment] - sums[condition.excluded, moment]
    return total


@njit_inline
def compute_broad_score(residual: float, total_variance: float) -> float:
    """The exponent of the Kolmogorov-Smirnov tail. The residual sum is proportional to Youden's J."""
    return 2 * residual * residual / total_variance


@njit_inline
def _approximate_score(residual: float, variance: float, cumulant: float, total_variance: float) -> float:
    """About -log p: Bennett's exponent for a scaled Poisson variable with the sum's variance and skewness.

    The normal approximation would rank a few rows of a rare class above every real segment.
    """
    fraction = variance / total_variance
    if not 1e-12 < fraction < 1 - 1e-12:
        return 0.0
    normal_score = residual * residual / (2 * variance * (1 - fraction))
    skew = max(cumulant * (1 - 2 * fraction) * residual / (variance * variance * (1 - fraction)), -0.999)
    if abs(skew) < 1e-3:
        return normal_score
    return normal_score * 2 * ((1 + skew) * math.log1p(skew) - skew) / (skew * skew)
