"""Scores of tables in the layout of `contingency_tables`. Higher is better; logarithms are natural."""

import math
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit, njit_inline
from sievework.network.graph.families import get_family_size
from sievework.settings.network import ScoreName

MAX_CELLS = 1 << 16  # a family with a larger table scores minus infinity

_N_LOG_N = np.arange(4096) * np.log(np.maximum(np.arange(4096), 1))


class ScoreParameters(NamedTuple):
    """A penalised likelihood, or a Dirichlet marginal likelihood if either prior is set."""

    penalty: float = 0.0  # for each free parameter
    table_prior: float = 0.0  # pseudo-count, divided equally among the cells
    cell_prior: float = 0.0  # pseudo-count of each cell


LIKELIHOOD = ScoreParameters()


def get_score_parameters(name: ScoreName, row_count: int, prior_size: float) -> ScoreParameters:
    return {
        "bic": ScoreParameters(penalty=math.log(row_count) / 2),
        "aic": ScoreParameters(penalty=1.0),
        "bdeu": ScoreParameters(table_prior=prior_size),
        "k2": ScoreParameters(cell_prior=1.0),
    }[name]


def compute_arc_cost(variable_count: int, row_count: int) -> float:
    """The structure prior's cost for each arc.

    The best of m independent pairs gains about ln(m) in likelihood by chance. BIC already charges ln(row_count) / 2
    for the smallest arc, and the prior charges the remainder.
    """
    return max(math.log(math.comb(variable_count, 2)) - math.log(row_count) / 2, 0.0)


@njit
def compute_table_sizes(families: np.ndarray, arity: np.ndarray) -> np.ndarray:
    """The cell count of each family's table, capped at MAX_CELLS + 1."""
    cell_counts = np.ones(len(families), np.int64)
    for row in range(len(families)):
        for slot in range(get_family_size(families, row)):
            cell_counts[row] = min(cell_counts[row] * arity[families[row, slot]], MAX_CELLS + 1)
    return cell_counts


@njit
def score_tables(
    tables: np.ndarray, offsets: np.ndarray, child_arity: np.ndarray, score: ScoreParameters
) -> np.ndarray:
    values = np.empty(len(child_arity))
    for family in range(len(values)):
        start, stop, state_count = offsets[family], offsets[family + 1], child_arity[family]
        prior = score.cell_prior + score.table_prior / (stop - start)
        if prior > 0:
            values[family] = _compute_marginal_likelihood(tables, start, stop, state_count, prior)
        else:
            parameter_count = (stop - start) // state_count * (state_count - 1)
            values[family] = _compute_likelihood(tables, start, stop, state_count) - score.penalty * parameter_count
    return values


@njit_inline
def _compute_likelihood(tables: np.ndarray, start: int, stop: int, state_count: int) -> float:
    value = 0.0
    for offset in range(start, stop, state_count):
        total, terms = 0, 0.0
        for cell in range(offset, offset + state_count):
            total += tables[cell]
            terms += _compute_n_log_n(tables[cell])
        value += terms - _compute_n_log_n(total)
    return value


@njit_inline
def _compute_n_log_n(count: int) -> float:
    return _N_LOG_N[count] if count < len(_N_LOG_N) else count * math.log(count)


@njit_inline
def _compute_marginal_likelihood(tables: np.ndarray, start: int, stop: int, state_count: int, prior: float) -> float:
    """Heckerman, Geiger and Chickering's BD score, with `prior` in every cell. Empty cells add nothing."""
    value, empty_cell, empty_total = 0.0, math.lgamma(prior), math.lgamma(prior * state_count)
    for offset in range(start, stop, state_count):
        total = 0
        for cell in range(offset, offset + state_count):
            if tables[cell]:
                total += tables[cell]
                value += math.lgamma(prior + tables[cell]) - empty_cell
        if total:
            value += empty_total - math.lgamma(prior * state_count + total)
    return value
