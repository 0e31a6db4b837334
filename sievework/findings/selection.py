"""Build the list greedily on the sample: propose, refine, and accept the best candidate that passes every test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sievework.findings import readability
from sievework.findings.beam_search import BeamSearch
from sievework.findings.condition_space import ConditionSpace
from sievework.findings.outcomes import FindingOutcome
from sievework.findings.residuals import ColumnClustering, ListModel, StratifiedOutcome
from sievework.findings.segment_tests import Correlations, list_clusterings
from sievework.findings.selectors import THRESHOLD_OPERATORS, Conjunction, compute_conjunction_cost, list_parents
from sievework.findings.source import ColumnBatch, ColumnLayout

MAX_CANDIDATES = 40  # in each round
MIN_BROAD_GAIN = 1.1  # the factor in Youden's J by which a broad first finding must exceed the most significant one
# Candidates overlap, so the best of them scores less by chance than its cost. `benchmarks.findings_calibration`
# measures the spurious additions and the bias that these values leave. None of them affects the error guarantee.
ADDITION_DISCOUNT = 0.2  # the share of its cost that a finding need not pay to add to the earlier ones
MAX_ADDITION_DISCOUNT = 3.0
THRESHOLD_DISCOUNT = 1.3  # further, for each threshold, whose neighbours select nearly the same rows
CONDITION_DISCOUNT = 0.4  # the share of its cost that a condition need not pay to add to the finding's others
CHANCE_SCORE_SHARE = 0.7  # of the cost


@dataclass(frozen=True)
class SelectedFinding:
    outcome: FindingOutcome
    conjunction: Conjunction
    cost: float  # -log of its share of alpha
    log_p: float  # of its association with the outcome, on the sample
    correlations: tuple[Correlations, ...]  # of the outcome, as that test used them
    excess: float  # its sum of score residuals, given the earlier findings
    class_optimism: float  # the part of its class count that is attributed to selection
    score_optimism: float  # the same for its sum of scores


class FindingGroup:
    """The findings that must add to each other: those of one class, or of both where there are two."""

    def __init__(self, outcomes: Sequence[FindingOutcome]) -> None:
        self.outcomes = outcomes
        self._entries: dict[FindingOutcome, list[tuple[SelectedFinding, np.ndarray]]] = {key: [] for key in outcomes}

    @property
    def findings(self) -> list[SelectedFinding]:
        return [finding for entries in self._entries.values() for finding, _ in entries]

    @property
    def segments(self) -> list[np.ndarray]:
        """The sample's rows in each finding."""
        return [segment for outcome in self.outcomes for segment in self.list_segments(outcome)]

    def list_segments(self, outcome: FindingOutcome) -> list[np.ndarray]:
        return [segment for _, segment in self._entries[outcome]]

    def add_candidate(self, candidate: Candidate) -> None:
        entries = [*self._entries[candidate.finding.outcome], (candidate.finding, candidate.segment)]
        self._entries[candidate.finding.outcome] = [entries[index] for index in candidate.order]


class Candidate(NamedTuple):
    """A conjunction that passed every test."""

    finding: SelectedFinding
    segment: np.ndarray
    order: list[int]  # of the findings of its class, among which it has the last index
    net_score: float


class ListBuilder:
    def __init__(
        self,
        sample: ColumnBatch,
        layout: ColumnLayout,
        space: ConditionSpace,
        strata: np.ndarray,
        alpha: float,
        outcome_count: int,
        max_conditions: int,
    ) -> None:
        self.sample = sample
        self.layout = layout
        self.space = space
        self.log_alpha = math.log(alpha)
        self.clusterings = list_clusterings(sample.units, layout.design)
        self._strata = strata
        self._outcome_count = outcome_count
        self._max_conditions = max_conditions
        self._column_clusterings = [
            ColumnClustering.from_sample(sample, layout, clustering) for clustering in self.clusterings
        ]

    def stratify_outcome(self, outcome: FindingOutcome) -> StratifiedOutcome:
        """`outcome` given the adjusted columns."""
        return StratifiedOutcome(outcome, outcome.compute_scores(self.sample), self._strata, self.clusterings)

    def create_search(self, adjusted: StratifiedOutcome, segments: Sequence[np.ndarray] = ()) -> BeamSearch:
        """A search of what the findings' `segments` leave of the outcome."""
        model = ListModel(adjusted, segments)
        degrees_of_freedom = min((clustering.unit_count - 1.0 for clustering in self.clusterings), default=0.0)
        return BeamSearch(self.space, self.sample, model, self.compute_design_effects(model.given), degrees_of_freedom)

    def compute_design_effects(self, outcome: StratifiedOutcome) -> np.ndarray:
        """By column."""
        design_effects = np.ones(len(self.layout.names))
        for column_clustering, correlations in zip(self._column_clusterings, outcome.correlations, strict=True):
            design_effects += column_clustering.compute_variance_excess(correlations)
        return design_effects

    def compute_cost(self, conjunction: Conjunction) -> float:
        """Of two classes, a condition for one is the same hypothesis as its complement for the other."""
        is_shared = len(conjunction) == 1 and conjunction[0].column in self.space.complete_columns
        class_cost = 0 if is_shared and self._outcome_count == 2 else math.log(self._outcome_count)
        return compute_conjunction_cost(conjunction) + class_cost

    def is_addition(self, conjunction: Conjunction, segment: np.ndarray, given: StratifiedOutcome) -> bool:
        """Whether `segment` still deviates `given` the earlier findings."""
        cost = self.compute_cost(conjunction)
        threshold_count = sum(selector.operator in THRESHOLD_OPERATORS for selector in conjunction)
        discount = min(ADDITION_DISCOUNT * cost, MAX_ADDITION_DISCOUNT) + THRESHOLD_DISCOUNT * threshold_count
        return given.run_test(segment).log_p + cost - discount <= self.log_alpha

    def select_findings(self, outcomes: Sequence[FindingOutcome], leading: int, is_ordered: bool) -> FindingGroup:
        """Up to `leading` findings for each outcome in turn. Unless `is_ordered`, the strongest outcome is first."""
        adjusted = [self.stratify_outcome(outcome) for outcome in outcomes]
        if not is_ordered:
            adjusted.sort(key=self._rank_outcome)
        group = FindingGroup([outcome.outcome for outcome in adjusted])
        while True:
            candidates = []
            open_outcomes = [outcome for outcome in adjusted if len(group.list_segments(outcome.outcome)) < leading]
            # A full class must not continue in the other's list, as the complements of its findings.
            is_other_full = len(open_outcomes) < len(adjusted)
            max_single_coverage = readability.PREFERRED_COVERAGE if is_other_full else readability.MAX_COVERAGE
            for outcome in open_outcomes:
                if candidate := self._select_next(outcome, group, max_single_coverage):
                    candidates.append(candidate)
                    if outcome is open_outcomes[-1] or not self._is_wrong_side(candidate, open_outcomes[-1], group):
                        break
            if not candidates:
                return group
            smallest = min(candidates, key=lambda candidate: np.count_nonzero(candidate.segment))
            others = [outcome for outcome in open_outcomes if outcome.outcome != smallest.finding.outcome]
            reversed_candidate = self._reverse_candidate(smallest, others[0], group) if others else None
            group.add_candidate(reversed_candidate or smallest)

    def select_strongest(self, adjusted: Sequence[StratifiedOutcome], limit: int) -> FindingGroup:
        """Up to `limit` findings in all, each for whichever of two opposite outcomes has the stronger candidate."""
        group = FindingGroup([outcome.outcome for outcome in adjusted])
        while len(group.findings) < limit:
            candidates = []
            for outcome in adjusted:
                # With the evidence of few units, a broad condition would outrank the segment within it that changed.
                search = replace(self.create_search(outcome, group.segments), degrees_of_freedom=0.0)
                listed_segments = group.list_segments(outcome.outcome)
                candidates.append(self._select_best(search, listed_segments, readability.MAX_COVERAGE))
            if not (best := max(filter(None, candidates), key=attrgetter("net_score"), default=None)):
                break
            other = adjusted[best is candidates[0]]
            group.add_candidate(self._reverse_candidate(best, other, group) or best)
        return group

    def _reverse_candidate(
        self, candidate: Candidate, other: StratifiedOutcome, group: FindingGroup
    ) -> Candidate | None:
        """A large single condition as its complement for the `other` class, even if that reorders the list."""
        [selector, *further_selectors] = candidate.finding.conjunction
        if further_selectors or candidate.segment.mean() <= readability.PREFERRED_COVERAGE:
            return None
        search = self.create_search(other, group.segments)
        segment = ~candidate.segment
        order = readability.order_segments([*group.list_segments(other.outcome), segment], other.residuals, 0)
        for _, alternative in search.rank_extensions((), self.space.coarse):
            if order and alternative.column == selector.column:
                conjunction = search.refine_conjunction((alternative,))
                if np.array_equal(self.sample.match_rows(conjunction), segment):
                    finding = self._create_finding(conjunction, segment, other.run_acceptance_test(segment), search)
                    return Candidate(finding, segment, order, candidate.net_score)
        return None

    def _is_wrong_side(self, candidate: Candidate, other: StratifiedOutcome, group: FindingGroup) -> bool:
        """Whether `candidate` is large, or only a part of a segment too large to list, whose complement is the news."""
        if candidate.segment.mean() > readability.PREFERRED_COVERAGE:
            return True
        conditions = self.create_search(other, group.segments).rank_extensions((), self.space.coarse)
        return any(
            score > readability.MIN_OTHER_SIDE_FACTOR * candidate.net_score for score, _ in islice(conditions, 1)
        )

    def _rank_outcome(self, adjusted: StratifiedOutcome) -> tuple[float, int]:
        """By its best condition. Of a segment and its complement, which are about equally strong, the smaller."""
        for net_score, selector in self.create_search(adjusted).rank_extensions((), self.space.coarse):
            return -round(net_score, 4), int(np.count_nonzero(self.sample.match_rows([selector])))
        return math.inf, 0

    def _select_next(
        self, adjusted: StratifiedOutcome, group: FindingGroup, max_single_coverage: float
    ) -> Candidate | None:
        search = self.create_search(adjusted, group.segments)
        by_likelihood = self._select_best(search, group.list_segments(adjusted.outcome), max_single_coverage)
        if by_likelihood is None or group.findings:
            return by_likelihood
        # A list begins with the main separation of the classes, which the later findings then refine.
        by_youden = self._select_best(replace(search, is_broad=True), [], max_single_coverage)
        is_broader = by_youden and by_youden.finding.excess > MIN_BROAD_GAIN * by_likelihood.finding.excess
        return by_youden._replace(net_score=by_likelihood.net_score) if by_youden and is_broader else by_likelihood

    def _select_best(
        self, search: BeamSearch, listed_segments: Sequence[np.ndarray], max_single_coverage: float
    ) -> Candidate | None:
        """`listed_segments` are the earlier findings of the same class."""
        adjusted, given = search.model.adjusted, search.model.given
        visited: set[Conjunction] = set()
        queue: dict[Conjunction, float] = {}  # with their scores net of cost

        def enqueue_candidate(conjunction: Conjunction) -> None:
            conjunction = search.refine_conjunction(conjunction)
            if conjunction not in visited and len(visited) < MAX_CANDIDATES:
                visited.add(conjunction)
                score = search.score_conjunction(conjunction, self.sample.match_rows(conjunction))
                if score > 0:
                    queue[conjunction] = round(score - self.compute_cost(conjunction), 6)

        for conjunction in search.propose_conjunctions(self._max_conditions):
            enqueue_candidate(conjunction)
        while queue:
            conjunction = max(queue, key=queue.__getitem__)
            net_score = queue.pop(conjunction)
            segment = self.sample.match_rows(conjunction)
            if segment.mean() > (max_single_coverage if len(conjunction) == 1 else readability.MAX_COVERAGE):
                continue
            effect = min(adjusted.compute_mean_residual(segment), 2 * given.compute_mean_residual(segment))
            if effect < adjusted.min_effect:
                continue
            if not self.is_addition(conjunction, segment, given):
                continue
            sufficient_parents = self._list_sufficient_parents(conjunction, segment, search)
            for parent in sufficient_parents:
                enqueue_candidate(parent)
            if sufficient_parents:
                continue
            log_p = adjusted.run_acceptance_test(segment)
            is_significant = log_p + self.compute_cost(conjunction) <= self.log_alpha
            if is_significant and (
                order := readability.order_segments([*listed_segments, segment], adjusted.residuals)
            ):
                return Candidate(self._create_finding(conjunction, segment, log_p, search), segment, order, net_score)
        return None

    def _list_sufficient_parents(
        self, conjunction: Conjunction, segment: np.ndarray, search: BeamSearch
    ) -> list[Conjunction]:
        """The conjunctions without one condition that only trims, or is not significant given the others."""
        parents = []
        for selector, parent in list_parents(conjunction) if len(conjunction) > 1 else ():
            rows = self.sample.match_rows(parent)
            is_trimming = np.count_nonzero(segment) > readability.MAX_KEPT_SHARE * np.count_nonzero(rows)
            if rows.mean() > readability.PREFERRED_COVERAGE:  # the condition may serve only to make the segment smaller
                is_trimming |= search.score_conjunction(parent, rows) > search.score_conjunction(conjunction, segment)
            cost = (1 - CONDITION_DISCOUNT) * selector.cost
            if is_trimming or search.model.adjusted.run_test(segment, rows).log_p + cost > self.log_alpha:
                parents.append(parent)
        return parents

    def _create_finding(
        self, conjunction: Conjunction, segment: np.ndarray, log_p: float, search: BeamSearch
    ) -> SelectedFinding:
        given = search.model.given
        cost = self.compute_cost(conjunction)
        # The score is about z² / 2, so this removes from z² the part that selection contributes.
        score = replace(search, is_broad=False, degrees_of_freedom=0.0).score_conjunction(conjunction, segment)
        shrinkage = 1 - math.sqrt(1 - CHANCE_SCORE_SHARE * cost / max(score, cost))
        class_residuals = given.remove_means(given.outcome.match_class(self.sample).astype(np.float64))
        excess = float(segment @ given.residuals)
        return SelectedFinding(
            given.outcome,
            conjunction,
            cost,
            log_p,
            search.model.adjusted.correlations,
            excess=excess,
            class_optimism=shrinkage * max(float(segment @ class_residuals), 0),
            score_optimism=shrinkage * excess,
        )
