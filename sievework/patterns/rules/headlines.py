"""Selects the rules that the messages state: productive ones, one for each group of restatements."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from sievework.patterns.rules.association_rules import RuleSet
from sievework.patterns.rules.lattice import ItemsetLattice

MAX_HEADLINES = 5
_MAX_CANDIDATES = 5_000  # productive rules, by descending leverage
_IMPLICATION_CONFIDENCE = 0.99


class Headline(NamedTuple):
    rule_index: int
    is_implication: bool  # an item of one side implies an item of the other, as a value implies its recoding


def select_headlines(rules: RuleSet, lattice: ItemsetLattice) -> list[Headline]:
    """By descending leverage, and implications last, because they often hold by definition.

    Two items are linked if they are equal or one implies the other. A rule restates a headline if each of its sides
    has an item that is linked to an item of the headline.
    """
    productive = np.flatnonzero(rules.tests["productive"])[:_MAX_CANDIDATES]
    # A rule and its converse have the same leverage, and the more confident one comes first.
    order = np.lexsort([-rules.measures[name][productive] for name in ("confidence", "leverage")])
    candidates = productive[order].tolist()
    if not candidates:
        return []
    implications = _find_implications(lattice)
    links = {pair for first, second in implications.tolist() for pair in ((first, second), (second, first))}

    def get_sides(index: int) -> list[list[int]]:
        return [side.get_items(index).tolist() for side in (rules.antecedents, rules.consequents)]

    def are_linked(items: list[int], other_items: list[int]) -> bool:
        return any(pair[0] == pair[1] or pair in links for pair in product(items, other_items))

    def order_candidates() -> Iterator[Headline]:
        for is_implication in (False, True):
            yield from (Headline(i, is_implication) for i in candidates if are_linked(*get_sides(i)) == is_implication)

    headlines: list[Headline] = []
    headline_items: list[list[int]] = []
    for candidate in order_candidates():
        antecedent, consequent = get_sides(candidate.rule_index)
        if not any(are_linked(antecedent, items) and are_linked(consequent, items) for items in headline_items):
            headlines.append(candidate)
            headline_items.append(antecedent + consequent)
            if len(headlines) == MAX_HEADLINES:
                break
    return headlines


def _find_implications(lattice: ItemsetLattice) -> np.ndarray:
    """The frequent pairs of items in which the rarer one implies the other, one pair per row."""
    singletons, pairs = lattice.levels[1:3]
    return pairs.items[pairs.counts >= _IMPLICATION_CONFIDENCE * singletons.counts[pairs.subset_indices].min(axis=1)]
