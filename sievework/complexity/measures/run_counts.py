"""Count each class's runs in the labels sorted by distance, in expectation over all permutations of tied rows.

A key is a uint64: the bits of a squared distance, with the lowest twelve replaced by the row's label. Keys sort as
their distances do, and the twelve bits change a distance by a thousandth of the tie tolerance. A tie block is a maximal
sequence of sorted keys in which each ties with the next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit

LABEL_MASK = np.uint64(0xFFF)  # cleaning allows 1,000 classes at most
RELATIVE_TIE_TOLERANCE = 2e-9  # of squared distances, so 1e-9 of distances
ABSOLUTE_TIE_TOLERANCE = 1e-12  # distances near 0 differ only by rounding error


class RangeSummary(NamedTuple):
    """The part of a sorted key range that is needed to merge it with the adjacent ranges.

    An adjacent range can extend the first or last tie block, whose run count depends only on the block next to it. So
    the keys of the two blocks at each end are retained, and all other runs are final.
    """

    keys: np.ndarray  # distinct
    weights: np.ndarray  # rows with each key
    interior_runs: np.ndarray  # by class: the runs of the whole range, minus those of `keys` alone
    row_counts: np.ndarray  # by class, in the whole range


def pack_labels(bits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Replace the lowest twelve bits of `bits` (..., rows) with `labels`, in place."""
    bits &= ~LABEL_MASK
    bits |= labels.astype(np.uint64)
    return bits


def unpack_labels(keys: np.ndarray) -> np.ndarray:
    return (keys & LABEL_MASK).view(np.int64)


def find_tie_blocks(distances: np.ndarray, tolerance: float = RELATIVE_TIE_TOLERANCE) -> np.ndarray:
    """The offset of each tie block in the sorted squared `distances`, followed by their length."""
    is_bound = np.ones(len(distances) + 1, bool)
    is_bound[1:-1] = distances[1:] * (1 - tolerance) > distances[:-1] + ABSOLUTE_TIE_TOLERANCE
    return np.flatnonzero(is_bound)


def summarize_range(keys: np.ndarray, class_count: int) -> RangeSummary:
    bounds, labels = find_tie_blocks(keys.view(np.float64)), unpack_labels(keys)
    boundary_keys = keys if len(bounds) <= 5 else np.concatenate([keys[: bounds[2]], keys[bounds[-3] :]])
    distinct_keys, weights = np.unique(boundary_keys, return_counts=True)
    runs = _count_expected_runs(labels, np.ones(len(keys), np.int64), bounds, class_count)
    interior_runs = runs - _count_key_runs(distinct_keys, weights, class_count)
    return RangeSummary(distinct_keys, weights, interior_runs, np.bincount(labels, minlength=class_count))


def merge_range_summaries(summaries: Sequence[RangeSummary]) -> tuple[np.ndarray, np.ndarray]:
    """The run count and the row count of each class, over consecutive ranges."""
    keys, weights, interior_runs, row_counts = zip(*summaries, strict=True)
    boundary_runs = _count_key_runs(np.concatenate(keys), np.concatenate(weights), len(row_counts[0]))
    return boundary_runs + sum(interior_runs), np.sum(row_counts, axis=0)


def _count_key_runs(keys: np.ndarray, weights: np.ndarray, class_count: int) -> np.ndarray:
    return _count_expected_runs(unpack_labels(keys), weights, find_tie_blocks(keys.view(np.float64)), class_count)


@njit
def _count_expected_runs(labels: np.ndarray, weights: np.ndarray, bounds: np.ndarray, class_count: int) -> np.ndarray:
    """A row starts a run unless its predecessor, in this tie block or the previous one, has the same label."""
    runs = np.zeros(class_count)
    block_counts = np.zeros(class_count)
    fractions = np.zeros(class_count)  # of each class, in the latest block that held it
    latest_block = np.full(class_count, -1)
    for block in range(len(bounds) - 1):
        block_size = 0
        for index in range(bounds[block], bounds[block + 1]):
            block_counts[labels[index]] += weights[index]
            block_size += weights[index]
        for index in range(bounds[block], bounds[block + 1]):
            label = labels[index]
            count = block_counts[label]
            if count:
                previous_fraction = fractions[label] * (latest_block[label] == block - 1)
                fractions[label] = count / block_size
                runs[label] += count - fractions[label] * (count - 1 + previous_fraction)
                block_counts[label], latest_block[label] = 0, block
    return runs
