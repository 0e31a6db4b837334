"""The table, summary, sentences and chart of the leading findings."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import pyarrow as pa

from sievework.findings.conditions import CONDITIONS_TYPE, format_conditions
from sievework.findings.estimates import LeadingFinding
from sievework.statistics.effect_sizes import Estimate
from sievework.utils.formatting import format_count, format_list, format_percent, truncate_text
from sievework.utils.plotting import PALETTE, create_chart

MAX_CHARTED_FINDINGS = 30
MAX_SENTENCES = 10  # divided among the classes, with at least one for each of MAX_DESCRIBED_CLASSES
MAX_DESCRIBED_CLASSES = 30
MIN_RELIABLE_BIN_COUNT = 10


@dataclass(frozen=True)
class SearchSummary:
    label: str
    target_type: Literal["class", "number"]
    classes: tuple[str, ...]  # in the order searched; "high" and "low" for a numeric target
    alpha: float
    row_count: int  # of the independent rows, to which every count refers
    is_unit_sample: bool  # whether those are one row of each sampling unit
    dependence_warning: str | None
    searched_row_count: int
    condition_count: int
    max_conditions: int
    adjust_for: tuple[str, ...]
    stratum_count: int
    min_bin_count: int | None  # of a numeric column in `adjust_for`


def _name_interval(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def build_table(findings: Sequence[LeadingFinding], search: SearchSummary) -> pa.Table:
    measures = ["log10_p", "q_value", "rate", *_name_interval("odds_ratio"), *_name_interval("lift")]
    estimates = _name_interval("expected_rate")
    if search.target_type == "number":
        estimates += ["mean", *_name_interval("expected_mean")]
    schema = pa.schema(
        {"items": pa.list_(pa.string()), "count": pa.int64(), "class": pa.string(), "class_count": pa.int64()}
        | dict.fromkeys(measures, pa.float64())
        | {"redundant": pa.bool_(), "shortest": pa.list_(pa.string()), "sentence": pa.string()}
        | {"conditions": CONDITIONS_TYPE}
        | dict.fromkeys(estimates, pa.float64())
    )
    return pa.Table.from_pylist([_build_row(finding, search) for finding in findings], schema)


def _build_row(finding: LeadingFinding, search: SearchSummary) -> dict[str, Any]:
    items = format_conditions(finding.conditions)
    row = {
        "items": items,
        "count": finding.count,
        "class": finding.class_name,
        "class_count": finding.class_count,
        "log10_p": finding.log10_p,
        "q_value": finding.q_value,
        "rate": finding.rate.value,
        "redundant": False,
        "shortest": items,
        "sentence": format_finding(finding, search),
        "conditions": [condition._asdict() for condition in finding.conditions],
    }
    intervals = {
        "odds_ratio": finding.odds_ratio,
        "lift": Estimate(*(rate / finding.overall_rate for rate in finding.rate)),
        "expected_rate": finding.expected_rate,
    }
    if finding.shift:
        row["mean"], intervals["expected_mean"] = finding.shift.mean, finding.shift.expected_mean
    for name, estimate in intervals.items():
        row.update(zip(_name_interval(name), estimate, strict=True))
    return row


def build_summary(findings: Sequence[LeadingFinding], search: SearchSummary) -> dict[str, Any]:
    by_class = dict.fromkeys(search.classes, 0)
    for finding in findings:
        by_class[finding.class_name] += 1
    return asdict(search) | {
        "classes": list(search.classes),
        "adjust_for": list(search.adjust_for),
        "controls": None if search.dependence_warning else "family-wise error rate",
        "count": len(findings),
        "by_class": by_class,
    }


def format_finding(finding: LeadingFinding, search: SearchSummary) -> str:
    if shift := finding.shift:
        expected, low, high = map(_format_mean, shift.expected_mean)
        effect = f"mean {search.label} {_format_mean(shift.mean)}, against {_format_mean(shift.overall_mean)} overall"
    else:
        expected, low, high = map(format_percent, finding.expected_rate)
        rate, overall_rate = _format_rates(finding.rate.value, finding.overall_rate)
        effect = f"{search.label} = {finding.class_name} in {rate} of rows, against {overall_rate} overall"
    adjusted = f"; adjusted odds ratio {finding.odds_ratio.value:.3g}" if search.adjust_for and not shift else ""
    return (
        f"{_format_segment(finding)}: {effect} ({format_count(finding.count, 'row')}{adjusted}; "
        f"expected on new rows {expected}, interval {low} to {high})"
    )


def build_sentences(findings: Sequence[LeadingFinding], search: SearchSummary) -> list[str]:
    """The findings, then the classes without one, then the guarantee and its limits."""
    shown = _select_first_per_class(findings, max(MAX_SENTENCES // len(search.classes), 1))[:MAX_DESCRIBED_CLASSES]
    sentences = [format_finding(finding, search) for finding in shown]
    if len(shown) < len(findings):
        sentences.append(f"The table leading_findings has {format_count(len(findings) - len(shown), 'more finding')}.")
    described = {finding.class_name for finding in findings}
    if not findings and len(search.classes) == 2:
        sentences.append(f"No condition is significantly associated with {search.label}.")
    elif undescribed := [name for name in search.classes if name not in described]:
        names = format_list(undescribed, separator=" or ")
        subject = f"{names} {search.label}" if search.target_type == "number" else f"{search.label} = {names}"
        qualifier = ", beyond the findings above" if len(search.classes) == 2 else ""
        sentences.append(f"No condition is significantly associated with {subject}{qualifier}.")
    if not search.dependence_warning:
        sentences.append(
            f"The leading findings have a family-wise error rate of at most {search.alpha * 100:g}%: that bounds the "
            f"probability that any of them is a chance association. It covers every conjunction of up to "
            f"{search.max_conditions} of the {format_count(search.condition_count, 'condition')} that the search could "
            "use. The table of significant patterns has a separate correction, described below."
        )
    elif findings:  # first, so that no finding is read as a tested claim
        sentences.insert(0, f"No error rate is guaranteed for the leading findings. {search.dependence_warning}")
    if search.is_unit_sample:
        sentences.append(
            "The rows are not independent, so the leading findings were searched, counted and tested on one random "
            f"row of each of {format_count(search.row_count, 'sampling unit')}."
        )
    if search.adjust_for:
        strata = format_count(search.stratum_count, "stratum", "strata")
        sentences.append(
            f"Findings are tested within {strata} of {format_list(search.adjust_for)}; rates are not adjusted."
        )
    if search.min_bin_count is not None and search.min_bin_count < MIN_RELIABLE_BIN_COUNT:
        sentences.append(
            f"A numeric column in adjust_for has only {search.min_bin_count} bins, and the error rate does not cover "
            "confounding within a bin. Name fewer columns in adjust_for."
        )
    if search.searched_row_count < search.row_count:
        sentences.append(
            f"The search read a seeded sample of {search.searched_row_count:,} rows. "
            f"Findings were counted and tested again on all {search.row_count:,}."
        )
    return sentences


def draw_chart(findings: Sequence[LeadingFinding], search: SearchSummary) -> str:
    """Each finding's expected rate or mean, with its interval, against the baseline; and its coverage."""
    findings = _select_first_per_class(findings, max(MAX_CHARTED_FINDINGS // len(search.classes), 1))
    findings = findings[:MAX_CHARTED_FINDINGS]
    positions, is_numeric = range(len(findings)), search.target_type == "number"
    with create_chart(8.4, 1.2 + 0.55 * len(findings)) as chart:
        effect_axes, coverage_axes = chart.figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
        for position, finding in enumerate(findings):
            color, shift = PALETTE[search.classes.index(finding.class_name) % len(PALETTE)], finding.shift
            estimate = shift.expected_mean if shift else finding.expected_rate
            baseline = shift.overall_mean if shift else finding.overall_rate
            effect_axes.plot([baseline, estimate.value], [position] * 2, ":", color=PALETTE[6], linewidth=0.8)
            effect_axes.plot(baseline, position, "|", color=PALETTE[6], markersize=14, label="overall")
            effect_axes.plot(estimate[1:], [position] * 2, color=color, linewidth=2.5)
            # The leading space keeps matplotlib from hiding a label that begins with an underscore.
            name = f" {search.label} = {finding.class_name}"
            effect_axes.plot(estimate.value, position, "o", color=color, label=truncate_text(name, 40))
            coverage = finding.count / search.row_count
            bars = coverage_axes.barh(position, coverage, 0.5, color=color)
            coverage_axes.bar_label(bars, [format_percent(coverage)], padding=3, fontsize=8)
        labels = [textwrap.fill(truncate_text(_format_segment(finding), 130), 48) for finding in findings]
        effect_axes.set_yticks(positions, labels, fontsize=8)
        effect_axes.set_ylim(len(findings) - 0.5, -0.5)
        effect_axes.set_xlabel(f"expected {'mean' if is_numeric else 'rate'} on new rows")
        if not is_numeric:
            effect_axes.set_xlim(-0.02, 1.02)
            effect_axes.xaxis.set_major_formatter("{x:.0%}")
        coverage_axes.set(xlabel="coverage", xlim=(0, 1.2), xticks=[])
        coverage_axes.tick_params(left=False)
        handles, names = effect_axes.get_legend_handles_labels()
        legend = dict(zip(names, handles, strict=True))
        chart.figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=min(len(legend), 4))
    return chart.svg


def _select_first_per_class(findings: Sequence[LeadingFinding], limit: int) -> list[LeadingFinding]:
    counts: Counter[str] = Counter()
    selected = []
    for finding in findings:
        counts[finding.class_name] += 1
        if counts[finding.class_name] <= limit:
            selected.append(finding)
    return selected


def _format_rates(rate: float, overall_rate: float) -> list[str]:
    """Both rates with enough digits to distinguish them from each other, and from 0% and 100%."""
    gaps = (min(filter(None, (value, 1 - value, abs(rate - overall_rate)))) for value in (rate, overall_rate))
    digits = [max(1, -math.floor(math.log10(100 * gap))) for gap in gaps]
    return [f"{rate:.{digits[0]}%}", f"{overall_rate:.{digits[1]}%}"]


def _format_segment(finding: LeadingFinding) -> str:
    return " and ".join(format_conditions(finding.conditions))


def _format_mean(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
