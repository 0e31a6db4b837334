from dataclasses import replace

import numpy as np
import pytest

from sievework.execution.executor import Executor, distribute_table
from sievework.significance import steps
from sievework.significance.checks import check_significant_patterns
from sievework.significance.discoveries import minimal_generators
from sievework.significance.permutation import label_permutations, partitioned_runner, programs, runner
from sievework.significance.permutation.label_permutations import PermutationOptions
from sievework.significance.permutation.labeled_transactions import PartitionedTransactions
from sievework.significance.result import compute_null_curve
from sievework.statistics.margins import ClassMargins
from tests.significance import naive
from tests.significance.trials import generate_confounded, run_stage


def build_case(class_count, stratum_count):
    matrix, labels, strata = generate_confounded(0, 900, stratum_count)
    matrix[:, 7] = matrix[:, 6] | (np.arange(900) % 100 == 0)  # nearly implied, so a sample lacks counterexamples
    labels = np.where(matrix[:, 5] & matrix[:, 6], class_count - 1, labels)
    return naive.build_stored_transactions(matrix, labels, strata if stratum_count > 1 else None)


def assert_same_results(actual, expected):
    assert len(expected.discoveries) > 10
    assert actual.discoveries.equals(expected.discoveries)
    assert (actual.summary, actual.corrections, actual.messages) == (
        expected.summary,
        expected.corrections,
        expected.messages,
    )
    np.testing.assert_equal(actual.null_curve, expected.null_curve)


@pytest.mark.parametrize("block_rows", [100, 1000])
@pytest.mark.parametrize(("class_count", "stratum_count", "min_count"), [(2, 1, 20), (3, 4, 20), (2, 3, "testable")])
def test_both_routes_give_identical_results(class_count, stratum_count, min_count, block_rows, monkeypatch):
    monkeypatch.setattr(label_permutations, "BLOCK_ROWS", block_rows)
    monkeypatch.setattr(minimal_generators, "_SAMPLE_ROWS", 50)
    transactions = build_case(class_count, stratum_count)
    _, expected = run_stage(transactions, min_count, permutations=300)
    monkeypatch.setattr(steps, "collect_transactions", PartitionedTransactions)
    monkeypatch.setattr(partitioned_runner, "_MAX_RANGE_VALUES", 40_000)
    monkeypatch.setattr(programs, "_MAX_GROUP_BYTES", 50_000)
    shuffled = replace(transactions, rows=transactions.rows.take(np.random.default_rng(0).permutation(900)))
    null, result = run_stage(shuffled, min_count, permutations=300)
    assert len(null.task_seconds) == {100: 10, 1000: 1}[block_rows]
    assert_same_results(result, expected)


def test_spark_partitions_give_the_results_of_the_broadcast_route(spark, monkeypatch):
    monkeypatch.setattr(label_permutations, "BLOCK_ROWS", 300)
    monkeypatch.setattr(minimal_generators, "_SAMPLE_ROWS", 200)
    transactions = build_case(3, 4)
    _, expected = run_stage(transactions, 20)
    distributed = replace(transactions, rows=distribute_table(transactions.rows[::-1], spark))
    monkeypatch.delattr(steps, "collect_transactions")
    null, result = run_stage(distributed, 20, Executor.from_spark(spark), broadcast_items=0)
    assert len(null.task_seconds) == 4
    assert_same_results(result, expected)
    assert check_significant_patterns(result, distributed)["discoveries_match_a_recount"].passed


def test_partial_counts_past_sixteen_bits_are_exact(monkeypatch):
    monkeypatch.setattr(label_permutations, "BLOCK_ROWS", 200_000)
    random = np.random.default_rng(0)
    matrix, labels = random.random((400_000, 3)) < 0.9, random.integers(2, size=400_000)
    patterns, options = naive.build_patterns([(0,), (1,), (0, 2)], matrix), PermutationOptions(64, 0)
    expected = runner.compute_family_statistics(naive.build_transactions(matrix, labels), patterns, options)
    data = PartitionedTransactions(naive.build_stored_transactions(matrix, labels))
    statistics, _ = runner.run_permutation_tasks(data, patterns, [], options, None)
    assert 0 < expected.histograms.null.sum() < 3 * 32
    np.testing.assert_equal(compute_null_curve(statistics.histograms), compute_null_curve(expected.histograms))


def test_blocks_of_a_population_above_a_billion_have_hypergeometric_class_counts():
    margins = ClassMargins(np.array([[1_500_000_000, 500_000_000]]))
    sizes, rows = np.append(1000, np.full(2000, 1_000_000))[:, None], np.zeros(1000, np.int32)
    sizes[-1] += margins.row_count - sizes.sum()
    permuter = label_permutations.LabelPermuter(margins, sizes, rows, rows, PermutationOptions(256, 0))
    class_counts = np.unpackbits(permuter.permute_indicator(1, 0).view(np.uint8), axis=1).sum(axis=0)
    assert class_counts.mean() == pytest.approx(250, abs=4)
    assert class_counts.std() == pytest.approx(np.sqrt(1000 * 0.25 * 0.75), rel=0.2)


@pytest.mark.parametrize("workers", [1, 5])
def test_many_classes_retain_only_the_strongest_tests(workers, monkeypatch):
    matrix, labels, _ = generate_confounded(0, 900, 2)
    transactions = naive.build_stored_transactions(matrix, np.where(matrix[:, 0], np.arange(900) % 20, labels))
    complete, expected = run_stage(transactions, 20, max_reported=50, permutations=100)
    monkeypatch.setattr("sievework.significance.steps.MIN_RETAINED_TESTS", 1)
    null, result = run_stage(transactions, 20, max_reported=50, permutations=100, workers=workers)
    assert len(null.family_statistics.tests.log_p) <= result.summary["patterns"] == result.summary["tested"] / 20
    all_log_p = np.sort(complete.family_statistics.tests.log_p)
    assert null.family_statistics.log_p_limit == all_log_p[result.summary["patterns"]]
    assert result.summary["discoveries"] == expected.summary["discoveries"]
    assert result.discoveries.equals(expected.discoveries)
