"""Significant patterns when rows are dependent within sampling units."""

from dataclasses import replace

import numpy as np
import pytest

from sievework import find_significant
from sievework.dataset import SamplingDesign
from sievework.execution.executor import Executor, distribute_table
from sievework.patterns.clustered import tester
from sievework.significance.checks import check_permutation_null, check_significant_patterns
from sievework.significance.class_tests import compute_weights
from tests.dependence import generators
from tests.findings.helpers import TOWNS
from tests.significance import naive
from tests.significance.test_partitioned import assert_same_results
from tests.significance.trials import run_stage


def build_copies(seed, effect=0.0, class_count=2, stratum_count=1):
    """Six copies of each of 300 rows. Item 0 raises the rate of class 1 by `effect`."""
    rng = np.random.default_rng(seed)
    units = np.repeat(np.arange(300), 6)
    matrix = rng.random((300, 6)) < 0.5
    labels = np.where(matrix[:, 0] & (rng.random(300) < effect), 1, rng.integers(class_count, size=300))
    strata = units % stratum_count if stratum_count > 1 else None
    transactions = naive.build_stored_transactions(matrix[units], labels[units], strata)
    return matrix[units], labels[units], naive.add_units(transactions, units)


def test_noise_on_copies_gives_discoveries_only_as_independent_rows():
    transactions = [build_copies(seed)[2] for seed in range(30)]
    results = [run_stage(case)[1] for case in transactions]
    assert sum(result.summary["discoveries"] > 0 for result in results) <= 2
    assert "Nothing is significant among 63 patterns tested on 300 groups" in results[0].messages[0]
    assert run_stage(replace(transactions[0], design=SamplingDesign()))[1].summary["discoveries"] > 5


@pytest.mark.parametrize(("class_count", "stratum_count", "min_count"), [(2, 1, 30), (3, 4, 30), (2, 1, "testable")])
def test_counts_are_those_of_all_rows(class_count, stratum_count, min_count):
    matrix, labels, transactions = build_copies(0, 0.8, class_count, stratum_count)
    null, result = run_stage(transactions, min_count)
    assert len(result.discoveries) > 5
    for row in result.discoveries.to_pylist():
        has_items = matrix[:, [int(item[1:]) for item in row["items"]]].all(axis=1)
        in_class = labels[has_items] == int(row["class"][1:])
        assert (row["count"], row["class_count"], row["rate"]) == (len(in_class), in_class.sum(), in_class.mean())
    assert (result.summary["tested_rows"], result.summary["units"]) == (1800, 300)
    checks = check_permutation_null(null) | check_significant_patterns(result, transactions)
    assert all(check.passed for check in checks.values())
    assert "expected by chance" in result.present().charts["p_values"]


def test_copies_have_about_the_uncertainty_of_their_originals():
    matrix, labels, transactions = build_copies(0, 0.8)
    table = run_stage(transactions)[1].discoveries.to_pandas()
    expected = run_stage(naive.build_stored_transactions(matrix[::6], labels[::6]))[1].discoveries.to_pylist()[0]
    assert table["items"][0].tolist() == expected["items"] == ["i0"]
    assert expected["log10_p"] - 0.5 < table["log10_p"][0] < 0.6 * expected["log10_p"]
    for column in ("lift_low", "lift_high", "odds_ratio_low", "odds_ratio_high"):
        assert table[column][0] == pytest.approx(expected[column], rel=0.15)
    # As independent rows, the copies would make irrelevant items productive.
    assert table["redundant"].tolist() == [False] + [True] * (len(table) - 1)


@pytest.mark.parametrize(
    ("method", "expected"), [("yb", "bh"), ("by", "by"), ("westfall_young", "bonferroni"), ("holm", "bonferroni")]
)
def test_the_summary_names_the_method_that_was_applied(method, expected):
    _, result = run_stage(build_copies(0, 0.8)[2], method=method)
    assert (result.summary["method"], result.summary["permutations"]) == (expected, 0)
    assert list(result.summary["by_method"]) == ["bh", "by", "bonferroni"]
    assert f"The correction is {expected}" in result.messages[1]


def test_a_large_weight_does_not_make_noise_significant():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(3000), 2)
    towns = rng.integers(40, size=3000)
    labels = rng.random(3000) < np.where(towns % 2, 0.9, 0.1)
    noise = np.random.default_rng(1).choice(["u", "v"], 3000)
    frame = {"patient_id": subjects, "town": np.array(TOWNS)[towns[subjects]], "noise": noise[subjects]}
    table = find_significant(frame, labels[subjects]).table
    assert len(table) >= 40
    assert table["log10_p"].max() <= np.log10(0.05)


def test_weights_have_the_mean_one_and_favor_even_splits():
    weights = compute_weights(np.array([5, 5, 50, 500, 950, 1000]), 1000)
    assert weights.mean() == pytest.approx(1)
    assert weights[3] > weights[2] == pytest.approx(weights[4])
    assert weights.min() == pytest.approx(0.2)


def test_partitioned_rows_give_the_results_of_local_rows(spark, monkeypatch):
    transactions = build_copies(0, 0.8, 3, 4)[2]
    _, expected = run_stage(transactions, 30)
    monkeypatch.setattr(tester, "collect_small_dataset", lambda data: data)
    distributed = replace(transactions, rows=distribute_table(transactions.rows[::-1], spark))
    _, result = run_stage(distributed, 30, Executor.from_spark(spark), broadcast_items=0)
    assert_same_results(result, expected)


def test_an_effect_within_subjects_is_found_in_any_row_order():
    frame = generators.generate_subjects(np.random.default_rng(0), within=1, spread=2)
    table, shuffled = (find_significant(rows, "y").table for rows in (frame, frame.sample(frac=1, random_state=0)))
    assert table["items"][0][0].startswith("x0")
    assert table.equals(shuffled)
