"""The strata of the columns in `significance.adjust_for`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sievework.errors import InputError
from sievework.utils.binning import find_point_masses, sort_numbers
from sievework.utils.formatting import format_names

# A wide bin of a numeric column leaves confounding inside it. Strata of m rows cost only 1/m of the information.
ROWS_PER_STRATUM = 6
MAX_BINNED_STRATA = 4096
MAX_STRATA = 20_000
MIN_GROWTH = 1.2  # of the number of strata; less is not worth another round
MAX_CLASSES = 5  # the largest, which are tested for a trend within the strata
TREND_GROUP_COUNT = 8  # ranges of a column, in each of which the trend may have another sign
MIN_CONFOUNDING = 32  # χ² with that many degrees of freedom, at p = 0.0001

type ColumnGetter = Callable[[int], np.ndarray]  # a column's floats by its index, NaN where missing


@dataclass(frozen=True)
class Stratification:
    columns: tuple[int, ...]
    edges: tuple[np.ndarray, ...]  # for each column; the last edge is NaN, so missing values have their own bin
    keys: tuple[np.ndarray, ...]  # for each column, the sample's combinations of its bin and the earlier columns' bins
    min_bin_count: int | None  # the coarsest binning of a numeric column; None if every value has its own bin
    confounding_columns: tuple[int, ...] = ()  # binned columns with which the label still varies within the strata

    @property
    def stratum_count(self) -> int:
        """Includes a last stratum for the combinations that the sample lacks."""
        return (len(self.keys[-1]) if self.keys else 1) + 1

    def assign_strata(self, get_column: ColumnGetter, row_count: int) -> np.ndarray:
        strata = np.zeros(row_count, np.int64)
        for column, edges, keys in zip(self.columns, self.edges, self.keys, strict=True):
            row_keys = _extend_keys(strata, get_column(column), edges)
            strata = keys.searchsorted(row_keys)
            strata[keys.take(strata, mode="clip") != row_keys] = len(keys)
        return strata


def find_adjusted_columns(adjust_for: Sequence[str], names: Sequence[str], noun: str) -> list[int]:
    """The distinct indices of `adjust_for` in `names`. `noun` is "columns" or "items", for the error message."""
    if unknown := [name for name in adjust_for if name not in names]:
        raise InputError(
            f"significance.adjust_for names {unknown[0]!r}, which is not among the analyzed {noun}: "
            f"{format_names(names)}."
        )
    return sorted(set(map(names.index, adjust_for)))


def build_stratification(get_column: ColumnGetter, labels: np.ndarray, is_numeric: dict[int, bool]) -> Stratification:
    """Stratify a sample by the columns that are the keys of `is_numeric`. Each category is a stratum of its own.

    Numeric columns share a budget of strata. Each round doubles the bins of the one that leaves most confounding.
    """
    values = {column: get_column(column) for column in sorted(is_numeric)}
    sorted_values = {column: sort_numbers(values[column]) for column in values}
    levels = {column: np.unique(sorted_values[column]) for column in values}
    bin_counts = {column: 2 for column in values if is_numeric[column]}
    ranks = {column: sorted_values[column].searchsorted(values[column]) / (len(labels) + 1) for column in bin_counts}
    budget = min(len(labels) / ROWS_PER_STRATUM, MAX_BINNED_STRATA)
    priorities = dict.fromkeys(bin_counts, 0.0)
    while True:
        binned_columns = [column for column in bin_counts if bin_counts[column] < len(levels[column])]
        edges = {column: levels[column][1:] for column in values}
        edges |= {column: _compute_edges(sorted_values[column], bin_counts[column]) for column in binned_columns}
        stratification, strata = _combine_bins(values, edges, len(labels))
        trends = {column: _measure_trend(ranks[column], labels, strata) for column in binned_columns}
        growth = min(budget / max(stratification.stratum_count - 1, 1), 2)
        if not binned_columns or growth < MIN_GROWTH:
            return replace(
                stratification,
                min_bin_count=min((len(edges[column]) + 1 for column in binned_columns), default=None),
                confounding_columns=tuple(column for column, trend in trends.items() if trend > MIN_CONFOUNDING),
            )
        for column, trend in trends.items():  # a trend that has become undetectable is still there
            priorities[column] = max(trend - MIN_CONFOUNDING / 2, priorities[column])
        refined_column = max(binned_columns, key=lambda column: (priorities[column], -bin_counts[column]))
        bin_counts[refined_column] = math.ceil(bin_counts[refined_column] * growth)
        priorities[refined_column] /= growth


def _combine_bins(
    values: dict[int, np.ndarray], edges: dict[int, np.ndarray], row_count: int
) -> tuple[Stratification, np.ndarray]:
    """The combinations of bins that occur, and each row's."""
    strata = np.zeros(row_count, np.int64)
    all_edges = tuple(np.append(edges[column], np.nan) for column in values)
    all_keys = []
    for column_values, column_edges in zip(values.values(), all_edges, strict=True):
        keys, strata = np.unique(_extend_keys(strata, column_values, column_edges), return_inverse=True)
        all_keys.append(keys)
    if all_keys and len(all_keys[-1]) > MAX_STRATA:
        raise InputError(
            f"significance.adjust_for gives {len(all_keys[-1]):,} strata, and the limit is {MAX_STRATA:,}. "
            "Name fewer columns."
        )
    return Stratification(tuple(values), all_edges, tuple(all_keys), None), strata


def _measure_trend(ranks: np.ndarray, labels: np.ndarray, strata: np.ndarray) -> float:
    """χ² for a trend of a class with a column's `ranks` within the strata: confounding that they do not remove."""
    sizes = np.bincount(strata)
    mean_ranks = np.bincount(strata, ranks) / sizes
    groups = (mean_ranks * TREND_GROUP_COUNT).astype(np.intp)
    deviations = (ranks - mean_ranks[strata]).round(12)
    rank_variances = np.bincount(strata, deviations * deviations) / np.maximum(sizes - 1, 1)
    statistics = [0.0]
    for class_index in np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")[:MAX_CLASSES]:
        class_counts = np.bincount(strata, labels == class_index)
        sums = np.bincount(groups[strata], deviations * (labels == class_index))
        variances = np.bincount(groups, rank_variances * class_counts * (1 - class_counts / sizes))
        statistics.append(float(np.sum(np.divide(sums**2, variances, out=np.zeros(len(sums)), where=variances > 0))))
    return max(statistics)


def _compute_edges(sorted_values: np.ndarray, bin_count: int) -> np.ndarray:
    """A bin for each point mass, and quantiles of the other rows, which are denser in the sparse tails."""
    bounds = np.array(find_point_masses(sorted_values, bin_count), np.int64).ravel()
    others = np.concatenate(np.split(sorted_values, bounds)[::2])
    positions = (1 - np.cos(np.pi * np.arange(1, bin_count) / bin_count)) / 2
    quantiles = others[(positions * len(others)).astype(np.intp)]
    return np.union1d(quantiles, sorted_values[bounds[(bounds > 0) & (bounds < len(sorted_values))]])


def _extend_keys(strata: np.ndarray, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return strata * (len(edges) + 1) + edges.searchsorted(values, side="right")
