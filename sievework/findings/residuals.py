"""One outcome on the sample, given strata: its residuals, the tests of segments, and the design effects of columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from sievework.findings.condition_space import BinnedConditions
from sievework.findings.outcomes import FindingOutcome
from sievework.findings.scoring import accumulate_moments, compute_moments
from sievework.findings.segment_tests import (
    Cells,
    Clustering,
    Correlations,
    SegmentTest,
    StratifiedScores,
    estimate_correlations,
)
from sievework.findings.source import ColumnBatch, ColumnLayout
from sievework.statistics.clustered import estimate_serial_correlation, merge_units
from sievework.utils.hashing import hash_integers


@dataclass(frozen=True)
class StratifiedOutcome:
    outcome: FindingOutcome
    scores: np.ndarray
    strata: np.ndarray
    clusterings: Sequence[Clustering]
    _bin_sums: dict[int, np.ndarray] = field(default_factory=dict)  # by the identity of the bins

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.remove_means(self.scores)

    @cached_property
    def moments(self) -> np.ndarray:
        return compute_moments(self.residuals, self.strata)

    @cached_property
    def correlations(self) -> tuple[Correlations, ...]:
        return tuple(estimate_correlations(self.residuals, clustering) for clustering in self.clusterings)

    def remove_means(self, values: np.ndarray) -> np.ndarray:
        """`values` minus the mean of their stratum."""
        return values - (np.bincount(self.strata, values) / np.maximum(self._stratum_sizes, 1))[self.strata]

    def split_strata(self, segment: np.ndarray) -> StratifiedOutcome:
        """The outcome given `segment` too."""
        keys = 2 * self.strata + segment
        strata = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        return StratifiedOutcome(self.outcome, self.scores, strata, self.clusterings)

    def run_test(self, segment: np.ndarray, parent: np.ndarray | None = None) -> SegmentTest:
        return self._stratified_scores.sum_segment(segment, parent).run_test(self.outcome, self.correlations)

    def sum_residuals_by_bin(self, binned: BinnedConditions) -> np.ndarray:
        if id(binned) not in self._bin_sums:
            prefix_sums = accumulate_moments(np.ones(len(self.scores), bool), self.moments, binned)
            self._bin_sums[id(binned)] = np.diff(prefix_sums[:, 1])
        return self._bin_sums[id(binned)]

    def compute_mean_residual(self, segment: np.ndarray) -> float:
        return float(segment @ self.residuals) / np.count_nonzero(segment)

    @cached_property
    def _stratum_sizes(self) -> np.ndarray:
        return np.bincount(self.strata)

    @cached_property
    def _stratified_scores(self) -> StratifiedScores:
        stratum_count = len(self._stratum_sizes)
        cells = [
            Cells.from_rows(merge_units(clustering.unit_indices, clustering.unit_count), self.strata, stratum_count)
            for clustering in self.clusterings
        ]
        return StratifiedScores.from_scores(self.scores, self.strata, stratum_count, cells)


class ListModel:
    """What the findings so far predict, so that the search can look at what they leave.

    A class has a rate of its own in each combination of findings, since rates do not add. Shifts of a mean do, and that
    leaves a list whose means a reader can combine.
    """

    def __init__(self, adjusted: StratifiedOutcome, segments: Sequence[np.ndarray]) -> None:
        self.adjusted = adjusted  # given the adjusted columns alone
        self.given = reduce(StratifiedOutcome.split_strata, segments, adjusted)  # also given the findings
        is_additive = adjusted.outcome.statistic == "mean"
        self._grouping = adjusted if is_additive else self.given
        indicators = [adjusted.remove_means(segment.astype(np.float64)) for segment in segments if is_additive]
        self._indicators = np.reshape(indicators, (-1, len(adjusted.scores)))
        self._inverse_products = np.linalg.pinv(self._indicators @ self._indicators.T, hermitian=True)
        self.moments = (
            compute_moments(self.remove_fit(adjusted.scores), adjusted.strata) if indicators else self.given.moments
        )

    def remove_fit(self, values: np.ndarray) -> np.ndarray:
        deviations = self._grouping.remove_means(values)
        if len(self._indicators):
            deviations -= self._inverse_products @ (self._indicators @ deviations) @ self._indicators
        return deviations


class ColumnClustering(NamedTuple):
    """How much each column is a property of the units. The label is not read."""

    sizes: np.ndarray  # about 1 for a column that varies freely within units, and their size for a constant one
    serial_correlations: np.ndarray

    @classmethod
    def from_sample(cls, sample: ColumnBatch, layout: ColumnLayout, clustering: Clustering) -> ColumnClustering:
        unit_sizes = np.bincount(clustering.unit_indices)
        sizes = np.full(len(layout.names), unit_sizes @ unit_sizes / unit_sizes.sum())  # baskets are exact copies
        serial_correlations = np.zeros(len(sizes))
        for column, feature in enumerate(layout.features or ()):
            values = sample.get_column(column)
            if feature.kind == "category":  # a random function of the category stands for all sets of categories
                values = hash_integers(np.nan_to_num(values, nan=len(feature.categories)), 0) / 2.0**64
            else:
                values = (values > feature.fill) - 1.0 * (values < feature.fill)
            deviations = values - values.mean()
            unit_sums = np.bincount(clustering.unit_indices, deviations)
            sizes[column] = unit_sums @ unit_sums / (deviations @ deviations or 1)
            if clustering.is_serial:
                serial_correlations[column] = estimate_serial_correlation(values, clustering.unit_indices)
        return cls(sizes, serial_correlations)

    def compute_variance_excess(self, correlations: Correlations) -> np.ndarray:
        """Each column's design effect minus 1."""
        persistence = correlations.serial * self.serial_correlations
        return correlations.intraclass * np.maximum(self.sizes * (1 + persistence) / (1 - persistence) - 1, 0)
