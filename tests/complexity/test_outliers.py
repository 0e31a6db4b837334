"""Extreme values do not hide the structure of the other rows."""

import numpy as np
import pytest

from sievework import measure_complexity
from sievework.complexity.measures.outliers import EXPONENT_COUNT, find_outlier_bound


def generate_ratios():
    features = np.random.default_rng(0).random((400, 2))
    return features, np.where(features[:, 0] > 0.5, "high", "low")


@pytest.mark.parametrize(
    "outliers", [[1e4], [2147483647], [-1e308, 1e308], 10.0 ** np.arange(2, 9), [2147483647] * 20], ids=str
)
def test_outliers_of_any_size_leave_the_classes_separable(outliers):
    features, labels = generate_ratios()
    expected = measure_complexity(features, labels).measures
    rows = np.flatnonzero(labels == "high")[: len(outliers)]
    features[rows, 0] = outliers
    result = measure_complexity(features, labels)
    assert result.summary["verdict"] == "separable"
    assert result.summary["auc"] > 0.98
    assert result.measures["n3"] == pytest.approx(expected["n3"], abs=0.07)
    assert "outliers of" in result.summary["notes"][0]


def test_distant_classes_stay_distinct():
    labels = np.repeat([0, 1, 2], [360, 20, 20])
    features = np.random.default_rng(0).normal(1e7 * labels)[:, None]
    assert measure_complexity(features, labels).overlap < 0.05


@pytest.mark.parametrize(
    ("outlier_count", "gap", "expected"), [(2, 10, np.inf), (2, 11, 2), (30, 16, np.inf), (30, 17, 2)]
)
def test_the_bound_is_set_only_beyond_a_gap(outlier_count, gap, expected):
    counts = np.zeros(EXPONENT_COUNT, np.int64)
    counts[[0, 1023, 1023 + gap]] = 500, 100 - outlier_count, outlier_count
    assert find_outlier_bound(counts) == expected
