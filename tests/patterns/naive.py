"""Brute-force implementations of the definitions, and random baskets to compare them on."""

from fractions import Fraction
from itertools import combinations

import numpy as np

from sievework.cleaning import steps
from sievework.cleaning.call_input import load_baskets
from sievework.cleaning.result import Part
from sievework.frames.item_lists import encode_baskets
from sievework.patterns.data.itemsets import Baskets
from sievework.settings import Settings

FIVE_BASKETS = [list(basket) for basket in ("abcj", "abcdj", "abc", "cdef", "defj")]


def mine_frequent(baskets, min_count):
    tidsets = {}
    for row, basket in enumerate(baskets):
        for item in basket:
            tidsets.setdefault(item, set()).add(row)
    result = {}

    def extend_itemset(itemset, rows, candidates):
        for position, item in enumerate(candidates):
            if len(tidset := rows & tidsets[item]) >= min_count:
                result[itemset | {item}] = len(tidset)
                extend_itemset(itemset | {item}, tidset, candidates[position + 1 :])

    extend_itemset(frozenset(), set(range(len(baskets))), list(tidsets))
    return result


def mine_closed(baskets, min_count):
    """The closed patterns are the intersections of baskets."""
    sets, intersections = [frozenset(basket) for basket in baskets], set()
    for basket in sets:
        intersections |= {basket & other for other in intersections} | {basket}
    counts = {itemset: sum(itemset <= basket for basket in sets) for itemset in intersections if itemset}
    return {itemset: count for itemset, count in counts.items() if count >= min_count}


def mine_maximal(baskets, min_count):
    result = mine_closed(baskets, min_count)
    return {itemset: count for itemset, count in result.items() if not any(itemset < other for other in result)}


def mine_patterns(kind, baskets, min_count, min_length=1, max_length=None, required=(), excluded=()):
    filtered = [set(basket) - set(excluded) for basket in baskets]
    result = {"frequent": mine_frequent, "closed": mine_closed, "maximal": mine_maximal}[kind](filtered, min_count)
    return {
        itemset: count
        for itemset, count in result.items()
        if min_length <= len(itemset) <= (max_length or len(itemset)) and itemset >= set(required)
    }


def find_covered(pattern, counts, tolerance):
    return {
        other
        for other in counts
        if other <= pattern and 1 - Fraction(counts[pattern], counts[other]) <= Fraction(str(tolerance))
    }


def mine_rules(baskets, min_count, min_confidence):
    counts = mine_frequent(baskets, min_count)
    return {
        (frozenset(antecedent), itemset - set(antecedent)): count
        for itemset, count in counts.items()
        for length in range(1, len(itemset))
        for antecedent in combinations(itemset, length)
        if Fraction(count, counts[frozenset(antecedent)]) >= Fraction(str(min_confidence))
    }


def generate_baskets(seed, row_count, item_count, density):
    """Includes edge cases: duplicate rows, items that imply others, and for some seeds an item in every row."""
    rng = np.random.default_rng(seed)
    incidence = rng.random((row_count, item_count)) < density * rng.uniform(0.5, 1.5, item_count)
    incidence[:, 1] |= incidence[:, 2]
    incidence[:, 3] = incidence[:, 4]
    incidence[:, 0] |= seed % 3 == 0
    incidence[rng.integers(row_count, size=row_count // 4)] = incidence[rng.integers(row_count, size=row_count // 4)]
    return [rng.permutation(np.flatnonzero(row)).tolist() for row in incidence]


def to_dict(table):
    result = dict(zip(map(frozenset, table["items"]), table["count"], strict=True))
    assert len(result) == len(table), "a pattern is listed twice"
    return result


def rules_to_dict(table):
    sides = zip(map(frozenset, table["antecedent"]), map(frozenset, table["consequent"]), strict=True)
    result = dict(zip(sides, table["count"], strict=True))
    assert len(result) == len(table), "a rule is listed twice"
    return result


def build_transactions(baskets):
    data = load_baskets(baskets, None, None, Settings(), "baskets", Part.ITEMS)
    return steps.build_transactions(data.clean_dataset, False, data.executor).transactions


def build_baskets(baskets):
    offsets, ids, items = encode_baskets(baskets)
    return Baskets(offsets, ids, len(items))
