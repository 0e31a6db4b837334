"""The p-values, q-values, productivity and headlines of association rules."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import fisher_exact

from sievework import InputError, mine_rules
from sievework.dataset import SamplingDesign
from sievework.execution.executor import Executor
from sievework.patterns import steps
from sievework.patterns.rules.rule_tests import compute_log_corrections
from sievework.settings.patterns import PatternSettings, RuleSettings
from tests.patterns import naive


def to_baskets(**columns):
    return [
        [name for name, is_present in zip(columns, row, strict=True) if is_present]
        for row in zip(*columns.values(), strict=True)
    ]


def get_headlines(table):
    headlines = table[table["headline"]]
    return [{*antecedent, *consequent} for antecedent, consequent in headlines[["antecedent", "consequent"]].to_numpy()]


def run_steps(transactions):
    settings = PatternSettings(), RuleSettings()
    itemsets = steps.mine_frequent_itemsets(transactions, *settings, Executor())
    presentation = steps.generate_association_rules(transactions, itemsets, *settings, Executor()).present()
    return presentation.tables["association_rules"].to_pandas(), presentation


def generate_planted_baskets(seed, row_count=3000):
    """a and b together give c, d is associated with e, `copy` equals d, and `noise` is independent."""
    a, b, d, noise, *draws = np.random.default_rng(seed).random((6, row_count))
    c, e = draws[0] < np.where((a < 0.5) & (b < 0.5), 0.9, 0.1), draws[1] < np.where(d < 0.3, 0.8, 0.1)
    return to_baskets(a=a < 0.5, b=b < 0.5, c=c, d=d < 0.3, copy=d < 0.3, e=e, noise=noise < 0.6)


def test_p_values_and_productivity_agree_with_scipy():
    baskets = [set(basket) - {"copy", "noise"} for basket in generate_planted_baskets(0, 400)]
    table, corrections = mine_rules(baskets, 10, min_confidence=0.3).table, np.exp(compute_log_corrections(5, 5))

    def run_test(left, right, condition):
        contingency = np.zeros((2, 2), int)
        for basket in filter(condition.issubset, baskets):
            contingency[int(left <= basket), int(right <= basket)] += 1
        return fisher_exact(contingency)

    for rule in table.itertuples():
        sides = set(rule.antecedent), set(rule.consequent)
        correction, p_value = corrections[sum(map(len, sides))], run_test(*sides, set()).pvalue
        assert (10**rule.log10_p, rule.q_value) == pytest.approx((p_value, min(p_value * correction, 1)), rel=1e-6)
        results = [run_test({item}, other, side - {item}) for side, other in (sides, sides[::-1]) for item in side]
        results.append(run_test(*sides, set()))
        passes = [odds > 1 and p_value * correction <= 0.05 for odds, p_value in results]
        assert (rule.productive, rule.redundant) == (all(passes), passes[-1] and not all(passes))
    assert {2, 3} <= set((table["antecedent"] + table["consequent"])[table["productive"]].map(len))
    assert table["redundant"].any()
    assert (table["q_value"] > 0.05).any()


def test_the_corrections_divide_alpha_among_all_possible_rules():
    itemsets = [frozenset(items) for length in range(1, 7) for items in combinations(range(7), length)]
    factors = np.exp(compute_log_corrections(7, 7))
    shares = [1 / factors[len(left | right)] for left, right in combinations(itemsets, 2) if left.isdisjoint(right)]
    assert sum(shares) == pytest.approx(1 - 2**-6)


def test_independent_items_rarely_give_a_headline():
    results = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        incidence = rng.random((500, 30)) < rng.uniform(0.02, 0.4, 30)
        results.append(mine_rules([np.flatnonzero(row).tolist() for row in incidence]))
    assert all(result.summary["rules"] > 50 for result in results)
    assert sum(result.summary["significant"] > 0 for result in results) <= 2
    assert results[0].findings[0].startswith("No rule is significant")
    assert (len(results[0].findings), results[0].table["headline"].sum()) == (1, 0)


def test_each_group_of_restatements_has_one_headline():
    result = mine_rules(generate_planted_baskets(1))
    first, second = sorted(get_headlines(result.table), key=min)
    assert {"c"} < first <= {"a", "b", "c"}
    assert second in ({"d", "e"}, {"copy", "e"})
    has_noise = (result.table["antecedent"] + result.table["consequent"]).map(lambda items: "noise" in items)
    assert not result.table["productive"][has_noise].any()
    assert (result.summary["headlines"], len(result.findings)) == (2, 3)


def generate_sparse_baskets():
    """a raises the rate of b from 10% to 40%, and b that of c from 5% to 20%."""
    a, noise, *draws = np.random.default_rng(0).random((4, 6000))
    b = draws[0] < np.where(a < 0.1, 0.4, 0.1)
    return to_baskets(a=a < 0.1, b=b, c=draws[1] < np.where(b, 0.2, 0.05), noise=noise < 0.6)


@pytest.mark.parametrize(
    "limits", [{}, {"required": "a"}, {"consequent": "b"}, {"min_lift": 3}, {"min_length": 3}], ids=str
)
def test_the_automatic_confidence_adds_only_productive_rules(limits):
    all_rules, table = (
        mine_rules(generate_sparse_baskets(), min_confidence=confidence, **limits).table.drop(columns="headline")
        for confidence in (0, "auto")
    )
    is_added = all_rules["productive"] & (all_rules["consequent"].map(len) == 1)
    expected = all_rules[is_added | (all_rules["confidence"] >= 0.5)]
    assert sorted(map(str, table.to_numpy().tolist())) == sorted(map(str, expected.to_numpy().tolist()))


def test_sparse_baskets_state_their_main_rule_in_its_more_confident_direction():
    result = mine_rules(generate_sparse_baskets())
    rule = result.table[result.table["headline"] & (result.table["antecedent"].str[0] == "a")].iloc[0]
    assert (rule["consequent"], rule["confidence"] < 0.5) == (["b"], True)
    assert f"a → b: confidence {rule['confidence']:.1%} ({rule['count']} of " in " ".join(result.findings)
    assert {"a", "b"} not in get_headlines(mine_rules(generate_sparse_baskets(), min_confidence=0.5).table)


def test_added_rules_stay_within_the_rule_limit():
    result = mine_rules(generate_sparse_baskets(), max_rules=5)
    assert (result.summary["rules"], result.summary["complete"]) == (5, False)
    assert result.table["productive"].any()


def test_an_implication_is_the_last_headline():
    d, a, draw = np.random.default_rng(0).random((3, 2000))
    result = mine_rules(to_baskets(d=d < 0.5, copy=d < 0.5, a=a < 0.3, b=draw < np.where(a < 0.3, 0.6, 0.2)))
    assert ["by definition" in finding for finding in result.findings] == [False, False, True]
    assert "copy" in result.findings[2]


def test_consequent_selects_rules_and_changes_no_test():
    baskets = generate_planted_baskets(2, 500)
    all_rules, table = (mine_rules(baskets, consequent=items).table for items in ((), ["c", "b"]))
    expected = all_rules[all_rules["consequent"].map({"b", "c"}.issuperset)].reset_index(drop=True)
    assert table.drop(columns="headline").equals(expected.drop(columns="headline"))
    assert table["consequent"].map(len).max() == 2
    assert "for the consequent e" in mine_rules(baskets, consequent="e").findings[0]
    with pytest.raises(InputError, match="consequent item 'nois' is in no basket; did you mean 'noise'"):
        mine_rules(baskets, consequent="nois")


def test_a_dependence_warning_withdraws_the_error_rate_and_the_headlines():
    transactions = naive.build_transactions(generate_planted_baskets(3, 500))
    table, presentation = run_steps(replace(transactions, design=SamplingDesign(warning="Rows are dependent.")))
    assert (presentation.summary["error_rate"], table["headline"].sum()) == (None, 0)
    assert presentation.messages[1] == "Rows are dependent."
