"""Which columns and rows are kept, and what the classes are."""

import numpy as np
import pytest

from sievework.cleaning.inference.cleaning_plan import build_decision_table
from sievework.errors import InputError
from sievework.reading.schema import SourceColumn
from tests.cleaning.helpers import clean_table

RNG = np.random.default_rng(0)
ROW_COUNT = 200
FILLER = {"filler": [0, 1] * (ROW_COUNT // 2)}
RANDOM_INTEGERS = RNG.choice(10**6, ROW_COUNT, replace=False)


@pytest.mark.parametrize(
    ("name", "strings", "drop_reason"),
    [
        ("a", range(1, ROW_COUNT + 1), "identifier"),
        ("a", RNG.permutation(ROW_COUNT) + 5000, "identifier"),
        ("a", np.sort(RNG.choice(300, ROW_COUNT, replace=False)), None),
        ("a", [f"P{index}" for index in range(ROW_COUNT)], "identifier"),
        ("PassengerId", RANDOM_INTEGERS, "identifier"),
        ("Sample code number", RANDOM_INTEGERS[np.arange(ROW_COUNT) % 180], "identifier"),
        ("column 1", RANDOM_INTEGERS, None),
        ("income", np.sort(RANDOM_INTEGERS), None),
        ("year", range(1820, 1820 + ROW_COUNT), None),
        ("dose mg", range(ROW_COUNT), None),
        ("lipid", RANDOM_INTEGERS, None),
        ("price index", RANDOM_INTEGERS, None),
        ("number of cells", RANDOM_INTEGERS, None),
        ("id", RNG.normal(size=ROW_COUNT), None),
        ("a", ["1", "1.0"] * 100, "constant"),
        ("a", ["?", None] * 100, "empty"),
        ("a", ["yes", None] * 100, None),
    ],
)
def test_identifiers_and_constants_are_dropped_but_measurements_are_not(name, strings, drop_reason):
    assert clean_table({name: strings, **FILLER}).plan.columns[0].drop_reason == drop_reason


def test_a_short_named_range_is_a_measurement():
    assert clean_table({"Jahr": range(1960, 2020)}).plan.columns[0].drop_reason is None


def test_a_repeating_id_is_a_category():
    assert clean_table({"store_id": [7, 12, 30] * 10}).dataset.schema.features[0].kind == "category"


def test_every_decision_can_be_overridden_and_is_listed():
    table = {
        "id": range(ROW_COUNT),
        "name": [f"P{index}" for index in range(ROW_COUNT)],
        "zip": [10, 20] * 100,
        **FILLER,
    }
    overrides = {"id": {"keep": True}, "name": {"keep": True}, "zip": {"type": "category"}, "filler": {"keep": False}}
    cleaned = clean_table(table, "ab" * 100, columns=overrides)
    decisions = build_decision_table(cleaned.plan, 0).to_pydict()
    assert decisions["role"] == ["feature", "feature", "feature", "dropped: by setting", "label"]
    assert decisions["type"][:3] == ["number", "category", "category"]
    assert [len(states) for states in decisions["states"][:3]] == [4, 100, 2]


def test_declared_roles_are_applied():
    cleaned = clean_table({"a": [1, 2, 1], "b": [1, 2, 1]}, declared=[SourceColumn(name="a", role="id")])
    assert cleaned.typed_rows.column_names == ["row", "b"]


def test_an_override_of_an_unknown_column_is_rejected():
    with pytest.raises(InputError, match=r"'filer', which is not a column.*Did you mean 'filler'"):
        clean_table(FILLER, columns={"filer": {"keep": False}})


def test_a_table_without_features_is_rejected():
    with pytest.raises(InputError, match=r"No column is left.*'a': constant"):
        clean_table({"a": [1, 1]}, "xy")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["<=50K", ">50K", ">50K.", ">50K."], {"<=50K": 1, ">50K": 3}),
        (["<=50K.", ">50K.", ">50K.", "?"], {"<=50K.": 1, ">50K.": 2}),
        (["1.0", "1.0", "1", "0"], {"0": 1, "1": 3}),
        (["+1", "-1", "10", "9"], {"-1": 1, "+1": 1, "9": 1, "10": 1}),
        (["+", "-", "-", None], {"+": 1, "-": 2}),
        (["Yes", "yes", "yes", "no"], {"no": 1, "yes": 3}),
        (["a", "A", "b", "B"], {"A": 1, "B": 1, "a": 1, "b": 1}),
    ],
)
def test_classes(labels, classes):
    cleaned = clean_table({"x": [1, 2, 1, 2]}, labels)
    schema = cleaned.dataset.schema
    assert list(zip(schema.classes, schema.class_counts, strict=True)) == list(classes.items())
    assert cleaned.unlabeled_row_count == 4 - schema.row_count == 4 - cleaned.typed_rows.num_rows


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["yes", "Yes", "?"], "'class' has a single class"),
        (["?", None], "has no values"),
        ([f"P{index}" for index in range(50)], "50 different values"),
        ([f"{index % 600}" for index in range(6000)], "raise cleaning.max_classes"),
        ([f"P{index}" for index in range(6000)], "more than 5,000"),
    ],
)
def test_an_unusable_label_is_rejected(labels, message):
    with pytest.raises(InputError, match=message):
        clean_table({"x": [index % 2 for index in range(len(labels))]}, labels)


def test_duplicates_are_counted_and_kept():
    cleaned = clean_table({"a": [1, 1, 1, 2, None, None], "b": [2, 2, 2, 1, 5, 5]}, "xxyxyy")
    assert (cleaned.duplicate_row_count, cleaned.dataset.rows.num_rows) == (2, 6)


def test_features_do_not_depend_on_the_label():
    table = {"a": RNG.normal(size=ROW_COUNT), "b": RNG.choice(["p", "q", None], ROW_COUNT)}
    labels = np.where(table["a"] > 1, "x", "y")
    assert clean_table(table, labels).plan.columns == clean_table(table, RNG.permutation(labels)).plan.columns


def test_a_name_with_dots_can_be_given_as_a_dotted_key():
    table = {"size": [1, 2], "size.in.cm": [1, 2], "other": [1, 2]}
    cleaned = clean_table(table, columns={"size": {"keep": False, "in": {"cm": {"keep": False}}}})
    assert cleaned.typed_rows.column_names == ["row", "other"]


def test_duplicates_are_counted_among_the_rows_of_the_source():
    table = {"name": [f"person {index}" for index in range(30)] + ["person 0"] * 2, "sex": ["f", "m"] * 16}
    cleaned = clean_table(table, ["yes"] * 8 + ["no"] * 22 + ["yes"] * 2)
    assert cleaned.plan.columns[0].drop_reason == "identifier"
    assert cleaned.duplicate_row_count == 1
