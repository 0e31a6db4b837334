"""Itemsets by length, each linked to its immediate subsets. Apriori and rule generation both follow the links."""

from typing import NamedTuple

import numpy as np

from sievework.patterns.data.itemsets import Patterns, to_offsets


class LatticeLevel(NamedTuple):
    """The itemsets of one length, in lexicographic order."""

    items: np.ndarray  # int32 (itemsets, length)
    keys: np.ndarray  # int64, ascending: the index of the itemset without its last item, and that item
    counts: np.ndarray
    subset_indices: np.ndarray  # (itemsets, length): the index, one level down, of the subset that omits each item


class ItemsetLattice:
    """`levels[k]` has the itemsets of length k. The lattice is downward closed, and includes the empty itemset."""

    def __init__(self, basket_count: int, item_count: int) -> None:
        empty = np.zeros((1, 0), np.int32)
        self.levels = [LatticeLevel(empty, np.zeros(1, np.int64), np.array([basket_count]), empty)]
        self._radix = np.int64(item_count)

    def find_itemsets(self, length: int, prefixes: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The index in `levels[length]` of each prefix with an item added at its end, or -1."""
        keys, query_keys = self.levels[length].keys, prefixes * self._radix + items
        indices = np.searchsorted(keys, query_keys)
        return np.where(keys.take(indices, mode="clip") == query_keys, indices, -1)

    def find_subsets(self, prefixes: np.ndarray, items: np.ndarray) -> np.ndarray:
        """`subset_indices` for itemsets one item longer than the top level's, with -1 for an absent subset."""
        top_length = len(self.levels) - 1
        subset_indices = self.find_itemsets(
            top_length, self.levels[top_length].subset_indices[prefixes], items[:, None]
        )
        return np.column_stack([subset_indices, prefixes]).astype(np.int32)

    def extend_prefixes(self, prefixes: np.ndarray, items: np.ndarray) -> np.ndarray:
        return np.column_stack([self.levels[-1].items[prefixes], items]).astype(np.int32, copy=False)

    def add_level(self, prefixes: np.ndarray, items: np.ndarray, counts: np.ndarray) -> None:
        keys = prefixes * self._radix + items
        order = np.argsort(keys)
        prefixes, items = prefixes[order], items[order]
        self.levels.append(
            LatticeLevel(
                self.extend_prefixes(prefixes, items), keys[order], counts[order], self.find_subsets(prefixes, items)
            )
        )

    def add_itemsets(self, itemsets: np.ndarray, counts: np.ndarray) -> None:
        """Add the next level from `itemsets`, one per row, in any order."""
        prefixes = np.zeros(len(itemsets), np.int64)
        for length in range(1, itemsets.shape[1]):
            prefixes = self.find_itemsets(length, prefixes, itemsets[:, length - 1])
        self.add_level(prefixes, itemsets[:, -1], counts)

    def get_level_offset(self, length: int) -> int:
        """The index in `to_patterns()` of the first itemset of `length` items."""
        return sum(len(level.counts) for level in self.levels[:length])

    def get_subset_indices(self) -> np.ndarray:
        """For each element of `to_patterns().items`, the index there of its itemset without that item."""
        return np.concatenate(
            [
                level.subset_indices.ravel() + np.int64(self.get_level_offset(length - 1))
                for length, level in enumerate(self.levels)
            ]
        )

    def to_patterns(self) -> Patterns:
        """All levels, starting with the empty itemset."""
        return Patterns.concatenate(build_patterns(level.items, level.counts) for level in self.levels)


def build_patterns(itemsets: np.ndarray, counts: np.ndarray) -> Patterns:
    """The patterns of a matrix with one itemset per row."""
    return Patterns(to_offsets(np.full(len(counts), itemsets.shape[1])), itemsets.ravel(), counts)


def expand_ranges(lower_bounds: np.ndarray, upper_bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (k, position) with lower_bounds[k] <= position < upper_bounds[k], in order."""
    sizes = upper_bounds - lower_bounds
    range_indices = np.repeat(np.arange(len(sizes)), sizes)
    return range_indices, np.arange(len(range_indices)) + (lower_bounds - to_offsets(sizes)[:-1])[range_indices]
