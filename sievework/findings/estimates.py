"""A finding's effect sizes and intervals, from its counts on all rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import betaincinv

from sievework.findings.conditions import Condition
from sievework.findings.counting import FindingCounts, RowTotals
from sievework.findings.effects import Effect, estimate_effect
from sievework.findings.outcomes import ShiftOutcome
from sievework.findings.segment_tests import Correlations
from sievework.findings.selection import SelectedFinding
from sievework.findings.source import ColumnBatch, ColumnLayout
from sievework.findings.wording import word_conjunction
from sievework.statistics.effect_sizes import Z_95, Estimate, estimate_odds_ratio, estimate_rate


@dataclass(frozen=True)
class MeanShift:
    mean: float
    overall_mean: float
    expected_mean: Estimate
    center: float  # the target value that divides the classes `high` and `low`
    deviation: float  # the unit of the scores


@dataclass(frozen=True)
class LeadingFinding:
    conditions: tuple[Condition, ...]
    texts: tuple[str, ...]
    class_name: str
    count: int
    class_count: int
    class_share: float  # of all rows of the class
    overall_rate: float
    added: RowTotals  # the rows that no earlier finding of the class has
    refines: int | None  # the index of the earlier finding that contains nearly all of it
    log10_p: float
    q_value: float  # the p-value divided by the finding's share of alpha
    odds_ratio: Estimate
    rate: Estimate
    expected_rate: Estimate
    shift: MeanShift | None
    effect: Effect  # corrected for selection
    correlations: tuple[Correlations, ...]

    @property
    def segment_text(self) -> str:
        return " and ".join(self.texts)


def estimate_finding(
    selected: SelectedFinding, counts: FindingCounts, refines: int | None, sample: ColumnBatch, layout: ColumnLayout
) -> LeadingFinding:
    count, class_count = counts.inside.count, counts.inside.class_count
    log_p, design_effect = counts.score_sums.run_test(selected.outcome, selected.correlations)
    odds_ratio, _, odds_ratio_high = map(float, estimate_odds_ratio(counts.class_table))
    odds_factor = math.exp(min(math.log(odds_ratio_high / odds_ratio) * math.sqrt(design_effect), 100))
    _, *rate_interval = estimate_rate(class_count / design_effect, count / design_effect)
    conditions, texts = word_conjunction(selected.conjunction, layout, sample)
    return LeadingFinding(
        conditions=conditions,
        texts=texts,
        class_name=selected.outcome.name,
        count=count,
        class_count=class_count,
        class_share=class_count / max(counts.overall.class_count, 1),
        overall_rate=counts.overall.class_count / counts.overall.count,
        added=counts.added,
        refines=refines,
        log10_p=log_p / math.log(10),
        q_value=math.exp(min(max(log_p, selected.log_p) + selected.cost, 0)),
        odds_ratio=Estimate(odds_ratio, odds_ratio / odds_factor, odds_ratio * odds_factor),
        rate=Estimate(class_count / count, *map(float, rate_interval)),
        expected_rate=estimate_expected_rate(class_count, count, selected.class_optimism, design_effect),
        shift=_estimate_shift(selected, counts, sample, design_effect),
        effect=estimate_effect(counts.score_sums, selected.outcome.statistic, design_effect, selected.score_optimism),
        correlations=selected.correlations,
    )


def estimate_expected_rate(class_count: int, count: int, optimism: float, design_effect: float) -> Estimate:
    """The rate without `optimism` rows. The interval joins Jeffreys' intervals of the corrected and observed rates."""

    def compute_quantile(successes: float, probability: float) -> float:
        return betaincinv(successes / design_effect + 0.5, (count - successes) / design_effect + 0.5, probability)

    corrected = max(class_count - optimism, 0)
    low = min(float(compute_quantile(corrected, 0.025)), corrected / count)
    high = max(float(compute_quantile(class_count, 0.975)), class_count / count)
    return Estimate(corrected / count, low, high)


def select_first_per_class(findings: Sequence[LeadingFinding], limit: int) -> list[LeadingFinding]:
    counts: Counter[str] = Counter()
    selected = []
    for finding in findings:
        counts[finding.class_name] += 1
        if counts[finding.class_name] <= limit:
            selected.append(finding)
    return selected


def _estimate_shift(
    selected: SelectedFinding, counts: FindingCounts, sample: ColumnBatch, design_effect: float
) -> MeanShift | None:
    outcome, mean, overall_mean = selected.outcome, counts.inside.mean, counts.overall.mean
    if not isinstance(outcome, ShiftOutcome) or mean is None or overall_mean is None:
        return None
    count = counts.inside.count
    expected = mean
    if outcome.statistic == "mean":
        expected -= outcome.sign * selected.score_optimism / count * outcome.deviation
    deviation = float(outcome.standardize_target(sample)[sample.match_rows(selected.conjunction)].std())
    margin = Z_95 * deviation * math.sqrt(design_effect / max(count - 1, 1)) * outcome.deviation
    interval = Estimate(expected, min(mean, expected) - margin, max(mean, expected) + margin)
    return MeanShift(mean, overall_mean, interval, outcome.center, outcome.deviation)
