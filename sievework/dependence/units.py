"""The decision on the sampling unit, and the sample of one row of each unit."""

from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa

from sievework.base_model import Model
from sievework.execution.executor import Batches, Rows, get_arrow_schema, is_local, map_partitions, to_spark_frame
from sievework.utils import arrow_lists
from sievework.utils.formatting import format_count
from sievework.utils.hashing import hash_integers, hash_rows

UNIT_SEED = 0x71C9  # fixed, so that the clean data does not depend on the setting `seed`
UNIT_FIELD = pa.field("unit", pa.int64())
BLOCK_FIELD = pa.field("time_block", pa.int64())  # only where subjects are also dependent in time


class SamplingPlan(Model):
    """Which rows belong together. With the defaults, rows are independent."""

    key_column: str | None = None
    time_column: str | None = None
    block_edges: tuple[float, ...] = ()  # ascending values of `time_column`; each starts a block
    has_copies: bool = False
    warning: str | None = None

    @property
    def sampling_unit(self) -> Literal["row", "group", "time_block"]:
        if self.key_column is not None or self.has_copies:
            return "group"
        return "row" if self.time_column is None else "time_block"

    @property
    def unit_fields(self) -> list[pa.Field]:
        """The columns that encoded rows gain. No two rows of the unit sample share a value in any of them."""
        if self.key_column is not None and self.time_column is not None:
            return [UNIT_FIELD, BLOCK_FIELD]
        return [] if self.sampling_unit == "row" else [UNIT_FIELD]

    def describe(self, unit_count: int) -> list[str]:
        if self.has_copies:
            cause, unit, setting = "Many rows are copies of other rows", "distinct row", "group_column=none"
        elif self.key_column is not None:
            cause, unit, setting = f"Rows with the same {self.key_column!r} are dependent", "group", "group_column"
        elif self.time_column is not None:
            cause, unit = f"Rows are autocorrelated in the order of {self.time_column!r}", "time block"
            setting = "time_column"
        else:
            return [self.warning] if self.warning else []
        tested = f"one row of each of the {format_count(unit_count, unit)}"
        held_out = "whole units"
        if BLOCK_FIELD in self.unit_fields:
            held_out = "whole groups, so its scores apply to new groups in the same period"
            cause += f", and so are rows close in {self.time_column!r}"
            tested = f"{format_count(unit_count, 'row')} of different groups and different time blocks"
        sentence = (
            f"{cause}, so the sampling unit is the {unit}: significance tests use {tested}, and cross-validation "
            f"holds out {held_out}. dependence.{setting} overrides this."
        )
        return [sentence, *([self.warning] if self.warning else [])]


def to_unit_ids(hashes: np.ndarray) -> np.ndarray:
    """Non-negative int64 ids from uint64 hashes."""
    return (hashes >> np.uint64(1)).astype(np.int64)


def assign_key_units(keys: pa.Array, row: np.ndarray) -> np.ndarray:
    """A hash of each row's key. A row without a key is a unit of its own."""
    strings = keys.cast(pa.string()).fill_null("")
    _, offsets, data = strings.buffers()
    offsets = pa.Array.from_buffers(pa.int32(), len(strings) + 1, [None, offsets], offset=strings.offset)
    key_bytes = pa.ListArray.from_arrays(offsets, np.frombuffer(data or b"", np.uint8))
    return to_unit_ids(np.where(arrow_lists.to_mask(keys.is_valid()), hash_rows(key_bytes), hash_integers(row, 1)))


def assign_time_blocks(times: np.ndarray, edges: tuple[float, ...], row: np.ndarray) -> np.ndarray:
    """The index of each row's block. A row without a time joins a random block, since it may depend on any row."""
    random_blocks = to_unit_ids(hash_integers(row, 1)) % (len(edges) + 1)
    return np.where(np.isnan(times), random_blocks, np.searchsorted(edges, times, side="right"))


def select_representatives(units: np.ndarray, row: np.ndarray, round_index: int = 0) -> np.ndarray:
    """The ascending indices of one uniformly chosen row of each unit. The choice reads neither values nor label."""
    order = np.argsort(_compute_priorities(row, round_index))
    return np.sort(order[np.unique(units[order], return_index=True)[1]])


def sample_units(rows: Rows, plan: SamplingPlan) -> Rows:
    """One row of each unit. Distributed rows are reduced in each batch and then by a shuffle."""
    for round_index, field in enumerate(plan.unit_fields):
        rows = _sample_by_column(rows, field.name, round_index)
    return rows


def _sample_by_column(rows: Rows, column: str, round_index: int) -> Rows:
    if is_local(rows):
        return rows.take(select_representatives(rows[column].to_numpy(), rows["row"].to_numpy(), round_index))
    from pyspark.sql import Window, functions

    schema = get_arrow_schema(rows).append(pa.field("priority", pa.int64()))
    candidates = map_partitions(rows, partial(_select_candidates, column=column, round_index=round_index), schema)
    rank = functions.row_number().over(Window.partitionBy(column).orderBy("priority"))
    return to_spark_frame(candidates).withColumn("rank", rank).where("rank = 1").drop("rank", "priority")


def _select_candidates(batches: Batches, column: str, round_index: int) -> Batches:
    for batch in batches:
        selected = batch.take(select_representatives(batch[column].to_numpy(), batch["row"].to_numpy(), round_index))
        yield selected.append_column("priority", pa.array(_compute_priorities(selected["row"].to_numpy(), round_index)))


def _compute_priorities(row: np.ndarray, round_index: int) -> np.ndarray:
    return hash_integers(row, UNIT_SEED + round_index).view(np.int64)
