"""Count itemsets by cell: the rows that share a cluster of sampling units and a stratum. Counts add over partitions.

Class k counts as the item `item_count + k`, so a class support is the count of an itemset.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from sievework.dataset import Transactions
from sievework.execution.executor import Batches
from sievework.execution.reduction import reduce_partitions
from sievework.kernels.bits import popcount
from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit_no_refcount
from sievework.patterns.data import tidsets
from sievework.patterns.data.itemsets import Baskets, Patterns
from sievework.statistics.clustered import CLUSTER_ID_LIMIT

MAX_PASS_COUNTS = 1 << 22  # itemsets times cells in one pass over the rows
_STRATUM_BITS = 16

type ClusterAssignment = Callable[[np.ndarray], np.ndarray]  # from unit ids to cluster ids; -1 omits the row


@dataclass(frozen=True)
class CellCounter:
    """Cells are ordered by cluster id, and then by stratum. Only cells with rows exist."""

    transactions: Transactions
    field: str  # the column of unit ids
    assign_clusters: ClusterAssignment

    @cached_property
    def keys(self) -> np.ndarray:
        compute_keys = self._bind_keys()
        keys = reduce_partitions(
            self.transactions.rows, lambda batches: (np.unique(compute_keys(batch)) for batch in batches), np.union1d
        )
        return keys[keys >= 0]

    @property
    def strata(self) -> np.ndarray:
        return self.keys & ((1 << _STRATUM_BITS) - 1)

    @property
    def offsets(self) -> np.ndarray:
        """The first cell of each cluster, and then the cell count."""
        return np.flatnonzero(np.diff(self.keys >> _STRATUM_BITS, prepend=-1, append=CLUSTER_ID_LIMIT))

    def split_into_passes(self, size: int, itemsets_per_entry: int = 1) -> Iterator[slice]:
        """Slices of `size` entries, so that the counts of each fit in MAX_PASS_COUNTS."""
        step = max(MAX_PASS_COUNTS // (max(len(self.keys), 1) * itemsets_per_entry), 1)
        return (slice(start, start + step) for start in range(0, size, step))

    def count_itemsets(self, itemsets: Patterns) -> np.ndarray:
        """Return float64 counts of the shape (itemsets, cells), from one pass over the rows."""
        sizes = len(self.transactions.item_names), len(self.transactions.classes)
        count_partition = partial(_count_partition, self._bind_keys(), self.keys, itemsets, *sizes)
        return reduce_partitions(self.transactions.rows, count_partition, operator.iadd)

    def _bind_keys(self) -> Callable[[pa.RecordBatch], np.ndarray]:
        return partial(_compute_keys, self.field, self.assign_clusters, self.transactions.stratum_count > 1)


def _compute_keys(field: str, assign_clusters: ClusterAssignment, has_strata: bool, rows: pa.RecordBatch) -> np.ndarray:
    keys = assign_clusters(rows[field].to_numpy()) << _STRATUM_BITS
    return keys | rows["stratum"].to_numpy() if has_strata else keys


def _count_partition(
    compute_keys: Callable[[pa.RecordBatch], np.ndarray],
    keys: np.ndarray,
    itemsets: Patterns,
    item_count: int,
    class_count: int,
    batches: Batches,
) -> Iterator[np.ndarray]:
    counts = np.zeros((itemsets.size, len(keys)))
    max_rows = tidsets.get_max_rows(itemsets)
    for batch in batches:
        row_keys = compute_keys(batch)
        if (row_keys < 0).any():
            batch = batch.filter(row_keys >= 0)
            row_keys = row_keys[row_keys >= 0]
        for start in range(0, len(batch), max_rows):
            rows = batch.slice(start, max_rows)
            cells, groups = np.unique(keys.searchsorted(row_keys[start : start + max_rows]), return_inverse=True)
            baskets = Baskets.from_arrow(rows, item_count + class_count)
            bitsets = tidsets.build_item_bitsets(baskets, itemsets.items, groups, len(cells))
            if len(labels := np.flatnonzero(bitsets.indices[item_count:] >= 0)):
                classes = tidsets.build_class_bitsets(bitsets, rows["label"].to_numpy(), class_count)
                bitsets.items[bitsets.indices[item_count + labels]] = classes[labels]
            _add_cell_counts(bitsets, itemsets, cells, np.empty_like(bitsets.all_rows), counts)
    yield counts


@njit_no_refcount
def _add_cell_counts(
    bitsets: tidsets.ItemBitsets, itemsets: Patterns, cells: np.ndarray, tidset: np.ndarray, counts: np.ndarray
) -> None:
    """`bitsets` has one range of words for each of `cells`."""
    for index in range(len(counts)):
        tidsets.intersect_items(bitsets, itemsets.items[itemsets.offsets[index] : itemsets.offsets[index + 1]], tidset)
        for group in range(len(cells)):
            count = 0
            for word in unsigned_range(bitsets.word_offsets[group], bitsets.word_offsets[group + 1]):
                count += int64(popcount(tidset[word]))
            counts[index, np.uint64(cells[group])] += count
