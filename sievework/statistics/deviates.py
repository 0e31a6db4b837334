"""Test statistics as standard normal deviates, so that tests with different null distributions can be compared."""

import math

from sievework.kernels.jit import njit_inline

_MIN_SKEW = 1e-3  # below it the corrections lose precision, and change nothing


@njit_inline
def compute_tail_exponent(excess: float, variance: float, cumulant: float) -> float:
    """z² / 2 for a sum that exceeds its mean by `excess`, given its null variance and third cumulant.

    This is Bennett's exponent for a scaled Poisson variable. The normal approximation would overstate the evidence in
    a few rows of a rare class.
    """
    normal_exponent = excess * excess / (2 * variance)
    skew = max(cumulant * excess / (variance * variance), -0.999)
    if abs(skew) < _MIN_SKEW:
        return normal_exponent
    return normal_exponent * 2 * ((1 + skew) * math.log1p(skew) - skew) / (skew * skew)


@njit_inline
def normalize_score(excess: float, variance: float, cumulant: float) -> float:
    """The deviate of a positive `excess`. Skewness only ever weakens the evidence."""
    return math.sqrt(2 * compute_tail_exponent(excess, variance, max(cumulant, 0.0))) if variance > 0 else 0.0


@njit_inline
def normalize_student(excess: float, variance: float, cumulant: float, degrees_of_freedom: float) -> float:
    """The deviate of a positive `excess` whose variance and third cumulant were estimated from the same sample.

    A sample that misses a long tail has both too little variance and a biased mean. So an excess away from the tail is
    judged by the likelihood ratio of a gamma distribution with the same skewness.
    """
    if degrees_of_freedom <= 0:
        return 0.0
    if variance <= 0:
        return math.inf
    t_squared = excess * excess / variance
    relative_shift = -cumulant * excess / (2 * variance * variance)
    if relative_shift > _MIN_SKEW:
        t_squared *= 2 * (math.log1p(relative_shift) - relative_shift / (1 + relative_shift)) / relative_shift**2
    # Wallace's (1959) approximation of Student's distribution, which errs on the safe side in the far tail.
    factor = (8 * degrees_of_freedom + 1) / (8 * degrees_of_freedom + 3)
    return factor * math.sqrt(degrees_of_freedom * math.log1p(t_squared / degrees_of_freedom))
