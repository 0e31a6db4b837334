"""One interface that runs the algorithms' tasks in this process or on Spark.

A stage is a plan of a few large tasks, a pure function that runs one task, and a merge. `Rows` are an Arrow table in
this process, and `ArrowPartitions` or a Spark DataFrame on Spark; a task function receives Arrow batches in every case.
Bind a task's parameters with `functools.partial`, and pass large ones through `broadcast_value`.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain
from typing import TYPE_CHECKING, TypeIs, cast

import numpy as np
import pyarrow as pa

from sievework.execution.arrow_partitions import ArrowPartitions
from sievework.execution.caching import cache_frame
from sievework.execution.parallelism import get_worker_count
from sievework.execution.parquet_table import BATCH_ROWS, ParquetTable, write_part
from sievework.execution.task_errors import unwrap_task_errors
from sievework.utils.storage_path import StoragePath

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

type Rows = pa.Table | ArrowPartitions | DataFrame
type Batches = Iterator[pa.RecordBatch]

# Up to this size, processing on the driver is faster than starting Spark tasks.
SMALL_BYTES = 32_000_000


@dataclass(frozen=True)
class Executor:
    """Where a step runs its tasks and keeps the rows that it reads again. The default is this process."""

    start_spark: Callable[[], SparkSession] | None = None
    store_rows: Callable[[Rows], Rows] | None = None  # the assets write Parquet here

    @classmethod
    def from_spark(cls, spark: SparkSession | None) -> Executor:
        return cls() if spark is None else cls(lambda: spark)

    @property
    def spark(self) -> SparkSession | None:
        return self.start_spark() if self.start_spark else None

    def persist(self, rows: Rows) -> Rows:
        """Compute lazy `rows` now and keep them, so that they can be counted or read again cheaply."""
        if self.store_rows:
            return self.store_rows(rows)
        if isinstance(rows, pa.Table):
            return rows
        with unwrap_task_errors():
            return cache_frame(to_spark_frame(rows))


@dataclass(frozen=True)
class Broadcast[Value]:
    """A value that tasks read. On Spark, PySpark's class of this name sends it to each worker once for all jobs."""

    value: Value


def broadcast_value[Value](value: Value, spark: SparkSession | None) -> Broadcast[Value]:
    return Broadcast(value) if spark is None else cast("Broadcast[Value]", spark.sparkContext.broadcast(value))


def is_local(rows: Rows) -> TypeIs[pa.Table]:
    return isinstance(rows, pa.Table)


def estimate_bytes(row_count: int, column_count: int, item_count: int = 0) -> int:
    """The size of rows with `column_count` 64-bit values each, and `item_count` item ids in total."""
    return 8 * row_count * column_count + 4 * item_count


def is_small(byte_count: float, max_bytes: float = SMALL_BYTES) -> bool:
    """Whether data of `byte_count` bytes is processed on the driver."""
    return byte_count <= max_bytes


def get_spark(rows: Rows) -> SparkSession | None:
    if isinstance(rows, pa.Table):
        return None
    return rows.spark if isinstance(rows, ArrowPartitions) else rows.sparkSession


def get_arrow_schema(rows: Rows) -> pa.Schema:
    if isinstance(rows, pa.Table | ArrowPartitions):
        return rows.schema
    from pyspark.sql.pandas.types import to_arrow_schema

    return to_arrow_schema(rows.schema, timezone=rows.sparkSession.conf.get("spark.sql.session.timeZone"))


def to_spark_frame(rows: Rows, spark: SparkSession | None = None) -> DataFrame:
    """`rows` for Spark's own operators. `spark` is needed only if they are local."""
    if isinstance(rows, pa.Table):
        assert spark is not None
        return spark.createDataFrame(rows)
    return rows.to_spark() if isinstance(rows, ArrowPartitions) else rows


@unwrap_task_errors()
def run_tasks[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], spark: SparkSession | None
) -> list[Result]:
    """The result of each task, in order. On Spark each task is one Spark task."""
    if spark is None or not tasks:
        return [function(task) for task in tasks]
    return spark.sparkContext.parallelize(tasks, len(tasks)).map(function).collect()


def generate_rows[Task](
    function: Callable[[Task], Iterable[pa.RecordBatch]],
    tasks: Sequence[Task],
    schema: pa.Schema,
    spark: SparkSession | None,
) -> Rows:
    """The rows that the tasks yield, in task order. On Spark they are lazy, and stay with the executors."""
    if spark is None:
        return pa.Table.from_batches((batch for task in tasks for batch in function(task)), schema)
    return ArrowPartitions([partial(function, task) for task in tasks], schema, lambda: spark)


def map_partitions(rows: Rows, function: Callable[[Batches], Iterable[pa.RecordBatch]], schema: pa.Schema) -> Rows:
    """New rows from each partition's batches. On Spark they are lazy."""
    if isinstance(rows, pa.Table):
        return pa.Table.from_batches(function(iterate_batches(rows)), schema)
    if isinstance(rows, ArrowPartitions):
        return generate_rows(lambda read: function(iter(read())), rows.readers, schema, rows.spark)
    from pyspark.sql.pandas.types import from_arrow_schema

    return rows.mapInArrow(lambda batches: iter(function(iter(batches))), from_arrow_schema(schema))


def coalesce_partitions(rows: Rows, max_count: int) -> Rows:
    """The same rows in at most `max_count` partitions, without a shuffle."""
    if not isinstance(rows, ArrowPartitions):
        return rows if isinstance(rows, pa.Table) else rows.coalesce(max_count)
    groups = list(batched(rows.readers, -(-len(rows.readers) // max_count), strict=False))
    return generate_rows(lambda group: chain.from_iterable(read() for read in group), groups, rows.schema, rows.spark)


def shuffle_rows(rows: Rows, task_count: int, sort_column: str | None = None) -> Rows:
    """Move each row to the partition in its column "task". Local rows remain one partition.

    Spark converts every value of a row, so pack many values into a few binary ones first.
    """
    if isinstance(rows, pa.Table):
        return rows.sort_by(sort_column) if sort_column else rows
    shuffled = to_spark_frame(rows).repartitionById(task_count, "task")
    return shuffled.sortWithinPartitions(sort_column) if sort_column else shuffled


def select_columns(rows: Rows, columns: list[str]) -> Rows:
    if not isinstance(rows, ArrowPartitions):
        return rows.select(columns)
    schema = pa.schema([rows.schema.field(column) for column in columns])
    return map_partitions(rows, lambda batches: (batch.select(columns) for batch in batches), schema)


@unwrap_task_errors()
def collect_partitions[Result](rows: Rows, function: Callable[[Batches], Result]) -> list[Result]:
    """One small result for each partition, in partition order. A partition may have no batches."""
    if isinstance(rows, pa.Table):
        return [function(iterate_batches(rows))]
    if isinstance(rows, ArrowPartitions):
        return _run_per_partition(rows, lambda _, batches: function(batches))

    def pickle_result(batches: Iterable[pa.RecordBatch]) -> Batches:
        yield pa.record_batch({"result": pa.array([pickle.dumps(function(iter(batches)))], pa.binary())})

    return [pickle.loads(row.result) for row in rows.mapInArrow(pickle_result, "result binary").collect()]


def distribute_table(table: pa.Table, spark: SparkSession | None) -> Rows:
    if spark is None:
        return table
    # Pickling a slice would send its whole parent buffer, so `take` copies each part.
    parts = np.array_split(np.arange(table.num_rows), get_worker_count(spark))
    broadcasts = [broadcast_value(table.take(part), spark) for part in parts]
    return generate_rows(lambda part: iterate_batches(part.value), broadcasts, table.schema, spark)


@unwrap_task_errors()
def collect_table(rows: Rows, columns: list[str] | None = None) -> pa.Table:
    """Bring rows to the driver. The caller knows that they are under a stated size."""
    if isinstance(rows, ParquetTable):
        return rows.read(columns)
    rows = rows if columns is None else select_columns(rows, columns)
    if isinstance(rows, ArrowPartitions):
        return pa.Table.from_batches(chain.from_iterable(collect_partitions(rows, list)), rows.schema)
    return rows if isinstance(rows, pa.Table) else rows.toArrow()


def collect_if_small(
    rows: Rows, byte_count: float, max_bytes: float = SMALL_BYTES, columns: list[str] | None = None
) -> Rows:
    """`rows` on the driver if their estimated `byte_count` is small, and otherwise where they are."""
    if is_small(byte_count, max_bytes):
        return collect_table(rows, columns)
    return rows if columns is None else select_columns(rows, columns)


def iterate_batches(rows: Rows) -> Batches:
    """The rows on the driver, in order. Only a stored table is streamed; other distributed rows are collected."""
    return (
        rows.iterate_batches() if isinstance(rows, ParquetTable) else iter(collect_table(rows).to_batches(BATCH_ROWS))
    )


def take_first_rows(rows: Rows, row_count: int, columns: list[str] | None = None) -> pa.Table:
    if isinstance(rows, pa.Table):
        return collect_table(rows, columns).slice(0, row_count)
    if not isinstance(rows, ParquetTable):
        return collect_table(to_spark_frame(rows).limit(row_count), columns)
    batches = []
    for batch in rows.iterate_batches(columns, max(row_count, 1)):
        batches.append(batch)
        if sum(map(len, batches)) >= row_count:
            break
    return pa.Table.from_batches(batches, collect_table(rows.schema.empty_table(), columns).schema).slice(0, row_count)


def count_rows(rows: Rows) -> int:
    """Free for a local or stored table; other rows are computed."""
    return rows.num_rows if isinstance(rows, pa.Table | ParquetTable) else to_spark_frame(rows).count()


@unwrap_task_errors()
def write_parquet(rows: Rows, directory: StoragePath, start_spark: Callable[[], SparkSession]) -> ParquetTable:
    """Write `rows` into the new `directory`, one part for each partition."""
    directory.create_directory()
    if isinstance(rows, pa.Table):
        write_part(directory, rows.schema, 0, rows.combine_chunks().to_batches())
    elif isinstance(rows, ArrowPartitions):
        _run_per_partition(rows, partial(write_part, directory, rows.schema))
    else:
        rows.write.mode("append").parquet(directory.uri)
    return ParquetTable(directory, start_spark)


def _run_per_partition[Result](rows: ArrowPartitions, function: Callable[[int, Batches], Result]) -> list[Result]:
    readers = rows.readers
    return run_tasks(lambda index: function(index, iter(readers[index]())), range(len(readers)), rows.spark)
