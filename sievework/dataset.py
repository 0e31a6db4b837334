"""A clean data set, as every analysis sees it: a schema on the driver, and encoded rows wherever they are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from sievework.base_model import Model
from sievework.execution.executor import Batches, Rows, collect_if_small, estimate_bytes
from sievework.utils.formatting import format_count

ENCODED_SCHEMA = pa.schema(
    [
        ("row", pa.int64()),  # position in the source: unique, with gaps where rows were dropped
        ("label", pa.int32()),  # index into `Schema.classes`; -1 throughout unlabelled data
        ("values", pa.list_(pa.float64())),  # one per feature: the number or the category's code; NaN if missing
    ]
)
# Encoded rows and baskets also have TARGET_FIELD if the target is a number. Encoded rows and transactions have the
# int64 columns `SamplingDesign.cluster_fields`, and transactions an int32 "stratum" if columns are adjusted for.
TARGET_FIELD = pa.field("target", pa.float64())
TRANSACTION_SCHEMA = pa.schema(
    [
        ("row", pa.int64()),
        ("label", pa.int32()),
        ("items", pa.list_(pa.int32())),  # indices into the item names, ascending and without repeats
    ]
)
_BLOCK_ROWS = 8_192  # rows that stay in the CPU cache while each of their columns is read
_MAX_LINEAR_SEARCH_EDGES = 32  # up to this count, vectorized comparisons are faster than a binary search


class Feature(Model):
    name: str  # the user's name, unique
    kind: Literal["number", "category"]
    states: tuple[str, ...]  # a category's values, or a number's bins in words
    edges: tuple[float, ...] = ()  # a number is in state k if edges[k - 1] <= number < edges[k]
    missing: int = 0  # rows without a value
    fill: float = 0.0  # the median, or the index of the mode
    unit: Literal["date", "timestamp"] | None = None  # the number counts days, or seconds, since 1970
    is_ordered: bool = False  # a category whose `states` are in ascending order
    rare_categories: tuple[str, ...] = ()  # those in the last state, "(other)"; their codes follow that state's
    source: str | None = None  # the date column of a calendar feature

    @property
    def categories(self) -> tuple[str, ...]:
        """A category's values by code. The code of "(other)" itself is left for values that were not counted."""
        return self.states + self.rare_categories

    @property
    def state_count(self) -> int:
        """The states that occur, counting "missing", which comes last."""
        return len(self.states) + (self.missing > 0)

    @property
    def state_names(self) -> tuple[str, ...]:
        return (*self.states, "(missing)")[: self.state_count]

    def to_states(self, values: np.ndarray) -> np.ndarray:
        """The state of each encoded value. That of NaN is `len(states)`."""
        states = np.minimum(values, len(self.states) - 1) if self.rare_categories else values
        if self.kind == "number" and len(self.edges) > _MAX_LINEAR_SEARCH_EDGES:
            states = np.searchsorted(self.edges, values, side="right")
        elif self.kind == "number":
            states = np.zeros(len(values), np.uint8)
            for edge in self.edges:
                states += (values >= edge).view(np.uint8)
        is_missing = np.isnan(values)
        return np.where(is_missing, len(self.states), states) if is_missing.any() else states

    def describe(self, state: int) -> str:
        """A state in words: "sex = Male", "age in [17, 28)"."""
        text = self.states[state]
        return f"{self.name} {'in' if self.kind == 'number' and text[0] in '[(' else '='} {text}"


def format_number(number: float, unit: str | None = None) -> str:
    """A number as people write it, or the date that it stands for."""
    if unit is not None:
        return str(np.datetime64(math.ceil(number), "D" if unit == "date" else "s")).replace("T", " ")
    return repr(float(number) + 0.0).removesuffix(".0")


class ClassNoun(NamedTuple):
    """What sentences call the classes of a label."""

    singular: str = "class"
    plural: str = "classes"


class SamplingDesign(Model):
    """Which rows depend on each other. Every stage reads all rows, and takes its uncertainty from the clusters."""

    unit: Literal["row", "group", "time_block"] = "row"
    unit_count: int = 0
    # "unit" holds a group's non-negative hash, or a time block's index in time order. Where groups are also dependent
    # in time, that index is in "time_block".
    cluster_fields: tuple[str, ...] = ()
    time_block_count: int = 0
    warning: str | None = None  # why no error rate holds: rows are dependent, and no unit is known

    @property
    def time_field(self) -> str | None:
        """The cluster field that holds time blocks."""
        return self.cluster_fields[-1] if self.time_block_count else None

    @property
    def arrow_fields(self) -> list[pa.Field]:
        return [pa.field(name, pa.int64()) for name in self.cluster_fields]

    def is_serial(self, cluster_field: str) -> bool:
        """Whether the field's clusters are time blocks, so that adjacent ones may be correlated."""
        return cluster_field == self.time_field

    def count_clusters(self, cluster_field: str) -> int:
        return self.time_block_count if self.is_serial(cluster_field) else self.unit_count

    def describe_units(self) -> str:
        """For example "60 groups", or "60 groups and 24 time blocks" if they are crossed."""
        units = format_count(self.unit_count, self.unit.replace("_", " "))
        is_crossed = len(self.cluster_fields) > 1
        return f"{units} and {format_count(self.time_block_count, 'time block')}" if is_crossed else units


class Schema(Model):
    """For baskets the features are the presence of the most frequent items; the transactions hold them all."""

    row_count: int
    features: tuple[Feature, ...]
    label: str | None = None
    classes: tuple[str, ...] = ()
    class_counts: tuple[int, ...] = ()
    target_type: Literal["class", "number"] = "class"  # a number's classes are its ordered quantile bins
    class_edges: tuple[float, ...] = ()  # of a numeric target, as `Feature.edges`
    design: SamplingDesign = SamplingDesign()

    @property
    def class_noun(self) -> ClassNoun:
        return ClassNoun("range", "ranges") if self.target_type == "number" else ClassNoun()

    def to_states(self, values: np.ndarray) -> np.ndarray:
        """The state of every cell of `values` (rows, features), as int32 in column-major order."""
        states = np.empty(values.shape, np.int32, order="F")
        for start in range(0, len(values), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            for index, feature in enumerate(self.features):
                states[rows, index] = feature.to_states(np.ascontiguousarray(values[rows, index]))
        return states


class EncodedBatch(NamedTuple):
    """Encoded rows as read-only arrays."""

    row: np.ndarray  # (rows,)
    label: np.ndarray  # (rows,)
    values: np.ndarray  # (rows, features)
    unit: np.ndarray  # (rows,): the sampling unit's id
    target: np.ndarray  # (rows,): the value of a numeric target, and otherwise the label
    time_block: np.ndarray  # (rows,): that column, and otherwise `unit`


def to_encoded_batch(rows: pa.RecordBatch | pa.Table, feature_count: int) -> EncodedBatch:
    values = rows["values"].combine_chunks() if isinstance(rows, pa.Table) else rows["values"]
    matrix = values.flatten().to_numpy().reshape(rows.num_rows, feature_count)
    unit = rows["unit" if "unit" in rows.column_names else "row"].to_numpy()
    target = rows["target" if "target" in rows.column_names else "label"].to_numpy()
    time_block = rows["time_block"].to_numpy() if "time_block" in rows.column_names else unit
    return EncodedBatch(rows["row"].to_numpy(), rows["label"].to_numpy(), matrix, unit, target, time_block)


def iterate_encoded_batches(batches: Batches, feature_count: int) -> Iterator[EncodedBatch]:
    return (to_encoded_batch(batch, feature_count) for batch in batches if batch.num_rows)


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    rows: Rows  # ENCODED_SCHEMA, in no promised order


@dataclass(frozen=True)
class Transactions:
    """The clean rows as sets of items, as pattern mining and the significance tests read them."""

    rows: Rows  # TRANSACTION_SCHEMA
    row_count: int
    item_names: pa.Array  # strings, by item id
    item_counts: np.ndarray  # int64, by item id
    label: str | None = None
    classes: tuple[str, ...] = ()
    class_counts: tuple[int, ...] = ()
    stratum_count: int = 1
    class_noun: ClassNoun = field(default_factory=ClassNoun)
    design: SamplingDesign = field(default_factory=SamplingDesign)
    related_items: tuple[tuple[int, ...], ...] = ()  # the ids of each date's items, with its calendar features'


def collect_small_dataset[Data: (Dataset, Transactions)](data: Data) -> Data:
    """`data`, with its rows in this process if they are small, so that passes over them start no Spark job."""
    if isinstance(data, Transactions):
        byte_count = estimate_bytes(data.row_count, 2, int(data.item_counts.sum()))
    else:
        byte_count = estimate_bytes(data.schema.row_count, len(data.schema.features) + 2)
    return replace(data, rows=collect_if_small(data.rows, byte_count))
