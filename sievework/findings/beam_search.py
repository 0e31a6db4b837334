"""Propose conjunctions whose rows have large residuals."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from sievework.findings import readability
from sievework.findings.condition_space import BinnedConditions, ConditionSpace
from sievework.findings.residuals import ListModel
from sievework.findings.scoring import Objective, accumulate_moments, order_categories, score_excess, score_groups
from sievework.findings.selectors import Conjunction, Selector, compute_conjunction_cost
from sievework.findings.source import ColumnBatch

BEAM_WIDTH = 8
CANDIDATES_PER_LENGTH = 6


@dataclass(frozen=True)
class BeamSearch:
    space: ConditionSpace
    sample: ColumnBatch
    model: ListModel
    design_effects: np.ndarray  # by column
    degrees_of_freedom: float
    is_broad: bool = False
    # Candidates share conditions, and so their refinements: by the other conditions, the column and the operator.
    _refinements: dict[tuple, Selector | None] = field(default_factory=dict, init=False)

    def propose_conjunctions(self, max_conditions: int) -> list[Conjunction]:
        """The best few conjunctions of each length over the coarse conditions, and the whole beam of single ones."""
        beam: list[Conjunction] = [()]
        candidates: list[Conjunction] = []
        for length in range(1, max_conditions + 1):
            net_scores: dict[Conjunction, float] = {}
            for parent in beam:
                for net_score, selector in islice(self.rank_extensions(parent, self.space.coarse), BEAM_WIDTH):
                    child = tuple(sorted((*parent, selector)))
                    net_scores[child] = round(net_score + selector.cost - compute_conjunction_cost(child), 6)
            beam = sorted(net_scores, key=lambda child: -net_scores[child])[:BEAM_WIDTH]
            candidates += beam if length == 1 else beam[:CANDIDATES_PER_LENGTH]
        return candidates

    def refine_conjunction(self, conjunction: Conjunction) -> Conjunction:
        """Replace each threshold or set in turn by the one with the best net score, given the other conditions."""
        selectors = list(conjunction)
        for index, selector in enumerate(conjunction):
            if refinements := self.space.get_refinements(selector):
                others = (*selectors[:index], *selectors[index + 1 :])
                if (key := (others, selector.column, selector.operator)) not in self._refinements:
                    self._refinements[key] = next(self.rank_extensions(others, refinements), (0, None))[1]
                selectors[index] = self._refinements[key] or selector
        return tuple(sorted(selectors))

    def score_conjunction(self, conjunction: Conjunction, segment: np.ndarray) -> float:
        """`segment` is the mask of its rows."""
        objective = self._create_objective(len(conjunction), len(segment))
        return score_excess(*self.model.measure_excess(segment), objective, self.get_design_effect(conjunction))

    def rank_extensions(self, parent: Conjunction, binned: BinnedConditions) -> Iterator[tuple[float, Selector]]:
        """The best condition of each column and operator on the rows of `parent`, with its net score, best first."""
        if not len(binned.conditions):
            return
        rows = np.flatnonzero(self.sample.match_rows(parent))
        max_count = min(readability.MAX_COVERAGE * len(self.sample.labels), readability.MAX_KEPT_SHARE * len(rows))
        sums = accumulate_moments(rows, self.model.moments, binned)
        design_effects = np.maximum(self.design_effects, self.get_design_effect(parent))
        bin_excesses = self.model.adjusted.sum_residuals_by_bin(binned)
        objective = self._create_objective(len(parent) + 1, max_count)
        best = score_groups(sums, bin_excesses, binned.conditions, objective, design_effects)
        order = np.argsort(-best.net_scores.round(6), kind="stable")
        for group in order[: np.count_nonzero(best.indices >= 0)].tolist():
            selector = binned.get_selector(best.indices[group])
            if size := best.set_sizes[group]:
                codes = order_categories(sums, bin_excesses, binned.conditions[best.indices[group]])[:size]
                selector = selector._replace(values=tuple(sorted(codes.tolist())), cost=float(best.costs[group]))
            if selector.can_extend(parent):
                yield float(best.net_scores[group]), selector

    def get_design_effect(self, conjunction: Conjunction) -> float:
        return max((float(self.design_effects[selector.column]) for selector in conjunction), default=1.0)

    @cached_property
    def _total_variance(self) -> float:
        return float(self.model.totals[:, 2].sum())

    def _create_objective(self, length: int, max_count: float) -> Objective:
        discount = readability.LENGTH_DISCOUNT ** (length - 1)
        return Objective(self._total_variance, self.is_broad, self.degrees_of_freedom, discount, float(max_count))
