"""The tested rows: baskets with class labels and strata, either in this process or in Spark's partitions."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from sievework.execution.executor import BATCH_ROWS, Batches, collect_table, map_partitions, take_first_rows
from sievework.execution.reduction import reduce_partitions
from sievework.patterns.data.itemsets import Baskets, Patterns
from sievework.statistics.margins import ClassMargins

if TYPE_CHECKING:
    from sievework.dataset import Transactions

MAX_BROADCAST_ROWS = 200_000_000  # the null distribution of a class support then spans under 65,536 values

type TestedRows = LabeledTransactions | PartitionedTransactions
type RowFilter = Callable[[np.ndarray], np.ndarray]  # from row ids to a mask

_BASKET_SCHEMA = pa.schema([("row", pa.int64()), ("items", pa.list_(pa.int32()))])


class LabeledTransactions(NamedTuple):
    """All tested rows, or a chunk of them. They are in source order, so that results do not depend on partitioning."""

    baskets: Baskets
    labels: np.ndarray  # int32 (rows,)
    strata: np.ndarray  # int32 (rows,)
    row_ids: np.ndarray  # int64 (rows,), ascending
    margins: ClassMargins  # of all tested rows

    @classmethod
    def from_labels(
        cls, baskets: Baskets, labels: np.ndarray, class_count: int, strata: np.ndarray | None = None
    ) -> LabeledTransactions:
        strata = np.zeros(len(labels), np.int32) if strata is None else strata.astype(np.int32)
        margins = ClassMargins.from_labels(labels, strata, int(strata.max(initial=0)) + 1, class_count)
        return cls(baskets, labels.astype(np.int32), strata, np.arange(len(labels)), margins)

    @classmethod
    def from_arrow(cls, rows: pa.Table | pa.RecordBatch, item_count: int, margins: ClassMargins) -> LabeledTransactions:
        if np.any(np.diff(rows["row"].to_numpy()) < 0):
            rows = rows.sort_by("row")
        baskets = Baskets.from_arrow(rows, item_count)
        return cls(baskets, np.array(rows["label"]), get_strata(rows), np.array(rows["row"]), margins)

    @property
    def item_counts(self) -> np.ndarray:
        return self.baskets.count_items()

    def slice_rows(self, start: int, stop: int) -> LabeledTransactions:
        offsets = self.baskets.offsets[start : stop + 1]
        baskets = Baskets(offsets - offsets[0], self.baskets.items[offsets[0] : offsets[-1]], self.baskets.item_count)
        columns = self.labels[start:stop], self.strata[start:stop], self.row_ids[start:stop]
        return LabeledTransactions(baskets, *columns, self.margins)

    def iterate_chunks(self, max_rows: int) -> Iterator[LabeledTransactions]:
        step = min(max_rows, BATCH_ROWS)
        return (self.slice_rows(start, start + step) for start in range(0, len(self.labels), step))

    def reduce_chunks[Result](
        self,
        function: Callable[[LabeledTransactions], Result],
        merge: Callable[[Result, Result], Result],
        max_rows: int,
    ) -> Result:
        """Merge the results of `function` on chunks of at most `max_rows` rows."""
        return reduce(merge, map(function, self.iterate_chunks(max_rows)))

    def select_baskets(self, row_filter: RowFilter) -> Baskets:
        """The baskets that pass `row_filter`, in source order."""
        offsets, items, item_count = self.baskets
        selected = Patterns(offsets, items, self.row_ids).take(np.flatnonzero(row_filter(self.row_ids)))
        return Baskets(selected.offsets, selected.items, item_count)

    def take_first_baskets(self, row_count: int) -> Baskets:
        return self.slice_rows(0, row_count).baskets


@dataclass(frozen=True)
class PartitionedTransactions:
    """Tested rows that stay where they are. The methods are those of `LabeledTransactions`."""

    transactions: Transactions

    @cached_property
    def margins(self) -> ClassMargins:
        shape = self.transactions.stratum_count, len(self.transactions.classes)
        if self.transactions.stratum_count == 1:
            return ClassMargins(np.array([self.transactions.class_counts], np.int64))

        def count_classes(batches: Batches) -> Iterator[np.ndarray]:
            for batch in batches:
                yield ClassMargins.from_labels(batch["label"].to_numpy(), get_strata(batch), *shape).counts

        return ClassMargins(reduce_partitions(self.transactions.rows, count_classes, operator.add))

    @property
    def item_counts(self) -> np.ndarray:
        return self.transactions.item_counts

    def reduce_chunks[Result](
        self,
        function: Callable[[LabeledTransactions], Result],
        merge: Callable[[Result, Result], Result],
        max_rows: int,
    ) -> Result:
        item_count, margins = len(self.item_counts), self.margins

        def map_chunks(batches: Batches) -> Iterator[Result]:
            for batch in batches:
                yield from map(
                    function, LabeledTransactions.from_arrow(batch, item_count, margins).iterate_chunks(max_rows)
                )

        return reduce_partitions(self.transactions.rows, map_chunks, merge)

    def select_baskets(self, row_filter: RowFilter) -> Baskets:
        def filter_rows(batches: Batches) -> Batches:
            for batch in batches:
                yield (
                    batch.select(_BASKET_SCHEMA.names).filter(row_filter(batch["row"].to_numpy())).cast(_BASKET_SCHEMA)
                )

        table = collect_table(map_partitions(self.transactions.rows, filter_rows, _BASKET_SCHEMA))
        return Baskets.from_arrow(table.sort_by("row"), len(self.item_counts))

    def take_first_baskets(self, row_count: int) -> Baskets:
        return Baskets.from_arrow(take_first_rows(self.transactions.rows, row_count, ["items"]), len(self.item_counts))


def collect_transactions(transactions: Transactions) -> LabeledTransactions:
    table, shape = collect_table(transactions.rows), (transactions.stratum_count, len(transactions.classes))
    margins = ClassMargins.from_labels(table["label"].to_numpy(), get_strata(table), *shape)
    return LabeledTransactions.from_arrow(table, len(transactions.item_names), margins)


def get_strata(rows: pa.Table | pa.RecordBatch) -> np.ndarray:
    return np.array(rows["stratum"], np.int32) if "stratum" in rows.column_names else np.zeros(len(rows), np.int32)
