"""Support counting for given itemsets. Each partition counts all of them, on the tidsets of its own baskets."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sievework.execution.executor import Batches, Broadcast, Rows, broadcast_value, collect_partitions, get_spark
from sievework.kernels.bits import popcount
from sievework.kernels.jit import njit
from sievework.patterns.data.itemsets import Baskets
from sievework.patterns.data.tidsets import build_item_bitsets
from sievework.patterns.data.transaction_database import filter_baskets


@dataclass(frozen=True)
class SupportCounter:
    """Counts support among the baskets that contain `required`. Its local item id k is the item `items[k]`."""

    rows: Rows  # with the column "items"
    item_count: int
    items: np.ndarray
    required: tuple[int, ...] = ()

    def count_itemsets(self, levels: list[np.ndarray]) -> list[np.ndarray]:
        """The support of each row of each matrix, in one pass. Adjacent rows share the work on their prefix."""
        is_used = np.zeros(len(self.items), bool)
        for itemsets in levels:
            is_used[itemsets] = True
        used_items = np.sort(self.items[is_used])
        bitset_indices = used_items.searchsorted(self.items).astype(np.int32)
        shared = broadcast_value([bitset_indices[itemsets] for itemsets in levels], get_spark(self.rows))
        function = partial(_count_itemsets, self.item_count, self.required, used_items, shared)
        return [np.sum(counts, axis=0) for counts in zip(*collect_partitions(self.rows, function), strict=True)]

    def count_pairs(self) -> Any:
        """The support of all pairs, as a sparse upper triangle, in which pairs that never occur cost nothing."""
        parts = collect_partitions(self.rows, partial(_count_pairs, self.item_count, self.required, self.items))
        return sum(parts[1:], parts[0]).tocoo()


def _count_itemsets(
    item_count: int, required: tuple[int, ...], items: np.ndarray, levels: Broadcast[list[np.ndarray]], batches: Batches
) -> list[np.ndarray]:
    level_counts = [np.zeros(len(itemsets), np.int64) for itemsets in levels.value]
    for batch in batches:
        bitsets = build_item_bitsets(filter_baskets(Baskets.from_arrow(batch, item_count), required), items)
        for itemsets, counts in zip(levels.value, level_counts, strict=True):
            _add_counts(bitsets.items.view(np.int64), itemsets, counts)
    return level_counts


def _count_pairs(item_count: int, required: tuple[int, ...], items: np.ndarray, batches: Batches) -> Any:
    from scipy import sparse

    counts = sparse.csr_array((len(items), len(items)), dtype=np.int64)
    for batch in batches:
        baskets = filter_baskets(Baskets.from_arrow(batch, item_count), required)
        csr = np.ones(len(baskets.items), np.int64), baskets.items, baskets.offsets
        incidence = sparse.csr_array(csr, (baskets.row_count, item_count))[:, items]
        counts += sparse.triu(incidence.T @ incidence, 1, "csr")
    return counts


@njit
def _add_counts(tidsets: np.ndarray, itemsets: np.ndarray, counts: np.ndarray) -> None:
    """Compute the tidset of each prefix once, and intersect only its non-zero words with each last item."""
    word_indices, prefix_words = np.empty(tidsets.shape[1], np.uint32), np.empty(tidsets.shape[1], np.int64)
    last, word_count = itemsets.shape[1] - 1, 0
    for index in range(len(itemsets)):
        is_new_prefix = index == 0
        for position in range(last):
            is_new_prefix |= itemsets[index, position] != itemsets[index - 1, position]
        if is_new_prefix:
            word_count = 0
            for word_index in range(tidsets.shape[1]):
                word = -1
                for position in range(last):
                    word &= tidsets[itemsets[index, position], word_index]
                word_indices[word_count], prefix_words[word_count] = word_index, word
                word_count += word != 0
        item, count = np.uint32(itemsets[index, last]), 0
        for position in range(word_count):
            count += popcount(prefix_words[position] & tidsets[item, word_indices[position]])
        counts[index] += count
