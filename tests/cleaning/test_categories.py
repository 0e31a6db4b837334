"""Ordered categories, and the codes of rare ones."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sievework
from sievework.cleaning.api import prepare
from sievework.dataset import to_encoded_batch

SIZES = ["small", "medium", "large"]


@pytest.mark.parametrize("form", ["pandas", "polars", "parquet"])
@pytest.mark.parametrize("is_ordered", [True, False])
def test_an_ordered_categorical_keeps_its_order(form, is_ordered, tmp_path):
    values = ["large", "small", None, "medium"] * 5
    data = pd.DataFrame({"size": pd.Categorical(values, ["tiny", *SIZES], ordered=is_ordered)})
    if form == "polars":
        data = pl.DataFrame({"size": pl.Series(values, dtype=pl.Enum(SIZES) if is_ordered else pl.Categorical)})
    elif form == "parquet":
        data.to_parquet(data := tmp_path / "sizes.parquet")
    (feature,) = prepare(data).schema.features
    assert (feature.is_ordered, list(feature.states)) == (is_ordered, SIZES if is_ordered else sorted(SIZES))


def test_intervals_from_pandas_cut_are_ordered():
    (feature,) = prepare(pd.DataFrame({"age": pd.cut([1, 7, 15] * 5, [0, 5, 10, 20])})).schema.features
    assert (feature.is_ordered, feature.states) == (True, ("(0, 5]", "(5, 10]", "(10, 20]"))


def generate_towns():
    rng = np.random.default_rng(0)
    towns = pd.Series(np.minimum(rng.geometric(0.05, 1_000), 60)).map("town {}".format).mask(rng.random(1_000) < 0.05)
    return pd.DataFrame({"town": towns, "size": rng.normal(size=1_000), "y": rng.random(1_000) < towns.str.len() / 14})


def test_every_category_has_its_own_code():
    frame = generate_towns()
    dataset = prepare(frame, "y", settings={"cleaning.max_categories": 10})
    feature = dataset.schema.features[0]
    codes = to_encoded_batch(dataset.rows, 2).values[:, 0]
    assert [feature.categories[int(code)] for code in codes[~np.isnan(codes)]] == frame.town.dropna().tolist()
    expected = frame.town.where(frame.town.isin(feature.states) | frame.town.isna(), "(other)").fillna("(missing)")
    assert len(feature.states) == 10
    assert [feature.state_names[int(state)] for state in feature.to_states(codes)] == expected.tolist()


def test_categories_past_the_bound_share_a_code(monkeypatch):
    monkeypatch.setattr("sievework.cleaning.inference.column_decisions.MAX_CODED_CATEGORIES", 20)
    frame = generate_towns()
    dataset = prepare(frame, "y", settings={"cleaning.max_categories": 10})
    feature = dataset.schema.features[0]
    is_other = to_encoded_batch(dataset.rows, 2).values[:, 0] == feature.categories.index("(other)")
    assert len(feature.categories) == 21
    assert is_other.tolist() == (frame.town.notna() & ~frame.town.isin(feature.categories)).tolist()


@pytest.mark.parametrize("call", [sievework.measure_complexity, sievework.compare_criteria, sievework.learn_network])
def test_other_stages_see_rare_categories_as_one_state(call):
    frame = generate_towns()
    settings = {"cleaning.max_categories": 10, "dependence.group_column": "none"}
    states = prepare(frame, "y", settings=settings).schema.features[0].states
    pooled = frame.assign(town=frame.town.where(frame.town.isin(states) | frame.town.isna(), "zzz"))
    actual, expected = (call(data, "y", settings=settings).table.select_dtypes("number") for data in (frame, pooled))
    pd.testing.assert_frame_equal(actual.filter(regex="^(?!.*seconds)"), expected.filter(regex="^(?!.*seconds)"))
