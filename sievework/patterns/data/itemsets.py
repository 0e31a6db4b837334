"""Baskets and patterns as flat arrays. Set `k` is the item ids `items[offsets[k]:offsets[k + 1]]`, ascending."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.execution.executor import BATCH_ROWS
from sievework.kernels.jit import njit

PATTERN_SCHEMA = pa.schema([("items", pa.list_(pa.string())), ("count", pa.int64())])


class Baskets(NamedTuple):
    offsets: np.ndarray  # int64 (rows + 1,), from 0
    items: np.ndarray  # int32, ascending and distinct in each basket
    item_count: int  # ids are below this

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1

    def count_items(self) -> np.ndarray:
        return _count_ids(self.items, self.item_count)

    def to_arrow(self) -> pa.Table:
        return pa.table({"items": pa.ListArray.from_arrays(pa.array(self.offsets, pa.int32()), self.items)})

    @classmethod
    def from_arrow(cls, transactions: pa.Table | pa.RecordBatch, item_count: int) -> Baskets:
        """From rows in TRANSACTION_SCHEMA, in the order given."""
        lists = transactions["items"]
        return cls(
            to_offsets(_to_writable_array(pc.list_value_length(lists))),
            _to_writable_array(pc.list_flatten(lists)),
            item_count,
        )


@njit
def _count_ids(ids: np.ndarray, id_count: int) -> np.ndarray:
    """As `np.bincount`, which would first copy `ids` to int64."""
    counts = np.zeros(id_count, np.int64)
    for position in range(len(ids)):
        counts[np.uint32(ids[position])] += 1
    return counts


class Patterns(NamedTuple):
    offsets: np.ndarray  # int64 (patterns + 1,), from 0
    items: np.ndarray  # int32
    counts: np.ndarray  # int64 (patterns,): the number of baskets that contain each pattern

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def get_items(self, index: int) -> np.ndarray:
        return self.items[self.offsets[index] : self.offsets[index + 1]]

    def to_matrix(self, indices: np.ndarray, length: int) -> np.ndarray:
        """The items of the patterns at `indices`, which all have `length` items, one pattern per row."""
        return np.lib.stride_tricks.sliding_window_view(self.items, length)[self.offsets[indices]]

    def take(self, indices: np.ndarray) -> Patterns:
        """The patterns at `indices`, in that order."""
        lists = pa.LargeListArray.from_arrays(self.offsets, self.items).take(pa.array(indices, pa.int64()))
        return Patterns(np.array(lists.offsets), _to_writable_array(lists.values), self.counts[indices])

    def select_items(self, is_selected: np.ndarray) -> Patterns:
        """The patterns with only the entries of `items` in the mask `is_selected`. `counts` is unchanged."""
        return Patterns(to_offsets(is_selected)[self.offsets], self.items[is_selected], self.counts)

    def to_names(self, names: pa.Array) -> pa.ListArray:
        """Each pattern as a list of the names of its items."""
        return pa.ListArray.from_arrays(pa.array(self.offsets, pa.int32()), names.take(self.items))

    def to_arrow(self, names: pa.Array) -> pa.RecordBatch:
        """In PATTERN_SCHEMA, if the names are strings."""
        return pa.record_batch({"items": self.to_names(names), "count": self.counts})

    def to_batches(self, names: pa.Array) -> Iterator[pa.RecordBatch]:
        """As `to_arrow`, one batch at a time, to bound the memory for the names."""
        for start in range(0, self.size, BATCH_ROWS):
            offsets, counts = self.offsets[start : start + BATCH_ROWS + 1], self.counts[start : start + BATCH_ROWS]
            yield Patterns(offsets - offsets[0], self.items[offsets[0] : offsets[-1]], counts).to_arrow(names)

    @classmethod
    def from_arrow(cls, table: pa.Table | pa.RecordBatch, names: pa.Array) -> Patterns:
        """The inverse of `to_arrow`."""
        items = pc.index_in(pc.list_flatten(table["items"]), value_set=names)
        lengths = _to_writable_array(pc.list_value_length(table["items"]))
        return cls(to_offsets(lengths), _to_writable_array(items), _to_writable_array(table["count"], np.int64))

    @classmethod
    def concatenate(cls, parts: Iterable[Patterns]) -> Patterns:
        all_parts = [cls(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int64)), *parts]
        return cls(
            to_offsets(np.concatenate([part.lengths for part in all_parts])),
            np.concatenate([part.items for part in all_parts]),
            np.concatenate([part.counts for part in all_parts]),
        )


def to_offsets(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _to_writable_array(column: pa.Array | pa.ChunkedArray, dtype: type = np.int32) -> np.ndarray:
    # numba would compile every kernel a second time for Arrow's read-only arrays.
    return np.require(np.asarray(column), dtype, ["C", "W"])
