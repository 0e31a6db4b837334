"""Distributed rows that Python tasks produce themselves, without passing through the JVM.

Between two Python operators Spark converts every Arrow batch to JVM rows and back, which costs more than most of our
operators do. `ArrowPartitions` holds one reader function per partition, so consecutive operators run in one Spark task.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

type PartitionReader = Callable[[], Iterable[pa.RecordBatch]]


class ArrowPartitions:
    """Lazy rows: each use calls the readers again, one Spark task per reader."""

    def __init__(
        self, readers: Sequence[PartitionReader], schema: pa.Schema, start_spark: Callable[[], SparkSession]
    ) -> None:
        self.readers = readers or [tuple]  # at least one, in row order
        self.schema = schema
        self._start_spark = start_spark

    @property
    def spark(self) -> SparkSession:
        return self._start_spark()

    def to_spark(self) -> DataFrame:
        """The same rows for Spark's own operators, such as a shuffle or SQL."""
        from pyspark.sql.pandas.types import from_arrow_schema

        readers = self.readers

        def read_partitions(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                for index in batch["id"].to_pylist():
                    yield from readers[index]()

        indices = self.spark.range(0, len(readers), numPartitions=len(readers))
        return indices.mapInArrow(read_partitions, from_arrow_schema(self.schema))
