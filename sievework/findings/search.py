"""The search for the leading findings, from rows to estimates."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from sievework.dataset import Dataset, Transactions
from sievework.errors import InputError, NotApplicable
from sievework.findings import readability
from sievework.findings.associations import Association, Status, measure_associations
from sievework.findings.chart import draw_chart
from sievework.findings.condition_space import ConditionSpace
from sievework.findings.counting import RowTotals, SegmentCounter
from sievework.findings.estimates import LeadingFinding, estimate_finding
from sievework.findings.outcomes import ShiftOutcome, list_outcomes
from sievework.findings.selection import ListBuilder, SelectedFinding
from sievework.findings.selectors import LENGTH_WEIGHTS
from sievework.findings.sensitivity import estimate_sensitivity
from sievework.findings.sentences import build_sentences
from sievework.findings.source import MAX_SAMPLE_ROWS, ColumnBatch, ColumnLayout, RowSource, get_description
from sievework.findings.summary import SearchSummary, build_summary
from sievework.findings.tables import BestCondition, ColumnAssociation, build_association_table, build_finding_table
from sievework.findings.wording import word_conjunction
from sievework.step_result import Presentation, StepResult
from sievework.utils.formatting import format_list
from sievework.utils.strata import Stratification

MAX_CONDITIONS = len(LENGTH_WEIGHTS)


@dataclass(frozen=True)
class FindingList(StepResult):
    findings: tuple[LeadingFinding, ...]  # by class in the order of `search.classes`
    associations: tuple[ColumnAssociation, ...]
    search: SearchSummary

    def present(self) -> Presentation:
        return Presentation(
            tables={
                "leading_findings": build_finding_table(self.findings, self.search),
                "column_associations": build_association_table(self.associations, self.findings, self.search),
            },
            summary={"leading": build_summary(self.findings, self.search)},
            messages=build_sentences(self.findings, self.search),
            charts={"leading_findings": draw_chart(self.findings, self.search)} if self.findings else {},
            metadata={"findings": len(self.findings), "searched_rows": self.search.searched_row_count},
        )


def search_findings(
    data: Dataset | Transactions,
    *,
    alpha: float = 0.05,
    leading: int = 5,
    positive_class: str | None = None,
    adjust_for: Sequence[str] = (),
    excluded: Collection[str] = (),
    max_conditions: int | None = None,
    max_sample_rows: int = MAX_SAMPLE_ROWS,
    seed: int = 0,
) -> FindingList:
    """Search for conjunctions of conditions that are associated with each class, or that shift a numeric target.

    The rows are read where they are: once for the sample, and once to count the findings.

    Parameters
    ----------
    data : A table's clean rows, or baskets.
    alpha : The family-wise error rate of the whole list.
    leading : The most findings for each class, or for each direction of a numeric target.
    positive_class : The class that is searched and listed first. By default the rarer of two.
    adjust_for : Columns or items within whose strata the findings are tested. No condition uses them.
    excluded : Further columns or items that no condition uses.
    max_conditions : The most conditions in a finding, which never has more than MAX_CONDITIONS.
    max_sample_rows : Above this row count the search reads a sample. Findings are counted on all rows.
    seed : Selects that sample.
    """
    description = get_description(data)
    max_conditions = MAX_CONDITIONS if max_conditions is None else min(max_conditions, MAX_CONDITIONS)
    _validate_parameters(alpha, leading, max_conditions, max_sample_rows)
    if description.label is None:
        raise NotApplicable("The data has no label, so there is no class for a condition to be associated with.")
    source = RowSource.from_data(data)
    layout = source.layout
    sample = source.collect_sample(max_sample_rows, seed)
    stratification = layout.stratify(sample, adjust_for)
    strata = stratification.assign_strata(sample.get_column, len(sample.labels))
    drop_reasons = dict.fromkeys(excluded, "patterns.excluded") | dict.fromkeys(adjust_for, "significance.adjust_for")
    space = ConditionSpace(sample, layout, {column for column, name in enumerate(layout.names) if name in drop_reasons})
    outcomes = list_outcomes(description.classes, description.class_counts, sample.target, positive_class)
    builder = ListBuilder(sample, layout, space, strata, alpha, len(outcomes), max_conditions)
    # Two outcomes are each other's complement, so they share a list. With more, each is searched against the rest.
    groups = [
        builder.select_findings(group, leading, is_ordered=sample.target is None or positive_class is not None)
        for group in ([outcomes] if len(outcomes) == 2 else [[outcome] for outcome in outcomes])
    ]
    associations = measure_associations(builder, groups, leading)
    candidates = [finding for group in groups for finding in group.findings]
    selected, findings, totals = _confirm_findings(candidates, associations, source, sample, stratification, alpha)
    sensitivity = estimate_sensitivity(builder, outcomes, source.class_counts)
    search = SearchSummary(
        label=description.label,
        target_type="class" if sample.target is None else "number",
        statistic=outcomes[0].statistic,
        center=outcomes[0].center if isinstance(outcomes[0], ShiftOutcome) else None,
        classes=tuple(outcome.name for group in groups for outcome in group.outcomes),
        alpha=alpha,
        row_count=description.row_count,
        design=layout.design,
        searched_row_count=len(sample.labels),
        condition_count=space.condition_count,
        max_conditions=max_conditions,
        significant_column_count=sum(association.q_value <= alpha for association in associations),
        detectable_difference=sensitivity.difference,
        detectable_within_unit_difference=sensitivity.within_unit_difference,
        adjust_for=tuple(adjust_for),
        stratum_count=stratification.stratum_count - 1,
        min_bin_count=stratification.min_bin_count,
        confounding_warning=_describe_confounding(stratification, layout),
    )
    columns = _describe_columns(layout, sample, associations, totals, selected, drop_reasons)
    return FindingList(tuple(findings), tuple(columns), search)


def _confirm_findings(
    selected: Sequence[SelectedFinding],
    associations: Sequence[Association],
    source: RowSource,
    sample: ColumnBatch,
    stratification: Stratification,
    alpha: float,
) -> tuple[Sequence[SelectedFinding], list[LeadingFinding], list[RowTotals]]:
    """The findings that hold on all rows, their estimates, and the totals of `associations`."""
    row_count = int(source.class_counts.sum())
    counter = SegmentCounter(
        source.layout,
        stratification,
        findings=[(finding.outcome, finding.conjunction) for finding in selected],
        other_segments=[(association.outcome, (association.selector,)) for association in associations],
    )
    counts, totals = counter.count_rows(source, sample)
    findings = [
        estimate_finding(*arguments, sample, source.layout)
        for arguments in zip(selected, counts, _list_refined(selected, sample), strict=True)
    ]
    confirmed = [
        candidate
        for candidate, finding in zip(selected, findings, strict=True)
        if finding.q_value <= alpha and finding.count <= readability.MAX_COVERAGE * row_count
    ]
    if len(confirmed) < len(selected):  # what the later findings add has changed
        return _confirm_findings(confirmed, associations, source, sample, stratification, alpha)
    return selected, findings, totals


def _list_refined(selected: Sequence[SelectedFinding], sample: ColumnBatch) -> Iterator[int | None]:
    """For each finding, the index of the earlier one of its class that contains it."""
    for _, entries in groupby(enumerate(selected), lambda entry: entry[1].outcome):
        segments = {index: sample.match_rows(finding.conjunction) for index, finding in entries}
        for index, segment in segments.items():
            yield readability.find_refined(segment, {other: segments[other] for other in segments if other < index})


def _describe_columns(
    layout: ColumnLayout,
    sample: ColumnBatch,
    associations: Sequence[Association],
    totals: Sequence[RowTotals],
    selected: Sequence[SelectedFinding],
    drop_reasons: Mapping[str, str],
) -> Iterator[ColumnAssociation]:
    """Every column of a table; of baskets, the items that are among `associations` or in a finding."""
    first_uses: dict[int, int] = {}
    for index, finding in enumerate(selected):
        for selector in finding.conjunction:
            first_uses.setdefault(selector.column, index)
    measured = {entry[0].selector.column: entry for entry in zip(associations, totals, strict=True)}
    all_columns = range(len(layout.features or ()))
    for column in dict.fromkeys([*measured, *first_uses, *all_columns]):
        entry = ColumnAssociation(layout.names[column], Status.WEAK)
        if column in measured:
            association, column_totals = measured[column]
            wording = word_conjunction((association.selector,), layout, sample)
            entry = entry._replace(
                best=BestCondition(wording, association.outcome.name, column_totals, association.q_value)
            )
            if association.explanation in selected:
                entry = entry._replace(status=Status.EXPLAINED, finding=selected.index(association.explanation))
            elif association.explanation:
                entry = entry._replace(is_unconfirmed=True)
            elif association.status == Status.PAST_LIMIT:
                entry = entry._replace(status=Status.PAST_LIMIT)
        if column in first_uses:
            entry = entry._replace(status=Status.LISTED, finding=first_uses[column])
        elif entry.column in drop_reasons:
            entry = entry._replace(status=Status.DROPPED, drop_reason=f"named in {drop_reasons[entry.column]}")
        yield entry


def _describe_confounding(stratification: Stratification, layout: ColumnLayout) -> str | None:
    if not (names := [layout.names[column] for column in stratification.confounding_columns]):
        return None
    return (
        f"Within the strata of significance.adjust_for, the label still varies with {format_list(names)}, so a finding "
        "may only reflect that. Adjust for fewer numeric columns, or for one score that combines them."
    )


def _validate_parameters(alpha: float, leading: int, max_conditions: int, max_sample_rows: int) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, but it is {alpha}.")
    if leading < 1:
        raise InputError(f"leading must be at least 1, but it is {leading}.")
    if max_conditions < 1:
        raise InputError(f"max_conditions must be at least 1, but it is {max_conditions}.")
    if max_sample_rows < 100:
        raise InputError(f"max_sample_rows must be at least 100, but it is {max_sample_rows}.")
