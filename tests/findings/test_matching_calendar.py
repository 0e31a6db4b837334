"""Findings on the hour, weekday and month are matched from their date column."""

import numpy as np
import pandas as pd
import pytest

from sievework import analyze
from tests.support.cli import invoke_cli
from tests.support.results import publish_results

TIMES = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 1_500_000, 3000), "min")
ZONED_TIMES = TIMES.tz_localize("Asia/Kolkata")


@pytest.fixture(scope="module")
def results():
    labels = np.where((TIMES.hour < 3) | (TIMES.day_of_week == 6) | (TIMES.month == 3), "yes", "no")
    settings = {"positive_class": "yes", "dependence.time_column": "none"}
    results = analyze(pd.DataFrame({"departure": ZONED_TIMES, "y": labels}), "y", ["findings"], settings)
    columns = {condition["column"] for cell in results.tables["leading_findings"]["conditions"] for condition in cell}
    assert columns == {"hour(departure)", "weekday(departure)", "month(departure)"}
    return results


def get_counts(results):
    return results.tables["leading_findings"]["count"].tolist()


def test_any_time_zone_or_text_gives_the_counts(results):
    for times in (ZONED_TIMES, ZONED_TIMES.tz_convert("America/New_York"), ZONED_TIMES.astype(str), TIMES):
        assert results.match_findings(pd.DataFrame({"departure": times})).sum().tolist() == get_counts(results)


def test_a_spark_timestamp_gives_the_counts(results, spark):
    matches = results.match_findings(spark.createDataFrame(pd.DataFrame({"departure": ZONED_TIMES})))
    assert matches.toPandas().sum().tolist() == get_counts(results)


def test_apply_gives_the_counts_and_one_warning(results, tmp_path):
    publish_results(tmp_path, results)
    pd.DataFrame({"departure": [*ZONED_TIMES.astype(str), "soon"], "seat": 1}).to_csv(tmp_path / "new.csv", index=False)
    run = invoke_cli(tmp_path, "apply", "data", tmp_path / "new.csv", "--output", tmp_path / "matches.csv")
    assert run.output.count("'departure': 1 value could not be parsed") == run.output.count("not be parsed") == 1
    assert pd.read_csv(tmp_path / "matches.csv").filter(like="finding").sum().tolist() == get_counts(results)
