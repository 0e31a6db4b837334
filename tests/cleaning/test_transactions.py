import pytest

from sievework.cleaning.encoding.items import encode_transactions
from sievework.errors import InputError
from tests.cleaning.helpers import clean_baskets, clean_table


def test_a_row_has_an_item_for_each_value_and_none_for_a_missing_one():
    cleaned = clean_table({"age": [*range(20, 60), "?"], "sex": ["f", "m"] * 20 + [None]})
    names, rows = list(cleaned.item_counts), encode_transactions(cleaned.dataset)["items"].to_pylist()
    assert [names[item] for item in rows[0]] == ["age in [20, 30)", "sex = f"]
    assert rows[-1] == []
    assert list(cleaned.item_counts.values()) == [10, 10, 10, 10, 20, 20]


def test_item_names_are_unique():
    assert len(clean_table({"a": ["b = c", "x"], "a = b": ["c", "y"]}).item_counts) == 4


def test_an_item_counts_once_and_an_empty_basket_is_a_row():
    cleaned = clean_baskets([["10", "9", "10"], [], ["9", None], ["lost"]], ["x", "y", "x", None])
    assert cleaned.item_counts == {"9": 2, "10": 1}
    assert cleaned.typed_rows.to_pydict() == {
        "row": [0, 1, 2],
        "items": [["9", "10"], [], ["9"]],
        "class": ["x", "y", "x"],
    }


def test_basket_features_are_the_most_frequent_non_constant_items():
    cleaned = clean_baskets([["all", "b", "c"], ["all", "c"], ["all", "a", "b", "c"], ["all"]], basket_features=2)
    assert [feature.name for feature in cleaned.dataset.schema.features] == ["b", "c"]
    assert cleaned.dataset.rows["values"].to_pylist() == [[1, 1], [0, 1], [1, 1], [0, 0]]
    assert cleaned.item_counts == {"a": 1, "all": 4, "b": 2, "c": 3}


def test_baskets_with_no_items_or_too_many_are_rejected(monkeypatch):
    with pytest.raises(InputError, match="Every basket is empty"):
        clean_baskets([[], []])
    monkeypatch.setattr("sievework.cleaning.encoding.baskets.MAX_ITEMS", 2)
    with pytest.raises(InputError, match="more than 2 different items"):
        clean_baskets([["a", "b"], ["c"]])
