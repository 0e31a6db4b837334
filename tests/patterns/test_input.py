"""Valid and invalid arguments of the library calls."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest

from sievework import InputError, mine_patterns, mine_rules
from sievework.patterns.lcm import search
from tests.patterns import naive


@pytest.mark.parametrize(
    ("row_count", "support", "count"), [(25, 0.28, 7), (100, 0.07, 7), (9, 1 / 3, 3), (10, 0.31, 4)]
)
def test_min_support_becomes_an_exact_count(row_count, support, count):
    result = mine_patterns([["a"]] * count + [[]] * (row_count - count), min_support=support)
    assert result.summary["min_count"] == count
    assert naive.to_dict(result.table) == {frozenset("a"): count}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 0}, "greater than 0"),
        ({"min_support": 1.5}, "less than or equal to 1"),
        ({"min_count": 0}, "expected an integer >= 1"),
        ({"min_count": 0.3}, "for a fraction of the rows, set min_support"),
        ({"min_count": True}, "expected an integer >= 1"),
        ({"min_count": 2, "min_support": 0.5}, "not both"),
        ({"tolerance": 1}, "less than 1"),
        ({"kind": "open"}, "closed, frequent"),
        ({"miner": "apriori"}, "frequent itemsets only"),
        ({"min_length": 3, "max_length": 2}, "at least min_length"),
        ({"required": ["a"], "excluded": ["a"]}, "both required and excluded"),
        ({"required": ["aa"]}, "did you mean 'a'"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        mine_patterns(naive.FIVE_BASKETS, **options)


@pytest.mark.parametrize(
    "baskets",
    [[], None, ["ab", "bc"], [1, 2], [[["a"]]], [["a", None]], [[1, np.nan]], [{"a": 1}]],
)
def test_invalid_baskets_are_rejected(baskets):
    with pytest.raises(InputError):
        mine_patterns(baskets, 1)


@pytest.mark.parametrize("items", [("é", "b"), (-5, 2**40), (2**70, 1), (1, "1"), (0.5, (1, 2))])
def test_items_keep_their_own_values(items):
    table = mine_patterns([items, set(items), iter(items), items[:1]], 1).table
    assert naive.to_dict(table) == {frozenset(items): 3, frozenset(items[:1]): 4}
    assert {type(item) for pattern in table["items"] for item in pattern} == set(map(type, items))


def test_arrays_and_series_are_baskets():
    expected = {frozenset([2]): 2, frozenset([1, 2]): 1, frozenset([2, 3]): 1}
    assert naive.to_dict(mine_patterns(np.array([[1, 2], [2, 3]]), 1).table) == expected
    assert naive.to_dict(mine_patterns(pd.Series([np.array([1, 2]), [2, 3]]), 1).table) == expected


def test_a_duplicate_item_counts_once_and_an_empty_basket_is_a_row():
    table = mine_rules([["a", "b", "a"], [], ["b", "a"], []], 1).table
    assert table[["count", "support", "lift"]].drop_duplicates().to_numpy().tolist() == [[2, 0.5, 2]]


@pytest.mark.parametrize("kind", ["closed", "frequent", "maximal", "representative"])
@pytest.mark.parametrize("baskets", [naive.FIVE_BASKETS, [[], []]])
def test_nothing_frequent_gives_a_typed_table_and_a_reason(baskets, kind):
    result = mine_patterns(baskets, 5, kind=kind)
    assert result.table.empty
    assert result.table.dtypes.to_dict() == {"items": object, "count": np.int64}
    assert "the most frequent item is in" in result.findings[0]


def test_one_long_basket_is_one_closed_pattern_and_too_many_frequent_ones():
    assert naive.to_dict(mine_patterns([range(28)], 1).table) == {frozenset(range(28)): 1}
    for miner in ("lcm", "apriori"):
        with pytest.raises(InputError, match=r"more than 5,000,000 frequent.*min_count=2.*max_length"):
            mine_patterns([range(28)], 1, kind="frequent", miner=miner)
    assert mine_patterns([range(28)], 1, kind="frequent", max_length=2).summary["frequent"] == 28 + 378
    with pytest.raises(InputError):
        mine_patterns([range(5000)], 1, kind="frequent")


@pytest.mark.parametrize("kind", ["closed", "frequent", "maximal"])
def test_the_pattern_limit_error_suggests_a_valid_count(kind):
    baskets = naive.generate_baskets(1, 200, 20, 0.4)
    pattern_count = mine_patterns(baskets, 3, kind=kind).summary[kind]
    assert mine_patterns(baskets, 3, kind=kind, max_patterns=pattern_count).summary[kind] == pattern_count
    with pytest.raises(InputError) as error:
        mine_patterns(baskets, 3, kind=kind, max_patterns=pattern_count - 1)
    count = int(re.search(r"Use min_count=(\d+)", str(error.value))[1])
    assert 0 < mine_patterns(baskets, count, kind=kind, max_patterns=pattern_count - 1).summary[kind] < pattern_count


@pytest.mark.parametrize("kind", ["closed", "frequent"])
@pytest.mark.parametrize("budget", [1, 30, 700, 20_000])
def test_the_budget_selects_the_lowest_count_within_it(kind, budget):
    baskets = naive.generate_baskets(1, 400, 250, 0.12)
    summary = mine_patterns(baskets, kind=kind, budget=budget).summary
    assert summary[kind] <= budget < mine_patterns(baskets, summary["min_count"] - 1, kind=kind).summary[kind]
    assert f"budget of {budget:,}" in summary["min_count_reason"]


@pytest.mark.parametrize("kind", ["closed", "frequent", "maximal"])
@pytest.mark.parametrize("limits", [{}, {"max_length": 2}, {"min_length": 2}, {"required": [3], "excluded": [7]}])
@pytest.mark.parametrize("shape", [(300, 14, 0.5), (400, 250, 0.12)])
def test_an_automatic_count_gives_the_table_of_the_same_explicit_count(monkeypatch, kind, limits, shape):
    """The automatic count reuses the nodes of the budget search, which started at a lower count."""
    monkeypatch.setattr(search, "CHUNK_NODES", 16)
    baskets = naive.generate_baskets(3, *shape)
    for budget in (1, 40, 3000):
        automatic = mine_patterns(baskets, kind=kind, budget=budget, **limits)
        explicit = mine_patterns(baskets, automatic.summary["min_count"], kind=kind, **limits)
        assert automatic.table.equals(explicit.table)
        assert automatic.summary[kind] == len(explicit.table)


def test_a_high_automatic_count_comes_with_a_remedy():
    baskets = naive.generate_baskets(1, 200, 20, 0.9)
    unlimited, short = (
        mine_patterns(baskets, budget=300),
        mine_patterns(baskets, budget=300, kind="frequent", max_length=2),
    )
    assert "max_length" in unlimited.findings[0]
    assert "max_length" not in short.findings[0]


@pytest.mark.parametrize(("row_count", "count"), [(1, 1), (5, 2), (1000, 5)])
def test_the_budget_stops_at_a_floor(row_count, count):
    assert mine_patterns([["a"]] * row_count).summary["min_count"] == count


def test_saved_itemsets_are_still_lists_of_names(tmp_path):
    result = mine_patterns([["a, b", "[c]"], ["a, b"]], 1)
    result.table.to_parquet(tmp_path / "saved.parquet")
    assert [list(items) for items in pd.read_parquet(tmp_path / "saved.parquet")["items"]] == [
        ["a, b"],
        ["[c]", "a, b"],
    ]
    assert json.loads(json.dumps(result.summary, allow_nan=False))["closed"] == 2


@pytest.mark.parametrize("suffix", [".dat", ".dat.gz"])
def test_a_fimi_file_gives_what_its_lists_give(tmp_path, suffix):
    text = b"\xef\xbb\xbf 3 1\t1 \r\n\n123456789012345678  0 3\n1 3"
    (path := tmp_path / f"baskets{suffix}").write_bytes(gzip.compress(text) if "gz" in suffix else text)
    expected = mine_patterns([[3, 1], [], [123456789012345678, 0, 3], [1, 3]], 1)
    assert mine_patterns(str(path), 1).table.equals(expected.table)
    assert mine_patterns(path, 1).summary == expected.summary


@pytest.mark.parametrize("line", ["milk", "1,2", "-1", "1.5", "1" * 19, "1\r2"])
def test_another_format_is_rejected_with_its_line_number(tmp_path, line):
    (tmp_path / "baskets").write_bytes(f"1 2\n{line}\n3\n".encode())
    with pytest.raises(InputError, match="line 2 "):
        mine_patterns(tmp_path / "baskets")


def test_a_missing_or_empty_file_is_rejected(tmp_path):
    (tmp_path / "empty").touch()
    for name in ("missing", "empty", "."):
        with pytest.raises(InputError):
            mine_patterns(tmp_path / name)
