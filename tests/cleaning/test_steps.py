"""The step functions and the check suite, on local rows and on Parquet tables."""

import json
import pickle
from dataclasses import replace
from datetime import date, datetime
from itertools import count

import numpy as np
import pyarrow as pa
import pytest

from sievework.cleaning.checks.gx_adapter import build_expectation
from sievework.cleaning.checks.suite import check_clean_dataset
from sievework.cleaning.steps import build_transactions, clean_raw_dataset
from sievework.dataset import ENCODED_SCHEMA
from sievework.execution.executor import Executor, write_parquet
from sievework.reading.schema import RecordCounts, SourceLayout
from sievework.settings.cleaning import CheckSettings, CleaningSettings
from sievework.stages import get_step
from sievework.utils.storage_path import StoragePath
from tests.cleaning.helpers import build_raw_dataset, build_raw_rows, build_raw_table

COLUMNS = {
    "a.b": [1, 2, 3, None, 4, 4],
    "day": ["2020-01-01", "2020-01-02", None] * 2,
    "time": ["2020-01-01 10:00", "2020-01-02 11:00", None] * 2,
    "word": ["x", "yy", None] * 2,
}


def run_cleaning(rows, layout, executor):
    raw_dataset = build_raw_dataset(executor.persist(rows), layout)
    return clean_raw_dataset(raw_dataset, CleaningSettings(), executor), raw_dataset


def list_failed_checks(results):
    return [name for name, result in results.items() if not result.passed]


def test_results_can_be_presented_after_unpickling():
    clean_dataset, _ = run_cleaning(*build_raw_table(COLUMNS, "pqpqpq"), Executor())
    presentation = pickle.loads(pickle.dumps(clean_dataset)).present()
    assert list(presentation.tables) == ["clean_dataset", "column_decisions"]
    assert json.loads(json.dumps(presentation.summary))["classes"] == {"p": 3, "q": 3}
    tables = pickle.loads(pickle.dumps(build_transactions(clean_dataset, False, Executor()))).present().tables
    item_ids = tables["transactions"]["items"].combine_chunks().flatten()
    assert np.bincount(item_ids).tolist() == tables["items"]["count"].to_pylist()


def test_baskets_keep_their_common_items():
    items = [f"item {index:02}" for index in range(30)]
    clean_dataset, _ = run_cleaning(build_raw_rows([items] * 9 + [[]], None), SourceLayout(kind="baskets"), Executor())
    transactions = build_transactions(clean_dataset, False, Executor()).transactions
    assert (transactions.item_names.to_pylist(), transactions.item_counts.tolist()) == (items, [9] * 30)


@pytest.mark.parametrize(
    ("field", "value", "failed_check"),
    [
        ("values", [1.0], "rows_match_the_schema"),
        ("values", [1, 1, 1, np.inf], "rows_match_the_schema"),
        ("label", None, "labels_match_the_classes"),
        ("label", 1, "labels_match_the_classes"),
        ("label", 7, "labels_match_the_classes"),
    ],
)
def test_a_corrupted_row_fails_its_blocking_check(field, value, failed_check):
    clean_dataset, raw_dataset = run_cleaning(
        *build_raw_table({name: ["a", "b"] * 3 for name in "wxyz"}, "pppqqq"), Executor()
    )
    first, *others = clean_dataset.dataset.rows.to_pylist()
    rows = pa.Table.from_pylist([first | {field: value}, *others], ENCODED_SCHEMA)
    corrupted = replace(clean_dataset, dataset=replace(clean_dataset.dataset, rows=rows))
    results = check_clean_dataset(corrupted, raw_dataset, None, CheckSettings(), Executor())
    assert list_failed_checks(results) == [failed_check]


def test_a_lost_row_fails_the_row_count_check():
    clean_dataset, raw_dataset = run_cleaning(*build_raw_table({"x": "abab"}), Executor())
    raw_dataset = replace(raw_dataset, record_counts=RecordCounts(read=5, rejected=0))
    results = check_clean_dataset(clean_dataset, raw_dataset, clean_dataset, CheckSettings(), Executor())
    assert list_failed_checks(results) == ["every_row_is_accounted_for"]
    assert results["every_row_is_accounted_for"].description.endswith("stored rows is 4, expected 5.")


def test_local_and_stored_rows_give_the_same_check_results(spark, tmp_path):
    directories = (StoragePath.parse(tmp_path / str(index)) for index in count())
    spark_executor = Executor(lambda: spark, lambda rows: write_parquet(rows, next(directories), lambda: spark))
    failing = [
        build_expectation("column_values_to_be_between", column="a.b", max_value=2),
        build_expectation("column_min_to_be_between", column="day", min_value=date(2020, 1, 2)),
        build_expectation("column_values_to_be_between", column="day", min_value=date(2020, 1, 2)),
        build_expectation("column_values_to_be_between", column="time", max_value=datetime(2020, 1, 2)),
        build_expectation("column_values_to_match_regex", column="word", regex="^x$"),
    ]
    passing = build_expectation("column_max_to_be_between", column="a.b", max_value=4).model_copy(
        update={"severity": "warn"}
    )
    settings = CheckSettings(expectations=[*failing, passing])
    local, stored = (
        check_clean_dataset(*run_cleaning(*build_raw_table(COLUMNS, "pqpqpq"), executor), None, settings, executor)
        for executor in (Executor(), spark_executor)
    )
    assert list(local) == [spec.name for spec in get_step("clean_dataset").checks]
    assert list_failed_checks(local) == ["own_expectations_hold", "few_values_are_missing"]
    assert local["own_expectations_hold"].description.count("fails") == len(failing)
    assert local == stored
