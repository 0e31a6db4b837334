import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from scipy.stats.contingency import odds_ratio

from sievework import InputError, find_significant
from sievework.patterns.data import tidsets
from sievework.significance.discoveries import minimal_generators
from sievework.significance.discoveries import table as discovery_table
from tests.significance import naive


@pytest.fixture(scope="module", params=[2, 3], ids=["two classes", "three classes"])
def case(request):
    """Few distinct rows, so that closed patterns are long and have many generators."""
    random = np.random.default_rng(request.param)
    row_types = random.integers(22, size=700)
    matrix = (random.random((22, 13)) < 0.65)[row_types]
    labels = np.where(random.random(700) < 0.7, row_types % request.param, random.integers(request.param, size=700))
    return matrix, labels, find_significant(naive.to_baskets(matrix), labels, min_count=5, tolerance=0)


def match_rows(matrix, items):
    return matrix[:, list(items)].all(axis=1)


def test_reported_numbers_agree_with_a_recount_and_scipy(case):
    matrix, labels, result = case
    assert len(result.table) > 50
    for row in result.table.sample(50, random_state=0).to_dict("records"):
        rows, in_class = match_rows(matrix, row["items"]), labels == row["class"]
        assert (row["count"], row["class_count"]) == (rows.sum(), (rows & in_class).sum())
        assert 10 ** row["log10_p"] == pytest.approx(
            naive.compute_p_value(700, in_class.sum(), row["count"], row["class_count"])
        )
        assert row["lift"] == pytest.approx(in_class[rows].mean() / in_class.mean())
        wilson = binomtest(row["class_count"], row["count"]).proportion_ci(method="wilson")
        assert (row["lift_low"], row["lift_high"]) == pytest.approx(np.array(wilson) / in_class.mean())
        if (cells := pd.crosstab(rows, in_class).to_numpy()).all():
            sample = odds_ratio(cells, kind="sample")
            expected = sample.statistic, *sample.confidence_interval()
            assert (row["odds_ratio"], row["odds_ratio_low"], row["odds_ratio_high"]) == pytest.approx(expected)
    assert np.isfinite(result.table.select_dtypes("number")).all(axis=None)
    assert (result.table.lift > 1).all() == (labels.max() == 1)


@pytest.mark.parametrize("sample_rows", [0.1, 10, 700])
def test_generators_are_shortest_whatever_the_sample(case, sample_rows, monkeypatch):
    matrix, labels, _ = case
    monkeypatch.setattr(minimal_generators, "_SAMPLE_ROWS", sample_rows)
    result = find_significant(naive.to_baskets(matrix), labels, min_count=5, tolerance=0)
    assert result.table.shortest.map(len).max() >= 4
    for items, shortest, count in result.table[["items", "shortest", "count"]].itertuples(index=False):
        assert set(shortest) <= set(items)
        assert match_rows(matrix, shortest).sum() == count
        assert all(match_rows(matrix, subset).sum() > count for subset in combinations(items, len(shortest) - 1))


def test_redundant_flags_unproductive_items(case):
    matrix, labels, result = case

    def is_productive(row, item):
        parent_rows, in_class = match_rows(matrix, set(row["shortest"]) - {item}), labels == row["class"]
        p_value = naive.compute_p_value(
            parent_rows.sum(), (parent_rows & in_class).sum(), row["count"], row["class_count"]
        )
        return p_value <= 0.05 / len(result.table) and (row["rate"] > in_class[parent_rows].mean()) == (row["lift"] > 1)

    rows = result.table.to_dict("records")
    reported = {(match_rows(matrix, row["items"]).tobytes(), row["class"], row["lift"] > 1) for row in rows}

    def is_parent_reported(row, item):
        return (match_rows(matrix, set(row["shortest"]) - {item}).tobytes(), row["class"], row["lift"] > 1) in reported

    expected = [
        any(is_parent_reported(row, item) and not is_productive(row, item) for item in row["shortest"]) for row in rows
    ]
    assert result.table.redundant.tolist() == expected
    assert 0 < sum(expected) < len(expected)


@pytest.mark.parametrize(("family", "expected"), [("closed", ["success"]), ("representative", ["common", "success"])])
def test_a_near_constant_item_does_not_hide_the_strongest_pattern(family, expected):
    baskets = [["success"] * (row < 200) + ["common"] * (row % 50 > 0) for row in range(2000)]
    labels = [row % 3 > 0 if row < 200 else row % 9 == 0 for row in range(2000)]
    options = {"family": family} if family == "representative" else {}
    table = find_significant(baskets, labels, **options).table
    assert [sorted(items) for items in table[~table["redundant"]]["items"]] == [expected]


def test_generators_do_not_depend_on_batching(case, monkeypatch):
    matrix, labels, result = case
    table = result.table
    monkeypatch.setattr(tidsets, "_MAX_BITS", 5600)
    monkeypatch.setattr(discovery_table, "_MAX_PASS_COUNTS", 100)
    assert find_significant(naive.to_baskets(matrix), labels, min_count=5, tolerance=0).table.equals(table)


@pytest.mark.parametrize("min_count", [5, "testable"])
def test_spark_gives_the_same_results(case, spark, min_count):
    local, distributed = (
        find_significant(naive.to_baskets(case[0]), case[1], min_count=min_count, spark=session)
        for session in (None, spark)
    )
    assert local.summary == distributed.summary
    assert local.table.equals(distributed.table)


def test_sentences_name_no_pattern_or_class():
    baskets = [["rich", "old"]] * 100 + [["rich"]] * 100 + [["old"]] * 100 + [[]] * 100
    labels = ["yes"] * 90 + ["no"] * 10 + (["yes"] * 10 + ["no"] * 90) * 3
    assert find_significant(baskets, labels).findings[-2:] == (
        "3 of 3 patterns tested are associated with a class, with the false discovery rate controlled at 5%.",
        "0 of 3 listed discoveries are redundant, that is, no stronger than a shorter pattern.",
    )


@pytest.mark.parametrize(
    ("labels", "settings", "reason"),
    [
        ([0, 0, 1, 1] * 25, {}, "No pattern is close to significance"),
        ([0, 1] * 30 + [0, 0, 1, 1] * 10, {"min_count": 51}, "no pattern is in at least 51 rows"),
        ([0, 1] * 10 + [0, 0, 1, 1] * 20, {}, "A p-value about as small occurred"),
        ([0, 1] * 50, {"permutations": 10}, "Set significance.permutations to at least 20"),
        ([0, 1] * 50, {"alpha": 0.0001}, "at least 10,000"),
        ([0, 1, 0, 1] + [0] * 96, {}, "Class 1 (2 rows) is too small"),
        ([0, 1, 0, 1] + [0] * 96, {"min_count": "testable"}, "Class 1 (2 rows) is too small"),
    ],
)
def test_no_discovery_comes_with_a_reason_and_an_empty_typed_table(labels, settings, reason):
    result = find_significant([["a"], ["b"]] * 50, labels, **settings)
    assert any(sentence.startswith("Nothing is significant") for sentence in result.findings)
    assert reason in " ".join(result.findings)
    assert result.table.empty
    assert result.table.dtypes[["count", "log10_p", "redundant"]].tolist() == [np.int64, float, bool]
    assert json.loads(json.dumps(result.summary, allow_nan=False))["discoveries"] == 0


def test_explanation_names_rare_patterns_rather_than_small_classes():
    result = find_significant([[row // 2] for row in range(100)], [0, 1] * 50, min_count=1)
    assert "No pattern is in more than 2 rows" in result.findings[-1]


def test_a_small_class_is_explained_beside_the_findings_of_the_others():
    result = find_significant([["a"], ["b"]] * 50, ["x", "y"] * 49 + ["z", "z"])
    assert set(result.leading["class"]) == {"x", "y"}
    assert "Class z (2 rows) is too small" in result.findings[-1]


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ([1, 1, 1], {}, "single class"),
        ([0, 1], {}, "3 rows but 2 labels"),
        ([[0], [1], [0]], {}, "single values"),
        (np.zeros((3, 2)), {}, "one value for each row"),
        ("no-such.labels", {}, "neither a file nor a column"),
        ([0, 1, 0], {"alpha": 1.5}, "alpha.*less than 1"),
        ([0, 1, 0], {"method": "fdr"}, "method.*'yb'"),
        ([0, 1, 0], {"permutations": 0}, "permutations"),
        ([0, 1, 0], {"seed": -1}, "seed"),
        ([0, 1, 0], {"max_reported": 0}, "max_reported"),
    ],
)
def test_invalid_input_names_the_cause(labels, settings, message):
    with pytest.raises(InputError, match=message):
        find_significant([["a"], ["b"], ["a"]], labels, **settings)
