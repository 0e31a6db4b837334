"""Removes the rules that relate a date to its own calendar features, which hold by construction."""

from collections.abc import Sequence

import numpy as np

from sievework.patterns.data.itemsets import to_offsets
from sievework.patterns.rules.association_rules import RuleSearch


def drop_related_rules(search: RuleSearch, groups: Sequence[Sequence[int]]) -> RuleSearch:
    """Keep a rule unless both of its sides have an item of the same group."""
    if not groups:
        return search
    itemsets = search.lattice.to_patterns()
    is_kept = np.ones(len(search.rules.antecedents), bool)
    for items in groups:
        has_item = np.diff(to_offsets(np.isin(itemsets.items, items))[itemsets.offsets]) > 0
        is_kept &= ~(has_item[search.rules.antecedents] & has_item[search.rules.consequents])
    return search._replace(rules=search.rules.take(is_kept))
