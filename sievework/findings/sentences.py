"""The findings in words, with their guarantee and its limits."""

from collections.abc import Iterator, Sequence

from sievework.findings.estimates import LeadingFinding, select_first_per_class
from sievework.findings.sensitivity import Sensitivity, describe_sensitivity
from sievework.findings.summary import SearchSummary
from sievework.utils.formatting import (
    create_mean_formatter,
    create_rate_formatter,
    format_count,
    format_list,
    format_percent,
)

MAX_SENTENCES = 10  # divided among the classes, with at least one for each of MAX_DESCRIBED_CLASSES
MAX_DESCRIBED_CLASSES = 30


def format_finding(finding: LeadingFinding, findings: Sequence[LeadingFinding], search: SearchSummary) -> str:
    """`findings` is the whole list, which `finding.refines` indexes."""
    size = format_count(finding.count, "row")
    if finding.shift and search.statistic == "mean":
        means = [other.shift.mean for other in findings if other.shift]
        format_value = create_mean_formatter(means, finding.shift.overall_mean)
        mean, overall_mean = format_value(finding.shift.mean), format_value(finding.shift.overall_mean)
        effect = f"mean {search.label} {mean}, against {overall_mean} overall"
        size += f", {format_percent(finding.count / search.row_count)} of all"
        added_value, expected = finding.added.mean, finding.shift.expected_mean
    else:
        rates = [other.rate.value for other in findings if other.class_name == finding.class_name]
        format_value = create_rate_formatter(rates, finding.overall_rate)
        rate, overall_rate = format_value(finding.rate.value), format_value(finding.overall_rate)
        effect = f"{describe_class(finding.class_name, search)} in {rate} of rows, against {overall_rate} overall"
        size += f", with {format_percent(finding.class_share)} of the class"
        size += f"; adjusted odds ratio {finding.odds_ratio.value:.3g}" if search.adjust_for else ""
        added_value, expected = finding.added.rate, finding.expected_rate
    details = [size]
    if finding.refines is not None:
        details.append(f"a refinement of {findings[finding.refines].segment_text}")
    elif added_value is None:
        details.append("all within the earlier findings")
    elif finding.added.count < finding.count:
        details.append(f"{finding.added.count:,} in no earlier finding, at {format_value(added_value)}")
    details.append(f"{format_value(expected.low)} to {format_value(expected.high)} expected on new rows")
    return f"{finding.segment_text}: {effect} ({'; '.join(details)})"


def build_sentences(
    findings: Sequence[LeadingFinding], search: SearchSummary, *, has_significant_hypothesis: bool = False
) -> list[str]:
    """The findings, then the classes without one, then the guarantee and its limits."""
    shown = select_first_per_class(findings, max(MAX_SENTENCES // len(search.classes), 1))[:MAX_DESCRIBED_CLASSES]
    sentences = [format_finding(finding, findings, search) for finding in shown]
    if len(shown) < len(findings):
        sentences.append(f"The table leading_findings has {format_count(len(findings) - len(shown), 'more finding')}.")
    described = {finding.class_name for finding in findings}
    if not findings:
        subject = f"the {search.statistic} of {search.label}" if search.target_type == "number" else search.label
        qualifier = " by a difference large enough to list" if search.significant_column_count else ""
        sentences.append(
            "The search adds no finding. It is corrected for every condition that it could choose, so it needs "
            "stronger evidence than a hypothesis does."
            if has_significant_hypothesis
            else f"No condition is significantly associated with {subject}{qualifier}."
        )
        sentences.append(_describe_sensitivity(search))
    elif undescribed := [name for name in search.classes if name not in described]:
        names = format_list(undescribed, separator=" or ")
        subject = f"{names} {search.label}" if search.target_type == "number" else f"{search.label} = {names}"
        # A significant condition may exist: the rules of `readability` and a full list also leave a class empty.
        sentences.append(f"No finding is listed for {subject}.")
    if search.warning and findings:  # first, so that no finding is read as a tested claim
        sentences.insert(0, f"No error rate is guaranteed for the leading findings. {search.warning}")
    return [*sentences, *_describe_method(search)]


def describe_class(class_name: str, search: SearchSummary) -> str:
    if search.center is None:
        return f"{search.label} = {class_name}"
    return f"{search.label} is {'above' if class_name == 'high' else 'at most'} its median of {search.center:,.6g}"


def _describe_sensitivity(search: SearchSummary) -> str:
    if not search.condition_count:
        return "No column was left to search, so any difference could have been missed."
    sensitivity = Sensitivity(search.detectable_difference, search.detectable_within_unit_difference)
    return describe_sensitivity(sensitivity, search.design, search.adjust_for, search.statistic == "mean")


def _describe_method(search: SearchSummary) -> Iterator[str]:
    if not search.warning:
        yield (
            f"The leading findings have a family-wise error rate of at most {search.alpha * 100:g}%: that bounds the "
            "probability that any of them is a chance association. It covers every combination of up to "
            f"{format_count(search.max_conditions, 'condition')} that the search could have chosen."
        )
    if search.design.cluster_fields:
        yield (
            f"The findings count all {search.row_count:,} rows, and take their uncertainty from the "
            f"{search.design.describe_units()}, so the error rate is approximate."
        )
    if search.statistic == "median":
        yield f"A few extreme values of {search.label} dominate its mean, so the findings compare rows with its median."
    if search.adjust_for:
        strata = format_count(search.stratum_count, "stratum", "strata")
        values = "means" if search.statistic == "mean" else "rates"
        yield f"Findings are tested within {strata} of {format_list(search.adjust_for)}; {values} are not adjusted."
    if search.searched_row_count < search.row_count:
        yield (
            f"The search read a seeded sample of {search.searched_row_count:,} rows. "
            f"Findings were counted and tested again on all {search.row_count:,}."
        )
