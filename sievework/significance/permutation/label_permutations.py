"""Uniform random permutations of the labels within strata, in batches of LANES.

Rows are assigned to blocks by a hash of the row id and the seed. A permutation first draws the class counts of each
block and stratum from the multivariate hypergeometric distribution, and then shuffles within each. So one block's
labels can be generated without the other blocks' rows.

In the shuffle, each row draws a label without replacement from the labels sorted by class. The indicator of one class
needs only the range of that class among the remaining labels. All classes use the same draws, and so the same
permutations. If one of two classes is rare, only the positions of its rows are drawn.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.intrinsics import allocate_aligned, int64, unsigned_range
from sievework.kernels.jit import njit, njit_inline, njit_no_refcount
from sievework.significance.engine.simd_counters import LANES, WORDS, add_counts, create_sums, store_range_mask
from sievework.statistics.margins import ClassMargins
from sievework.utils.hashing import hash_integers

# The mean size of a block is at most this. Changing either value changes the permutations of larger data sets.
BLOCK_ROWS, BLOCK_ITEMS = 1 << 20, 1 << 24
_MAX_CACHE_BYTES = 140_000_000  # 1,024 permutations of one block
_MIN_RARITY = 8  # drawing a position costs about as much as drawing this many labels in sequence
_GROUP_LANES = 16

# Offsets into a batch's state. Each lane has four xoshiro words and the class's range among the remaining labels.
_A, _B, _C, _D, _CLASS_START, _CLASS_STOP = (field * LANES for field in range(6))


class PermutationOptions(NamedTuple):
    permutations: int
    seed: int

    @property
    def batch_count(self) -> int:
        return -(-self.permutations // LANES)


def count_blocks(row_count: int, occurrence_count: int) -> int:
    """1, or an even number, which more often divides the work equally among the cores."""
    block_count = max(-(-row_count // BLOCK_ROWS), -(-occurrence_count // BLOCK_ITEMS))
    return block_count + block_count % 2 if block_count > 1 else 1


def assign_blocks(row_ids: np.ndarray, block_count: int, seed: int) -> np.ndarray:
    if block_count == 1:
        return np.zeros(len(row_ids), np.int32)
    return (hash_integers(row_ids, seed) % np.uint64(block_count)).astype(np.int32)


def count_block_sizes(blocks: np.ndarray, strata: np.ndarray, block_count: int, stratum_count: int) -> np.ndarray:
    """Return the number of rows by block and stratum."""
    cells = blocks.astype(np.int64) * stratum_count + strata
    return np.bincount(cells, minlength=block_count * stratum_count).reshape(block_count, stratum_count)


class LabelPermuter:
    """Generates the permuted labels of whole blocks. `blocks` and `strata` describe their rows, in source order."""

    def __init__(
        self,
        margins: ClassMargins,
        block_sizes: np.ndarray,
        blocks: np.ndarray,
        strata: np.ndarray,
        options: PermutationOptions,
    ) -> None:
        self._margins, self._block_sizes, self._seed = margins, block_sizes, options.seed
        self._rows = np.lexsort((strata, blocks)) if block_sizes.size > 1 else np.arange(len(blocks))
        self._blocks = np.flatnonzero(np.bincount(blocks)).tolist()
        byte_count = len(margins.tested_classes) * options.batch_count * len(blocks) * LANES // 8
        self._is_cacheable = byte_count <= _MAX_CACHE_BYTES
        self._cache: dict[tuple[int, int], np.ndarray | None] = {}  # None after the first request, often the only one
        self._buffer = self._allocate_bit_rows()

    def permute_indicator(self, label: int, batch: int) -> np.ndarray:
        """Return bit rows: bit k of a row is set if the row has the class `label` in permutation k of `batch`.

        The next call may overwrite them.
        """
        if (bit_rows := self._cache.get((label, batch))) is None:
            should_cache = self._is_cacheable and (label, batch) in self._cache
            bit_rows = self._allocate_bit_rows() if should_cache else self._buffer
            self._cache[label, batch] = bit_rows if should_cache else None
            rows, state = self._rows, allocate_aligned(6 * LANES, np.uint32)
            for block in self._blocks:
                state[:] = np.random.default_rng([self._seed, batch, block]).integers(1, 2**32, len(state), np.uint32)
                sizes, ranges = self._block_sizes[block], self._draw_class_ranges(block, label, batch)
                _draw_block(state, ranges, sizes, rows, self._margins.counts.shape[1] == 2, bit_rows)
                rows = rows[sizes.sum() :]
        return bit_rows

    def _allocate_bit_rows(self) -> np.ndarray:
        return allocate_aligned(len(self._rows) * WORDS, np.uint64).reshape(-1, WORDS)

    def _draw_class_ranges(self, block: int, label: int, batch: int) -> np.ndarray:
        """Return the start and stop of the class among the block's sorted labels, with the shape (strata, 2, LANES).

        The range of blocks is halved until it is `block`. Each split has its own seed, so all tasks agree on it.
        """
        class_counts, ranges = self._margins.counts, np.zeros((self._margins.stratum_count, 2, LANES), np.uint32)
        splits, low, high = [], 0, len(self._block_sizes)
        while high - low > 1:
            middle = (low + high) // 2
            # Unlike `Generator`, `RandomState` samples from populations above a billion.
            random = np.random.RandomState(np.random.PCG64([self._seed, batch, low, high]))
            both, left = (self._block_sizes[low:stop].sum(axis=0)[:, None].repeat(LANES, 1) for stop in (high, middle))
            splits.append((random, block < middle, both, left))
            low, high = (low, middle) if block < middle else (middle, high)
        if not splits:
            ranges[:, 0] = class_counts[:, :label].sum(axis=1, keepdims=True)
            ranges[:, 1] = class_counts[:, : label + 1].sum(axis=1, keepdims=True)
            return ranges
        for stratum_counts in class_counts.T[: label + 1]:
            counts = stratum_counts[:, None].repeat(LANES, 1)
            for random, is_left, unlabeled, unlabeled_left in splits:
                unlabeled -= counts
                left_counts, has_rows = np.zeros_like(counts), unlabeled_left > 0
                left_counts[has_rows] = random.hypergeometric(
                    counts[has_rows], unlabeled[has_rows], unlabeled_left[has_rows]
                )
                unlabeled_left -= left_counts
                counts = left_counts if is_left else counts - left_counts
            ranges[:, 0] = ranges[:, 1]
            ranges[:, 1] += counts.astype(np.uint32)
        return ranges


@njit
def _draw_block(
    state: np.ndarray, ranges: np.ndarray, sizes: np.ndarray, rows: np.ndarray, is_binary: bool, bit_rows: np.ndarray
) -> None:
    """`rows` begins with one block's rows, of which the first `sizes[0]` are in stratum 0, and so on."""
    in_class, counts = np.empty(LANES, np.uint16), np.empty(LANES, np.int64)
    start = 0
    for stratum, size in enumerate(sizes):
        is_inverted = 2 * (ranges[stratum, 1, 0] - ranges[stratum, 0, 0]) > size
        for lane in range(LANES):
            class_start, class_stop = int64(ranges[stratum, 0, lane]), int64(ranges[stratum, 1, lane])
            state[_CLASS_START + lane], state[_CLASS_STOP + lane] = class_start, class_stop
            counts[lane] = size - (class_stop - class_start) if is_inverted else class_stop - class_start
        if is_binary and _MIN_RARITY * counts.max() <= size:
            _draw_positions(state, counts, is_inverted, rows[start : start + size], bit_rows.view(np.uint16))
        else:
            _draw_labels(state, rows[start : start + size], in_class, bit_rows)
        start += size


@njit_no_refcount
def _draw_labels(state: np.ndarray, rows: np.ndarray, in_class: np.ndarray, bit_rows: np.ndarray) -> None:
    for index, row in enumerate(rows):
        for lane in range(LANES):
            position = _generate_position(state, lane, len(rows) - index)
            before_start, before_stop = position < state[_CLASS_START + lane], position < state[_CLASS_STOP + lane]
            state[_CLASS_START + lane] -= before_start
            state[_CLASS_STOP + lane] -= before_stop
            in_class[lane] = before_start != before_stop
        store_range_mask(add_counts(create_sums(), in_class, 0), bit_rows, row, 0, 0)


@njit
def _draw_positions(
    state: np.ndarray, counts: np.ndarray, is_inverted: bool, rows: np.ndarray, lane_groups: np.ndarray
) -> None:
    """Set lane k in `counts[k]` random rows, or in all others if `is_inverted`. A repeated row is drawn again.

    `lane_groups` are the bit rows as uint16. One group of lanes is drawn at a time, so that its bits stay in the cache.
    """
    bits, positions, used = np.empty(len(rows), np.uint16), np.empty(LANES, np.uint32), LANES
    for group in range(LANES // _GROUP_LANES):
        bits[:] = 0
        for lane in range(_GROUP_LANES):
            remaining, lane_bit = counts[group * _GROUP_LANES + lane], 1 << lane
            while remaining:
                if used == LANES:
                    for index in range(LANES):
                        positions[index] = _generate_position(state, index, len(rows))
                    used = 0
                start, used = used, min(used + remaining, LANES)
                for index in unsigned_range(start, used):
                    word = bits[positions[index]]
                    bits[positions[index]] = word | lane_bit
                    remaining -= (word & lane_bit) == 0
        for index, row in enumerate(rows):
            lane_groups[np.uint64(row), group] = bits[index] ^ (0xFFFF * is_inverted)


@njit_inline
def _generate_position(state: np.ndarray, lane: int, size: int) -> np.uint32:
    return np.uint32((np.uint64(_generate_random(state, lane)) * np.uint64(np.uint32(size))) >> np.uint64(32))


@njit_inline
def _generate_random(state: np.ndarray, lane: int) -> np.uint32:
    """Blackman and Vigna's xoshiro128++. It uses only 32-bit shifts and additions, so it vectorizes over the lanes."""
    a, b = state[_A + lane], state[_B + lane]
    c, d = np.uint32(state[_C + lane] ^ a), np.uint32(state[_D + lane] ^ b)
    result = np.uint32(_rotate_left(np.uint32(a + state[_D + lane]), 7) + a)
    state[_A + lane] = a ^ d
    state[_B + lane] = b ^ c
    state[_C + lane] = c ^ np.uint32(b << 9)
    state[_D + lane] = _rotate_left(d, 11)
    return result


@njit_inline
def _rotate_left(word: np.uint32, shift: int) -> np.uint32:
    return np.uint32(np.uint32(word << shift) | np.uint32(word >> (32 - shift)))
