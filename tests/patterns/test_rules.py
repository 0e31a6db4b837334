"""Apriori and association rules."""

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from sievework import InputError, mine_patterns, mine_rules
from sievework.patterns.rules import apriori
from tests.patterns import naive

MEASURES = ("support", "confidence", "lift", "leverage", "conviction", "jaccard", "certainty", "kulczynski", "zhang")
TEST_COLUMNS = ("log10_p", "q_value", "productive", "redundant", "headline")


@pytest.mark.parametrize("seed", range(4))
def test_apriori_counts_what_it_cannot_prune(monkeypatch, seed):
    monkeypatch.setattr(apriori, "_BATCH_CELLS", 200)
    baskets = naive.generate_baskets(seed, 100, 11, 0.5)
    result, frequent = mine_patterns(baskets, 8, kind="frequent", miner="apriori"), naive.mine_frequent(baskets, 8)
    assert naive.to_dict(result.table) == frequent
    for level in result.summary["levels"]:
        length = level["length"]
        possible = list(map(frozenset, combinations(range(11), length)))
        unprunable = [
            itemset for itemset in possible if length == 1 or all(itemset - {item} in frequent for item in itemset)
        ]
        assert level["possible"] == len(possible)
        assert level["candidates"] - level["pruned"] == len(unprunable)
        assert level["frequent"] == sum(itemset in frequent for itemset in possible)
    assert any(level["pruned"] for level in result.summary["levels"])


def test_apriori_agrees_with_the_default_miner_on_sparse_data(data):
    path = data / "transactions/retail/retail.dat"
    tables = [mine_patterns(path, 40, kind="frequent", miner=miner).table for miner in ("lcm", "apriori")]
    assert naive.to_dict(tables[0]) == naive.to_dict(tables[1])


def test_apriori_agrees_with_the_default_miner_at_an_automatic_count():
    baskets = naive.generate_baskets(1, 200, 30, 0.2)
    expected, actual = (mine_patterns(baskets, kind="frequent", budget=20, miner=miner) for miner in ("lcm", "apriori"))
    assert naive.to_dict(actual.table) == naive.to_dict(expected.table) != {}


def test_apriori_rejects_a_join_above_its_limit(monkeypatch):
    monkeypatch.setattr(apriori, "MAX_CANDIDATES", 3)
    with pytest.raises(InputError, match="Set miner=lcm"):
        mine_patterns(naive.FIVE_BASKETS, 2, kind="frequent", miner="apriori")


@pytest.mark.parametrize("confidence", [0, 0.6, 1])
@pytest.mark.parametrize("seed", range(4))
def test_rules_agree_with_brute_force(seed, confidence):
    baskets = naive.generate_baskets(seed, 30, 8, 0.5)
    expected, table = naive.mine_rules(baskets, 3, confidence), mine_rules(baskets, 3, min_confidence=confidence).table
    assert naive.rules_to_dict(table) == expected
    assert table["leverage"].is_monotonic_decreasing
    assert not table.isna().any(axis=None)
    assert table.equals(mine_rules(baskets, 3, min_confidence=confidence, miner="apriori").table)


@pytest.mark.parametrize("required", [[], [2], [1, 5]])
def test_limits_select_rules_and_change_no_measure(required):
    baskets = naive.generate_baskets(1, 60, 8, 0.6)
    all_rules = mine_rules(baskets, 3).table
    items = (all_rules["antecedent"] + all_rules["consequent"]).map(set)
    is_expected = items.map(lambda itemset: 3 <= len(itemset) <= 4 and itemset >= set(required) and 7 not in itemset)
    is_expected &= (all_rules["lift"] >= 1.1) & (all_rules["consequent"].map(len) <= 2)
    limits = {"min_length": 3, "max_length": 4, "required": required, "excluded": [7]}
    table = mine_rules(baskets, 3, min_lift=1.1, max_consequent=2, **limits).table
    assert len(table)
    assert table.drop(columns="headline").equals(all_rules[is_expected].reset_index(drop=True).drop(columns="headline"))


def test_rules_for_groceries_equal_mlxtends(data):
    # Imported here, because the import turns on every DeprecationWarning until pytest restores its filters.
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    lines = (data / "transactions/groceries/groceries.csv").read_text().splitlines()
    baskets, encoder = [[item.strip() for item in line.split(",")] for line in lines], TransactionEncoder()
    incidence = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)
    # A threshold that no ratio of counts equals, since mlxtend's rounding decides those that do.
    reference = association_rules(fpgrowth(incidence, 0.002, use_colnames=True), len(baskets), min_threshold=0.10001)
    reference = reference.rename(columns={"zhangs_metric": "zhang"}).set_index(["antecedents", "consequents"])
    table = mine_rules(baskets, min_support=0.002, min_confidence=0.10001).table
    keys = list(naive.rules_to_dict(table))
    assert set(keys) == set(reference.index)
    index_by_key = {key: index for index, key in enumerate(reference.index)}
    expected = reference[list(MEASURES)].to_numpy()[[index_by_key[key] for key in keys]]
    np.testing.assert_allclose(table[list(MEASURES)], expected, rtol=1e-9, atol=1e-12)
    assert table["consequent"].map(len).max() > 1


def test_confidence_one_has_defined_measures():
    result = mine_rules([["a", "b", "all"], ["a", "b", "all"], ["all"]], 1, min_confidence=1, max_length=2)
    table = result.table.set_index([result.table[side].str[0] for side in ("antecedent", "consequent")])
    assert table.loc[("a", "b"), ["conviction", "certainty", "zhang"]].tolist() == [np.inf, 1, 1]
    assert table.loc[("a", "all"), ["conviction", "certainty", "zhang"]].tolist() == [1, 0, 0]
    assert json.loads(json.dumps(result.summary, allow_nan=False))["rules"] == 4


@pytest.mark.parametrize("baskets", [[["a"], ["b"]], [[]]])
def test_no_rules_gives_a_typed_table_and_a_reason(baskets):
    result = mine_rules(baskets, 1)
    assert result.table.empty
    assert result.table.columns.tolist() == ["antecedent", "consequent", "count", *MEASURES, *TEST_COLUMNS]
    assert result.findings[0].startswith("No rule")


def test_the_default_truncates_to_the_shortest_rules_and_reports_it():
    baskets = naive.generate_baskets(1, 100, 10, 0.7)
    result = mine_rules(baskets, budget=300)
    all_rules, actual = naive.mine_rules(baskets, result.summary["min_count"], 0.5), naive.rules_to_dict(result.table)
    length, count = map(int, re.search(r"of (\d+) items with a count above (\d+)", result.findings[-1]).groups())
    guaranteed = {
        key for key, rule_count in all_rules.items() if (len(key[0] | key[1]), -rule_count) < (length, -count)
    }
    assert guaranteed <= actual.keys() < all_rules.keys()
    assert (len(actual), result.summary["complete"]) == (300, False)


def test_the_rule_limit_error_suggests_a_valid_count():
    baskets = naive.generate_baskets(1, 100, 10, 0.7)
    with pytest.raises(InputError, match="more than 300 rules") as error:
        mine_rules(baskets, 5, max_rules=300)
    count = int(re.search(r"min_count=(\d+)", str(error.value))[1])
    assert 0 < mine_rules(baskets, count, max_rules=300).summary["rules"] <= 300
