"""Folds and tests on dependent rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from sievework.cleaning.api import prepare
from sievework.dataset import SamplingDesign
from sievework.errors import NotApplicable
from sievework.execution.executor import Executor, distribute_table
from sievework.settings.trees import TreeSettings
from sievework.trees.checks import check_criterion_comparison
from sievework.trees.folds.verification import find_fold_errors
from sievework.trees.scores import NO_DIFFERENCE
from sievework.trees.steps import compare_split_criteria
from tests.trees.naive import generate_mixed_table, prepare_with_units


def generate_subjects(seed, subject_count=60, prevalence=0.5, effect=0.0):
    """Unequal numbers of nearly identical rows for each subject, who has one label."""
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(subject_count), rng.integers(1, 20, subject_count))
    label = rng.permutation(subject_count) < prevalence * subject_count
    means = rng.normal(size=(subject_count, 4)) + effect * label[:, None]
    return prepare_with_units(means[unit] + 0.05 * rng.normal(size=(len(unit), 4)), label[unit], unit)


def compare_trees(dataset, seed=0, **settings):
    return compare_split_criteria(dataset, TreeSettings(**settings), seed, Executor())


@pytest.mark.parametrize("prevalence", [0.5, 0.15])
def test_a_noise_label_of_subjects_is_not_learned(prevalence):
    summaries = [compare_trees(generate_subjects(seed, prevalence=prevalence), seed).summary for seed in range(40)]
    assert sum(summary["beats_majority"] for summary in summaries) <= 2
    assert np.mean([summary["gini_balanced_accuracy"] for summary in summaries]) == pytest.approx(0.5, abs=0.04)


def test_an_effect_between_subjects_is_found():
    result = compare_trees(generate_subjects(0, effect=3))
    assert result.summary["beats_majority"]
    assert "count 60 sampling units" in result.findings[-1]


@pytest.mark.parametrize("subject_count", [200, 6_000])
def test_groups_are_held_out_whole_and_stratified(subject_count):
    dataset = generate_subjects(1, subject_count, prevalence=0.2)
    result = compare_trees(dataset, depth=1)
    assert result.folds.groupby(dataset.rows["unit"].to_numpy())["fold"].nunique().max() == 1
    assert result.scores.tested / dataset.schema.class_counts == pytest.approx(np.full((5, 2), 0.2), abs=0.01)
    assert check_criterion_comparison(result, dataset)["folds_are_disjoint_and_complete"].passed
    assert not result.folds.equals(compare_trees(dataset, seed=1, depth=1).folds)


@pytest.mark.parametrize("sizes", [[10] * 20, [196, 1, 1, 1, 1], [1, 1, 1, 1, 196], [1, 1, 195, 1, 1, 1]])
@pytest.mark.parametrize("sampling_unit", ["group", "time_block"])
def test_no_fold_is_empty_and_time_blocks_stay_contiguous(sizes, sampling_unit):
    unit = np.random.default_rng(0).permutation(np.repeat(7 * np.arange(len(sizes)) - 20, sizes))
    result = compare_trees(prepare_with_units(*generate_mixed_table(200, 2), unit, sampling_unit), depth=2)
    fold = result.folds["fold"].to_numpy()[np.argsort(unit)]
    assert set(fold) == set(range(5))
    if sampling_unit == "time_block":
        assert (np.diff(fold) >= 0).all()
        assert np.bincount(fold).max() <= max(40, *sizes)


def test_fewer_units_than_folds_are_not_applicable():
    with pytest.raises(NotApplicable, match="at least 5 sampling units, and there are 4"):
        compare_trees(generate_subjects(0, 4))


def test_the_fold_check_fails_if_a_unit_is_divided(spark):
    dataset = generate_subjects(0)
    result = compare_trees(dataset, depth=1)
    fold = result.fold_rows["fold"].to_numpy()
    divided = result.fold_rows.set_column(1, "fold", pa.array(np.roll(fold, 1)))
    check = check_criterion_comparison(replace(result, fold_rows=divided), dataset)["folds_are_disjoint_and_complete"]
    assert not check.passed
    assert "rows in more than one fold" in check.description
    counts = dataset.schema.class_counts, result.scores.trained, result.scores.tested
    assert find_fold_errors(dataset.rows, distribute_table(divided, spark), *counts, dataset.schema.design) == [
        check.description
    ]
    renumbered = divided.set_column(2, "unit", divided["row"])
    assert "exactly once" in find_fold_errors(dataset.rows, renumbered, *counts, dataset.schema.design)[0]


def test_a_dependence_warning_withdraws_the_tests():
    dataset, warning = prepare(*generate_mixed_table(400, 2)), "The rows are dependent."
    assert compare_trees(dataset).summary["beats_majority"]
    dataset = replace(
        dataset, schema=dataset.schema.model_copy(update={"design": SamplingDesign(unit_count=1_000, warning=warning)})
    )
    result = compare_trees(dataset)
    assert (result.summary["beats_majority"], result.summary["verdict"]) == (False, NO_DIFFERENCE)
    assert warning in result.findings[1]
    assert "p =" not in " ".join(result.findings)
    assert warning in check_criterion_comparison(result, dataset)["tree_beats_majority_class"].description
