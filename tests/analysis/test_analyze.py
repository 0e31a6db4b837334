"""`analyze` gives the results of a pipeline run, for every kind of frame."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sievework
from tests.support.pipeline import assert_equal_results, write_table

SETTINGS = {"significance.alpha": 0.01, "trees": {"depth": 3}}


def convert_frame(frame, library, spark):
    if library == "spark":
        return spark.createDataFrame(pa.Table.from_pandas(frame))
    return pl.from_pandas(frame) if library == "polars" else frame


@pytest.fixture(scope="module")
def fruit(run_pipeline, tmp_path_factory):
    """A frame with a dot in a column name, and the pipeline's results for its file."""
    source = write_table(tmp_path_factory.mktemp("analyze") / "fruit.csv")
    (frame := pd.read_csv(source).rename(columns={"weight": "net.weight"})).to_csv(source, index=False)
    run = run_pipeline(source, "--label", "outcome", "--set", "significance.alpha=0.01", "--set", "trees.depth=3")
    assert run.status == 0, run.output
    return frame, sievework.load_results("fruit", run.directory.parents[1])


@pytest.mark.parametrize("library", ["pandas", "polars", "spark"])
def test_a_frame_gives_the_results_of_the_pipeline(fruit, library, spark):
    frame, expected = fruit
    results = sievework.analyze(convert_frame(frame, library, spark), "outcome", settings=SETTINGS)
    assert type(results) is type(expected)
    assert_equal_results(results, expected)


def test_the_report_and_the_notebook_view_show_the_stages_that_ran(fruit, tmp_path):
    frame, loaded = fruit
    results = sievework.analyze(frame.rename(columns={"colour": "<b>"}), "outcome", ["network"], {"seed": 2})
    report, view = results.save_report(tmp_path / "report.html").read_text(), results._repr_html_()
    assert 'id="network"' in report
    assert 'id="trees"' not in report
    assert "sievework.analyze(data, label=&#39;outcome&#39;, settings={&#39;seed&#39;: 2})" in report
    assert "&lt;b&gt;" in view
    check_count = len(results.summary["checks"])
    assert f"{check_count} of {check_count} checks passed" in view
    assert results.charts["network"]._repr_svg_().rstrip().endswith("</svg>")
    assert loaded.save_report(tmp_path / "loaded.html").read_bytes() == (loaded.directory / "report.html").read_bytes()


def test_stages_that_need_a_label_are_skipped_without_one(fruit):
    summary = sievework.analyze(fruit[0]).summary
    assert summary["skipped"].keys() == {"significance", "complexity", "trees"}
    assert summary["network"]["arcs"]


def test_lists_and_a_matrix_of_flags_are_the_same_baskets(spark):
    flags = pd.DataFrame(np.random.default_rng(0).random((200, 5)) < 0.4, columns=list("abcde"))
    lists = pd.DataFrame({"items": [list(flags.columns[row]) for row in flags.to_numpy()]})
    expected = sievework.analyze(lists, stages=["rules"])
    assert expected.summary["dataset"]["kind"] == "baskets"
    assert_equal_results(sievework.analyze(flags, stages=["rules"], format="baskets"), expected)
    assert_equal_results(sievework.analyze(convert_frame(lists, "spark", spark), stages=["rules"]), expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stages": ["magic"]}, "no stage 'magic'"),
        ({"settings": {"significance.alfa": 0.1}}, "did you mean alpha"),
        ({"settings": ["seed=1"]}, "must be a dict"),
        ({"format": "long"}, "Long format requires"),
        (
            {
                "settings": {
                    "checks.expectations": [{"type": "expect_table_row_count_to_equal", "kwargs": {"value": 1}}]
                }
            },
            "own_expectations_hold",
        ),
    ],
)
def test_invalid_options_and_failed_expectations_raise_an_input_error(fruit, options, cause):
    with pytest.raises(sievework.InputError, match=cause):
        sievework.analyze(fruit[0], "outcome", **options)


@pytest.mark.system
def test_analyze_starts_no_jvm_imports_no_dagster_and_writes_no_file(tmp_path):
    source = write_table(tmp_path / "fruit.csv")
    script = f"""
import sys, pyspark, sievework
assert sievework.analyze({source.name!r}, "outcome").summary["trees"]["beats_majority"]
assert pyspark.SparkContext._gateway is None and "dagster" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.system
@pytest.mark.parametrize("name", ["adult", "bank", "groceries"])
def test_public_frames_give_the_results_of_the_pipeline(name, data, run_pipeline, spark, tmp_path):
    source = tmp_path / f"{name}.csv"
    if name == "groceries":
        source, label = next((data / "transactions" / "groceries").glob("*.csv")), None
        frame = pd.DataFrame({"items": [line.split(",") for line in source.read_text().splitlines()]})
    else:
        if name == "adult":
            frame = pd.read_csv(data / "uci/adult/adult.data", names=[*(f"x{index}" for index in range(14)), "y"])
        else:
            frame = pd.read_csv(data / "uci/bank-marketing/bank-full.csv", sep=";")
        frame.to_csv(source, index=False)
        label = "y"
    run = run_pipeline(source, "--label", label or "none", "--name", name)
    expected = sievework.load_results(name, run.directory.parents[1])
    for library in ("pandas", "polars", "spark"):
        assert_equal_results(sievework.analyze(convert_frame(frame, library, spark), label), expected)
