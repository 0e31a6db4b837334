"""`evaluate_findings`: counts against pandas, and each status on rows whose effect is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sievework import InputError, analyze
from tests.findings.churn import generate_customers, is_planted


def generate(seed, row_count=3000, **options):
    return generate_customers(np.random.default_rng(seed), row_count, **options)


def analyze_churn(frame, **settings):
    return analyze(frame, "churn", ["findings"], settings)


def get_status(results, frame):
    """Of the first finding, which is the planted one."""
    return results.evaluate_findings(frame)["status"][0]


@pytest.fixture(scope="module")
def results():
    return analyze_churn(generate(0))


def test_the_figures_are_those_of_filtering_the_rows(results):
    frame = generate(1, 1000)
    row = results.evaluate_findings(frame).iloc[0]
    is_matched = results.match_findings(frame)["finding_0"]
    has_churned = frame["churn"] == "yes"
    interval = stats.binomtest(has_churned[is_matched].sum(), is_matched.sum()).proportion_ci(method="wilson")
    assert row["count"] == is_matched.sum()
    assert (row["rate"], row["baseline"]) == (has_churned[is_matched].mean(), has_churned.mean())
    assert (row["rate_low"], row["rate_high"]) == pytest.approx(interval)
    assert row["odds_ratio"] == pytest.approx(stats.fisher_exact(pd.crosstab(is_matched, has_churned)).statistic)
    assert 1 < row["earlier_odds_ratio"] < results.tables["leading_findings"]["odds_ratio"][0]


@pytest.mark.parametrize(
    ("row_count", "options", "expected"),
    [
        (2000, {}, "holds"),
        (2000, {"offset": -1.5}, "holds"),  # the segment's rate is now the earlier baseline
        (2000, {"effect": 3}, "holds"),
        (20_000, {"effect": 0.8}, "weaker"),
        (2000, {"effect": 0}, "gone"),
        (2000, {"effect": 0, "offset": 1.5}, "gone"),  # the segment's rate is unchanged
        (2000, {"effect": -1}, "gone"),
        (12, {"effect": 0}, "undecided"),
        (1, {}, "undecided"),
        (2000, {"offset": -50}, "undecided"),
    ],
)
def test_a_status_follows_the_effect_and_not_the_base_rate(results, row_count, options, expected):
    assert get_status(results, generate(2, row_count, **options)) == expected


def test_unchanged_effects_are_rarely_gone_and_removed_ones_mostly(results):
    def count_gone(**options):
        return sum(get_status(results, generate(seed, 1000, **options)) == "gone" for seed in range(1, 21))

    assert count_gone(offset=1) == 0
    assert count_gone(effect=0) >= 18


def test_a_segment_without_exceptions_holds_on_few_rows():
    def generate_pure(row_count):
        return (frame := generate(0, row_count)).assign(churn=np.where(frame["contract"] == "monthly", "yes", "no"))

    assert get_status(analyze_churn(generate_pure(20_000)), generate_pure(16)) == "holds"


def test_the_evidence_does_not_reveal_the_label_of_one_row(results):
    frame = generate(1, 100)
    is_matched = results.match_findings(frame)["finding_0"]
    row = results.evaluate_findings(pd.concat([frame[is_matched][:1], frame[~is_matched]])).iloc[0]
    assert row["evidence"] == "Only 1 new row matches it."


def test_labels_are_read_in_any_spelling_and_unusable_ones_are_left_out():
    earlier, frame = (
        rows.assign(churn=(rows["churn"] == "yes").astype(int)) for rows in (generate(0), generate(1, 500))
    )
    results = analyze_churn(earlier)
    expected = results.evaluate_findings(frame)
    for labels in (frame["churn"].astype(bool), frame["churn"].astype(float).astype(str), frame["churn"] * 1.0):
        pd.testing.assert_frame_equal(results.evaluate_findings(frame.assign(churn=labels)), expected)
    pd.testing.assert_frame_equal(
        results.evaluate_findings(frame.drop(columns="churn"), list(frame["churn"])), expected
    )
    unusable = frame.head(3).assign(churn=[None, "?", "2"])
    with pytest.warns(UserWarning, match="Left out") as caught:
        actual = results.evaluate_findings(pd.concat([frame.astype({"churn": str}), unusable]))
    pd.testing.assert_frame_equal(actual, expected)
    assert [str(warning.message).split(" row")[0] for warning in caught] == ["Left out 2", "Left out 1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="churn"), "no column 'churn'"),
        (lambda frame: frame.drop(columns="tenure"), "lacks or repeats: tenure"),
        (lambda frame: frame.assign(churn="maybe"), "must be one of 'no', 'yes'"),
    ],
)
def test_unusable_rows_get_a_message(results, change, message):
    with pytest.raises(InputError, match=message):
        results.evaluate_findings(change(generate(1, 50)))


def test_unused_columns_are_ignored_and_no_finding_gives_no_row(results):
    frame = generate(1, 500)
    assert get_status(results, frame.assign(tags=[["a"]] * 500).rename(columns=str.upper)) == "holds"
    assert analyze_churn(generate(0, 300, effect=0)).evaluate_findings(frame).empty


def test_results_without_the_plan_say_what_they_lack(results):
    files = {"findings.json": results.files["findings.json"]}
    with pytest.raises(InputError, match=r"lack evaluation\.json.*Run the data set again"):
        replace(results, files=files).evaluate_findings(generate(1, 50))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_mean_is_judged_by_its_shift(sign):
    results = analyze_churn(generate(0, is_numeric=True, effect=sign))
    frame = generate(1, 1000, is_numeric=True, effect=sign, offset=-5 * sign)
    with pytest.warns(UserWarning, match="Left out 1 row without a label"):
        row = results.evaluate_findings(pd.concat([frame, frame.head(1).assign(churn="NA")]).astype(str)).iloc[0]
    is_matched = results.match_findings(frame)["finding_0"]
    inside = frame["churn"][is_matched]
    assert row["status"] == "holds"
    assert (row["mean"], row["baseline"]) == pytest.approx((inside.mean(), frame["churn"].mean()))
    assert (row["mean_low"], row["mean_high"]) == pytest.approx(stats.ttest_1samp(inside, 0).confidence_interval())
    assert row["shift"] == pytest.approx(inside.mean() - frame["churn"][~is_matched].mean(), rel=1e-4)
    assert get_status(results, generate(2, 1000, is_numeric=True, effect=0)) == "gone"


def test_an_effect_that_only_reflects_an_adjusted_column_is_gone():
    results = analyze_churn(generate(0), **{"significance.adjust_for": ["region", "charge"]})
    frame = generate(1)
    assert get_status(results, frame) == "holds"
    rng = np.random.default_rng(0)
    is_overseas = rng.random(len(frame)) < np.where(is_planted(frame), 0.8, 0.2)
    frame["region"] = np.where(is_overseas, "overseas", "inland")
    frame["churn"] = np.where(rng.random(len(frame)) < np.where(is_overseas, 0.6, 0.1), "yes", "no")
    row = results.evaluate_findings(frame).iloc[0]
    assert row["rate"] > 1.5 * row["baseline"]
    assert row["status"] == "gone"


def test_many_rows_of_few_units_decide_nothing():
    results = analyze_churn(generate(0, group_size=10), **{"dependence.group_column": "store_id"})
    frame = generate(1, effect=0, group_size=10)
    assert get_status(results, frame) == "gone"
    assert get_status(results, frame.assign(store_id=frame["contract"])) == "undecided"


def test_rows_after_the_analyzed_period_get_time_blocks_of_their_own():
    def generate_series(seed, start, **options):
        drift = np.repeat(np.random.default_rng(seed).normal(0, 0.7, 60), 50)
        return generate(seed, offset=drift, **options).assign(
            day=pd.Timestamp(start) + pd.to_timedelta(np.arange(3000) // 10, "D")
        )

    results = analyze_churn(generate_series(0, "2020-01-01"), **{"dependence.time_column": "day"})
    assert results.summary["dataset"]["sampling_unit"] == "time_block"
    assert get_status(results, generate_series(1, "2021-01-01")) == "holds"
    assert get_status(results, generate_series(1, "2021-01-01", effect=0)) == "gone"


def test_a_frequency_table_counts_its_cases():
    def aggregate(frame):
        return frame.value_counts(["contract", "region", "churn"]).reset_index(name="cases")

    results = analyze_churn(aggregate(generate(0)), **{"cleaning.count_column": "cases"})
    frame = generate(1)
    assert results.evaluate_findings(aggregate(frame))["count"][0] == results.match_findings(frame)["finding_0"].sum()


def test_baskets_are_lists_or_flags():
    def to_flags(frame):
        return pd.get_dummies(frame[["contract", "region"]]).assign(recent=frame["tenure"] < 24)

    def to_baskets(frame):
        return [list(row.index[row]) for _, row in to_flags(frame).iterrows()]

    earlier, frame = generate(0, 1500), generate(1, 1500, effect=0)
    settings = {"significance.adjust_for": ["region_north"]}
    results = analyze_churn(pd.DataFrame({"basket": to_baskets(earlier), "churn": earlier["churn"]}), **settings)
    expected = results.evaluate_findings(to_baskets(frame), frame["churn"])
    assert expected["status"][0] == "gone"
    assert expected["count"][0] == results.match_findings(to_baskets(frame))["finding_0"].sum()
    pd.testing.assert_frame_equal(results.evaluate_findings(to_flags(frame).assign(churn=frame["churn"])), expected)


def test_spark_gives_the_local_result(spark):
    options = {"is_numeric": True, "group_size": 10}
    settings = {"dependence.group_column": "store_id", "significance.adjust_for": ["charge"]}
    results = analyze_churn(generate(0, **options), **settings)
    frame = generate(1, 1000, **options).assign(**{"odd.name": 1})
    expected = results.evaluate_findings(frame)
    assert expected["status"][0] == "holds"
    actual = results.evaluate_findings(spark.createDataFrame(frame).repartition(3))
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
