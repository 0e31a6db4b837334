"""A pattern query, and the ranked transactions on which it runs."""

from typing import NamedTuple

import numpy as np

from sievework.patterns.data.itemsets import Baskets, to_offsets
from sievework.patterns.data.reduced_transactions import ReducedTransactions, rank_rows

UNLIMITED = 2**31 - 1


class PatternQuery(NamedTuple):
    kind: str = "closed"  # or "frequent" or "maximal"
    min_length: int = 1
    max_length: int = UNLIMITED
    required: tuple[int, ...] = ()  # item ids, ascending
    excluded: tuple[int, ...] = ()

    @property
    def has_intermediate_nodes(self) -> bool:
        """Whether the search visits nodes that it does not output."""
        return self.kind == "maximal" or self.min_length > 1


class ItemRanking(NamedTuple):
    """The frequent items of the baskets that contain the required items, by descending count and then by id."""

    basket_count: int
    item_of_rank: np.ndarray  # int32; without the required and the excluded items
    counts: np.ndarray  # int64, by rank
    item_count: int

    @classmethod
    def from_counts(
        cls, item_counts: np.ndarray, basket_count: int, min_count: int, query: PatternQuery
    ) -> ItemRanking:
        counts = np.array(item_counts, np.int64)
        counts[[*query.required, *query.excluded]] = 0
        items = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        return cls(basket_count, items.astype(np.int32), counts[items], len(counts))

    @property
    def universal_count(self) -> int:
        """The number of items in every basket: the first ranks, and the root's perfect extensions. Rows omit them."""
        return int(np.count_nonzero(self.counts == self.basket_count))

    def estimate_costs(self) -> np.ndarray:
        """Estimate the work under each rank: its count times the pairs of lower ranks in an average basket."""
        lower_rank_items = np.cumsum(self.counts) / max(self.basket_count, 1)
        return self.counts * lower_rank_items**2

    def reduce_baskets(self, baskets: Baskets) -> ReducedTransactions:
        rank_of_item = np.full(self.item_count, -1, np.int32)
        rank_of_item[self.item_of_rank[self.universal_count :]] = np.arange(self.universal_count, len(self.counts))
        return rank_rows(
            ReducedTransactions(baskets.offsets, baskets.items, np.ones(baskets.row_count, np.int64)), rank_of_item
        )


class TransactionDatabase(NamedTuple):
    """The input of a mining task. It is valid for every count from `min_count` up."""

    rows: ReducedTransactions
    ranking: ItemRanking
    min_count: int
    query: PatternQuery


def build_database(baskets: Baskets, min_count: int, query: PatternQuery = PatternQuery()) -> TransactionDatabase:  # noqa: B008 (immutable)
    baskets = filter_baskets(baskets, query.required)
    ranking = ItemRanking.from_counts(baskets.count_items(), baskets.row_count, min_count, query)
    return TransactionDatabase(ranking.reduce_baskets(baskets), ranking, min_count, query)


def filter_baskets(baskets: Baskets, items: tuple[int, ...]) -> Baskets:
    """The baskets that contain all of `items`."""
    if not items:
        return baskets
    match_offsets = to_offsets(np.isin(baskets.items, items))
    matching_rows = baskets.to_arrow().filter(np.diff(match_offsets[baskets.offsets]) == len(items))
    return Baskets.from_arrow(matching_rows, baskets.item_count)
