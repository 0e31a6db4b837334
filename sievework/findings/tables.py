"""The tables `leading_findings` and `column_associations`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from sievework.findings.associations import Status
from sievework.findings.conditions import CONDITIONS_TYPE
from sievework.findings.counting import RowTotals
from sievework.findings.estimates import LeadingFinding
from sievework.findings.sentences import format_finding
from sievework.findings.summary import SearchSummary
from sievework.findings.wording import Wording
from sievework.statistics.effect_sizes import Estimate

ASSOCIATION_SCHEMA = pa.schema(
    {
        "column": pa.string(),
        "status": pa.string(),
        "reason": pa.string(),
        "finding": pa.int64(),
        "condition": pa.string(),
        "class": pa.string(),
        "count": pa.int64(),
        "rate": pa.float64(),
        "mean": pa.float64(),
        "q_value": pa.float64(),
        "conditions": CONDITIONS_TYPE,
    }
)


class BestCondition(NamedTuple):
    wording: Wording
    class_name: str
    totals: RowTotals
    q_value: float


class ColumnAssociation(NamedTuple):
    column: str
    status: Status
    finding: int | None = None  # the index of the finding that uses the column, or explains it
    best: BestCondition | None = None
    drop_reason: str | None = None
    is_unconfirmed: bool = False  # the finding that covered it in the sample was removed by the count of all rows


def build_finding_table(findings: Sequence[LeadingFinding], search: SearchSummary) -> pa.Table:
    measures = ["log10_p", "q_value", "rate", *_name_interval("odds_ratio"), *_name_interval("lift")]
    estimates = [*_name_interval("expected_rate"), "baseline", "class_share", "added_rate"]
    if search.target_type == "number":
        estimates += ["mean", *_name_interval("expected_mean"), "added_mean"]
    schema = pa.schema(
        {"items": pa.list_(pa.string()), "count": pa.int64(), "class": pa.string(), "class_count": pa.int64()}
        | dict.fromkeys(measures, pa.float64())
        | {"redundant": pa.bool_(), "shortest": pa.list_(pa.string()), "sentence": pa.string()}
        | {"conditions": CONDITIONS_TYPE}
        | dict.fromkeys(estimates, pa.float64())
        | {"added_count": pa.int64(), "refines": pa.int64()}
    )
    return pa.Table.from_pylist([_build_finding_row(finding, findings, search) for finding in findings], schema)


def build_association_table(
    associations: Sequence[ColumnAssociation], findings: Sequence[LeadingFinding], search: SearchSummary
) -> pa.Table:
    rows = []
    for association in associations:
        row: dict[str, Any] = {
            "column": association.column,
            "status": association.status.value,
            "reason": _describe_status(association, findings, search),
            "finding": association.finding,
        }
        if best := association.best:
            row |= {
                "condition": " and ".join(best.wording.texts),
                "conditions": [condition._asdict() for condition in best.wording.conditions],
                "class": best.class_name,
                "count": best.totals.count,
                "rate": best.totals.rate,
                "mean": best.totals.mean if search.target_type == "number" else None,
                "q_value": best.q_value,
            }
        rows.append(row)
    return pa.Table.from_pylist(rows, ASSOCIATION_SCHEMA)


def _name_interval(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def _build_finding_row(
    finding: LeadingFinding, findings: Sequence[LeadingFinding], search: SearchSummary
) -> dict[str, Any]:
    row = {
        "items": finding.texts,
        "count": finding.count,
        "class": finding.class_name,
        "class_count": finding.class_count,
        "log10_p": finding.log10_p,
        "q_value": finding.q_value,
        "rate": finding.rate.value,
        "redundant": False,
        "shortest": finding.texts,
        "sentence": format_finding(finding, findings, search),
        "conditions": [condition._asdict() for condition in finding.conditions],
        "baseline": finding.shift.overall_mean
        if finding.shift and search.statistic == "mean"
        else finding.overall_rate,
        "class_share": finding.class_share,
        "added_count": finding.added.count,
        "added_rate": finding.added.rate,
        "refines": finding.refines,
    }
    intervals = {
        "odds_ratio": finding.odds_ratio,
        "lift": Estimate(*(rate / finding.overall_rate for rate in finding.rate)),
        "expected_rate": finding.expected_rate,
    }
    if finding.shift:
        row |= {"mean": finding.shift.mean, "added_mean": finding.added.mean}
        intervals["expected_mean"] = finding.shift.expected_mean
    for name, estimate in intervals.items():
        row.update(zip(_name_interval(name), estimate, strict=True))
    return row


def _describe_status(association: ColumnAssociation, findings: Sequence[LeadingFinding], search: SearchSummary) -> str:
    segment = None if association.finding is None else findings[association.finding].segment_text
    match association.status:
        case Status.LISTED:
            return f"It is part of the finding {segment}."
        case Status.EXPLAINED:
            return f"It is associated with {search.label}, but adds too little to the findings, above all to {segment}."
        case Status.PAST_LIMIT:
            return "It would add to the findings, but the list is full. significance.leading makes it longer."
        case Status.DROPPED:
            return f"It was not searched ({association.drop_reason})."
    if association.is_unconfirmed:
        return "It is significant in the searched sample, but the finding that covered it does not hold on all rows."
    if association.best and association.best.q_value <= search.alpha:
        context = " beside the findings" if findings else ""
        return f"Its best condition is significant, but the difference is too small to list{context}."
    return "None of its conditions is significant by itself."
