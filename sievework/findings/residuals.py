"""One outcome on the sample, given strata: its residuals, the tests of segments, and the design effects of columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np

from sievework.findings import readability
from sievework.findings.condition_space import BinnedConditions
from sievework.findings.outcomes import FindingOutcome
from sievework.findings.scoring import accumulate_moments, compute_moments, sum_by_group
from sievework.findings.segment_tests import (
    Cells,
    Clustering,
    Correlations,
    SegmentTest,
    StratifiedScores,
    estimate_correlations,
)
from sievework.findings.source import ColumnBatch, ColumnLayout
from sievework.statistics.clustered import compute_variance_excess, estimate_serial_correlation, merge_units
from sievework.utils.hashing import hash_integers


@dataclass(frozen=True)
class StratifiedOutcome:
    outcome: FindingOutcome
    scores: np.ndarray
    strata: np.ndarray
    clusterings: Sequence[Clustering]
    _bin_sums: dict[int, np.ndarray] = field(default_factory=dict, init=False)  # by the identity of the bins

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.remove_means(self.scores)

    @cached_property
    def moments(self) -> np.ndarray:
        return self.compute_moments(self.residuals)

    @cached_property
    def min_effect(self) -> float:
        """The least mean residual of a segment that is worth listing."""
        return readability.MIN_EFFECT * float(np.abs(self.residuals).mean())

    @cached_property
    def correlations(self) -> tuple[Correlations, ...]:
        return tuple(estimate_correlations(self.residuals, clustering) for clustering in self.clusterings)

    def compute_moments(self, residuals: np.ndarray) -> np.ndarray:
        return compute_moments(residuals, self.strata)

    def remove_means(self, values: np.ndarray) -> np.ndarray:
        """`values` minus the mean of their stratum."""
        return values - (np.bincount(self.strata, values) / np.maximum(self._stratum_sizes, 1))[self.strata]

    def split_strata(self, segment: np.ndarray) -> Self:
        """The outcome given `segment` too."""
        keys = 2 * self.strata + segment
        strata = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        return replace(self, strata=strata)

    def run_test(self, segment: np.ndarray, parent: np.ndarray | None = None) -> SegmentTest:
        return self._stratified_scores.sum_segment(segment, parent).run_test(self.outcome, self.correlations)

    def run_acceptance_test(self, segment: np.ndarray) -> float:
        """The log p-value on which the error rate of the list rests."""
        return self.run_test(segment).log_p

    def sum_residuals_by_bin(self, binned: BinnedConditions) -> np.ndarray:
        if id(binned) not in self._bin_sums:
            prefix_sums = accumulate_moments(np.arange(len(self.scores)), self.moments, binned)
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
        # The model is constant within each of those strata, so it is fitted to their sums.
        strata = self.given.strata
        self._sizes = np.bincount(strata)
        examples = np.zeros(len(self._sizes), np.int64)
        examples[strata] = np.arange(len(strata))
        added_segments = segments if adjusted.outcome.statistic == "mean" else ()
        grouping = adjusted if added_segments else self.given
        self._groups = grouping.strata[examples]
        memberships = [segment[examples] for segment in added_segments]
        indicators = [is_member - self._average_groups(self._sizes * is_member) for is_member in memberships]
        self._indicators = np.reshape(indicators, (-1, len(self._sizes)))
        self._inverse_products = np.linalg.pinv((self._indicators * self._sizes) @ self._indicators.T, hermitian=True)
        fitted = self._fit_sums(np.bincount(strata, adjusted.scores))
        self.moments = grouping.compute_moments(adjusted.scores - fitted[strata])
        self.totals = sum_by_group(self.moments, np.arange(len(strata)), strata, len(self._sizes))

    def measure_excess(self, segment: np.ndarray) -> tuple[float, float, float]:
        """The sum of the residuals in `segment`, and its null variance and third cumulant.

        Only the part of the segment that the model cannot predict adds to them.
        """
        inside = sum_by_group(self.moments, np.flatnonzero(segment), self.given.strata, len(self._sizes))
        sums = np.concatenate([inside, self.totals - inside])
        fitted = self._fit_sums(inside[:, 0])
        deviations = np.concatenate([1 - fitted, -fitted])
        return deviations @ sums[:, 1], deviations**2 @ sums[:, 2], deviations**3 @ sums[:, 3]

    def _fit_sums(self, sums: np.ndarray) -> np.ndarray:
        """The least-squares fit in each stratum, for values with these `sums`."""
        return self._average_groups(sums) + self._inverse_products @ (self._indicators @ sums) @ self._indicators

    def _average_groups(self, sums: np.ndarray) -> np.ndarray:
        sizes = np.maximum(np.bincount(self._groups, self._sizes), 1)
        return (np.bincount(self._groups, sums) / sizes)[self._groups]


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
        serial_correlations = correlations.serial * self.serial_correlations
        return compute_variance_excess(correlations.intraclass, self.sizes, serial_correlations)
