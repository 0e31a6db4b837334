"""The part files that Spark writes for one data set, and the `key=value` directories that partition them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from sievework.errors import InputError
from sievework.reading.delimited.scanners import LineScanner
from sievework.reading.formats import parquet
from sievework.reading.io.line_reader import HEAD_BYTES, read_lines
from sievework.reading.io.staging import StagedFile
from sievework.reading.options import CONVENTIONAL_LABEL_NAMES
from sievework.reading.records import DerivedScanner, FileDescription, Scanner
from sievework.reading.schema import SourceColumn
from sievework.utils import arrow_lists

_MIN_HEAD_BYTES = 1 << 16


def describe_parts(
    parts: Sequence[StagedFile], describe: Callable[[StagedFile, pa.StringArray | None], FileDescription]
) -> list[tuple[StagedFile, FileDescription]]:
    """Describe the parts that have rows. Text parts are described together, since each may have only a few rows."""
    if parts[0].format != "text" or parts[0].dataset_name is None:
        nonempty = [part for part in parts if part.format != "parquet" or parquet.count_rows(part.file)]
        return [(part, describe(part, None)) for part in nonempty or parts[:1]]
    head_bytes = max(_MIN_HEAD_BYTES, HEAD_BYTES // len(parts))
    heads = [(part, head) for part in parts if len(head := read_lines(part.file, 0, head_bytes))]
    if not heads:
        raise InputError(f"{parts[0].dataset_name} is empty: its part files have no rows.")
    largest, main_head = max(heads, key=lambda pair: pair[0].file.size)
    has_common_line = all(head[0] == main_head[0] for _, head in heads)
    others = [head[int(has_common_line) :] for part, head in heads if part is not largest]
    renamed = replace(largest, file=replace(largest.file, name=largest.dataset_name or ""))
    shared = describe(renamed, pa.concat_arrays([main_head, *others]))
    header_count = shared.scanner.skip_lines if isinstance(shared.scanner, LineScanner) else 0
    heads = [(part, head) for part, head in heads if len(head) > header_count]
    if all(head[:header_count] == main_head[:header_count] for _, head in heads):
        return [(part, replace(shared, file=part.file)) for part, _ in heads]
    return [(part, describe(part, None)) for part, _ in heads]


def add_partition_columns(description: FileDescription, part: StagedFile) -> FileDescription:
    """Append a column for each key, as Spark does, unless the file itself has that column."""
    if not (values_by_key := {key: value for key, value in part.partition if key not in description.names}):
        return description
    index, values = len(description.columns), list(values_by_key.values())
    targets = [index + offset for offset, key in enumerate(values_by_key) if key.lower() in CONVENTIONAL_LABEL_NAMES]
    return replace(
        description,
        scanner=append_constants(description, values),
        columns=(*description.columns, *(SourceColumn(name=key) for key in values_by_key)),
        targets=description.targets or (() if description.has_header else tuple(targets)),
        sample=tuple([*fields[:index], *values, *fields[index:]] for fields in description.sample),
    )


def append_constants(description: FileDescription, values: list[str]) -> Scanner:
    """A scanner whose records have `values` after the file's columns."""
    scanner = description.scanner
    return DerivedScanner(scanner, partial(_insert_values, scanner, len(description.columns), values))


def _insert_values(scanner: Scanner, index: int, values: list[str], fields: pa.ListArray) -> pa.ListArray:
    """Insert `values` at `index` of every record. A basket's items follow them."""
    fields = arrow_lists.replace_values(fields, scanner.decode_fields(fields.flatten()))
    is_column = arrow_lists.get_positions(fields) < index
    columns, items = (arrow_lists.filter_values(fields, mask) for mask in (is_column, ~is_column))
    return arrow_lists.concatenate_rows(columns, pa.repeat(values, len(fields)), items)
