"""A finding's effect sizes and intervals, from its counts on all rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from sievework.findings.conditions import Condition
from sievework.findings.counting import SegmentCounts
from sievework.findings.selection import SelectedFinding
from sievework.findings.source import ColumnBatch, ColumnLayout
from sievework.findings.stratified_tests import compute_log_p

_Z = 1.959963984540054  # for 95% intervals


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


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
        odds_ratio=estimate_odds_ratio(counts.class_table[:-1]),
        rate=estimate_rate(class_count, count),
        expected_rate=estimate_expected_rate(class_count, count, selected.class_optimism),
        shift=None if sample.target is None else _estimate_shift(selected, counts, sample, count, row_count),
    )


def estimate_odds_ratio(table: np.ndarray) -> Estimate:
    """Mantel and Haenszel's ratio with the Robins-Breslow-Greenland interval, which for one stratum is Woolf's.

    If the ratio would be 0 or infinite, a half is added to each cell, divided among the strata.
    """
    cells = table[table.any(axis=(1, 2))].astype(float)
    if not ((cells[:, 1, 1] * cells[:, 0, 0]).any() and (cells[:, 1, 0] * cells[:, 0, 1]).any()):
        cells += 0.5 / len(cells)
    sizes = cells.sum(axis=(1, 2))
    concordant, discordant = cells[:, 1, 1] * cells[:, 0, 0] / sizes, cells[:, 1, 0] * cells[:, 0, 1] / sizes
    diagonal = (cells[:, 1, 1] + cells[:, 0, 0]) / sizes
    shares = concordant / concordant.sum() + discordant / discordant.sum()
    variance = (shares * (diagonal / concordant.sum() + (1 - diagonal) / discordant.sum())).sum() / 2
    ratio, factor = float(concordant.sum() / discordant.sum()), math.exp(_Z * math.sqrt(variance))
    return Estimate(ratio, ratio / factor, ratio * factor)


def estimate_rate(class_count: int, count: int) -> Estimate:
    """The observed rate with Wilson's interval."""
    rate, center = class_count / count, (class_count + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(class_count * (1 - rate) + _Z**2 / 4) / (count + _Z**2)
    return Estimate(rate, min(max(center - margin, 0), rate), max(min(center + margin, 1), rate))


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
    margin = _Z * float(sample.target[sample.match_rows(selected.conjunction)].std()) / math.sqrt(max(count - 1, 1))
    interval = Estimate(expected, min(mean, expected) - margin, max(mean, expected) + margin)
    return MeanShift(mean, float(counts.overall_target_sum / row_count), interval, float(sample.target.mean()))
