"""Tables and baskets behind one interface: numbered columns of floats, and a seeded sample of their rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from sievework.dataset import TARGET_FIELD, Dataset, Feature, SamplingDesign, Schema, Transactions, to_encoded_batch
from sievework.execution.executor import Batches, Rows, collect_table, get_arrow_schema, map_partitions
from sievework.findings.selectors import Selector
from sievework.utils.hashing import is_sampled
from sievework.utils.strata import Stratification, build_stratification, find_adjusted_columns

MAX_SAMPLE_ROWS = 400_000
MAX_SAMPLE_CELLS = 16_000_000  # table cells or basket items
MAX_CACHED_MASK_BYTES = 64 << 20
STRATUM_COLUMN = -1  # of baskets whose adjusted items were replaced with their stratum


@dataclass(frozen=True)
class ColumnBatch:
    labels: np.ndarray
    target: np.ndarray | None
    values: np.ndarray | sparse.csc_array  # (rows, columns), column-major
    strata: np.ndarray | None
    units: tuple[np.ndarray, ...]  # the ids in each of the design's cluster fields
    _masks: dict[Selector, np.ndarray] = field(default_factory=dict, init=False)  # a search repeats its conditions

    def get_column(self, column: int) -> np.ndarray:
        if column == STRATUM_COLUMN and self.strata is not None:
            return self.strata.astype(np.float64)
        if isinstance(self.values, np.ndarray):
            return self.values[:, column]
        presence = np.zeros(len(self.labels), np.float32)
        presence[self.values.indices[self.values.indptr[column] : self.values.indptr[column + 1]]] = 1
        return presence

    def select_rows(self, mask: np.ndarray) -> ColumnBatch:
        """Of a table."""
        target = None if self.target is None else self.target[mask]
        units = tuple(ids[mask] for ids in self.units)
        return ColumnBatch(self.labels[mask], target, np.asfortranarray(self.values[mask]), None, units)

    def match_rows(self, selectors: Iterable[Selector]) -> np.ndarray:
        mask = np.ones(len(self.labels), bool)
        for selector in selectors:
            if selector not in self._masks:
                if len(self._masks) * len(mask) > MAX_CACHED_MASK_BYTES:
                    self._masks.clear()
                self._masks[selector] = selector.match_values(self.get_column(selector.column))
            mask &= self._masks[selector]
        return mask


def get_description(data: Dataset | Transactions) -> Schema | Transactions:
    """The object that has the label, the classes, their counts and the sampling design."""
    return data.schema if isinstance(data, Dataset) else data


def get_numeric_target(rows: pa.RecordBatch | pa.Table) -> np.ndarray | None:
    """The raw numeric target, or None if the target is a class."""
    return rows[TARGET_FIELD.name].to_numpy() if TARGET_FIELD.name in rows.column_names else None


@dataclass(frozen=True)
class ColumnLayout:
    """What the numbered columns are: a table's `features`, or the items of baskets."""

    names: Sequence[str]
    features: Sequence[Feature] | None
    design: SamplingDesign

    def decode_rows(self, rows: pa.RecordBatch | pa.Table) -> ColumnBatch:
        if self.features is not None:
            values = np.asfortranarray(to_encoded_batch(rows, len(self.names)).values)
        else:
            baskets = rows["items"].combine_chunks() if isinstance(rows, pa.Table) else rows["items"]
            items, offsets = baskets.flatten().to_numpy(), baskets.offsets.to_numpy()
            entries = np.ones(len(items), bool), items, offsets - offsets[0]
            values = sparse.csr_array(entries, shape=(rows.num_rows, len(self.names))).tocsc()
        strata = rows["stratum"].to_numpy() if "stratum" in rows.column_names else None
        units = tuple(rows[name].to_numpy() for name in self.design.cluster_fields)
        return ColumnBatch(rows["label"].to_numpy(), get_numeric_target(rows), values, strata, units)

    def stratify(self, sample: ColumnBatch, adjust_for: Sequence[str]) -> Stratification:
        if sample.strata is not None:
            is_numeric = {STRATUM_COLUMN: False}
        elif self.features is None:
            is_numeric = dict.fromkeys(find_adjusted_columns(adjust_for, self.names, "items"), False)
        else:
            columns = find_adjusted_columns(adjust_for, self.names, "columns")
            is_numeric = {column: self.features[column].kind == "number" for column in columns}
        return build_stratification(sample.get_column, sample.labels, is_numeric)


@dataclass(frozen=True)
class RowSource:
    rows: Rows
    layout: ColumnLayout
    class_counts: np.ndarray
    cells_per_row: float

    @classmethod
    def from_data(cls, data: Dataset | Transactions) -> RowSource:
        if isinstance(data, Dataset):
            features = data.schema.features
            layout = ColumnLayout([feature.name for feature in features], features, data.schema.design)
            return cls(data.rows, layout, np.array(data.schema.class_counts), len(features))
        layout = ColumnLayout(data.item_names.to_pylist(), None, data.design)
        return cls(data.rows, layout, np.array(data.class_counts), data.item_counts.sum() / data.row_count)

    def collect_sample(self, max_rows: int, seed: int, is_case_control: bool = True) -> ColumnBatch:
        """About `max_rows` rows, or all if there are no more, in source order."""
        row_limit = min(max_rows, MAX_SAMPLE_CELLS / max(self.cells_per_row, 1))
        rows = self.rows
        if self.class_counts.sum() > row_limit:
            fractions = self._compute_fractions(row_limit, is_case_control)
            rows = map_partitions(rows, partial(_keep_sampled, fractions=fractions, seed=seed), get_arrow_schema(rows))
        return self.layout.decode_rows(collect_table(rows).sort_by("row"))

    def _compute_fractions(self, row_limit: float, is_case_control: bool) -> np.ndarray:
        """The sampling fraction of each class."""
        counts = self.class_counts
        if not is_case_control or len(counts) != 2 or TARGET_FIELD.name in self.rows.schema.names:
            return np.full(len(counts), row_limit / counts.sum())
        # Case-control sampling keeps a rare class and preserves odds ratios. With more classes it would change the
        # composition of "the rest", and with it the null hypothesis.
        return np.minimum(max(row_limit / 2, row_limit - counts.min()) / np.maximum(counts, 1), 1)


def _keep_sampled(batches: Batches, fractions: np.ndarray, seed: int) -> Batches:
    for batch in batches:
        yield batch.filter(is_sampled(batch["row"].to_numpy(), seed, fractions[batch["label"].to_numpy()]))
