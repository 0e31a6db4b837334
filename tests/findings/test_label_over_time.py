from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sievework.execution.executor import distribute_table, to_spark_frame
from sievework.findings.label_over_time import aggregate_label_over_time
from tests.findings.helpers import clean_frame


def generate_events(span, row_count=3000):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024-03-01") + pd.Timedelta(span) * rng.random(row_count)
    return pd.DataFrame(
        {
            "time": times.floor("s"),
            "browser": rng.choice(list("abc"), row_count),
            "y": rng.choice(["yes", "no"], row_count, p=[0.3, 0.7]),
        }
    )


@pytest.mark.parametrize(
    ("span", "period", "frequency", "first_start"),
    [
        ("50min", "minute", "min", "2024-03-01 00:00"),
        ("2D", "hour", "h", "2024-03-01 00:00"),
        ("30D", "day", "D", "2024-03-01"),
        ("365D", "week", "W", "2024-02-26"),
        ("1500D", "month", "M", "2024-03"),
        ("5000D", "quarter", "Q", "2024-01"),
        ("20000D", "year", "Y", "2024"),
    ],
)
def test_rates_are_those_of_pandas_in_a_period_that_fits_the_span(span, period, frequency, first_start):
    frame = generate_events(span)
    result = aggregate_label_over_time(clean_frame(frame, "y"), "yes")
    expected = frame["y"].eq("yes").groupby(frame["time"].dt.to_period(frequency))
    assert result.summary["period"] == period
    assert result.summary["baseline"] == pytest.approx(frame["y"].eq("yes").mean())
    assert result.table["start"][0].as_py() == first_start
    assert result.table["count"].to_pylist() == expected.size().tolist()
    assert result.table["rate"].to_pylist() == pytest.approx(expected.mean().tolist())


def test_missing_and_placeholder_dates_are_omitted_and_gaps_are_kept():
    frame = generate_events("30D")
    frame = frame[frame["time"].dt.day != 10].assign(time=lambda rows: rows["time"].dt.strftime("%Y-%m-%d"))
    frame.iloc[:300, 0] = ["1900-01-01", "2099-12-31", None] * 100
    result = aggregate_label_over_time(clean_frame(frame, "y"), "yes")
    assert result.summary["omitted_rows"] == 300
    assert result.table.num_rows == 30
    assert result.table.to_pylist()[9] == {"start": "2024-03-10", "count": 0, "rate": None}


def test_the_period_is_no_finer_than_the_dates():
    frame = generate_events("365D").assign(time=lambda rows: rows["time"].dt.strftime("%Y-%m-01"))
    assert aggregate_label_over_time(clean_frame(frame, "y"), "yes").summary["period"] == "month"


def test_a_numeric_target_has_means_over_a_numeric_time():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": rng.integers(3, 300, 1000), "price": rng.normal(50, 5, 1000).round(2)})
    result = aggregate_label_over_time(clean_frame(frame, "price"), None)
    assert result.table["start"].to_pylist() == [str(start) for start in range(0, 300, 10)]
    assert result.table["mean"].to_pylist() == pytest.approx(frame.groupby(frame["t"] // 10)["price"].mean().tolist())


def test_a_date_of_birth_is_no_time_column():
    frame = generate_events("5000D").rename(columns={"time": "birth_date"})
    assert aggregate_label_over_time(clean_frame(frame, "y"), "yes") is None


def test_spark_gives_the_same_table(spark):
    clean = clean_frame(generate_events("30D"), "y")
    distributed = replace(clean, typed_rows=to_spark_frame(distribute_table(clean.typed_rows, spark)))
    assert aggregate_label_over_time(distributed, "yes") == aggregate_label_over_time(clean, "yes")
