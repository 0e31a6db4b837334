"""One pass over the clean rows that counts each item, each class and the duplicate rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.utils import arrow_lists
from sievework.utils.hashing import hash_float_rows, hash_integers, hash_rows

MAX_ROW_HASHES = 5_000_000  # collected on the driver, 8 bytes each

type ItemGetter = Callable[[pa.RecordBatch], pa.ListArray]  # the item ids of a batch's rows


class RowTotals(NamedTuple):
    item_counts: np.ndarray
    label_counts: np.ndarray  # by label + 1, so that unlabelled rows are at index 0
    duplicate_count: int


def count_totals(
    rows: Rows, row_count: int, class_count: int, item_count: int = 0, get_items: ItemGetter | None = None
) -> RowTotals:
    """`rows` are at most `row_count` encoded rows or transactions. Items are counted only with `get_items`.

    Above MAX_ROW_HASHES rows, the duplicate count is estimated from a sample by hash, which keeps equal rows together.
    """
    fraction = min(MAX_ROW_HASHES / row_count, 1)

    def count_partition(batches: Batches) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        item_counts, label_counts = np.zeros(item_count, np.int64), np.zeros(class_count + 1, np.int64)
        sampled = [np.empty(0, np.uint64)]
        for batch in filter(len, batches):
            if get_items:
                item_counts += np.bincount(get_items(batch).flatten().to_numpy(), minlength=item_count)
            label_counts += np.bincount(batch["label"].to_numpy() + 1, minlength=class_count + 1)
            hashes = _hash_labelled_rows(batch)
            sampled.append(hashes if fraction == 1 else hashes[hashes / 2.0**64 <= fraction])
        return item_counts, label_counts, np.concatenate(sampled)

    item_counts, label_counts, sampled = zip(*collect_partitions(rows, count_partition), strict=True)
    hashes = np.sort(np.concatenate(sampled))
    duplicate_count = round(np.count_nonzero(hashes[1:] == hashes[:-1]) / fraction)
    return RowTotals(np.sum(item_counts, axis=0), np.sum(label_counts, axis=0), duplicate_count)


def _hash_labelled_rows(batch: pa.RecordBatch) -> np.ndarray:
    label = batch["target" if "target" in batch.column_names else "label"].to_numpy().astype(np.float64)
    values = batch.column(2).flatten().to_numpy()
    if "values" in batch.column_names:
        hashes = hash_float_rows(values.reshape(batch.num_rows, -1))
    else:
        hashes = hash_rows(arrow_lists.replace_values(batch["items"], pa.array(hash_integers(values, 2))))
    return hashes + hash_integers(label.view(np.uint64), 3)
