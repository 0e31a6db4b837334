"""Stratified folds that depend only on the rows and the seed, computed in one pass without sorting the data.

Every row has a uniform random key. Each class's rows, in key order, are cut into one range for each fold. A cut's rank
is within O(√n) of its expectation, so only the keys near the expected cuts are collected on the driver.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sievework.dataset import EncodedBatch
from sievework.dependence.folds import FoldAssignment
from sievework.utils.hashing import hash_integers

FOLD_STREAM, SAMPLE_STREAM, SUBSAMPLE_STREAM = range(3)


def compute_uniform_keys(row: np.ndarray, seed: int, stream: int) -> np.ndarray:
    """A uniform number in [0, 1) for each row. Different streams are independent."""
    return (hash_integers(row, 3 * seed + stream) >> np.uint64(11)) / 2.0**53


def select_rows(row: np.ndarray, seed: int, stream: int, fraction: float) -> np.ndarray:
    """A mask of about `fraction` of the rows. Within one stream, the selections of smaller fractions are nested."""
    return compute_uniform_keys(row, seed, stream) < fraction if fraction < 1 else np.ones(len(row), bool)


@dataclass(frozen=True)
class RowFolds:
    cuts: np.ndarray  # (classes, folds - 1): the minimum key of each fold after the first
    seed: int
    cluster_counts = (1,)

    def assign_rows(self, batch: EncodedBatch) -> tuple[FoldAssignment, np.ndarray]:
        """Each row's folds, and its cluster (rows, 1), which is always 0."""
        keys = compute_uniform_keys(batch.row, self.seed, FOLD_STREAM)
        classes = batch.label.astype(np.intp)
        fold = np.zeros(len(keys), np.int8)
        for cuts in self.cuts.T:
            fold += keys >= cuts.take(classes)
        return FoldAssignment.from_test_folds(fold, self.cuts.shape[1] + 1), np.zeros((len(keys), 1), np.int16)


class KeysNearCuts(NamedTuple):
    key: np.ndarray
    label: np.ndarray
    interior_counts: np.ndarray  # (classes, folds): counts of the rows that are not near a cut


def select_keys_near_cuts(
    row: np.ndarray, label: np.ndarray, class_counts: np.ndarray, fold_count: int, seed: int
) -> KeysNearCuts:
    keys = compute_uniform_keys(row, seed, FOLD_STREAM)
    # By the Dvoretzky–Kiefer–Wolfowitz inequality, a cut is outside its window with probability below 2·exp(−50).
    window = 5 / np.sqrt(class_counts.clip(1)) + (fold_count + 1) / class_counts.clip(1)
    is_near_cut = np.abs(keys - np.rint(keys * fold_count) / fold_count) <= window[label]
    cells = label[~is_near_cut] * fold_count + (keys[~is_near_cut] * fold_count).astype(np.int64)
    interior_counts = np.bincount(cells, minlength=len(class_counts) * fold_count).reshape(-1, fold_count)
    return KeysNearCuts(keys[is_near_cut], label[is_near_cut], interior_counts)


def merge_keys(parts: list[KeysNearCuts]) -> KeysNearCuts:
    keys, labels, interior_counts = zip(*parts, strict=True)
    return KeysNearCuts(np.concatenate(keys), np.concatenate(labels), np.sum(interior_counts, axis=0))


def cut_folds(parts: list[KeysNearCuts], class_counts: np.ndarray, seed: int) -> RowFolds:
    keys, label, interior_counts = merge_keys(parts)
    ranks = np.cumsum(compute_fold_sizes(class_counts, interior_counts.shape[1]) - interior_counts, axis=1)[:, :-1]
    cuts = [np.append(np.sort(keys[label == index]), np.inf)[ranks[index]] for index in range(len(class_counts))]
    return RowFolds(np.array(cuts), seed)


def compute_fold_sizes(class_counts: np.ndarray, fold_count: int) -> np.ndarray:
    """The sizes (classes, folds) of a round-robin assignment. They differ by at most 1, per class and in total."""
    offsets = np.append(0, np.cumsum(class_counts))[:, None]
    return np.diff((offsets - np.arange(fold_count) + fold_count - 1) // fold_count, axis=0)
