"""Detects autocorrelation in time, and cuts the rows into blocks that hold most of it.

Only sums over equal times are read, so the order of the rows does not matter.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sievework.dependence.series import SampleSeries
from sievework.utils.column_names import normalize_name

TIME_NAME = re.compile(r"(.* )?(timestamp|datetime|date|epoch|ts|(unix|event) time|time ?(step|index))|t")
BIRTH_NAME = re.compile(r".*(birth|born|\bdob\b).*")
CALENDAR_NAME = re.compile(r".*\b(year|yr|quarter|season|month|mnth|week|weekday|day|hour|hr|date|time)\b.*")
MIN_DISTINCT_TIMES = 20  # with fewer, a date is a category of batches
MIN_ROWS = 40
MIN_BLOCKS = 24  # fewer leave a test too few degrees of freedom; it models the correlation between blocks instead
MAX_SLOTS = 64 * MIN_BLOCKS
MIN_Z_SCORE = 3.5  # of the autocorrelation around a straight line
MIN_RESIDUAL_Z_SCORE = 2  # around a cubic and a step: if nothing is left, the series is an effect of time
TREND_DEGREE = 3
# Longer blocks may raise a sum's variance by this factor. Two features are correlated by the product of their own.
MAX_LABEL_VARIANCE_RATIO = 1.4
MAX_FEATURE_VARIANCE_RATIO = 2.5
_ROUNDING_STEPS = (86_400, 3_600, 60, 1)  # a timestamp's day, hour, minute and second


class TimeSlots(NamedTuple):
    """Observations grouped by time: one slot for each distinct time, or for each of MAX_SLOTS quantiles."""

    indices: np.ndarray  # by observation
    sizes: np.ndarray
    trend_basis: np.ndarray  # orthonormal polynomials, for sums that are divided by the square roots of `sizes`

    @classmethod
    def from_times(cls, times: np.ndarray) -> TimeSlots:
        indices = _cut_at_quantiles(np.sort(times), MAX_SLOTS).searchsorted(times, side="right")
        sizes = np.bincount(indices)
        polynomials = np.polynomial.legendre.legvander(2 * sizes.cumsum() / len(times) - 1, TREND_DEGREE)
        return cls(indices, sizes, np.linalg.qr(polynomials * np.sqrt(sizes)[:, None]).Q)


def is_time_column(name: str, is_date: bool) -> bool:
    """Whether a column of dates or numbers orders the rows in time. A date of birth is an attribute."""
    words = normalize_name(name)
    return not BIRTH_NAME.fullmatch(words) if is_date else TIME_NAME.fullmatch(words) is not None


def plan_time_blocks(
    name: str, times: np.ndarray, series: SampleSeries, subjects: np.ndarray | None
) -> tuple[float, ...]:
    """The times at which blocks start, or none if the sample's rows are not autocorrelated in the order of `times`.

    One autocorrelated feature is enough: it would give false rules and arcs with the date and its calendar features.
    """
    has_time = ~np.isnan(times)
    features = [
        values
        for feature_name, values in series.feature_series.items()
        if feature_name != name and not CALENDAR_NAME.fullmatch(normalize_name(feature_name))
    ]
    max_ratios = [MAX_LABEL_VARIANCE_RATIO] * len(series.label_series) + [MAX_FEATURE_VARIANCE_RATIO] * len(features)
    columns = [values[has_time] for values in (*series.label_series, *features)]
    block_count = np.inf
    for part_times, part_columns in _separate_subjects(times[has_time], columns, subjects, has_time):
        if len(part_times) >= MIN_ROWS and np.ptp(part_times):
            slots = TimeSlots.from_times(part_times)
            block_count = min([block_count, *map(partial(_count_blocks, slots), part_columns, max_ratios, strict=True)])
    if np.isinf(block_count):
        return ()
    ordered_times = np.sort(times[has_time])
    return tuple(_round_edges(_cut_at_quantiles(ordered_times, int(block_count)), ordered_times).tolist())


def _separate_subjects(
    times: np.ndarray, columns: list[np.ndarray], subjects: np.ndarray | None, has_time: np.ndarray
) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """Subjects' means, and the rows' deviations from them: a subject's own level is no autocorrelation."""
    if subjects is None:
        yield times, columns
        return
    indices = np.unique(subjects[has_time], return_inverse=True)[1]
    sizes = np.bincount(indices)
    first_times = np.full(len(sizes), np.inf)
    np.minimum.at(first_times, indices, times)
    means = [np.bincount(indices, values) / sizes for values in columns]
    yield first_times, means
    yield times, [(values - mean[indices]).round(9) for values, mean in zip(columns, means, strict=True)]


def _count_blocks(slots: TimeSlots, values: np.ndarray, max_variance_ratio: float) -> float:
    """The most blocks that leave little correlation between them; infinite if `values` are not autocorrelated."""
    scales = np.sqrt(slots.sizes)
    sums = np.bincount(slots.indices, values) / scales
    deviations = values - (sums / scales)[slots.indices]
    within_squares = np.bincount(slots.indices, deviations * deviations)
    line = slots.trend_basis[:, :2]
    residuals = sums - line @ (sums @ line)
    if _measure_autocorrelation(residuals, within_squares, slots.sizes) <= MIN_Z_SCORE:
        return np.inf
    flexible_trend = np.linalg.qr(np.column_stack([slots.trend_basis, _find_step(sums, slots.sizes) * scales])).Q
    remainders = sums - flexible_trend @ (sums @ flexible_trend)
    if _measure_autocorrelation(remainders, within_squares, slots.sizes) <= MIN_RESIDUAL_Z_SCORE:
        return np.inf
    positions = (slots.sizes.cumsum() - slots.sizes) / len(values)
    block_count, largest_variance = MIN_BLOCKS, 0.0
    while block_count < len(sums):
        coarse, fine = (
            np.square(np.bincount((positions * count).astype(np.intp), residuals * scales)).sum()
            for count in (block_count, 2 * block_count)
        )
        largest_variance = max(largest_variance, coarse)
        if largest_variance > max_variance_ratio * fine:
            break
        block_count *= 2
    return block_count


def _measure_autocorrelation(sums: np.ndarray, within_squares: np.ndarray, sizes: np.ndarray) -> float:
    """The largest z score of the products within a slot, and with the previous 1, 2, 4, … slots.

    Each score is normalized by its own terms, so that a rare class or a heavy tail does not inflate it.
    """
    totals = np.concatenate([[0], sums.cumsum()])
    positions = np.arange(len(sums))
    products = [sums * sums * (sizes > 1) - within_squares / np.maximum(sizes - 1, 1)]
    for lag_count in 2 ** np.arange(max(len(sums) // 8, 1).bit_length()):
        products.append(sums * (totals[:-1] - totals[np.maximum(positions - lag_count, 0)]))
    return max(float(terms.sum() / max(np.linalg.norm(terms), 1e-9)) for terms in products)


def _find_step(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The indicator of the slots after the best single change of the mean."""
    shares = sizes.cumsum()[:-1] / sizes.sum()
    totals = (sums * np.sqrt(sizes)).cumsum()
    gains = np.square(totals[:-1] - shares * totals[-1]) / (shares * (1 - shares))
    return np.arange(len(sums)) > gains.round(9).argmax()


def _cut_at_quantiles(ordered_times: np.ndarray, part_count: int) -> np.ndarray:
    """The first time of each part but the first. Equal times stay together."""
    return np.unique(ordered_times[np.arange(part_count) * len(ordered_times) // part_count])[1:]


def _round_edges(edges: np.ndarray, ordered_times: np.ndarray) -> np.ndarray:
    """Whole days and hours keep a daily cycle out of the blocks' means. No block becomes empty."""
    width = np.median(np.diff(edges, prepend=ordered_times[0])) if len(edges) else 0
    if step := next((step for step in _ROUNDING_STEPS if 2 * step <= width), None):
        edges = np.round(edges / step) * step
    ranks, indices = np.unique(ordered_times.searchsorted(edges), return_index=True)
    return edges[indices[(ranks > 0) & (ranks < len(ordered_times))]]
