"""Support counting for given itemsets. Each partition counts all of them, on the tidsets of its own baskets."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sievework.execution.executor import Batches, Broadcast, Rows, broadcast_value, collect_partitions, get_spark
from sievework.kernels.bits import popcount
from sievework.kernels.jit import njit
from sievework.patterns.data.itemsets import Baskets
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
        local_ids = np.cumsum(is_used, dtype=np.int32) - 1
        local_levels = broadcast_value([local_ids[itemsets] for itemsets in levels], get_spark(self.rows))
        function = partial(_count_itemsets, self._map_items(self.items[is_used]), local_levels)
        return [np.sum(counts, axis=0) for counts in zip(*collect_partitions(self.rows, function), strict=True)]

    def count_pairs(self) -> Any:
        """The support of all pairs, as a sparse upper triangle, in which pairs that never occur cost nothing."""
        partition_counts = collect_partitions(self.rows, partial(_count_pairs, self._map_items(self.items)))
        return sum(partition_counts[1:], partition_counts[0]).tocoo()

    def _map_items(self, items: np.ndarray) -> _ItemMapping:
        local_ids = np.full(self.item_count, len(items), np.int32)
        local_ids[items] = np.arange(len(items))
        return _ItemMapping(local_ids, len(items), self.required)


class _ItemMapping(NamedTuple):
    local_ids: np.ndarray  # `item_count` for an item that is not counted
    item_count: int
    required: tuple[int, ...]

    def iterate_blocks(self, batches: Batches) -> Iterator[Baskets]:
        for batch in batches:
            baskets = filter_baskets(Baskets.from_arrow(batch, len(self.local_ids)), self.required)
            yield Baskets(baskets.offsets, self.local_ids[baskets.items], self.item_count + 1)


def _count_itemsets(mapping: _ItemMapping, levels: Broadcast[list[np.ndarray]], batches: Batches) -> list[np.ndarray]:
    level_counts = [np.zeros(len(itemsets), np.int64) for itemsets in levels.value]
    for baskets in mapping.iterate_blocks(batches):
        tidsets = _build_tidsets(baskets)
        for itemsets, counts in zip(levels.value, level_counts, strict=True):
            _add_counts(tidsets, itemsets, counts)
    return level_counts


def _count_pairs(mapping: _ItemMapping, batches: Batches) -> Any:
    from scipy import sparse

    counts = sparse.csr_array((mapping.item_count, mapping.item_count), dtype=np.int64)
    for baskets in mapping.iterate_blocks(batches):
        csr = np.ones(len(baskets.items), np.int64), baskets.items, baskets.offsets
        incidence = sparse.csr_array(csr, (baskets.row_count, baskets.item_count))[:, :-1]
        counts += sparse.triu(incidence.T @ incidence, 1, "csr")
    return counts


@njit
def _build_tidsets(baskets: Baskets) -> np.ndarray:
    offsets, items, item_count = baskets
    tidsets = np.zeros((item_count, (len(offsets) + 62) // 64), np.int64)
    for row in range(len(offsets) - 1):
        for item in items[offsets[row] : offsets[row + 1]]:
            tidsets[item, row >> 6] |= 1 << (row & 63)
    return tidsets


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
