"""Steepest ascent by adding, removing or reversing one arc."""

import numpy as np

from sievework.network.constraints import ArcConstraints
from sievework.network.graph.families import EPSILON, get_parents, sort_topologically, to_adjacency, toggle_parents
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.search.base import SearchContext, SearchLog
from sievework.network.search.neighbours import list_additions, list_removals


def run_hill_climb(context: SearchContext, log: SearchLog) -> None:
    climb_from(context.scorer, context.constraints, context.constraints.required_network, log)


def climb_from(scorer: FamilyScorer, constraints: ArcConstraints, start: np.ndarray, log: SearchLog) -> None:
    network, changed = start.copy(), np.arange(len(start))
    gains = np.empty((len(network), len(network)))  # [child, parent]: of adding that arc, or of removing it
    while not log.check_deadline():
        gains[changed] = _compute_gains(network[changed], scorer, constraints)
        adjacency, indirect = to_adjacency(network), _find_indirect_ancestors(network)
        toggle_gains = np.where((adjacency | indirect).T, -np.inf, gains)
        reversal_gains = np.where(adjacency & ~indirect, gains + gains.T, -np.inf)
        moves = np.stack([toggle_gains, reversal_gains])
        if moves.max() <= EPSILON:
            return
        is_reversal, child, parent = np.unravel_index(np.argmax(moves >= moves.max() - EPSILON / 2), moves.shape)
        changed, others = np.array([[child, parent], [parent, child]])[:, : 1 + is_reversal]
        network[changed] = toggle_parents(network[changed], others.copy())
        log.record_step("single arcs", network, scorer(network).sum())


def _compute_gains(families: np.ndarray, scorer: FamilyScorer, constraints: ArcConstraints) -> np.ndarray:
    """(families, variables): the change in score from toggling each variable as a parent."""
    scores = scorer(families)
    added = list_additions(families, scores, constraints.modifiable, scorer, constraints)
    source, variable, neighbours = map(np.concatenate, zip(added, list_removals(families, constraints), strict=True))
    gains = np.full((len(families), len(constraints.modifiable)), -np.inf)
    gains[source, variable] = scorer(neighbours) - scores[source]
    return gains


def _find_indirect_ancestors(network: np.ndarray) -> np.ndarray:
    """[child, ancestor], for paths of two arcs or more."""
    adjacency = to_adjacency(network)
    indirect = np.zeros_like(adjacency)
    for child in sort_topologically(network, np.arange(len(network))):
        for parent in get_parents(network[child]):
            indirect[child] |= adjacency[parent] | indirect[parent]
    return indirect
