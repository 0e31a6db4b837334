"""The association of a feature with the label, for stages that must screen a wide table."""

import numpy as np


def score_association(table: np.ndarray) -> float:
    """Pearson's χ² of counts (states, classes) as a normal score, so that features with more states gain nothing."""
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return -np.inf
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    degrees_of_freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    variance = 2 / (9 * degrees_of_freedom)  # Wilson and Hilferty's approximation
    return float(
        (np.cbrt(((table - expected) ** 2 / expected).sum() / degrees_of_freedom) - 1 + variance) / np.sqrt(variance)
    )


def count_by_state_and_class(states: np.ndarray, labels: np.ndarray, state_count: int, class_count: int) -> np.ndarray:
    """The rows in each state and class."""
    return np.bincount(states * class_count + labels, minlength=state_count * class_count).reshape(
        state_count, class_count
    )
