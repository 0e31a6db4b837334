"""The strata of the columns in `significance.adjust_for`. The label is not read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sievework.errors import InputError
from sievework.utils.binning import find_point_masses, sort_numbers
from sievework.utils.formatting import format_names

# A wide bin of a numeric column leaves confounding inside it. Strata of m rows cost only 1/m of the information.
ROWS_PER_STRATUM = 6
MAX_BINNED_STRATA = 4096
MAX_STRATA = 20_000

type ColumnGetter = Callable[[int], np.ndarray]  # a column's floats by its index, NaN where missing


@dataclass(frozen=True)
class Stratification:
    columns: tuple[int, ...]
    edges: tuple[np.ndarray, ...]  # for each column; the last edge is NaN, so missing values have their own bin
    keys: tuple[np.ndarray, ...]  # for each column, the sample's combinations of its bin and the earlier columns' bins
    min_bin_count: int | None  # the coarsest binning of a numeric column; None if every value has its own bin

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


def build_stratification(get_column: ColumnGetter, row_count: int, is_numeric: dict[int, bool]) -> Stratification:
    """Stratify a sample of `row_count` rows by the columns that are the keys of `is_numeric`."""
    values = {column: get_column(column) for column in is_numeric}
    levels = {column: np.unique(values[column][~np.isnan(values[column])]) for column in values}
    # Columns with few values come first, and the others share what is left of the budget.
    columns = sorted(values, key=lambda column: (is_numeric[column], len(levels[column]), column))
    budget = min(row_count / ROWS_PER_STRATUM, MAX_BINNED_STRATA)
    strata, stratum_count = np.zeros(row_count, np.int64), 1
    all_edges, all_keys, bin_counts = [], [], []
    for index, column in enumerate(columns):
        bin_count = max(int((budget / stratum_count) ** (1 / (len(columns) - index))), 2)
        edges = levels[column][1:]
        if is_numeric[column] and len(levels[column]) > bin_count:
            edges = _compute_edges(sort_numbers(values[column]), bin_count)
            bin_counts.append(len(edges) + 1)
        all_edges.append(np.append(edges, np.nan))
        keys, strata = np.unique(_extend_keys(strata, values[column], all_edges[-1]), return_inverse=True)
        all_keys.append(keys)
        stratum_count = len(keys)
    if stratum_count > MAX_STRATA:
        raise InputError(
            f"significance.adjust_for gives {stratum_count:,} strata, and the limit is {MAX_STRATA:,}. "
            "Name fewer columns."
        )
    return Stratification(tuple(columns), tuple(all_edges), tuple(all_keys), min(bin_counts, default=None))


def _compute_edges(sorted_values: np.ndarray, bin_count: int) -> np.ndarray:
    """A bin for each point mass, and quantiles of the other rows."""
    bounds = np.array(find_point_masses(sorted_values, bin_count), np.int64).ravel()
    others = np.concatenate(np.split(sorted_values, bounds)[::2])
    quantiles = others[np.arange(1, bin_count) * len(others) // bin_count]
    return np.union1d(quantiles, sorted_values[bounds[(bounds > 0) & (bounds < len(sorted_values))]])


def _extend_keys(strata: np.ndarray, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return strata * (len(edges) + 1) + edges.searchsorted(values, side="right")
