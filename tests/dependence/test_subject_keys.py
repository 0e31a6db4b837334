"""The rules for subject keys, each from both sides of its threshold."""

import numpy as np
import pyarrow as pa
import pytest

from sievework.dependence.subject_keys import match_key_rule
from tests.dependence import generators
from tests.dependence.trials import clean_frame


def list_words(count):
    return ["word" + "x" * index for index in range(count)]


def list_codes(count):
    return [f"P-{index}" for index in range(count)]


def find_key(name, keys, score):
    features = np.random.default_rng(1).normal(size=(len(keys), 2))
    return clean_frame(generators.build_frame(features, score, **{name: keys})).plan.sampling.key_column


@pytest.mark.parametrize(
    ("rule", "name", "accepted", "rejected"),
    [
        ("subject name", "patient_id", list_words(5), list_words(4)),
        ("identifier name", "store_id", list_words(20), list_words(19)),
        ("identifier name", "device", list_words(20), list_words(19)),
        ("dense range", "k", range(1, 21), range(1, 20)),
        ("dense range", "k", range(1001, 1031), range(1002, 1032)),
        ("dense range", "k", [*range(1, 40), 50], [*range(1, 40), 51]),
        ("long number", "k", range(10_003, 14_000, 70), range(1_003, 5_000, 70)),
        ("long number", "k", range(90_003, 99_999, 70), range(90_003, 100_999, 70)),
        ("long number", "k", range(10_005, 10_110, 5), range(10_010, 10_110, 5)),
        ("code", "k", list_codes(19) + list_words(1), list_codes(18) + list_words(2)),
        ("code", "k", [f"x{index}yz" for index in range(10, 30)], [f"x{index}y" for index in range(10, 30)]),
    ],
)
def test_name_and_shape_thresholds(rule, name, accepted, rejected):
    assert match_key_rule(name, pa.array(accepted)).name == rule
    assert match_key_rule(name, pa.array(rejected)) is None


@pytest.mark.parametrize("name", ["country", "category_id", "age"])
def test_the_name_of_a_category_rules_out_a_key(name):
    assert match_key_rule(name, pa.array(list_codes(100))) is None


@pytest.mark.parametrize(
    ("row_count", "pair_count", "expected"),
    [(50, 5, "patient_id"), (50, 4, None), (400, 20, "patient_id"), (400, 19, None)],
)
def test_a_key_repeats(row_count, pair_count, expected):
    keys = np.arange(row_count) % (row_count - pair_count)
    assert find_key("patient_id", keys, np.random.default_rng(0).normal(size=row_count)) == expected


@pytest.mark.parametrize(
    ("key_count", "size", "variance_share", "expected"),
    [
        (300, 30, 0.22, "store_id"),  # the classes' correlation is about two thirds of the share
        (300, 30, 0.11, None),
        (200, 2, 0.7, "store_id"),
        (25, 2, 0.7, None),  # too few pairs to be significant
    ],
)
def test_an_identifier_needs_a_correlated_label(key_count, size, variance_share, expected):
    rng = np.random.default_rng(0)
    keys = np.arange(key_count).repeat(size)
    levels = rng.normal(0, variance_share**0.5, key_count)
    assert find_key("store_id", keys, rng.normal(levels[keys], (1 - variance_share) ** 0.5)) == expected


@pytest.mark.parametrize(("variance_share", "expected"), [(0.4, "store_id"), (0.22, None)])
def test_correlated_features_also_make_a_key(variance_share, expected):
    rng = np.random.default_rng(0)
    keys = np.arange(300).repeat(10)
    features = rng.normal(rng.normal(0, variance_share**0.5, (300, 2))[keys], (1 - variance_share) ** 0.5)
    frame = generators.build_frame(features, rng.normal(size=3000), store_id=keys)
    assert clean_frame(frame).plan.sampling.key_column == expected


@pytest.mark.parametrize(("adjacent_correlation", "expected"), [(0.3, "k"), (0.8, None)])
def test_adjacent_numbers_are_uncorrelated_in_a_key(adjacent_correlation, expected):
    levels = generators.generate_autoregression(np.random.default_rng(0), 500, 1, adjacent_correlation)[:, 0]
    keys = np.arange(500).repeat(4)
    assert find_key("k", keys, levels[keys]) == expected
