"""Run a counting program: on the observed labels with scalars, and on a batch of permutations with SIMD counters."""

from typing import Any

import numpy as np

from sievework.kernels.bits import count_trailing_zeros
from sievework.kernels.intrinsics import allocate_aligned, int64, prefetch
from sievework.kernels.jit import njit_inline, njit_no_refcount
from sievework.significance.engine.instructions import (
    LOOKAHEAD,
    ROWS_END,
    SLOT_COUNT,
    SLOTS_END,
    STEPS,
    TARGET,
    CountingProgram,
)
from sievework.significance.engine.simd_counters import (
    COUNT_POSITIONS,
    GROUP_ROWS,
    LANES,
    MAX_PLANE_ROWS,
    WORDS,
    add_bit_rows,
    add_counts,
    add_planes,
    clip_offsets,
    create_planes,
    create_sums,
    store_counts,
    store_range_mask,
)
from sievework.statistics.threshold_tables import (
    BIN_COUNT,
    CENTER_FIRST,
    CENTER_SPAN,
    FIRST,
    OFFSET,
    SIZE,
    BinTables,
)

_PREFETCH_DISTANCE = LOOKAHEAD - 2 * GROUP_ROWS  # in terms; hides memory latency when `bit_rows` exceeds the cache
_BIN_STRIDE = LANES + 16  # a power of two would map all bins of a lane to the same cache sets


def count_class_supports(program: CountingProgram, in_class: np.ndarray) -> np.ndarray:
    """Count the rows of the class that contain each of `program.patterns`."""
    supports = np.empty(program.used[STEPS], np.int64)
    return supports[: _run_scalar(program, in_class, np.empty(program.used[SLOT_COUNT], np.int64), supports)]


def count_null_histogram(
    program: CountingProgram, bit_rows: np.ndarray, tables: BinTables, windows: np.ndarray
) -> np.ndarray:
    """Count patterns by bin and lane. `windows` maps each of `program.patterns` to its row of `tables.windows`."""
    histogram = np.zeros(BIN_COUNT * _BIN_STRIDE, np.uint32)
    _bin_supports(program, bit_rows, tables, windows, _allocate_slots(program), np.empty(WORDS, np.uint64), histogram)
    return histogram.reshape(BIN_COUNT, _BIN_STRIDE)[:, COUNT_POSITIONS]


def count_permuted_supports(program: CountingProgram, bit_rows: np.ndarray) -> np.ndarray:
    """Return one count row for each of `program.patterns`."""
    supports = np.empty((len(program.patterns), LANES), np.uint16)
    _store_supports(program, bit_rows, _allocate_slots(program), supports)
    return supports


def _allocate_slots(program: CountingProgram) -> np.ndarray:
    """Count row 0 receives each pattern's table positions; the program's slot k is count row k + 1."""
    return allocate_aligned((program.used[SLOT_COUNT] + 1) * LANES, np.uint16)


@njit_no_refcount
def _run_scalar(program: CountingProgram, in_class: np.ndarray, slots: np.ndarray, supports: np.ndarray) -> int:
    rows_end = slots_end = output_count = 0
    for step in range(program.used[STEPS]):
        total = 0
        for term in range(rows_end, program.steps[step, ROWS_END]):
            total += in_class[program.rows[term]]
        for term in range(slots_end, program.steps[step, SLOTS_END]):
            total += slots[program.slots[term]]
        rows_end, slots_end = program.steps[step, ROWS_END], program.steps[step, SLOTS_END]
        if program.steps[step, TARGET] < 0:
            slots[~program.steps[step, TARGET]] = total
        else:
            supports[output_count] = total
            output_count += 1
    return output_count


@njit_inline
def _run_step(program: CountingProgram, step: int, bit_rows: np.ndarray, slots: np.ndarray) -> Any:
    """Return the step's sums, and store them if its target is a slot."""
    sums, rows_end = create_sums(), int64(program.steps[step, ROWS_END])
    term = int64(program.steps[step - 1, ROWS_END]) if step else 0
    while term < rows_end:
        planes, stop = create_planes(), min(term + MAX_PLANE_ROWS, rows_end)
        while term + GROUP_ROWS < stop:
            _prefetch_group(program, bit_rows, term)
            planes = add_bit_rows(planes, bit_rows, program.rows, term, GROUP_ROWS)
            term += GROUP_ROWS
        _prefetch_group(program, bit_rows, term)
        sums, term = add_planes(sums, add_bit_rows(planes, bit_rows, program.rows, term, stop - term)), stop
    for term in range(program.steps[step - 1, SLOTS_END] if step else 0, program.steps[step, SLOTS_END]):
        sums = add_counts(sums, slots, program.slots[np.uint64(term)] + 1)
    if program.steps[step, TARGET] < 0:
        store_counts(sums, slots, -program.steps[step, TARGET])
    return sums


@njit_inline
def _prefetch_group(program: CountingProgram, bit_rows: np.ndarray, term: int) -> None:
    for position in range(GROUP_ROWS):
        prefetch(bit_rows, WORDS * int64(program.rows[np.uint64(term + _PREFETCH_DISTANCE + position)]))


@njit_no_refcount
def _store_supports(program: CountingProgram, bit_rows: np.ndarray, slots: np.ndarray, supports: np.ndarray) -> None:
    output_count = 0
    for step in range(program.used[STEPS]):
        sums = _run_step(program, step, bit_rows, slots)
        if program.steps[step, TARGET] >= 0:
            store_counts(sums, supports, output_count)
            output_count += 1


@njit_no_refcount
def _bin_supports(
    program: CountingProgram,
    bit_rows: np.ndarray,
    tables: BinTables,
    windows: np.ndarray,
    slots: np.ndarray,
    tail_mask: np.ndarray,
    histogram: np.ndarray,
) -> None:
    output_count = 0
    for step in range(program.used[STEPS]):
        sums = _run_step(program, step, bit_rows, slots)
        if program.steps[step, TARGET] < 0:
            continue
        window = windows[output_count]
        output_count += 1
        bins = tables.bins[tables.windows[window, OFFSET] :]
        store_counts(clip_offsets(sums, tables.windows[window, FIRST], tables.windows[window, SIZE]), slots, 0)
        store_range_mask(sums, tail_mask, 0, tables.windows[window, CENTER_FIRST], tables.windows[window, CENTER_SPAN])
        for word in range(WORDS):
            lane_bits, positions, counts = tail_mask[word], slots[64 * word :], histogram[64 * word :]
            while lane_bits:
                lane = count_trailing_zeros(lane_bits)
                lane_bits &= lane_bits - np.uint64(1)
                counts[np.uint64(bins[positions[lane]]) * np.uint64(_BIN_STRIDE) + lane] += 1
