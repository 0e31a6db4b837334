"""The one-sided test that a segment's rows have higher scores than the other rows of their strata.

A class gets the exact test, and a mean that of `statistics.means`. Dependent rows must also pass the clustered test.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy.special import log_ndtr

from sievework.dataset import SamplingDesign
from sievework.findings.outcomes import FindingOutcome
from sievework.findings.scoring import sum_by_group
from sievework.kernels.jit import njit
from sievework.statistics import clustered
from sievework.statistics.fisher import Alternative
from sievework.statistics.means import compute_mean_z, compute_stratum_moments
from sievework.statistics.stratified import compute_stratified_log_p, extract_margins

MAX_CONVOLVED_VARIANCE = 250_000  # above it the convolution is slow, and Chernoff's bound replaces the exact tail
# Powers of the scores are rounded to multiples of this, so that their sums are exact in any order.
_RESOLUTION = 2.0**-20


class Clustering(NamedTuple):
    """The sample's rows by one of the design's cluster fields."""

    unit_indices: np.ndarray  # by row; from 0 without gaps, and in time order for time blocks
    unit_count: int
    is_serial: bool


class Correlations(NamedTuple):
    intraclass: float
    serial: float


class SegmentTest(NamedTuple):
    log_p: float
    design_effect: float  # the variance of the difference, relative to independent rows


class Cells(NamedTuple):
    """Groups of rows that share a cluster and a stratum. A cell's key is cluster × stratum count + stratum."""

    keys: np.ndarray  # ascending
    indices: np.ndarray  # by row

    @classmethod
    def from_rows(cls, clusters: np.ndarray, strata: np.ndarray, stratum_count: int) -> Cells:
        encoded = pa.array(clusters * stratum_count + strata).dictionary_encode()  # so that only the keys are sorted
        keys, ranks = np.unique(encoded.dictionary.to_numpy(), return_inverse=True)
        return cls(keys, ranks[encoded.indices.to_numpy()])


@dataclass(frozen=True)
class SegmentSums:
    """All that a test reads. Each array has the axes (stratum or cell, outside or inside the segment, power 0 to 3)."""

    by_stratum: np.ndarray
    by_cell: Sequence[tuple[np.ndarray, np.ndarray]]  # for each clustering: the cells' keys, and their sums

    def __add__(self, other: SegmentSums) -> SegmentSums:
        by_cell = []
        for (keys, sums), (other_keys, other_sums) in zip(self.by_cell, other.by_cell, strict=True):
            merged_keys = np.union1d(keys, other_keys)
            merged_sums = np.zeros((len(merged_keys), *sums.shape[1:]))
            merged_sums[merged_keys.searchsorted(keys)] = sums
            merged_sums[merged_keys.searchsorted(other_keys)] += other_sums
            by_cell.append((merged_keys, merged_sums))
        return SegmentSums(self.by_stratum + other.by_stratum, by_cell)

    def run_test(self, outcome: FindingOutcome, correlations: Sequence[Correlations]) -> SegmentTest:
        if outcome.statistic == "mean":
            z = compute_mean_z(self.by_stratum)
            log_p = float(log_ndtr(-z)) if z else 0.0
        else:
            margins = extract_margins(to_class_table(self.by_stratum))
            log_p = compute_stratified_log_p(*margins, Alternative.GREATER, MAX_CONVOLVED_VARIANCE)
        if not self.by_cell:
            return SegmentTest(log_p, 1.0)
        tests = map(self._run_clustered_test, self.by_cell, correlations, strict=True)
        z, _, variance_inflation = reduce(clustered.combine_clusterings, tests)
        return SegmentTest(max(log_p, float(log_ndtr(-z))), variance_inflation)

    def _run_clustered_test(
        self, cells: tuple[np.ndarray, np.ndarray], correlations: Correlations
    ) -> clustered.ClusteredTest:
        keys, sums = cells
        clusters, strata = np.divmod(keys, len(self.by_stratum))
        offsets = np.flatnonzero(np.diff(clusters, prepend=-1, append=-1))
        counts, score_sums = sums[:, :, :2].sum(axis=1).T.copy()
        moments = compute_stratum_moments(self.by_stratum)
        outcome_cells = clustered.ClusterCells(offsets, strata, counts, score_sums, *moments, *correlations)
        return clustered.run_clustered_test(outcome_cells, *sums[:, 1, :2].T.copy())


@dataclass(frozen=True)
class StratifiedScores:
    """One outcome's scores on a batch of rows, ready for the sums of any segment."""

    powers: np.ndarray  # (rows, power 0 to 3)
    strata: np.ndarray
    stratum_count: int
    cells: Sequence[Cells]  # for each clustering

    @classmethod
    def from_scores(cls, scores: np.ndarray, strata: np.ndarray, stratum_count: int, cells: Sequence[Cells]) -> Self:
        return cls(_compute_powers(scores), strata, stratum_count, cells)

    def sum_segment(self, segment: np.ndarray, parent: np.ndarray | None = None) -> SegmentSums:
        """Compare `segment` with the other rows of `parent`, which contains it; by default with all other rows."""
        totals = self._totals if parent is None else self._sum_rows(parent)
        by_stratum, *by_cell = (
            np.stack([total - inside, inside], axis=1)
            for total, inside in zip(totals, self._sum_rows(segment), strict=True)
        )
        return SegmentSums(by_stratum, [(cells.keys, sums) for cells, sums in zip(self.cells, by_cell, strict=True)])

    @cached_property
    def _totals(self) -> list[np.ndarray]:
        return self._sum_rows(np.ones(len(self.strata), bool))

    def _sum_rows(self, mask: np.ndarray) -> list[np.ndarray]:
        groupings = [(self.strata, self.stratum_count), *((cells.indices, len(cells.keys)) for cells in self.cells)]
        rows = np.flatnonzero(mask)
        return [sum_by_group(self.powers, rows, *grouping) for grouping in groupings]


def to_class_table(by_stratum: np.ndarray) -> np.ndarray:
    """The sums of scores that are 0 or 1, as counts by (stratum, inside the segment, inside the class)."""
    return np.stack([by_stratum[..., 0] - by_stratum[..., 1], by_stratum[..., 1]], axis=-1).astype(np.int64)


def list_clusterings(units: Sequence[np.ndarray], design: SamplingDesign) -> list[Clustering]:
    clusterings = []
    for field, ids in zip(design.cluster_fields, units, strict=True):
        distinct_ids, indices = np.unique(ids, return_inverse=True)
        clusterings.append(Clustering(indices, len(distinct_ids), design.is_serial(field)))
    return clusterings


def estimate_correlations(residuals: np.ndarray, clustering: Clustering) -> Correlations:
    intraclass = clustered.estimate_intraclass_correlation(residuals, clustering.unit_indices)
    serial = clustered.estimate_serial_correlation(residuals, clustering.unit_indices) if clustering.is_serial else 0.0
    return Correlations(intraclass, serial)


@njit
def _compute_powers(scores: np.ndarray) -> np.ndarray:
    powers = np.empty((len(scores), 4))
    for row in range(len(scores)):
        value = 1.0
        for power in range(4):
            powers[row, power] = np.rint(value / _RESOLUTION) * _RESOLUTION
            value *= scores[row]
    return powers
