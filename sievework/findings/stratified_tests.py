"""One-sided tests that a segment's rows have high scores, when scores are exchangeable within each stratum.

Both read a table of counts with the axes (stratum, outside or inside the segment, score). With scores 0 and 1 the
p-value is exact; with more scores it is an upper bound. Neither uses a normal approximation.
"""

import math

import numpy as np

from sievework.kernels.jit import njit
from sievework.statistics.fisher import Alternative, compute_log_binomial
from sievework.statistics.stratified import compute_stratified_log_p, extract_margins

MAX_CONVOLVED_VARIANCE = 250_000  # above it the convolution is slow, and Chernoff's bound replaces the exact tail


def compute_log_p(table: np.ndarray) -> float:
    return compute_exact_log_p(table) if table.shape[2] == 2 else bound_log_p(table)


@njit
def compute_exact_log_p(table: np.ndarray) -> float:
    margins, support = extract_margins(table)
    return compute_stratified_log_p(margins, support, Alternative.GREATER, MAX_CONVOLVED_VARIANCE)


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
    log_ways = compute_log_binomial(size, selected)
    independent -= log_ways + selected * math.log(fraction) + (size - selected) * math.log1p(-fraction)
    return min(selected * math.log(segment_mgf), (size - selected) * math.log(complement_mgf), independent)
