"""The decision on the sampling unit, and each row's unit."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sievework.base_model import Model
from sievework.dataset import SamplingDesign
from sievework.execution.executor import (
    Rows,
    is_local,
    select_columns,
    to_spark_frame,
)
from sievework.utils import arrow_lists
from sievework.utils.formatting import format_count
from sievework.utils.hashing import hash_float_rows, hash_rows, hash_strings

UNIT_FIELD = pa.field("unit", pa.int64())
BLOCK_FIELD = pa.field("time_block", pa.int64())  # only where subjects are also dependent in time


class SamplingPlan(Model):
    """Which rows belong together. With the defaults, rows are independent."""

    key_columns: tuple[str, ...] = ()  # they identify a subject together
    time_column: str | None = None
    block_edges: tuple[float, ...] = ()  # ascending values of `time_column`; each starts a block
    has_copies: bool = False
    warning: str | None = None

    @property
    def unit_fields(self) -> list[pa.Field]:
        """The columns that encoded rows gain."""
        has_groups = bool(self.key_columns) or self.has_copies
        return [UNIT_FIELD, BLOCK_FIELD][: has_groups + (self.time_column is not None)]

    def build_design(self, rows: Rows, row_count: int) -> SamplingDesign:
        """`rows` have the `unit_fields`. Counting distributed groups costs a shuffle."""
        block_count = 0 if self.time_column is None else len(self.block_edges) + 1
        design = SamplingDesign(
            unit="time_block" if block_count else "row",
            unit_count=block_count or row_count,
            cluster_fields=tuple(field.name for field in self.unit_fields),
            time_block_count=block_count,
            warning=self.warning,
        )
        if not self.key_columns and not self.has_copies:
            return design
        units = select_columns(rows, [UNIT_FIELD.name])
        group_count = len(units[0].unique()) if is_local(units) else to_spark_frame(units).distinct().count()
        return design.model_copy(update={"unit": "group", "unit_count": group_count})

    def describe(self, design: SamplingDesign) -> list[str]:
        warnings = [self.warning] if self.warning else []
        if self.has_copies:
            cause = "Many rows are copies of other rows"
            setting = "group_column=none"
        elif self.key_columns:
            cause = f"Rows with the same {' and '.join(map(repr, self.key_columns))} are dependent"
            cause += "" if self.time_column is None else f", and so are rows close in {self.time_column!r}"
            setting = "group_column"
        elif self.time_column is not None:
            cause = f"Rows are autocorrelated in the order of {self.time_column!r}"
            setting = "time_column"
        else:
            return warnings
        units = format_count(design.unit_count, "distinct row") if self.has_copies else design.describe_units()
        sentence = (
            f"{cause}. Tests read all rows and take their uncertainty from the {units}, which cross-validation holds "
            f"out whole. dependence.{setting} overrides this."
        )
        return [sentence, *warnings]


def to_unit_ids(hashes: np.ndarray) -> np.ndarray:
    """Non-negative int64 ids from uint64 hashes."""
    return (hashes >> np.uint64(1)).astype(np.int64)


def assign_key_units(keys: Sequence[pa.Array], values: np.ndarray) -> np.ndarray:
    """A hash of each row's `keys`. A row without any is a unit of its own, with the copies of its encoded `values`."""
    units = to_unit_ids(hash_rows(np.column_stack([hash_strings(key) for key in keys])))
    is_missing = np.all([arrow_lists.to_mask(key.is_null()) for key in keys], axis=0)
    units[is_missing] = _hash_values(values[is_missing])
    return units


def assign_time_blocks(times: np.ndarray, edges: tuple[float, ...], values: np.ndarray) -> np.ndarray:
    """The index of each row's block. A row without a time may depend on any row, so its `values` pick a random one."""
    blocks = np.searchsorted(edges, times, side="right")
    is_missing = np.isnan(times)
    blocks[is_missing] = _hash_values(values[is_missing]) % (len(edges) + 1)
    return blocks


def _hash_values(values: np.ndarray) -> np.ndarray:
    return to_unit_ids(hash_float_rows(np.where(np.isnan(values), np.inf, values + 0.0)))
