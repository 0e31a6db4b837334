"""Bounds for extreme values, such as the code 2147483647, which would leave a standardised column no resolution.

A column's magnitudes are its non-zero distances from the median. They are counted by their binary exponent, because
those counts add exactly across partitions.
"""

import numpy as np

from sievework.kernels.jit import njit

EXPONENT_COUNT = 2**11  # of float64
EXPONENT_BIAS = 1_023
# A column has outliers if its largest exponent exceeds a quantile's by more than this. Heavy tails stay below.
MAX_EXPONENT_GAPS = {0.5: 16, 0.98: 10}
BOUND_EXPONENT_GAP = 3


@njit
def add_exponent_counts(point_bits: np.ndarray, number_columns: np.ndarray, counts: np.ndarray) -> None:
    """`point_bits` is an int64 view of the points, and `counts` is (`number_columns`, EXPONENT_COUNT)."""
    for row in range(len(point_bits)):
        for index, column in enumerate(number_columns):
            counts[index, (point_bits[row, column] >> 52) & (EXPONENT_COUNT - 1)] += 1


def find_outlier_bound(exponent_counts: np.ndarray) -> float:
    """The magnitude beyond which one column's values are outliers; infinite if it has none."""
    exponents = 1 + np.flatnonzero(exponent_counts[1:])
    ranks = exponent_counts[exponents].cumsum()
    for quantile, max_gap in MAX_EXPONENT_GAPS.items() if len(exponents) else ():
        typical = exponents[ranks.searchsorted(int(quantile * (ranks[-1] - 1)), "right")]
        if exponents[-1] > typical + max_gap:
            return 2.0 ** int(exponents[exponents <= typical + BOUND_EXPONENT_GAP][-1] + 1 - EXPONENT_BIAS)
    return np.inf
