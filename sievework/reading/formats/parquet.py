"""Parquet files: a table, or baskets if one column holds lists."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sievework.errors import InputError
from sievework.reading.io.files import InputFile
from sievework.reading.records import (
    BLOCK_FIELDS,
    Chunk,
    ChunkScan,
    FileDescription,
    RecordBlock,
    validate_column_count,
)
from sievework.reading.schema import describe_field
from sievework.utils import arrow_lists
from sievework.utils.arrow_text import decode_periods, is_list_type, to_field_strings

CHUNK_FIELDS = 2 * BLOCK_FIELDS


def count_rows(file: InputFile) -> int:
    with _open_parquet(file) as parquet:
        return parquet.metadata.num_rows


def describe_file(file: InputFile) -> FileDescription:
    with _open_parquet(file) as parquet:
        fields = [field for field in parquet.schema_arrow if not field.name.startswith("__index_level_")]
        # pandas stores a named index last, where it would be mistaken for the label.
        index_names = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        fields.sort(key=lambda field: field.name not in index_names)
        if not parquet.metadata.num_rows or not fields:
            raise InputError(f"{file.name} is empty: it has no data rows.")
        ordered = [field.name for field in fields if pa.types.is_dictionary(field.type) and field.type.ordered]
        dictionaries = {name: next(parquet.iter_batches(1, columns=[name]))[name].dictionary for name in ordered}
    validate_column_count(len(fields), file.name)
    nested = [field for field in fields if pa.types.is_nested(field.type)]
    if len(nested) > 1 or any(not is_list_type(field.type) for field in nested):
        raise InputError(f"Column {nested[-1].name!r} of {file.name} is nested. Only one list of items is supported.")
    if len({field.name for field in fields}) < len(fields):
        raise InputError(f"{file.name} has duplicate column names, which Parquet readers cannot distinguish.")
    columns = tuple(
        describe_field(field, is_category=pa.types.is_dictionary(field.type), dictionary=dictionaries.get(field.name))
        for field in fields
        if not pa.types.is_nested(field.type)
    )
    scanner = _ParquetScanner(tuple(column.name for column in columns), nested[0].name if nested else None)
    first_block = next(scanner.scan_chunk(file, scanner.list_chunks(file)[0]).blocks, None)
    rows = first_block.fields[: max(20, 20_000 // len(fields))].to_pylist() if first_block else []
    sample = tuple([value or "" for value in row] for row in rows)
    return FileDescription(file, scanner, columns, has_items=bool(nested), has_header=True, sample=sample)


@dataclass(frozen=True)
class _ParquetScanner:
    scalar_columns: tuple[str, ...]
    item_column: str | None

    def list_chunks(self, file: InputFile) -> list[Chunk]:
        starts, field_count = [0], 0
        with _open_parquet(file) as parquet:
            for group in range(parquet.num_row_groups):
                if field_count >= CHUNK_FIELDS:
                    starts, field_count = [*starts, group], 0
                field_count += parquet.metadata.row_group(group).num_rows * parquet.metadata.num_columns
            return list(map(Chunk, starts, [*starts[1:], parquet.num_row_groups], strict=True))

    def scan_chunk(self, file: InputFile, chunk: Chunk) -> ChunkScan:
        with _open_parquet(file) as parquet:
            row_count = sum(parquet.metadata.row_group(group).num_rows for group in range(chunk.start, chunk.stop))
        return ChunkScan(self._iterate_blocks(file, chunk), line_count=0, record_count=row_count)

    def decode_fields(self, fields: pa.StringArray) -> pa.StringArray:
        return fields

    def _iterate_blocks(self, file: InputFile, chunk: Chunk) -> Iterator[RecordBlock]:
        column_count = len(self.scalar_columns) + (self.item_column is not None)
        batch_size = max(1, min(65_536, BLOCK_FIELDS // column_count))
        with _open_parquet(file) as parquet:
            for batch in parquet.iter_batches(batch_size, range(chunk.start, chunk.stop), use_threads=False):
                yield RecordBlock(self._to_field_lists(decode_periods(batch)), np.ones(len(batch), bool))

    def _to_field_lists(self, batch: pa.RecordBatch) -> pa.ListArray:
        arrays = [to_field_strings(batch[name]) for name in self.scalar_columns]
        row_indices = [np.arange(len(batch))] * len(arrays)
        if self.item_column is not None:
            items = batch[self.item_column]
            arrays.append(to_field_strings(items.flatten()))
            row_indices.append(np.repeat(np.arange(len(batch)), pc.list_value_length(items).fill_null(0).to_numpy()))
        parent_indices, values = np.concatenate(row_indices), pa.concat_arrays(arrays)
        values.validate(full=True)
        lengths = np.bincount(parent_indices, minlength=len(batch))
        return arrow_lists.from_lengths(lengths, values.take(np.argsort(parent_indices, kind="stable")))


@contextmanager
def _open_parquet(file: InputFile) -> Iterator[pq.ParquetFile]:
    try:
        with file.open() as stream:
            yield pq.ParquetFile(stream)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{file.name} is truncated or corrupt, and cannot be read as Parquet: {error}") from None
