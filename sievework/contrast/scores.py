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
from sievework.findings.outcomes import FindingOutcome, ShiftOutcome
from sievework.findings.residuals import StratifiedOutcome
from sievework.findings.selection import ListBuilder
from sievework.statistics.deviates import normalize_score

MIN_SIDE_COUNT = 5  # the rows of each side, in a segment and outside it
PLAIN_ALPHA = 0.05  # not corrected for the search: the error rate rests on the adjusted test
MIN_EFFECT_FACTOR = 0.2  # differences are smaller than outcomes, so a smaller departure is worth listing


@dataclass(frozen=True)
class ContrastScores(StratifiedOutcome):
    is_second: np.ndarray  # by row: its side
    values: np.ndarray  # the outcome, with the sign of the direction that is searched
    null_moments: np.ndarray  # (rows, 2): each score's variance and third cumulant if the sides are drawn again
    difference: float  # d
    is_balanced: bool  # no column predicts the side

    @property
    def min_effect(self) -> float:
        return MIN_EFFECT_FACTOR * super().min_effect

    def compute_moments(self, residuals: np.ndarray) -> np.ndarray:
        """A segment must pass a test with each of two variances, so it is ranked by their mean."""
        moments = super().compute_moments(residuals)
        moments[:, 2:] = (moments[:, 2:] + self.null_moments) / 2
        return moments

    def run_acceptance_test(self, segment: np.ndarray) -> float:
        cells = 2 * segment + self.is_second
        counts = np.bincount(cells, minlength=4)
        if counts.min() < MIN_SIDE_COUNT:
            return 0.0
        # The test of a mean misses the variance of a side that has few rows and, by chance, no case of a rare class.
        deviations = self.remove_means(segment.astype(np.float64))
        squares = deviations * deviations
        moments = squares @ self.null_moments[:, 0], (squares * deviations) @ self.null_moments[:, 1]
        z = normalize_score(max(deviations @ self.scores, 0.0), *moments)
        log_p = max(self.run_test(segment).log_p, float(log_ndtr(-z)))
        # Where the mix differs, the plain differences, which are the ones reported, can contradict the adjusted ones.
        is_visible = self.is_balanced or self._test_plain_differences(segment, cells, counts) <= math.log(PLAIN_ALPHA)
        return log_p if is_visible else 0.0

    def _test_plain_differences(self, segment: np.ndarray, cells: np.ndarray, counts: np.ndarray) -> float:
        """Through scores whose means inside and outside `segment` are exactly its difference and that of the rest."""
        means = np.bincount(cells, self.values) / counts
        weights = np.repeat(counts[::2] + counts[1::2], 2) / counts * (-1, 1, -1, 1)
        scores = weights[cells] * (self.values - means[cells]) + np.repeat(means[1::2] - means[::2], 2)[cells]
        return StratifiedOutcome(self.outcome, scores, np.zeros_like(cells), self.clusterings).run_test(segment).log_p


def compute_contrast_scores(
    builder: ListBuilder, outcome: ShiftOutcome, is_second: np.ndarray, columns: list[int]
) -> list[ContrastScores]:
    """For a difference that is higher than elsewhere, and for a lower one. Their unit is `outcome.scale`."""
    adjusted = builder.stratify_outcome(outcome)
    bins = [*map(builder.space.assign_bins, columns), adjusted.strata]

    def fit_values(values: np.ndarray) -> np.ndarray:
        design_effects = builder.compute_design_effects(replace(adjusted, scores=values))
        return fit_additive_model(values, bins, np.append(design_effects[columns], design_effects.max()))

    imbalance = fit_values(is_second.astype(np.float64))
    propensities = np.clip(is_second.mean() + imbalance, 0, 1)
    sides = is_second - propensities
    information = max(float(sides @ sides) / len(sides), 1e-9)
    residuals = adjusted.scores - adjusted.scores.mean() - fit_values(adjusted.scores)
    difference = float(sides @ residuals) / len(sides) / information
    residuals = (residuals - difference * sides) / information
    variances = propensities * (1 - propensities) * residuals**2
    cumulants = variances * (1 - 2 * propensities) * residuals

    def create_scores(direction: FindingOutcome, sign: int) -> ContrastScores:
        return ContrastScores(
            direction,
            sign * sides * residuals,
            adjusted.strata,
            adjusted.clusterings,
            is_second,
            values=sign * adjusted.scores,
            null_moments=np.column_stack([variances, sign * cumulants]),
            difference=sign * difference,
            is_balanced=not imbalance.any(),
        )

    return [create_scores(outcome, 1), create_scores(replace(outcome, name="low", sign=-1), -1)]
