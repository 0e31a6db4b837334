"""Converts the clean rows to transactions without the columns in `significance.adjust_for`, and with their strata."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sievework.cleaning.encoding.items import build_transaction_schema, compute_item_ids
from sievework.dataset import Schema, to_encoded_batch
from sievework.execution.executor import Batches, Rows, collect_table, get_arrow_schema, map_partitions
from sievework.utils import arrow_lists
from sievework.utils.hashing import is_sampled
from sievework.utils.strata import ColumnGetter, Stratification, build_stratification, find_adjusted_columns

MAX_SAMPLE_ROWS = 200_000  # on the driver, with the adjusted columns only
STRATUM_FIELD = pa.field("stratum", pa.int32())


@dataclass(frozen=True)
class AdjustedColumns:
    """Features of a table, or items of baskets."""

    schema: Schema
    indices: list[int]
    is_table: bool

    @classmethod
    def from_names(cls, adjust_for: Sequence[str], schema: Schema, basket_items: list[str] | None) -> AdjustedColumns:
        if basket_items is not None:
            return cls(schema, find_adjusted_columns(adjust_for, basket_items, "items"), False)
        names = [feature.name for feature in schema.features]
        return cls(schema, find_adjusted_columns(adjust_for, names, "columns"), True)

    def mask_items(self, item_count: int) -> np.ndarray:
        """By item id: whether the item belongs to an adjusted column."""
        if not self.is_table:
            return np.isin(np.arange(item_count), self.indices)
        state_counts = [len(feature.states) for feature in self.schema.features]
        return np.isin(np.repeat(np.arange(len(state_counts)), state_counts), self.indices)

    def plan_strata(self, rows: Rows, row_count: int) -> Stratification:
        """From a sample of the `row_count` encoded rows or baskets."""
        schema = pa.schema([("label", pa.int32()), *((str(index), pa.float64()) for index in self.indices)])

        def select_sample(batches: Batches) -> Batches:
            for batch in batches:
                sampled = batch.filter(is_sampled(batch["row"].to_numpy(), 0, MAX_SAMPLE_ROWS / row_count))
                yield pa.record_batch(
                    [sampled["label"], *map(self._read_columns(sampled), self.indices)], schema=schema
                )

        sample = collect_table(map_partitions(rows, select_sample, schema))
        is_numeric = {index: self.is_table and self.schema.features[index].kind == "number" for index in self.indices}
        return build_stratification(lambda index: sample[str(index)].to_numpy(), sample["label"].to_numpy(), is_numeric)

    def encode_transactions(self, rows: Rows, strata: Stratification, is_excluded: np.ndarray) -> Rows:
        schema = build_transaction_schema(self.schema) if self.is_table else get_arrow_schema(rows)
        schema = schema.append(STRATUM_FIELD)

        def convert_batches(batches: Batches) -> Batches:
            for batch in batches:
                stratum = strata.assign_strata(self._read_columns(batch), batch.num_rows).astype(np.int32)
                columns = {"items": self._select_items(batch, is_excluded), "stratum": stratum}
                arrays = [columns[name] if name in columns else batch[name] for name in schema.names]
                yield pa.record_batch(arrays, schema=schema)

        return map_partitions(rows, convert_batches, schema)

    def _read_columns(self, batch: pa.RecordBatch) -> ColumnGetter:
        if self.is_table:
            return to_encoded_batch(batch, len(self.schema.features)).values.T.__getitem__
        items = batch["items"].flatten().to_numpy()
        return lambda item: arrow_lists.count_true(batch["items"], items == item).astype(np.float64)

    def _select_items(self, batch: pa.RecordBatch, is_excluded: np.ndarray) -> pa.ListArray:
        if self.is_table:
            return compute_item_ids(batch, self.schema, is_excluded)
        return arrow_lists.filter_values(batch["items"], ~is_excluded[batch["items"].flatten().to_numpy()])
