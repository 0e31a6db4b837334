"""New rows whose values have another type or spelling than the analyzed data's."""

import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from sievework import analyze
from tests.findings.helpers import analyze_column
from tests.support.cli import invoke_cli
from tests.support.results import publish_results

ROW_COUNT = 1200
ZIP_CODES = ["02139", "10001", "94105", "00501"]


def match_first(results, values):
    with warnings.catch_warnings(action="error", category=UserWarning):
        return results.match_findings(pd.DataFrame({"x": values}))["finding_0"].tolist()


def draw_values(values, row_count=ROW_COUNT):
    return np.random.default_rng(1).choice(values, row_count)


@pytest.mark.parametrize("analyzed", [[True, False], [1, 0], ["TRUE", "FALSE"]], ids=str)
def test_true_equals_one(analyzed):
    values = draw_values(analyzed)
    results = analyze_column(values, values == analyzed[0])
    for new in ([True, False], [1, 0], [1.0, 0.0], ["true", "false"], ["1", "0"], pd.Categorical([1, 0])):
        assert match_first(results, new) == [True, False], new


def test_a_boolean_matches_yes_and_no():
    values = draw_values(["Yes", "No"])
    assert match_first(analyze_column(values, values == "Yes"), [True, False]) == [True, False]


def test_a_code_matches_without_its_leading_zeros(tmp_path):
    values = draw_values(ZIP_CODES)
    results = analyze_column(values, values == "02139")
    for new in ([2139, 501], [2139.0, 501.0], ["2139", "501"], [Decimal("2139.00"), Decimal("501.00")]):
        assert match_first(results, new) == [True, False], new
    publish_results(tmp_path, results)
    (tmp_path / "new.csv").write_text("x,note\n2139,a\n501,b\n")
    run = invoke_cli(tmp_path, "apply", "data", tmp_path / "new.csv", "--output", tmp_path / "matches.csv")
    assert pd.read_csv(tmp_path / "matches.csv")["finding_0"].tolist() == [True, False], run.output


def test_distinct_codes_stay_distinct():
    values = draw_values(["001", "1", "3.10", "3.9", "a"])
    results = analyze_column(values, values == "001")
    assert match_first(results, ["001", "1"]) == [True, False]
    results = analyze_column(values, values == "3.10")
    assert match_first(results, [3.1, 3.9]) == [True, False]
    with pytest.warns(UserWarning, match="never seen"):
        assert not results.match_findings({"x": ["3.1"]})["finding_0"].any()


@pytest.mark.parametrize("analyzed_type", ["float64", "float32", "widened"])
@pytest.mark.parametrize("cut", [0.7, 0.8])
def test_a_cast_to_or_from_float32_changes_no_match(analyzed_type, cut):
    values = draw_values(np.arange(11) / 10)
    variants = {"float64": values, "float32": values.astype("f4"), "widened": values.astype("f4").astype("f8")}
    results = analyze_column(variants[analyzed_type], values >= cut)
    for name in {analyzed_type, "float32", "widened"}:
        assert match_first(results, variants[name]) == (values >= cut).tolist(), name


def test_many_unseen_values_give_a_warning(tmp_path):
    values = draw_values(["north", "south", "east", "west"])
    results = analyze_column(values, values == "north")
    assert sum(match_first(results, ["north"] * 9 + ["overseas", None])) == 9
    with pytest.warns(UserWarning, match=r"'x': 3 of 4 values were never seen .* 'east'"):
        results.match_findings({"x": ["N", "S", "E", "west", None]})
    publish_results(tmp_path, results)
    (tmp_path / "new.csv").write_text("x,note\nN,a\nS,b\n")
    run = invoke_cli(tmp_path, "apply", "data", tmp_path / "new.csv", "--output", tmp_path / "matches.csv")
    assert "2 of 2 values were never seen" in run.output


def test_a_spark_frame_gives_the_warning_too(spark):
    values = draw_values(["north", "south", "east", "west"])
    results = analyze_column(values, values == "north")
    with pytest.warns(UserWarning, match="'x': 3 of 4 values were never seen"):
        results.match_findings(spark.createDataFrame(pd.DataFrame({"x": ["N", "S", "E", "west"]})))


@pytest.mark.parametrize(("shop_count", "status"), [(400, "were never seen"), (10**6, "were rare or never seen")])
def test_rare_values_give_a_warning_only_if_they_are_new(shop_count, status):
    rng = np.random.default_rng(3)
    values = np.where(
        rng.random(50_000) < 0.4, "online", np.char.add("shop", rng.integers(shop_count, size=50_000).astype(str))
    )
    results = analyze_column(values, values == "online")
    for sample in np.split(values[:2000], 50):
        assert match_first(results, sample) == (sample == "online").tolist()
    with pytest.warns(UserWarning, match=status):
        results.match_findings({"x": np.char.add("new ", values[:200])})


def test_a_rare_code_is_not_merged_with_a_frequent_one():
    values = np.append(draw_values([f"{code:04}" for code in range(10, 160)] * 2 + ["0001"] * 100, 3000), ["1", "a"])
    results = analyze_column(values, values == "0001", **{"cleaning.columns.x.type": "category"})
    assert match_first(results, ["0001", "1"]) == [True, False]


def test_items_match_without_their_leading_zeros():
    rng = np.random.default_rng(2)
    baskets = [rng.choice([f"{item:05}" for item in range(9)], rng.integers(1, 5), False).tolist() for _ in range(600)]
    labels = ["yes" if "00007" in basket else "no" for basket in baskets]
    results = analyze(pd.DataFrame({"basket": baskets}), labels, ["findings"], {"positive_class": "yes"})
    assert results.match_findings([[7, 1], [1]])["finding_0"].tolist() == [True, False]
    with pytest.warns(UserWarning, match="never seen"):
        results.match_findings([["milk", "bread"]])
