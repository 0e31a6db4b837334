"""Sort the rows in many orderings at once, with one shuffle.

Each row has one uint64 key in each ordering. An ordering is partitioned into key ranges, and each range goes to the
bucket `ordering * range_count + range_index`. Keys are shuffled as binary chunks to avoid Spark's per-row overhead.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from sievework.execution.executor import (
    Batches,
    Rows,
    collect_partitions,
    get_spark,
    get_worker_count,
    map_partitions,
    shuffle_rows,
)

KeyFunction = Callable[[Batches], Iterator[np.ndarray]]  # yields (orderings, rows)

CHUNK_SCHEMA = pa.schema([("task", pa.int32()), ("bucket", pa.int32()), ("keys", pa.binary())])
KEYS_PER_TASK = 8_000_000


def compute_range_bounds(pilot_keys: np.ndarray, range_count: int) -> np.ndarray:
    """The minimum key (orderings, ranges) of each range, from quantiles of `pilot_keys`."""
    lower_bounds = np.sort(pilot_keys)[:, np.arange(range_count) * pilot_keys.shape[1] // range_count]
    lower_bounds[:, 0] = 0
    return lower_bounds


def sort_ranges[Result](
    rows: Rows,
    compute_keys: KeyFunction,
    lower_bounds: np.ndarray,
    reduce_range: Callable[[int, np.ndarray], Result],
    row_count: int,
) -> list[list[Result]]:
    """For each ordering, return `reduce_range(ordering, sorted_keys)` of each range. A range may be empty."""
    ordering_count, range_count = lower_bounds.shape
    task_count = max(get_worker_count(get_spark(rows)), -(-row_count * ordering_count // KEYS_PER_TASK))
    split_keys = partial(_split_keys, lower_bounds=lower_bounds, task_count=task_count)
    chunks = map_partitions(rows, lambda batches: map(split_keys, compute_keys(batches)), CHUNK_SCHEMA)
    reduce_buckets = partial(_reduce_buckets, reduce_range=reduce_range, range_count=range_count)
    results = dict(chain.from_iterable(collect_partitions(shuffle_rows(chunks, task_count), reduce_buckets)))
    return [
        [results[ordering * range_count + index] for index in range(range_count)] for ordering in range(ordering_count)
    ]


def _split_keys(keys: np.ndarray, lower_bounds: np.ndarray, task_count: int) -> pa.RecordBatch:
    """Split `keys` (orderings, rows) into one chunk for each bucket. The chunks share the buffer of `keys`."""
    positions = np.zeros(lower_bounds.shape, np.int64)
    if lower_bounds.shape[1] > 1:
        keys.sort()
        positions[:] = [ordering.searchsorted(bounds) for ordering, bounds in zip(keys, lower_bounds, strict=True)]
    positions += np.arange(len(keys))[:, None] * keys.shape[1]
    offsets = (np.append(positions, keys.size) * keys.itemsize).astype(np.int32)
    chunks = pa.Array.from_buffers(pa.binary(), lower_bounds.size, [None, pa.py_buffer(offsets), pa.py_buffer(keys)])
    buckets = np.arange(lower_bounds.size, dtype=np.int32)
    return pa.record_batch([buckets % task_count, buckets, chunks], CHUNK_SCHEMA)


def _reduce_buckets[Result](
    batches: Batches, reduce_range: Callable[[int, np.ndarray], Result], range_count: int
) -> list[tuple[int, Result]]:
    chunks, results = defaultdict(list), []
    for batch in batches:
        # Views of the batch: an Arrow scalar would copy its chunk.
        column = batch["keys"].cast(pa.large_binary())
        _, offset_buffer, key_buffer = column.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64)[column.offset :].tolist()
        for index, bucket in enumerate(batch["bucket"].to_pylist()):
            chunks[bucket].append(np.frombuffer(key_buffer[offsets[index] : offsets[index + 1]], np.uint64))
    for bucket, bucket_chunks in chunks.items():
        keys = np.concatenate(bucket_chunks)
        keys.sort()
        results.append((bucket, reduce_range(bucket // range_count, keys)))
    return results
