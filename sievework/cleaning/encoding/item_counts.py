"""One pass over the clean rows that counts each item and the duplicate rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sievework.cleaning.encoding.items import compute_item_ids
from sievework.dataset import Schema
from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.utils import arrow_lists
from sievework.utils.hashing import hash_float_rows, hash_integers, hash_rows

MAX_ROW_HASHES = 5_000_000  # collected on the driver, 8 bytes each


class RowTotals(NamedTuple):
    item_counts: np.ndarray
    duplicate_count: int


def count_totals(rows: Rows, schema: Schema, item_count: int, *, with_duplicates: bool) -> RowTotals:
    """`rows` are encoded rows or transactions of `schema`. With an `item_count` of 0, items are not counted."""
    fraction = get_hash_fraction(schema.row_count)

    def count_partition(batches: Batches) -> tuple[np.ndarray, np.ndarray]:
        item_counts = np.zeros(item_count, np.int64)
        sampled = [np.empty(0, np.uint64)]
        for batch in filter(len, batches):
            if item_count:
                items = batch["items"] if "items" in batch.column_names else compute_item_ids(batch, schema)
                np.add.at(item_counts, items.flatten().to_numpy(), 1)  # bincount would first copy them to int64
            if with_duplicates:
                sampled.append(sample_hashes(_hash_labeled_rows(batch), fraction))
        return item_counts, np.concatenate(sampled)

    item_counts, sampled = zip(*collect_partitions(rows, count_partition), strict=True)
    return RowTotals(np.sum(item_counts, axis=0), count_repeated_hashes(sampled, fraction))


def get_hash_fraction(row_count: int) -> float:
    """Above MAX_ROW_HASHES rows, duplicates are estimated from a sample by hash, which keeps equal rows together."""
    return min(MAX_ROW_HASHES / row_count, 1)


def sample_hashes(hashes: np.ndarray, fraction: float) -> np.ndarray:
    return hashes if fraction == 1 else hashes[hashes / 2.0**64 <= fraction]


def count_repeated_hashes(sampled: Sequence[np.ndarray], fraction: float) -> int:
    hashes = np.sort(np.concatenate(sampled))
    return round(np.count_nonzero(hashes[1:] == hashes[:-1]) / fraction)


def _hash_labeled_rows(batch: pa.RecordBatch) -> np.ndarray:
    label = batch["target" if "target" in batch.column_names else "label"].to_numpy().astype(np.float64)
    values = batch.column(2).flatten().to_numpy()
    if "values" in batch.column_names:
        hashes = hash_float_rows(values.reshape(batch.num_rows, -1))
    else:
        hashes = hash_rows(arrow_lists.replace_values(batch["items"], pa.array(hash_integers(values, 2))))
    return hashes + hash_integers(label.view(np.uint64), 3)
