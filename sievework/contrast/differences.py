"""Both sides of a segment, counted on all rows, and the interval of the overall difference."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sievework.findings.segment_tests import SegmentSums
from sievework.findings.wording import Wording
from sievework.statistics.clustered import compute_variance_excess
from sievework.statistics.effect_sizes import Z_95, estimate_rate


class SideTotals(NamedTuple):
    row_count: int
    total: Fraction  # the rows of the class, or the sum of the target

    @property
    def mean(self) -> float:
        """NaN without rows."""
        return float(self.total / self.row_count) if self.row_count else math.nan


class SegmentSides(NamedTuple):
    wording: Wording
    baseline: SideTotals
    comparison: SideTotals
    is_remainder: bool = False  # of the rows that meet the conditions, it lacks those of earlier segments

    @property
    def name(self) -> str:
        if not self.wording.texts:
            return "all other rows" if self.is_remainder else "all rows"
        return " and ".join(self.wording.texts) + (", remaining rows" if self.is_remainder else "")

    @property
    def sides(self) -> tuple[SideTotals, SideTotals]:
        return self.baseline, self.comparison

    @property
    def difference(self) -> float:
        return self.comparison.mean - self.baseline.mean

    def compute_difference_elsewhere(self, overall: SegmentSides) -> float:
        pairs = zip(overall.sides, self.sides, strict=True)
        baseline, comparison = ((both.total - part.total) / (both.row_count - part.row_count) for both, part in pairs)
        return float(comparison - baseline)


def estimate_margins(sides: Sequence[SegmentSums], is_rate: bool, serial_correlation: float) -> np.ndarray | None:
    """The 95% margins below and above the difference of the scores: Newcombe's for rates, and Welch's for means.

    Each of `sides` has one side as its segment. Dependent rows scale the margins by the jackknife over clusters, which
    narrows them for pairs. None if a side has fewer than two sampling units.
    """
    counts, sums, squares, _ = np.transpose([side.by_stratum[0, 1] for side in sides])
    variances = np.maximum(squares - sums**2 / counts, 1e-12) / (counts * (counts - 1))
    if is_rate:
        rates, lows, highs = estimate_rate(sums, counts)
        margins = np.hypot([rates[1] - lows[1], highs[1] - rates[1]], [highs[0] - rates[0], rates[0] - lows[0]])
    else:
        degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
        margins = np.full(2, stdtrit(degrees_of_freedom, 0.975) * math.sqrt(variances.sum()))
    factors = []
    for clusterings in zip(*(side.by_cell for side in sides), strict=True):
        cell_counts, cell_sums = np.array([cells[:, 1, :2] for _, cells in clusterings]).T
        if (cluster_count := np.count_nonzero(cell_counts, axis=0).min()) < 2:
            return None
        differences = np.diff((sums - cell_sums) / (counts - cell_counts))  # each without one cluster
        design_effect = differences.var() * (len(differences) - 1) / variances.sum()
        factors.append(design_effect * (stdtrit(cluster_count - 1, 0.975) / Z_95) ** 2)
    # The variances of two crossed clusterings add, and both include that of independent rows.
    factor = max(*factors, sum(factors) - 1) if factors else 1.0
    return margins * math.sqrt(factor * (1 + compute_variance_excess(1.0, 1.0, serial_correlation)))
