"""One-sided tests that a segment's rows have high scores, when scores are exchangeable within each stratum.

Both read a table of counts with the axes (stratum, outside or inside the segment, score). With scores 0 and 1 the
p-value is exact; with more scores it is an upper bound. Neither uses a normal approximation.
"""

import math

import numpy as np

from sievework.kernels.jit import njit, njit_inline

MAX_CONVOLVED_VARIANCE = 250_000  # above it the convolution is slow, and Chernoff's bound replaces the exact tail
_NEGLIGIBLE_MASS = 1e-14


def compute_log_p(table: np.ndarray) -> float:
    return compute_exact_log_p(table) if table.shape[2] == 2 else bound_log_p(table)


@njit
def count_table(
    scores: np.ndarray, score_count: int, strata: np.ndarray, stratum_count: int, segment: np.ndarray, mask: np.ndarray
) -> np.ndarray:
    """The table of the rows in `mask`."""
    table = np.zeros((stratum_count, 2, score_count), np.int64)
    for row in range(len(scores)):
        table[strata[row], np.uint8(segment[row]), scores[row]] += mask[row]
    return table


@njit
def compute_exact_log_p(table: np.ndarray) -> float:
    """The upper tail of a sum of hypergeometric variables. With one stratum it is Fisher's one-sided test.

    The distributions are exponentially tilted until their sum is centered on the observed count, so that the
    convolution needs only their central terms however small the p-value is.
    """
    margins = np.empty((len(table), 3), np.int64)
    stratum_count = observed = maximum = 0
    for cells in table:
        size, positives, selected = cells.sum(), cells[0, 1] + cells[1, 1], cells[1, 0] + cells[1, 1]
        if 0 < positives < size and 0 < selected < size:
            margins[stratum_count, 0], margins[stratum_count, 1], margins[stratum_count, 2] = size, positives, selected
            stratum_count += 1
            observed += cells[1, 1]
            maximum += min(positives, selected)
    if not stratum_count:
        return 0.0
    margins = margins[:stratum_count]
    tilt, variance = _solve_tilt(margins, min(observed, maximum - 0.5))
    is_convolved = stratum_count == 1 or variance <= MAX_CONVOLVED_VARIANCE
    masses, first_count, log_bound = np.ones(1), 0, -tilt * observed
    for stratum in range(stratum_count):
        stratum_masses, stratum_first, log_mgf = _tilt_hypergeometric(margins[stratum], tilt)
        log_bound += log_mgf
        if is_convolved:
            masses, trimmed_count = _convolve_masses(masses, stratum_masses)
            first_count += stratum_first + trimmed_count
    tail = 0.0
    for index in range(max(observed - first_count, 0), len(masses)):
        tail += masses[index] * math.exp(-tilt * (first_count + index - observed))
    return min(log_bound + (math.log(tail) if is_convolved and tail > 0 else 0.0), 0.0)


@njit
def _solve_tilt(margins: np.ndarray, target: float) -> tuple[float, float]:
    """A tilt >= 0 that brings the mean near `target`, by Newton steps within a bracket; and the variance there."""
    tilt, lower, upper, variance = 0.0, 0.0, 60.0, 0.0
    for _ in range(100):
        mean = variance = 0.0
        for stratum in range(len(margins)):
            masses, first_count, _log_mgf = _tilt_hypergeometric(margins[stratum], tilt)
            first_moment = second_moment = 0.0
            for index in range(len(masses)):
                first_moment += masses[index] * index
                second_moment += masses[index] * index * index
            mean += first_count + first_moment
            variance += second_moment - first_moment * first_moment
        if (target - mean) ** 2 <= variance or (tilt == 0 and mean >= target):
            break
        lower, upper = (tilt, upper) if mean < target else (lower, tilt)
        tilt += min((target - mean) / max(variance, 1e-12), 4.0)
        if not lower < tilt < upper:
            tilt = (lower + upper) / 2
    return tilt, variance


@njit
def _tilt_hypergeometric(margin: np.ndarray, tilt: float) -> tuple[np.ndarray, int, float]:
    """The non-negligible masses of the tilted distribution, the count of the first, and log E exp(tilt * count)."""
    size, positives, selected = margin[0], margin[1], margin[2]
    odds, minimum, maximum = math.exp(tilt), max(0, positives + selected - size), min(positives, selected)
    mode, upper = minimum, maximum
    while mode < upper:
        middle = (mode + upper) // 2
        mode, upper = (middle + 1, upper) if _compute_mass_ratio(margin, middle) * odds > 1 else (mode, middle)
    first_count, first_mass = mode, 1.0
    while first_count > minimum and first_mass > _NEGLIGIBLE_MASS:
        first_count -= 1
        first_mass /= _compute_mass_ratio(margin, first_count) * odds
    last_count, last_mass = mode, 1.0
    while last_count < maximum and last_mass > _NEGLIGIBLE_MASS:
        last_mass *= _compute_mass_ratio(margin, last_count) * odds
        last_count += 1
    masses = np.full(last_count - first_count + 1, first_mass)
    for index in range(1, len(masses)):
        masses[index] = masses[index - 1] * _compute_mass_ratio(margin, first_count + index - 1) * odds
    log_mode = (
        _log_choose(positives, mode) + _log_choose(size - positives, selected - mode) - _log_choose(size, selected)
    )
    total = masses.sum()
    return masses / total, first_count, log_mode + tilt * mode + math.log(total)


@njit_inline
def _compute_mass_ratio(margin: np.ndarray, count: int) -> float:
    """P(count + 1) / P(count)."""
    size, positives, selected = margin[0], margin[1], margin[2]
    return (positives - count) / (count + 1) * (selected - count) / (size - positives - selected + count + 1)


@njit
def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(total - chosen + 1.0)


@njit
def _convolve_masses(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, int]:
    """The convolution without its negligible ends, and the number of terms removed from its start."""
    masses = np.zeros(len(left) + len(right) - 1)
    for shift in range(len(right)):
        shifted, factor = masses[shift:], right[shift]
        for index in range(len(left)):
            shifted[index] += left[index] * factor
    start, stop = 0, len(masses)
    while masses[start] < _NEGLIGIBLE_MASS**1.5:
        start += 1
    while masses[stop - 1] < _NEGLIGIBLE_MASS**1.5:
        stop -= 1
    return masses[start:stop], start


@njit
def bound_log_p(table: np.ndarray) -> float:
    """Chernoff's bound on the permutation tail of the segment's score sum. It holds for every tilt."""
    means, excess, variance = np.zeros(len(table)), 0.0, 0.0
    for stratum, cells in enumerate(table):
        size, selected = cells.sum(), cells[1].sum()
        if 0 < selected < size:
            for score in range(cells.shape[1]):
                means[stratum] += (cells[0, score] + cells[1, score]) * score / size
            for score in range(cells.shape[1]):
                deviation = score - means[stratum]
                excess += cells[1, score] * deviation
                variance += (cells[0, score] + cells[1, score]) * deviation**2 * selected * (size - selected) / size**2
    if excess <= 1e-9:
        return 0.0
    log_bound = 0.0
    for step in range(-12, 7):
        tilt = min(excess / variance * 2 ** (step / 3), 500 / table.shape[2])
        log_mgf = 0.0
        for stratum, cells in enumerate(table):
            log_mgf += _bound_log_mgf(cells, means[stratum], tilt)
        log_bound = min(log_bound, log_mgf - tilt * excess)
    return log_bound


@njit
def _bound_log_mgf(cells: np.ndarray, mean: float, tilt: float) -> float:
    """The least of three upper bounds on log E exp(tilt * centered sum) for a sample without replacement.

    Two sample the segment or its complement with replacement (Hoeffding 1963, theorem 4). The third selects each row
    independently, and divides by the probability that this gives the segment's size.
    """
    size, selected = cells.sum(), cells[1].sum()
    if not 0 < selected < size:
        return 0.0
    fraction, segment_mgf, complement_mgf, independent = selected / size, 0.0, 0.0, 0.0
    for score in range(cells.shape[1]):
        count = cells[0, score] + cells[1, score]
        if count:
            factor = math.exp(tilt * (score - mean))
            segment_mgf += count * factor / size
            complement_mgf += count / factor / size
            independent += count * math.log1p(fraction * (factor - 1))
    log_ways = _log_choose(size, selected)
    independent -= log_ways + selected * math.log(fraction) + (size - selected) * math.log1p(-fraction)
    return min(selected * math.log(segment_mgf), (size - selected) * math.log(complement_mgf), independent)
