"""Bin features into the small integer codes that trees split on. Binning never reads the label."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sievework.cleaning.features import OTHER
from sievework.dataset import Feature
from sievework.trees.code_tables import look_up_codes
from sievework.utils.binning import compute_split_thresholds, sort_numbers

MAX_FLOAT = sys.float_info.max


@dataclass(frozen=True)
class NumericColumn:
    """A binned numeric feature. A value's code is the number of thresholds below it."""

    feature_index: int  # in `Schema.features`
    feature: Feature
    thresholds: np.ndarray
    missing_value: float  # ±infinity, in a bin of its own; or the median, if the data had no missing value

    @property
    def code_count(self) -> int:
        return len(self.thresholds) + 1


@dataclass(frozen=True)
class CategoricalColumn:
    feature_index: int
    feature: Feature
    codes: np.ndarray  # of each state, then of a missing value, then of an unseen value
    is_pooled: bool  # whether rare states share a code because there are more states than bins

    @cached_property
    def code_count(self) -> int:
        return int(self.codes.max()) + 1


type BinnedColumn = NumericColumn | CategoricalColumn


def create_columns(feature_index: int, feature: Feature, sample: np.ndarray, max_bins: int) -> list[BinnedColumn]:
    if feature.kind == "number":
        return _create_numeric_columns(feature_index, feature, sample, max_bins)
    return [_create_categorical_column(feature_index, feature, sample, max_bins)]


class ColumnEncoder:
    def __init__(self, columns: Sequence[BinnedColumn]) -> None:
        self.code_type = np.min_scalar_type(max(column.code_count for column in columns) - 1)
        tables = [column.thresholds if isinstance(column, NumericColumn) else column.codes for column in columns]
        self._tables = np.full((len(columns), 1 << max(map(len, tables)).bit_length()), np.inf)
        for padded, table in zip(self._tables, tables, strict=True):
            padded[: len(table)] = table
        self._feature_indices = np.array([column.feature_index for column in columns])
        self._is_numeric = np.array([isinstance(column, NumericColumn) for column in columns])
        self._max_values = np.array(
            [len(column.feature.states) - 1 if column.feature.rare_categories else np.inf for column in columns]
        )
        self._missing_values = np.array(
            [
                column.missing_value if isinstance(column, NumericColumn) else len(column.feature.states)
                for column in columns
            ],
            np.float64,
        )

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The codes (rows, columns) of `values` (rows, features)."""
        codes = np.empty((len(values), len(self._tables)), self.code_type)
        if (is_capped := np.isfinite(self._max_values)).any():  # rare categories share the last state
            values = values.copy()
            indices = self._feature_indices[is_capped]
            values[:, indices] = np.minimum(values[:, indices], self._max_values[is_capped])
        look_up_codes(values, self._feature_indices, self._is_numeric, self._tables, self._missing_values, codes)
        return codes


def _create_numeric_columns(
    feature_index: int, feature: Feature, sample: np.ndarray, max_bins: int
) -> list[BinnedColumn]:
    """A feature with missing values gives two columns, so that a split can send them to either side."""
    values = sort_numbers(sample)
    thresholds = compute_split_thresholds(values, max_bins - (feature.missing > 0), feature.unit is not None)
    if not feature.missing:
        return [NumericColumn(feature_index, feature, thresholds, feature.fill)]
    return [
        NumericColumn(feature_index, feature, np.append(-MAX_FLOAT, thresholds), -math.inf),
        NumericColumn(feature_index, feature, np.append(thresholds, MAX_FLOAT), math.inf),
    ]


def _create_categorical_column(
    feature_index: int, feature: Feature, sample: np.ndarray, max_bins: int
) -> CategoricalColumn:
    codes = np.arange(max(feature.state_count, 1))
    if is_pooled := len(codes) > max_bins:
        states = feature.to_states(sample).astype(np.intp)
        counts = np.bincount(states, minlength=len(codes))
        most_frequent = np.sort(np.argsort(-counts, kind="stable")[: max_bins - 1])
        codes = np.full(len(codes), max_bins - 1)
        codes[most_frequent] = np.arange(max_bins - 1)
    known, missing = codes[: len(feature.states)], codes[-1 if feature.missing else int(feature.fill)]
    rare = known[-1] if feature.states[-1:] == (OTHER,) else missing
    return CategoricalColumn(
        feature_index, feature, np.append(known, [missing, max_bins - 1 if is_pooled else rare]), is_pooled
    )
