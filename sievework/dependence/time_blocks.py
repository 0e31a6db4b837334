"""Cuts autocorrelated rows into blocks of time, so long that one random row of each is nearly independent."""

import math
import re
from typing import NamedTuple

import numpy as np

from sievework.dependence.series import SampleSeries
from sievework.utils.column_names import normalize_name
from sievework.utils.hashing import hash_integers

TIME_NAME = re.compile(r"(.* )?(timestamp|datetime|date|epoch|ts|(unix|event) time|time ?(step|index))|t")
BIRTH_NAME = re.compile(r".*(birth|born|\bdob\b).*")
CALENDAR_NAME = re.compile(r".*\b(year|yr|quarter|season|month|mnth|week|weekday|day|hour|hr|date|time)\b.*")

MIN_DISTINCT_TIMES = 20  # with fewer, a date is a category of batches
MIN_ROWS = 40
MIN_BLOCKS = 8
MIN_Z_SCORE = 4
MAX_VARIANCE_INFLATION = 0.2  # of a test statistic on one row of each block, above that of independent rows
TREND_DEGREE = 3
BLOCK_GROWTH = 1.1


class TimeBlocks(NamedTuple):
    edges: tuple[float, ...]
    is_too_short: bool  # the series has fewer than MIN_BLOCKS independent stretches


def is_time_column(name: str, is_date: bool) -> bool:
    """Whether a column of dates or numbers orders the rows in time. A date of birth is an attribute."""
    words = normalize_name(name)
    return not BIRTH_NAME.fullmatch(words) if is_date else TIME_NAME.fullmatch(words) is not None


def plan_time_blocks(name: str, times: np.ndarray, series: SampleSeries, indices: np.ndarray) -> TimeBlocks | None:
    """Blocks for the sample's rows at `indices`, or None if those are not autocorrelated in the order of `times`."""
    indices = indices[~np.isnan(times[indices])]
    if len(indices) < MIN_ROWS:
        return None
    # Ties are shuffled, because a file may be sorted by class within each day.
    order = indices[np.lexsort((hash_integers(series.sample.row[indices], 0), times[indices]))]
    trend_basis = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, len(order)), TREND_DEGREE)).Q
    # The label may meet a feature that never decorrelates, such as the date. Two features meet each other.
    label_length = max((_find_block_length(y[order], trend_basis, 1) for y in series.label_series), default=1)
    feature_lengths = sorted(
        _find_block_length(values[order], trend_basis, 2)
        for feature_name, values in series.feature_series.items()
        if feature_name != name and not CALENDAR_NAME.fullmatch(normalize_name(feature_name))
    )
    majority_length = feature_lengths[(len(feature_lengths) - 1) // 2] if len(feature_lengths) > 1 else 1
    if (length := max(label_length, majority_length)) == 1:
        return None
    block_count = max(len(order) // length, MIN_BLOCKS)
    edges = np.unique(times[order[np.arange(block_count) * len(order) // block_count]])[1:]
    return TimeBlocks(tuple(edges.tolist()), label_length > len(order) / MIN_BLOCKS) if len(edges) else None


def _find_block_length(values: np.ndarray, trend_basis: np.ndarray, exponent: int) -> int:
    """The fewest rows per block for which 2 Σ r(k)^exponent is at most MAX_VARIANCE_INFLATION.

    r(k) is the correlation of random rows from blocks k apart, and the sum is Bartlett's variance inflation. A smooth
    trend alone is an effect of time, and gives 1.
    """
    if not _is_autocorrelated(_compute_autocorrelation(values, trend_basis)):
        return 1
    # A flexible trend would absorb part of a slow process, so the length is estimated around a straight line.
    autocorrelation = _truncate_noise(_compute_autocorrelation(values, trend_basis[:, :2]))
    # Each of the line's two coefficients removes about (1 + 2 Σ autocorrelation) / rows of the variance.
    bias = min(2 * (2 * autocorrelation.sum() - 1) / len(values), 1)
    autocorrelation, length = bias + (1 - bias) * autocorrelation, 1
    while 2 * np.sum(_correlate_blocks(autocorrelation, length) ** exponent) > MAX_VARIANCE_INFLATION:
        length = math.ceil(length * BLOCK_GROWTH)
    return length


def _compute_autocorrelation(values: np.ndarray, trend_basis: np.ndarray) -> np.ndarray:
    """Of the residuals from the trend, at the lags 0 to len(values) - 1, relative to the variance of `values`."""
    residuals = values - trend_basis @ (values @ trend_basis)
    spectrum = np.fft.rfft(residuals, 1 << (2 * len(values)).bit_length())
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[: len(values)] / (len(values) * values.var() or 1)


def _is_autocorrelated(autocorrelation: np.ndarray) -> bool:
    """Tests the sum over the first 1, 2, 4, … lags, which also finds weak correlation of long range."""
    row_count = len(autocorrelation)
    lag_counts = 2 ** np.arange((row_count // 16).bit_length())
    z_scores = np.cumsum(autocorrelation[1:])[lag_counts - 1] * np.sqrt(row_count / lag_counts)
    return bool((z_scores > MIN_Z_SCORE).any())


def _truncate_noise(autocorrelation: np.ndarray) -> np.ndarray:
    """Cut at the first lag k at which the sum over the lags k to 2k is not positive."""
    sums = np.cumsum(autocorrelation)
    lags = np.arange(2, len(sums) // 2)
    return autocorrelation[: lags[np.append(sums[2 * lags[:-1]] <= sums[lags[:-1] - 1], True).argmax()]]


def _correlate_blocks(autocorrelation: np.ndarray, length: int) -> np.ndarray:
    """The mean correlation between the rows of two blocks that are 1, 2, … blocks apart."""
    distances, offsets = np.divmod(np.arange(len(autocorrelation)), length)
    weights = offsets / length
    size = distances[-1] + 2
    sums = np.bincount(distances, autocorrelation * (1 - weights), size)
    sums += np.bincount(distances + 1, autocorrelation * weights, size)
    return np.maximum(sums[1:], 0) / length
