"""The pattern calls read baskets, matrices and tables, and refuse a shape that is ambiguous."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from sievework import InputError, find_significant, mine_patterns, mine_rules
from sievework.cleaning.call_input import load_baskets
from sievework.settings import Settings

RANDOM = np.random.default_rng(0)
QUANTITIES = RANDOM.integers(1, 4, (120, 8)) * (RANDOM.random((120, 8)) < 0.3)
BASKETS = [row.nonzero()[0].tolist() for row in QUANTITIES]
CONTAINERS = {
    "quantities": QUANTITIES,
    "quantity rows": QUANTITIES.tolist(),
    "flags": QUANTITIES > 0,
    "one-hot rows": np.sign(QUANTITIES).tolist(),
    "floats with NaN": np.where(QUANTITIES, QUANTITIES, np.nan),
    "csr_array": sparse.csr_array(QUANTITIES),
    "coo_matrix": sparse.coo_matrix(QUANTITIES),
    "quantity frame": pd.DataFrame(QUANTITIES),
    "one-hot frame": pd.DataFrame(QUANTITIES > 0).rename_axis("order"),
    "series": pd.Series(BASKETS),
    "polars series": pl.Series(BASKETS, dtype=pl.List(pl.Int64)),
    "list column": pd.DataFrame({"items": BASKETS}),
    "polars list column": pl.DataFrame({"items": pl.Series(BASKETS, dtype=pl.List(pl.Int64))}),
    "generator of sets": None,
}


def get_counts(result):
    return {frozenset(items): count for items, count in result.table.to_numpy()}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_form_of_the_baskets_gives_the_same_patterns(name):
    data = map(set, BASKETS) if CONTAINERS[name] is None else CONTAINERS[name]
    assert get_counts(mine_patterns(data, 3)) == get_counts(mine_patterns(BASKETS, 3))


@pytest.mark.parametrize(
    "data",
    [
        RANDOM.integers(1, 5, (50, 4)).tolist(),
        RANDOM.integers(99, size=(50, 3)),
        [[0, 1], [1, 1]],
        [["y", "n", "y"]] * 9,
    ],
)
def test_an_ambiguous_rectangle_is_refused_until_the_format_is_given(data):
    with pytest.raises(InputError, match="format='baskets'"):
        mine_rules(data)
    assert mine_patterns(data, 1, format="baskets").support([data[0][0]]) == sum(data[0][0] in row for row in data)


def test_baskets_of_equal_length_stay_baskets():
    baskets = [sorted(RANDOM.choice(9, 3, replace=False).tolist()) for _ in range(40)]
    assert mine_patterns(baskets, 1).support(np.int64(0)) == sum(0 in basket for basket in baskets)


def test_a_table_is_binned_and_its_values_keep_their_columns(tmp_path):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"size": random.normal(size=200).round(2), "colour": ["red", "blue"] * 100})
    frame["ripe"] = frame.colour == "red"
    frame.to_csv(tmp_path / "fruit.csv", index=False)
    for data in (frame, tmp_path / "fruit.csv"):
        table = find_significant(data, "ripe").table
        assert {items[0] for items in table[~table.redundant]["items"]} == {"colour = red", "colour = blue"}
    assert mine_patterns(frame.to_numpy(), 20).support("x2 = red") == 100


def test_labels_with_a_permuted_index_or_in_a_dict_are_aligned():
    baskets = pd.Series([["a"]] * 30 + [["b"]] * 30)
    labels = pd.Series(["yes"] * 30 + ["no"] * 30).sample(frac=1, random_state=0)
    for aligned in (labels, labels.to_dict()):
        assert find_significant(baskets, aligned, min_count=5).table.rate.tolist() == [1, 1]


@pytest.mark.parametrize("item", [1, "1"])
def test_a_required_integer_is_not_its_string(item):
    result = mine_patterns([[1, "a"], ["1", "b"], [1, "1"], ["c"]], 1, required=[item], kind="frequent")
    assert result.table["count"].max() == 2
    assert all(item in items for items in result.table["items"])


def test_a_label_file_is_read_as_in_the_pipeline(tmp_path):
    (path := tmp_path / "data.labels").write_text('\ufeff a\r\n\r\n"b"\r\n\r\n')
    data = load_baskets([[1], [2], [3]], path, None, Settings(), None)
    assert data.classes.tolist() == ["a", "b"]
    assert data.clean_dataset.baskets["row"].to_pylist() == [0, 2]
    assert data.messages == ("Dropped 1 row without a label.",)
    for invalid_path in (tmp_path, tmp_path / "absent.labels"):
        with pytest.raises(InputError):
            load_baskets([[1], [2], [3]], invalid_path, None, Settings(), None)
