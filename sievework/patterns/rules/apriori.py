"""Apriori (Agrawal and Srikant 1994): join, prune and count, one length after another."""

import logging
from collections.abc import Iterator
from itertools import pairwise
from math import comb
from typing import Any, NamedTuple

import numpy as np

from sievework.errors import InputError
from sievework.execution.executor import Rows, select_columns
from sievework.kernels.sorting import sort_sets
from sievework.patterns.data.itemsets import Patterns, to_offsets
from sievework.patterns.data.transaction_database import ItemRanking, PatternQuery
from sievework.patterns.rules.lattice import ItemsetLattice, build_patterns, expand_ranges
from sievework.patterns.rules.support_counting import SupportCounter

log = logging.getLogger(__name__)

MAX_CANDIDATES = 200_000_000  # per length, from length 3
_BATCH_CELLS = 16_000_000  # total items of the candidates in one batch


class AprioriResult(NamedTuple):
    patterns: Patterns  # by length
    levels: list[dict[str, Any]]  # length, possible, candidates, pruned, frequent


def run_apriori(rows: Rows, ranking: ItemRanking, min_count: int, query: PatternQuery, limit: int) -> AprioriResult:
    """Mine the frequent itemsets of `rows`. Required items filter the baskets; the levels describe the other items."""
    # With the rarest item first, few itemsets share a prefix, so the joins are small.
    items, counts = ranking.item_of_rank[::-1], ranking.counts[::-1]
    counter = SupportCounter(select_columns(rows, ["items"]), ranking.item_count, items, query.required)
    lattice, levels = ItemsetLattice(ranking.basket_count, len(items)), []
    item_count = ranking.item_count - len(query.required) - len(query.excluded)
    for length in range(1, min(query.max_length - len(query.required), item_count) + 1):
        if length == 1:
            level = _CandidateLevel(np.zeros(len(items), np.int64), np.arange(len(items)), counts, item_count, 0)
        else:
            level = _mine_pairs(counter, min_count) if length == 2 else _mine_next_level(lattice, counter, min_count)
        if not level.candidate_count:
            break
        frequent_count = len(level.counts)
        possible_count: float = comb(item_count, length)
        if possible_count >= 2**53:  # JSON readers would round it, and a float has a maximum
            possible_count = float(min(possible_count, 10**308))
        candidates = {"candidates": level.candidate_count, "pruned": level.pruned_count}
        levels.append({"length": length, "possible": possible_count, **candidates, "frequent": frequent_count})
        log.info("Apriori, length %d: %d candidates, %d pruned, %d frequent", length, *level[3:], frequent_count)
        if not frequent_count:
            break
        lattice.add_level(level.prefixes, level.items, level.counts)
        if lattice.get_level_offset(length + 1) - 1 > limit:
            raise InputError(f"Apriori needs more than {limit:,} intermediate itemsets (max_patterns). Set miner=lcm.")
    return AprioriResult(_add_required_items(lattice, items, query, min_count), levels)


class _CandidateLevel(NamedTuple):
    """The frequent itemsets of the next length, each as a prefix index into the top level and an item."""

    prefixes: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    candidate_count: int
    pruned_count: int


def _mine_pairs(counter: SupportCounter, min_count: int) -> _CandidateLevel:
    pairs = counter.count_pairs()
    is_frequent = pairs.data >= min_count
    return _CandidateLevel(
        pairs.row[is_frequent], pairs.col[is_frequent], pairs.data[is_frequent], comb(len(counter.items), 2), 0
    )


def _mine_next_level(lattice: ItemsetLattice, counter: SupportCounter, min_count: int) -> _CandidateLevel:
    empty = np.zeros(0, np.int64)
    batches, candidate_count, pruned_count = [(empty, empty, empty)], 0, 0
    for prefixes, items in _join_candidates(lattice):
        keep_mask = (lattice.find_subsets(prefixes, items) >= 0).all(axis=1)
        candidate_count, pruned_count = candidate_count + len(items), pruned_count + int((~keep_mask).sum())
        if keep_mask.any():
            prefixes, items = prefixes[keep_mask], items[keep_mask]
            (counts,) = counter.count_itemsets([lattice.extend_prefixes(prefixes, items)])
            batches.append((prefixes[counts >= min_count], items[counts >= min_count], counts[counts >= min_count]))
    prefixes, items, counts = (np.concatenate(column) for column in zip(*batches, strict=True))
    return _CandidateLevel(prefixes, items, counts, candidate_count, pruned_count)


def _join_candidates(lattice: ItemsetLattice) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The join step, in batches: pair each itemset with the last item of every later one that shares its prefix."""
    top_level = lattice.levels[-1]
    itemset_count, length = top_level.items.shape
    prefix_indices, partner_starts = top_level.subset_indices[:, -1], np.arange(1, itemset_count + 1)
    partner_ends = np.searchsorted(prefix_indices, prefix_indices, side="right")
    candidate_offsets = to_offsets(partner_ends - partner_starts)
    if candidate_offsets[-1] > MAX_CANDIDATES:
        raise InputError(
            f"Apriori would join {candidate_offsets[-1]:,} candidates of length {length + 1}, and its limit is "
            f"{MAX_CANDIDATES:,}. Set miner=lcm, or a higher minimum count."
        )
    boundaries = np.searchsorted(candidate_offsets, np.arange(0, candidate_offsets[-1], _BATCH_CELLS // (length + 1)))
    for start, end in pairwise([*boundaries, itemset_count]):
        prefixes, partners = expand_ranges(partner_starts[start:end], partner_ends[start:end])
        yield start + prefixes, top_level.items[partners, -1]


def _add_required_items(lattice: ItemsetLattice, items: np.ndarray, query: PatternQuery, min_count: int) -> Patterns:
    required = np.array(query.required, np.int32)
    patterns = Patterns.concatenate(
        build_patterns(np.hstack([items[level.items], np.tile(required, (len(level.counts), 1))]), level.counts)
        for length, level in enumerate(lattice.levels, len(required))
        if length >= query.min_length and level.counts[0] >= min_count
    )
    return Patterns(*sort_sets(patterns.offsets, patterns.items), patterns.counts)
