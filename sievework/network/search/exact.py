"""The optimal network of a few variables, by dynamic programming over subsets (Silander and Myllymäki 2006).

A set of variables is an integer bitmask.
"""

import numpy as np

from sievework.network.graph.families import build_families, build_network
from sievework.network.search.base import SearchContext, SearchLog

MAX_EXACT_VARIABLES = 10


def run_exact_search(context: SearchContext, log: SearchLog) -> None:
    variable_count = len(context.scorer.arity)
    members = (np.arange(1 << variable_count)[:, None] >> np.arange(variable_count) & 1) == 1  # (sets, variables)
    scores, parents = _find_best_subsets(_score_parent_sets(context, members), members)

    # The best network on a set has a sink, whose parents are among the other variables.
    totals, sinks = np.zeros(len(members)), np.zeros(len(members), int)
    for size in range(1, variable_count + 1):
        sets = np.flatnonzero(members.sum(1) == size)
        rest = sets[:, None] ^ 1 << np.arange(variable_count)
        sink_scores = np.where(members[sets], totals[rest] + scores[np.arange(variable_count), rest], -np.inf)
        # Rounding breaks ties between equivalent networks by column order, not by floating-point error.
        totals[sets], sinks[sets] = sink_scores.max(1), variable_count - 1 - sink_scores.round(6)[:, ::-1].argmax(1)

    remaining, adjacency = len(members) - 1, np.zeros((variable_count, variable_count), bool)
    while remaining:
        child = sinks[remaining]
        remaining ^= 1 << child
        adjacency[child] = members[parents[child, remaining]]
    log.record_step("exact", build_network(adjacency), totals[-1])


def _score_parent_sets(context: SearchContext, members: np.ndarray) -> np.ndarray:
    """The score of every (child, parent set), or minus infinity where it violates a constraint."""
    constraints = context.constraints
    is_allowed = (members == constraints.required[:, None]) | constraints.modifiable[:, None]
    child, parents = np.nonzero(is_allowed.all(2) & (members.sum(1) <= constraints.max_parents))
    scores = np.full(members.shape[::-1], -np.inf)
    scores[child, parents] = context.scorer(build_families(child, members[parents]))
    return scores


def _find_best_subsets(scores: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each child and set, the best score of any subset, and that subset."""
    subsets = np.tile(np.arange(len(members)), (len(scores), 1))
    for variable, has_variable in enumerate(members.T):
        sets = np.flatnonzero(has_variable)
        smaller = sets ^ 1 << variable
        subsets[:, sets] = np.where(scores[:, smaller] >= scores[:, sets], subsets[:, smaller], subsets[:, sets])
        scores[:, sets] = np.maximum(scores[:, smaller], scores[:, sets])
    return scores, subsets
