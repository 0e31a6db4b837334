"""Test 2 x 2 tables of itemsets on all rows, with the uncertainty of the sampling units.

The p-value is the larger of the exact one for independent rows and that of `sievework.statistics.clustered`.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from sievework.dataset import Transactions, collect_small_dataset
from sievework.kernels.jit import njit
from sievework.patterns.clustered.clusterings import Clustering, build_clustering
from sievework.patterns.data.itemsets import Patterns
from sievework.statistics.clustered import ClusterCells, ClusteredTest, combine_clusterings, run_clustered_test
from sievework.statistics.fisher import Alternative
from sievework.statistics.stratified import StratifiedMargins, compute_stratified_log_p

_MAX_EXACT_VARIANCE = 2500.0  # above it the convolution over strata is slow, and an upper bound replaces it
_Z, _INDEPENDENT_Z, _INFLATION, _EXACT_LOG_P, _SUPPORT = range(5)  # the columns of a kernel's results


class ItemsetTables(NamedTuple):
    """Among the rows with G, is A associated with C? Each field has an itemset's index for every test."""

    conditions: np.ndarray  # G
    segments: np.ndarray  # G and A
    outcomes: np.ndarray  # G and C
    unions: np.ndarray  # G, A and C
    targets: np.ndarray  # C, which is not empty


class ClusteredResults(NamedTuple):
    log_p: np.ndarray  # two-sided
    variance_inflation: np.ndarray  # relative to independent rows
    supports: np.ndarray  # the count of each union


class ClusteredTester:
    """`outcome_items` are the distinct items that a target may contain; class k is the item `item_count + k`."""

    def __init__(self, transactions: Transactions, outcome_items: np.ndarray) -> None:
        transactions = collect_small_dataset(transactions)
        fields = transactions.design.cluster_fields
        self._clusterings = [build_clustering(transactions, field, outcome_items) for field in fields]

    def run_tests(self, itemsets: Patterns, tables: ItemsetTables) -> ClusteredResults:
        results = reduce(_combine_results, (_test_tables(part, itemsets, tables) for part in self._clusterings))
        log_p = np.maximum(math.log(2) + log_ndtr(-np.abs(results[:, _Z])), results[:, _EXACT_LOG_P])
        return ClusteredResults(np.minimum(log_p, 0), results[:, _INFLATION], results[:, _SUPPORT].astype(np.int64))


def _test_tables(clustering: Clustering, itemsets: Patterns, tables: ItemsetTables) -> np.ndarray:
    counter = clustering.counter
    results = np.empty((len(tables.unions), 5))
    for part in counter.split_into_passes(len(results), itemsets_per_entry=2):  # tests share the other two
        indices = np.column_stack([column[part] for column in tables[:4]])
        used, positions = np.unique(indices, return_inverse=True)
        targets = itemsets.take(tables.targets[part])
        # A target of several items takes the highest of their correlations.
        correlations = np.maximum.reduceat(clustering.correlations[targets.items], targets.offsets[:-1])
        counts = counter.count_itemsets(itemsets.take(used))
        _run_tests(counter.offsets, counter.strata, counts, positions, correlations, results[part])
    return results


@njit
def _run_tests(
    offsets: np.ndarray,
    strata: np.ndarray,
    counts: np.ndarray,
    positions: np.ndarray,
    correlations: np.ndarray,
    results: np.ndarray,
) -> None:
    """`counts` has the shape (itemsets, cells), and `positions` holds each test's four rows of it."""
    totals = np.zeros((len(counts), strata.max() + 1), np.int64)
    for index in range(len(counts)):
        for cell in range(len(strata)):
            totals[index, strata[cell]] += int(counts[index, cell])
    for test in range(len(positions)):
        condition, segment, outcome, union = positions[test]
        rates = totals[outcome] / np.maximum(totals[condition], 1)
        variances = rates * (1 - rates)
        cumulants = variances * (1 - 2 * rates)
        intraclass, serial = correlations[test]
        cells = ClusterCells(
            offsets, strata, counts[condition], counts[outcome], variances, cumulants, intraclass, serial
        )
        result = results[test]
        result[_Z], result[_INDEPENDENT_Z], result[_INFLATION] = run_clustered_test(
            cells, counts[segment], counts[union]
        )
        margins = StratifiedMargins(totals[condition], totals[outcome], totals[segment])
        support = totals[union].sum()
        result[_EXACT_LOG_P] = compute_stratified_log_p(margins, support, Alternative.TWO_SIDED, _MAX_EXACT_VARIANCE)
        result[_SUPPORT] = support


@njit
def _combine_results(results: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Overwrite `results` with the tests for both clusterings."""
    for test in range(len(results)):
        first, second = results[test], others[test]
        first[_Z], first[_INDEPENDENT_Z], first[_INFLATION] = combine_clusterings(
            ClusteredTest(first[_Z], first[_INDEPENDENT_Z], first[_INFLATION]),
            ClusteredTest(second[_Z], second[_INDEPENDENT_Z], second[_INFLATION]),
        )
    return results
