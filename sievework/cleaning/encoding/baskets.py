"""Converts raw baskets to transactions, encoded rows and typed rows."""

import numpy as np
import pyarrow as pa

from sievework.cleaning.encoding.rows import (
    build_encoded_batches,
    build_typed_schema,
    decode_label,
    list_target_fields,
    parse_targets,
)
from sievework.cleaning.features import sort_naturally
from sievework.cleaning.inference.labels import LabelEncoding, select_labeled_rows
from sievework.cleaning.parsing.normalization import describe_variants, find_variants, select_missing_markers
from sievework.cleaning.parsing.value_counts import StringLookup, ValueCounts, to_string_array
from sievework.dataset import ENCODED_SCHEMA, TRANSACTION_SCHEMA, Feature
from sievework.errors import InputError
from sievework.execution.executor import Batches, Rows, collect_partitions, get_arrow_schema, map_partitions
from sievework.reading.schema import SourceColumn, SourceLayout
from sievework.settings.cleaning import CleaningSettings
from sievework.utils import arrow_lists
from sievework.utils.formatting import quote_examples
from sievework.utils.unique_names import deduplicate_names

MAX_ITEMS = 1_000_000


def collect_item_names(
    raw_rows: Rows, layout: SourceLayout, label: LabelEncoding | None, settings: CleaningSettings
) -> tuple[list[str], dict[str, str], tuple[str, ...]]:
    """The item names in the order of their ids, the item name of each spelling variant, and notes on both."""
    if layout.items is not None:
        return list(layout.items), {}, ()

    def count_partition(batches: Batches) -> ValueCounts:
        counts = ValueCounts(MAX_ITEMS)
        for batch in batches:
            counts.add(select_labeled_rows(batch, label)[0]["fields"].flatten())
        return counts

    merged, *others = collect_partitions(raw_rows, count_partition)
    for other in others:
        merged.merge(other)
    if merged.overflowed:
        raise InputError(
            f"The baskets hold more than {MAX_ITEMS:,} different items. If the file is a table, give --format table."
        )
    column = SourceColumn(name="")
    markers = select_missing_markers(column, merged.counts, settings)
    counts = {item: count for item, count in merged.counts.items() if item.lower() not in markers}
    if not counts:
        raise InputError("Every basket is empty.")
    variants = find_variants(column, counts, settings)
    notes = describe_variants(variants)
    if missing := sorted(merged.counts.keys() - counts.keys()):
        notes.append(f"{quote_examples(missing)} means missing, and is not an item.")
    return sort_naturally(counts.keys() - variants.keys()), variants, tuple(notes)


def encode_baskets(raw_rows: Rows, label: LabelEncoding | None, names: list[str], variants: dict[str, str]) -> Rows:
    """Rows in TRANSACTION_SCHEMA, with the column of a numeric target."""
    schema = pa.schema([*TRANSACTION_SCHEMA, *list_target_fields(label)])
    item_count = len(names)
    look_up_ids = None
    if get_arrow_schema(raw_rows).field("fields").type.value_type == pa.string():
        ids = {name: index for index, name in enumerate(names)}
        look_up_ids = StringLookup(ids | {variant: ids[name] for variant, name in variants.items()}, pa.int64())

    def convert_batches(batches: Batches) -> Batches:
        for batch in batches:
            rows, class_indices = select_labeled_rows(batch, label)
            baskets = _encode_items(rows["fields"], look_up_ids, item_count) if look_up_ids else rows["fields"]
            yield pa.record_batch([rows["row"], class_indices, baskets, *parse_targets(rows, label)], schema=schema)

    return map_partitions(raw_rows, convert_batches, schema)


def _encode_items(baskets: pa.ListArray, look_up_ids: StringLookup, item_count: int) -> pa.ListArray:
    items = look_up_ids(baskets.flatten()).fill_null(-1).to_numpy()
    # One sort of (row, item) keys orders every basket and makes repeated items adjacent.
    keys = np.sort((arrow_lists.get_parent_indices(baskets) * np.int64(item_count) + items)[items >= 0])
    row_indices, items = np.divmod(keys[np.diff(keys, prepend=-1) > 0], item_count)
    return arrow_lists.from_lengths(np.bincount(row_indices, minlength=len(baskets)), items.astype(np.int32))


def build_presence_features(
    names: list[str], counts: np.ndarray, row_count: int, label: LabelEncoding | None, limit: int
) -> dict[int, Feature]:
    """A binary feature, keyed by item id, for the `limit` most frequent items that are not in every basket."""
    by_count = np.argsort(-counts, kind="stable")
    items = sorted(by_count[counts[by_count] < row_count][:limit].tolist())
    reserved = [label.name] if label else []
    feature_names = deduplicate_names([*reserved, *(names[item] for item in items)])[len(reserved) :]
    return {
        item: Feature(
            name=name, kind="category", states=("absent", "present"), fill=float(2 * counts[item] > row_count)
        )
        for item, name in zip(items, feature_names, strict=True)
    }


def encode_presence(transactions: Rows, feature_items: list[int], item_count: int) -> Rows:
    """Rows in ENCODED_SCHEMA, with a 0 or 1 for each of `feature_items`. Further columns are retained."""
    schema = pa.schema([*ENCODED_SCHEMA, *list(get_arrow_schema(transactions))[len(TRANSACTION_SCHEMA) :]])

    def convert_batches(batches: Batches) -> Batches:
        column_by_item = np.full(item_count, -1)
        column_by_item[feature_items] = np.arange(len(feature_items))
        for batch in batches:
            columns = column_by_item[batch["items"].flatten().to_numpy()]
            values = np.zeros((batch.num_rows, len(feature_items)))
            values[arrow_lists.get_parent_indices(batch["items"])[columns >= 0], columns[columns >= 0]] = 1
            row, label, *extra_columns = (column.to_numpy() for column in batch.drop_columns("items").columns)
            yield from build_encoded_batches(row, label, values, extra_columns, schema)

    return map_partitions(transactions, convert_batches, schema)


def decode_baskets(transactions: Rows, label: LabelEncoding | None, names: list[str]) -> Rows:
    """Replace the item ids and class indices with their names."""
    schema, item_names = build_typed_schema([("items", pa.list_(pa.string()))], label), to_string_array(names)

    def convert_batches(batches: Batches) -> Batches:
        for batch in batches:
            items = arrow_lists.replace_values(batch["items"], item_names.take(batch["items"].flatten()))
            targets = [batch[field.name].to_numpy() for field in list_target_fields(label)]
            label_column = decode_label(batch["label"].to_numpy(), targets, label)
            yield pa.record_batch([batch["row"], items, *label_column], schema=schema)

    return map_partitions(transactions, convert_batches, schema)
