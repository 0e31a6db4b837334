import pickle
from dataclasses import replace

import numpy as np
import pytest

from sievework.complexity.api import measure_complexity
from sievework.complexity.checks import check_complexity_scores
from sievework.complexity.steps import run_complexity_study
from sievework.errors import NotApplicable
from sievework.execution.executor import Executor
from sievework.stages import get_step

BALANCED_LABELS = np.arange(60) % 2
FAILING_EXECUTOR = Executor(lambda: pytest.fail("Spark was started"))


def score_blobs(separation, labels=BALANCED_LABELS):
    return measure_complexity(np.random.default_rng(0).normal(size=(60, 2)) + separation * labels[:, None], labels)


def list_failures(result, schema):
    checks = check_complexity_scores(result, schema)
    assert list(checks) == [spec.name for spec in get_step("complexity_scores").checks]
    return {name: check.description for name, check in checks.items() if not check.passed}


def test_an_unpickled_result_has_the_same_presentation_and_passes_its_checks():
    result = score_blobs(1)
    unpickled = pickle.loads(pickle.dumps(result))
    assert unpickled.present() == result.present()
    assert list_failures(unpickled, result.schema) == {}


@pytest.mark.parametrize(("measure", "value"), [("overlap", 1.2), ("n1", np.nan), ("f1", -0.1), ("onb_avg", 0)])
def test_the_range_check_names_a_corrupted_score(measure, value):
    result = score_blobs(1)
    result.table.loc[1, measure] = value
    failures = list_failures(result, result.schema)
    assert list(failures) == ["scores_are_in_range"]
    assert f"{measure} of 0 is {float(value)}, outside" in failures["scores_are_in_range"]


def test_the_count_check_names_a_class_that_one_sort_miscounted():
    result = score_blobs(1)
    counts = result.sorted_row_counts.copy()
    counts[4, 1] -= 1
    failures = list_failures(replace(result, sorted_row_counts=counts), result.schema)
    assert list(failures) == ["every_row_is_sorted_once"]
    assert "class 1 has 30 rows, but the sorts counted 29 to 30" in failures["every_row_is_sorted_once"]


def test_the_study_excludes_ineligible_data_sets_and_needs_no_spark_when_cached(tmp_path):
    results = {f"gap {gap}": score_blobs(gap) for gap in (0, 1, 3)} | {"rare": score_blobs(1, np.arange(60) < 2)}
    study = pickle.loads(pickle.dumps(run_complexity_study(results, tmp_path, Executor()))).present()
    assert study.tables["dataset_measures"]["dataset"].to_pylist() == ["gap 0", "gap 1", "gap 3"]
    assert study.tables["complexity_study"].num_rows == 10 * 5 * 4  # measures, classifiers with their mean, metrics
    assert study.summary["mean_r"]["overlap"] < -0.9
    assert study.messages[-1].startswith("rare is excluded: fewer than two classes")
    assert run_complexity_study(results, tmp_path, FAILING_EXECUTOR).correlations.summary["datasets"] == 3


def test_a_study_of_two_data_sets_is_not_applicable(tmp_path):
    with pytest.raises(NotApplicable, match="at least 3"):
        run_complexity_study({"a": score_blobs(0), "b": score_blobs(1)}, tmp_path, FAILING_EXECUTOR)
