"""Both sides of a segment, counted on all rows, and the interval of the overall difference."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sievework.findings.counting import RowTotals
from sievework.findings.outcomes import FindingOutcome, ShiftOutcome
from sievework.findings.segment_tests import Correlations, SegmentSums
from sievework.findings.wording import Wording
from sievework.statistics.clustered import compute_variance_excess
from sievework.statistics.effect_sizes import estimate_rate
from sievework.statistics.means import compute_stratum_moments


class SideTotals(NamedTuple):
    count: int
    total: Fraction  # the rows of the class, or the sum of the target

    @classmethod
    def from_totals(cls, totals: RowTotals, outcome: FindingOutcome) -> SideTotals:
        return cls(totals.count, totals.target_sum if outcome.statistic == "mean" else Fraction(totals.class_count))

    @property
    def mean(self) -> float | None:
        return float(self.total / self.count) if self.count else None


class Comparison(NamedTuple):
    wording: Wording
    baseline: SideTotals
    second: SideTotals
    is_remainder: bool = False  # of the rows that meet the conditions, it lacks those of earlier segments

    @property
    def name(self) -> str:
        if not self.wording.texts:
            return "all other rows" if self.is_remainder else "all rows"
        return " and ".join(self.wording.texts) + (", remaining rows" if self.is_remainder else "")

    @property
    def difference(self) -> float:
        """0 if a side has no rows."""
        return 0.0 if self.second.mean is None or self.baseline.mean is None else self.second.mean - self.baseline.mean

    def compare_rest(self, overall: Comparison) -> Comparison:
        pairs = (overall.baseline, self.baseline), (overall.second, self.second)
        rest = (SideTotals(whole.count - part.count, whole.total - part.total) for whole, part in pairs)
        return Comparison(Wording((), ()), *rest)


def estimate_interval(
    difference: float, sides: Sequence[SegmentSums], outcome: FindingOutcome, correlations: tuple[Correlations, ...]
) -> tuple[float, float] | None:
    """The 95% interval: Newcombe's for rates, Welch's for means, and the jackknife over clusters if it is wider.

    `sides` have each side as their segment. None if a side has fewer than two sampling units.
    """
    sums = _join_sides(*sides)
    by_side = sums.by_stratum[0]
    counts = by_side[:, 0]
    unit_counts = [counts, *(np.count_nonzero(cells[:, :, 0], axis=0) for _, cells in sums.by_cell)]
    if (min_unit_count := np.min(unit_counts)) < 2:
        return None
    if isinstance(outcome, ShiftOutcome):
        variances = np.maximum(by_side[:, 2] - by_side[:, 1] ** 2 / counts, 1e-12) / (counts * (counts - 1))
        degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
        margins = np.full(2, stdtrit(degrees_of_freedom, 0.975) * math.sqrt(variances.sum()))
    else:
        rates, lows, highs = estimate_rate(by_side[:, 1], counts)
        margins = np.hypot([rates[1] - lows[1], highs[1] - rates[1]], [highs[0] - rates[0], rates[0] - lows[0]])
    if correlations:
        # Without a correlation the test weights all rows equally, as the difference does.
        design_effect = sums.run_test(outcome, [Correlations(0.0, 0.0)] * len(correlations)).design_effect
        design_effect *= 1 + compute_variance_excess(1.0, 1.0, max(serial for _, serial in correlations))
        variance = design_effect * compute_stratum_moments(sums.by_stratum)[0][0] * (1 / counts).sum()
        margins = np.maximum(margins, stdtrit(min_unit_count - 1, 0.975) * math.sqrt(variance))
    below, above = (margins * (outcome.scale if isinstance(outcome, ShiftOutcome) else 1)).tolist()
    return difference - below, difference + above


def _join_sides(baseline: SegmentSums, second: SegmentSums) -> SegmentSums:
    """The second side against the baseline alone, without the rows that are on neither side."""

    def join_sums(outside: np.ndarray, inside: np.ndarray) -> np.ndarray:
        return np.stack([outside[:, 1], inside[:, 1]], axis=1)

    pairs = zip(baseline.by_cell, second.by_cell, strict=True)
    by_cell = [(keys, join_sums(outside, inside)) for (keys, outside), (_, inside) in pairs]
    return SegmentSums(join_sums(baseline.by_stratum, second.by_stratum), by_cell)
