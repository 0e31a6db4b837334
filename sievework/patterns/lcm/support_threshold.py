"""Counts patterns without expanding them, to select `min_count` from a budget and to enforce `max_patterns`.

No label is read, so the patterns remain valid hypotheses for a permutation test.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sievework.errors import InputError
from sievework.kernels.jit import njit_no_refcount
from sievework.patterns.data.itemsets import Baskets, Patterns
from sievework.patterns.data.transaction_database import PatternQuery, TransactionDatabase, build_database
from sievework.patterns.lcm.expansion import NodeChunk, count_patterns
from sievework.patterns.lcm.search import LcmSearch, MiningTask, SearchResult, get_length_limits

EXPLICIT_REASON = "set explicitly"

_NODES_PER_PATTERN = 20  # a search for long or maximal patterns visits many nodes that it does not output
_MIN_NODE_LIMIT = 20_000_000
_INITIAL_ITEM_LIMIT, _STEP_FACTOR = 62, 4  # the first budget search has one-word transactions
_MAX_SUBSET_COUNT, _MAX_SUBSET_NODES = 10**14, 2_000_000


class MiningOptions(NamedTuple):
    query: PatternQuery
    min_count: int | None  # None selects the lowest count that gives at most `budget` patterns
    budget: int  # at most `max_patterns`
    max_patterns: int
    broadcast_items: int


class MinCountSelection(NamedTuple):
    min_count: int
    reason: str

    @property
    def summary(self) -> dict[str, Any]:
        return {"min_count": self.min_count, "min_count_reason": self.reason}


class SupportHistogram:
    """The number of entries with each support. `min_count` rises to keep their `total` at most `limit`."""

    def __init__(self, min_count: int, basket_count: int, limit: int) -> None:
        self.min_count, self.total, self._limit = min_count, 0, limit
        self._bins = np.zeros(basket_count + 1, np.int64)

    def add(self, counts: np.ndarray, frequencies: np.ndarray) -> None:
        self.total += _add_to_bins(self.min_count, counts, frequencies, self._bins)
        if self.total > self._limit:
            tail_totals = np.cumsum(self._bins[self.min_count :][::-1])
            retained_bin_count = int(np.searchsorted(tail_totals, self._limit, side="right"))
            self.min_count = len(self._bins) - retained_bin_count
            self.total = int(tail_totals[:retained_bin_count].max(initial=0))

    def get_entries(self) -> tuple[np.ndarray, np.ndarray]:
        counts = np.flatnonzero(self._bins[self.min_count :]) + self.min_count
        return counts, self._bins[counts]


@njit_no_refcount
def _add_to_bins(min_count: int, counts: np.ndarray, frequencies: np.ndarray, bins: np.ndarray) -> int:
    added = 0
    for index, count in enumerate(counts):
        bins[count] += frequencies[index]
        added += frequencies[index] * (count >= min_count)
    return added


class SparseHistogram(NamedTuple):
    """A sparse SupportHistogram: the result of a BoundedSearch, small enough to send to the driver."""

    min_count: int  # the final value
    counts: np.ndarray
    frequencies: np.ndarray  # the number of patterns with each of `counts`

    @property
    def total(self) -> int:
        return int(self.frequencies.sum())

    @classmethod
    def merge(cls, parts: Iterable[SparseHistogram], basket_count: int, limit: int) -> SparseHistogram:
        parts = list(parts)
        histogram = SupportHistogram(max(part.min_count for part in parts), basket_count, limit)
        for part in parts:
            histogram.add(part.counts, part.frequencies)
        return cls(histogram.min_count, *histogram.get_entries())


class BoundedSearch:
    """The chunks of a search that raises its `min_count` to stay within `limit` patterns."""

    def __init__(self, database: TransactionDatabase, task: MiningTask | None, limit: int) -> None:
        self._search, self._query, self._limit = LcmSearch(database, task), database.query, limit
        create_histogram = partial(SupportHistogram, database.min_count, database.ranking.basket_count)
        self._pattern_histogram = create_histogram(limit)
        self._node_histogram = create_histogram(max(_NODES_PER_PATTERN * limit, _MIN_NODE_LIMIT))

    def __iter__(self) -> Iterator[NodeChunk]:
        for chunk in self._search:
            counts = np.ascontiguousarray(chunk.nodes["count"])
            self._pattern_histogram.add(
                counts, count_patterns(chunk.nodes, get_length_limits(self._query), self._limit + 1)[0]
            )
            if self._query.has_intermediate_nodes:
                self._node_histogram.add(counts, np.ones_like(counts))
            self._pattern_histogram.min_count = max(self.min_count, self._node_histogram.min_count)
            self._search.min_count = self.min_count
            yield chunk

    def collect_chunks(self) -> list[NodeChunk]:
        """Run the search to its end, and return the nodes that reach the final `min_count`."""
        chunks, node_count = [], 0
        for chunk in self:
            chunks.append(chunk)
            node_count += len(chunk.nodes)
            if node_count > 4 * self._limit:  # bounds the memory; at most `limit` nodes remain
                chunks = [chunk.filter_by_count(self.min_count) for chunk in chunks]
                node_count = sum(len(chunk.nodes) for chunk in chunks)
        return [chunk.filter_by_count(self.min_count) for chunk in chunks]

    @property
    def min_count(self) -> int:
        return self._pattern_histogram.min_count

    @property
    def histogram(self) -> SparseHistogram:
        """The histogram of the chunks so far."""
        return SparseHistogram(self.min_count, *self._pattern_histogram.get_entries())


def compute_count_floor(row_count: int) -> int:
    """The lowest automatic `min_count`. Rarer patterns are mostly noise, and reduce the power of a test."""
    return min(max(row_count // 20, 2), 5, max(row_count, 1))


def search_within_budget(
    baskets: Baskets, query: PatternQuery, budget: int, floor: int
) -> tuple[int, SearchResult | None]:
    """Find the lowest count from `floor` up that gives at most `budget` patterns. It may exceed the row count.

    Also return the patterns at that count, unless `query` needs a search of its own.
    """
    # A search at `floor` would carry every rare item and discard most of its patterns. So lower the count in steps
    # that bound both its decrease and the growth in the number of frequent items.
    item_counts = np.append(np.sort(baskets.count_items())[::-1], 0)
    min_count, item_limit = int(item_counts[0]) + 1, _INITIAL_ITEM_LIMIT
    while min_count > floor:
        item_bound = int(item_counts[min(item_limit, len(item_counts) - 1)]) + 1
        count_bound = min_count // _STEP_FACTOR if len(item_counts) > _INITIAL_ITEM_LIMIT else 0
        item_limit *= _STEP_FACTOR if item_bound > count_bound else 1
        # Items with nearly equal counts, such as quantile bins, would otherwise cost one search for each small step.
        min_count = max(min(item_bound, min_count * 4 // 5), count_bound, floor)
        database = build_database(baskets, min_count, to_monotone_query(query))
        search = BoundedSearch(database, None, budget)
        chunks = list(deque(search, maxlen=0)) if query.has_intermediate_nodes else search.collect_chunks()
        if search.min_count > min_count or min_count == floor:
            result = SearchResult(database.ranking, query, chunks, search.histogram.total)
            return search.min_count, None if query.has_intermediate_nodes else result
    return floor, None


def to_monotone_query(query: PatternQuery) -> PatternQuery:
    """Raising `min_count` can add maximal patterns, so a budget counts the closed ones, which include them."""
    return query._replace(kind="closed") if query.kind == "maximal" else query


def explain_min_count(min_count: int, row_count: int, query: PatternQuery, budget: int) -> MinCountSelection:
    budget_text = f"{budget:,} {to_monotone_query(query).kind} patterns"
    reason = f"the lowest within the budget of {budget_text}"
    if min_count == compute_count_floor(row_count):
        reason = f"the lower limit for an automatic count, within the budget of {budget_text}"
    elif min_count > row_count:
        reason = f"above the row count, because the items common to all rows exceed the budget of {budget_text}"
    return MinCountSelection(min_count, reason)


def build_pattern_limit_error(
    min_count: int, suggested_count: int, basket_count: int, query: PatternQuery, limit: int
) -> InputError:
    problem = f"min_count={min_count} gives more than {limit:,} {query.kind} patterns (max_patterns)"
    problem += ", or too many intermediate search nodes. " if query.has_intermediate_nodes else ". "
    remedy = "set max_length" + (", or ask for closed patterns" if query.kind == "frequent" else "")
    if suggested_count > basket_count:
        return InputError(f"{problem}Only min_count={suggested_count}, which gives none, meets the limit: {remedy}.")
    return InputError(f"{problem}Use min_count={suggested_count} or more, or {remedy}.")


def count_distinct_subsets(patterns: Patterns, item_count: int, query: PatternQuery) -> tuple[int, bool]:
    """The number of itemsets that are subsets of some pattern, and whether it is exact or a lower bound."""
    query = query._replace(kind="frequent")
    total = node_count = 0
    for chunk in LcmSearch(build_database(Baskets(patterns.offsets, patterns.items, item_count), 1, query)):
        total += int(count_patterns(chunk.nodes, get_length_limits(query), _MAX_SUBSET_COUNT)[0].sum())
        node_count += len(chunk.nodes)
        if total >= _MAX_SUBSET_COUNT or node_count > max(2 * patterns.size, _MAX_SUBSET_NODES):
            return min(total, _MAX_SUBSET_COUNT), False
    return total, True
