"""What dependent rows add to the cost of a family, so that its evidence is that of an effective sample size.

A parameter gains by chance as many times more likelihood as its design effect (Rao and Scott 1981), so it costs that
many times more. For an interaction of independent variables the design effect is 1 + m Π ρ, where a row has m other
rows in its unit, and ρ is each variable's intraclass correlation. Blocks of time add such a term for each lag (Bartlett
1946). The cost of a family is a difference of two sums over sets of variables, so equivalent networks cost the same.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from sievework.dataset import Dataset, Schema, to_encoded_batch
from sievework.execution.executor import Batches, collect_partitions
from sievework.network.scoring.scores import compute_arc_cost
from sievework.network.variables import NetworkVariables
from sievework.settings.network import NetworkSettings
from sievework.utils.hashing import hash_integers, is_sampled

MAX_SAMPLE_ROWS = 100_000
MAX_SAMPLE_CELLS = 10_000_000
MAX_STATES = 8  # more are pooled, which changes their mean correlation little
MAX_TOTAL_STATES = 4_000
MAX_CLUSTERS = 256  # for the pairs; unions of independent units are independent too
MAX_LAG = 12
COST_MARGIN = 1.3  # the design effects of a table are unequal, so its chance gain varies more than a chi-square


class DesignEffects(NamedTuple):
    """A term is a cluster field at one lag. Axes of variables have a last element of 0 for a family's padding."""

    row_count: int
    term_costs: np.ndarray  # (terms,): m, times the cost of a parameter
    correlations: np.ndarray  # (terms, variables + 1): the sum of ρ over a variable's parameters
    arc_costs: np.ndarray  # [child, parent]: for associations that differ between units, and the structure prior
    pair_effects: np.ndarray  # (variables, variables): the mean design effect of a pair's parameters

    def compute_costs(self, families: np.ndarray, row_count: int) -> np.ndarray:
        """For each family, when it is scored on `row_count` random rows."""
        children, parents = families[:, 0], families[:, 1:]
        costs = self.arc_costs[children[:, None], parents].sum(axis=1)
        for cost, correlations in zip(self.term_costs, self.correlations, strict=True):
            costs += cost * correlations[children] * ((1 + correlations)[parents].prod(axis=1) - 1)
        return costs * row_count / self.row_count


def estimate_design_effects(
    dataset: Dataset, variables: NetworkVariables, settings: NetworkSettings, seed: int
) -> DesignEffects | None:
    """None if the rows are independent."""
    schema, design = dataset.schema, dataset.schema.design
    if not design.cluster_fields:
        return None
    arity = np.minimum(variables.arity, np.clip(MAX_TOTAL_STATES // len(variables.arity), 2, MAX_STATES))
    fraction = min(min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS / arity.sum()) / schema.row_count, 1)
    parts = collect_partitions(dataset.rows, partial(_sample_states, schema, variables, seed, fraction))
    states, clusters = map(np.concatenate, zip(*chain.from_iterable(parts), strict=True))
    indicators = _standardize_indicators(states * arity // variables.arity, arity)
    starts = arity.cumsum() - arity
    parameter_counts = variables.arity - 1
    pooling_factors = parameter_counts / (arity - 1)

    terms: list[tuple[float, np.ndarray]] = []
    measured = np.zeros((len(arity),) * 2)
    for field, ids in zip(design.cluster_fields, clusters.T, strict=True):
        terms += _measure_terms(indicators, ids, MAX_LAG if design.is_serial(field) else 0)
        measured += _measure_pair_excess(indicators, ids, starts)
    match_counts = np.array([match_count for match_count, _ in terms]) / fraction
    covariances = np.array([covariance for _, covariance in terms]).reshape(len(terms), arity.sum())
    correlations = (np.add.reduceat(covariances, starts, axis=1) * pooling_factors).clip(0, parameter_counts).round(9)
    modelled = (correlations.T * match_counts) @ correlations
    measured = (measured * np.outer(pooling_factors, pooling_factors) / fraction).round(6)
    excess = np.maximum(modelled, measured)
    pair_effects = 1 + excess / np.outer(parameter_counts, parameter_counts)

    unit_count = max(min(map(design.count_clusters, design.cluster_fields)), 2)
    parameter_cost = COST_MARGIN * (1 if settings.score == "aic" else math.log(unit_count) / 2)
    prior_cost = settings.structure_prior * compute_arc_cost(variables.unscreened_count, unit_count)
    arc_costs = parameter_cost * (excess - modelled) + prior_cost * (pair_effects - 1)
    return DesignEffects(
        row_count=schema.row_count,
        term_costs=parameter_cost * match_counts,
        correlations=np.pad(correlations, ((0, 0), (0, 1))),
        arc_costs=np.pad(arc_costs, (0, 1)),
        pair_effects=pair_effects,
    )


def _sample_states(
    schema: Schema, variables: NetworkVariables, seed: int, fraction: float, batches: Batches
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each batch, the states (rows, variables) and cluster ids (rows, fields) of about `fraction` of its rows."""
    parts = []
    for batch in batches:
        sampled = batch.filter(is_sampled(batch["row"].to_numpy(), seed, fraction))
        clusters = np.column_stack([sampled[name].to_numpy() for name in schema.design.cluster_fields])
        parts.append((variables.encode(schema, to_encoded_batch(sampled, len(schema.features))), clusters))
    return parts


def _standardize_indicators(states: np.ndarray, arity: np.ndarray) -> np.ndarray:
    """(rows, states): Pearson residuals, whose mean squares sum to a variable's number of parameters."""
    indicators = np.zeros((len(states), arity.sum()))
    np.put_along_axis(indicators, states + arity.cumsum() - arity, 1, axis=1)
    shares = indicators.mean(axis=0)
    indicators -= shares
    indicators /= np.sqrt(np.where(shares, shares, 1))
    return indicators


def _measure_terms(indicators: np.ndarray, ids: np.ndarray, max_lag: int) -> Iterator[tuple[float, np.ndarray]]:
    """For each lag between units: a row's mean number of other rows, and each indicator's covariance with them."""
    sizes = np.unique(ids, return_counts=True)[1]
    sums = np.add.reduceat(indicators[np.argsort(ids)], sizes.cumsum() - sizes)
    if pair_count := int(sizes @ (sizes - 1)):
        yield pair_count / len(ids), (np.square(sums).sum(axis=0) - np.square(indicators).sum(axis=0)) / pair_count
    for lag in range(1, min(max_lag, len(sizes) // 2) + 1):
        pair_count = int(sizes[lag:] @ sizes[:-lag])
        yield 2 * pair_count / len(ids), (sums[lag:] * sums[:-lag]).sum(axis=0) / pair_count


def _measure_pair_excess(indicators: np.ndarray, ids: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each pair, the sum of its parameters' design effects minus 1, from the variance of the clusters' tables.

    Unlike intraclass correlations, this shows an association whose direction differs between units.
    """
    clusters = hash_integers(ids, 0) % np.uint64(MAX_CLUSTERS)
    means = indicators.T @ indicators / len(ids)
    squares = len(ids) * means**2
    for cluster in np.unique(clusters):
        members = indicators[clusters == cluster]
        squares += np.square(members.T @ members - len(members) * means)
    row_squares = np.add.reduceat(np.square(indicators), starts, axis=1)
    totals = np.add.reduceat(np.add.reduceat(squares, starts, axis=0), starts, axis=1)
    return (totals - row_squares.T @ row_squares) / len(ids)
