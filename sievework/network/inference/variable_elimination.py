"""Exact inference by variable elimination (Zhang and Poole 1994), in logarithms so that no product underflows."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sievework.errors import InputError
from sievework.network.graph.families import get_parents

MAX_FACTOR_CELLS = 1 << 25  # 256 MB


class Factor(NamedTuple):
    variables: tuple[int, ...]  # ascending, one for each axis
    log_values: np.ndarray


def compute_posterior(
    families: np.ndarray, tables: Sequence[np.ndarray], target: int, observed: Mapping[int, int]
) -> np.ndarray:
    """P(`target` | `observed` states). `tables` are positive, in the layout of `FamilyScorer.count_tables`."""
    arity = [table.shape[1] for table in tables]
    # The tables of all other variables sum to 1.
    ancestors = _find_ancestors(families, [target, *observed])
    factors = [_build_factor(families[child], tables[child], arity, observed) for child in ancestors]
    for variable in _plan_elimination(factors, target, arity):
        product = _multiply_factors([factor for factor in factors if variable in factor.variables], arity)
        marginal = np.logaddexp.reduce(product.log_values, axis=product.variables.index(variable))
        factors = [factor for factor in factors if variable not in factor.variables]
        factors.append(Factor(tuple(other for other in product.variables if other != variable), marginal))
    log_joint = _multiply_factors([factor for factor in factors if target in factor.variables], arity).log_values
    return np.exp(log_joint - np.logaddexp.reduce(log_joint))


def _find_ancestors(families: np.ndarray, variables: Sequence[int]) -> list[int]:
    """`variables` and their ancestors, ascending."""
    ancestors, frontier = set[int](), set(variables)
    while frontier:
        ancestors |= frontier
        frontier = {parent for child in frontier for parent in get_parents(families[child])} - ancestors
    return sorted(ancestors)


def _build_factor(family: np.ndarray, table: np.ndarray, arity: Sequence[int], observed: Mapping[int, int]) -> Factor:
    """A family's table, restricted to the observed states."""
    axes = [*reversed(get_parents(family)), int(family[0])]
    cells = table.reshape([arity[axis] for axis in axes])[tuple(observed.get(axis, slice(None)) for axis in axes)]
    unobserved = [axis for axis in axes if axis not in observed]
    return Factor(tuple(sorted(unobserved)), np.log(cells).transpose(np.argsort(unobserved)))


def _plan_elimination(factors: Sequence[Factor], target: int, arity: Sequence[int]) -> list[int]:
    """A greedy order of the variables connected to `target`: the fewest fill-in edges, then the smallest product."""
    cliques: dict[int, set[int]] = {}  # each variable with its neighbours
    for factor in factors:
        for variable in factor.variables:
            cliques.setdefault(variable, set()).update(factor.variables)
    connected, frontier = set[int](), {target}
    while frontier:
        connected |= frontier
        frontier = set[int]().union(*(cliques[variable] for variable in frontier)) - connected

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
