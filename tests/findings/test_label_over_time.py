import numpy as np
import pandas as pd
import pytest

import sievework


def aggregate(frame, label="y"):
    """The summary and the table of the label over time."""
    results = sievework.analyze(frame, label, ["findings"])
    return results.summary["significance"]["label_over_time"], results.tables.get("label_over_time")


def generate_events(span, row_count=3000):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(
        pd.Timedelta(span).total_seconds() * rng.random(row_count), "s"
    )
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
    summary, table = aggregate(frame)
    expected = frame["y"].eq("yes").groupby(frame["time"].dt.to_period(frequency))
    assert summary["period"] == period
    assert summary["baseline"] == pytest.approx(frame["y"].eq("yes").mean())
    assert table["start"][0] == first_start
    assert table["count"].tolist() == expected.size().tolist()
    assert table["rate"].tolist() == pytest.approx(expected.mean().tolist())


def test_missing_and_placeholder_dates_are_omitted_and_gaps_are_kept():
    frame = generate_events("30D")
    frame = frame[frame["time"].dt.day != 10].assign(time=lambda rows: rows["time"].dt.strftime("%Y-%m-%d"))
    frame.iloc[:300, 0] = ["1900-01-01", "2099-12-31", None] * 100
    summary, table = aggregate(frame)
    assert summary["omitted_rows"] == 300
    assert len(table) == 30
    assert table[table["rate"].isna()][["start", "count"]].values.tolist() == [["2024-03-10", 0]]


def test_the_period_is_no_finer_than_the_dates():
    frame = generate_events("365D").assign(time=lambda rows: rows["time"].dt.strftime("%Y-%m-01"))
    assert aggregate(frame)[0]["period"] == "month"


@pytest.mark.parametrize("as_text", [False, True])
def test_periods_follow_the_wall_clock_of_times_with_an_offset(as_text):
    frame = generate_events("30D")
    times = frame["time"].dt.tz_localize("UTC").dt.tz_convert("America/Los_Angeles")  # its offset changes on 10 March
    _, table = aggregate(frame.assign(time=times.astype(str) if as_text else times))
    expected = frame["y"].eq("yes").groupby(times.dt.strftime("%Y-%m-%d"))
    assert dict(zip(table["start"], table["count"], strict=True)) == expected.size().to_dict()
    assert table["rate"].tolist() == pytest.approx(expected.mean().tolist())


def test_a_numeric_target_has_means_over_a_numeric_time():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": rng.integers(3, 300, 1000), "price": rng.normal(50, 5, 1000).round(2)})
    _, table = aggregate(frame, "price")
    assert table["start"].tolist() == [str(start) for start in range(0, 300, 10)]
    assert table["mean"].tolist() == pytest.approx(frame.groupby(frame["t"] // 10)["price"].mean().tolist())


def test_a_date_of_birth_is_no_time_column():
    frame = generate_events("5000D").rename(columns={"time": "birth_date"})
    assert aggregate(frame) == (None, None)


def test_a_single_period_is_no_series():
    frame = generate_events("1D").assign(time=["2024-03-05", "2024-03-08"] * 1500)
    assert aggregate(frame) == (None, None)


def test_spark_gives_the_same_table(spark):
    frame = generate_events("30D").astype(str)
    summary, table = aggregate(spark.createDataFrame(frame).repartition(3))
    expected_summary, expected_table = aggregate(frame)
    assert summary == expected_summary
    pd.testing.assert_frame_equal(table, expected_table, check_exact=True)
