"""The search for the leading findings, from rows to estimates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sievework.dataset import Dataset, Transactions
from sievework.errors import InputError, NotApplicable
from sievework.findings import presentation
from sievework.findings.condition_space import LENGTH_WEIGHTS, ConditionSpace
from sievework.findings.counting import count_all_rows, count_batch
from sievework.findings.estimates import LeadingFinding, estimate_finding
from sievework.findings.outcomes import ClassOutcome, FindingOutcome, create_shift_outcomes
from sievework.findings.selection import ListBuilder, SelectedFinding
from sievework.findings.source import MAX_SAMPLE_ROWS, RowSource, get_description
from sievework.step_result import Presentation, StepResult
from sievework.utils.formatting import format_names

MAX_CONDITIONS = len(LENGTH_WEIGHTS)


@dataclass(frozen=True)
class FindingList(StepResult):
    findings: tuple[LeadingFinding, ...]  # by class in the order of `search.classes`, then in the order selected
    search: presentation.SearchSummary

    def present(self) -> Presentation:
        return Presentation(
            tables={"leading_findings": presentation.build_table(self.findings, self.search)},
            summary={"leading": presentation.build_summary(self.findings, self.search)},
            messages=presentation.build_sentences(self.findings, self.search),
            charts={"leading_findings": presentation.draw_chart(self.findings, self.search)} if self.findings else {},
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

    The rows are read where they are, in at most two passes.

    Parameters
    ----------
    data : A table's clean rows, or baskets. Only `data.independent` is searched and counted.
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
    source = RowSource.from_data(data.independent)
    sample = source.collect_sample(max_sample_rows, seed)
    stratification = source.layout.stratify(sample, adjust_for)
    strata, unused = stratification.assign_strata(sample.get_column, len(sample.labels)), {*adjust_for, *excluded}
    space = ConditionSpace(
        sample, source.layout, {column for column, name in enumerate(source.layout.names) if name in unused}
    )
    outcomes = _list_outcomes(description.classes, description.class_counts, sample.target, positive_class)
    builder = ListBuilder(sample, space, strata, alpha, len(outcomes), max_conditions)
    if sample.target is not None and positive_class is None:
        outcomes.sort(key=lambda outcome: _rank_direction(builder.select_next(outcome, builder.strata)))
    # Two outcomes are each other's complement, so they share a list. With more, each is searched against the rest.
    groups = [outcomes] if len(outcomes) == 2 else [[outcome] for outcome in outcomes]
    selected = [finding for group in groups for finding in builder.select_findings(group, leading)]

    row_count = int(source.class_counts.sum())
    if selected and len(sample.labels) < row_count:
        counts = count_all_rows(source, selected, stratification)
    else:
        counts = count_batch(sample, selected, stratification)
    findings = [estimate_finding(*pair, sample, source.layout) for pair in zip(selected, counts, strict=True)]
    search = presentation.SearchSummary(
        label=description.label,
        target_type="class" if sample.target is None else "number",
        classes=tuple(outcome.name for outcome in outcomes),
        alpha=alpha,
        row_count=row_count,
        is_unit_sample=data.unit_sample is not None,
        dependence_warning=description.design.warning,
        searched_row_count=len(sample.labels),
        condition_count=space.condition_count,
        max_conditions=max_conditions,
        adjust_for=tuple(adjust_for),
        stratum_count=stratification.stratum_count - 1,
        min_bin_count=stratification.min_bin_count,
    )
    return FindingList(tuple(finding for finding in findings if finding.q_value <= alpha), search)


def _validate_parameters(alpha: float, leading: int, max_conditions: int, max_sample_rows: int) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, but it is {alpha}.")
    if leading < 1:
        raise InputError(f"leading must be at least 1, but it is {leading}.")
    if max_conditions < 1:
        raise InputError(f"max_conditions must be at least 1, but it is {max_conditions}.")
    if max_sample_rows < 100:
        raise InputError(f"max_sample_rows must be at least 100, but it is {max_sample_rows}.")


def _list_outcomes(
    classes: Sequence[str], class_counts: Sequence[int], target: np.ndarray | None, positive_class: str | None
) -> list[FindingOutcome]:
    outcomes: list[FindingOutcome]
    if target is not None:
        outcomes = create_shift_outcomes(target)
    else:
        outcomes = [ClassOutcome(name, index) for index, name in enumerate(classes)]
        if positive_class is None and len(outcomes) == 2:
            positive_class = classes[int(class_counts[1] <= class_counts[0])]
    names = [outcome.name for outcome in outcomes]
    if positive_class is not None and positive_class not in names:
        matches = [name for name in names if name.casefold() == positive_class.casefold()]
        if len(matches) != 1:
            raise InputError(f"positive_class must be one of {format_names(names)}, but it is {positive_class!r}.")
        [positive_class] = matches
    return sorted(outcomes, key=lambda outcome: outcome.name != positive_class)


def _rank_direction(first_finding: SelectedFinding | None) -> tuple[float, int]:
    """The stronger direction comes first. Of a segment and its complement, which are equally strong, the smaller."""
    if first_finding is None:
        return 0.0, 0
    return float(np.float32(first_finding.log_p + first_finding.cost)), first_finding.sample_count
