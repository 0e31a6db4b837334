"""Cleaning a frame's typed columns gives the result of cleaning its rows as strings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sievework.cleaning.api import prepare
from sievework.cleaning.result import Part
from sievework.cleaning.steps import clean_raw_dataset
from sievework.dataset import to_encoded_batch
from sievework.errors import InputError
from sievework.execution.executor import Executor, collect_table, is_local
from sievework.frames.raw_rows import read_data
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.arrow_text import to_field_strings

ROW_COUNT = 300
SETTINGS = [
    CleaningSettings(),
    CleaningSettings(max_categories=4, bins=3),
    CleaningSettings(missing=("3", "red")),
    CleaningSettings.parse(columns={"weight": {"bins": 2}, "visits": {"type": "category"}}),
]


def generate_columns(rng):
    def choose(*values):
        return pd.Series(rng.choice(np.array(values, object), ROW_COUNT))

    normal, index = rng.normal(size=ROW_COUNT), np.arange(ROW_COUNT)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, ROW_COUNT), "D")
    return {
        "single": normal.astype(np.float32),
        "signed_zero": rng.choice([-0.0, 0.0, 1.5, np.nan, -np.nan], ROW_COUNT),
        "infinite": np.where(index % 50, normal, np.inf),
        "sparse": np.where(index == 7, 1.0, np.nan),
        "nullable": choose(1, 2, 3, None).astype("Int8"),
        "huge": 2**60 + rng.integers(0, 5, ROW_COUNT),
        "serial": rng.permutation(ROW_COUNT),
        "shop_id": rng.integers(0, 6, ROW_COUNT),
        "dense": rng.integers(1, 40, ROW_COUNT),
        "constant": np.ones(ROW_COUNT),
        "empty": np.full(ROW_COUNT, np.nan),
        "null": [None] * ROW_COUNT,
        "flag": normal > 0,
        "spelling": choose("red", "Red", " red ", "blue.", "blue", "", "?", None),
        "region": choose("NA", "EU", "AS"),
        "code": choose(*(f"A{number}" for number in range(30))),
        "doors": choose("2", "3", "5more"),
        "declared": choose("1", "2", "10").astype(pd.CategoricalDtype(["10", "unused", "2", "1"])),
        "price": [f"{value:.2f} €".replace(".", ",") if row else "free" for row, value in enumerate(normal)],
        "token": [f"K-{number}" for number in index],
        "born": days.strftime("%d/%m/%Y"),
        "created": days,
        "elapsed": pd.to_timedelta(index % 17, "s"),
    }


def generate_frame(seed):
    rng = np.random.default_rng(seed)
    columns = generate_columns(rng)
    frame = pd.DataFrame({str(name): columns[name] for name in rng.choice(list(columns), 7, replace=False)})
    score = rng.normal(size=ROW_COUNT)
    labels = [np.where(score > 0, "yes", "no"), score, rng.choice(["a", "A.", "b", "?", None], ROW_COUNT), score > 1]
    return frame.assign(weight=rng.normal(size=ROW_COUNT), visits=rng.poisson(3, ROW_COUNT), y=labels[seed // 4 % 4])


def generate_dependent_frame(design):
    rng = np.random.default_rng(0)
    subject = rng.permutation(np.repeat(np.arange(80), 8))
    frame = pd.DataFrame(rng.normal(size=(80, 6))[subject]).add_prefix("x")
    frame += 0 if design == "copies" else 0.02 * rng.normal(size=frame.shape)
    frame["y"] = (rng.random(80) < 0.5)[subject]
    extra_columns = {"key": {"patient": subject}, "time": {"timestamp": 8 * subject + rng.random(len(frame))}}
    return frame.assign(**extra_columns.get(design, {}))


def assert_same_rows(actual, expected):
    assert (actual.schema, actual.rows.schema) == (expected.schema, expected.rows.schema)
    batches = [tuple(to_encoded_batch(dataset.rows, len(dataset.schema.features))) for dataset in (actual, expected)]
    np.testing.assert_equal(*batches)


def format_as_strings(raw):
    columns = [to_field_strings(column).to_pylist() for column in raw.rows["fields"].flatten()]
    fields = pa.array(map(list, zip(*columns, strict=True)), pa.list_(pa.string()))
    return replace(raw, rows=raw.rows.set_column(2, "fields", fields))


def assert_routes_agree(frame, label, settings):
    raw = read_data(frame, label, Executor())
    expected = clean_raw_dataset(format_as_strings(raw), settings, Executor())
    published = clean_raw_dataset(raw, settings, Executor())
    assert published.typed_rows == expected.typed_rows
    assert published.present().summary == expected.present().summary
    for actual in (published, clean_raw_dataset(raw, settings, Executor(), parts=Part.FEATURES)):
        assert actual.list_messages() == expected.list_messages()
        assert_same_rows(actual.dataset, expected.dataset)
    return published.dataset.schema


@pytest.fixture(params=["complete", "sampled"])
def sample_size(request, monkeypatch):
    if request.param == "sampled":
        monkeypatch.setattr("sievework.cleaning.inference.sampling.MAX_SAMPLE_ROWS", 200)


@pytest.mark.usefixtures("sample_size")
@pytest.mark.parametrize("seed", range(20))
def test_irregular_columns_are_cleaned_alike(seed):
    assert_routes_agree(generate_frame(seed), "y" if seed < 16 else None, SETTINGS[seed % 4])


@pytest.mark.usefixtures("sample_size")
@pytest.mark.parametrize(
    ("design", "unit"), [("copies", "group"), ("key", "group"), ("time", "time_block"), ("clusters", "row")]
)
def test_dependent_rows_get_the_same_unit(design, unit):
    schema = assert_routes_agree(generate_dependent_frame(design), "y", CleaningSettings())
    assert schema.design.unit == unit
    assert bool(schema.design.warning) == (design == "clusters")


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"x": [1, 1], "y": [0, 1]}, "No column is left"), ({"x": [1, 2], "y": [0, 0]}, "single class")],
)
def test_invalid_frames_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        prepare(columns, "y")


def test_long_fields_are_truncated_only_in_the_sample():
    frame = pd.DataFrame({"text": ["a" * 300, "b"] * 10, "y": [0, 1] * 10})
    assert assert_routes_agree(frame, "y", CleaningSettings()).features[0].states == ("a" * 300, "b")


def test_the_units_are_distributed_with_the_rows(spark):
    frame = generate_dependent_frame("key")
    expected, actual = (prepare(frame, "y", spark=session) for session in (None, spark))
    assert not is_local(actual.rows)
    assert actual.schema.design == expected.schema.design
    assert collect_table(actual.rows).equals(expected.rows)
