"""A local or a Spark frame behind one interface, with numbered rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sievework.errors import InputError
from sievework.execution.executor import Batches, Executor, Rows, collect_partitions, is_local, map_partitions
from sievework.frames.column_types import get_spark_schema, validate_column_types
from sievework.frames.conversion import is_spark_frame, validate_unique_names
from sievework.frames.labels import attach_label, find_label_column, is_column_name
from sievework.reading.schema import RAW_SCHEMA
from sievework.utils.arrow_text import is_list_type, to_field_strings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Frame:
    rows: Rows  # in a fixed order; on Spark its columns are renamed
    schema: pa.Schema  # with the user's names, the label's included
    label_name: str | None
    offsets: list[int]  # the first row of each partition, and the row count

    @property
    def row_count(self) -> int:
        return self.offsets[-1]

    @property
    def features(self) -> list[pa.Field]:
        return [field for field in self.schema if field.name != self.label_name]

    @property
    def list_column(self) -> str | None:
        return next((field.name for field in self.features if is_list_type(field.type)), None)

    def to_raw_rows(self, to_fields: Callable[[dict[str, pa.Array]], pa.Array], field_type: pa.DataType) -> Rows:
        """`to_fields` converts a batch's feature columns, by name, to the column `fields`."""
        schema = RAW_SCHEMA.set(2, pa.field("fields", field_type))
        # Tasks receive these, and not the frame.
        names = self.schema.names
        label_name = self.label_name
        offsets = self.offsets
        is_distributed = not is_local(self.rows)

        def convert_batches(batches: Batches) -> Batches:
            partition = _get_partition_index() if is_distributed else 0
            first_row = offsets[partition]
            for batch in batches:
                columns = dict(zip(names, batch.columns, strict=True))
                labels = pa.nulls(len(batch), pa.string()) if label_name is None else columns.pop(label_name)
                row = np.arange(first_row, first_row + len(batch))
                yield pa.record_batch([row, to_field_strings(labels), to_fields(columns)], schema)
                first_row += len(batch)
            if first_row != offsets[partition + 1]:
                raise InputError("The Spark frame gave other rows when it was recomputed. Write it to storage first.")

        return map_partitions(self.rows, convert_batches, schema)


def open_frame(data: Any, label: Any, executor: Executor) -> Frame:
    if is_spark_frame(data):
        return _open_spark_frame(data, label, executor)
    table, label_name = attach_label(data, label)
    validate_column_types(table.schema)
    return Frame(table.combine_chunks(), table.schema, label_name, [0, table.num_rows])


def _open_spark_frame(frame: DataFrame, label: Any, executor: Executor) -> Frame:
    if label is not None and not is_column_name(label):
        raise InputError("The rows of a Spark frame have no fixed order, so label must be the name of its column.")
    validate_unique_names(names := frame.columns)
    label_name = None if label is None else find_label_column(label, names)
    validate_column_types(schema := get_spark_schema(frame))
    # Persisting fixes the partitions and their order. Spark would parse a dot or a backtick in a column name.
    rows = executor.persist(frame.toDF(*(f"column_{position}" for position in range(len(names)))))
    row_counts = collect_partitions(rows, lambda batches: sum(map(len, batches)))
    return Frame(rows, schema, label_name, np.cumsum([0, *row_counts]).tolist())


def _get_partition_index() -> int:
    from pyspark import TaskContext

    context = TaskContext.get()
    assert context is not None
    return context.partitionId()
