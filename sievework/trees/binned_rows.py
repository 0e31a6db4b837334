"""What an engine trains on and returns. Binned rows are collected if they are small, or else binned in each pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sievework.dataset import Dataset, iterate_encoded_batches
from sievework.execution.executor import Batches, Rows, collect_partitions, is_local, is_small
from sievework.execution.reduction import reduce_partitions
from sievework.trees.binning import BinnedColumn, ColumnEncoder
from sievework.trees.folds.sampling import Folds
from sievework.trees.folds.stratified import SUBSAMPLE_STREAM, select_rows
from sievework.trees.tree import Tree

NO_TEST_FOLD = -1  # of the tree that trains on all rows
MAX_COLLECTED_BYTES = 128_000_000
BYTES_BESIDE_CODES = 8  # of one row of a BinnedBatch


class TreeSpec(NamedTuple):
    criterion: str
    depth: int
    test_fold: int
    column_mask: np.ndarray  # the columns that the tree may split on


class FittedTree(NamedTuple):
    tree: Tree
    trained: np.ndarray  # the engine's count of the training rows of each class
    seconds: float


def get_fold_bit(test_fold: int) -> int:
    return 0 if test_fold == NO_TEST_FOLD else 1 << test_fold


class BinnedBatch(NamedTuple):
    codes: np.ndarray  # (rows, columns)
    label: np.ndarray
    test_fold: np.ndarray  # this and the next are a `FoldAssignment`
    excluded_folds: np.ndarray
    clusters: np.ndarray  # (rows, fields): see `UnitFolds`; 0 if the sampling unit is the row
    is_sampled: np.ndarray  # whether the row is in the subsample that trees train on

    def mask_excluded_rows(self, test_fold: int) -> np.ndarray:
        """The rows on which the trees of `test_fold` must not train."""
        return self.excluded_folds & get_fold_bit(test_fold) != 0

    def select_training_rows(self, test_fold: int) -> np.ndarray:
        return np.flatnonzero(self.is_sampled & ~self.mask_excluded_rows(test_fold)).astype(np.uint32)

    def select_test_rows(self, test_fold: int) -> np.ndarray:
        return np.flatnonzero(self.test_fold == test_fold).astype(np.uint32)


@dataclass(frozen=True)
class BinnedRows:
    source: Rows
    columns: Sequence[BinnedColumn]
    max_bins: int
    bin_batches: Callable[[Batches], Iterator[BinnedBatch]]
    collected: BinnedBatch | None = None

    def sum_counts(self, count: Callable[[Iterator[BinnedBatch]], list[np.ndarray]]) -> list[np.ndarray]:
        """Sum each partition's integer arrays. Spark adds them in a tree, so that few reach the driver."""
        if self.collected is not None:
            return count(iter([self.collected]))
        bin_batches = self.bin_batches
        return reduce_partitions(
            self.source,
            lambda batches: [count(bin_batches(batches))],
            lambda *pair: list(map(np.add, *pair, strict=True)),
        )


def bin_rows(
    dataset: Dataset, columns: Sequence[BinnedColumn], max_bins: int, folds: Folds, fraction: float
) -> BinnedRows:
    """Trees train on a subsample of `fraction` of the rows. The subsamples of smaller fractions are nested."""
    encoder = ColumnEncoder(columns)
    bin_batches = partial(_bin_batches, encoder, folds, fraction, len(dataset.schema.features))
    rows = BinnedRows(dataset.rows, columns, max_bins, bin_batches)
    byte_count = dataset.schema.row_count * (len(columns) * encoder.code_type.itemsize + BYTES_BESIDE_CODES)
    if not is_local(dataset.rows) and not is_small(byte_count, MAX_COLLECTED_BYTES):
        return rows
    partitions = collect_partitions(dataset.rows, lambda batches: list(bin_batches(batches)))
    parts = [batch for partition in partitions for batch in partition]
    return replace(rows, collected=BinnedBatch(*map(np.concatenate, zip(*parts, strict=True))))


def _bin_batches(
    encoder: ColumnEncoder, folds: Folds, fraction: float, feature_count: int, batches: Batches
) -> Iterator[BinnedBatch]:
    for batch in iterate_encoded_batches(batches, feature_count):
        assignment, clusters = folds.assign_rows(batch)
        is_sampled = select_rows(batch.row, folds.seed, SUBSAMPLE_STREAM, fraction)
        yield BinnedBatch(
            encoder.encode(batch.values), batch.label.astype(np.uint16), *assignment, clusters, is_sampled
        )
