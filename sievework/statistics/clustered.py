"""The test of a segment against the other rows when rows are dependent within clusters.

It needs only sums over cells, the rows that share a cluster and a stratum, and those add across partitions. The deviate
is the smaller of two: a score test under a common intraclass correlation, which holds for small and pure segments, and
a t test with the leave-one-cluster-out jackknife (CR3), which holds under any dependence within clusters. Both are
asymptotic in the number of clusters.
"""

import math
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit, njit_inline
from sievework.statistics.deviates import normalize_score, normalize_student

MAX_CLUSTERS = 4096  # more add no power, so further units are merged
CLUSTER_ID_LIMIT = 1 << 40  # so that a key of a cluster and a stratum fits in 64 bits
MAX_SERIAL_CORRELATION = 0.95


class ClusterCells(NamedTuple):
    """What the test knows of the outcome, whichever the segment. Cells are ordered by cluster."""

    offsets: np.ndarray  # int64: the first cell of each cluster, and then the cell count
    strata: np.ndarray  # int64, by cell
    counts: np.ndarray  # float64, by cell: its rows
    sums: np.ndarray  # float64, by cell: the sum of their outcomes
    variances: np.ndarray  # by stratum: the outcome's variance, p(1 - p) for a class
    cumulants: np.ndarray  # by stratum: its third central moment, p(1 - p)(1 - 2p) for a class
    correlation: float  # within the units themselves, also where clusters merge them
    serial_correlation: float  # of the means of consecutive clusters; 0 unless they are time blocks


class ClusteredTest(NamedTuple):
    z: float  # positive if the segment's outcomes are higher
    independent_z: float  # the magnitude that independent rows would give
    variance_inflation: float  # of the difference, relative to independent rows; at least 1


def merge_units(units: np.ndarray, unit_count: int, max_clusters: int = MAX_CLUSTERS) -> np.ndarray:
    """Cluster ids, with at most `max_clusters` distinct values. Unions of independent units are independent too."""
    return units % (CLUSTER_ID_LIMIT if unit_count <= max_clusters else max_clusters)


def estimate_intraclass_correlation(values: np.ndarray, unit_indices: np.ndarray) -> float:
    """The analysis-of-variance estimate, within [0, 1]. `unit_indices` number the units from 0 without gaps."""
    deviations = values - values.mean()
    sums = np.bincount(unit_indices, deviations)
    return compute_intraclass_correlation(np.bincount(unit_indices), sums, float(deviations @ deviations))


def compute_intraclass_correlation(sizes: np.ndarray, sums: np.ndarray, squares: float) -> float:
    """From each unit's rows and sum of deviations from the mean, and the total of the squared deviations."""
    row_count, unit_count = int(sizes.sum()), len(sizes)
    if not 1 < unit_count < row_count:
        return float(unit_count < row_count)
    between_squares = float((sums**2 / sizes).sum())
    between = between_squares / (unit_count - 1)
    within = max(squares - between_squares, 0) / (row_count - unit_count)
    size = (row_count - float(sizes @ sizes) / row_count) / (unit_count - 1)
    return max(between - within, 0) / (between + (size - 1) * within) if between else 0.0


def estimate_serial_correlation(values: np.ndarray, block_indices: np.ndarray) -> float:
    """The lag-1 autocorrelation of the blocks' standardized sums, corrected for its bias (Kendall 1954)."""
    return compute_serial_correlation(np.bincount(block_indices), np.bincount(block_indices, values - values.mean()))


def compute_serial_correlation(sizes: np.ndarray, sums: np.ndarray) -> float:
    """From each block's rows and sum of deviations from the mean, in time order."""
    sums = sums / np.sqrt(sizes)
    correlation = float(sums[1:] @ sums[:-1]) / (float(sums @ sums) or 1)
    return min(max(correlation + (1 + 3 * correlation) / len(sums), 0.0), MAX_SERIAL_CORRELATION)


def compute_variance_excess[Value: (float, np.ndarray)](
    intraclass_correlation: float, cluster_size: Value, serial_correlation: Value
) -> Value:
    """The design effect minus 1 (Kish 1965), where consecutive clusters follow a first-order autoregression."""
    effective_size = cluster_size * (1 + serial_correlation) / (1 - serial_correlation)
    return intraclass_correlation * np.maximum(effective_size - 1, 0)


@njit_inline
def combine_clusterings(first: ClusteredTest, second: ClusteredTest) -> ClusteredTest:
    """The test for two crossed clusterings. Their variances add, and both include that of independent rows."""
    inflation = first.variance_inflation + second.variance_inflation - 1
    if first.z * second.z <= 0:
        return ClusteredTest(0.0, first.independent_z, inflation)
    smaller, larger = min(abs(first.z), abs(second.z)), max(abs(first.z), abs(second.z))
    variance = smaller**-2 + max(larger**-2 - first.independent_z**-2, 0.0)
    return ClusteredTest(math.copysign(variance**-0.5, first.z), first.independent_z, inflation)


@njit
def run_clustered_test(cells: ClusterCells, segment_counts: np.ndarray, segment_sums: np.ndarray) -> ClusteredTest:
    """`segment_counts` and `segment_sums` are `cells.counts` and `cells.sums` for the segment's rows alone."""
    weights = np.ones(len(cells.offsets) - 1)
    totals, excess, information = _sum_strata(cells, segment_counts, segment_sums, weights)
    if information < 1e-9 or abs(excess) < 1e-9:
        return ClusteredTest(0.0, 0.0, 1.0)
    sign = math.copysign(1.0, excess)
    variance = cumulant = 0.0
    for stratum in range(len(totals)):
        _, squares, cubes = _sum_deviation_powers(totals[stratum, 0], totals[stratum, 1], totals[stratum])
        variance += cells.variances[stratum] * squares
        cumulant += cells.cumulants[stratum] * cubes
    independent_z = normalize_score(abs(excess), variance, sign * cumulant)
    independent_variance = variance / information**2

    # Large clusters of similar rows carry less information for each row, and would otherwise dominate.
    correlation = cells.correlation * _correlate_membership(cells, segment_counts, totals, information)
    for cluster in range(len(weights)):
        size = cells.counts[cells.offsets[cluster] : cells.offsets[cluster + 1]].sum()
        weights[cluster] = 1 / (1 + max(size - 1, 0) * correlation)
    totals, excess, information = _sum_strata(cells, segment_counts, segment_sums, weights)
    variance, cumulant, degrees_of_freedom = _compute_null_moments(cells, segment_counts, totals, weights)
    jackknife_variance = _jackknife_difference(
        cells, segment_counts, segment_sums, weights, totals, excess, information
    )
    if sign * excess <= 0 or not math.isfinite(jackknife_variance):
        return ClusteredTest(0.0, independent_z, 1.0)
    z = min(
        normalize_score(sign * excess, variance, sign * cumulant),
        normalize_student(sign * excess / information, jackknife_variance, 0.0, degrees_of_freedom),
    )
    return ClusteredTest(sign * z, independent_z, max(jackknife_variance / independent_variance, 1.0))


@njit
def _sum_strata(
    cells: ClusterCells, segment_counts: np.ndarray, segment_sums: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Each stratum's weighted count, segment count, sum and segment sum; and the totals of `_compare_sides`."""
    totals = np.zeros((len(cells.variances), 4))
    for cluster, weight in enumerate(weights):
        for cell in range(cells.offsets[cluster], cells.offsets[cluster + 1]):
            stratum = cells.strata[cell]
            totals[stratum, 0] += weight * cells.counts[cell]
            totals[stratum, 1] += weight * segment_counts[cell]
            totals[stratum, 2] += weight * cells.sums[cell]
            totals[stratum, 3] += weight * segment_sums[cell]
    excess = information = 0.0
    for row in totals:
        stratum_excess, stratum_information = _compare_sides(row[0], row[1], row[2], row[3])
        excess += stratum_excess
        information += stratum_information
    return totals, excess, information


@njit_inline
def _compare_sides(count: float, segment_count: float, total: float, segment_total: float) -> tuple[float, float]:
    """The segment's excess over its share of `total`, and the sum of squares of membership.

    Their ratio is the difference between the means of the segment and of the other rows.
    """
    if count < 1e-9:
        return 0.0, 0.0
    share = segment_count / count
    return segment_total - share * total, segment_count * (1 - share)


@njit_inline
def _sum_deviation_powers(count: float, segment_count: float, totals: np.ndarray) -> tuple[float, float, float]:
    """Over `count` rows of one stratum: the sums of the first three powers of membership minus its mean there."""
    share = totals[1] / totals[0] if totals[0] > 0 else 0.0
    inside, outside = segment_count * (1 - share), (count - segment_count) * share
    return inside - outside, inside * (1 - share) + outside * share, inside * (1 - share) ** 2 - outside * share**2


@njit
def _correlate_membership(
    cells: ClusterCells, segment_counts: np.ndarray, totals: np.ndarray, information: float
) -> float:
    """The intraclass correlation of membership in the segment, within [0, 1]."""
    squared_sums = pair_count = 0.0
    for cluster in range(len(cells.offsets) - 1):
        deviation = size = 0.0
        for cell in range(cells.offsets[cluster], cells.offsets[cluster + 1]):
            deviation += _sum_deviation_powers(cells.counts[cell], segment_counts[cell], totals[cells.strata[cell]])[0]
            size += cells.counts[cell]
        squared_sums += deviation * deviation
        pair_count += size * (size - 1)
    return min(max((squared_sums / information - 1) * totals[:, 0].sum() / max(pair_count, 1.0), 0.0), 1.0)


@njit
def _compute_null_moments(
    cells: ClusterCells, segment_counts: np.ndarray, totals: np.ndarray, weights: np.ndarray
) -> tuple[float, float, float]:
    """The excess's variance (Moulton 1986) and third cumulant, and the effective number of clusters minus 1."""
    scales, skew_scales = np.sqrt(cells.variances), np.cbrt(cells.cumulants)
    variance = cumulant = information = squared_information = 0.0
    earlier_scale = 0.0  # of the earlier clusters, discounted as in a first-order autoregression
    for cluster, weight in enumerate(weights):
        row_variance = row_cumulant = shared_scale = shared_skew = cluster_information = 0.0
        for cell in range(cells.offsets[cluster], cells.offsets[cluster + 1]):
            stratum = cells.strata[cell]
            deviation, squares, cubes = _sum_deviation_powers(cells.counts[cell], segment_counts[cell], totals[stratum])
            row_variance += cells.variances[stratum] * squares
            row_cumulant += cells.cumulants[stratum] * cubes
            shared_scale += scales[stratum] * deviation
            shared_skew += skew_scales[stratum] * deviation
            cluster_information += weight * squares
        variance += weight**2 * ((1 - cells.correlation) * row_variance + cells.correlation * shared_scale**2)
        variance += 2 * cells.correlation * weight * shared_scale * earlier_scale
        earlier_scale = cells.serial_correlation * (earlier_scale + weight * shared_scale)
        cumulant += weight**3 * ((1 - cells.correlation) * row_cumulant + cells.correlation * shared_skew**3)
        information += cluster_information
        squared_information += cluster_information**2
    return variance, cumulant, information**2 / squared_information - 1


@njit
def _jackknife_difference(
    cells: ClusterCells,
    segment_counts: np.ndarray,
    segment_sums: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    excess: float,
    information: float,
) -> float:
    """The variance of `excess / information`. Infinite if one cluster holds all of either side."""
    squares, cluster_count = 0.0, 0
    for cluster, weight in enumerate(weights):
        other_excess, other_information, size = excess, information, 0.0
        for cell in range(cells.offsets[cluster], cells.offsets[cluster + 1]):
            row = totals[cells.strata[cell]]
            whole = _compare_sides(row[0], row[1], row[2], row[3])
            reduced = _compare_sides(
                row[0] - weight * cells.counts[cell],
                row[1] - weight * segment_counts[cell],
                row[2] - weight * cells.sums[cell],
                row[3] - weight * segment_sums[cell],
            )
            other_excess += reduced[0] - whole[0]
            other_information += reduced[1] - whole[1]
            size += cells.counts[cell]
        if other_information < 1e-6 * information:
            return math.inf
        squares += (other_excess / other_information - excess / information) ** 2
        cluster_count += size > 0
    return squares * (cluster_count - 1) / cluster_count
