"""A quick prediction of one variable from the bins of all columns."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

SWEEP_COUNT = 3
ALPHA = 0.05  # the probability that the model of pure noise has any term


def fit_additive_model(values: np.ndarray, columns: Sequence[np.ndarray], design_effects: np.ndarray) -> np.ndarray:
    """The fitted deviations from the mean, by backfitting. Each of `columns` holds the rows' bin indices.

    A column needs a significant chi-square test, and its effects are shrunk by empirical Bayes. So the model fits so
    little noise that it can be used on the rows from which it was estimated.
    """
    residuals = values - values.mean()
    counts = [np.bincount(bins) for bins in columns]
    effects = [np.zeros(len(bin_counts)) for bin_counts in counts]

    def estimate_effects(index: int) -> tuple[float, np.ndarray]:
        sums = np.bincount(columns[index], residuals) + counts[index] * effects[index]
        variance = max(float(residuals @ residuals) / len(values), 1e-12) * design_effects[index]
        degrees_of_freedom = max(int(np.count_nonzero(counts[index])) - 1, 1)
        statistic = float((sums**2 / np.maximum(counts[index], 1)).sum() / variance)
        if statistic <= chdtri(degrees_of_freedom, ALPHA / len(columns)):
            return 0.0, np.zeros(len(sums))
        return statistic, sums / (counts[index] + len(values) / (statistic - degrees_of_freedom))

    # The strongest column is fitted first, or those that are correlated with it would keep a part of its effect.
    order = sorted(range(len(columns)), key=lambda index: -round(estimate_effects(index)[0], 6))
    fitted = np.zeros(len(values))
    for index in order * SWEEP_COUNT:
        if (change := estimate_effects(index)[1] - effects[index]).any():
            effects[index] += change
            row_changes = change[columns[index]]
            fitted += row_changes
            residuals -= row_changes
    return fitted
