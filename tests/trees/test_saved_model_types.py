"""The saved model reads a column as training did, whatever its Spark type and the session's time zone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.ml import PipelineModel

from sievework import compare_criteria
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.trees.mllib.input_sql import build_number_sql
from sievework.trees.mllib.sql_syntax import Aliases

INDEX = np.arange(240)
LEVEL = INDEX % 12
LABELS = np.where(LEVEL % 4 < 2, "low", "high")
TIMES = pd.Timestamp("2024-03-10 02:00") + pd.to_timedelta(LEVEL, "h")  # New York's clocks advance at 07:00 UTC
SECONDS = f"{int(TIMES[0].timestamp())} + 3600 * level"
DAY = "date_add(DATE'2024-03-01', level)"
CODE = "100 * level + 2"

# The analyzed column, its settings, and SQL expressions for the same values.
CASES = {
    "timestamp": (
        TIMES,
        {},
        [
            f"timestamp_seconds({SECONDS})",
            "timestampadd(HOUR, level, TIMESTAMP_NTZ'2024-03-10 02:00:00')",
            "format_string('2024-03-10 %02d:00:00', level + 2)",
            "format_string('2024-03-10T%02d:30:00+05:30', level + 7)",
            "format_string('2024-03-10T%02d:00:00Z', level + 2)",
        ],
    ),
    "date": (
        pd.Timestamp("2024-03-01") + pd.to_timedelta(LEVEL, "D"),
        {},
        [DAY, f"string({DAY})", f"timestamp({DAY})", f"timestamp_seconds(86400L * unix_date({DAY}))"],
    ),
    "placeholder date": (
        [f"2024-03-{level + 1:02}" if level != 1 else "9999-12-31" for level in LEVEL],
        {},
        [f"if(level = 1, DATE'9999-12-31', {DAY})", f"if(level = 1, NULL, {DAY})"],
    ),
    "date as digits": (
        np.where(LEVEL == 1, 99999999, 20240301 + LEVEL),
        {"cleaning.columns.x.type": "date"},
        ["if(level = 1, 99999999, 20240301 + level)", "20240301D + nullif(level, 1)", f"if(level = 1, NULL, {DAY})"],
    ),
    "month as digits": (202401 + LEVEL, {"cleaning.columns.x.type": "date"}, ["string(202401 + level)"]),
    "serial date": (45352 + LEVEL, {"cleaning.columns.x.type": "date"}, ["45352 + level", f"timestamp({DAY})"]),
    "unix time": (
        1000 * (int(TIMES[0].timestamp()) + 3600 * LEVEL),
        {"cleaning.columns.x.type": "date"},
        [f"1000L * ({SECONDS})", f"timestamp_seconds({SECONDS})"],
    ),
    "code": (
        [f"{100 * level + 2:05}" for level in LEVEL],
        {"cleaning.columns.x.type": "category"},
        [CODE, f"double({CODE})", f"CAST({CODE} AS DECIMAL(12, 3))", f"string({CODE})"],
    ),
    "flag": (LEVEL % 4 < 2, {}, ["level % 4 < 2", "int(level % 4 < 2)", "double(level % 4 < 2)"]),
    "binary": ((LEVEL % 4 < 2).astype(int), {}, ["level % 4 < 2", "string(level % 4 < 2)"]),
    "duration": (pd.to_timedelta(9 * LEVEL, "h"), {}, ["make_dt_interval(0, 9 * level)", "32400 * level"]),
    "clock": (
        [f"{level + 6:02}:15" for level in LEVEL],
        {},
        ["format_string('%02d:15', level + 6)", "make_dt_interval(0, level + 6, 15)", "level + 6.25"],
    ),
    "decimal comma": ([f"{level},5" for level in LEVEL], {}, ["concat(level, ',5')", "level + 0.5"]),
    "detection limits": (
        ["<1.0", *(f"{level}.0" for level in range(1, 11)), ">10.0"] * 20,
        {},
        ["CASE level WHEN 0 THEN '<1.0' WHEN 11 THEN '>10.0' ELSE concat(level, '.0*') END"],
    ),
    "prefix": ([f"Rs. {level}" for level in LEVEL], {}, ["concat('Rs. ', level)", "level"]),
    "thousands": (
        [f"{level + 1}.000,5 €" for level in LEVEL],
        {},
        ["concat(level + 1, '.001')", "1000.5 + 1000 * level"],
    ),
    "sentinel": (
        np.where(LEVEL == 3, -999, LEVEL),
        {"cleaning.missing": ["-999"]},
        ["if(level = 3, -999, level)", "nullif(level, 3)"],
    ),
}
QUICK_CASES = ("timestamp", "clock")  # each case loads a model into Spark, which takes seconds


@pytest.fixture
def new_york_spark(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    yield spark
    spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[] if case in QUICK_CASES else pytest.mark.system) for case in CASES]
)
def test_every_form_of_a_column_gives_the_training_classes(case, new_york_spark, tmp_path):
    values, settings, expressions = CASES[case]
    settings = settings | {"dependence.time_column": "none", "dependence.group_column": "none"}
    compare_criteria(pd.DataFrame({"x": values}), LABELS, depth=7, folds=2, settings=settings).save_model(
        tmp_path / "model"
    )
    model = PipelineModel.load(str(tmp_path / "model"))
    levels = new_york_spark.range(12, numPartitions=1).selectExpr("int(id) AS level")
    for expression in expressions:
        predictions = model.transform(levels.selectExpr(f"{expression} AS x")).select("predicted_class").collect()
        assert [row[0] for row in predictions] == LABELS[:12].tolist(), expression


@pytest.mark.parametrize(
    "parser",
    [
        ColumnParser(type="number", missing_markers=("-999", "<0"), unit_factors={"": 1, "$": 1, "£": 2, "kg": 1000}),
        ColumnParser(type="number", missing_markers=(), decimal=",", unit_factors={"": 100, "%": 1}, prefix="Rs."),
    ],
)
def test_text_gives_the_numbers_that_cleaning_parses(parser, spark):
    texts = [
        "7",
        "0.29",
        "1,234",
        "1.234",
        "1,234.5",
        "1.234,5",
        "12,34,567",
        "1 234",
        "1e3",
        "-999.0",
        "x",
        "",
        "1,2,3",
    ]
    texts += ["<1.0", "> 15", "<=2", "<0", "≥3", "7*", "12.-", "12-", "5 (est)", "−4", "１２．５", "5d"]
    texts += ["$5", "-$5", "$-5", "($40)", "Ł22.47", "1.1 kg", "3 lb", "12 %", "Rs. 5", "-Rs. 5", "<Rs. 1,5"]
    aliases = Aliases()
    query = aliases.build_select_sql({"number": build_number_sql("x", parser, aliases)}, "texts")
    spark.createDataFrame(pa.table({"x": texts})).createOrReplaceTempView("texts")
    table = spark.sql(query).toArrow()
    assert table.column_names == ["x", "number"]
    actual = table["number"].to_numpy()
    expected = parser.parse_numeric(pa.array(texts)).numbers
    pd.testing.assert_series_equal(pd.Series(actual, texts), pd.Series(expected, texts), check_exact=True)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.system
def test_calendar_features_are_computed_from_their_date_column(zone, new_york_spark, tmp_path):
    times = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 1_500_000, 600), "min")
    labels = np.select(
        [times.hour < 6, times.day_of_week == 6, times.month == 3], ["night", "Sunday", "March"], "other"
    )
    frame = pd.DataFrame({"x": times.tz_localize(zone)})
    result = compare_criteria(frame, labels, depth=6, folds=2, settings={"dependence.time_column": "none"})
    assert set(result.importances["feature"]) == {"hour(x)", "weekday(x)", "month(x)"}
    assert (result.rules["confidence"] == 1).all()
    result.save_model(tmp_path / "model")
    model = PipelineModel.load(str(tmp_path / "model"))
    rows = new_york_spark.createDataFrame(pd.DataFrame({"text": times.astype(str), "label": labels})).coalesce(1)
    expressions = ["text", "CAST(text AS TIMESTAMP_NTZ)", "concat(text, '+05:30')"]
    for expression in expressions + ["timestamp(concat(text, '+05:30'))"] * bool(zone):
        predictions = model.transform(rows.selectExpr(f"{expression} AS x", "label"))
        assert predictions.where("predicted_class != label").count() == 0, expression
