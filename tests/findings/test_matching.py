import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sievework import analyze, find_significant
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.errors import InputError
from sievework.findings.matching.columns import MatchedColumn
from tests.findings.helpers import draw_labels

SETTINGS = {"significance.permutations": 20, "dependence.time_column": "none"}


def analyze_findings(data, label, settings=None, **options):
    return analyze(data, label, ["significance"], SETTINGS | (settings or {}), **options)


def get_column(results, text):
    texts = results.tables["leading_findings"]["items"].map(" and ".join).tolist()
    return f"finding_{texts.index(text)}"


@pytest.fixture(scope="module")
def messy():
    rng = np.random.default_rng(0)
    price, day = rng.integers(0, 3000, 3000) + 0.5, rng.integers(0, 730, 3000)
    color = rng.choice(["red", "Red", "green", "blue", "gray", "?"], 3000, p=[0.1, 0.02, 0.3, 0.3, 0.2, 0.08])
    frame = pd.DataFrame(
        {
            "unit price": [f"{value:,.2f} €".translate(str.maketrans(",.", ".,")) for value in price],
            "day": (pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y"),
            "color": color,
            "noise": rng.normal(size=3000),
        }
    )
    is_raised = (price >= 2500) | (day >= 670) | np.isin(color, ["red", "Red", "?"])
    frame["y"] = draw_labels(rng, np.where(is_raised, 0.95, 0.02))
    return frame, analyze_findings(frame, "y", {"positive_class": "yes"})


def test_stage_starts_with_the_findings_and_names_both_guarantees(messy):
    results = messy[1]
    table, sentences = results.tables["leading_findings"], results.summary["findings"]["significance"]
    assert sentences[: len(table)] == table["sentence"].tolist()
    assert "family-wise error rate" in sentences[len(table) + 1]
    assert "false discovery rate" in sentences[len(table) + 2]
    assert {check["check"]: check["passed"] for check in results.summary["checks"]}["findings_match_a_recount"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.Table.from_pandas, pl.from_pandas])
def test_raw_rows_reproduce_the_counts(messy, convert):
    frame, results = messy
    matches = results.match_findings(convert(frame[["color", "day", "unit price"]]))
    assert matches.dtypes.tolist() == [bool] * 4
    assert matches.sum().tolist() == results.tables["leading_findings"]["count"].tolist()


@pytest.mark.filterwarnings("ignore:Column .color.. 1 of 2 values were never seen")
def test_typed_values_new_spellings_and_missing_values(messy):
    results = messy[1]
    frame = pd.DataFrame(
        {
            "Unit Price": [2499.999, 2500.125, np.nan, 1.234],
            "day": pd.to_datetime(["2024-10-31", "2024-11-01", None, "2030-01-02"]),
            "color": [" RED", "purple", None, "?"],
        },
        index=[7, 7, "a", 0],
    )
    matches = results.match_findings(frame, keep="color")
    assert matches.index.equals(frame.index)
    assert matches["color"].equals(frame["color"])
    assert matches[get_column(results, "unit price >= 2500")].tolist() == [False, True, False, False]
    assert matches[get_column(results, "day >= 2024-11-01")].tolist() == [False, True, False, True]
    assert matches[get_column(results, "color = red")].tolist() == [True, False, False, False]
    assert matches[get_column(results, "color is missing")].tolist() == [False, False, True, True]
    assert results.match_findings(frame[:0]).shape == (0, 4)


def test_bad_columns_are_reported(messy):
    frame, results = messy
    with pytest.raises(InputError, match="lacks or repeats: day"):
        results.match_findings(frame.drop(columns="day"))
    with pytest.raises(InputError, match="'day' must hold single values"):
        results.match_findings(frame[:2].assign(day=[[1], [2]]))
    with pytest.raises(InputError, match="keep names 'id'"):
        results.match_findings(frame, keep=["id"])
    with pytest.warns(UserWarning, match="'day': 2 values could not be parsed"):
        assert not results.match_findings(frame[:2].assign(day="soon"))[get_column(results, "day >= 2024-11-01")].any()


def test_spark_frame_stays_distributed(messy, spark):
    frame, results = messy
    frame = frame.assign(**{"a.key": range(len(frame))})
    matches = results.match_findings(spark.createDataFrame(pa.Table.from_pandas(frame)).repartition(3), keep=["a.key"])
    assert matches.rdd.getNumPartitions() == 3
    actual = matches.toPandas()
    assert actual.sort_values("a.key", ignore_index=True).equals(results.match_findings(frame, keep=["a.key"]))


def test_results_without_findings_or_conditions(messy):
    frame, results = messy
    noise = analyze_findings(frame[["noise", "y"]], "y")
    assert noise.match_findings(frame.drop(columns="noise")).shape == (3000, 0)
    newer = json.dumps(json.loads(results.files["findings.json"]) | {"format": 3}).encode()
    for files, message in [
        ({}, "earlier release"),
        ({"findings.json": newer}, "format 3"),
        ({"findings.json": b"["}, "damaged"),
    ]:
        with pytest.raises(InputError, match=message):
            replace(results, files=files).match_findings(frame)
    with pytest.raises(InputError, match="no label"):
        analyze_findings(frame[:100], None).match_findings(frame)


def test_settings_reach_the_search(messy):
    settings = {"patterns.excluded": ["color = red"], "significance.leading": 1, "positive_class": "NO"}
    table = analyze_findings(messy[0], "y", settings | {"patterns.max_length": 1}).tables["leading_findings"]
    assert table["class"].tolist() == ["no", "yes"]
    assert [condition["column"] for [condition] in table["conditions"]] == ["month(day)", "unit price"]
    with pytest.raises(InputError, match=r"positive_class .*'maybe'"):
        analyze_findings(messy[0][:200], "y", {"positive_class": "maybe"})


@pytest.fixture(scope="module")
def baskets():
    rng = np.random.default_rng(1)
    presence = pd.DataFrame(rng.random((1500, 8)) < 0.35).add_prefix("item")
    expected = presence["item0"] & ~presence["item1"]
    return presence, expected, draw_labels(rng, np.where(expected, 0.9, 0.05))


@pytest.mark.filterwarnings("ignore:Column .items.. 1 of 2 values were never seen")
def test_baskets_as_lists_or_flags(baskets):
    presence, expected, labels = baskets
    lists = [presence.columns[row].tolist() for row in presence.to_numpy()]
    results = analyze_findings(pd.DataFrame({"basket": lists}), labels)
    for frame in (lists, pd.Series(lists), pl.DataFrame({"b": lists, "id": range(1500)}), presence[["item1", "item0"]]):
        assert results.match_findings(frame)["finding_0"].equals(expected)
    assert results.match_findings([["ITEM0", "new"], [], None])["finding_0"].tolist() == [True, False, False]
    assert results.match_findings([[]])["finding_0"].tolist() == [False]
    with pytest.raises(InputError, match=r"a column for each item.*item1"):
        results.match_findings(presence[["item0"]])


def test_find_significant_keeps_the_callers_items_and_classes(baskets):
    presence, expected, labels = baskets
    lists = [np.flatnonzero(row).tolist() for row in presence.to_numpy()]
    result = find_significant(lists, labels == "yes", permutations=20)
    [finding] = result.leading.to_dict("records")
    assert (finding["items"], finding["class"], finding["count"]) == ([0, "no 1"], True, expected.sum())
    assert finding["conditions"][1] == {"column": "items", "operator": "does not contain", "value": 1}
    assert result.findings[0] == finding["sentence"]
    assert find_significant(lists, labels, permutations=20, excluded=[1]).leading["items"].tolist() == [[0]]


def test_baskets_with_a_numeric_target_and_an_adjusted_item(baskets):
    presence, rng = baskets[0], np.random.default_rng(2)
    presence = presence.assign(proxy=presence["item0"] ^ (rng.random(1500) < 0.05))
    price = [f"${value:.2f}" for value in rng.normal(20, 2, 1500) + 9 * presence["item0"] + 3 * presence["item5"]]
    results = analyze_findings(presence, price, {"significance.adjust_for": ["item0"]}, format="baskets")
    [finding] = results.tables["leading_findings"].to_dict("records")
    assert (finding["items"], finding["class"]) == (["item5"], "high")
    assert finding["mean"] == pytest.approx(np.mean([float(text[1:]) for text in np.array(price)[presence["item5"]]]))
    assert results.summary["significance"]["leading"]["stratum_count"] == 2


def test_repeated_subjects_are_matched_in_every_row():
    rng = np.random.default_rng(3)
    subjects = pd.DataFrame({"subject": range(200), "age": rng.integers(20, 80, 200), "noise": rng.random(200)})
    subjects["y"] = draw_labels(rng, np.where(subjects["age"] >= 60, 0.9, 0.1))
    visits = subjects.loc[subjects.index.repeat(20)]
    results = analyze_findings(visits, "y", {"dependence.group_column": "subject"})
    [finding] = results.tables["leading_findings"].to_dict("records")
    assert results.match_findings(visits)["finding_0"].sum() == finding["count"]
    assert "200 groups" in results.summary["findings"]["significance"][3]


@pytest.mark.parametrize(("merge_spellings", "expected"), [(True, ["2", "Red"]), (False, ["1.0", "RED"])])
def test_new_spellings_are_merged_only_if_unambiguous(merge_spellings, expected):
    column = MatchedColumn(
        name="code",
        parser=ColumnParser(type="category", missing_markers=("?",)),
        replacements={"1": "2", "2": "3"},
        categories=("3", "aa", "AA", "Red"),
        merge_spellings=merge_spellings,
    )
    strings = pa.array(["1", "2", "aa", "Aa", "?", "1.0", "RED"])
    assert column.parse_values(strings)[0].to_pylist() == ["2", "3", "aa", "Aa", None, *expected]
