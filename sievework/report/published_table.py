"""One Parquet file of a results directory, with the content that it had when it was opened."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sievework.errors import InputError

MAX_PRELOADED_BYTES = 1_000_000
_VALUES_PER_BATCH = 200_000


class PublishedTable:
    """A small file is read at once, and a large one is kept open, so that both outlast a later run.

    It is not mapped into memory, because reading a mapped file that was truncated kills the process with SIGBUS.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        file = pa.OSFile(str(path))
        self._source = file.read_buffer() if file.size() <= MAX_PRELOADED_BYTES else file
        self._signature = self._get_signature()

    def __getstate__(self) -> dict[str, Any]:
        """An open file cannot be pickled, so its content is."""
        with self._open():
            source = self._source
            content = source if isinstance(source, pa.Buffer) else pa.py_buffer(source.read_at(source.size(), 0))
        return {"path": self.path, "_source": content, "_signature": None}

    def read_schema(self) -> pa.Schema:
        with self._open() as file:
            return file.schema_arrow

    def read(self) -> pa.Table:
        with self._open() as file:
            table = file.read()
            _validate_row_count(file, table.num_rows)
        return table

    def iterate_batches(self) -> Iterator[pa.RecordBatch]:
        row_count = 0
        with self._open() as file:
            for batch in file.iter_batches(max(_VALUES_PER_BATCH // len(file.schema_arrow), 1)):
                row_count += len(batch)
                yield batch
            _validate_row_count(file, row_count)

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            yield pq.ParquetFile(self._source)
        except (pa.ArrowInvalid, OSError) as error:
            self._validate_unchanged()
            raise InputError(f"{self.path} is damaged ({str(error).strip()}). Run the data set again.") from None
        self._validate_unchanged()

    def _validate_unchanged(self) -> None:
        if self._get_signature() != self._signature:
            raise InputError(f"{self.path} was overwritten after the results were loaded. Load them again.")

    def _get_signature(self) -> tuple[int, int] | None:
        if isinstance(self._source, pa.Buffer):
            return None
        status = os.fstat(self._source.fileno())
        return status.st_size, status.st_mtime_ns


def _validate_row_count(file: pq.ParquetFile, row_count: int) -> None:
    if row_count != file.metadata.num_rows:
        raise pa.ArrowInvalid(f"{row_count:,} of its {file.metadata.num_rows:,} rows can be read")
