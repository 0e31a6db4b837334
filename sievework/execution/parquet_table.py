"""A directory of Parquet parts, at any URI that both Spark and pyarrow can reach."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from sievework.execution.arrow_partitions import ArrowPartitions, PartitionReader
from sievework.execution.parallelism import get_worker_count
from sievework.utils.storage_path import StoragePath

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

BATCH_ROWS = 32_768
VALUES_PER_BATCH = 2_000_000
VALUES_PER_PARTITION = 200_000, 20_000_000  # minimum and maximum


class _RowGroup(NamedTuple):
    path: str
    position: int
    row_count: int
    value_count: int  # each element of a list is one value


class ParquetTable(ArrowPartitions):
    """Stored rows. The driver can read them directly; `start_spark` is called only when Spark tasks read them."""

    def __init__(self, directory: StoragePath, start_spark: Callable[[], SparkSession]) -> None:
        self.directory, self._start_spark = directory, start_spark

    @cached_property
    def readers(self) -> Sequence[PartitionReader]:  # type: ignore[override]
        """Row groups in their order, as partitions of about equal size."""
        groups = [group for path, footer in self._footers.items() for group in _list_row_groups(path, footer)]
        total, (minimum, maximum) = sum(group.value_count for group in groups), VALUES_PER_PARTITION
        workers = get_worker_count(self.spark)
        # A multiple of the worker count keeps every worker busy to the end.
        count = (
            workers * math.ceil(total / maximum / workers) if total >= workers * minimum else max(total // minimum, 1)
        )
        partitions: dict[int, list[_RowGroup]] = {}
        offset = 0
        for group in groups:
            partitions.setdefault((offset + group.value_count // 2) * count // total, []).append(group)
            offset += group.value_count
        return [partial(_read_row_groups, self.directory.filesystem, part) for part in partitions.values() or [[]]]

    @cached_property
    def schema(self) -> pa.Schema:
        return pq.read_schema(next(iter(self._footers)), filesystem=self.directory.filesystem)

    @property
    def num_rows(self) -> int:
        return sum(footer.num_rows for footer in self._footers.values())

    def to_spark(self) -> DataFrame:
        from pyspark.sql.pandas.types import from_arrow_schema

        # Giving the schema saves the Spark job that would infer it.
        return self.spark.read.schema(from_arrow_schema(self.schema)).parquet(self.directory.glob_safe_uri)

    def read(self, columns: list[str] | None = None) -> pa.Table:
        return pq.read_table(
            list(self._footers), columns=columns, filesystem=self.directory.filesystem, partitioning=None
        )

    def iterate_batches(
        self, columns: list[str] | None = None, batch_size: int = BATCH_ROWS
    ) -> Iterator[pa.RecordBatch]:
        for path in self._footers:
            with pq.ParquetFile(path, filesystem=self.directory.filesystem) as file:
                yield from file.iter_batches(batch_size, columns=columns)

    def find_local_file(self) -> Path | None:
        """The one file that holds the whole table, if there is such a file on this machine."""
        is_single_file = len(self._footers) == 1 and isinstance(self.directory.filesystem, fs.LocalFileSystem)
        return Path(*self._footers) if is_single_file else None

    def export(self, target: Path) -> None:
        """Copy the table to one local file."""
        if len(self._footers) == 1:
            fs.copy_files(*self._footers, str(target), source_filesystem=self.directory.filesystem)
            return
        with pq.ParquetWriter(target, self.schema, write_statistics=False) as writer:
            for batch in self.iterate_batches():
                writer.write_batch(batch)

    @cached_property
    def _footers(self) -> dict[str, pq.FileMetaData]:
        names = sorted(name for name in self.directory.list_children() if name.startswith("part-"))
        paths = ((self.directory / name).path for name in names)
        return {path: pq.read_metadata(path, filesystem=self.directory.filesystem) for path in paths}


def write_part(directory: StoragePath, schema: pa.Schema, index: int, batches: Iterable[pa.RecordBatch]) -> None:
    """Write partition `index` atomically, so that a retried task leaves one part."""
    with (
        (directory / f"part-{index:06}.parquet").replace() as stream,
        pq.ParquetWriter(stream, schema, write_statistics=False) as writer,  # they cost a third of the time
    ):
        for batch in batches:
            if batch.num_rows:
                writer.write_batch(batch.cast(schema), BATCH_ROWS)


def _list_row_groups(path: str, footer: pq.FileMetaData) -> Iterator[_RowGroup]:
    for position in range(footer.num_row_groups):
        if (group := footer.row_group(position)).num_rows:
            value_count = sum(group.column(column).num_values for column in range(group.num_columns))
            yield _RowGroup(path, position, group.num_rows, value_count)


def _read_row_groups(filesystem: fs.FileSystem, groups: Sequence[_RowGroup]) -> Iterator[pa.RecordBatch]:
    for path, file_groups in groupby(groups, key=lambda group: group.path):
        with pq.ParquetFile(path, filesystem=filesystem) as file:
            for group in file_groups:
                batch_size = min(BATCH_ROWS, max(VALUES_PER_BATCH * group.row_count // group.value_count, 1))
                yield from file.iter_batches(batch_size, row_groups=[group.position], use_threads=False)
