"""The distinct rows of a data set with their weights (multiplicities), which determine every score."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sievework.dataset import Dataset, Schema, iterate_encoded_batches
from sievework.execution.executor import (
    Batches,
    Broadcast,
    Rows,
    broadcast_value,
    coalesce_partitions,
    collect_if_small,
    collect_partitions,
    collect_table,
    get_spark,
    get_worker_count,
    is_local,
    is_small,
    map_partitions,
    to_spark_frame,
)
from sievework.network.scoring.contingency_tables import BitsetBlock, build_blocks
from sievework.network.variables import NetworkVariables
from sievework.utils.hashing import hash_integers, hash_rows, is_sampled

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

DISTINCT_SCHEMA = pa.schema(
    [
        ("states", pa.binary()),  # one `NetworkVariables.state_dtype` for each variable
        ("weight", pa.int64()),  # the number of rows with these states
        ("sampled", pa.int64()),  # the number of those in the random sample
    ]
)
SAMPLE_ROWS = 25_000
ROW_OVERHEAD_BYTES = 20

type WeightedRows = LocalRows | PartitionedRows


@dataclass(frozen=True)
class LocalRows:
    states: np.ndarray  # (rows, variables)
    weights: np.ndarray
    arity: np.ndarray
    _broadcasts: dict[SparkSession, Broadcast[LocalRows]] = field(default_factory=dict, repr=False)

    @cached_property
    def blocks(self) -> list[BitsetBlock]:
        return build_blocks(self.states, self.weights, self.arity)

    @cached_property
    def checksum(self) -> np.ndarray:
        """Two weighted sums of the rows' hashes, independent of row order and partitioning."""
        cells = self.states.view(np.uint8)
        words = np.pad(cells, ((0, 0), (0, -cells.shape[1] % 8))).view("<u8")
        chunks = np.array_split(words, 1 + words.size // 2**16)  # bounds the temporary arrays
        hashes = np.concatenate([hash_rows(hash_integers(chunk, 0)) for chunk in chunks])
        weights = self.weights.astype(np.uint64)
        return np.array([(hash_integers(hashes, seed) * weights).sum() for seed in (1, 2)])

    @property
    def row_count(self) -> int:
        return int(self.weights.sum())

    def broadcast(self, spark: SparkSession) -> Broadcast[LocalRows]:
        """Broadcast the rows once, however many scorers use them."""
        if spark not in self._broadcasts:
            self._broadcasts[spark] = broadcast_value(self, spark)
        return self._broadcasts[spark]

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalRows, (self.states, self.weights, self.arity)  # the blocks are faster to rebuild than to send


@dataclass(frozen=True)
class PartitionedRows:
    distinct_rows: Rows  # DISTINCT_SCHEMA
    variables: NetworkVariables
    row_count: int
    checksum: np.ndarray

    @property
    def arity(self) -> np.ndarray:
        return self.variables.arity


def compute_fingerprint(rows: WeightedRows) -> str:
    return hashlib.sha256(rows.checksum.tobytes() + rows.arity.tobytes()).hexdigest()[:32]


def estimate_state_bytes(row_count: int, variables: NetworkVariables) -> int:
    return row_count * (len(variables.names) * variables.state_dtype.itemsize + ROW_OVERHEAD_BYTES)


def compute_distinct_rows(dataset: Dataset, variables: NetworkVariables, seed: int, max_bytes: float) -> Rows:
    """The rows in DISTINCT_SCHEMA. They are merged on the driver only if the unmerged rows fit in `max_bytes`."""
    rows = map_partitions(dataset.rows, partial(_encode_batches, dataset.schema, variables, seed), DISTINCT_SCHEMA)
    if is_local(rows) or is_small(estimate_state_bytes(dataset.schema.row_count, variables), max_bytes):
        return _merge_duplicates(collect_table(rows))
    return to_spark_frame(rows).groupBy("states").sum("weight", "sampled").toDF(*DISTINCT_SCHEMA.names)


def load_weighted_rows(
    distinct: Rows, distinct_row_count: int, variables: NetworkVariables, max_bytes: float
) -> tuple[WeightedRows, LocalRows]:
    """All rows, on the driver if they fit in `max_bytes`, and their random sample (all, up to 2 * SAMPLE_ROWS)."""
    distinct = collect_if_small(distinct, estimate_state_bytes(distinct_row_count, variables), max_bytes)
    if is_local(distinct):
        rows, sample = to_local_rows(distinct, variables), to_local_rows(distinct, variables, "sampled")
        return rows, rows if sample.row_count == rows.row_count else sample
    # Each partition sends its tables to the driver, so use as few as keep the workers busy.
    distinct = coalesce_partitions(distinct, get_worker_count(get_spark(distinct)))
    summaries = collect_partitions(distinct, partial(_summarize_partition, variables))
    row_counts, checksums, samples = zip(*summaries, strict=True)
    partitioned = PartitionedRows(distinct, variables, sum(row_counts), np.sum(checksums, axis=0))
    return partitioned, to_local_rows(pa.concat_tables(samples), variables, "sampled")


def to_local_rows(
    distinct: pa.Table | pa.RecordBatch, variables: NetworkVariables, weight_column: str = "weight"
) -> LocalRows:
    weights = distinct[weight_column].to_numpy()
    present = weights > 0
    keys = distinct["states"] if present.all() else distinct["states"].filter(present)
    packed, variable_count = keys.cast(_get_packed_type(variables)), len(variables.names)
    packed = packed.combine_chunks() if isinstance(packed, pa.ChunkedArray) else packed
    cells = np.frombuffer(packed.buffers()[1] or b"", variables.state_dtype)[packed.offset * variable_count :]
    states = cells[: len(packed) * variable_count].reshape(-1, variable_count)
    return LocalRows(states, weights[present], variables.arity)


def _get_packed_type(variables: NetworkVariables) -> pa.DataType:
    return pa.binary(len(variables.names) * variables.state_dtype.itemsize)


def _encode_batches(
    schema: Schema, variables: NetworkVariables, seed: int, batches: Batches
) -> Iterator[pa.RecordBatch]:
    fraction = 1.0 if schema.row_count <= 2 * SAMPLE_ROWS else SAMPLE_ROWS / schema.row_count
    for encoded in iterate_encoded_batches(batches, len(schema.features)):
        states = variables.encode(schema, encoded)
        packed = pa.Array.from_buffers(_get_packed_type(variables), len(states), [None, pa.py_buffer(states)])
        sampled = is_sampled(encoded.row, seed, fraction)
        columns = [packed.cast(pa.binary()), np.ones(len(states), np.int64), sampled.astype(np.int64)]
        yield pa.record_batch(columns, DISTINCT_SCHEMA)


def _merge_duplicates(table: pa.Table) -> pa.Table:
    codes = table["states"].combine_chunks().dictionary_encode()
    sums = [np.bincount(codes.indices, table[name]).astype(np.int64) for name in ("weight", "sampled")]
    return pa.table([codes.dictionary, *sums], DISTINCT_SCHEMA)


def _summarize_partition(variables: NetworkVariables, batches: Batches) -> tuple[int, np.ndarray, pa.Table]:
    """A partition's row count, checksum and sampled rows."""
    row_count, checksum, sample = 0, np.zeros(2, np.uint64), []
    for batch in batches:
        rows = to_local_rows(batch, variables)
        row_count += rows.row_count
        checksum += rows.checksum
        sample.append(batch.filter(batch["sampled"].to_numpy() > 0).cast(DISTINCT_SCHEMA))
    return row_count, checksum, pa.Table.from_batches(sample, DISTINCT_SCHEMA)
