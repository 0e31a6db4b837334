"""The maximal patterns among the closed ones, found without the transactions."""

from itertools import pairwise

import numpy as np

from sievework.patterns.data.itemsets import Baskets, Patterns
from sievework.patterns.data.transaction_database import PatternQuery, build_database
from sievework.patterns.lcm.search import mine_task


def select_maximal(closed: Patterns, item_count: int) -> Patterns:
    """The patterns that no other contains, in their order: mine them as baskets, at a minimum count of 1."""
    database = build_database(Baskets(closed.offsets, closed.items, item_count), 1, PatternQuery("maximal"))
    maximal_keys = set(_to_keys(Patterns.concatenate(mine_task(database))))
    return closed.take(np.flatnonzero([key in maximal_keys for key in _to_keys(closed)]))


def _to_keys(patterns: Patterns) -> list[bytes]:
    content, offsets = patterns.items.tobytes(), (patterns.offsets * patterns.items.itemsize).tolist()
    return [content[start:end] for start, end in pairwise(offsets)]
