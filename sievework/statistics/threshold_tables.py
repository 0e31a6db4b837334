"""The grid of p-value thresholds, and lookup tables from a permuted class support to its histogram bin.

A p-value's bin is the index of the first threshold that it does not exceed. P-values above the last threshold are in
the overflow bin, BIN_COUNT. They come from the center of the null distribution, and the kernel skips them.
"""

import math
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit, njit_inline, njit_no_refcount
from sievework.statistics.fisher import TIE_TOLERANCE, TableMargins, compute_mode, fill_pmf_side
from sievework.statistics.stratified import StratifiedMargins, compute_max_radius, convolve_strata

BIN_COUNT = 255
THRESHOLDS = 1.1 ** -np.arange(BIN_COUNT + 14.0, 14.0, -1.0)  # ascending, from 7e-12 to 0.24
LOG_THRESHOLDS = np.log(THRESHOLDS)

# The columns of `BinTables.windows`.
OFFSET, FIRST, SIZE, CENTER_FIRST, CENTER_SPAN = range(5)


class BinTables(NamedTuple):
    """The lookup tables of one class. Row k of `windows` belongs to the k-th distinct null distribution.

    The class support `FIRST + i` has the bin `bins[OFFSET + i]` for i < SIZE. Entry i = SIZE is 0, the bin of all more
    extreme supports. Supports from CENTER_FIRST to `CENTER_FIRST + CENTER_SPAN` are in the overflow bin.
    """

    windows: np.ndarray  # int64 (distributions, 5)
    bins: np.ndarray  # uint8
    expected: np.ndarray  # float64 (BIN_COUNT + 1,): the expected number of patterns per bin under permutation


def find_bins(log_p: np.ndarray) -> np.ndarray:
    return np.searchsorted(LOG_THRESHOLDS, log_p)


def build_bin_tables(row_count: int, class_size: int, counts: np.ndarray, count_frequencies: np.ndarray) -> BinTables:
    fraction = class_size / row_count
    deviations = np.sqrt(counts * (1 - counts / row_count) * fraction * (1 - fraction))
    radii = (10 * deviations).astype(np.int64) + 32  # by Bernstein's inequality, the pmf is negligible beyond
    bins, pmf = np.empty(2 * radii.sum() + 2 * len(counts), np.uint8), np.empty(2 * radii.max(initial=0) + 1)
    tables = BinTables(np.empty((len(counts), 5), np.int64), bins, np.zeros(BIN_COUNT + 1))
    _fill_tables(tables, row_count, class_size, counts, count_frequencies, radii, pmf)
    return tables


@njit
def build_stratified_bin_tables(row_counts: np.ndarray, class_sizes: np.ndarray, counts: np.ndarray) -> BinTables:
    """Build one window for each row of `counts`, which has the shape (patterns, strata)."""
    capacity = offset = 0
    for index in range(len(counts)):
        capacity += 2 * compute_max_radius(counts[index].sum()) + 2
    tables = BinTables(np.empty((len(counts), 5), np.int64), np.empty(capacity, np.uint8), np.zeros(BIN_COUNT + 1))
    for index in range(len(counts)):
        pmf, first, _ = convolve_strata(StratifiedMargins(row_counts, class_sizes, counts[index]), 0.0)
        bins = tables.bins[offset : offset + len(pmf)]
        bins[:] = BIN_COUNT
        center = _assign_tail_bins(pmf, bins, 0, 1), _assign_tail_bins(pmf, bins, len(pmf) - 1, -1)
        offset = _add_window(tables, index, offset, first, pmf, 1.0, center)
    return tables


def count_bins(tables: BinTables, windows: np.ndarray, supports: np.ndarray) -> np.ndarray:
    """Count patterns by bin and permutation. `supports` has the shape (patterns, permutations)."""
    offsets, firsts, sizes = (tables.windows[windows, column, None] for column in (OFFSET, FIRST, SIZE))
    bins = tables.bins[offsets + np.where(supports < firsts, sizes, np.minimum(supports - firsts, sizes))]
    patterns, permutations = np.nonzero(bins < BIN_COUNT)
    histogram = np.zeros((BIN_COUNT, supports.shape[1]), np.uint32)
    np.add.at(histogram, (bins[patterns, permutations], permutations), np.uint32(1))
    return histogram


@njit_no_refcount
def _fill_tables(
    tables: BinTables,
    row_count: int,
    class_size: int,
    counts: np.ndarray,
    count_frequencies: np.ndarray,
    radii: np.ndarray,
    pmf: np.ndarray,
) -> None:
    offset = 0
    for index in range(len(counts)):
        margins = TableMargins(row_count, class_size, counts[index])
        mode, mode_index = compute_mode(margins), radii[index]
        low, mass_below = fill_pmf_side(margins, mode, 1.0, pmf, mode_index, -1)
        high, mass_above = fill_pmf_side(margins, mode, 1.0, pmf, mode_index, 1)
        mass, window_pmf = mass_below + 1.0 + mass_above, pmf[low : high + 1]
        center = _assign_bins(window_pmf, mass, tables.bins[offset:])
        weight = count_frequencies[index] / mass
        offset = _add_window(tables, index, offset, mode - (mode_index - low), window_pmf, weight, center)


@njit_no_refcount
def _add_window(
    tables: BinTables, index: int, offset: int, first: int, pmf: np.ndarray, weight: float, center: tuple[int, int]
) -> int:
    """Complete the window whose bins have been written at `offset`. Return the offset of the next one."""
    for position in range(len(pmf)):
        tables.expected[tables.bins[offset + position]] += pmf[position] * weight
    tables.bins[offset + len(pmf)] = 0
    window = tables.windows[index]
    window[OFFSET], window[FIRST], window[SIZE] = offset, first, len(pmf)
    window[CENTER_FIRST], window[CENTER_SPAN] = first + center[0], center[1] - center[0]
    return offset + len(pmf) + 1


@njit_inline
def _assign_tail_bins(pmf: np.ndarray, bins: np.ndarray, position: int, step: int) -> int:
    """Bin twice the tail probability from `position` inward. Return the first position in the overflow bin."""
    tail, bin_index = pmf[position], 0
    while 2 * tail <= THRESHOLDS[-1]:
        while 2 * tail > THRESHOLDS[bin_index]:
            bin_index += 1
        bins[position] = bin_index
        position += step
        tail += pmf[position]
    return position


@njit_inline
def _assign_bins(pmf: np.ndarray, mass: float, bins: np.ndarray) -> tuple[int, int]:
    """Accumulate the tails inward, the less likely end first and ties together. Return the overflow range."""
    low, high, bin_index, tails = 0, len(pmf) - 1, 0, 0.0
    while low < high:
        limit = min(pmf[low], pmf[high]) * math.exp(TIE_TOLERANCE)
        take_low, take_high = pmf[low] <= limit, pmf[high] <= limit
        tails += take_low * pmf[low] + take_high * pmf[high]
        while bin_index < BIN_COUNT and tails > THRESHOLDS[bin_index] * mass:
            bin_index += 1
        if bin_index == BIN_COUNT:
            break
        bins[low] = bins[high] = bin_index  # an end that is not consumed is overwritten later
        low, high = low + take_low, high - take_high
    bins[low : high + 1] = BIN_COUNT
    return low, high
