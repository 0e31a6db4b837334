"""Cross-validation of dependent rows, in the trees and in complexity."""

from functools import partial

import numpy as np
import pytest

from sievework.complexity.steps import score_complexity
from sievework.complexity.verdict import UNDECIDED
from sievework.dependence.folds import UNTESTED, compute_design_effects, count_gap_blocks, cut_time_folds
from sievework.execution.executor import Executor
from sievework.settings.complexity import ComplexitySettings
from sievework.settings.trees import TreeSettings
from sievework.trees.checks import check_criterion_comparison
from sievework.trees.steps import compare_split_criteria
from tests.dependence import generators
from tests.dependence.trials import clean_frame

RANDOM_WALKS = partial(generators.generate_series, coefficient=1)


def generate_dataset(generate, seed=0):
    return clean_frame(generate(np.random.default_rng(seed))).dataset


def compare_trees(dataset, **settings):
    return compare_split_criteria(dataset, TreeSettings(**settings), 0, Executor())


def count_classes(shares):
    counts = np.rint(100 * np.asarray(shares)).astype(int)
    return np.column_stack([counts, 100 - counts])


@pytest.mark.parametrize(("shares", "gap"), [([0.2, 0.8] * 20, 1), (np.linspace(0, 1, 40), 5)])
@pytest.mark.parametrize("fold_count", [2, 5, 40])
def test_a_fold_trains_on_no_block_within_the_gap(shares, gap, fold_count):
    counts = count_classes(shares)
    folds = cut_time_folds(counts, fold_count)
    assert count_gap_blocks(counts) == gap
    for fold in range(fold_count):
        distances = np.abs(np.arange(40)[:, None] - np.flatnonzero(folds.test_fold == fold)).min(axis=1)
        np.testing.assert_array_equal(folds.mask_training(fold), distances > gap)


@pytest.mark.parametrize(("shares", "expected"), [([0, 1] * 500, 100), ([0.5] * 1000, 1)])
def test_the_design_effect_ranges_from_one_to_the_cluster_size(shares, expected):
    assert compute_design_effects(count_classes(shares), False) == pytest.approx([expected] * 2, rel=0.01)


@pytest.mark.parametrize("generate", [RANDOM_WALKS, generators.generate_panel], ids=["random walks", "shared series"])
def test_trees_do_not_learn_noise(generate):
    summaries = [compare_trees(generate_dataset(generate, seed)).summary for seed in range(20)]
    assert np.mean([summary["gini"] for summary in summaries]) == pytest.approx(0.5, abs=0.06)
    assert not any(summary["beats_majority"] for summary in summaries)


def test_complexity_does_not_learn_a_shared_series():
    summary = score_complexity(generate_dataset(generators.generate_panel), ComplexitySettings(), 0).summary
    assert summary["auc"] < 0.62
    assert summary["verdict"] == "close to chance"


def test_overlap_does_not_count_the_persistence_of_a_random_walk():
    datasets = [generate_dataset(RANDOM_WALKS, seed) for seed in range(12)]
    assert np.mean([score_complexity(dataset, ComplexitySettings(), 0).overlap for dataset in datasets]) > 0.83


def test_an_effect_in_a_series_is_found():
    dataset = generate_dataset(partial(generators.generate_series, day_count=1000, coefficient=0.8, effect=1.5))
    result = compare_trees(dataset)
    assert result.summary["beats_majority"]
    assert all(check.passed for check in check_criterion_comparison(result, dataset).values())
    assert score_complexity(dataset, ComplexitySettings(), 0).summary["verdict"] == "moderate overlap"


def test_a_good_score_on_few_independent_periods_gets_no_verdict():
    frame = RANDOM_WALKS(np.random.default_rng(0))
    dataset = clean_frame(frame.assign(x0=frame["y"])).dataset
    assert score_complexity(dataset, ComplexitySettings(), 0).summary["verdict"] == UNDECIDED
    assert "too few independent units" in " ".join(compare_trees(dataset).findings)


def test_a_single_group_gets_no_verdict():
    x = np.random.default_rng(0).normal(size=100)
    dataset = clean_frame({"site": ["a"] * 100, "x": x, "y": x < 0}, {"dependence.group_column": "site"}).dataset
    assert score_complexity(dataset, ComplexitySettings(), 0).summary["verdict"] == UNDECIDED


def test_crossed_folds_hold_out_groups_and_periods():
    dataset = generate_dataset(generators.generate_panel)
    result = compare_trees(dataset)
    rows = dataset.rows.sort_by("row").to_pandas().assign(fold=result.folds["fold"])
    tested = rows[rows["fold"] != UNTESTED]
    assert [tested.groupby(field)["fold"].nunique().max() for field in ("unit", "time_block")] == [1, 1]
    for fold, test in tested.groupby("fold"):
        is_related = rows["unit"].isin(test["unit"]) | rows["time_block"].isin(test["time_block"])
        assert 0.4 * len(rows) < result.scores.trained[fold].sum() < (~is_related).sum()
    assert result.summary["rows"] == result.rules["count"].sum() == len(rows)
    assert f"They score {len(tested)} of the rows." in " ".join(result.findings)
    assert check_criterion_comparison(result, dataset)["folds_are_disjoint_and_complete"].passed


@pytest.mark.system
def test_mllib_trains_on_the_same_rows(spark):
    dataset = generate_dataset(generators.generate_panel)
    expected, actual = (
        compare_split_criteria(dataset, TreeSettings(depth=1, folds=2, engine=engine), 0, Executor.from_spark(spark))
        for engine in ("histogram", "mllib")
    )
    np.testing.assert_array_equal(actual.scores.trained, expected.scores.trained)
