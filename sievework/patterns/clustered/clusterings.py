"""The clusters of one column of unit ids, and the correlation of each item within its units."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sievework.dataset import Transactions
from sievework.patterns.clustered.cell_counts import CellCounter
from sievework.patterns.data.itemsets import Patterns, to_offsets
from sievework.statistics.clustered import (
    CLUSTER_ID_LIMIT,
    compute_intraclass_correlation,
    compute_serial_correlation,
    merge_units,
)
from sievework.utils.hashing import is_sampled

# A test's time is proportional to its cells, and more clusters would add little power.
MAX_CLUSTERS = 256
MAX_STRATIFIED_CLUSTERS = 64  # with at least as many strata
MAX_SAMPLED_UNITS = 8192  # for the intraclass correlations


class Clustering(NamedTuple):
    counter: CellCounter
    correlations: np.ndarray  # (items + classes, 2): the intraclass and the serial correlation of each outcome item


def build_clustering(transactions: Transactions, field: str, outcome_items: np.ndarray) -> Clustering:
    design = transactions.design
    max_clusters = MAX_CLUSTERS if transactions.stratum_count < MAX_STRATIFIED_CLUSTERS else MAX_STRATIFIED_CLUSTERS
    is_serial = design.is_serial(field)
    if is_serial:  # adjacent blocks are merged, and the longer blocks are the units
        run_length = math.ceil(design.time_block_count / max_clusters)
        counter = unit_counter = CellCounter(transactions, field, lambda blocks: blocks // run_length)
    else:
        counter = CellCounter(
            transactions, field, partial(merge_units, unit_count=design.unit_count, max_clusters=max_clusters)
        )
        unit_counter = CellCounter(transactions, field, partial(_sample_units, MAX_SAMPLED_UNITS / design.unit_count))
    correlations = np.zeros((len(transactions.item_names) + len(transactions.classes), 2))
    for part in unit_counter.split_into_passes(len(outcome_items)):
        correlations[outcome_items[part]] = _estimate_correlations(unit_counter, outcome_items[part], is_serial)
    return Clustering(counter, correlations)


def _sample_units(fraction: float, units: np.ndarray) -> np.ndarray:
    return np.where(is_sampled(units, 0, fraction), units % CLUSTER_ID_LIMIT, -1)


def _estimate_correlations(counter: CellCounter, items: np.ndarray, is_serial: bool) -> list[tuple[float, float]]:
    """The correlations of each item's deviation from its stratum's rate. Each cluster of `counter` is one unit."""
    lengths = np.append(0, np.ones(len(items), np.int64))  # the empty itemset gives the cells' sizes
    cell_sizes, *item_counts = counter.count_itemsets(Patterns(to_offsets(lengths), items.astype(np.int32), lengths))
    strata, starts = counter.strata, counter.offsets[:-1]
    stratum_sizes, unit_sizes = np.bincount(strata, cell_sizes), np.add.reduceat(cell_sizes, starts)
    correlations = []
    for counts in item_counts:
        rates = np.bincount(strata, counts) / np.maximum(stratum_sizes, 1)
        sums = np.add.reduceat(counts - cell_sizes * rates[strata], starts)
        squares = float(stratum_sizes @ (rates * (1 - rates)))
        # An item that the sampled units lack gets the most conservative value.
        intraclass = compute_intraclass_correlation(unit_sizes, sums, squares) if squares else 1.0
        correlations.append((intraclass, compute_serial_correlation(unit_sizes, sums) if is_serial else 0.0))
    return correlations
