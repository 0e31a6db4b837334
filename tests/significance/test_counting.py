import numpy as np
import pytest
from scipy.stats import chisquare

from sievework.significance.checks import compute_null_z_scores
from sievework.significance.engine import bitmask_compiler, compiler
from sievework.significance.permutation import label_permutations
from sievework.significance.permutation.label_permutations import PermutationOptions
from sievework.significance.permutation.partitioning import (
    compute_imbalance,
    estimate_costs,
    partition_by_cost,
    partition_by_hash,
    rank_items,
)
from sievework.significance.permutation.runner import (
    compute_family_statistics,
    run_permutation_tasks,
)
from sievework.significance.result import compute_null_curve
from sievework.statistics import threshold_tables
from tests.significance import naive

CASES = {
    "dense": (200, 8, 0.6, 2, 8),
    "exactly a mask": (80, 63, 0.3, 2, 3),
    "one item too many": (80, 64, 0.3, 3, 3),
    "sparse": (150, 300, 0.03, 2, 4),
    "patterns longer than a mask": (40, 200, 0.8, 3, 150),
}


@pytest.mark.parametrize("block_rows", [1, 3, 100])
@pytest.mark.parametrize(
    ("labels", "strata", "arrangement_count"),
    [([0, 0, 1, 2, 2], [0] * 5, 30), ([0, 1, 2, 2, 0, 1, 1], [0, 2, 0, 2, 2, 0, 2], 6 * 12)],
)
def test_every_arrangement_within_strata_is_equally_likely(labels, strata, arrangement_count, block_rows, monkeypatch):
    monkeypatch.setattr(label_permutations, "BLOCK_ROWS", block_rows)
    data = naive.build_transactions(np.ones((len(labels), 1), bool), np.array(labels), np.array(strata))
    indicators = [naive.permute_indicators(data, label, 0, 10_000) for label in range(3)]
    assert (sum(indicators) == 1).all()
    for (stratum, label), count in np.ndenumerate(data.margins.counts):
        assert (indicators[label][data.strata == stratum].sum(axis=0) == count).all()
    _, frequencies = np.unique(indicators[1] + 2 * indicators[2], axis=1, return_counts=True)
    assert len(frequencies) == arrangement_count
    assert chisquare(frequencies).pvalue > 0.001


@pytest.mark.parametrize("block_rows", [16, 100])
@pytest.mark.parametrize("rare_label", [0, 1])
def test_every_arrangement_of_a_rare_class_is_equally_likely(rare_label, block_rows, monkeypatch):
    monkeypatch.setattr(label_permutations, "BLOCK_ROWS", block_rows)
    data = naive.build_transactions(np.ones((32, 1), bool), np.where(np.arange(32) < 2, rare_label, 1 - rare_label))
    indicators = naive.permute_indicators(data, 1, 0, 10_000)
    assert (indicators.sum(axis=0) == data.labels.sum()).all()
    _, frequencies = np.unique(indicators, axis=1, return_counts=True)
    assert len(frequencies) == 32 * 31 / 2
    assert chisquare(frequencies).pvalue > 0.001


def test_min_group_size_grows_when_slots_are_scarce():
    _, groups = bitmask_compiler.allocate_workspaces(np.zeros(1, np.uint32), 100, 0)
    groups.sizes[:] = np.repeat([1, 4, 9, 40], [40, 30, 20, 10])
    min_sizes = [bitmask_compiler._find_min_group_size(groups, 100, slot_count) for slot_count in (100, 60, 59, 29, 9)]
    assert min_sizes == [4, 4, 8, 16, 64]


def test_permutations_differ_by_seed_and_by_batch():
    data = naive.build_transactions(np.ones((100, 1), bool), np.arange(100) % 2)
    indicators = np.hstack([naive.permute_indicators(data, 1, seed, 600) for seed in (0, 1)])
    assert np.unique(indicators, axis=1).shape[1] == 1200


@pytest.mark.parametrize("is_split", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_statistics_equal_those_of_naive_permutation_tests(case, is_split, monkeypatch):
    matrix, labels, sets = naive.generate_case(1, *CASES[case])
    data, patterns = naive.build_transactions(matrix, labels), naive.build_patterns(sets, matrix)
    if is_split:
        monkeypatch.setattr(compiler, "_MAX_TERMS", 0)
        monkeypatch.setattr(compiler, "_TERMS_PER_ROW", 4)
        assert len(list(compiler.compile_programs(data.baskets, patterns, rank_items(data.item_counts)))) > 1
    statistics = compute_family_statistics(data, patterns, PermutationOptions(300, 7))

    occurrences = np.array([matrix[:, list(items)].all(axis=1) for items in sets])
    null = np.zeros((threshold_tables.BIN_COUNT + 1, 300), int)
    for label in data.margins.tested_classes:
        tests = statistics.tests.take(np.flatnonzero(statistics.tests.label == label))
        assert sorted(tests.pattern) == list(range(len(sets)))
        assert (tests.class_support == (occurrences & (labels == label)).sum(axis=1)[tests.pattern]).all()
        observed = naive.compute_p_values(occurrences, (labels == label)[:, None])[:, 0]
        assert np.exp(tests.log_p) == pytest.approx(observed[tests.pattern])
        p_values = naive.compute_p_values(occurrences, naive.permute_indicators(data, label, 7, 300))
        np.add.at(null, (np.searchsorted(threshold_tables.THRESHOLDS, p_values), np.arange(300)), 1)
    assert (statistics.histograms.null == null[:-1]).all()


def test_counts_past_sixteen_bits_are_exact():
    random = np.random.default_rng(0)
    matrix = random.random((300_000, 3)) < 0.8
    sets = [(0,), (1,), (2,), (0, 1), (0, 2), (0, 1, 2)]
    data = naive.build_transactions(matrix, random.integers(2, size=len(matrix)))
    statistics = compute_family_statistics(data, naive.build_patterns(sets, matrix), PermutationOptions(8, 0))

    occurrences = np.array([matrix[:, list(items)].all(axis=1) for items in sets])
    bins = np.searchsorted(
        threshold_tables.THRESHOLDS,
        naive.compute_p_values(occurrences, naive.permute_indicators(data, 1, 0, 8)),
    )
    assert statistics.tests.class_support.min() > 65_536
    assert (bins < threshold_tables.BIN_COUNT).any()
    assert (
        statistics.histograms.null == (bins == np.arange(threshold_tables.BIN_COUNT)[:, None, None]).sum(axis=1)
    ).all()


def test_z_scores_detect_a_null_shifted_by_one_bin():
    matrix, labels, sets = naive.generate_case(2, 400, 30, 0.3, 2, 3)
    histograms = compute_family_statistics(
        naive.build_transactions(matrix, labels), naive.build_patterns(sets, matrix), PermutationOptions(1000, 0)
    ).histograms
    assert np.abs(compute_null_z_scores(compute_null_curve(histograms), histograms.test_count, 1000)).max() < 4
    histograms.null[:] = np.roll(histograms.null, 1, axis=0)
    assert np.abs(compute_null_z_scores(compute_null_curve(histograms), histograms.test_count, 1000)).max() > 6


@pytest.mark.parametrize("worker_count", [2, 7, 400])
@pytest.mark.parametrize("partition", [partition_by_cost, partition_by_hash])
def test_results_do_not_depend_on_the_partitioning(partition, worker_count):
    matrix, labels, sets = naive.generate_case(3, *CASES["one item too many"])
    data, patterns = naive.build_transactions(matrix, labels), naive.build_patterns(sets, matrix)
    expected = compute_family_statistics(data, patterns, PermutationOptions(50, 0))
    merged, _ = run_permutation_tasks(
        data,
        patterns,
        partition(patterns, rank_items(data.item_counts), worker_count).tasks,
        PermutationOptions(50, 0),
        None,
    )
    assert (merged.histograms.null == expected.histograms.null).all()
    assert sorted(zip(*merged.tests, strict=True)) == sorted(zip(*expected.tests, strict=True))


def test_a_dominant_subtree_is_split():
    matrix = np.random.default_rng(0).random((100, 12)) < np.linspace(0.5, 1, 12)
    sets = [tuple(np.flatnonzero([mask >> item & 1 for item in range(12)])) for mask in range(1, 1 << 12)]
    patterns, item_ranks = (
        naive.build_patterns(sets, matrix),
        rank_items(naive.build_transactions(matrix, np.zeros(100, int)).item_counts),
    )
    plan = partition_by_cost(patterns, item_ranks, 16)
    assert compute_imbalance([estimate_costs(patterns)[task].sum() for task in plan.tasks]) < 1.02
    assert compute_imbalance(partition_by_hash(patterns, item_ranks, 16).costs) > 7
