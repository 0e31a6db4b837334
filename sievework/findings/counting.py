"""One pass over all rows that counts the selected segments. Every sum is exact, so partitioning cannot change it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from operator import add, itemgetter

import numpy as np

from sievework.execution.executor import Batches
from sievework.execution.reduction import reduce_partitions
from sievework.findings.outcomes import FindingOutcome
from sievework.findings.segment_tests import Cells, SegmentSums, StratifiedScores, to_class_table
from sievework.findings.selectors import Conjunction
from sievework.findings.source import ColumnBatch, ColumnLayout, RowSource
from sievework.statistics.clustered import MAX_CLUSTERS, merge_units
from sievework.utils.strata import Stratification

MAX_CELLS = 2**19  # of one finding; with many strata, units are merged into fewer clusters
MIN_CLUSTERS = 64
_MIN_EXPONENT = -1073  # of np.frexp

type Segment = tuple[FindingOutcome, Conjunction]


class _Additive:
    def __add__[Counts](self: Counts, other: Counts) -> Counts:
        return type(self)(*map(add, vars(self).values(), vars(other).values(), strict=True))


@dataclass(frozen=True)
class RowTotals(_Additive):
    count: int
    class_count: int
    target_sum: Fraction  # 0 without a numeric target

    @classmethod
    def from_mask(cls, batch: ColumnBatch, mask: np.ndarray, is_in_class: np.ndarray) -> RowTotals:
        target_sum = Fraction() if batch.target is None else sum_exactly(batch.target[mask])
        return cls(int(np.count_nonzero(mask)), int(np.count_nonzero(mask & is_in_class)), target_sum)

    @property
    def rate(self) -> float | None:
        return self.class_count / self.count if self.count else None

    @property
    def mean(self) -> float | None:
        return float(self.target_sum / self.count) if self.count else None


@dataclass(frozen=True)
class FindingCounts(_Additive):
    inside: RowTotals
    added: RowTotals  # the rows that no earlier finding of the class has
    overall: RowTotals
    score_sums: SegmentSums
    class_table: np.ndarray  # (stratum, outside or inside the segment, outside or inside the class)


@dataclass(frozen=True)
class SegmentCounter:
    """Counts `findings` for their tests and estimates, and `other_segments` for their totals alone."""

    layout: ColumnLayout
    stratification: Stratification
    findings: Sequence[Segment]
    other_segments: Sequence[Segment]

    def count_rows(self, source: RowSource, sample: ColumnBatch) -> tuple[list[FindingCounts], list[RowTotals]]:
        """On all rows of `source`, which are read again only if `sample` lacks some."""
        if len(sample.labels) == source.class_counts.sum():
            return self.count_batch(sample)
        return reduce_partitions(source.rows, self.count_partition, merge_counts)

    def count_partition(self, batches: Batches) -> Iterator[tuple[list[FindingCounts], list[RowTotals]]]:
        return (self.count_batch(self.layout.decode_rows(batch)) for batch in batches if batch.num_rows)

    def count_batch(self, batch: ColumnBatch) -> tuple[list[FindingCounts], list[RowTotals]]:
        totals = [
            RowTotals.from_mask(batch, batch.match_rows(conjunction), outcome.match_class(batch))
            for outcome, conjunction in self.other_segments
        ]
        return list(self._count_findings(batch)), totals

    def _count_findings(self, batch: ColumnBatch) -> Iterator[FindingCounts]:
        strata = self.stratification.assign_strata(batch.get_column, len(batch.labels))
        stratum_count = self.stratification.stratum_count
        is_stratified = strata < stratum_count - 1  # the others have a combination of values that the sample lacks
        cells = [Cells.from_rows(clusters, strata, stratum_count) for clusters in self._list_clusters(batch)]
        for outcome, segments in groupby(self.findings, itemgetter(0)):
            is_in_class = outcome.match_class(batch)
            scores = StratifiedScores.from_scores(outcome.compute_scores(batch), strata, stratum_count, cells)
            classes = StratifiedScores.from_scores(is_in_class.astype(np.float64), strata, stratum_count, ())
            is_uncovered = np.ones(len(strata), bool)
            overall = RowTotals.from_mask(batch, is_uncovered, is_in_class)
            for _, conjunction in segments:
                segment = batch.match_rows(conjunction)
                yield FindingCounts(
                    inside=RowTotals.from_mask(batch, segment, is_in_class),
                    added=RowTotals.from_mask(batch, segment & is_uncovered, is_in_class),
                    overall=overall,
                    score_sums=scores.sum_segment(segment & is_stratified, is_stratified),
                    class_table=to_class_table(classes.sum_segment(segment).by_stratum[:-1]),
                )
                is_uncovered &= ~segment

    def _list_clusters(self, batch: ColumnBatch) -> Iterator[np.ndarray]:
        design = self.layout.design
        max_clusters = min(max(MAX_CELLS // self.stratification.stratum_count, MIN_CLUSTERS), MAX_CLUSTERS)
        for field, units in zip(design.cluster_fields, batch.units, strict=True):
            yield units if design.is_serial(field) else merge_units(units, design.unit_count, max_clusters)


def merge_counts(
    first: tuple[list[FindingCounts], list[RowTotals]], second: tuple[list[FindingCounts], list[RowTotals]]
) -> tuple[list[FindingCounts], list[RowTotals]]:
    return list(map(add, first[0], second[0], strict=True)), list(map(add, first[1], second[1], strict=True))


def sum_exactly(values: np.ndarray) -> Fraction:
    """The sum of finite floats without rounding: integer mantissas are added separately for each exponent."""
    mantissas, exponents = np.frexp(values)
    total = 0
    for shift, halves in zip((26, 0), np.divmod((mantissas * 2.0**53).astype(np.int64), 1 << 26), strict=True):
        sums = np.zeros(1025 - _MIN_EXPONENT, np.int64)
        np.add.at(sums, exponents - _MIN_EXPONENT, halves)
        total += sum(int(sums[index]) << (index + shift) for index in np.flatnonzero(sums).tolist())
    return Fraction(total, 1 << (53 - _MIN_EXPONENT))
