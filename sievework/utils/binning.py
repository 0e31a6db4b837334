"""Equal-frequency bins whose bounds have few significant digits: edges for cleaning, and thresholds for trees."""

import math
from collections.abc import Callable

import numpy as np

ROWS_PER_REASSIGNED_ROW = 200  # rounding an edge may move 1 row in 200 to the adjacent bin


def compute_quantile_edges(sorted_values: np.ndarray, bin_count: int, is_integer: bool) -> list[float]:
    """Ascending edges of about `bin_count` non-empty bins of similar size. Bin k is [edges[k - 1], edges[k]).

    `sorted_values` is non-empty and has no NaN. A point mass, such as the zero of a sparse column, gets a separate
    bin. The other bins are divided among the remaining segments.
    """
    row_count = len(sorted_values)
    point_masses = find_point_masses(sorted_values, bin_count)
    bounds = [0, *(rank for point_mass in point_masses for rank in point_mass), row_count]
    segments = [(start, stop) for start, stop in zip(bounds[::2], bounds[1::2], strict=True) if start < stop]
    remaining_row_count = sum(stop - start for start, stop in segments)
    remaining_bin_count = min(
        max(math.ceil(bin_count * remaining_row_count / row_count), 2), bin_count - len(point_masses)
    )

    edge_by_rank = {}  # two edges of the same rank would enclose an empty bin
    for start, stop in segments:
        segment_bin_count = round(remaining_bin_count * (stop - start) / remaining_row_count)
        edge_by_rank.update(_split_segment(sorted_values, start, stop, segment_bin_count))
    for start, stop in point_masses:
        edge_by_rank[start] = float(sorted_values[start])
        edge_by_rank[stop] = get_next_value(edge_by_rank[start], is_integer)
    return [edge_by_rank[rank] for rank in sorted(edge_by_rank) if 0 < rank < row_count]


def compute_split_thresholds(sorted_values: np.ndarray, max_bins: int, is_integer: bool) -> np.ndarray:
    """Ascending thresholds of at most `max_bins` non-empty bins. Bin k is (thresholds[k - 1], thresholds[k]].

    A threshold is near the middle between two adjacent values. Unlike in `compute_quantile_edges`, a point mass counts
    as only one bin's rows, so the other values get all the remaining bins.
    """
    starts = np.flatnonzero(sorted_values[1:] != sorted_values[:-1]) + 1
    if len(starts) >= max_bins:
        counts = np.diff(starts, prepend=0, append=len(sorted_values))
        largest = np.sort(counts)[::-1][:max_bins]
        bin_sizes = (len(sorted_values) - (largest.cumsum() - largest)) / np.arange(max_bins, 0, -1)
        if point_mass_count := int(np.argmax(largest <= bin_sizes)):
            capped_counts = np.minimum(counts, math.ceil(bin_sizes[point_mass_count]))
            sorted_values = sorted_values[np.append(0, starts)].repeat(capped_counts)
        starts = _find_quantile_ranks(sorted_values, 0, len(sorted_values), max_bins)
    pairs = zip(sorted_values[starts - 1].tolist(), sorted_values[starts].tolist(), strict=True)
    return np.array(
        [(low + high) // 2 if is_integer else _round_midpoint(low, high) for low, high in pairs], np.float64
    )


def sort_numbers(numbers: np.ndarray) -> np.ndarray:
    """`numbers` in ascending order, without NaN."""
    numbers = np.sort(numbers)
    return numbers[: numbers.searchsorted(np.nan)]


def select_distinct(sorted_values: np.ndarray) -> np.ndarray:
    return np.append(sorted_values[:1], sorted_values[1:].compress(sorted_values[1:] != sorted_values[:-1]))


def round_to_fewest_digits(value: float, is_acceptable: Callable[[float], bool], default: float) -> float:
    """The rounding of `value` with the fewest significant digits that `is_acceptable`, or `default` if none is."""
    return next(filter(is_acceptable, (float(f"{value:.{digits}g}") for digits in range(1, 18))), default)


def get_next_value(value: float, is_integer: bool) -> float:
    """The smallest integer, or the smallest float, above `value`."""
    return max(value + is_integer, math.nextafter(value, math.inf))


def find_point_masses(sorted_values: np.ndarray, bin_count: int) -> list[tuple[int, int]]:
    """The rank range (start, stop) of each value that is in more than 1 / `bin_count` of the rows."""
    quantiles = sorted_values[np.arange(1, bin_count) * len(sorted_values) // bin_count]
    starts, stops = sorted_values.searchsorted(quantiles), sorted_values.searchsorted(quantiles, "right")
    ranges = zip(starts.tolist(), stops.tolist(), strict=True)
    return sorted({(start, stop) for start, stop in ranges if (stop - start) * bin_count > len(sorted_values)})


def _find_quantile_ranks(sorted_values: np.ndarray, start: int, stop: int, bin_count: int) -> np.ndarray:
    """The distinct ranks at which the bins of `sorted_values[start:stop]` after the first start. Ties share a bin."""
    quantiles = sorted_values[start + (stop - start) * np.arange(1, bin_count) // max(bin_count, 1)]
    ranks = sorted_values.searchsorted(quantiles)
    ranks = np.where(ranks == start, sorted_values.searchsorted(quantiles, "right"), ranks)
    return np.unique(ranks[ranks < stop])


def _split_segment(sorted_values: np.ndarray, start: int, stop: int, bin_count: int) -> dict[int, float]:
    """Rounded edges near the quantiles of `sorted_values[start:stop]`, keyed by the number of values below them."""
    tolerance = (stop - start) // (ROWS_PER_REASSIGNED_ROW * max(bin_count // 4, 1))
    edge_by_rank = {}
    for rank in _find_quantile_ranks(sorted_values, start, stop, bin_count).tolist():
        ranks = [rank, max(rank - 1 - tolerance, start), min(rank + tolerance, stop - 1)]
        edge = _round_edge(*map(float, sorted_values[ranks]))
        edge_by_rank[int(sorted_values.searchsorted(edge))] = edge
    return edge_by_rank


def _round_midpoint(low: float, high: float) -> float:
    """Round the midpoint within the middle half of [low, high)."""
    middle, tolerance = low / 2 + high / 2, high / 4 - low / 4
    return round_to_fewest_digits(
        middle, lambda rounded: abs(rounded - middle) <= tolerance and low <= rounded < high, low
    )


def _round_edge(edge: float, lower: float, upper: float) -> float:
    """Round `edge` within (lower, upper], preferring zero."""
    return 0.0 if lower < 0 <= upper else round_to_fewest_digits(edge, lambda rounded: lower < rounded <= upper, edge)
