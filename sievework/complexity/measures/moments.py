"""The first pass over the rows: means and covariance, from which the columns are standardised."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sievework.complexity.design_matrix import DesignColumns, iterate_point_chunks
from sievework.complexity.measures.outliers import EXPONENT_COUNT, add_exponent_counts, find_outlier_bound
from sievework.dataset import ENCODED_SCHEMA, Dataset, Schema
from sievework.errors import NotApplicable
from sievework.execution.executor import Batches, coalesce_partitions, collect_partitions
from sievework.kernels.jit import njit
from sievework.utils.hashing import is_sampled

MAX_COLLECTED_BYTES = 2**28  # of all partitions' sums together
PILOT_ROWS = 4_000
PILOT_CELLS = 1_000_000


class Moments(NamedTuple):
    columns: DesignColumns  # the non-constant columns, centred; numeric ones are scaled to unit variance
    covariance: np.ndarray  # (columns, columns)
    class_means: np.ndarray  # (classes, columns)
    pilot: pa.Table  # a small random sample, or all rows; it sets the sort's ranges and never affects results


class _PartitionSums(NamedTuple):
    by_class: np.ndarray
    products: np.ndarray
    cubes: np.ndarray
    exponent_counts: np.ndarray  # of the numeric columns
    pilot: list[pa.RecordBatch]


def compute_moments(dataset: Dataset, columns: DesignColumns) -> Moments:
    """One pass over the rows, and a second if a column has outliers."""
    schema = dataset.schema
    bytes_per_partition = 8 * columns.column_count * (columns.column_count + len(schema.classes) + EXPONENT_COUNT)
    rows = coalesce_partitions(dataset.rows, max(2, MAX_COLLECTED_BYTES // bytes_per_partition))
    pilot_fraction = min(PILOT_ROWS, PILOT_CELLS / len(schema.features)) / schema.row_count
    task = partial(_sum_partition, columns=columns, schema=schema, pilot_fraction=pilot_fraction)
    partition_sums = collect_partitions(rows, task)
    bounds = np.full(columns.column_count, np.inf)
    bounds[columns.is_number] = list(map(find_outlier_bound, np.sum([s.exponent_counts for s in partition_sums], 0)))
    if (has_outliers := np.isfinite(bounds)).any():
        columns = columns._replace(
            unit=columns.unit / np.where(has_outliers, bounds, 1), bound=np.where(has_outliers, 1, columns.bound)
        )
        partition_sums = collect_partitions(rows, partial(task, columns=columns))

    # The columns are centred on their medians, so subtracting the means' product loses no precision.
    by_class = np.sum([sums.by_class for sums in partition_sums], axis=0)
    mean = by_class.sum(axis=0) / schema.row_count
    covariance = sum(sums.products for sums in partition_sums) / schema.row_count - np.outer(mean, mean)
    varying = np.flatnonzero(covariance.diagonal() > 0)
    if not len(varying):
        raise NotApplicable("No feature varies once missing values are filled, so there are no distances to measure.")

    columns, mean, covariance = columns.select(varying), mean[varying], covariance[np.ix_(varying, varying)]
    deviation = np.sqrt(covariance.diagonal())
    mean_cube = np.sum([sums.cubes for sums in partition_sums], axis=0)[varying] / schema.row_count
    # Negating left-skewed numeric columns makes the sample invariant to a negative scale factor.
    is_left_skewed = mean_cube - 3 * mean * deviation**2 - mean**3 < -1e-9 * deviation**3
    factor = np.where(columns.is_number, np.where(is_left_skewed, -1, 1) / deviation, 1)
    return Moments(
        columns._replace(centre=mean, scale=factor),
        covariance * factor * factor[:, None],
        (by_class[:, varying] / np.array(schema.class_counts)[:, None] - mean) * factor,
        pa.Table.from_batches([batch for sums in partition_sums for batch in sums.pilot], ENCODED_SCHEMA),
    )


def _sum_partition(batches: Batches, columns: DesignColumns, schema: Schema, pilot_fraction: float) -> _PartitionSums:
    by_class, products = np.zeros((len(schema.classes), columns.column_count)), np.zeros((columns.column_count,) * 2)
    cubes, pilot = np.zeros(columns.column_count), []
    number_columns = np.flatnonzero(columns.is_number)
    exponent_counts = np.zeros((len(number_columns), EXPONENT_COUNT), np.int64)
    for batch in batches:
        in_pilot = is_sampled(batch["row"].to_numpy(), 0, pilot_fraction)
        pilot.append(batch.select(ENCODED_SCHEMA.names).filter(in_pilot).cast(ENCODED_SCHEMA))
        for points, labels, _ in iterate_point_chunks(iter([batch]), columns, len(schema.features)):
            _add_sums(points, labels, by_class, cubes)
            add_exponent_counts(points.view(np.int64), number_columns, exponent_counts)
            products += points.T @ points
    return _PartitionSums(by_class, products, cubes, exponent_counts, pilot)


@njit
def _add_sums(points: np.ndarray, labels: np.ndarray, by_class: np.ndarray, cubes: np.ndarray) -> None:
    for row in range(len(points)):
        point, class_sums = points[row], by_class[labels[row]]
        for column in range(len(point)):
            class_sums[column] += point[column]
            cubes[column] += point[column] ** 3
