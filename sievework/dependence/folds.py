"""Cross-validation folds of dependent rows: no model is tested on a row that depends on its training rows."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from sievework.dataset import SamplingDesign
from sievework.statistics.clustered import estimate_serial_correlation

UNTESTED = -1
MAX_GAP_CORRELATION = 0.2  # of the label, across the gap between a fold's test rows and its training rows
MAX_GAP_FRACTION = 1 / 8  # of the blocks, on either side


class FoldAssignment(NamedTuple):
    """Arrays by row, or by cluster."""

    test_fold: np.ndarray  # int8, or UNTESTED
    excluded_folds: np.ndarray  # an unsigned bitmask of the folds that do not train on it

    @classmethod
    def from_test_folds(cls, test_fold: np.ndarray, fold_count: int) -> FoldAssignment:
        """Every other fold trains on a row."""
        mask_type = np.min_scalar_type(2**fold_count - 1)
        return cls(test_fold.astype(np.int8, copy=False), mask_type.type(1) << test_fold.astype(mask_type))

    def take(self, indices: np.ndarray) -> FoldAssignment:
        return FoldAssignment(self.test_fold[indices], self.excluded_folds[indices])

    def mask_training(self, fold: int) -> np.ndarray:
        return self.excluded_folds & (1 << fold) == 0


def cross_assignments(assignments: Sequence[FoldAssignment]) -> FoldAssignment:
    """A fold holds out its clusters of every field, and so tests only the rows that are in all of them."""
    return reduce(
        lambda first, second: FoldAssignment(
            np.where(first.test_fold == second.test_fold, first.test_fold, UNTESTED),
            first.excluded_folds | second.excluded_folds,
        ),
        assignments,
    )


def describe_held_out_units(design: SamplingDesign) -> str:
    groups = "whole groups"
    periods = "contiguous periods, with a gap on either side"
    if design.time_field is None:
        return groups
    return periods if design.unit == "time_block" else f"both {groups} and {periods}"


def cut_time_folds(counts: np.ndarray, fold_count: int) -> FoldAssignment:
    """Contiguous runs of blocks with similar row counts. `counts` is (blocks, classes), in time order."""
    sizes = counts.sum(axis=1)
    run_count = min(fold_count, len(sizes))
    runs = np.arange(1, run_count)
    starts = (sizes.cumsum() - sizes / 2).searchsorted(sizes.sum() * runs / run_count)
    starts = runs + np.maximum.accumulate((starts - runs).clip(0, len(sizes) - run_count))
    folds = FoldAssignment.from_test_folds(starts.searchsorted(np.arange(len(sizes)), "right"), fold_count)
    excluded = folds.excluded_folds.copy()
    for lag in range(1, count_gap_blocks(counts) + 1):
        excluded[lag:] |= folds.excluded_folds[:-lag]
        excluded[:-lag] |= folds.excluded_folds[lag:]
    return FoldAssignment(folds.test_fold, excluded)


def count_gap_blocks(counts: np.ndarray) -> int:
    """How many blocks on either side of a block resemble it. `counts` is (blocks, classes), in time order."""
    correlation = max(correlate_adjacent_blocks(counts).max(), MAX_GAP_CORRELATION)
    return min(math.ceil(math.log(MAX_GAP_CORRELATION) / math.log(correlation)), int(MAX_GAP_FRACTION * len(counts)))


def correlate_adjacent_blocks(counts: np.ndarray) -> np.ndarray:
    """For each class, the lag-1 autocorrelation of its share in `counts` (blocks, classes)."""
    counts = counts[counts.any(axis=1)]
    shares = counts / counts.sum(axis=1, keepdims=True)
    return np.array([estimate_serial_correlation(by_block, np.arange(len(shares))) for by_block in shares.T])


def compute_design_effects(counts: np.ndarray, is_time_ordered: bool) -> np.ndarray:
    """For each class of `counts` (clusters, classes), how many rows are worth one independent row in a score."""
    shares = counts.sum(axis=0) / counts.sum()
    sizes = counts.sum(axis=1, keepdims=True)
    # The jackknife, because a large cluster pulls the shares towards its own.
    residuals = (counts - sizes * shares) / np.maximum(1 - sizes / sizes.sum(), 1e-9)
    effects = np.square(residuals).sum(axis=0) / np.maximum(sizes.sum() * shares * (1 - shares), 1e-9)
    return np.maximum(effects * (compute_serial_inflation(counts) if is_time_ordered else 1), 1)


def compute_serial_inflation(counts: np.ndarray) -> np.ndarray:
    """For each class, the variance inflation of a score over blocks, if predictions persist as the class does."""
    squares = correlate_adjacent_blocks(counts) ** 2
    return (1 + squares) / (1 - squares)
