"""One pass over all rows that counts the selected findings. Every sum is exact, so partitioning cannot change it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from operator import add

import numpy as np

from sievework.execution.executor import Batches, collect_partitions
from sievework.findings.selection import SelectedFinding
from sievework.findings.source import ColumnBatch, ColumnLayout, RowSource
from sievework.findings.stratified_tests import count_table
from sievework.utils.strata import Stratification

_MIN_EXPONENT = -1073  # of np.frexp


@dataclass(frozen=True)
class SegmentCounts:
    score_table: np.ndarray  # (stratum, outside or inside the segment, score)
    class_table: np.ndarray  # (stratum, outside or inside the segment, outside or inside the class)
    target_sum: Fraction  # over the segment; 0 without a numeric target
    overall_target_sum: Fraction

    def __add__(self, other: SegmentCounts) -> SegmentCounts:
        return SegmentCounts(*map(add, vars(self).values(), vars(other).values(), strict=True))


def count_all_rows(
    source: RowSource, findings: Sequence[SelectedFinding], stratification: Stratification
) -> list[SegmentCounts]:
    count_partition = partial(_count_partition, layout=source.layout, findings=findings, stratification=stratification)
    return _merge_counts(collect_partitions(source.rows, count_partition))


def count_batch(
    batch: ColumnBatch, findings: Sequence[SelectedFinding], stratification: Stratification
) -> list[SegmentCounts]:
    strata = stratification.assign_strata(batch.get_column, len(batch.labels))
    stratum_count = stratification.stratum_count
    all_rows, counts = np.ones(len(strata), bool), []
    overall_sum = Fraction() if batch.target is None else sum_exactly(batch.target)
    for finding in findings:
        segment, outcome = batch.match_rows(finding.conjunction), finding.outcome
        scores, is_in_class = outcome.compute_scores(batch), outcome.match_class(batch).view(np.uint8)
        score_table = count_table(scores, outcome.score_count, strata, stratum_count, segment, all_rows)
        class_table = count_table(is_in_class, 2, strata, stratum_count, segment, all_rows)
        target_sum = Fraction() if batch.target is None else sum_exactly(batch.target[segment])
        counts.append(SegmentCounts(score_table, class_table, target_sum, overall_sum))
    return counts


def sum_exactly(values: np.ndarray) -> Fraction:
    """The sum of finite floats without rounding: integer mantissas are added separately for each exponent."""
    mantissas, exponents = np.frexp(values)
    total = 0
    for shift, halves in zip((26, 0), np.divmod((mantissas * 2.0**53).astype(np.int64), 1 << 26), strict=True):
        sums = np.zeros(1025 - _MIN_EXPONENT, np.int64)
        np.add.at(sums, exponents - _MIN_EXPONENT, halves)
        total += sum(int(sums[index]) << (index + shift) for index in np.flatnonzero(sums).tolist())
    return Fraction(total, 1 << (53 - _MIN_EXPONENT))


def _count_partition(
    batches: Batches, layout: ColumnLayout, findings: Sequence[SelectedFinding], stratification: Stratification
) -> list[SegmentCounts]:
    return _merge_counts(
        count_batch(layout.decode_rows(batch), findings, stratification) for batch in batches if batch.num_rows
    )


def _merge_counts(parts: Iterable[list[SegmentCounts]]) -> list[SegmentCounts]:
    total: list[SegmentCounts] = []
    for part in filter(None, parts):  # an empty partition has no counts
        total = list(map(add, total, part, strict=True)) if total else part
    return total
