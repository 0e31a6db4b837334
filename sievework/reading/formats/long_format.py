"""Long format: rows of (item, optional quantity, key, …) grouped into baskets, in the order of their first rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.execution import executor
from sievework.execution.executor import BATCH_ROWS, Batches, Broadcast, Rows
from sievework.reading.schema import RAW_SCHEMA
from sievework.utils import arrow_lists
from sievework.utils.formatting import truncate_text
from sievework.utils.value_syntax import NOT_POSITIVE

_KEYED_SCHEMA = pa.schema([("row", pa.int64()), ("label", pa.string()), ("item", pa.string()), ("key", pa.string())])


class LongFormat(NamedTuple):
    has_quantity: bool
    key_markers: tuple[tuple[str, ...], ...]  # the missing markers of each key column


class _PartitionBaskets(NamedTuple):
    first_rows: np.ndarray  # one per basket
    keyless_count: int  # rows that belong to no basket
    error: str | None


def group_baskets(rows: Rows, long_format: LongFormat, partition_count: int) -> tuple[Rows, int, int]:
    """The baskets, their count, and the count of rows that were dropped for a missing key."""
    needs_shuffle = not executor.is_local(rows) and partition_count > 1
    keyed_rows = executor.map_partitions(rows, partial(_add_keys, long_format), _KEYED_SCHEMA)
    if needs_shuffle:
        keyed_rows = executor.to_spark_frame(keyed_rows).repartition(partition_count, "key")
    summaries = executor.collect_partitions(keyed_rows, _summarize_partition)
    if errors := [summary.error for summary in summaries if summary.error]:
        raise InputError(min(errors))
    first_rows = np.sort(np.concatenate([summary.first_rows for summary in summaries]))
    broadcast = executor.broadcast_value(first_rows, executor.get_spark(rows))
    baskets = executor.map_partitions(keyed_rows, partial(_build_baskets, broadcast), RAW_SCHEMA)
    if needs_shuffle:
        baskets = executor.to_spark_frame(baskets).orderBy("row")
    return baskets, len(first_rows), sum(summary.keyless_count for summary in summaries)


def describe_grouping(row_count: int, basket_count: int, keyless_count: int, max_share: float) -> tuple[str, ...]:
    """Raises InputError if more than `max_share` of the rows have no key."""
    problem = f"{keyless_count:,} of the {row_count:,} rows have a missing value in reading.basket_columns"
    if keyless_count > max_share * row_count:
        raise InputError(f"{problem}, more than reading.max_rejected_share={max_share:g} allows.")
    note = f"{row_count:,} rows in long format were grouped into {basket_count:,} baskets."
    return (note, f"{problem} and were dropped.") if keyless_count else (note,)


def _add_keys(long_format: LongFormat, batches: Batches) -> Batches:
    for batch in batches:
        fields = batch["fields"]
        items = arrow_lists.take_positions(fields, [0])
        if long_format.has_quantity:
            is_zero = pc.match_substring_regex(arrow_lists.take_positions(fields, [1]), f"^(?:{NOT_POSITIVE})$")
            items = pc.if_else(is_zero.fill_null(False), None, items)
        key_columns = []
        for index, markers in enumerate(long_format.key_markers, 1 + long_format.has_quantity):
            values = arrow_lists.take_positions(fields, [index])
            key_columns.append(pc.if_else(pc.is_in(pc.ascii_lower(values), pa.array(markers)), None, values))
        keys = pc.binary_join_element_wise(*key_columns, "\x1f")  # null if any key column is null
        yield pa.record_batch([batch["row"], batch["label"], items, keys], schema=_KEYED_SCHEMA)


def _group_by_key(table: pa.Table) -> pa.Table:
    table = table.filter(pc.field("key").is_valid()).sort_by("row")
    aggregations = [("row", "min"), ("label", "min"), ("label", "max"), ("item", "list")]
    return table.group_by("key", use_threads=False).aggregate(aggregations).sort_by("row_min")


def _summarize_partition(batches: Batches) -> _PartitionBaskets:
    table = pa.Table.from_batches(batches, _KEYED_SCHEMA)
    baskets, error = _group_by_key(table), None
    if conflicts := baskets.filter(pc.field("label_min") != pc.field("label_max"))[:1].to_pylist():
        key, first, second = (truncate_text(conflicts[0][name]) for name in ("key", "label_min", "label_max"))
        error = f"The basket {key} has the labels {first} and {second}. All rows of a basket need the same label."
    return _PartitionBaskets(baskets["row_min"].to_numpy(), table["key"].null_count, error)


def _build_baskets(first_rows: Broadcast[np.ndarray], batches: Batches) -> Batches:
    for batch in _group_by_key(pa.Table.from_batches(batches, _KEYED_SCHEMA)).to_batches(BATCH_ROWS):
        items = batch["item_list"]
        row_numbers = np.searchsorted(first_rows.value, batch["row_min"].to_numpy())
        fields = arrow_lists.filter_values(items, arrow_lists.is_nonempty(items.flatten()))
        yield pa.record_batch([row_numbers, batch["label_min"], fields], schema=RAW_SCHEMA)
