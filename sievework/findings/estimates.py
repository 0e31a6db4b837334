"""A finding's effect sizes and intervals, from its counts on all rows."""

import math
from dataclasses import dataclass

from scipy.special import betaincinv

from sievework.findings.conditions import Condition
from sievework.findings.counting import SegmentCounts
from sievework.findings.selection import SelectedFinding
from sievework.findings.source import ColumnBatch, ColumnLayout
from sievework.findings.stratified_tests import compute_log_p
from sievework.statistics.effect_sizes import Z_95, Estimate, estimate_odds_ratio, estimate_rate


@dataclass(frozen=True)
class MeanShift:
    mean: float
    overall_mean: float
    expected_mean: Estimate
    center: float  # the target value that divides the classes `high` and `low`


@dataclass(frozen=True)
class LeadingFinding:
    conditions: tuple[Condition, ...]
    class_name: str
    count: int
    class_count: int
    overall_rate: float
    log10_p: float
    q_value: float  # the p-value divided by the finding's share of alpha
    odds_ratio: Estimate
    rate: Estimate
    expected_rate: Estimate
    shift: MeanShift | None


def estimate_finding(
    selected: SelectedFinding, counts: SegmentCounts, sample: ColumnBatch, layout: ColumnLayout
) -> LeadingFinding:
    totals = counts.class_table.sum(axis=0)
    count, class_count, row_count = int(totals[1].sum()), int(totals[1, 1]), int(totals.sum())
    log_p = compute_log_p(counts.score_table[:-1])  # without the rows that belong to no stratum
    return LeadingFinding(
        conditions=tuple(map(layout.to_condition, selected.conjunction)),
        class_name=selected.outcome.name,
        count=count,
        class_count=class_count,
        overall_rate=int(totals[:, 1].sum()) / row_count,
        log10_p=log_p / math.log(10),
        q_value=math.exp(min(max(log_p, selected.log_p) + selected.cost, 0)),
        odds_ratio=Estimate(*map(float, estimate_odds_ratio(counts.class_table[:-1]))),
        rate=Estimate(*map(float, estimate_rate(class_count, count))),
        expected_rate=estimate_expected_rate(class_count, count, selected.class_optimism),
        shift=None if sample.target is None else _estimate_shift(selected, counts, sample, count, row_count),
    )


def estimate_expected_rate(class_count: int, count: int, optimism: float) -> Estimate:
    """The rate without `optimism` rows. The interval joins Jeffreys' intervals of the corrected and observed rates."""
    corrected = max(class_count - optimism, 0)
    low = betaincinv(corrected + 0.5, count - corrected + 0.5, 0.025)
    high = 1.0 if class_count == count else betaincinv(class_count + 0.5, count - class_count + 0.5, 0.975)
    return Estimate(corrected / count, min(float(low), corrected / count), float(high))


def _estimate_shift(
    selected: SelectedFinding, counts: SegmentCounts, sample: ColumnBatch, count: int, row_count: int
) -> MeanShift:
    assert sample.target is not None
    mean = float(counts.target_sum / count)
    expected = mean - selected.target_optimism / count
    margin = Z_95 * float(sample.target[sample.match_rows(selected.conjunction)].std()) / math.sqrt(max(count - 1, 1))
    interval = Estimate(expected, min(mean, expected) - margin, max(mean, expected) + margin)
    return MeanShift(mean, float(counts.overall_target_sum / row_count), interval, float(sample.target.mean()))
