"""Representative patterns: a greedy cover of the closed ones (MinRPset: Liu, Zhang and Wong 2014).

Y covers X if X ⊆ Y and 1 − count(Y) / count(X) ≤ tolerance.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.intrinsics import int64
from sievework.kernels.jit import njit_inline, njit_no_refcount
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.index.cfp_tree import CfpTree, TraversalState, build_tree, find_subsets, to_ranked_patterns
from sievework.settings.patterns import to_exact_fraction

MAX_CACHED_ENTRIES = 32_000_000  # cover sets beyond this total size are recomputed on each use, which bounds the memory


class _CoverSets(NamedTuple):
    tree: CfpTree
    state: TraversalState
    patterns: Patterns  # in ranks
    max_counts: np.ndarray  # the highest count that each pattern covers
    offsets: np.ndarray  # the cover set of pattern k is cache[offsets[k]:offsets[k + 1]]; empty if not cached
    cache: np.ndarray


def assign_representatives(closed: Patterns, tolerance: float) -> np.ndarray:
    """For each closed pattern, the index of a representative that covers it."""
    if not closed.size:
        return np.zeros(0, np.int64)
    tree = build_tree(closed, int(closed.items.max()) + 1)
    offsets, cache = np.zeros(closed.size + 1, np.int64), np.empty(min(MAX_CACHED_ENTRIES, closed.size**2), np.int32)
    bounds = _compute_max_covered_counts(closed.counts, tolerance)
    covers = _CoverSets(
        tree, TraversalState.from_tree(tree), to_ranked_patterns(closed, tree.rank_of_item), bounds, offsets, cache
    )
    set_sizes, covering_counts = np.zeros((2, closed.size), np.int64)
    _measure_cover_sets(covers, set_sizes, covering_counts)
    representative, queues = np.full(closed.size, -1), np.full((2, closed.size + 2), -1)
    _select_greedily(covers, set_sizes, covering_counts, queues, representative)
    return representative


def _compute_max_covered_counts(counts: np.ndarray, tolerance: float) -> np.ndarray:
    """The highest count that each of `counts` covers, in integer arithmetic so that `tolerance` is inclusive."""
    min_ratio = 1 - to_exact_fraction(tolerance)
    distinct, index = np.unique(counts, return_inverse=True)
    bounds = [min(count * min_ratio.denominator // min_ratio.numerator, 2**62) for count in distinct.tolist()]
    return np.array(bounds, np.int64)[index]


@njit_inline
def _get_cover_set(covers: _CoverSets, pattern: int) -> np.ndarray:
    if covers.offsets[pattern + 1] > covers.offsets[pattern]:
        return covers.cache[covers.offsets[pattern] : covers.offsets[pattern + 1]]
    ranks = covers.patterns.items[covers.patterns.offsets[pattern] : covers.patterns.offsets[pattern + 1]]
    return covers.state.matches[: find_subsets(covers.tree, ranks, covers.max_counts[pattern], covers.state)]


@njit_no_refcount
def _measure_cover_sets(covers: _CoverSets, set_sizes: np.ndarray, covering_counts: np.ndarray) -> None:
    """Compute each cover set's size and each pattern's number of covering patterns. Cache the sets that fit."""
    for pattern in range(len(set_sizes)):
        covered, end = _get_cover_set(covers, pattern), covers.offsets[pattern]
        fits = end + len(covered) <= len(covers.cache)
        for other in covered:
            covering_counts[other] += 1
            if fits:
                covers.cache[end] = other
                end += 1
        set_sizes[pattern], covers.offsets[pattern + 1] = len(covered), end


@njit_no_refcount
def _select_greedily(
    covers: _CoverSets,
    set_sizes: np.ndarray,
    covering_counts: np.ndarray,
    queues: np.ndarray,
    representative: np.ndarray,
) -> None:
    """Greedy set cover: select the patterns that no other covers, then repeatedly the one with the highest gain."""
    # Lazy evaluation with a bucket queue: a gain only decreases, so each pattern is filed under its last known gain.
    heads, next_in_queue = queues[0], queues[1]
    mandatory_queue = len(set_sizes) + 1
    for pattern in range(len(set_sizes) - 1, -1, -1):
        queue = mandatory_queue if covering_counts[pattern] == 1 else set_sizes[pattern]
        next_in_queue[pattern], heads[queue] = heads[queue], pattern
    uncovered_count = len(set_sizes)
    for queue in range(mandatory_queue, 0, -1):
        while uncovered_count and heads[queue] >= 0:
            pattern = int64(heads[queue])
            heads[queue] = next_in_queue[pattern]
            covered, gain = _get_cover_set(covers, pattern), 0
            for other in covered:
                gain += representative[other] < 0
            if queue in (mandatory_queue, gain):
                uncovered_count -= gain
                for other in covered:
                    if representative[other] < 0:
                        representative[other] = pattern
            else:
                next_in_queue[pattern], heads[gain] = heads[gain], pattern
