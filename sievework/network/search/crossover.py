"""Crossover by whole parent sets. The score is a sum over families, so each component is compared independently."""

from typing import NamedTuple

import numpy as np

from sievework.network.graph.families import EPSILON, is_acyclic


class Individual(NamedTuple):
    network: np.ndarray
    scores: np.ndarray  # of each family

    @property
    def score(self) -> float:
        return float(self.scores.sum())


def cross_networks(first: Individual, second: Individual) -> Individual:
    """Take each differing component from the individual that scores it higher. The result is no worse than either."""
    network, scores = first
    for component in _find_differing_components(first.network, second.network):
        if second.scores[component].sum() > first.scores[component].sum() + EPSILON:
            trial = network.copy()
            trial[component] = second.network[component]
            if is_acyclic(trial):
                network, scores = trial, scores.copy()
                scores[component] = second.scores[component]
    return second if second.score > scores.sum() + EPSILON else Individual(network, scores)


def _find_differing_components(first: np.ndarray, second: np.ndarray) -> list[list[int]]:
    """The variables whose parents differ, as the connected components of the differing arcs."""
    differing = np.flatnonzero((first != second).any(1)).tolist()
    components = {variable: [variable] for variable in differing}
    for child in differing:
        for parent in set(first[child].tolist()) ^ set(second[child].tolist()):
            if parent in components and components[parent] is not components[child]:
                merged = components[parent] + components[child]
                components.update(dict.fromkeys(merged, merged))
    return [component for variable, component in components.items() if variable == component[0]]
