"""The first pass: count each chunk's records, which numbers the rows and detects malformed input early.

Chunks are scanned in parallel, on the assumption that each begins with a record. If a quoted field of the previous
chunk extends into it, the chunk is scanned again from the first line after that field's record.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.execution.executor import get_worker_count, run_tasks
from sievework.reading.delimited.scanners import MAX_REJECTIONS, BasketScanner
from sievework.reading.io.file_distribution import FileResolver
from sievework.reading.passes.validation import validate_not_truncated, validate_rejected_share
from sievework.reading.plan import ReadPlan
from sievework.reading.records import Chunk, FileDescription, RecordBlock, Rejection, Scanner
from sievework.reading.schema import REJECTED_SCHEMA
from sievework.utils import arrow_lists

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CHUNKS_PER_TASK = 8


class FileChunk(NamedTuple):
    file_index: int
    chunk: Chunk


@dataclass
class ChunkCounts:
    line_count: int
    overrun_lines: int
    record_count: int = 0
    rejected_count: int = 0
    trailing_empty_count: int = 0  # empty baskets at the end of the chunk
    rejections: list[Rejection] = field(default_factory=list)
    label_items: set[str] = field(default_factory=set)  # those of `ReadPlan.label_items` that occur


class FileCounts(NamedTuple):
    chunk_counts: dict[Chunk, ChunkCounts]
    record_count: int
    rejected_count: int
    trailing_empty_count: int
    rejected_rows: pa.Table


def count_records(plan: ReadPlan, resolver: FileResolver, spark: SparkSession | None) -> list[FileCounts]:
    descriptions = [selection.description for selection in plan.selections]
    chunks = [
        FileChunk(index, chunk)
        for index, description in enumerate(descriptions)
        for chunk in description.scanner.list_chunks(description.file)
    ]
    counts: dict[FileChunk, ChunkCounts] = {}
    while pending := [chunk for chunk in chunks if chunk not in counts]:
        for task_counts in run_tasks(partial(_count_chunks, plan, resolver), split_into_tasks(pending, spark), spark):
            counts |= task_counts
        for index in range(1, len(chunks)):
            previous, (file_index, chunk) = chunks[index - 1], chunks[index]
            if previous.file_index == file_index and previous in counts:
                chunks[index] = FileChunk(file_index, chunk._replace(skip_lines=counts[previous].overrun_lines))
    file_counts = [
        _merge_counts(description, {key.chunk: counts[key] for key in chunks if key.file_index == index}, plan)
        for index, description in enumerate(descriptions)
    ]
    present_items = {item for chunk in chunks for item in counts[chunk].label_items}
    if absent := [item for item in plan.label_items if item not in present_items]:
        raise InputError(f"No basket of {plan.files[0].name} has the item {absent[0]!r}, so it cannot be the label.")
    return file_counts


def split_into_tasks[Element](chunks: Sequence[Element], spark: SparkSession | None) -> list[Sequence[Element]]:
    """Split `chunks` into runs of at most CHUNKS_PER_TASK, with an equal number of runs per worker."""
    worker_count = get_worker_count(spark)
    count = min(len(chunks), worker_count * -(-len(chunks) // (worker_count * CHUNKS_PER_TASK)))
    return [chunks[len(chunks) * index // count : len(chunks) * (index + 1) // count] for index in range(count)]


def _count_chunks(plan: ReadPlan, resolver: FileResolver, chunks: Sequence[FileChunk]) -> dict[FileChunk, ChunkCounts]:
    return {chunk: _count_chunk(plan, resolver, *chunk) for chunk in chunks}


def _count_chunk(plan: ReadPlan, resolver: FileResolver, file_index: int, chunk: Chunk) -> ChunkCounts:
    description, _, column_indices = plan.selections[file_index]
    scanner = description.scanner
    scan = scanner.scan_chunk(resolver.resolve_file(description.file), chunk)
    counts = ChunkCounts(scan.line_count, scan.overrun_lines)
    if scan.record_count is not None and not plan.label_items:
        return replace(counts, record_count=scan.record_count)
    for block in scan.blocks:
        fields = block.fields
        counts.record_count += len(block.is_valid)
        counts.rejected_count += len(block.is_valid) - len(fields)
        counts.rejections += block.rejections[: MAX_REJECTIONS - len(counts.rejections)]
        if isinstance(scanner, BasketScanner):
            counts.trailing_empty_count = _count_trailing_empty(block, scanner, counts.trailing_empty_count)
        if unseen_items := set(plan.label_items) - counts.label_items:
            items = arrow_lists.take_positions(fields, [column_indices[0]]) if plan.long_format else fields.flatten()
            counts.label_items |= unseen_items.intersection(scanner.decode_fields(pc.unique(items)).to_pylist())
    return counts


def _count_trailing_empty(block: RecordBlock, scanner: Scanner, previous_count: int) -> int:
    """Count the empty baskets at the end of `block`. If all are empty, they extend the `previous_count` before it."""
    if block.is_valid[-1] and any(scanner.decode_fields(block.fields[-1].values).to_pylist()):
        return 0
    is_item = arrow_lists.is_nonempty(scanner.decode_fields(block.fields.flatten()))
    is_empty = block.is_valid.copy()
    is_empty[block.is_valid] = arrow_lists.count_true(block.fields, is_item) == 0
    return previous_count + len(is_empty) if is_empty.all() else int(np.argmin(is_empty[::-1]))


def _merge_counts(description: FileDescription, chunk_counts: dict[Chunk, ChunkCounts], plan: ReadPlan) -> FileCounts:
    """Total and validate the counts of one file, and convert line numbers to one-based lines of the file."""
    rejections: list[Rejection] = []
    line_count = record_count = rejected_count = empty_count = 0
    for counts in chunk_counts.values():
        rejections += [rejection._replace(line=line_count + rejection.line + 1) for rejection in counts.rejections]
        line_count += counts.line_count
        record_count += counts.record_count
        rejected_count += counts.rejected_count
        is_all_empty = counts.trailing_empty_count == counts.record_count
        empty_count = counts.trailing_empty_count + (empty_count if is_all_empty else 0)
    if record_count == empty_count:
        raise InputError(f"{description.file.name} is empty: it has no data rows.")
    validate_not_truncated(description, rejections, line_count)
    validate_rejected_share(description, rejections, rejected_count, record_count, plan.max_rejected_share)
    rows = [{"file": description.file.name, **rejection._asdict()} for rejection in rejections[:MAX_REJECTIONS]]
    rejected_rows = pa.Table.from_pylist(rows, REJECTED_SCHEMA)
    return FileCounts(chunk_counts, record_count, rejected_count, empty_count, rejected_rows)
