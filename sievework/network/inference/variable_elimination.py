"""Exact inference by variable elimination (Zhang and Poole 1994), in logarithms so that no product underflows."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sievework.errors import InputError
from sievework.network.graph.families import get_parents

MAX_FACTOR_CELLS = 1 << 25  # 256 MB


class Factor(NamedTuple):
    variables: tuple[int, ...]  # ascending, one for each axis
    log_values: np.ndarray


def compute_posterior(
    families: np.ndarray, tables: Sequence[np.ndarray], target: int, observed: Mapping[int, list[int]]
) -> np.ndarray:
    """P(`target` | each `observed` variable is in one of its states).

    `tables` are positive, in the layout of `FamilyScorer.count_tables`.
    """
    arity = [table.shape[1] for table in tables]
    # The tables of all other variables sum to 1.
    ancestors = sorted(_find_reachable({target, *observed}, lambda child: get_parents(families[child])))
    factors = [_build_factor(families[child], tables[child], arity, observed) for child in ancestors]
    for variable, states in observed.items():
        arity[variable] = len(states)
    for variable in _plan_elimination(factors, target, arity):
        product = _multiply_factors([factor for factor in factors if variable in factor.variables], arity)
        marginal = np.logaddexp.reduce(product.log_values, axis=product.variables.index(variable))
        factors = [factor for factor in factors if variable not in factor.variables]
        factors.append(Factor(tuple(other for other in product.variables if other != variable), marginal))
    log_joint = _multiply_factors([factor for factor in factors if target in factor.variables], arity).log_values
    return np.exp(log_joint - np.logaddexp.reduce(log_joint))


def _find_reachable(frontier: set[int], get_neighbours: Callable[[int], Iterable[int]]) -> set[int]:
    """`frontier` and every variable that is reachable from it, by breadth-first search."""
    visited: set[int] = set()
    while frontier:
        visited |= frontier
        frontier = {neighbour for variable in frontier for neighbour in get_neighbours(variable)} - visited
    return visited


def _build_factor(
    family: np.ndarray, table: np.ndarray, arity: Sequence[int], observed: Mapping[int, list[int]]
) -> Factor:
    """A family's table, restricted to the observed states. A variable with a single one loses its axis."""
    axes = [*reversed(get_parents(family)), int(family[0])]
    states = [observed.get(axis, range(arity[axis])) for axis in axes]
    cells = table.reshape([arity[axis] for axis in axes])[np.ix_(*states)].squeeze()
    free_axes = [axis for axis, axis_states in zip(axes, states, strict=True) if len(axis_states) > 1]
    return Factor(tuple(sorted(free_axes)), np.log(cells).transpose(np.argsort(free_axes)))


def _plan_elimination(factors: Sequence[Factor], target: int, arity: Sequence[int]) -> list[int]:
    """A greedy order of the variables connected to `target`: the fewest fill-in edges, then the smallest product."""
    cliques: dict[int, set[int]] = {}  # each variable with its neighbours
    for factor in factors:
        for variable in factor.variables:
            cliques.setdefault(variable, set()).update(factor.variables)
    connected = _find_reachable({target}, lambda variable: cliques[variable])

    def compute_cost(variable: int) -> tuple[bool, int, int, int]:
        clique = cliques[variable]
        cell_count = math.prod(arity[member] for member in clique)
        if cell_count > MAX_FACTOR_CELLS:
            return True, 0, cell_count, variable
        return False, sum(len(clique - cliques[member]) for member in clique), cell_count, variable

    order, remaining = [], connected - {target}
    while remaining:
        is_too_large, _, _, variable = min(map(compute_cost, remaining))
        if is_too_large:
            raise InputError(
                f"Exact inference for this query needs a table of over {MAX_FACTOR_CELLS:,} cells. "
                "Give evidence on more variables, or learn the network with a lower max_parents."
            )
        neighbours = cliques.pop(variable) - {variable}
        for neighbour in neighbours:
            cliques[neighbour] = (cliques[neighbour] | neighbours) - {variable}
        remaining.remove(variable)
        order.append(variable)
    return order


def _multiply_factors(factors: Sequence[Factor], arity: Sequence[int]) -> Factor:
    variables = tuple(sorted({variable for factor in factors for variable in factor.variables}))
    log_values = np.zeros([arity[variable] for variable in variables])
    for factor in factors:
        log_values += factor.log_values.reshape([arity[axis] if axis in factor.variables else 1 for axis in variables])
    return Factor(variables, log_values)
