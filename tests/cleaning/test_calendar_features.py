"""Dates and timestamps give their weekday, month and hour as features."""

import numpy as np
import pandas as pd
import pytest

import sievework
from sievework.cleaning.api import prepare
from sievework.cleaning.steps import clean_raw_dataset
from sievework.execution.executor import Executor
from sievework.frames.raw_rows import read_data
from sievework.settings.cleaning import CleaningSettings

ROW_COUNT = 1_500
FORMS = {
    "naive": lambda times: times.dt.tz_localize(None),
    "zoned": lambda times: times,
    "iso": lambda times: times.dt.strftime("%Y-%m-%d %H:%M"),
    "offset": lambda times: times.dt.strftime("%Y-%m-%dT%H:%M:%S%z"),
    "12-hour clock": lambda times: times.dt.strftime("%m/%d/%Y %I:%M %p"),
}


def generate_times(day_count, unit="min"):
    offsets = pd.to_timedelta(np.random.default_rng(0).integers(day_count * 1_440, size=ROW_COUNT), "min")
    return pd.Series(pd.Timestamp("1969-03-01", tz="UTC") + offsets).dt.floor(unit).dt.tz_convert("America/New_York")


def clean_frame(frame, **settings):
    return clean_raw_dataset(read_data(frame, None, Executor()), CleaningSettings(**settings), Executor())


def list_features(frame, settings=None):
    return [feature.name for feature in prepare(frame, settings=settings).schema.features]


@pytest.mark.parametrize("max_sample_rows", [1_000, 100_000])
@pytest.mark.parametrize("form", FORMS)
def test_calendar_features_follow_the_wall_clock(form, max_sample_rows, monkeypatch):
    monkeypatch.setattr("sievework.cleaning.inference.sampling.MAX_SAMPLE_ROWS", max_sample_rows)
    times = generate_times(800).mask(np.arange(ROW_COUNT) % 100 == 0)
    cleaned = clean_frame(pd.DataFrame({"sent": FORMS[form](times)}))
    expected = {"hour(sent)": times.dt.hour, "weekday(sent)": times.dt.day_name(), "month(sent)": times.dt.month_name()}
    for name, values in expected.items():
        assert cleaned.typed_rows[name].to_pylist() == values.astype(object).where(times.notna(), None).tolist()
    _, hour, weekday, month = cleaned.dataset.schema.features
    assert (hour.kind, hour.source, hour.missing) == ("number", "sent", 15)
    assert weekday.states[::6] == ("Monday", "Sunday")
    assert month.states[:2] == ("January", "February")


def test_new_timestamps_in_another_zone_are_converted_to_that_of_the_data():
    times = generate_times(30)
    parser = clean_frame(pd.DataFrame({"sent": times})).plan.calendar_columns[0].parser
    in_tokyo = read_data(pd.DataFrame({"sent": times.dt.tz_convert("Asia/Tokyo")}), None, Executor())
    hours = parser.parse_numeric(in_tokyo.rows["fields"].combine_chunks().field(0)).numbers
    assert hours.tolist() == times.dt.hour.tolist()


@pytest.mark.parametrize(
    ("day_count", "parts"),
    [(1, []), (2, ["hour"]), (12, ["hour"]), (14, ["hour", "weekday"]), (690, ["hour", "weekday"])],
)
def test_a_part_needs_about_two_cycles(day_count, parts):
    assert list_features({"sent": generate_times(day_count)}) == ["sent", *(f"{part}(sent)" for part in parts)]


def test_dates_give_no_hour_and_months_no_weekday():
    days = pd.date_range("2020-01-01", periods=730)
    assert list_features({"day": days}) == ["day", "weekday(day)", "month(day)"]
    assert list_features({"day": days[::7]}) == ["day", "month(day)"]
    assert list_features({"day": pd.date_range("2020-01-01", periods=36, freq="MS")}) == ["day", "month(day)"]


def test_a_part_that_the_data_already_has_is_not_repeated():
    days = pd.date_range("2020-01-01", periods=730)
    frame = {"day": days, "mnth": days.month, "is_weekend": days.day_of_week > 4}
    assert list_features(frame) == [*frame, "weekday(day)"]
    assert list_features(frame, {"cleaning.calendar_features": False}) == list(frame)


def test_stages_see_calendar_features_without_trivial_rules():
    rng = np.random.default_rng(1)
    times = generate_times(730).dt.tz_localize(None)
    is_late = rng.random(ROW_COUNT) < np.where(times.dt.hour >= 18, 0.8, 0.1)
    frame = pd.DataFrame({"sent": times, "is_cold": times.dt.month.isin([12, 1, 2]), "late": is_late})
    assert prepare(frame.drop(columns="is_cold"), "late").schema.design.unit == "row"
    assert "hour(sent) >= 18" in sievework.find_significant(frame, "late", permutations=20).leading["sentence"][0]
    results = sievework.analyze(frame, "late", ["findings"])
    matches = results.match_findings(frame.assign(sent=times.dt.strftime("%Y-%m-%d %H:%M")))
    assert matches.sum().tolist() == results.tables["leading_findings"]["count"].tolist()
    rules = sievework.mine_rules(frame.drop(columns="late"), min_confidence=0.1).table
    assert ["month(sent) = January"] in rules["antecedent"].tolist()
    assert not any("sent" in str(row.antecedent) and "sent" in str(row.consequent) for row in rules.itertuples())
