"""Build the list greedily on the sample: propose, refine, and accept the best candidate that passes every test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sievework.findings.beam_search import (
    compute_broad_score,
    compute_residuals,
    propose_conjunctions,
    refine_thresholds,
)
from sievework.findings.condition_space import ConditionSpace, compute_conjunction_cost
from sievework.findings.outcomes import FindingOutcome, ShiftOutcome
from sievework.findings.source import ColumnBatch, Conjunction
from sievework.findings.stratified_tests import compute_log_p, count_table

MAX_TESTED_CANDIDATES = 40  # in each round
MIN_BROAD_GAIN = 1.1  # the factor in Youden's J by which a broad first finding must exceed the most significant one
# Candidates overlap, so the best of them scores less by chance than its cost. `benchmarks.findings_calibration`
# measures the spurious additions and the bias that these values leave. None of them affects the error guarantee.
ADDITION_DISCOUNT = 0.2  # the share of its cost that a finding need not pay to add to the earlier ones
MAX_ADDITION_DISCOUNT = 3.0
CHANCE_SCORE_SHARE = 0.7  # of the cost


@dataclass(frozen=True)
class SelectedFinding:
    outcome: FindingOutcome
    conjunction: Conjunction
    cost: float  # -log of its share of alpha
    log_p: float  # of its association with the outcome, on the sample
    added_log_p: float  # the same, given the earlier findings
    sample_count: int
    excess: float  # its sum of score residuals, given the earlier findings
    class_optimism: float  # the part of its class count that is attributed to selection
    target_optimism: float  # the same for its sum of a numeric target


@dataclass(frozen=True)
class ListBuilder:
    sample: ColumnBatch
    space: ConditionSpace
    strata: np.ndarray
    alpha: float
    outcome_count: int
    max_conditions: int

    def select_findings(self, outcomes: Sequence[FindingOutcome], leading: int) -> list[SelectedFinding]:
        """Up to `leading` findings for each outcome in turn. Each adds to all that precede it."""
        findings: list[SelectedFinding] = []
        cells = self.strata
        for outcome in outcomes:
            for _ in range(leading):
                finding = self.select_next(outcome, cells) if findings else self._select_first(outcome)
                if finding is None:
                    break
                findings.append(finding)
                keys = 2 * cells + self.sample.match_rows(finding.conjunction)
                cells = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        return findings

    def _select_first(self, outcome: FindingOutcome) -> SelectedFinding | None:
        """A list begins with the main separation of the classes, which the sharper findings then refine."""
        if (sharp := self.select_next(outcome, self.strata)) is None:
            return None
        broad = self.select_next(outcome, self.strata, is_broad=True)
        return broad if broad and broad.excess > MIN_BROAD_GAIN * sharp.excess else sharp

    def select_next(self, outcome: FindingOutcome, cells: np.ndarray, is_broad: bool = False) -> SelectedFinding | None:
        """`cells` are the strata, split by the earlier findings."""
        scores = outcome.compute_scores(self.sample)
        residuals = compute_residuals(scores, cells, is_broad)
        all_rows, log_alpha = np.ones(len(scores), bool), math.log(self.alpha)

        def test_segment(segment: np.ndarray, strata: np.ndarray, mask: np.ndarray = all_rows) -> float:
            return compute_log_p(count_table(scores, outcome.score_count, strata, strata.max() + 1, segment, mask))

        added_log_p: dict[Conjunction, float] = {}
        queue: dict[Conjunction, float] = {}  # the candidates that add to the list, with their scores net of cost

        def enqueue_candidate(conjunction: Conjunction) -> None:
            conjunction = refine_thresholds(conjunction, self.space, self.sample, residuals)
            if conjunction not in added_log_p and len(added_log_p) < MAX_TESTED_CANDIDATES:
                segment, cost = self.sample.match_rows(conjunction), self._compute_cost(conjunction)
                log_p = added_log_p[conjunction] = test_segment(segment, cells)
                is_added = log_p + cost - min(ADDITION_DISCOUNT * cost, MAX_ADDITION_DISCOUNT) <= log_alpha
                if is_added and is_broad:
                    excess = residuals.moments[:, 1].sum(where=segment)
                    queue[conjunction] = compute_broad_score(excess, residuals.total_variance) - cost
                elif is_added:
                    queue[conjunction] = -log_p - cost

        for _, conjunction in propose_conjunctions(self.space, self.sample, residuals, self.max_conditions):
            enqueue_candidate(conjunction)
        while queue:
            conjunction = max(queue, key=queue.__getitem__)
            del queue[conjunction]
            segment = self.sample.match_rows(conjunction)
            parents = [conjunction[:index] + conjunction[index + 1 :] for index in range(len(conjunction))]
            sufficient_parents = [
                parent
                for selector, parent in zip(conjunction, parents, strict=True)
                if parent
                and test_segment(segment, self.strata, self.sample.match_rows(parent)) + selector.cost > log_alpha
            ]
            for parent in sufficient_parents:
                enqueue_candidate(parent)
            if not sufficient_parents and self._has_mean_shift(outcome, segment):
                log_p = test_segment(segment, self.strata)
                if log_p + self._compute_cost(conjunction) <= log_alpha:
                    return self._create_finding(outcome, conjunction, cells, log_p, added_log_p[conjunction])
        return None

    def _compute_cost(self, conjunction: Conjunction) -> float:
        return compute_conjunction_cost(conjunction) + math.log(self.outcome_count)

    def _has_mean_shift(self, outcome: FindingOutcome, segment: np.ndarray) -> bool:
        """Whether the mean of a numeric target moves in the same direction as its ranks."""
        if not isinstance(outcome, ShiftOutcome):
            return True
        assert self.sample.target is not None
        return outcome.sign * _sum_residuals(self.sample.target, self.strata, segment) > 0

    def _create_finding(
        self, outcome: FindingOutcome, conjunction: Conjunction, cells: np.ndarray, log_p: float, added_log_p: float
    ) -> SelectedFinding:
        segment, cost = self.sample.match_rows(conjunction), self._compute_cost(conjunction)
        # -log p is about z² / 2, so this removes from z² the part that selection contributes.
        shrinkage = 1 - math.sqrt(1 + CHANCE_SCORE_SHARE * cost / added_log_p)
        target = self.sample.target
        return SelectedFinding(
            outcome,
            conjunction,
            cost,
            log_p,
            added_log_p,
            sample_count=int(segment.sum()),
            excess=_sum_residuals(outcome.compute_scores(self.sample), cells, segment),
            class_optimism=shrinkage * max(_sum_residuals(outcome.match_class(self.sample), cells, segment), 0),
            target_optimism=0.0 if target is None else shrinkage * _sum_residuals(target, cells, segment),
        )


def _sum_residuals(values: np.ndarray, strata: np.ndarray, segment: np.ndarray) -> float:
    means = np.bincount(strata, values) / np.maximum(np.bincount(strata), 1)
    return float((values[segment] - means[strata[segment]]).sum())
