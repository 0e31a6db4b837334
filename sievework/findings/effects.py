"""A segment's effect on a scale that does not move with the base rate: a log odds ratio, or a shift of the mean."""

import math
from typing import NamedTuple

import numpy as np

from sievework.findings.outcomes import Statistic
from sievework.findings.segment_tests import SegmentSums, to_class_table
from sievework.statistics.effect_sizes import Z_95, estimate_odds_ratio


class Effect(NamedTuple):
    """The segment against the other rows of its strata. A shift is in the units of the scores."""

    value: float
    information: float  # 0 if no stratum has rows on both sides that differ in their scores
    dispersion: float  # the residual variance of the scores; 1 for an odds ratio
    design_effect: float

    @property
    def variance(self) -> float:
        return self.design_effect * self.dispersion / self.information if self.information else math.inf


def estimate_effect(sums: SegmentSums, statistic: Statistic, design_effect: float, optimism: float = 0) -> Effect:
    """`optimism` is the part of the segment's sum of scores that is attributed to selection."""
    by_stratum = sums.by_stratum[sums.by_stratum[..., 0].all(axis=1)]
    counts, totals, squares, _ = np.moveaxis(by_stratum, -1, 0)
    sizes = counts.sum(axis=1, keepdims=True)
    memberships = np.arange(2) - counts[:, 1:] / sizes  # centered within each stratum
    excess = float(np.sum(memberships * totals))
    retained_share = max(1 - optimism / excess, 0) if excess > 0 else 1
    means = totals.sum(axis=1, keepdims=True) / sizes
    if not len(by_stratum) or (statistic != "mean" and np.all((means == 0) | (means == 1))):
        return Effect(0, 0, 1, design_effect)
    if statistic != "mean":
        ratio, _, high = map(float, estimate_odds_ratio(to_class_table(by_stratum)))
        return Effect(retained_share * math.log(ratio), (Z_95 / math.log(high / ratio)) ** 2, 1, design_effect)
    information = float(np.sum(counts * memberships**2))
    fitted = means + memberships * excess / information
    residual_squares = np.maximum(squares - 2 * fitted * totals + counts * fitted**2, 0)
    dispersion = float(np.sum(memberships**2 * residual_squares * sizes / (sizes - 1))) / information
    return Effect(retained_share * excess / information, information, dispersion, design_effect)
