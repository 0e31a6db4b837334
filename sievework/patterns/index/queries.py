"""Subset and superset queries on a CFP-tree, by the user's item names."""

from collections.abc import Hashable, Iterable

import numpy as np

from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.index.cfp_tree import TraversalState, build_tree, find_subsets, find_supersets


class PatternIndex:
    def __init__(self, patterns: Patterns, names: np.ndarray) -> None:
        self._tree = build_tree(patterns, len(names))
        self._rank_of_name = dict(zip(names, self._tree.rank_of_item.tolist(), strict=True))

    def find_subsets(self, items: Iterable[Hashable]) -> np.ndarray:
        """The indices of the patterns that are subsets of `items`."""
        state = TraversalState.from_tree(self._tree)
        return np.sort(state.matches[: find_subsets(self._tree, self._to_ranks(items)[0], 2**62, state)])

    def find_supersets(self, items: Iterable[Hashable], best_only: bool = False) -> np.ndarray:
        """The indices of the supersets of `items`. With `best_only`, a few that include the most frequent."""
        (ranks, are_known), state = self._to_ranks(items), TraversalState.from_tree(self._tree)
        return np.sort(state.matches[: find_supersets(self._tree, ranks, best_only, state) if are_known else 0])

    def _to_ranks(self, items: Iterable[Hashable]) -> tuple[np.ndarray, bool]:
        names = {items} if isinstance(items, str) or not isinstance(items, Iterable) else set(items)
        ranks = sorted(self._rank_of_name[name] for name in names if name in self._rank_of_name)
        return np.array(ranks, np.int32), len(ranks) == len(names)
