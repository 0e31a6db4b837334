import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sievework
from sievework.contrast.additive_model import fit_additive_model
from sievework.contrast.search import search_contrast
from tests.contrast.trials import (
    SEGMENTS,
    UNIFORM_CASES,
    generate_clusters,
    generate_experiment,
    generate_pairs,
    generate_periods,
    generate_skewed_target,
    prepare_contrast,
    run_contrast,
)


def analyze(frame, **settings):
    return sievework.analyze(frame, "y", ["contrast"], {"findings.contrast": "side", **settings})


def list_segments(contrast):
    return [finding.segment.name for finding in contrast.findings]


def expand_counts(cells):
    rows = [(side, size, int(case < cases)) for side, size, cases, count in cells for case in range(count)]
    return pd.DataFrame(rows, columns=["side", "size", "y"])


@pytest.fixture(scope="module")
def periods():
    return generate_periods(np.random.default_rng(1), select_rows=SEGMENTS["one category"])


@pytest.fixture(scope="module")
def results(periods):
    return analyze(periods)


@pytest.mark.parametrize("case", UNIFORM_CASES)
def test_a_constant_difference_rarely_gives_a_segment(case):
    contrasts = [run_contrast(UNIFORM_CASES[case](np.random.default_rng(seed))) for seed in range(6)]
    assert sum(bool(contrast.findings) for contrast in contrasts) <= 1


@pytest.mark.parametrize(
    ("segment", "expected"),
    [("two categories", "region in {east, islands}"), ("two conditions", "age >= 45 and device = mobile")],
)
@pytest.mark.parametrize("extra", [0.25, -0.25])
def test_a_planted_segment_is_the_first(segment, expected, extra):
    frame = generate_skewed_target(np.random.default_rng(0), select_rows=SEGMENTS[segment], extra=60 * extra)
    assert list_segments(run_contrast(frame))[0] == expected


def test_counts_and_rates_are_those_of_the_filtered_rows(periods, results):
    finding = results.tables["contrast_findings"].iloc[0]
    inside = periods[periods["plan"] == "pro"].groupby("side")["y"]
    outside = periods[periods["plan"] != "pro"].groupby("side")["y"].mean()
    assert finding["items"] == ["plan = pro"]
    assert [finding["baseline_count"], finding["comparison_count"]] == inside.size().tolist()
    assert [finding["baseline_rate"], finding["comparison_rate"]] == pytest.approx(inside.mean().tolist())
    assert finding["difference_elsewhere"] == pytest.approx(outside["test"] - outside["control"])


def test_the_decomposition_covers_all_rows_and_sums_to_the_difference(periods, results):
    table, rates = results.tables["contrast_decomposition"], periods.groupby("side")["y"].mean()
    assert len(table) > 2
    assert table["count"].sum() == len(periods)
    assert (table["rate_effect"] + table["mix_effect"]).sum() == pytest.approx(
        rates["test"] - rates["control"], abs=1e-14
    )
    assert results.summary["contrast"]["difference"] == pytest.approx(rates["test"] - rates["control"])
    assert not results.summary["contrast"]["is_reversal"]


def test_the_report_has_both_charts_and_keeps_text_as_text(periods, tmp_path):
    frame = periods.replace({"plan": {"pro": "<b>pro</b>"}, "side": {"test": "$x_1$ <i>"}})
    page = analyze(frame).save_report(tmp_path / "report.html").read_text()
    assert "Chart: The two sides." in page
    assert "Chart: From one side to the other." in page
    assert "plan = &lt;b&gt;pro&lt;/b&gt;" in page


def test_row_order_changes_nothing(periods):
    assert list_segments(run_contrast(periods.sort_values(["side", "y"]))) == list_segments(run_contrast(periods))


def test_spark_and_a_sample_give_the_counts_of_all_rows(periods, spark):
    frame = periods.assign(side=periods["side"].mask(periods.index % 50 == 0))
    clean_dataset, settings = prepare_contrast(
        spark.createDataFrame(frame.astype({"side": object}).replace({np.nan: None}))
    )
    contrast = search_contrast(clean_dataset, "side", settings, max_sample_rows=5000)
    expected = run_contrast(frame)
    assert contrast.searched_row_count < 5200
    assert contrast.overall == expected.overall
    assert contrast.findings[0].segment == expected.findings[0].segment
    assert contrast.interval == pytest.approx(expected.interval)
    assert contrast.overall.baseline.row_count + contrast.overall.comparison.row_count == frame["side"].count()


def test_a_uniform_difference_states_what_could_have_been_missed():
    summary = analyze(generate_experiment(np.random.default_rng(0))).summary
    detectable = summary["contrast"]["detectable_difference"]
    assert summary["findings"]["contrast"][1].startswith("The difference looks uniform")

    def count_detections(extra):
        frames = (
            generate_experiment(
                np.random.default_rng(seed), select_rows=lambda frame: frame["device"] == "mobile", extra=extra
            )
            for seed in range(10)
        )
        return sum(bool(run_contrast(frame).findings) for frame in frames)

    assert count_detections(detectable) >= 6
    assert count_detections(detectable / 3) <= 3


def test_the_interval_of_a_mean_is_welchs():
    frame = generate_skewed_target(np.random.default_rng(0), share=0.1)
    sides = [frame.loc[frame["side"] == side, "y"] for side in ("test", "control")]
    expected = stats.ttest_ind(*sides, equal_var=False).confidence_interval()
    assert run_contrast(frame).interval == pytest.approx(tuple(expected), rel=1e-4)


def test_the_interval_of_a_rate_is_newcombes():
    # Newcombe (1998), table II, example (a): 56 of 70 against 48 of 80.
    frame = expand_counts([("b", 0, 28, 35), ("b", 1, 28, 35), ("a", 0, 24, 40), ("a", 1, 24, 40)])
    assert run_contrast(frame, positive_class="1").interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_the_interval_respects_the_sampling_unit():
    frame = generate_clusters(np.random.default_rng(0), is_cluster_randomized=True)
    means = frame.groupby(["side", "subject_id"])["y"].mean()
    expected = stats.ttest_ind(means["test"], means["control"]).confidence_interval()
    assert run_contrast(frame, positive_class="1").interval == pytest.approx(tuple(expected), abs=0.005)


@pytest.mark.parametrize(("copies", "verb"), [(1, "may be"), (4, "is")])
def test_simpsons_paradox_is_named(copies, verb):
    # Charig and others (1986): two treatments of small and large kidney stones.
    cells = [
        ("open", "small", 81, 87),
        ("open", "large", 192, 263),
        ("pcnl", "small", 234, 270),
        ("pcnl", "large", 55, 80),
    ]
    summary = analyze(pd.concat([expand_counts(cells)] * copies), positive_class="1").summary
    assert summary["contrast"]["difference"] > 0 > summary["contrast"]["rate_effect"]
    assert summary["contrast"]["is_reversal"] == (verb == "is")
    assert any(
        f"This {verb} a reversal (Simpson's paradox)" in sentence for sentence in summary["findings"]["contrast"]
    )


def test_pairs_are_compared_with_themselves():
    frame = generate_pairs(np.random.default_rng(0), SEGMENTS["one category"], extra=0.3)
    contrast = run_contrast(frame)
    expected = stats.ttest_rel(frame["y"][1000:], frame["y"][:1000]).confidence_interval()
    assert contrast.interval == pytest.approx(tuple(expected), abs=1e-3)
    assert list_segments(contrast) == ["plan = pro"]


def test_without_another_column_no_segment_is_said_to_be_tested(periods):
    messages = analyze(periods[["side", "y"]]).summary["findings"]["contrast"]
    assert messages[1].startswith("No segment was tested")


def test_a_segment_that_one_side_lacks_is_all_mix():
    cells = [("a", "old", 100, 1000), ("b", "old", 60, 600), ("b", "new", 200, 400)]
    results = analyze(expand_counts(cells))
    assert results.tables["contrast_findings"].empty
    assert results.tables["contrast_decomposition"]["rate_effect"].tolist() == [0, 0]
    assert results.summary["contrast"]["mix_effect"] == pytest.approx(0.16)


def test_a_column_that_determines_the_side_is_left_out(periods):
    is_comparison = periods["side"] == "test"
    days = pd.to_timedelta(np.arange(len(periods)) % 28 + 31 * is_comparison, "D")
    frame = periods.assign(day=pd.Timestamp("2026-05-01") + days, version=np.where(is_comparison, "v2", "v1"))
    contrast = run_contrast(frame.assign(shift=np.where(is_comparison, 3, 1 + periods.index % 2 * 4)))
    assert set(contrast.determining_columns) - {"month(day)"} == {"day", "version", "shift"}
    assert list_segments(contrast)[0] == "plan = pro"


@pytest.mark.parametrize(
    "values",
    [
        ("placebo", "drug"),
        ("before", "after"),
        ("May", "June"),
        ("May 2026", "June 2026"),
        ("Q4 2025", "Q1 2026"),
        ("week9", "week10"),
        ("no offer", "10% off"),
        ("no", "yes"),
        (2025, 2026),
        (False, True),
    ],
)
def test_the_baseline_is_the_control_or_the_earlier_value(values):
    frame = expand_counts([(side, size, 5, 20) for side in values[::-1] for size in (0, 1)])
    assert [value.lower() for value in run_contrast(frame).values] == [str(value).lower() for value in values]
    assert run_contrast(frame, **{"findings.baseline": values[1]}).values[0].lower() == str(values[1]).lower()


@pytest.mark.parametrize(
    ("build_side", "settings", "message"),
    [
        (lambda frame: "a", {}, "'side' has only one value"),
        (lambda frame: frame["plan"], {}, "has 3 values: basic, plus, pro"),
        (lambda frame: frame["spend"], {}, "needs a column with two values"),
        (lambda frame: frame["y"].map({0: "a", 1: "b"}), {}, "copies the label"),
        (lambda frame: np.where(frame.index < 3, "a", "b"), {}, "needs 5 rows on each side"),
        (lambda frame: frame["side"], {"findings.contrast": "y"}, "names the label"),
        (lambda frame: frame["side"], {"findings.contrast": "sides"}, "Did you mean 'side'"),
        (lambda frame: frame["side"], {"findings.baseline": "old"}, "must be one of control, test"),
        (
            lambda frame: frame["side"],
            {"findings.contrast": None, "findings.baseline": "test"},
            "needs findings.contrast",
        ),
    ],
)
def test_an_unusable_column_is_refused(periods, build_side, settings, message):
    with pytest.raises(sievework.InputError, match=message):
        run_contrast(periods.assign(side=build_side(periods)), **settings)


def test_without_the_setting_the_results_do_not_mention_a_contrast(periods):
    results = sievework.analyze(periods[:500], "y", ["findings"])
    assert "contrast" not in {*results.summary, *results.summary["findings"], *results.summary["skipped"]}


def test_the_additive_model_fits_effects_and_not_noise():
    rng = np.random.default_rng(0)
    columns = list(rng.integers(0, 10, (4, 5000)))
    signal = np.sin(columns[0]) + 0.1 * columns[2]
    noise = rng.normal(size=5000)
    assert fit_additive_model(signal + noise, columns, np.ones(4)) == pytest.approx(signal - signal.mean(), abs=0.25)
    assert not fit_additive_model(noise, columns, np.ones(4)).any()
