import pickle
from dataclasses import replace

import numpy as np
import pytest

from sievework.cleaning.api import prepare
from sievework.dataset import Dataset
from sievework.errors import NotApplicable
from sievework.execution.executor import Executor, write_parquet
from sievework.settings.trees import TreeSettings
from sievework.stages import get_step
from sievework.trees.checks import check_criterion_comparison
from sievework.trees.steps import compare_split_criteria
from sievework.trees.study import run_criterion_study
from sievework.utils.storage_path import StoragePath
from tests.trees.naive import generate_mixed_table


@pytest.fixture(scope="module")
def dataset():
    return prepare(*generate_mixed_table(400, 2))


@pytest.fixture(scope="module")
def comparison(dataset):
    result = compare_split_criteria(
        dataset, TreeSettings(depth=2, folds=2), 0, Executor(lambda: pytest.fail("Spark was started"))
    )
    return pickle.loads(pickle.dumps(result))


def list_failures(comparison, dataset):
    checks = check_criterion_comparison(comparison, dataset)
    assert list(checks) == [spec.name for spec in get_step("criterion_comparison").checks]
    return [name for name, check in checks.items() if not check.passed]


def test_the_presentation_has_the_folds_the_model_and_the_outline(comparison):
    presentation = comparison.present()
    assert next(iter(presentation.tables)) == "criterion_comparison"
    assert presentation.tables["criterion_folds"].num_rows == presentation.report_context["outline"]["count"] == 400
    assert "tree_model/metadata/part-00000" in presentation.files


def test_checks_give_the_same_results_on_local_and_stored_rows(comparison, dataset, spark, tmp_path):
    clean_rows, fold_rows = (
        write_parquet(rows, StoragePath.parse(tmp_path / name), lambda: spark)
        for name, rows in {"clean": dataset.rows, "folds": comparison.fold_rows}.items()
    )
    stored = check_criterion_comparison(replace(comparison, fold_rows=fold_rows), Dataset(dataset.schema, clean_rows))
    assert stored == check_criterion_comparison(comparison, dataset)
    assert list_failures(comparison, dataset) == []


def test_the_fold_check_fails_on_a_duplicated_row(comparison, dataset):
    corrupted = replace(comparison, fold_rows=comparison.fold_rows.take([1, *range(1, 400)]))
    assert list_failures(corrupted, dataset) == ["folds_are_disjoint_and_complete"]


@pytest.mark.parametrize(("depth", "expected"), [(1, []), (2, ["tree_beats_majority_class"])])
def test_the_baseline_check_corrects_for_the_number_of_candidate_trees(dataset, depth, expected):
    comparison = compare_split_criteria(dataset, TreeSettings(depth=depth, folds=2, alpha=0.1), 0, Executor())
    assert list_failures(replace(comparison, baseline_p_value=0.04), dataset) == expected


def test_unlabeled_data_is_rejected_before_spark_starts():
    executor = Executor(lambda: pytest.fail("Spark was started"))
    with pytest.raises(NotApplicable, match="need a label"):
        compare_split_criteria(prepare(np.eye(20)), TreeSettings(), 0, executor)


def test_the_study_has_a_chart_unless_it_is_empty(comparison):
    study = run_criterion_study({"mixed": comparison.summary}).present()
    assert study.tables["criterion_study"]["gini"].to_pylist() == [comparison.summary["gini"]]
    assert list(study.charts) == ["criterion_study"]
    assert run_criterion_study({}).present().charts == {}
