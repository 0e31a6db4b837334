"""The design matrix: one column for a numeric feature, and one-hot columns for a categorical one."""

from collections.abc import Iterator
from functools import partial
from math import isqrt
from typing import NamedTuple

import numpy as np

from sievework.dataset import Dataset, Feature, Schema, to_encoded_batch
from sievework.execution.executor import Batches, collect_partitions
from sievework.kernels.jit import njit, njit_inline

NUMERIC_STATE = -1
CHUNK_CELLS = 2**16  # a chunk and its temporary arrays stay in the cache
MIN_CHUNK_ROWS = 512  # with fewer, the matrix products of wide data are slow
MAX_OFFSET = 1e90  # its cube, summed over any number of rows, stays finite


class DesignColumns(NamedTuple):
    """How each column of the design matrix is computed. The columns of one feature are adjacent."""

    feature: np.ndarray
    state: np.ndarray  # the category that the column indicates, or NUMERIC_STATE
    max_value: np.ndarray  # a category's last state, which its rare codes share; infinity for a number
    fill: np.ndarray  # the imputed value: the feature's median or mode
    unit: np.ndarray  # multiplies `value - fill`, so that its square neither overflows nor underflows
    bound: np.ndarray  # of `offset * unit`: a larger magnitude is compressed to below twice the bound
    centre: np.ndarray
    scale: np.ndarray  # a cell is (offset * unit - centre) * scale

    @property
    def column_count(self) -> int:
        return len(self.feature)

    @property
    def is_number(self) -> np.ndarray:
        return self.state == NUMERIC_STATE

    def select(self, indices: np.ndarray) -> DesignColumns:
        return DesignColumns(*(field[indices] for field in self))


class PointChunk(NamedTuple):
    points: np.ndarray  # (rows, columns) of the design matrix
    labels: np.ndarray
    clusters: np.ndarray  # (rows, fields): the ids of a row's sampling units. Independent rows have no fields.


def select_design_columns(dataset: Dataset, max_columns: int | None) -> tuple[DesignColumns, list[str]]:
    """Select at most `max_columns` unstandardised columns. Also return a note if any were omitted."""
    features = dataset.schema.features
    max_columns = max_columns or _get_default_max_columns(dataset.schema)
    descriptions = [column for index, feature in enumerate(features) for column in _describe_columns(index, feature)]
    feature, state, fill, unit = map(np.array, zip(*descriptions, strict=True))
    max_values = np.array([len(source.states) - 1 if source.kind == "category" else np.inf for source in features])
    ones = np.ones(len(unit))
    columns = DesignColumns(feature, state, max_values[feature] * ones, fill, unit, MAX_OFFSET * ones, 0 * ones, ones)
    if columns.column_count <= max_columns:
        return columns, []
    # Prefer one column for each feature (the mode of a category), so that the fewest features are dropped.
    is_primary = columns.is_number | (columns.state == columns.fill)
    if len(features) >= max_columns:
        indices = np.flatnonzero(is_primary)[get_evenly_spaced_indices(max_columns, len(features))]
        selection = f"one column from each of {max_columns:,} evenly spaced features of the {len(features):,}"
    else:
        task = partial(_count_nonzero_cells, columns=columns, feature_count=len(features))
        counts = sum(collect_partitions(dataset.rows, task))
        indices = np.sort(np.argsort(-np.where(is_primary, np.inf, counts), kind="stable")[:max_columns])
        selection = (
            f"{max_columns:,} of {columns.column_count:,} one-hot columns, omitting the rarest values of categories"
        )
    return columns.select(indices), [f"Distances use {selection} (complexity.max_columns)."]


def get_evenly_spaced_indices(count: int, total: int) -> np.ndarray:
    return np.arange(count) * total // count


def iterate_point_chunks(batches: Batches, columns: DesignColumns, feature_count: int) -> Iterator[PointChunk]:
    chunk_rows = max(MIN_CHUNK_ROWS, CHUNK_CELLS // columns.column_count)
    for batch in batches:
        encoded = to_encoded_batch(batch, feature_count)
        fields = [batch[name].to_numpy() for name in ("unit", "time_block") if name in batch.column_names]
        clusters = np.array(fields, np.int64).reshape(len(fields), batch.num_rows).T
        for start in range(0, batch.num_rows, chunk_rows):
            rows = slice(start, start + chunk_rows)
            yield PointChunk(_to_points(encoded.values[rows], columns), encoded.label[rows], clusters[rows])


def _get_default_max_columns(schema: Schema) -> int:
    """Mahalanobis distances cost rows × columns², so the limit decreases as the row count grows."""
    return min(max(isqrt(30_000_000_000 // schema.row_count), 2 * len(schema.features), 300), 2_500)


def _describe_columns(index: int, feature: Feature) -> list[tuple[int, int, float, float]]:
    if feature.kind == "number":
        magnitude = max(map(abs, (*feature.edges, feature.fill))) or 1.0
        return [(index, NUMERIC_STATE, feature.fill, 1 / max(magnitude, 1e-300))]
    if len(feature.states) == 2:  # one column gives the same distances as two
        return [(index, int(feature.fill), feature.fill, 2**0.5)]
    return [(index, state, feature.fill, 1.0) for state in range(len(feature.states))]


def _count_nonzero_cells(batches: Batches, columns: DesignColumns, feature_count: int) -> np.ndarray:
    chunks = iterate_point_chunks(batches, columns, feature_count)
    return sum((np.count_nonzero(points, axis=0) for points, *_ in chunks), np.zeros(columns.column_count))


@njit
def _to_points(values: np.ndarray, columns: DesignColumns) -> np.ndarray:
    feature, state, max_value, fill, unit, bound, centre, scale = columns
    points = np.empty((len(values), len(feature)))
    for row in range(len(values)):
        for column in range(len(feature)):
            value = values[row, feature[column]]
            value = max_value[column] if value > max_value[column] else value
            offset = _offset_from_fill(value, state[column], fill[column]) * unit[column]
            if abs(offset) > bound[column]:
                offset = np.sign(offset) * bound[column] * (2 - 1 / (1 + np.log(abs(offset) / bound[column])))
            points[row, column] = (offset - centre[column]) * scale[column]
    return points


@njit_inline
def _offset_from_fill(value: float, state: int, fill: float) -> float:
    if np.isnan(value):
        return 0.0
    return value - fill if state == NUMERIC_STATE else 1.0 * (value == state) - 1.0 * (fill == state)
