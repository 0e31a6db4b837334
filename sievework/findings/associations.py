"""Why each column is, or is not, in the list of findings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from itertools import islice

import numpy as np

from sievework.findings.beam_search import BeamSearch
from sievework.findings.outcomes import FindingOutcome
from sievework.findings.residuals import StratifiedOutcome
from sievework.findings.selection import FindingGroup, ListBuilder, SelectedFinding
from sievework.findings.selectors import Selector

MAX_ITEMS = 100  # of baskets, the strongest
MAX_UNEXPLAINED_SHARE = 0.5  # of a condition's excess; the findings explain it if they leave no more


class Status(StrEnum):
    LISTED = "listed"
    EXPLAINED = "explained"
    PAST_LIMIT = "past the limit"
    WEAK = "weak"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Association:
    """A column's best single condition, tested on the searched rows."""

    outcome: FindingOutcome
    selector: Selector
    q_value: float
    status: Status  # if no finding uses the column
    explanation: SelectedFinding | None  # the finding that removes most of the association


def measure_associations(builder: ListBuilder, groups: Sequence[FindingGroup], leading: int) -> list[Association]:
    """One for each searched column that has a condition, strongest first."""
    best: dict[int, tuple[float, FindingOutcome, Selector]] = {}
    for outcome in (outcome for group in groups for outcome in group.outcomes):
        for net_score, selector in _rank_conditions(builder, builder.create_search(builder.stratify_outcome(outcome))):
            if selector.column not in best or net_score > best[selector.column][0] + 1e-6:
                best[selector.column] = net_score, outcome, selector
    ranked = sorted(best.values(), key=lambda entry: -round(entry[0], 6))
    ranked = ranked[:MAX_ITEMS] if builder.layout.features is None else ranked
    columns_past_limit = {column for group in groups for column in _find_columns_past_limit(builder, group, leading)}
    associations = {}
    for group in groups:
        for outcome in group.outcomes:
            if selectors := [selector for _, best_outcome, selector in ranked if best_outcome == outcome]:
                for association in _test_conditions(builder, group, outcome, selectors, columns_past_limit):
                    associations[association.selector] = association
    return [associations[selector] for *_, selector in ranked]


def _rank_conditions(builder: ListBuilder, search: BeamSearch) -> Iterator[tuple[float, Selector]]:
    conditions = search.rank_extensions((), builder.space.coarse)
    return islice(conditions, MAX_ITEMS) if builder.layout.features is None else conditions


def _find_columns_past_limit(builder: ListBuilder, group: FindingGroup, leading: int) -> set[int]:
    """The columns with a condition that would add to the list, for a class that has `leading` findings already."""
    columns: set[int] = set()
    for outcome in (outcome for outcome in group.outcomes if len(group.list_segments(outcome)) == leading):
        search = builder.create_search(builder.stratify_outcome(outcome), group.segments)
        for net_score, selector in _rank_conditions(builder, search):
            if net_score < 0:
                break
            if builder.is_addition((selector,), builder.sample.match_rows([selector]), search.model.given):
                columns.add(selector.column)
    return columns


def _test_conditions(
    builder: ListBuilder,
    group: FindingGroup,
    outcome: FindingOutcome,
    selectors: Sequence[Selector],
    columns_past_limit: set[int],
) -> Iterator[Association]:
    adjusted = builder.stratify_outcome(outcome)
    given = reduce(StratifiedOutcome.split_strata, group.segments, adjusted)
    residuals_by_finding = np.array([adjusted.split_strata(segment).residuals for segment in group.segments])
    for selector in selectors:
        segment = builder.sample.match_rows([selector])
        log_q = min(adjusted.run_test(segment).log_p + builder.compute_cost((selector,)), 0)
        is_strong = log_q <= builder.log_alpha and adjusted.compute_mean_residual(segment) >= adjusted.min_effect
        status, explanation = Status.WEAK, None
        if is_strong and selector.column in columns_past_limit:
            status = Status.PAST_LIMIT
        elif (
            is_strong
            and group.findings
            and (
                given.compute_mean_residual(segment) <= MAX_UNEXPLAINED_SHARE * adjusted.compute_mean_residual(segment)
                or not builder.is_addition((selector,), segment, given)
            )
        ):
            status = Status.EXPLAINED
            explanation = group.findings[int((residuals_by_finding @ segment).round(6).argmin())]
        yield Association(outcome, selector, math.exp(log_q), status, explanation)
