"""The same data in any container and dtype gives one result, or an InputError."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sievework
from sievework.cleaning.api import prepare
from sievework.dataset import to_encoded_batch
from sievework.execution.executor import collect_table

ROW_COUNT = 240
START = datetime.date(2020, 1, 1)
NUMBER_DTYPES = {
    "float32": lambda column: column.astype("float32"),
    "nullable": lambda column: column.convert_dtypes(),
    "arrow": lambda column: column.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda column: column.astype(object),
    "sparse": lambda column: column.astype(pd.SparseDtype(float)),
    "strings": lambda column: column.map(lambda value: f" {value:g}", na_action="ignore"),
    "question mark": lambda column: column.astype(object).where(column.notna(), "?"),
    "decimal": lambda column: column.map(lambda value: decimal.Decimal(f"{value:g}"), na_action="ignore"),
    "timedelta": lambda column: pd.to_timedelta((column * 1000).round(), unit="ms"),
}
STRING_DTYPES = {
    "object": lambda column: column.astype(object),
    "category": lambda column: column.astype("category"),
    "bytes": lambda column: column.map(str.encode, na_action="ignore"),
    "marker": lambda column: column.fillna("N/A"),
}
DATE_DTYPES = {
    "datetime": pd.to_datetime,
    "utc": lambda column: pd.to_datetime(column, utc=True),
    "strings": lambda column: column.map(str),
    "period": lambda column: pd.to_datetime(column).dt.to_period("D"),
}
CONTAINERS = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "record batch": pa.RecordBatch.from_pandas,
    "dict": lambda frame: frame.to_dict("list"),
    "shuffled index": lambda frame: frame.set_axis(np.random.default_rng(0).permutation(len(frame))),
}


def make_frame(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "weight": random.normal(50, 10, ROW_COUNT).round(1),
            "visits": random.poisson(6, ROW_COUNT).astype(float),
            "colour": random.choice(["red", "green", "blue"], ROW_COUNT),
            "born": [START + datetime.timedelta(int(day)) for day in random.integers(90, size=ROW_COUNT)],
        }
    )
    frame.loc[random.choice(ROW_COUNT, 5), ["weight", "visits", "colour"]] = None
    return frame.assign(y=np.where(random.random(ROW_COUNT) < 0.3 + 0.4 * (frame.colour == "red"), "yes", "no"))


def assert_same_dataset(actual, expected):
    assert actual.schema == expected.schema
    batches = [
        to_encoded_batch(collect_table(d.rows).sort_by("row"), len(d.schema.features)) for d in (actual, expected)
    ]
    np.testing.assert_equal(*map(tuple, batches))


@pytest.mark.parametrize("seed", range(12))
def test_dtypes_do_not_change_the_dataset(seed):
    frame, converted = make_frame(seed), {}
    for offset, (name, dtypes) in enumerate(
        {"weight": NUMBER_DTYPES, "visits": NUMBER_DTYPES, "colour": STRING_DTYPES, "born": DATE_DTYPES}.items()
    ):
        converted[name] = list(dtypes.values())[(seed + 4 * offset) % len(dtypes)](frame[name])
    expected = prepare(frame, "y")
    kinds = [feature.kind for feature in expected.schema.features]
    assert kinds == ["number", "number", "category", "number", "category"]  # the last is weekday(born)
    assert_same_dataset(prepare(frame.assign(**converted), "y"), expected)


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_containers_do_not_change_the_dataset(convert):
    frame = make_frame(0)
    assert_same_dataset(prepare(convert(frame), "y"), prepare(frame, "y"))


def test_a_file_gives_the_dataset_of_its_frame(tmp_path):
    (frame := make_frame(1)).to_csv(tmp_path / "data.csv", index=False)
    frame.drop(columns="y").to_csv(tmp_path / "features.csv", index=False)
    assert_same_dataset(prepare(tmp_path / "data.csv", "y"), prepare(frame, "y"))
    assert_same_dataset(prepare(tmp_path / "features.csv", frame.y), prepare(frame, "y"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda labels: labels.sample(frac=1, random_state=0),
        lambda labels: labels.sample(frac=1, random_state=0).to_frame(),
        lambda labels: labels.sample(frac=1, random_state=0).to_dict(),
        lambda labels: labels.tolist(),
        lambda labels: labels.to_numpy(str)[:, None],
        lambda labels: pl.Series(labels.tolist()),
        lambda labels: pa.array(labels.tolist()),
        iter,
    ],
)
def test_labels_are_matched_by_index_or_by_position(convert):
    frame = make_frame(2).sample(frac=1, random_state=1)
    actual, expected = prepare(frame.drop(columns="y"), convert(frame.y)), prepare(frame, "y")
    assert actual.rows["label"] == expected.rows["label"]


def test_a_label_series_taken_from_the_frame_is_not_also_a_feature():
    frame = make_frame(3)
    assert_same_dataset(prepare(frame, frame.y), prepare(frame, "y"))


def test_every_dropped_column_is_reported():
    frame = make_frame(4).assign(planet="Earth", blank=None, key=[f"K-{index}" for index in range(ROW_COUNT)])
    messages = " ".join(sievework.measure_complexity(frame, "y").findings)
    assert all(name in messages for name in ("planet", "blank", "key"))


@pytest.mark.parametrize(
    ("data", "label", "cause"),
    [
        (None, None, "at least one row"),
        (7, None, "table of rows and columns"),
        (make_frame(0), "absent", "not a column"),
        (make_frame(0), {"yes", "no"}, "ordered sequence"),
        (make_frame(0), {"a": "yes"}, "index of the labels differs"),
        (make_frame(0).set_axis(range(5, 245)), make_frame(0).y.set_axis(range(9, 249)), "index of the labels differs"),
        (make_frame(0), [[1, 2]] * ROW_COUNT, "single values"),
        (make_frame(0)[["y"]], "y", "no feature"),
        (pa.table({"nested": [{"a": 1}] * 2, "y": [0, 1]}), "y", "'nested' is nested"),
        (make_frame(0).assign(mixed=[[1], 2] * (ROW_COUNT // 2)), "y", "both lists and single values"),
        ({"a": [1, 2], "b": [1]}, None, "same length"),
    ],
)
def test_invalid_input_raises_an_input_error(data, label, cause):
    with pytest.raises(sievework.InputError, match=cause):
        sievework.analyze(data, label, ["clean"])


def test_plain_types_do_not_bypass_the_sampling_unit():
    random = np.random.default_rng(0)
    subjects = pd.DataFrame(random.normal(size=(60, 4)).round(3)).add_prefix("x").assign(y=["a", "b"] * 30)
    copies = subjects.loc[subjects.index.repeat(5)].reset_index(drop=True)
    visits = copies.assign(patient_id=np.repeat(np.arange(60), 5), x0=random.normal(size=300).round(3))
    for frame in (copies, visits):
        dataset = prepare(frame, "y")
        assert (dataset.schema.design.unit, dataset.schema.design.unit_count) == ("group", 60)


def test_adjust_for_reaches_the_single_stage_call():
    random = np.random.default_rng(1)
    site = random.random(2000) < 0.5
    frame = pd.DataFrame(
        {"site": site, "dose": site ^ (random.random(2000) < 0.1), "y": site ^ (random.random(2000) < 0.2)}
    )
    assert sievework.find_significant(frame, "y", format="table").summary["discoveries"] > 0
    assert sievework.find_significant(frame, "y", adjust_for=["site"]).summary["discoveries"] == 0
