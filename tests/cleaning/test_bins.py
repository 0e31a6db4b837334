import re

import numpy as np
import pytest

from sievework.cleaning.api import prepare
from sievework.settings.cleaning import CleaningSettings


def build_feature(values, **settings):
    return prepare(np.array(values, float)[:, None], settings=CleaningSettings.parse(**settings)).schema.features[0]


def is_in_named_bin(name, value):
    """Parse the interval in `name` and test whether it contains `value`."""
    if not (interval := re.fullmatch(r"([\[(])(.+), (.+)([\])])", name)):
        return value == float(name)
    lower, upper = float(interval[2]), float(interval[3])
    return (value >= lower if interval[1] == "[" else value > lower) and (
        value <= upper if interval[4] == "]" else value < upper
    )


def generate_column(rng):
    size = rng.integers(2, 600)
    values = rng.choice([rng.normal(size=size), rng.exponential(size=size), rng.integers(-9, 30, size)])
    values = (values * 10.0 ** rng.integers(-4, 12)).round(rng.choice([0, 2, 15]))
    for _ in range(rng.integers(3)):
        values[rng.random(size) < rng.random() * 0.8] = rng.choice([0, rng.choice(values)])
    return np.append(values, values.max() + 1)


@pytest.mark.parametrize("seed", range(6))
def test_each_value_is_in_exactly_one_named_bin_and_no_bin_is_empty(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        values = generate_column(rng)
        feature = build_feature(values, bins=int(rng.integers(2, 12)))
        states = np.searchsorted(feature.edges, values, "right")
        assert set(states) == set(range(len(feature.states)))
        for value, state in set(zip(values, states, strict=True)):
            assert [index for index, name in enumerate(feature.states) if is_in_named_bin(name, value)] == [state]


def test_bins_are_near_the_quantiles_and_have_round_edges():
    values = np.random.default_rng(0).normal(size=10_000)
    feature = build_feature(values)
    assert np.bincount(np.searchsorted(feature.edges, values, "right")) == pytest.approx([2500] * 4, abs=101)
    assert all(edge == round(edge, 2) for edge in feature.edges)
    assert feature.fill == np.median(values)


def test_a_mostly_zero_column_has_a_bin_for_zero():
    assert build_feature([0] * 180 + [step / 10 for step in range(1, 21)]).states == ("0", "(0, 1.1)", "[1.1, 2]")


def test_few_distinct_values_are_not_binned():
    assert build_feature([1, 2.5, 7, 7, np.nan]).states == ("1", "2.5", "7")


def test_edges_and_bin_count_can_be_overridden():
    assert build_feature(range(100), columns={"x1": {"edges": [18, 65, 200]}}).states == (
        "[0, 18)",
        "[18, 65)",
        "[65, 99]",
    )
    assert build_feature(range(8), columns={"x1": {"bins": 2}}).states == ("[0, 4)", "[4, 7]")
