"""Dates that are stored as numbers."""

import random
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sievework.cleaning.api import prepare
from sievework.utils.arrow_text import decode_periods
from tests.cleaning.helpers import clean_table

DATES = [date(2023, 11, 5) + timedelta(9 * step) for step in range(30)]
TIMES = [datetime(2024, 3, 29, 8, 15, 7, tzinfo=UTC) + timedelta(hours=31 * step) for step in range(30)]
MONTHS = [date(2020 + step // 12, step % 12 + 1, 1) for step in range(30)]
INTEGERS = [int(f"{day:%Y%m%d}") for day in DATES]
SERIALS = [(day - date(1899, 12, 30)).days for day in DATES]


@pytest.mark.parametrize(
    ("name", "numbers", "expected"),
    [
        ("x", INTEGERS, DATES),
        ("date_id", list(map(float, INTEGERS[:3])), DATES[:3]),
        ("x", [*INTEGERS, 0, 99999999, 99991231], [*DATES, None, None, None]),
        ("x", [int(f"{time:%Y%m%d%H%M%S}") for time in TIMES], TIMES),
        ("month", [int(f"{month:%Y%m}") for month in MONTHS], MONTHS),
        ("OrderDate", [*SERIALS, 0], [*DATES, None]),
        ("dob", [18264, 21916], [date(1950, 1, 1), date(1960, 1, 1)]),
        ("created_at", [(time - datetime(1899, 12, 30, tzinfo=UTC)) / timedelta(1) for time in TIMES], TIMES),
        ("timestamp", [time.timestamp() for time in TIMES], TIMES),
        ("timestamp", [int(time.timestamp() * 1000) for time in TIMES], TIMES),
    ],
)
def test_numbers_are_dates_in_text_and_in_a_frame(name, numbers, expected):
    cleaned = clean_table({name: numbers})
    assert cleaned.typed_rows[name].to_pylist() == expected
    assert prepare(pd.DataFrame({name: numbers})).schema.features == cleaned.dataset.schema.features


def test_serials_among_dates_as_text():
    assert clean_table({"date": [*SERIALS[:10], *DATES[10:]]}).typed_rows["date"].to_pylist() == DATES


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        *((name, SERIALS) for name in ("income", "sales_to_date", "update", "date_amount")),
        ("price", INTEGERS),
        ("x", INTEGERS[:9]),
        ("x", random.Random(0).sample(range(19_900_000, 20_300_000), 30)),
        ("date", list(range(1, 60, 2))),
        ("date", list(range(1990, 2020))),
    ],
)
def test_measurements_stay_numbers(name, numbers):
    assert clean_table({name: numbers * 2}).plan.columns[0].parser.type == "number"


def test_the_type_can_be_set():
    assert clean_table({"x": SERIALS}, columns={"x": {"type": "date"}}).typed_rows["x"].to_pylist() == DATES
    assert clean_table({"x": INTEGERS}, columns={"x": {"type": "number"}}).typed_rows["x"].to_pylist() == INTEGERS


@pytest.mark.parametrize("frequency", ["M", "Q", "W", "h"])
def test_periods_in_parquet_are_as_in_the_frame(tmp_path, frequency):
    frame = pd.DataFrame({"x": pd.PeriodIndex([*pd.period_range("2020-01", periods=30, freq=frequency), None])})
    frame.to_parquet(path := tmp_path / "data.parquet")
    expected = prepare(frame).schema.features
    assert expected[0].unit in ("date", "timestamp")
    assert prepare(path).schema.features == prepare(pq.read_table(path)).schema.features == expected


def test_periods_without_the_registered_extension_type():
    metadata = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "M"}'}
    table = pa.table([[635, None]], pa.schema([pa.field("x", pa.int64(), metadata=metadata)]))
    assert decode_periods(table)["x"].to_pylist() == [datetime(2022, 12, 1), None]


@pytest.mark.parametrize("format_day", ["{:%Y%m%d}".format, lambda day: (day - date(1899, 12, 30)).days])
def test_calendar_features_equal_those_of_dates_as_text(format_day):
    days = [DATES[0] + timedelta(step) for step in range(800)]
    expected = clean_table({"date": days}).dataset.schema.features
    assert len(expected) > 1
    assert clean_table({"date": list(map(format_day, days))}).dataset.schema.features == expected
