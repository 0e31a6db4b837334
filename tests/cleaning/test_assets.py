import json

import numpy as np
import pandas as pd


def test_clean_data_is_published_unless_a_blocking_expectation_fails(run_pipeline, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": range(100),
            "size.cm": rng.integers(0, 50, 100),
            "Size.cm": rng.choice(["S", "L", None], 100),
            "`x`": rng.normal(size=100),
            "class": rng.choice(["a", "b"], 100),
        }
    )
    source, home = tmp_path / "table.csv", tmp_path / "home"
    frame.to_csv(source, index=False)
    expectations = [
        {"type": "expect_column_max_to_be_between", "kwargs": {"column": "size.cm", "max_value": 50}},
        {"type": "expect_column_max_to_be_between", "kwargs": {"column": "id", "max_value": 9}, "severity": "warn"},
    ]
    options = "--only", "clean", "--set", f"checks.expectations={json.dumps(expectations)}"

    run = run_pipeline(source, *options, home=home)
    assert run.status == 0, run.output
    assert run.summary["dataset"]["classes"] == frame["class"].value_counts().to_dict()
    assert run.summary["dataset"]["dropped_columns"] == {"id": "identifier"}
    pd.testing.assert_frame_equal(run.table("clean_dataset"), frame.rename(columns={"id": "row"}))
    assert list(run.table("column_decisions")["role"]) == ["dropped: identifier", *["feature"] * 3, "label"]
    assert list(run.table("transactions")["items"].explode().value_counts().sort_index()) == list(
        run.table("items")["count"]
    )
    failed = {name: result.description for name, result in run.checks.items() if not result.passed}
    assert failed.keys() == {"few_values_are_missing", "own_warning_expectations_hold"}
    assert "'Size.cm'" in failed["few_values_are_missing"]

    published = run.summary
    frame.assign(**{"size.cm": frame["size.cm"] * 10}).to_csv(source, index=False)
    blocked = run_pipeline(source, *options, home=home)
    assert blocked.status == 2, blocked.output
    assert f"found {frame['size.cm'].max() * 10}" in blocked.output
    assert run.summary == published
