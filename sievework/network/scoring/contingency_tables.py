"""Contingency tables of a batch of families.

Layout. A family's table is flat: the child's state varies fastest, then the first parent's, and so on. The tables
of a batch are concatenated, and `offsets` gives the start of each.

Rows are counted in blocks. In a block, each state of each variable is a bitset over the rows. A row of weight 5 is
stored twice, in a word of weight 1 and in a word of weight 4, so a count is a sum of shifted popcounts.

Consecutive families usually differ in one variable. The rows are split once by the shared variables; each family
then needs only the split by its one extra variable. A long run of large families is read from `indicator_sums` instead.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sievework.kernels.bits import popcount
from sievework.kernels.intrinsics import int64
from sievework.kernels.jit import njit_inline, njit_no_refcount
from sievework.network.graph.families import FAMILY_WIDTH, get_family_size
from sievework.network.scoring.indicator_sums import (
    MAX_SUM_COUNT,
    IndicatorSums,
    StateIndicators,
    fill_indicators,
    sum_indicators,
)

BLOCK_WORDS = 512  # so that a block's bitsets fit in the CPU cache
MAX_BITSET_CELLS = 256  # a larger table is faster to fill row by row
MAX_BITSET_STATES = 32  # a variable with more states has no bitsets
# Approximate costs, in units of one word's intersection and popcount.
_ROW_COUNT_COST = 3  # of one row of one family, without bitsets
_ROW_SUM_COST = 6  # of summing one row's indicators, in addition to _INDICATOR_COST for each
_INDICATOR_COST = 0.07


class BitsetBlock(NamedTuple):
    states: np.ndarray  # (variables, 64 * words) uint16
    weights: np.ndarray  # (64 * words,) int64: a power of two, or 0 for the padding
    shifts: np.ndarray  # (words,) uint64: log2 of the weight of a word's rows
    bitsets: np.ndarray  # (1 + states, words) uint64; the first marks the rows that are not padding
    first_bitset: np.ndarray  # (variables,) the index of the bitset of a variable's first state
    arity: np.ndarray  # (variables,) int64
    indicators: StateIndicators


class SharedSplit(NamedTuple):
    """A block's rows split by the shared variables: as bitsets for small tables, or as cell indices for large ones."""

    variables: np.ndarray  # (FAMILY_WIDTH,)
    masks: np.ndarray  # (MAX_BITSET_CELLS, words): the rows of each non-empty cell
    cells: np.ndarray  # (MAX_BITSET_CELLS,) the cell index of each mask
    totals: np.ndarray  # (MAX_BITSET_CELLS,) the total weight of each mask
    cell_of_row: np.ndarray  # (64 * words,)
    buffer: np.ndarray  # as long as the largest table
    sums: IndicatorSums


def build_blocks(states: np.ndarray, weights: np.ndarray, arity: np.ndarray) -> list[BitsetBlock]:
    """Convert `states` (rows, variables) to blocks, with one bit plane for each bit of the weights."""
    planes = [np.flatnonzero(weights >> bit & 1) for bit in range(int(weights.max(initial=0)).bit_length())]
    if not planes:
        return []
    padded = [np.concatenate([plane, np.full(-len(plane) % 64, -1)]) for plane in planes]
    rows = np.concatenate(padded).reshape(-1, 64)
    shifts = np.repeat(np.arange(len(planes)), [len(plane) // 64 for plane in padded])
    word_ranges = np.array_split(np.arange(len(rows)), -(-len(rows) // BLOCK_WORDS))
    return [_build_block(states, rows[words], shifts[words], arity) for words in word_ranges]


def _build_block(states: np.ndarray, rows: np.ndarray, shifts: np.ndarray, arity: np.ndarray) -> BitsetBlock:
    columns = states.take(rows.ravel(), axis=0).T.astype(np.uint16, order="C")
    weights = ((rows >= 0) << shifts[:, None]).ravel()
    bitset_counts = np.where(arity <= MAX_BITSET_STATES, arity, 0)
    masks = [weights[None] > 0]
    for column, count in zip(columns, bitset_counts, strict=True):
        masks.append(column == np.arange(count, dtype=np.uint16)[:, None])
    bitsets = np.packbits(np.concatenate(masks), axis=1, bitorder="little").view(np.uint64)
    first_bitset = 1 + np.cumsum(bitset_counts) - bitset_counts
    indicators = StateIndicators.allocate(len(weights), arity)
    return BitsetBlock(columns, weights, shifts.astype(np.uint64), bitsets, first_bitset, arity, indicators)


def count_families(blocks: Iterable[BitsetBlock], families: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    tables, buffer = np.zeros(offsets[-1], np.int64), np.empty(np.diff(offsets).max(), np.int64)
    sums = IndicatorSums.allocate()
    for block in blocks:
        word_count = len(block.shifts)
        cells, totals = np.empty((2, MAX_BITSET_CELLS), np.int64)
        masks = np.empty((MAX_BITSET_CELLS, word_count), np.uint64)
        cell_of_row = np.empty(64 * word_count, np.uint32)
        split = SharedSplit(np.empty(FAMILY_WIDTH, np.int64), masks, cells, totals, cell_of_row, buffer, sums)
        _count_block(block, split, families, offsets, tables)
    return tables


@njit_no_refcount
def _count_block(
    block: BitsetBlock, split: SharedSplit, families: np.ndarray, offsets: np.ndarray, tables: np.ndarray
) -> None:
    shared_count, mask_count, has_row_cells = int64(-1), -1, False  # nothing is split yet
    has_sums = False
    for row in range(len(families)):
        size = get_family_size(families, row)
        extra_slot = _find_extra_slot(families, row, split.variables, shared_count)
        if extra_slot < 0:
            extra_slot = _choose_extra_slot(families, row, size)
            shared_count, mask_count, has_row_cells = size - 1, -1, False
            for slot in range(shared_count):
                split.variables[slot] = families[row, slot + (slot >= extra_slot)]
            has_sums = _sum_if_faster(block, split, shared_count, families, row)
        extra, stride, max_arity = families[row, extra_slot], 1, 0
        for slot in range(size):
            arity = block.arity[families[row, slot]]
            stride, max_arity = stride * (arity if slot < extra_slot else 1), max(max_arity, arity)
        table = tables[offsets[row] : offsets[row + 1]]
        if has_sums:
            _read_sums(block, split.sums.totals, extra, stride, table)
        elif max_arity <= MAX_BITSET_STATES and len(table) - len(table) // block.arity[extra] <= MAX_BITSET_CELLS:
            mask_count = _split_bitsets(block, split, shared_count) if mask_count < 0 else mask_count
            _count_bitsets(block, split, mask_count, extra, stride, table)
        else:
            if not has_row_cells:
                _split_rows(block, split, shared_count)
                has_row_cells = True
            _count_rows(block, split, extra, stride, table)


@njit_no_refcount
def _find_extra_slot(families: np.ndarray, row: int, shared: np.ndarray, shared_count: int) -> int:
    """The slot of the family's one variable that is not in `shared`, or -1 if it is not `shared` plus one."""
    if get_family_size(families, row) != shared_count + 1:
        return -1
    extra_slot = 0
    while extra_slot < shared_count and families[row, extra_slot] == shared[extra_slot]:
        extra_slot += 1
    for slot in range(extra_slot, shared_count):
        if families[row, slot + 1] != shared[slot]:
            return -1
    return extra_slot


@njit_inline
def _choose_extra_slot(families: np.ndarray, row: int, size: int) -> int:
    """The first slot that differs from the next family, so that the other variables may be shared with it."""
    next_row = min(row + 1, len(families) - 1)
    slot = 0
    while slot < size - 1 and families[row, slot] == families[next_row, slot]:
        slot += 1
    return slot


@njit_no_refcount
def _sum_if_faster(block: BitsetBlock, split: SharedSplit, shared_count: int, families: np.ndarray, start: int) -> bool:
    """Fill `split.sums`, unless the run of families from `start` that share the split is faster to count one by one."""
    cell_count = 1
    for slot in range(shared_count):
        cell_count *= block.arity[split.variables[slot]]
    row_count = len(block.weights)
    width = block.indicators.width
    if not 0 < cell_count * width <= MAX_SUM_COUNT:
        return False
    separate_cost = 0.0
    for row in range(start, len(families)):
        slot = _find_extra_slot(families, row, split.variables, shared_count)
        if slot < 0:
            break
        separate_cost += row_count * min(cell_count * (block.arity[families[row, slot]] - 1) / 64, _ROW_COUNT_COST)
    weight_count = 1 + int64(block.shifts[-1] - block.shifts[0])
    if separate_cost < row_count * (_ROW_SUM_COST + _INDICATOR_COST * width) + cell_count * width * (1 + weight_count):
        return False
    if not block.indicators.bits[0, 0]:  # the first row is never padding
        fill_indicators(block.indicators, block.states, block.weights)
    _split_rows(block, split, shared_count)
    sum_indicators(block.indicators, block.shifts, split.cell_of_row, cell_count, split.sums)
    return True


@njit_no_refcount
def _read_sums(block: BitsetBlock, totals: np.ndarray, extra: int, stride: int, table: np.ndarray) -> None:
    arity = block.arity[extra]
    column = block.indicators.offsets[extra]
    width = block.indicators.width
    for start in range(0, len(table) // arity, stride):
        for shared_cell in range(start, start + stride):
            cell = shared_cell + start * (arity - 1)
            remaining = totals[shared_cell * width]
            for state in range(arity - 1):
                total = totals[shared_cell * width + column + state]
                table[cell + stride * state] += total
                remaining -= total
            table[cell + stride * (arity - 1)] += remaining


@njit_no_refcount
def _split_bitsets(block: BitsetBlock, split: SharedSplit, shared_count: int) -> int:
    """Split the rows by each shared variable in turn, in place. Return the number of masks."""
    masks, bitsets, word_count = split.masks, block.bitsets, len(block.shifts)
    for word in range(word_count):
        masks[0, word] = bitsets[0, word]
    split.cells[0], split.totals[0] = 0, _weigh_intersection(masks, 0, bitsets, 0, block.shifts)
    mask_count, stride = 1, 1
    for variable in split.variables[:shared_count]:
        for source in range(mask_count):
            remaining = split.totals[source]
            for state in range(block.arity[variable]):
                bitset = block.first_bitset[variable] + state
                total = _weigh_intersection(masks, source, bitsets, bitset, block.shifts)
                if total == 0:
                    continue
                remaining -= total
                target = mask_count if remaining else source  # the last non-empty state reuses the mask
                for word in range(word_count):
                    masks[target, word] = masks[source, word] & bitsets[bitset, word]
                split.cells[target], split.totals[target] = split.cells[source] + stride * state, total
                if remaining == 0:
                    break
                mask_count += 1
        stride *= block.arity[variable]
    return mask_count


@njit_inline
def _count_bitsets(
    block: BitsetBlock, split: SharedSplit, mask_count: int, extra: int, stride: int, table: np.ndarray
) -> None:
    arity, first_bitset = block.arity[extra], block.first_bitset[extra]
    for mask in range(mask_count):
        cell = split.cells[mask] * arity - split.cells[mask] % stride * (arity - 1)
        remaining, state = split.totals[mask], 0
        while remaining and state < arity - 1:
            total = _weigh_intersection(split.masks, mask, block.bitsets, first_bitset + state, block.shifts)
            table[cell + stride * state] += total
            remaining -= total
            state += 1
        table[cell + stride * (arity - 1)] += remaining


@njit_no_refcount
def _split_rows(block: BitsetBlock, split: SharedSplit, shared_count: int) -> None:
    for row in range(len(block.weights)):
        split.cell_of_row[row] = 0
    stride = 1
    for variable in split.variables[:shared_count]:
        for row in range(len(block.weights)):
            split.cell_of_row[row] += np.uint32(stride) * block.states[variable, row]
        stride *= block.arity[variable]


@njit_no_refcount
def _count_rows(block: BitsetBlock, split: SharedSplit, extra: int, stride: int, table: np.ndarray) -> None:
    """Count with `extra` varying slowest, then transpose to the family's variable order and add to `table`."""
    arity = block.arity[extra]
    shared_cell_count, counts = len(table) // arity, split.buffer
    for cell in range(len(table)):
        counts[cell] = 0
    for row in range(len(block.weights)):
        counts[block.states[extra, row] * np.uint32(shared_cell_count) + split.cell_of_row[row]] += block.weights[row]
    cell = 0
    for start in range(0, shared_cell_count, stride):
        for state in range(arity):
            for shared_cell in range(start, start + stride):
                table[cell] += counts[state * shared_cell_count + shared_cell]
                cell += 1


@njit_inline
def _weigh_intersection(masks: np.ndarray, mask: int, bitsets: np.ndarray, bitset: int, shifts: np.ndarray) -> int:
    """The total weight of the rows in both `masks[mask]` and `bitsets[bitset]`."""
    total = np.uint64(0)
    for word in range(len(shifts)):
        total += popcount(masks[mask, word] & bitsets[bitset, word]) << shifts[word]
    return int64(total)
