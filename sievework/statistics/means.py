"""The test that a segment of independent rows has a higher mean than the other rows of its strata.

A pooled variance fails where the segment's variance is larger, and Welch's test where the outcome is skewed. The
deviate is the smaller of the two, each corrected for skewness.
"""

import numpy as np

from sievework.kernels.jit import njit, njit_inline
from sievework.statistics.deviates import normalize_score, normalize_student


@njit
def compute_mean_z(power_sums: np.ndarray) -> float:
    """`power_sums` has the axes (stratum, outside or inside the segment, power 0 to 3). 0 if the mean is not higher."""
    variances, cumulants = compute_stratum_moments(power_sums)
    excess = information = 0.0
    for sides in power_sums:
        if sides[0, 0] and sides[1, 0]:
            share = sides[1, 0] / (sides[0, 0] + sides[1, 0])
            excess += sides[1, 1] - share * (sides[0, 1] + sides[1, 1])
            information += sides[1, 0] * (1 - share)
    if excess < 1e-9:
        return 0.0
    pooled_variance = pooled_cumulant = own_variance = own_cumulant = squared_information = 0.0
    for stratum, sides in enumerate(power_sums):
        if sides[0, 0] and sides[1, 0]:
            count = sides[0, 0] + sides[1, 0]
            for side in range(2):
                deviation = side - sides[1, 0] / count
                fitted = (sides[0, 1] + sides[1, 1]) / count + deviation * excess / information
                squares, cubes = _sum_centered_powers(sides[side], fitted)
                leverage = 1 / count + deviation**2 / information
                pooled_variance += sides[side, 0] * deviation**2 * variances[stratum]
                pooled_cumulant += sides[side, 0] * deviation**3 * cumulants[stratum]
                own_variance += deviation**2 * squares / max(1 - leverage, 1e-9)
                own_cumulant += deviation**3 * cubes
                squared_information += sides[side, 0] * deviation**4
    return min(
        normalize_score(excess, pooled_variance, pooled_cumulant),
        normalize_student(excess, own_variance, own_cumulant, information**2 / squared_information - 1),
    )


@njit
def compute_stratum_moments(power_sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance and the third central moment of each stratum, over both sides."""
    variances, cumulants = np.zeros(len(power_sums)), np.zeros(len(power_sums))
    for stratum, sides in enumerate(power_sums):
        count = sides[0, 0] + sides[1, 0]
        for side in range(2 if count > 1 else 0):
            squares, cubes = _sum_centered_powers(sides[side], (sides[0, 1] + sides[1, 1]) / count)
            variances[stratum] += squares / (count - 1)
            cumulants[stratum] += cubes / count
    return variances, cumulants


@njit_inline
def _sum_centered_powers(sums: np.ndarray, center: float) -> tuple[float, float]:
    """The sums of (value - center)² and (value - center)³."""
    squares = sums[2] - 2 * center * sums[1] + center**2 * sums[0]
    return max(squares, 0.0), sums[3] - 3 * center * sums[2] + 3 * center**2 * sums[1] - center**3 * sums[0]
