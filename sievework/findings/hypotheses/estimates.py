"""Counts the named segments on all rows, and tests each against the other rows, in both directions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sievework.findings.counting import FindingCounts, RowTotals, SegmentCounter
from sievework.findings.effects import estimate_effect
from sievework.findings.outcomes import FindingOutcome, ShiftOutcome, list_outcomes
from sievework.findings.residuals import StratifiedOutcome
from sievework.findings.segment_tests import (
    MAX_CONVOLVED_VARIANCE,
    Correlations,
    SegmentSums,
    list_clusterings,
    to_class_table,
)
from sievework.findings.selectors import Conjunction
from sievework.findings.source import MAX_SAMPLE_ROWS, RowSource
from sievework.settings import Settings
from sievework.statistics.effect_sizes import Z_95, Estimate
from sievework.statistics.fisher import Alternative
from sievework.statistics.means import compute_stratum_moments
from sievework.statistics.stratified import compute_stratified_log_p, extract_margins


@dataclass(frozen=True)
class HypothesisTest:
    text: str
    class_name: str
    inside: RowTotals
    outside: RowTotals
    difference: Estimate | None  # of the rates or means within the strata; None if no rows or units can be compared
    p_value: float  # two-sided
    q_value: float = 1.0


class _Comparison(NamedTuple):
    outcome: FindingOutcome
    counts: FindingCounts
    log_p: float
    design_effect: float


def run_hypothesis_tests(
    segments: Mapping[str, Conjunction], source: RowSource, classes: Sequence[str], settings: Settings
) -> tuple[HypothesisTest, ...]:
    """`segments` are by their text."""
    layout = source.layout
    sample = source.collect_sample(MAX_SAMPLE_ROWS, settings.seed)
    stratification = layout.stratify(sample, settings.significance.adjust_for)
    strata = stratification.assign_strata(sample.get_column, len(sample.labels))
    clusterings = list_clusterings(sample.units, layout.design)
    outcomes = _select_outcomes(classes, source.class_counts.tolist(), sample.target, settings.positive_class)
    counted = [(outcome, conjunction) for outcome in outcomes for conjunction in segments.values()]
    counter = SegmentCounter(layout, stratification, counted, other_segments=())
    all_counts, _ = counter.count_rows(source, sample)
    correlations = {
        outcome: StratifiedOutcome(outcome, outcome.compute_scores(sample), strata, clusterings).correlations
        for outcome in outcomes
    }
    comparisons = [
        _Comparison(outcome, counts, *_run_two_sided_test(counts.score_sums, outcome, correlations[outcome]))
        for (outcome, _), counts in zip(counted, all_counts, strict=True)
    ]
    tests = [_build_test(text, comparisons[index :: len(segments)]) for index, text in enumerate(segments)]
    q_values = adjust_by_holm([test.p_value for test in tests])
    return tuple(replace(test, q_value=q_value) for test, q_value in zip(tests, q_values, strict=True))


def adjust_by_holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    q_values = np.empty(len(order))
    q_values[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return q_values.clip(max=1).tolist()


def _select_outcomes(
    classes: Sequence[str], class_counts: Sequence[int], target: np.ndarray | None, positive_class: str | None
) -> list[FindingOutcome]:
    """Two outcomes are each other's complement, so a two-sided test of one covers both."""
    outcomes = list_outcomes(classes, class_counts, target, positive_class if target is None else "high")
    return outcomes if len(outcomes) > 2 and positive_class is None else outcomes[:1]


def _run_two_sided_test(
    sums: SegmentSums, outcome: FindingOutcome, correlations: Sequence[Correlations]
) -> tuple[float, float]:
    """The log p-value and the design effect. It is twice the smaller tail, unless the exact test applies alone."""
    if outcome.statistic != "mean" and not sums.by_cell:
        margins = extract_margins(to_class_table(sums.by_stratum))
        return compute_stratified_log_p(*margins, Alternative.TWO_SIDED, MAX_CONVOLVED_VARIANCE), 1.0
    complement = SegmentSums(
        sums.by_stratum[:, ::-1].copy(), [(keys, cell_sums[:, ::-1].copy()) for keys, cell_sums in sums.by_cell]
    )
    log_p, design_effect = min(side.run_test(outcome, correlations) for side in (sums, complement))
    return min(log_p + math.log(2), 0.0), design_effect


def _build_test(text: str, comparisons: Sequence[_Comparison]) -> HypothesisTest:
    """Of several classes it states the one that differs most, with Bonferroni's correction for that choice."""
    outcome, counts, log_p, design_effect = min(comparisons, key=lambda comparison: comparison.log_p)
    inside, overall = counts.inside, counts.overall
    outside = RowTotals(
        overall.count - inside.count, overall.class_count - inside.class_count, overall.target_sum - inside.target_sum
    )
    difference = _estimate_difference(counts.score_sums, design_effect)
    if counts.score_sums.by_cell and math.isclose(log_p, 0, abs_tol=1e-12):
        difference = None  # the clustered test gives no design effect if one unit holds a whole side
    if difference and isinstance(outcome, ShiftOutcome):
        difference = Estimate(*(value * outcome.scale for value in difference))
    if difference and outcome.statistic != "mean":
        difference = Estimate(*np.clip(difference, -1, 1).tolist())
    p_value = min(math.exp(log_p) * len(comparisons), 1.0)
    return HypothesisTest(text, outcome.name, inside, outside, difference, p_value)


def _estimate_difference(sums: SegmentSums, design_effect: float) -> Estimate | None:
    """Of the mean scores. Like the test, it takes the larger of the sides' own variance and their pooled one."""
    effect = estimate_effect(sums, "mean", design_effect)
    if not effect.information:
        return None
    counts = sums.by_stratum[..., 0]
    weights = counts.prod(axis=1) / np.maximum(counts.sum(axis=1), 1)
    pooled_variance = float(np.average(compute_stratum_moments(sums.by_stratum)[0], weights=weights))
    margin = Z_95 * math.sqrt(effect._replace(dispersion=max(effect.dispersion, pooled_variance)).variance)
    return Estimate(effect.value, effect.value - margin, effect.value + margin)
