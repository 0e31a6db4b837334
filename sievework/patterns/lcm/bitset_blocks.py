"""The tidsets of one search node, as a block of records of `stride` integers each.

A record is a rank, a support and the words of a tidset. The first record of a block has a shift for each word
instead: the bits of that word count 2^shift transactions each, so a row of weight 5 can be one bit at shift 0 and one
at shift 2. The other records are the node's active items in ascending rank.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.bits import popcount
from sievework.kernels.intrinsics import int64
from sievework.kernels.jit import njit_inline, njit_no_refcount
from sievework.patterns.data.reduced_transactions import ReducedTransactions, get_row_ranks

RANK, SUPPORT, HEADER = range(3)  # offsets in a record; the words follow the header


class BlockLayout(NamedTuple):
    shift_bits: int  # bit s is set if some words have the shift s
    digit_mask: int  # a row has `weight >> shift & digit_mask` bits at each shift
    stride: int


@njit_no_refcount
def plan_block(weights: np.ndarray, occurrences: np.ndarray) -> BlockLayout:
    """Each shift needs words of its own, so small weights take fewer words as one bit for each transaction."""
    support = shift_bits = 0
    for row in occurrences:
        support += weights[row]
        shift_bits |= weights[row]
    unary_words, binary_words = (support + 63) >> 6, 0
    for shift in range(63):
        if shift_bits >> shift & 1:
            bit_count = 0
            for row in occurrences:
                bit_count += weights[row] >> shift & 1
            binary_words += (bit_count + 63) >> 6
    if unary_words <= binary_words:
        return BlockLayout(int64(1), int64(-1), HEADER + unary_words)
    return BlockLayout(shift_bits, int64(1), HEADER + binary_words)


@njit_no_refcount
def load_tidsets(
    rows: ReducedTransactions,
    occurrences: np.ndarray,
    active: np.ndarray,
    layout: BlockLayout,
    record_of_rank: np.ndarray,
    records: np.ndarray,
) -> None:
    """Write the block of the items `active` at the start of `records`. `record_of_rank` is zero before and after."""
    shift_bits, digit_mask, stride = layout
    records[: (len(active) + 1) * stride] = 0
    for index, rank in enumerate(active):
        record_of_rank[rank] = (index + 1) * stride
    position = 64 * HEADER
    for shift in range(63):
        if shift_bits >> shift & 1:
            first_word = position >> 6
            for row in occurrences:
                for _ in range(rows.weights[row] >> shift & digit_mask):
                    word, bit = position >> 6, 1 << (position & 63)
                    for rank in get_row_ranks(rows, row):  # an inactive rank writes to the record of the shifts
                        records[np.uint64(record_of_rank[np.uint32(rank)] + word)] |= bit
                    position += 1
            position = (position + 63) & -64
            records[first_word : position >> 6] = shift
    for rank in active:
        record, record_of_rank[rank] = record_of_rank[rank], 0
        records[record + RANK] = rank
        for word in range(HEADER, stride):
            records[record + SUPPORT] += popcount(records[record + word]) << records[word]


@njit_inline
def load_word_tidsets(active: np.ndarray, tidset_of_rank: np.ndarray, records: np.ndarray) -> int:
    """As `load_tidsets`, from tidsets of one word. Return the stride."""
    stride, records[HEADER] = HEADER + 1, 0
    for index, rank in enumerate(active):
        record, tidset = (index + 1) * stride, tidset_of_rank[rank]
        records[record + RANK], records[record + SUPPORT], records[record + HEADER] = rank, popcount(tidset), tidset
    return stride


@njit_no_refcount
def compact_block(records: np.ndarray, core: int, start: int, end: int, stride: int) -> tuple[int, int]:
    """Copy a block to `end` with only the bits of `core`, if that halves its words. Return its start and stride."""
    bit_count, shift = 0, -1
    for word in range(HEADER, stride):
        if records[start + word] != shift:
            bit_count, shift = (bit_count + 63) & -64, records[start + word]
        bit_count += popcount(records[core + word])
    word_count = (bit_count + 63) >> 6
    if 2 * word_count > stride - HEADER:
        return start, stride
    new_stride, record_count = HEADER + word_count, (end - start) // stride
    records[end : end + record_count * new_stride + 1] = 0
    position, shift = 0, -1
    for word in range(HEADER, stride):
        mask = np.uint64(records[core + word])
        if not mask:
            continue
        if records[start + word] != shift:
            position, shift = (position + 63) & -64, records[start + word]
        moves, offset = _compute_moves(mask), position & 63
        source, target = start + stride + word, end + HEADER + (position >> 6)
        position += int64(popcount(mask))
        records[target] = records[end + HEADER + ((position - 1) >> 6)] = shift
        for _ in range(1, record_count):
            target += new_stride
            bits = _compress_bits(np.uint64(records[np.uint64(source)]), moves)
            records[np.uint64(target)] |= int64(bits << offset)
            # The bits that overflow into the next word; none after a record's last word.
            records[np.uint64(target + 1)] |= int64(bits >> 1 >> (63 - offset))
            source += stride
    for index in range(1, record_count):
        for field in range(HEADER):
            records[end + index * new_stride + field] = records[start + index * stride + field]
    return end, new_stride


@njit_inline
def _compute_moves(mask: np.uint64) -> tuple[np.uint64, ...]:
    """The bits that move right by 1, 2, 4, 8, 16 and 32 when the bits of `mask` are packed (parallel bit extract)."""
    gaps = ~mask << 1
    by_1, mask, gaps = _compute_move(mask, gaps, 1)
    by_2, mask, gaps = _compute_move(mask, gaps, 2)
    by_4, mask, gaps = _compute_move(mask, gaps, 4)
    by_8, mask, gaps = _compute_move(mask, gaps, 8)
    by_16, mask, gaps = _compute_move(mask, gaps, 16)
    return by_1, by_2, by_4, by_8, by_16, _compute_move(mask, gaps, 32)[0]


@njit_no_refcount
def _compute_move(mask: np.uint64, gaps: np.uint64, distance: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    parity = gaps  # of the gaps below each bit
    for step in range(6):
        parity ^= parity << (1 << step)
    moved = parity & mask
    return moved, mask ^ moved | moved >> distance, gaps & ~parity


@njit_inline
def _compress_bits(bits: np.uint64, moves: tuple[np.uint64, ...]) -> np.uint64:
    for step in range(6):
        moved = bits & moves[step]
        bits = bits ^ moved | moved >> (1 << step)
    return bits
