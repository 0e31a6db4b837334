import subprocess
import sys
from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from sievework.cleaning.checks.gx_adapter import build_expectation
from sievework.cleaning.checks.integrity import find_integrity_problems
from sievework.cleaning.checks.suite import check_clean_dataset
from sievework.cleaning.checks.user_expectations import find_failed_expectations
from sievework.cleaning.drift import measure_drift
from sievework.cleaning.encoding.rows import parse_rows
from sievework.dataset import ENCODED_SCHEMA
from sievework.errors import InputError
from sievework.execution.executor import Executor
from sievework.settings.cleaning import CheckSettings
from tests.cleaning.helpers import build_raw_dataset, build_raw_table, clean_table

COLUMNS = {"a.b": [1, 2, 3, 4], "A`": ["x", "y", None, "x"], "a`": ["2020-01-01", "2020-01-02"] * 2, "same": [1] * 4}


def test_the_integrity_suite_reports_the_same_problems_for_local_and_spark_rows(spark):
    schema = clean_table(COLUMNS, "pqpq").dataset.schema
    rows = pa.table([[0, 1, 2], [0, 5, None], [[1.0], [1, 1, np.inf], [1, 1, 1]]], schema=ENCODED_SCHEMA)
    problems = find_integrity_problems(rows, schema, 4)
    assert [len(problems[topic]) for topic in ("schema", "label", "row_count")] == [2, 3, 1]
    assert problems["label"][1] == "Column 'class' has the classes 'p', 'q'. The maximum class index is 5, expected 1."
    assert find_integrity_problems(spark.createDataFrame(rows), schema, 4) == problems


def test_each_warning_names_its_column():
    values = np.sort(np.random.default_rng(0).normal(size=400))
    labels = np.where(values > 1.5, "rare", "common")
    table = {"x": [*values[:-1], "typo"], "gaps": [None, 1, 2, None] * 100, "copy": labels}
    previous, raw_dataset = (
        clean_table({**table, "x": values + 1}, labels),
        build_raw_dataset(*build_raw_table(table, labels)),
    )

    def find_violations(settings):
        results = check_clean_dataset(clean_table(table, labels), raw_dataset, previous, settings, Executor())
        failures = {name: result.metadata["columns"] for name, result in results.items() if not result.passed}
        return {name: {violation["column"] for violation in violations} for name, violations in failures.items()}

    assert find_violations(CheckSettings()) == {
        "few_values_are_missing": {"gaps"},
        "every_value_was_understood": {"x"},
        "classes_are_balanced": {"class"},
        "no_feature_leaks_the_label": {"x", "copy"},
        "data_resembles_the_previous_version": {"x"},
    }
    lenient = CheckSettings(max_missing_share=0.5, max_imbalance=50, max_label_share=1, max_drift=0.5)
    assert list(find_violations(lenient)) == ["every_value_was_understood"]


def test_leakage_is_distinguished_from_strong_features_and_noise():
    rng = np.random.default_rng(0)
    failed = rng.random(2000) < 0.08
    table = {
        "flag": failed & (rng.random(2000) < 0.3),
        "noise": rng.normal(size=2000),
        "many": rng.integers(0, 90, 2000).astype(str).astype(object) + "x",
        "strong": failed * 2 + rng.normal(size=2000),
    }
    cleaned = clean_table(table, np.where(failed, "failed", "fine"))
    leaks = cleaned.leakage
    assert [name for name, leak in leaks.items() if leak.score > 0.5] == ["flag"]
    assert leaks["flag"].description == "Of the rows with flag = True, 100% are of the rare class 'failed'"


def test_drift_is_a_distance_between_distributions():
    previous = clean_table({"n": np.arange(100) + 0.5, "c": "ab" * 50, "gone": "ab" * 50, "kind": "ab" * 50})
    current = clean_table({"n": np.arange(100) + 30.5, "c": "aaab" * 25, "new": "ab" * 50, "kind": [0, 1] * 50})
    drift = measure_drift(previous.profile, current.profile)
    distances = {name: distance for name, (distance, _) in drift.items()}
    assert distances == pytest.approx({"n": 0.3, "c": 0.25, "gone": 1, "new": 1, "kind": 1}, abs=0.02)
    assert drift["c"][1] == "is 'a' in 75% of the rows, against 50% before"


def test_a_numeric_target_drifts_by_its_values_not_by_the_names_of_its_bins():
    def measure_distance(prices):
        profiles = (
            clean_table({"x": np.arange(len(values)) % 2}, values.round(2).astype(str), label_name="price").profile
            for values in (similar_prices[:400], prices)
        )
        return measure_drift(*profiles)["price"][0]

    similar_prices = np.random.default_rng(0).normal(100, 10, 420)
    assert measure_distance(similar_prices) < 0.05
    assert measure_distance(similar_prices + 10) == pytest.approx(0.38, abs=0.06)


@pytest.mark.parametrize("values", [np.arange(200) * 1.5, np.arange(200) % 3, np.arange(200) % 2 == 0])
def test_setting_or_clearing_the_label_is_not_drift(values):
    features = {"x": "ab" * 100}
    unlabelled = clean_table(features | {"y": values}).profile
    labelled = clean_table(features, values.astype(str), label_name="y").profile
    for profiles in ((unlabelled, labelled), (labelled, unlabelled)):
        assert max(distance for distance, _ in measure_drift(*profiles).values()) == 0


@pytest.fixture(params=["pandas", "spark"])
def typed_rows(request):
    plan = clean_table(COLUMNS, "pqpq").plan
    rows = parse_rows(build_raw_table(COLUMNS, "pqpq")[0], plan, plan.columns)
    return rows if request.param == "pandas" else request.getfixturevalue("spark").createDataFrame(rows)


def test_user_expectations_use_original_column_names_and_report_values(typed_rows):
    too_large = build_expectation("column_values_to_be_between", column="a.b", max_value=2)
    expectations = [
        too_large,
        build_expectation("column_min_to_be_between", column="a`", min_value=date(2020, 1, 1)),
        build_expectation("column_max_to_be_between", column="same", max_value=0),
        build_expectation("table_columns_to_match_set", column_set=[*COLUMNS, "class"]),
        too_large,
    ]
    message = "expect_column_values_to_be_between(column='a.b', max_value=2) fails in 2 of the rows: '3', '4'."
    assert find_failed_expectations(typed_rows, expectations) == [
        message,
        "expect_column_max_to_be_between(column='same', max_value=0) fails: found 1.",
        message,
    ]


def test_validation_leaves_the_spark_session_running(spark):
    rows = spark.range(3).selectExpr("id AS row", "id")
    assert (
        find_failed_expectations(rows, [build_expectation("column_max_to_be_between", column="id", max_value=2)]) == []
    )
    assert rows.count() == 3


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        (build_expectation("column_values_to_be_betwen"), "Did you mean expect_column_values_to_be_between"),
        (build_expectation("column_values_to_be_unique", column="a.b", most=1), "most: extra fields"),
        (build_expectation("column_values_to_be_unique", column="a.c"), "'a.c', which is not a column"),
        (
            build_expectation("column_mean_to_be_between", column="A`", min_value=0),
            "cannot be evaluated: .*(Expected numeric|mean)",
        ),
    ],
)
def test_an_invalid_expectation_raises_input_error(typed_rows, expectation, message):
    with pytest.raises(InputError, match=message):
        find_failed_expectations(typed_rows, [expectation])


@pytest.mark.system
def test_importing_great_expectations_does_not_exit_a_python_c_process():
    script = "from sievework.cleaning.checks.gx_adapter import *; print(import_great_expectations().__name__)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "great_expectations\n"


@pytest.mark.parametrize(("keep", "is_published"), [(None, True), (False, False)])
def test_an_excluded_subject_key_defines_units_but_is_not_published(keep, is_published):
    table = {"patient_id": [f"P{index // 4}" for index in range(80)], "x": np.random.default_rng(0).normal(size=80)}
    cleaned = clean_table(table, "ppppqqqq" * 10, columns={"patient_id": {"keep": keep}})
    assert cleaned.dataset.schema.design.unit_count == 20
    assert ("patient_id" in cleaned.present().tables["clean_dataset"].column_names) == is_published
