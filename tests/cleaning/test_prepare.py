import numpy as np
import pandas as pd
import pytest

from sievework.cleaning.api import prepare
from sievework.dataset import to_encoded_batch
from sievework.errors import InputError
from sievework.execution.executor import collect_table
from tests.cleaning.helpers import clean_table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "height": np.where(rng.random(300) < 0.1, np.nan, rng.normal(170, 9, 300)),
            "children": pd.array(rng.choice([0, 1, 2, None], 300), "Int64"),
            "colour": pd.Categorical(rng.choice(["red", "blue"], 300), ["red", "unused", "blue"]),
            "town": rng.choice(["Bath", "Ayr", None], 300),
            "flag": rng.random(300) < 0.3,
            "constant": 1.0,
            "name": [f"person {index}" for index in range(300)],
        }
    )


def collect_values(dataset):
    return to_encoded_batch(collect_table(dataset.rows).sort_by("row"), len(dataset.schema.features)).values


def test_prepare_matches_the_pipeline(frame):
    labels = pd.Series(["b", "a", None] * 100, name="class")
    as_text = {name: [None if pd.isna(value) else value for value in frame[name].tolist()] for name in frame}
    prepared, cleaned = prepare(frame, labels), clean_table(as_text, ["b", "a", None] * 100).dataset
    assert [feature.name for feature in prepared.schema.features] == ["height", "children", "colour", "town", "flag"]
    assert prepared.schema == cleaned.schema
    assert prepared.schema.row_count == 200
    np.testing.assert_array_equal(collect_values(prepared), collect_values(cleaned))


def test_row_order_changes_nothing(frame):
    order = np.random.default_rng(1).permutation(len(frame))
    original, shuffled = prepare(frame), prepare(frame.iloc[order])
    assert original.schema == shuffled.schema
    np.testing.assert_array_equal(collect_values(original)[order], collect_values(shuffled))


def test_rows_can_be_distributed(frame, spark):
    np.testing.assert_array_equal(collect_values(prepare(frame, spark=spark)), collect_values(prepare(frame)))


def test_the_input_array_is_not_modified_and_infinity_is_missing():
    array = np.array([[1.0], [np.inf], [3.0]])
    dataset = prepare(array, [10, 9, 10.0])
    assert (dataset.schema.features[0].name, dataset.schema.features[0].missing) == ("x1", 1)
    assert dataset.schema.classes == ("9", "10")
    assert array[1, 0] == np.inf


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (np.empty((0, 3)), None, "at least one row"),
        (np.zeros((2, 2, 2)), None, "table of rows and columns"),
        (np.eye(3), [0, 1], "3 rows but 2 labels"),
        (np.eye(3), ["a"] * 3, "single class"),
        (np.eye(3), [None] * 3, "no values"),
        (np.arange(2000) % 7, "c" + np.arange(2000).astype(str), "too many classes"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), None, "'a' is repeated"),
    ],
)
def test_invalid_arguments_are_rejected(features, labels, message):
    with pytest.raises(InputError, match=message):
        prepare(features, labels)
