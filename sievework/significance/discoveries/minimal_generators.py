"""Find each discovery's shortest generator: its smallest subset with the same tidset.

The search runs on a sample of the rows. A generator there fails on all rows only if some row has it and lacks another
item of the pattern. Such counterexamples join the sample, and the search is repeated for their patterns. A shortest
generator of the sample that holds on all rows is also shortest on all rows.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit, njit_no_refcount
from sievework.patterns.data import tidsets
from sievework.patterns.data.itemsets import Baskets, Patterns
from sievework.patterns.data.tidsets import count_intersection, find_difference, intersect_into
from sievework.significance.permutation.labeled_transactions import LabeledTransactions, TestedRows
from sievework.utils.hashing import is_sampled

_MAX_SEARCH_STEPS = 1000  # finding the shortest generator is set cover, so the search for one is bounded
_MAX_SEARCH_DEPTH = 16
_SAMPLE_ROWS, _SAMPLE_ITEMS = 1 << 17, 1 << 22
_NO_ROW = np.iinfo(np.int64).max


class GeneratorWorkspace(NamedTuple):
    items: np.ndarray  # uint64 (items, words)
    all_rows: np.ndarray  # uint64 (words,)
    tidset: np.ndarray  # the rows with all the current items
    near_misses: np.ndarray  # the rows with all but one of them
    search_stack: np.ndarray  # (_MAX_SEARCH_DEPTH + 1, words): the tidset at each depth of the search


def find_generators(data: TestedRows, patterns: Patterns) -> Patterns:
    if not patterns.size:
        return patterns
    row_count = data.margins.row_count
    fraction = min(_SAMPLE_ROWS / row_count, _SAMPLE_ITEMS / int(data.item_counts.sum()))
    sample = data.select_baskets(partial(is_sampled, seed=0, fraction=fraction))
    keep = _search_generators(sample, patterns)
    pattern_indices, is_pending = np.repeat(np.arange(patterns.size), patterns.lengths), ~keep
    while fraction < 1 and is_pending.any():
        indices = np.unique(pattern_indices[is_pending])
        pending, positions = patterns.take(indices), np.flatnonzero(np.isin(pattern_indices, indices))
        find_rows = partial(_find_counterexamples, pending, keep[positions])
        row_ids = data.reduce_chunks(
            find_rows, lambda left, right: np.minimum(left, right), tidsets.get_max_rows(pending)
        )
        refuted = np.unique(pattern_indices[positions[row_ids < _NO_ROW]])
        if not len(refuted):
            break
        added_ids = np.unique(row_ids[row_ids < _NO_ROW])[: max(int(fraction * row_count), 1)]
        added = data.select_baskets(partial(np.isin, test_elements=added_ids))
        offsets = np.concatenate([sample.offsets, added.offsets[1:] + sample.offsets[-1]])
        sample = Baskets(offsets, np.concatenate([sample.items, added.items]), sample.item_count)
        is_pending = np.isin(pattern_indices, refuted)
        keep[is_pending] = _search_generators(sample, patterns.take(refuted))
        is_pending &= ~keep
    return patterns.select_items(keep)


def _search_generators(baskets: Baskets, patterns: Patterns) -> np.ndarray:
    """Return a mask of `patterns.items` that selects each pattern's generator in `baskets`."""
    if patterns.size > 1 and baskets.row_count > tidsets.get_max_rows(patterns):
        halves = np.array_split(np.arange(patterns.size), 2)
        return np.concatenate([_search_generators(baskets, patterns.take(half)) for half in halves])
    bitsets = tidsets.build_item_bitsets(baskets, patterns.items)
    buffers = np.empty((_MAX_SEARCH_DEPTH + 3, len(bitsets.all_rows)), np.uint64)
    workspace = GeneratorWorkspace(bitsets.items, bitsets.all_rows, buffers[0], buffers[1], buffers[2:])
    keep = np.ones(len(patterns.items), bool)
    _mark_generators(workspace, patterns.offsets, bitsets.indices[patterns.items], keep)
    return keep


def _find_counterexamples(patterns: Patterns, keep: np.ndarray, chunk: LabeledTransactions) -> np.ndarray:
    """Return, for each of `patterns.items`, the lowest id of a row that has the generator and lacks that item."""
    bitsets, rows = tidsets.build_item_bitsets(chunk.baskets, patterns.items), np.full(len(keep), -1)
    _find_first_rows(bitsets, patterns, patterns.select_items(keep), keep, np.empty_like(bitsets.all_rows), rows)
    return np.where(rows < 0, _NO_ROW, chunk.row_ids[rows])


@njit_no_refcount
def _find_first_rows(
    bitsets: tidsets.ItemBitsets,
    patterns: Patterns,
    generators: Patterns,
    keep: np.ndarray,
    tidset: np.ndarray,
    rows: np.ndarray,
) -> None:
    for pattern in range(len(patterns.counts)):
        generator = generators.items[generators.offsets[pattern] : generators.offsets[pattern + 1]]
        tidsets.intersect_items(bitsets, generator, tidset)
        for position in range(patterns.offsets[pattern], patterns.offsets[pattern + 1]):
            if not keep[position]:
                rows[position] = find_difference(tidset, bitsets.items[bitsets.indices[patterns.items[position]]])


@njit
def _mark_generators(workspace: GeneratorWorkspace, offsets: np.ndarray, items: np.ndarray, keep: np.ndarray) -> None:
    """`items` are indices into `workspace.items`."""
    for pattern in range(len(offsets) - 1):
        start, stop = offsets[pattern], offsets[pattern + 1]
        _find_generator(workspace, items[start:stop], keep[start:stop])


@njit
def _find_generator(workspace: GeneratorWorkspace, items: np.ndarray, keep: np.ndarray) -> None:
    """Reduce `keep`, which is all true, to a generator."""
    _intersect_items(workspace, items, keep)
    core_rows, essential_count = workspace.search_stack[0], 0
    intersect_into(workspace.all_rows, workspace.all_rows, core_rows)
    for position in range(len(items)):
        keep[position] = find_difference(workspace.near_misses, workspace.items[items[position]]) >= 0
        if keep[position]:
            intersect_into(core_rows, workspace.items[items[position]], core_rows)
            essential_count += 1
    if essential_count == len(items):
        return
    added = np.empty(len(items), np.int64)
    size = _cover_greedily(workspace, items, count_intersection(workspace.tidset, workspace.tidset), added)
    if size > 2:  # the greedy pass has tried every single item
        size = _search_set_cover(workspace, items, added, size)
    for index in range(size):
        keep[added[index]] = True
    _intersect_items(workspace, items, keep)
    for index in range(size if size > 2 else 0):  # a truncated search may leave a removable item
        if find_difference(workspace.near_misses, workspace.items[items[added[index]]]) < 0:
            keep[added[index]] = False
            _intersect_items(workspace, items, keep)


@njit_no_refcount
def _cover_greedily(workspace: GeneratorWorkspace, items: np.ndarray, count: int, added: np.ndarray) -> int:
    """Extend the essential items by the item that leaves the fewest rows, until `count` remain. Return how many."""
    rows, size = workspace.search_stack[1], 0
    intersect_into(workspace.search_stack[0], workspace.all_rows, rows)
    min_rows = count_intersection(rows, rows)
    while min_rows > count and size < len(items):
        for position in range(len(items)):
            remaining = count_intersection(rows, workspace.items[items[position]])
            if remaining < min_rows:
                min_rows, added[size] = remaining, position
        intersect_into(rows, workspace.items[items[added[size]]], rows)
        size += 1
    return size


@njit
def _search_set_cover(workspace: GeneratorWorkspace, items: np.ndarray, best: np.ndarray, size: int) -> int:
    """Branch and bound for fewer than `size` items: branch on which item excludes a remaining witness row."""
    path, witnesses = np.empty(_MAX_SEARCH_DEPTH, np.int64), np.empty(_MAX_SEARCH_DEPTH, np.int64)
    depth, steps = 0, 0
    path[0], witnesses[0] = -1, find_difference(workspace.search_stack[0], workspace.tidset)
    while depth >= 0 and steps < _MAX_SEARCH_STEPS:
        path[depth] += 1
        if path[depth] == len(items) or depth + 1 >= size:
            depth -= 1
            continue
        item_rows = workspace.items[items[path[depth]]]
        if item_rows[witnesses[depth] >> 6] >> np.uint64(witnesses[depth] & 63) & np.uint64(1):
            continue
        steps += 1
        intersect_into(workspace.search_stack[depth], item_rows, workspace.search_stack[depth + 1])
        witness = find_difference(workspace.search_stack[depth + 1], workspace.tidset)
        if witness < 0:
            size = depth + 1
            for index in range(size):
                best[index] = path[index]
        elif depth + 1 < _MAX_SEARCH_DEPTH:
            depth += 1
            path[depth], witnesses[depth] = -1, witness
    return size


@njit_no_refcount
def _intersect_items(workspace: GeneratorWorkspace, items: np.ndarray, keep: np.ndarray) -> None:
    tidsets.clear_items(workspace.all_rows, workspace.tidset, workspace.near_misses)
    for position in range(len(items)):
        if keep[position]:
            tidsets.add_item(workspace.items[items[position]], workspace.tidset, workspace.near_misses)
