"""The steps and their checks, on local transactions."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from sievework.execution.executor import Executor
from sievework.patterns import checks, steps
from sievework.patterns.data.itemsets import Patterns
from sievework.settings.patterns import PatternSettings, RuleSettings
from tests.patterns import naive

BASKETS = [list(map(str, basket)) for basket in naive.generate_baskets(1, 40, 8, 0.5)]
SETTINGS, RULE_SETTINGS, EXECUTOR = PatternSettings(min_count=3, tolerance=0.3), RuleSettings(), Executor()


@pytest.fixture(scope="module")
def transactions():
    return naive.build_transactions(BASKETS)


def read_table(result, key):
    return pickle.loads(pickle.dumps(result)).present().tables[key].to_pandas()


def get_only_result(results):
    (result,) = results.values()
    return result


@pytest.mark.parametrize("executor", [EXECUTOR, Executor(store_rows=lambda rows: rows)])
@pytest.mark.parametrize("miner", ["lcm", "apriori"])
def test_steps_match_brute_force_after_pickling(transactions, executor, miner):
    closed = steps.mine_closed_patterns(transactions, SETTINGS, executor)
    maximal = steps.mine_maximal_patterns(transactions, closed, SETTINGS, executor)
    itemsets = steps.mine_frequent_itemsets(transactions, SETTINGS, RuleSettings(miner=miner), executor)
    rules = steps.generate_association_rules(transactions, itemsets, SETTINGS, RULE_SETTINGS, executor)
    representatives = steps.select_representative_patterns(transactions, closed, SETTINGS)
    assert naive.to_dict(read_table(closed, "closed_patterns")) == naive.mine_closed(BASKETS, 3)
    assert naive.to_dict(read_table(maximal, "maximal_patterns")) == naive.mine_maximal(BASKETS, 3)
    assert naive.to_dict(read_table(itemsets, "frequent_itemsets")) == naive.mine_frequent(BASKETS, 3)
    assert naive.rules_to_dict(read_table(rules, "association_rules")) == naive.mine_rules(BASKETS, 3, 0.5)
    expected = read_table(closed, "closed_patterns").iloc[representatives.indices]
    assert naive.to_dict(read_table(representatives, "representative_patterns")) == naive.to_dict(expected)
    compression = [row["patterns"] for row in representatives.present().metadata["compression"]]
    assert compression == [itemsets.pattern_count, closed.pattern_count, len(expected)]


@pytest.mark.parametrize(
    "limits", [{}, {"min_length": 4}, {"max_length": 3}, {"required": ["5"], "excluded": ["1"]}, {"min_count": 99}]
)
def test_maximal_patterns_from_the_closed_ones_equal_those_mined_from_the_rows(transactions, limits):
    settings = PatternSettings(**{"min_count": 3} | limits)
    closed = steps.mine_closed_patterns(transactions, settings, EXECUTOR)
    actual, expected = (
        read_table(steps.mine_maximal_patterns(transactions, source, settings, EXECUTOR), "maximal_patterns")
        for source in (closed, None)
    )
    assert actual.equals(expected)


@pytest.mark.parametrize("part_count", [1, 2, 7, 1000])
def test_parts_of_a_search_result_concatenate_to_the_whole(transactions, part_count):
    itemsets = steps.mine_frequent_itemsets(transactions, SETTINGS, RULE_SETTINGS, EXECUTOR)
    parts = [itemsets.data.select_part(part, part_count) for part in range(part_count)]
    actual = Patterns.concatenate(patterns for part in parts for patterns in part.expand())
    assert all(map(np.array_equal, actual, itemsets.to_patterns(), strict=True))
    assert sum(part.pattern_count for part in parts) == itemsets.pattern_count


def test_recount_checks_fail_on_a_wrong_count(transactions):
    for result, check in (
        (steps.mine_closed_patterns(transactions, SETTINGS, EXECUTOR), checks.check_closed_patterns),
        (steps.mine_frequent_itemsets(transactions, SETTINGS, RULE_SETTINGS, EXECUTOR), checks.check_frequent_itemsets),
    ):
        assert get_only_result(check(result, transactions)).passed
        patterns = result.to_patterns()
        patterns.counts[-1] += 1
        failure = get_only_result(check(replace(result, data=patterns), transactions))
        assert not failure.passed
        assert "1 of 20 differ" in failure.description


def test_cover_check_fails_on_a_missing_item_and_on_a_distant_count():
    transactions = naive.build_transactions([["a", "b"]] * 7 + [["a"]] * 3 + [["c"]] * 7)
    closed = steps.mine_closed_patterns(transactions, SETTINGS, EXECUTOR)
    result = steps.select_representative_patterns(transactions, closed, SETTINGS)
    assert (result.indices.tolist(), result.assignment.tolist()) == ([1, 2], [1, 1, 2])
    assert get_only_result(checks.check_representative_patterns(result, closed, SETTINGS)).passed
    for assignment, tolerance, example in (([1, 1, 1], 0.3, "c"), ([1, 1, 2], 0.29, "a"), ([0, 1, 2], 0.3, "a")):
        corrupted, settings = replace(result, assignment=np.array(assignment)), PatternSettings(tolerance=tolerance)
        failure = get_only_result(checks.check_representative_patterns(corrupted, closed, settings))
        assert not failure.passed
        assert f"such as ['{example}']" in failure.description


@pytest.mark.parametrize(("measure", "value"), [("count", 2), ("confidence", 0.4), ("lift", -1), ("zhang", np.nan)])
def test_rule_check_fails_on_a_low_or_missing_measure(transactions, measure, value):
    itemsets = steps.mine_frequent_itemsets(transactions, SETTINGS, RULE_SETTINGS, EXECUTOR)
    result = steps.generate_association_rules(transactions, itemsets, SETTINGS, RULE_SETTINGS, EXECUTOR)
    assert get_only_result(checks.check_association_rules(result, itemsets, RULE_SETTINGS)).passed
    result.rules.measures[measure][0] = value
    result.rules.tests["productive"][0] = False  # a productive rule may be less confident
    failure = get_only_result(checks.check_association_rules(result, itemsets, RULE_SETTINGS))
    assert not failure.passed
    assert measure in failure.description


def test_checks_pass_when_nothing_is_frequent(transactions):
    settings = PatternSettings(min_count=100)
    closed = steps.mine_closed_patterns(transactions, settings, EXECUTOR)
    representatives = steps.select_representative_patterns(transactions, closed, settings)
    assert read_table(representatives, "representative_patterns").empty
    assert get_only_result(checks.check_closed_patterns(closed, transactions)).passed
    assert get_only_result(checks.check_representative_patterns(representatives, closed, settings)).passed
