"""Count each discovery by stratum, and test whether the items of its generator are productive.

An item is productive (Webb 2007) if it is associated with the class among the rows that contain all the other items,
the parent. All counts are sums over chunks of rows.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sievework.kernels.bits import popcount
from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit, njit_no_refcount
from sievework.patterns.data.itemsets import Patterns
from sievework.significance.engine import tidsets
from sievework.significance.permutation.labeled_transactions import LabeledTransactions, TestedRows
from sievework.statistics.fisher import Alternative
from sievework.statistics.stratified import StratifiedMargins, compute_moments, compute_stratified_log_p
from sievework.utils.hashing import hash_integers

_MAX_EXACT_VARIANCE = 2500  # above it the convolution is slow, and the normal approximation is close


class TidsetCounts(NamedTuple):
    """One entry for each generator, followed by one for the parent of each of their items."""

    counts: np.ndarray  # int64 (entries, strata)
    supports: np.ndarray  # int64 (entries, strata)
    hashes: np.ndarray  # uint64 (entries,): equal for equal tidsets of the same `TestedRows`

    def add(self, other: TidsetCounts) -> TidsetCounts:
        for total, increment in zip(self, other, strict=True):
            total += increment
        return self


def count_tidsets(data: TestedRows, generators: Patterns, labels: np.ndarray, max_rows: int) -> TidsetCounts:
    """Count generator k and its parents for the class `labels[k]`. Hashes are comparable for equal `max_rows`."""
    if not generators.size:
        counts = np.zeros((0, data.margins.stratum_count), np.int64)
        return TidsetCounts(counts, counts, np.zeros(0, np.uint64))
    # Most parents are shared, or are generators themselves, so each distinct itemset and class is counted once.
    owners, item_hashes = np.repeat(np.arange(generators.size), generators.lengths), hash_integers(generators.items, 0)
    keys = np.add.reduceat(item_hashes, generators.offsets[:-1]) + hash_integers(labels, 1)
    _, first, inverse = np.unique(np.append(keys, keys[owners] - item_hashes), return_index=True, return_inverse=True)
    sources = np.append(np.arange(generators.size), owners)[first]
    omitted = np.append(np.full(generators.size, -1), generators.items)[first]
    itemsets = generators.take(sources)
    itemsets = itemsets.select_items(itemsets.items != np.repeat(omitted, itemsets.lengths))
    distinct = data.reduce_chunks(partial(_count_chunk, itemsets, labels[sources]), TidsetCounts.add, max_rows)
    return TidsetCounts(*(column[inverse] for column in distinct))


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


def _count_chunk(itemsets: Patterns, labels: np.ndarray, chunk: LabeledTransactions) -> TidsetCounts:
    stratum_count, class_count = chunk.margins.counts.shape
    bitsets = tidsets.build_item_bitsets(chunk.baskets, itemsets, chunk.strata, stratum_count)
    counts, supports = np.empty((2, itemsets.size, stratum_count), np.int64)
    output = TidsetCounts(counts, supports, np.empty(itemsets.size, np.uint64))
    hash_keys = hash_integers(np.arange(2 * len(bitsets.all_rows)), int(chunk.row_ids[0])).reshape(2, -1)
    classes = tidsets.build_class_bitsets(bitsets, chunk.labels, class_count)
    _count_itemsets(bitsets, classes, hash_keys, itemsets, labels, np.empty_like(bitsets.all_rows), output)
    return output


@njit_no_refcount
def _count_itemsets(
    bitsets: tidsets.ItemBitsets,
    classes: np.ndarray,
    hash_keys: np.ndarray,
    itemsets: Patterns,
    labels: np.ndarray,
    tidset: np.ndarray,
    output: TidsetCounts,
) -> None:
    """The hash is multilinear in the half words, so that the hashes of chunks add."""
    low_keys, high_keys = hash_keys[0], hash_keys[1]
    for entry in range(len(labels)):
        tidsets.intersect_items(bitsets, itemsets.items[itemsets.offsets[entry] : itemsets.offsets[entry + 1]], tidset)
        class_rows = classes[labels[entry]]
        total: Any = np.uint64(0)
        for stratum in range(len(bitsets.word_offsets) - 1):
            count = support = 0
            for word in unsigned_range(bitsets.word_offsets[stratum], bitsets.word_offsets[stratum + 1]):
                bits = tidset[word]
                count += int64(popcount(bits))
                support += int64(popcount(bits & class_rows[word]))
                total += (bits & np.uint64(0xFFFFFFFF)) * low_keys[word] + (bits >> np.uint64(32)) * high_keys[word]
            output.counts[entry, stratum], output.supports[entry, stratum] = count, support
        output.hashes[entry] = total
