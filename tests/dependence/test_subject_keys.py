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


def list_prefixed(letters, numbers):
    return [f"{letter}{number}" for letter in letters for number in numbers]


def get_key(cleaned):
    return next(iter(cleaned.plan.sampling.key_columns), None)


def list_features(cleaned):
    return [feature.name for feature in cleaned.dataset.schema.features]


def find_key(name, keys, score):
    features = np.random.default_rng(1).normal(size=(len(keys), 2))
    return get_key(clean_frame(generators.build_frame(features, score, **{name: keys})))


@pytest.mark.parametrize(
    ("rule", "name", "accepted", "rejected"),
    [
        ("subject id", "patient_id", list_words(5), list_words(4)),
        ("numbered subject", "subject", range(308, 318), range(308, 317)),
        ("numbered subject", "account", list_codes(10), list_words(19)),
        ("other id", "store_id", list_words(20), list_words(19)),
        ("numbered entity", "device", list_codes(20), list_codes(19)),
        ("bare noun", "player", list_words(20), list_words(19)),
        ("bare noun", "device", list_words(20), list_words(19)),
        ("serial number", "k", range(1001, 1031), range(1002, 1032)),
        ("dense or long number", "k", range(1, 21), range(1, 20)),
        ("dense or long number", "k", [*range(1, 40), 50], [*range(1, 40), 51]),
        ("dense or long number", "k", range(10_003, 14_000, 70), range(1_003, 5_000, 70)),
        ("dense or long number", "k", range(90_003, 99_999, 70), range(90_003, 100_999, 70)),
        ("dense or long number", "k", range(10_005, 10_110, 5), range(10_010, 10_110, 5)),
        ("code", "k", list_codes(19) + list_words(1), list_codes(18) + list_words(2)),
        ("code", "k", [f"x{index}yz" for index in range(10, 30)], [f"x{index}y" for index in range(10, 30)]),
    ],
)
def test_name_and_shape_thresholds(rule, name, accepted, rejected):
    assert match_key_rule(name, pa.array(accepted)).name == rule
    assert match_key_rule(name, pa.array(rejected)) is None


@pytest.mark.parametrize(
    ("name", "identifiers", "features"),
    [
        ("k", range(1001, 1031), range(2001, 2031)),
        ("k", range(1_000_003, 1_004_000, 70), range(100_003, 104_000, 70)),
        (
            "k",
            [f"{letter}{index}" for letter in "AB" for index in range(10)],
            [f"{a}{b}" for a in "ABC" for b in range(9)],
        ),
        (
            "k",
            [f"{a}{b}" for a in "ABC" for b in range(1000, 1009)],
            [f"{a}{b}" for a in "ABC" for b in range(100, 109)],
        ),
        ("store", range(5, 25), list_words(20)),
    ],
)
def test_only_identifiers_are_dropped(name, identifiers, features):
    for values, is_identifier in ((identifiers, True), (features, False)):
        frame = generators.generate_subjects(np.random.default_rng(0), len(values))
        frame[name] = np.array(values)[frame.pop("patient_id") - 1001]
        assert match_key_rule(name, pa.array(values)).is_identifier == is_identifier
        assert (name not in list_features(clean_frame(frame))) == is_identifier


@pytest.mark.parametrize(("largest_size", "expected"), [(36, "household"), (37, None)])
def test_a_count_with_a_dominant_value_is_no_key(largest_size, expected):
    keys = np.arange(1, 14).repeat([largest_size, *[9] * 12])
    assert find_key("household", keys, np.random.default_rng(0).normal(size=len(keys))) == expected


def test_a_measurement_with_frequent_extremes_is_no_key():
    rng = np.random.default_rng(0)
    tenure = rng.integers(-8, 78, 7000).clip(1, 72)
    churn_rate = 0.35 - tenure / 250 + 0.35 * (tenure == 1)
    assert find_key("tenure", tenure, (rng.random(7000) < churn_rate).astype(float)) is None


def test_the_type_number_rules_out_a_key():
    frame = generators.generate_subjects(np.random.default_rng(0))
    cleaned = clean_frame(frame, {"cleaning.columns.patient_id.type": "number"})
    assert get_key(cleaned) is None
    assert "patient_id" in list_features(cleaned)


def test_several_columns_identify_a_subject_together():
    frame = generators.generate_subjects(np.random.default_rng(0))
    site, frame["patient_id"] = np.divmod(frame["patient_id"] - 1001, 20)
    cleaned = clean_frame(frame.assign(site=site), {"dependence.group_column": ["site", "patient_id"]})
    assert cleaned.dataset.schema.design.unit_count == 60
    assert "site" in list_features(cleaned)
    assert "patient_id" not in list_features(cleaned)


@pytest.mark.parametrize(
    ("name", "label", "key", "unit_count"),
    [
        ("sleepstudy", "Reaction", "Subject", 18),
        ("star", "tmathssk", "school_id", 79),
        ("wagepan", "lwage", "nr", 545),
        ("telco", "Churn", None, 7043),
    ],
)
def test_field_data_gets_its_key(data, name, label, key, unit_count):
    cleaned = clean_frame(data / "field" / f"{name}.csv.gz", label=label)
    assert (get_key(cleaned), cleaned.dataset.schema.design.unit_count) == (key, unit_count)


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
    assert get_key(clean_frame(frame)) == expected


@pytest.mark.parametrize(("adjacent_correlation", "expected"), [(0.3, "k"), (0.8, None)])
def test_adjacent_numbers_are_uncorrelated_in_a_key(adjacent_correlation, expected):
    levels = generators.generate_autoregression(np.random.default_rng(0), 500, 1, adjacent_correlation)[:, 0]
    keys = np.arange(500).repeat(4)
    assert find_key("k", keys, levels[keys]) == expected
