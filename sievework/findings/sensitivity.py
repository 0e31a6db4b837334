"""Roughly the smallest difference that the search would have detected: what a list without findings may have missed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, ndtri_exp, stdtrit

from sievework.findings.outcomes import ClassOutcome, FindingOutcome
from sievework.findings.selection import ListBuilder
from sievework.statistics.clustered import compute_variance_excess

POWER = 0.8
MIN_UNITS = 10  # with fewer, whether an effect is found depends mostly on how much it varies between the units
MAX_WITHIN_CORRELATION = 0.9  # above it the outcome hardly varies within units
MIN_DEVIATION = 1e-9  # of the residuals; below it the outcome is constant within the strata


class Sensitivity(NamedTuple):
    """Differences between two halves of the rows, in the outcome's own units. None if none could be detected."""

    difference: float | None  # between halves of the sampling units
    within_unit_difference: float | None  # between halves of each unit; None for independent rows


def estimate_sensitivity(
    builder: ListBuilder, outcomes: Sequence[FindingOutcome], class_counts: np.ndarray
) -> Sensitivity:
    """For the cheapest condition of a typical column, and the largest class, whose rate varies most."""
    outcome = max(outcomes, key=lambda other: class_counts[other.class_index] if isinstance(other, ClassOutcome) else 0)
    conditions = builder.space.coarse.conditions
    adjusted = builder.stratify_outcome(outcome)
    row_count = len(adjusted.scores)
    unit_count = min((clustering.unit_count for clustering in builder.clusterings), default=row_count)
    compared_count = row_count - len(np.unique(adjusted.strata)) + 1  # each further stratum costs one row
    deviation = math.sqrt(adjusted.residuals @ adjusted.residuals / compared_count)
    if not len(conditions) or unit_count < MIN_UNITS or deviation < MIN_DEVIATION:
        return Sensitivity(None, None)
    if isinstance(outcome, ClassOutcome):  # a case-control sample preserves odds ratios, and not differences of rates
        rate = class_counts[outcome.class_index] / class_counts.sum()
        scale = float(rate * (1 - rate) / adjusted.scores.var())
    else:
        scale = outcome.scale
    column_starts = np.flatnonzero(np.diff(conditions["column"], prepend=-1))
    column_costs = np.minimum.reduceat(conditions["cost"], column_starts)
    selector = builder.space.coarse.get_selector(0)._replace(cost=float(np.median(column_costs)))
    log_level = builder.log_alpha - builder.compute_cost((selector,))
    critical_t = -float(stdtrit(unit_count - 1, math.exp(log_level)))

    def compute_difference(design_effect: float) -> float | None:
        effective_count = compared_count / design_effect
        if effective_count < (ndtri(POWER) - ndtri_exp(log_level)) ** 2:  # even a perfect separation may fail
            return None
        difference = 2 * deviation * (critical_t + ndtri(POWER)) / math.sqrt(effective_count + critical_t**2 / 2)
        return float(max(difference, 2 * adjusted.min_effect)) * scale

    design_effect = 1.0
    for clustering, (intraclass, serial) in zip(builder.clusterings, adjusted.correlations, strict=True):
        design_effect += compute_variance_excess(intraclass, row_count / clustering.unit_count, serial)
    shared_variance = sum(correlations.intraclass for correlations in adjusted.correlations)
    varies_within_units = builder.clusterings and shared_variance < MAX_WITHIN_CORRELATION
    return Sensitivity(compute_difference(design_effect), compute_difference(1) if varies_within_units else None)
