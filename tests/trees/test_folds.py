import numpy as np
import pyarrow as pa
import pytest

from sievework.dataset import EncodedBatch, SamplingDesign
from sievework.trees.folds.stratified import (
    FOLD_STREAM,
    compute_fold_sizes,
    compute_uniform_keys,
    cut_folds,
    select_keys_near_cuts,
)
from sievework.trees.folds.verification import find_fold_errors


def assign_folds_by_sorting(row, label, fold_count, seed):
    round_robin = np.arange(len(row)) % fold_count
    fold = np.empty(len(row), int)
    fold[np.lexsort((compute_uniform_keys(row, seed, FOLD_STREAM), label))] = round_robin[
        np.lexsort((round_robin, np.sort(label)))
    ]
    return fold


@pytest.mark.parametrize("seed", range(12))
def test_folds_are_those_of_a_full_sort_however_the_rows_are_split(seed):
    rng = np.random.default_rng(seed)
    counts, fold_count = rng.permutation([1, 2, 7, 60, 900, rng.integers(20_000, 90_000)]), int(rng.integers(2, 12))
    label = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    row = 3 * np.arange(len(label))
    partitions = np.array_split(rng.permutation(len(row)), seed + 1)
    parts = [
        select_keys_near_cuts(row[partition], label[partition], counts, fold_count, seed) for partition in partitions
    ]
    batch = EncodedBatch(row, label, None, row, label, row)
    fold = cut_folds(parts, counts, seed).assign_rows(batch)[0].test_fold
    assert np.array_equal(fold, assign_folds_by_sorting(row, label, fold_count, seed))
    assert np.ptp(np.bincount(fold)) <= 1


def test_few_rows_of_a_large_class_reach_the_driver():
    row_count = 1_000_000
    assert (
        len(select_keys_near_cuts(np.arange(row_count), np.zeros(row_count, int), np.array([row_count]), 5, 0).key)
        < 0.06 * row_count
    )


def describe_errors(fold_rows=range(30), trained=0, tested=0):
    sizes = compute_fold_sizes(np.array([10, 20]), 2).T
    rows, folds = pa.table({"row": range(30)}), pa.table({"row": fold_rows})
    return " ".join(find_fold_errors(rows, folds, [10, 20], sizes[::-1] + trained, sizes + tested, SamplingDesign()))


def test_verification_accepts_valid_folds_in_any_order():
    assert describe_errors(range(29, -1, -1)) == ""


@pytest.mark.parametrize(
    ("corruption", "message"),
    [
        ({"fold_rows": range(1, 30)}, "exactly once"),
        ({"fold_rows": [1, *range(1, 30)]}, "exactly once"),
        ({"trained": np.array([[0, 0], [1, 0]])}, "In folds [1]"),
        ({"tested": -1, "trained": 1}, "do not add up"),
        ({"tested": np.array([[2], [-2]]), "trained": np.array([[-2], [2]])}, "unevenly"),
    ],
)
def test_verification_detects_corrupted_folds(corruption, message):
    assert message in describe_errors(**corruption)
