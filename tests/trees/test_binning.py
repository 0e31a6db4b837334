import sys

import numpy as np
import pytest

from sievework.cleaning.api import prepare
from sievework.dataset import Feature, to_encoded_batch
from sievework.trees.binning import ColumnEncoder, create_columns
from sievework.trees.feature_selection import select_features

NUMBER = Feature(name="x", kind="number", states=("any",))


def encode_column(column, values):
    return ColumnEncoder([column]).encode(values[:, None])[:, 0]


@pytest.mark.parametrize("seed", range(30))
def test_bins_are_never_too_many_nor_empty(seed):
    rng = np.random.default_rng(seed)
    values = np.round(rng.lognormal(size=2_000) * 10.0 ** rng.integers(0, 3)) * (rng.random(2_000) < rng.random())
    bins = int(rng.integers(2, 70))
    (column,) = create_columns(0, NUMBER, values, bins)
    assert min(len(set(values)), bins) // 2 < column.code_count <= bins
    assert set(encode_column(column, values)) == set(range(column.code_count))


def test_a_dominant_value_takes_only_one_bin():
    values = np.append(np.zeros(9_690), np.arange(1, 311))
    (column,) = create_columns(0, NUMBER, values, 32)
    assert np.bincount(encode_column(column, values)).tolist() == [9_690] + [10] * 31


@pytest.mark.parametrize(
    ("low", "high"), [(0.1, 0.1 + 2e-17), (-sys.float_info.max, sys.float_info.max), (0, 5e-324), (1e18, 1e18 + 128)]
)
def test_a_threshold_separates_any_two_numbers(low, high):
    (column,) = create_columns(0, NUMBER, np.array([low, high]), 32)
    assert encode_column(column, np.array([low, high])).tolist() == [0, 1]


def test_thresholds_are_short():
    assert create_columns(0, NUMBER, np.array([0.1, 0.2, 3, 4, 9_871.3]), 32)[0].thresholds.tolist() == [
        0.15,
        2,
        3.5,
        5e3,
    ]


def test_the_rarest_categories_share_the_last_bin():
    feature = Feature(name="x", kind="category", states=tuple("abcde"), missing=3)
    sample = np.array([0, 1, 1, 2, 3, 3, 3, 4, np.nan, np.nan, np.nan])
    (column,) = create_columns(0, feature, sample, 4)
    assert column.is_pooled
    assert encode_column(column, np.array([0, 1, 2, 3, 4, np.nan])).tolist() == [3, 0, 3, 1, 3, 2]


@pytest.mark.parametrize("bins", [2, 31, 32, 33, 256, 1_024])
def test_codes_equal_a_search_of_the_thresholds(bins):
    rng = np.random.default_rng(bins)
    values = np.where(rng.random((3_000, 2)) < 0.1, np.nan, rng.normal(size=(3_000, 2)).round(3))
    columns = [
        *create_columns(1, NUMBER.model_copy(update={"missing": 1}), values[:2_000, 1], bins),
        *create_columns(0, NUMBER, values[:5, 0], bins),
    ]
    for column, codes in zip(columns, ColumnEncoder(columns).encode(values).T, strict=True):
        filled = np.where(np.isnan(values), column.missing_value, values)[:, column.feature_index]
        assert column.code_count <= bins
        assert np.array_equal(codes, column.thresholds.searchsorted(filled))


def test_feature_selection_prefers_weak_signal_to_high_cardinality_noise():
    rng = np.random.default_rng(0)
    label = rng.integers(0, 2, 1_500)
    features = rng.integers(0, 100, (1_500, 40)).astype(str)
    features[:, [7, 31]] = label[:, None] ^ (rng.random((1_500, 2)) < 0.42)
    dataset = prepare(np.char.add("v", features), label)
    batch = to_encoded_batch(dataset.rows, 40)
    assert select_features(dataset.schema, batch.values, batch.label, 2) == [7, 31]
