"""The types that all formats share: a file's description, its chunks, and the scanner that parses them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from sievework.errors import InputError
from sievework.reading.io.files import InputFile
from sievework.reading.schema import SourceColumn

MAX_COLUMNS = 20_000
BLOCK_FIELDS = 2_000_000


def validate_column_count(count: int, file_name: str, remedy: str = "") -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"{file_name} has {count:,} columns, past the limit of {MAX_COLUMNS:,}. {remedy}".strip())


def build_weights_error(file: InputFile, location: str) -> InputError:
    return InputError(
        f"{file.name} has instance weights ({location}), which Sievework does not apply. "
        "To count each row once, specify --set reading.ignore_weights=true."
    )


class Chunk(NamedTuple):
    """A range of a file's bytes, or of its row groups."""

    start: int
    stop: int
    skip_lines: int = 0  # leading lines that belong to the header or to the last record of the previous chunk


class Rejection(NamedTuple):
    line: int  # zero-based, within the chunk
    reason: str
    text: str
    line_count: int = 1


class RecordBlock(NamedTuple):
    """Consecutive parsed records."""

    fields: pa.ListArray  # of the valid records only
    is_valid: np.ndarray  # one flag per record
    rejections: tuple[Rejection, ...] = ()  # limited to the first MAX_REJECTIONS


class ChunkScan(NamedTuple):
    blocks: Iterator[RecordBlock]
    line_count: int
    overrun_lines: int = 0  # lines of the next chunk that this chunk consumed
    record_count: int | None = None  # if the file's metadata states it, and no record can be rejected


class Scanner(Protocol):
    def list_chunks(self, file: InputFile) -> list[Chunk]: ...

    def scan_chunk(self, file: InputFile, chunk: Chunk) -> ChunkScan: ...

    def decode_fields(self, fields: pa.StringArray) -> pa.StringArray:
        """Trim and unquote scanned fields. This is separate from scanning because counting does not need it."""


@dataclass(frozen=True)
class DerivedScanner:
    """Converts the valid records of another scanner, into fields that need no decoding."""

    scanner: Scanner
    convert_fields: Callable[[pa.ListArray], pa.ListArray]

    def list_chunks(self, file: InputFile) -> list[Chunk]:
        return self.scanner.list_chunks(file)

    def scan_chunk(self, file: InputFile, chunk: Chunk) -> ChunkScan:
        scan = self.scanner.scan_chunk(file, chunk)
        return scan._replace(blocks=(block._replace(fields=self.convert_fields(block.fields)) for block in scan.blocks))

    def decode_fields(self, fields: pa.StringArray) -> pa.StringArray:
        return fields


@dataclass(frozen=True)
class FileDescription:
    """The result of format detection for one file."""

    file: InputFile
    scanner: Scanner
    columns: tuple[SourceColumn, ...]  # the leading fields of every record; an unknown name is ""
    has_items: bool = False  # the fields after `columns` are a basket's items
    has_header: bool = False  # the file itself names its columns
    targets: tuple[int, ...] = ()  # indices of the columns that the source declares as labels
    aliases: tuple[tuple[str, ...], ...] = ()  # names from additional header rows
    sample: tuple[list[str], ...] = ()  # the fields of some records
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()  # decisions that the user should verify

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]
