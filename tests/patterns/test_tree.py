"""The CFP-tree and the representatives that it finds."""

import numpy as np
import pytest

from sievework import InputError, mine_patterns
from sievework.execution.executor import Executor
from sievework.patterns.data.transaction_database import PatternQuery
from sievework.patterns.index import representatives
from sievework.patterns.index.cfp_tree import build_tree
from sievework.patterns.lcm.support_threshold import count_distinct_subsets
from sievework.patterns.steps import mine_closed_patterns
from sievework.settings.patterns import PatternSettings
from tests.patterns import naive


def build_closed_patterns(baskets, min_count):
    return mine_closed_patterns(
        naive.build_transactions(baskets), PatternSettings(min_count=min_count), Executor()
    ).to_patterns()


def to_sets(patterns):
    return [frozenset(patterns.get_items(index).tolist()) for index in range(patterns.size)]


@pytest.mark.parametrize("options", [{}, {"kind": "frequent"}, {"kind": "maximal"}, {"min_length": 3, "required": [2]}])
@pytest.mark.parametrize("seed", range(3))
def test_queries_agree_with_a_scan(seed, options):
    baskets, rng = naive.generate_baskets(seed, 40, 11, 0.5), np.random.default_rng(seed)
    result, frequent = mine_patterns(baskets, 3, **options), naive.mine_frequent(baskets, 3)
    counts = naive.to_dict(result.table)
    for _ in range(30):
        items = frozenset(rng.choice(12, rng.integers(1, 10), replace=False).tolist())
        assert naive.to_dict(result.subsets(items)) == {key: count for key, count in counts.items() if key <= items}
        assert naive.to_dict(result.supersets(items)) == {key: count for key, count in counts.items() if key >= items}
        if options in ({}, {"kind": "frequent"}):
            assert result.support(items) == frequent.get(items)


def test_queries_on_no_patterns():
    result = mine_patterns(naive.FIVE_BASKETS, 6)
    assert (result.support(["a"]), len(result.subsets(["a"])), len(result.supersets([]))) == (None, 0, 0)


def test_support_rejects_a_lossy_result():
    with pytest.raises(InputError, match="closed or frequent"):
        mine_patterns(naive.FIVE_BASKETS, 2, kind="maximal").support(["a"])


def test_perfect_extensions_share_a_node():
    tree = build_tree(build_closed_patterns([[0, 1, 2, 3], [0, 1, 2], [3], [3], []], 1), 4)
    assert sorted(tree.nodes["end"] - tree.nodes["start"]) == [0, 1, 1, 3]


@pytest.mark.parametrize("cache_size", [0, 50, 10**6])
@pytest.mark.parametrize("tolerance", [0.05, 0.25, 0.5, 0.9])
def test_the_cover_is_greedy(monkeypatch, tolerance, cache_size):
    monkeypatch.setattr(representatives, "MAX_CACHED_ENTRIES", cache_size)
    for seed in range(4):
        closed = build_closed_patterns(naive.generate_baskets(seed, 60, 9, 0.6), 4)
        sets, assigned = to_sets(closed), representatives.assign_representatives(closed, tolerance)
        counts = dict(zip(sets, closed.counts.tolist(), strict=True))
        covers = [naive.find_covered(pattern, counts, tolerance) for pattern in sets]
        assert all(pattern in covers[index] for pattern, index in zip(sets, assigned, strict=True))

        # Replay the selection: after the mandatory patterns, each representative has the maximum gain.
        mandatory = {index for index, pattern in enumerate(sets) if sum(pattern in cover for cover in covers) == 1}
        uncovered = set(sets).difference(*(covers[index] for index in mandatory))
        gains = {index: {sets[k] for k in np.flatnonzero(assigned == index)} for index in set(assigned) - mandatory}
        while gains:
            max_gain = max(len(cover & uncovered) for cover in covers)
            index = next(
                key for key, gain in gains.items() if gain == covers[key] & uncovered and len(gain) == max_gain
            )
            uncovered -= gains.pop(index)
        assert not uncovered


@pytest.mark.parametrize(("tolerance", "expected"), [(0, 2), (0.29, 2), (0.3, 1)])
def test_the_tolerance_is_inclusive_and_exact(tolerance, expected):
    result = mine_patterns([["a", "b"]] * 7 + [["a"]] * 3, 1, kind="representative", tolerance=tolerance)
    assert (result.summary["closed"], result.summary["representative"], len(result.table)) == (2, expected, expected)


def test_the_frequent_itemsets_are_counted_from_the_representatives():
    baskets = naive.generate_baskets(3, 50, 12, 0.5)
    closed = build_closed_patterns(baskets, 3)
    selected = closed.take(np.unique(representatives.assign_representatives(closed, 0.3)))
    assert count_distinct_subsets(selected, 12, PatternQuery()) == (len(naive.mine_frequent(baskets, 3)), True)
    assert count_distinct_subsets(build_closed_patterns([range(200)], 1), 200, PatternQuery()) == (10**14, False)
