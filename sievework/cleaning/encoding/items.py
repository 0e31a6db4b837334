"""Converts a table's rows to transactions: one item for each state of each feature, and none for a missing value."""

import numpy as np
import pyarrow as pa

from sievework.dataset import TRANSACTION_SCHEMA, Dataset, Schema, to_encoded_batch
from sievework.execution.executor import Batches, Rows, map_partitions
from sievework.utils import arrow_lists
from sievework.utils.unique_names import deduplicate_names


def list_item_names(schema: Schema) -> list[str]:
    """In the order of the item ids: by feature, then by state."""
    names = (feature.describe(state) for feature in schema.features for state in range(len(feature.states)))
    return deduplicate_names(names)


def build_transaction_schema(schema: Schema) -> pa.Schema:
    return pa.schema([*TRANSACTION_SCHEMA, *schema.design.arrow_fields])


def group_related_items(schema: Schema) -> tuple[tuple[int, ...], ...]:
    """For each date that has calendar features, the ids of its items and of theirs."""
    sources = dict.fromkeys(feature.source for feature in schema.features if feature.source is not None)
    columns = [feature.source or feature.name for feature in schema.features for _ in feature.states] if sources else []
    return tuple(tuple(item for item, column in enumerate(columns) if column == source) for source in sources)


def encode_transactions(dataset: Dataset, is_excluded: np.ndarray | None = None) -> Rows:
    """Transactions without the items in the mask `is_excluded`. Excluded items keep their ids."""
    schema = dataset.schema
    arrow_schema = build_transaction_schema(schema)

    def convert_batches(batches: Batches) -> Batches:
        for batch in batches:
            items = compute_item_ids(batch, schema, is_excluded)
            clusters = [batch[name] for name in schema.design.cluster_fields]
            yield pa.record_batch([batch["row"], batch["label"], items, *clusters], schema=arrow_schema)

    return map_partitions(dataset.rows, convert_batches, arrow_schema)


def compute_item_ids(encoded: pa.RecordBatch, schema: Schema, is_excluded: np.ndarray | None = None) -> pa.ListArray:
    state_counts = np.array([len(feature.states) for feature in schema.features], np.int32)
    offsets = np.cumsum(state_counts, dtype=np.int32) - state_counts
    states = np.ascontiguousarray(schema.to_states(to_encoded_batch(encoded, len(state_counts)).values))
    ids, is_present = states + offsets, states < state_counts
    if is_excluded is not None:
        is_present &= ~is_excluded.take(ids, mode="clip")
    return arrow_lists.from_lengths(is_present.sum(axis=1), ids[is_present])
