"""Roughly the smallest difference that the search would have detected: what a list without findings may have missed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, ndtri_exp, stdtrit

from sievework.dataset import SamplingDesign
from sievework.findings.outcomes import ClassOutcome, FindingOutcome
from sievework.findings.residuals import StratifiedOutcome
from sievework.findings.selection import ListBuilder
from sievework.statistics.clustered import compute_variance_excess
from sievework.utils.formatting import format_list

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
    """For the largest class, whose rate varies most."""
    outcome = max(outcomes, key=lambda other: class_counts[other.class_index] if isinstance(other, ClassOutcome) else 0)
    adjusted = builder.stratify_outcome(outcome)
    if isinstance(outcome, ClassOutcome):  # a case-control sample preserves odds ratios, and not differences of rates
        rate = class_counts[outcome.class_index] / class_counts.sum()
        return compute_sensitivity(builder, adjusted, float(rate * (1 - rate) / (adjusted.scores.var() or 1)))
    return compute_sensitivity(builder, adjusted, outcome.scale)


def compute_sensitivity(builder: ListBuilder, adjusted: StratifiedOutcome, scale: float) -> Sensitivity:
    """For the cheapest condition of a typical column. `scale` is the size of one unit of the scores."""
    conditions = builder.space.coarse.conditions
    row_count = len(adjusted.scores)
    unit_count = min((clustering.unit_count for clustering in builder.clusterings), default=row_count)
    compared_count = row_count - len(np.unique(adjusted.strata)) + 1  # each further stratum costs one row
    deviation = math.sqrt(adjusted.residuals @ adjusted.residuals / compared_count)
    if not len(conditions) or unit_count < MIN_UNITS or deviation < MIN_DEVIATION:
        return Sensitivity(None, None)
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


def describe_sensitivity(
    sensitivity: Sensitivity, design: SamplingDesign, adjust_for: Sequence[str], is_mean: bool, noun: str = "difference"
) -> str:
    def format_difference(difference: float) -> str:
        rounded = float(f"{difference * (1 if is_mean else 100):.2g}")
        return f"{rounded:,.10g}{'' if is_mean else ' percentage points'}"

    units = design.describe_units()
    between, within = sensitivity
    if between is None and adjust_for:
        sentence = (
            f"Within the strata of {format_list(adjust_for)}, the {units} leave too little to compare, so even "
            f"a large {noun} could have been missed."
        )
    elif between is None:
        sentence = f"With only {units}, too few to compare, even a large {noun} could have been missed."
    else:
        sentence = (
            f"With {units}, a {noun} of less than about {format_difference(between)} between two halves of them "
            "could have been missed, and a larger one in a small segment."
        )
    if within is not None:
        unit = design.unit.replace("_", " ")
        sentence += f" For a condition that varies within each {unit}, the limit is about {format_difference(within)}."
    return sentence
