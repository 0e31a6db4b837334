"""The evaluation behind `evaluate_findings`, `sievework evaluate` and the asset `finding_changes`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from scipy.special import log_ndtr, ndtri_exp, stdtrit

from sievework.errors import InputError
from sievework.findings.conditions import CONDITIONS_TYPE
from sievework.findings.counting import FindingCounts
from sievework.findings.effects import Effect, estimate_effect
from sievework.findings.evaluation.counting import NewRowCounts, count_new_rows
from sievework.findings.evaluation.plan import EvaluationPlan, PublishedFinding
from sievework.findings.evaluation.sources import LabeledRows
from sievework.findings.evaluation.status import FindingStatus, can_show_decline, decide_status
from sievework.statistics.effect_sizes import estimate_rate
from sievework.utils.formatting import create_mean_formatter, create_rate_formatter, format_count, quote_examples

type TableRow = dict[str, Any]

_RATE_COLUMNS = ("rate", "rate_low", "rate_high", "baseline", "odds_ratio", "earlier_odds_ratio")
_MEAN_COLUMNS = ("mean", "mean_low", "mean_high", "shift", "earlier_shift")
_MIN_DESCRIBED_COUNT = 5  # the report shows `evidence`, and the rate or mean of fewer rows would reveal their labels


class Evaluation(NamedTuple):
    rows: list[TableRow]  # one for each finding
    labeled_count: int
    warnings: list[str]


def evaluate_rows(new_rows: LabeledRows, plan: EvaluationPlan) -> Evaluation:
    if not new_rows.row_count:
        raise InputError("There are no rows to evaluate the findings on.")
    counts = count_new_rows(new_rows, plan)
    if not counts.labeled_count:
        expected = "a number" if plan.is_numeric else f"one of {quote_examples(plan.label.categories, 5)}"
        raise InputError(f"No new row has a usable label: {plan.label.name!r} must be {expected}.")
    rows = [
        row | _evaluate_finding(finding, finding_counts, plan, new_rows.variance_inflation)
        for row, finding, finding_counts in zip(list_findings(plan), plan.findings, counts.findings, strict=True)
    ]
    return Evaluation(rows, counts.labeled_count, list(_list_warnings(counts, new_rows, plan)))


def list_findings(plan: EvaluationPlan) -> list[TableRow]:
    """The columns that identify each finding."""
    return [
        {"finding": index, "segment": finding.segment, "class": finding.class_name, "sentence": finding.sentence}
        | {"conditions": [condition._asdict() for condition in conditions]}
        for index, (finding, conditions) in enumerate(zip(plan.findings, plan.matcher.findings, strict=True))
    ]


def build_evaluation_table(rows: Sequence[Mapping[str, Any]], is_numeric: bool) -> pa.Table:
    schema = pa.schema(
        {"finding": pa.int64(), "segment": pa.string(), "class": pa.string(), "status": pa.string()}
        | {"count": pa.int64()}
        | dict.fromkeys((*_MEAN_COLUMNS * is_numeric, *_RATE_COLUMNS), pa.float64())
        | {"evidence": pa.string(), "sentence": pa.string(), "conditions": CONDITIONS_TYPE}
    )
    return pa.Table.from_pylist(list(rows), schema)


def describe_statuses(evaluation: Evaluation) -> str:
    rows = evaluation.rows
    new_rows = format_count(evaluation.labeled_count, "new row")
    if not rows:
        return f"There was no earlier finding to evaluate on the {new_rows}."
    counts = Counter(row["status"] for row in rows)
    parts = [
        format_count(counts[status], "holds", "hold")
        if status == FindingStatus.HOLDS
        else format_count(counts[status], f"is {status}", f"are {status}")
        for status in FindingStatus
        if counts[status]
    ]
    return f"Of {format_count(len(rows), 'earlier finding')}, on {new_rows}: {', '.join(parts)}."


def _evaluate_finding(
    finding: PublishedFinding, counts: FindingCounts, plan: EvaluationPlan, variance_inflation: float
) -> TableRow:
    if not counts.inside.count:
        return {"status": FindingStatus.UNDECIDED.value, "count": 0, "evidence": "No new row matches it."}
    sums = counts.score_sums
    earlier = finding.effect
    log_p, design_effect = sums.run_test(plan.get_outcome(finding), finding.correlations)
    effect = estimate_effect(sums, plan.statistic, design_effect)
    # A few rows or units understate their own variance, above all that of a skewed target.
    effect = effect._replace(
        dispersion=max(effect.dispersion, earlier.dispersion),
        design_effect=max(design_effect, earlier.design_effect) * variance_inflation,
    )
    log_p = float(log_ndtr(ndtri_exp(log_p) / math.sqrt(variance_inflation)))
    can_decline = can_show_decline(sums, plan.statistic != "mean", plan.units.has_groups)
    status = decide_status(effect, earlier, log_p, can_decline, plan.alpha / len(plan.findings))
    effective_counts = (count / effect.design_effect for count in (counts.inside.class_count, counts.inside.count))
    _, rate_low, rate_high = map(float, estimate_rate(*effective_counts))
    row = {
        "status": status.value,
        "count": counts.inside.count,
        "mean": counts.inside.mean if plan.is_numeric else None,
    }
    row |= {"rate": counts.inside.rate, "rate_low": rate_low, "rate_high": rate_high}
    describe = _describe_shift if plan.statistic == "mean" else _describe_odds_ratio
    row |= describe(finding, effect, counts, plan)
    if counts.inside.count < _MIN_DESCRIBED_COUNT:
        row["evidence"] = f"Only {format_count(counts.inside.count, 'new row matches', 'new rows match')} it."
    return row


def _describe_odds_ratio(
    finding: PublishedFinding, effect: Effect, counts: FindingCounts, plan: EvaluationPlan
) -> TableRow:
    rate = counts.inside.rate or 0.0
    baseline = counts.overall.rate or 0.0
    format_rate = create_rate_formatter([rate], baseline)
    ratio = math.exp(effect.value) if effect.information else None
    earlier_ratio = math.exp(finding.effect.value)
    comparison = _compare_effects("odds ratio", ratio, earlier_ratio, _format_ratio, plan)
    evidence = (
        f"{finding.subject} in {format_rate(rate)} of its {format_count(counts.inside.count, 'new row')}, "
        f"against {format_rate(baseline)} overall ({comparison})."
    )
    return {"baseline": baseline, "odds_ratio": ratio, "earlier_odds_ratio": earlier_ratio, "evidence": evidence}


def _describe_shift(finding: PublishedFinding, effect: Effect, counts: FindingCounts, plan: EvaluationPlan) -> TableRow:
    mean = counts.inside.mean or 0.0
    baseline = counts.overall.mean or 0.0
    scale = plan.deviation if finding.class_name == "high" else -plan.deviation
    shift = scale * effect.value if effect.information else None
    earlier_shift = scale * finding.effect.value
    format_mean = create_mean_formatter([mean, baseline + earlier_shift], baseline)
    comparison = _compare_effects("shift", shift, earlier_shift, format_mean, plan)
    evidence = (
        f"Mean {plan.label.name} {format_mean(mean)} in its {format_count(counts.inside.count, 'new row')}, "
        f"against {format_mean(baseline)} overall ({comparison})."
    )
    row = {"baseline": baseline, "shift": shift, "earlier_shift": earlier_shift, "evidence": evidence}
    count, total, squares, _ = counts.score_sums.by_stratum[:, 1].sum(axis=0)
    if count < 2:
        return row
    variance = max(squares - total**2 / count, 0) / (count - 1) * effect.design_effect / count
    margin = float(stdtrit(count - 1, 0.975)) * math.sqrt(variance) * plan.deviation
    return row | {"mean_low": mean - margin, "mean_high": mean + margin}


def _format_ratio(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 10 else 1}f}"


def _compare_effects(
    name: str, current: float | None, earlier: float, format_value: Callable[[float], str], plan: EvaluationPlan
) -> str:
    if current is None:
        return "there are no rows to compare it with"
    qualifier = "adjusted " if plan.adjustment.findings else ""
    return f"{qualifier}{name} {format_value(current)}, expected {format_value(earlier)}"


def _list_warnings(counts: NewRowCounts, new_rows: LabeledRows, plan: EvaluationPlan) -> Iterator[str]:
    if new_rows.variance_inflation > 1:
        yield (
            "Many rows are equal, so the source may have been extended or replaced. The tests allow for both, and "
            "have less power. Add an identifier column to avoid that."
        )
    if missing_count := new_rows.row_count - counts.labeled_count - counts.unknown_label_count:
        yield f"Left out {format_count(missing_count, 'row')} without a label."
    if counts.unknown_label_count:
        expected = "a number" if plan.is_numeric else f"among the analyzed {quote_examples(plan.label.categories, 5)}"
        yield f"Left out {format_count(counts.unknown_label_count, 'row')} whose {plan.label.name!r} is not {expected}."
    if plan.findings:
        yield from plan.matcher.list_warnings([counts.values])
        yield from [f"No error rate is guaranteed for the statuses. {plan.warning}"] if plan.warning else []
