"""The second pass: convert scanned records to rows of RAW_SCHEMA."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.execution.executor import BATCH_ROWS, Batches, Broadcast
from sievework.reading.io.file_distribution import FileResolver
from sievework.reading.passes.record_counting import FileCounts
from sievework.reading.plan import LAST_ITEM, FieldSelection, ReadPlan
from sievework.reading.records import Chunk
from sievework.reading.schema import RAW_SCHEMA
from sievework.utils import arrow_lists


class NumberedChunk(NamedTuple):
    file_index: int
    chunk: Chunk
    first_row: int
    stop_row: int  # the end of its file's rows, excluding trailing empty lines


def number_chunks(file_counts: Sequence[FileCounts], record_counts: Sequence[int]) -> list[NumberedChunk]:
    chunks, stop_row = [], 0
    for file_index, record_count in enumerate(record_counts):
        first_row, stop_row = stop_row, stop_row + record_count
        for chunk, counts in file_counts[file_index].chunk_counts.items():
            chunks.append(NumberedChunk(file_index, chunk, first_row, stop_row))
            first_row += counts.record_count
    return chunks


def read_rows(plan: ReadPlan, resolver: FileResolver, chunks: Sequence[NumberedChunk]) -> Batches:
    for file_index, chunk, first_row, stop_row in chunks:
        selection = plan.selections[file_index]
        description, next_row = selection.description, first_row
        select_fields = _select_items if description.has_items else _select_columns
        for block in description.scanner.scan_chunk(resolver.resolve_file(description.file), chunk).blocks:
            row_numbers = next_row + np.flatnonzero(block.is_valid)
            next_row += len(block.is_valid)
            row_count = int(np.searchsorted(row_numbers, stop_row))
            for start in range(0, row_count, BATCH_ROWS):
                batch_slice = slice(start, min(start + BATCH_ROWS, row_count))
                labels, fields = select_fields(block.fields[batch_slice], selection)
                yield pa.record_batch([row_numbers[batch_slice], labels, fields], schema=RAW_SCHEMA)


def assign_labels(items: tuple[str, ...], labels: Broadcast[pa.DictionaryArray] | None, batches: Batches) -> Batches:
    """Set labels that are not a field of the records: `labels` from a file, or the presence of `items`."""
    for batch in batches:
        if labels is not None:
            batch_labels = _replace_empty_with_null(labels.value.take(batch["row"]).dictionary_decode())
            batch = batch.set_column(1, "label", batch_labels)
        yield _label_by_items(batch, items) if items else batch


def _select_columns(records: pa.ListArray, selection: FieldSelection) -> tuple[pa.Array, pa.ListArray]:
    """The labels and fields of a table's `records`."""
    description, label_index, column_indices = selection

    def take_values(*indices: int) -> pa.Array:
        values = arrow_lists.take_positions(records, list(indices))
        return _replace_empty_with_null(description.scanner.decode_fields(values))

    fields = arrow_lists.from_lengths(np.full(len(records), len(column_indices)), take_values(*column_indices))
    return pa.nulls(len(records), pa.string()) if label_index is None else take_values(label_index), fields


def _select_items(records: pa.ListArray, selection: FieldSelection) -> tuple[pa.Array, pa.ListArray]:
    """The labels and items of basket `records`."""
    description, label_index, _ = selection
    fields = arrow_lists.replace_values(records, description.scanner.decode_fields(records.flatten()))
    is_item = arrow_lists.is_nonempty(fields.values)
    if description.columns:
        is_item &= arrow_lists.get_positions(fields) >= len(description.columns)
    items = arrow_lists.filter_values(fields, is_item)
    if label_index is None:
        return pa.nulls(len(records), pa.string()), items
    if description.columns:
        return _replace_empty_with_null(arrow_lists.take_positions(fields, [label_index])), items
    offsets, is_empty = items.offsets.to_numpy(), arrow_lists.get_lengths(items) == 0
    label_offsets = offsets[1:] - 1 if label_index == LAST_ITEM else offsets[:-1]
    is_item = np.ones(len(items.values), bool)
    is_item[label_offsets[~is_empty]] = False
    return items.values.take(pa.array(label_offsets, mask=is_empty)), arrow_lists.filter_values(items, is_item)


def _label_by_items(batch: pa.RecordBatch, items: tuple[str, ...]) -> pa.RecordBatch:
    """One item X gives the classes "X" and "not X". With several, a basket that contains exactly one is its class."""
    baskets = batch["fields"]
    codes = pc.index_in(baskets.flatten(), pa.array(items)).fill_null(-1).to_numpy()
    has_item = np.array([arrow_lists.count_true(baskets, codes == code) > 0 for code in range(len(items))])
    default_label = f"not {items[0]}" if len(items) == 1 else None
    labels = pa.array([*items, default_label]).take(np.where(has_item.sum(0) == 1, has_item.argmax(0), len(items)))
    return pa.record_batch([batch["row"], labels, arrow_lists.filter_values(baskets, codes < 0)], schema=RAW_SCHEMA)


def _replace_empty_with_null(strings: pa.Array) -> pa.Array:
    is_empty = pc.equal(pc.binary_length(strings), 0)
    return pc.if_else(is_empty, pa.scalar(None, pa.string()), strings) if pc.any(is_empty).as_py() else strings
