"""Count itemsets and their class supports by stratum, as sums over chunks of rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sievework.kernels.bits import popcount
from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit_no_refcount
from sievework.patterns.data import tidsets
from sievework.patterns.data.itemsets import Patterns
from sievework.significance.permutation.labeled_transactions import LabeledTransactions, TestedRows
from sievework.utils.hashing import hash_integers


class TidsetCounts(NamedTuple):
    counts: np.ndarray  # int64 (itemsets, strata)
    supports: np.ndarray  # int64 (itemsets, strata)
    hashes: np.ndarray  # uint64 (itemsets,): equal for equal tidsets of the same `TestedRows`

    def add(self, other: TidsetCounts) -> TidsetCounts:
        for total, increment in zip(self, other, strict=True):
            total += increment
        return self


def count_itemsets(data: TestedRows, itemsets: Patterns, labels: np.ndarray, max_rows: int) -> TidsetCounts:
    """Count itemset k for the class `labels[k]`. Hashes are comparable for equal `max_rows`."""
    return data.reduce_chunks(partial(_count_chunk, itemsets, labels), TidsetCounts.add, max_rows)


def _count_chunk(itemsets: Patterns, labels: np.ndarray, chunk: LabeledTransactions) -> TidsetCounts:
    stratum_count, class_count = chunk.margins.counts.shape
    bitsets = tidsets.build_item_bitsets(chunk.baskets, itemsets.items, chunk.strata, stratum_count)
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
