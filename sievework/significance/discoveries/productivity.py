"""Count each discovery by stratum, and test whether the items of its generator are productive.

An item is productive (Webb 2007) if it is associated with the class among the rows that contain all the other items,
the parent. All counts are sums over chunks of rows.
"""

import math

import numpy as np

from sievework.kernels.jit import njit
from sievework.patterns.data.itemsets import Patterns
from sievework.significance.class_tests import ClassTester
from sievework.significance.permutation.labeled_transactions import TestedRows
from sievework.significance.permutation.tidset_counts import TidsetCounts, count_itemsets
from sievework.statistics.fisher import Alternative
from sievework.statistics.stratified import StratifiedMargins, compute_moments, compute_stratified_log_p
from sievework.utils.hashing import hash_integers

_MAX_EXACT_VARIANCE = 2500  # above it the convolution is slow, and the normal approximation is close


def count_tidsets(data: TestedRows, generators: Patterns, labels: np.ndarray, max_rows: int) -> TidsetCounts:
    """Count generator k for the class `labels[k]`, and then the parent of each of their items."""
    if not generators.size:
        counts = np.zeros((0, data.margins.stratum_count), np.int64)
        return TidsetCounts(counts, counts, np.zeros(0, np.uint64))
    # Most parents are shared, or are generators themselves, so each distinct itemset and class is counted once.
    owners, item_hashes = np.repeat(np.arange(generators.size), generators.lengths), hash_integers(generators.items, 0)
    keys = np.add.reduceat(item_hashes, generators.offsets[:-1]) + hash_integers(labels, 1)
    distinct_keys, inverse = np.unique(np.append(keys, keys[owners] - item_hashes), return_inverse=True)
    entries = np.empty(len(distinct_keys), np.int64)  # any entry with each key: the first would need a stable sort
    entries[inverse] = np.arange(len(inverse))
    sources = np.append(np.arange(generators.size), owners)[entries]
    omitted = np.append(np.full(generators.size, -1), generators.items)[entries]
    itemsets = _omit_items(generators.take(sources), omitted)
    distinct = count_itemsets(data, itemsets, labels[sources], max_rows)
    return TidsetCounts(*(column[inverse] for column in distinct))


def compute_item_log_p(
    tester: ClassTester, generators: Patterns, labels: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """Return the clustered log p-value of each of `generators.items[positions]`, among the rows of its parent."""
    owners = generators.offsets.searchsorted(positions, side="right") - 1
    tested = generators.take(owners)
    return tester.run_tests(tested, labels[owners], _omit_items(tested, generators.items[positions])).log_p


def _omit_items(itemsets: Patterns, omitted: np.ndarray) -> Patterns:
    return itemsets.select_items(itemsets.items != np.repeat(omitted, itemsets.lengths))


@njit
def find_productive_items(
    tidset_counts: TidsetCounts, offsets: np.ndarray, is_enriched: np.ndarray, log_alpha: float
) -> np.ndarray:
    """Return whether each item passes `log_alpha` in its generator's direction. `offsets` are the generators'."""
    counts, supports, _ = tidset_counts
    is_productive = np.zeros(offsets[-1], np.bool_)
    for test in range(len(is_enriched)):
        support = supports[test].sum()
        for item in range(offsets[test], offsets[test + 1]):
            parent = len(is_enriched) + item
            margins = StratifiedMargins(counts[parent], supports[parent], counts[test])
            mean, variance = compute_moments(margins)
            excess = support - mean if is_enriched[test] else mean - support
            if excess <= 0:
                continue
            if counts.shape[1] == 1:
                log_p = compute_stratified_log_p(margins, support, Alternative.TWO_SIDED)
            elif variance > _MAX_EXACT_VARIANCE:  # the Cochran-Mantel-Haenszel test, with a continuity correction
                log_p = math.log(math.erfc((excess - 0.5) / math.sqrt(2 * variance)) + 1e-300)
            else:
                log_p = math.log(2) - excess**2 / (2 * (variance + excess / 3))  # Bernstein's upper bound
                if log_p > log_alpha:
                    log_p = compute_stratified_log_p(margins, support, Alternative.TWO_SIDED)
            is_productive[item] = log_p <= log_alpha
    return is_productive
