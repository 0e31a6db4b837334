"""The score of each row whose mean in a segment is how far the difference there departs from the average one.

With a side t and an outcome y, each less its prediction from the columns, the score is t (y - d t) / mean(t²), where d
is the least-squares difference (Robinson 1988). A constant difference gives it a mean of 0 in every segment, if either
prediction is right. So neither a column that predicts the outcome nor a change of the mix makes a segment stand out.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from sievework.contrast.additive_model import fit_additive_model
from sievework.contrast.decomposition import Segmenter
from sievework.findings.residuals import StratifiedOutcome
from sievework.statistics.deviates import normalize_score

MIN_SIDE_COUNT = 5  # the rows of each side, in a segment and outside it
MIN_OVERLAP = 0.05  # the share of the side's variance that the columns must leave
UNADJUSTED_ALPHA = 0.05  # not corrected for the search: the error rate rests on the adjusted test
MIN_EFFECT_FACTOR = 0.2  # differences are smaller than outcomes, so a smaller departure is worth listing


@dataclass(frozen=True)
class ContrastScores(StratifiedOutcome):
    is_comparison: np.ndarray  # by row: its side
    values: np.ndarray  # the outcome, with the sign of the direction that is searched
    null_moments: np.ndarray  # (rows, 2): each score's variance and third cumulant if the sides are drawn again
    adjusted_difference: float | None  # d; None if no column predicts the side

    @property
    def min_effect(self) -> float:
        return MIN_EFFECT_FACTOR * super().min_effect

    def compute_moments(self, residuals: np.ndarray) -> np.ndarray:
        """A segment must pass a test with each of two variances, so it is ranked by their mean."""
        moments = super().compute_moments(residuals)
        moments[:, 2:] = (moments[:, 2:] + self.null_moments) / 2
        return moments

    def run_acceptance_test(self, segment: np.ndarray) -> float:
        cells = 2 * segment + self.is_comparison
        counts = np.bincount(cells, minlength=4)
        if counts.min() < MIN_SIDE_COUNT:
            return 0.0
        # Where the mix differs, the unadjusted differences, which are reported, can contradict the adjusted ones.
        if (
            self.adjusted_difference is not None
            and self._run_unadjusted_test(segment, cells, counts) > UNADJUSTED_ALPHA
        ):
            return 0.0
        # The test of a mean misses the variance of a side that has few rows and, by chance, no case of a rare class.
        deviations = segment - segment.mean()
        squares = deviations * deviations
        moments = squares @ self.null_moments[:, 0], (squares * deviations) @ self.null_moments[:, 1]
        z = normalize_score(max(deviations @ self.scores, 0.0), *moments)
        return max(self.run_test(segment).log_p, float(log_ndtr(-z)))

    def _run_unadjusted_test(self, segment: np.ndarray, cells: np.ndarray, counts: np.ndarray) -> float:
        """The p-value, from scores whose means inside and outside `segment` are exactly the two differences."""
        means = np.bincount(cells, self.values) / counts
        weights = np.repeat(counts[::2] + counts[1::2], 2) / counts * (-1, 1, -1, 1)
        scores = weights[cells] * (self.values - means[cells]) + np.repeat(means[1::2] - means[::2], 2)[cells]
        return math.exp(replace(self, scores=scores).run_test(segment).log_p)


def compute_contrast_scores(segmenter: Segmenter, columns: list[int]) -> list[ContrastScores]:
    """For a difference that is higher than elsewhere, and for a lower one. Empty if the sides do not overlap."""
    builder, outcome, is_comparison = segmenter.builder, segmenter.outcome, segmenter.is_comparison
    # The segments whose share changed stand for the interactions that an additive model lacks.
    bins = [*map(builder.space.assign_bins, columns), segmenter.assign_rows(segmenter.select_segments())]

    def fit_values(values: np.ndarray) -> np.ndarray:
        design_effects = builder.compute_design_effects(replace(outcome, scores=values))[columns]
        return fit_additive_model(values, bins, np.append(design_effects, design_effects.max(initial=1)))

    imbalance = fit_values(is_comparison.astype(np.float64))
    propensities = np.clip(is_comparison.mean() + imbalance, 0, 1)
    sides = is_comparison - propensities
    if not columns or sides.var() < MIN_OVERLAP * is_comparison.var():
        return []
    residuals = outcome.residuals - fit_values(outcome.scores)
    for units, unit_count, _ in outcome.clusterings:
        # Units that have both sides, such as pairs, are compared with themselves if that is more precise.
        within_sides, within_residuals = map(replace(outcome, strata=units).remove_means, (sides, residuals))
        noise_ratio = within_residuals.var() / (residuals.var() or 1) * len(units) / max(len(units) - unit_count, 1)
        if within_sides.var() / sides.var() > max(noise_ratio, 0.5):
            sides, residuals = within_sides, within_residuals
    difference = float(sides @ residuals / (sides @ sides))
    residuals = (residuals - difference * sides) / (sides @ sides / len(sides))
    variances = propensities * (1 - propensities) * residuals**2
    cumulants = variances * (1 - 2 * propensities) * residuals
    return [
        ContrastScores(
            replace(outcome.outcome, name=name),
            sign * sides * residuals,
            outcome.strata,
            outcome.clusterings,
            is_comparison,
            values=sign * outcome.scores,
            null_moments=np.column_stack([variances, sign * cumulants]),
            adjusted_difference=sign * difference if imbalance.any() else None,
        )
        for name, sign in (("high", 1), ("low", -1))
    ]
