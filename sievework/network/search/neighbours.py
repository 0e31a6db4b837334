"""The neighbours of families: one parent added or removed, or one arc reversed."""

from typing import NamedTuple

import numpy as np

from sievework.network.constraints import ArcConstraints
from sievework.network.graph.families import (
    NONE,
    build_families,
    get_arcs,
    to_adjacency,
    toggle_parents,
)
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.scoring.scores import compute_table_sizes


class NeighbourFamilies(NamedTuple):
    """Families with one parent added or removed."""

    source: np.ndarray  # the row of the family that was changed
    variable: np.ndarray
    families: np.ndarray


def list_additions(
    families: np.ndarray, scores: np.ndarray, allowed: np.ndarray, scorer: FamilyScorer, constraints: ArcConstraints
) -> NeighbourFamilies:
    """Each family with each allowed parent added, except where the penalty alone exceeds any possible gain."""
    child_arity = scorer.arity[families[:, 0]]
    penalty = scorer.parameters.penalty * compute_table_sizes(families, scorer.arity) * (1 - 1 / child_arity)
    possible = allowed[families[:, 0]] & (np.outer(penalty, scorer.arity) <= -scores[:, None])
    possible[(families[:, constraints.max_parents] != NONE) | np.isinf(scores)] = False
    row, slot = np.nonzero(families != NONE)
    possible[row, families[row, slot]] = False
    source, variable = np.divmod(np.flatnonzero(possible), len(allowed))
    return NeighbourFamilies(source, variable, toggle_parents(families[source], variable))


def list_removals(families: np.ndarray, constraints: ArcConstraints) -> NeighbourFamilies:
    source, slot = np.nonzero((families != NONE) & constraints.modifiable[families[:, :1], families])
    variable = families[source, slot].astype(np.int64)
    return NeighbourFamilies(source, variable, toggle_parents(families[source], variable))


def list_reversals(network: np.ndarray, constraints: ArcConstraints) -> np.ndarray:
    """The families that reverse each arc without losing fit: each end also takes the other's parents."""
    adjacency, (child, parent) = to_adjacency(network), get_arcs(network)
    ends = np.concatenate([child, parent])
    parents = np.tile(adjacency[child] | adjacency[parent], (2, 1))
    parents[np.arange(len(ends)), np.tile(parent, 2)] = False
    parents[len(child) + np.arange(len(child)), child] = True
    parents = parents & constraints.modifiable[ends] | constraints.required[ends]
    fits = parents.sum(1) <= constraints.max_parents
    return build_families(ends[fits], parents[fits])
