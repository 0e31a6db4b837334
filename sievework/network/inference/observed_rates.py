"""The rates of a variable's states among the rows that match the evidence, with intervals from the sampling units."""

from collections.abc import Iterator
from functools import partial
from operator import add

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit

from sievework.dataset import SamplingDesign
from sievework.execution.executor import Batches, Rows
from sievework.execution.reduction import reduce_partitions
from sievework.network.inference.evidence import Observed
from sievework.statistics import clustered

ALPHA = 0.05  # of all states of one query together


def estimate_observed_rates(
    rows: Rows, design: SamplingDesign, target: int, state_count: int, observed: Observed
) -> pd.DataFrame:
    """A row for each state. The interval is Clopper and Pearson's, for the effective rows (Korn and Graubard 1998)."""
    count_states = partial(_count_states, design=design, target=target, state_count=state_count, observed=observed)
    counts = reduce_partitions(rows, count_states, add)
    state_counts = counts[0, :, 1].sum(axis=0)
    count = int(state_counts.sum())
    tail = ALPHA / 2 / (state_count if state_count > 2 else 1)
    design_effects = np.ones(state_count)
    for field, field_counts in zip(design.cluster_fields if count else (), counts, strict=False):
        design_effects += _estimate_variance_excess(field_counts, design.is_serial(field), tail)
    successes = state_counts / design_effects
    failures = (count - state_counts) / design_effects
    return pd.DataFrame(
        {
            "rate": state_counts / count if count else np.nan,
            "rate_low": np.where(successes, betaincinv(successes, failures + 1, tail), 0),
            "rate_high": np.where(failures, betaincinv(successes + 1, failures, 1 - tail), 1),
            "state_count": state_counts,
            "count": count,
        }
    )


def _count_states(
    batches: Batches, design: SamplingDesign, target: int, state_count: int, observed: Observed
) -> Iterator[np.ndarray]:
    """Counts by (cluster field, cluster, whether the row matches, state). Independent rows are one cluster."""
    shape = clustered.MAX_CLUSTERS if design.cluster_fields else 1, 2, state_count
    for batch in batches:
        if not batch.num_rows:
            continue
        states = batch["states"].flatten().to_numpy().reshape(batch.num_rows, -1)
        is_match = np.ones(batch.num_rows, bool)
        for variable, allowed_states in observed.items():
            is_match &= np.isin(states[:, variable], allowed_states)
        clusterings = [batch[field].to_numpy() for field in design.cluster_fields] or [np.zeros(batch.num_rows, int)]
        cells = (np.ravel_multi_index((clusters, is_match, states[:, target]), shape) for clusters in clusterings)
        yield np.stack([np.bincount(indices, minlength=np.prod(shape)).reshape(shape) for indices in cells])


def _estimate_variance_excess(counts: np.ndarray, is_serial: bool, tail: float) -> np.ndarray:
    """Each state's design effect minus 1: the larger of what its correlation in all rows implies, and of that seen."""
    counts = counts[counts.any(axis=(1, 2))]
    totals = counts.sum(axis=1)
    sizes = totals.sum(axis=1)
    matches = counts[counts[:, 1].any(axis=1), 1]
    match_sizes = matches.sum(axis=1)
    mean_size = match_sizes @ match_sizes / match_sizes.sum()
    cluster_count = match_sizes.sum() / mean_size  # the equivalent number of equal clusters
    excesses = []
    for state_totals, state_matches in zip(totals.T, matches.T, strict=True):
        share = state_totals.sum() / sizes.sum()
        deviations = state_totals - share * sizes
        correlation = clustered.compute_intraclass_correlation(sizes, deviations, sizes.sum() * share * (1 - share))
        serial_correlation = clustered.compute_serial_correlation(sizes, deviations) if is_serial else 0.0
        rate = state_matches.sum() / match_sizes.sum()
        independent_variance = match_sizes.sum() * rate * (1 - rate)
        seen = np.square(state_matches - rate * match_sizes).sum() / (independent_variance or 1)
        excesses.append(max(clustered.compute_variance_excess(correlation, mean_size, serial_correlation), seen - 1))
    student_factor = (stdtrit(max(cluster_count - 1, 1), tail) / ndtri(tail)) ** 2
    return student_factor * np.array(excesses)
