"""The report's first screen, for each kind of label, in a browser."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sievework
from sievework.report.bars import Scale, group_findings, layout_periods
from sievework.report.results import SvgChart
from tests.report.browsing import find_clipped_numbers, read_column

ROW_COUNT = 4000


@pytest.fixture
def show(browser):
    """Open the report at a phone's width. No number in it may be clipped."""
    page = browser.new_page(viewport={"width": 390, "height": 800})

    def show(results):
        page.set_content(results.render_page("report.html"))
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        assert find_clipped_numbers(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        return page

    yield show
    page.close()


def read_bar_end(bar_row):
    """The right end of the drawn bar, as a fraction of the axis."""
    axis, bar = bar_row.locator("svg").bounding_box(), bar_row.locator(".excess").bounding_box()
    return (bar["x"] + bar["width"] - axis["x"]) / axis["width"]


def build_row(class_name, rate=0.5, refines=None):
    return {"class": class_name, "rate": rate, "baseline": 0.01, "refines": refines, "items": [f"rate = {rate}"]}


def test_a_refinement_follows_its_parent_within_its_class():
    rows = [build_row("a", 0.3), build_row("a", 0.4), build_row("a", 0.5, 0), build_row("a", 0.6, 2)]
    first, second = group_findings([*rows, build_row("b", 0.03, refines=1)], "rate")
    assert [(bar.value, bar.depth) for bar in first.bars] == [(0.3, 0), (0.5, 1), (0.6, 2), (0.4, 0)]
    assert first.bars[1].inherited_items == rows[0]["items"]
    assert [bar.depth for bar in second.bars] == [0]
    assert (first.scale.high, second.scale.high) == (1, 0.03)


def test_each_class_has_a_visible_bar_however_many_findings_precede_it():
    groups = group_findings([build_row(name) for name in range(12) for _ in range(3)], "rate")
    assert [[bar.is_visible for bar in group.bars] for group in groups] == [[True, False, False]] * 12


def test_a_sparse_period_does_not_set_the_scale():
    rows = [{"count": count, "rate": rate} for count, rate in [(1, 1.0), (0, None), (100, 0.03), (100, 0.05)]]
    layout = layout_periods(rows, 0.04)
    assert (layout.scale.high, layout.highest["rate"]) == (0.05, 0.05)


def test_a_scale_spans_the_largest_floats():
    assert Scale.from_means([-1.7e308, 1.7e308]).to_percent(0) == 50


def test_each_class_has_bars_of_its_rates_or_is_said_to_have_no_finding(show):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"plan": rng.choice(["basic", "pro"], ROW_COUNT), "age": rng.integers(18, 80, ROW_COUNT)})
    rate = 0.1 + (frame["plan"] == "basic") * np.where(frame["age"] < 35, 0.8, 0.35)
    labels = np.where(rng.random(ROW_COUNT) < rate, "left", "stayed")
    frame["y"] = np.where(rng.random(ROW_COUNT) < 0.1, "unknown", labels)
    results = sievework.analyze(frame, "y", ["findings"])
    page = show(results)
    assert page.locator(".bar-group h3").all_inner_texts() == ["y = left", "y = stayed", "y = unknown"]
    assert "No finding" in page.inner_text(".bar-group.empty")
    findings = results.tables["leading_findings"]
    assert page.locator(".refinement").count() == findings["refines"].count() > 0
    for finding in findings.itertuples():
        bar_row = page.locator(".bar-row", has_text=finding.sentence)
        assert f"{finding.count:,} rows" in bar_row.inner_text()
        assert bar_row.locator(".value b").inner_text() == f"{finding.rate:.1%}"
        assert read_bar_end(bar_row) == pytest.approx(finding.rate, abs=0.005)
    assert set(read_column(page.locator("[data-table=column_associations]"), "Column")) == {"plan", "age"}
    assert page.locator("#label-over-time").count() == 0


@pytest.mark.parametrize(("outlier", "first_title"), [(0, "High price"), (1e12, "price above")])
def test_a_numeric_target_is_never_called_classes(show, outlier, first_title):
    rng = np.random.default_rng(0)
    area = rng.integers(20, 200, 600)
    price = (2e6 * area + rng.normal(0, 1e7, 600)).round()
    price[0] += outlier
    frame = {"area": area, "floor": rng.integers(0, 5, 600), "price": price}
    results = sievework.analyze(frame, "price", settings={"trees.depth": 2, "significance.permutations": 100})
    page = show(results)
    assert any(title.startswith(first_title) for title in page.locator(".bar-group h3").all_inner_texts())
    assert "class" not in page.inner_text("header") + page.inner_text("#answers")
    messages = [message for messages in results.summary["findings"].values() for message in messages]
    for text in (page.inner_text("body"), results._repr_html_(), " ".join(messages)):
        assert re.findall(r"\d (?:ordered )?classes", text) == []


def test_a_step_in_the_rate_is_visible_over_time(show):
    rng = np.random.default_rng(0)
    times = (pd.Timestamp("2024-03-01") + pd.to_timedelta(30 * rng.random(8000), "D")).floor("s")
    labels = np.where(rng.random(8000) < np.where(times.day < 16, 0.1, 0.35), "yes", "no")
    frame = pd.DataFrame({"time": times, "browser": rng.choice(list("abc"), 8000), "y": labels})
    page = show(sievework.analyze(frame, "y", ["findings"], {"dependence.time_column": "none"}))
    assert "y = yes in each day of time" in page.inner_text("#label-over-time")
    heights = page.locator(".periods rect").evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().height)")
    assert len(heights) == 30
    assert min(heights[15:]) > max(heights[:15]) + 20


def test_baskets_open_with_rules_whose_counts_are_the_tables(show):
    rng = np.random.default_rng(0)
    presence = pd.DataFrame(rng.random((ROW_COUNT, 4)) < 0.3, columns=["tea", "milk", "jam", "rice"])
    presence["milk"] |= presence["tea"] & (rng.random(ROW_COUNT) < 0.7)
    page = show(sievework.analyze(presence, stages=["rules"], format="baskets"))
    bar_row = page.locator("#answers > :first-child .bar-row").first
    antecedent, consequent = bar_row.locator(".condition").all_inner_texts()
    joint_count, antecedent_count = (presence[antecedent] & presence[consequent]).sum(), presence[antecedent].sum()
    assert bar_row.locator(".size > *").all_inner_texts() == [
        f"{joint_count:,} baskets with both",
        f"of {antecedent_count:,} with {antecedent}",
    ]
    assert read_bar_end(bar_row) == pytest.approx(joint_count / antecedent_count, abs=0.005)
    table_view = page.locator("[data-table=association_rules]")
    assert read_column(table_view, "Rows with both")[0] == f"{joint_count:,}"
    assert read_column(table_view, "Rows with the antecedent")[0] == f"{antecedent_count:,}"


def test_a_phone_opens_a_wide_chart_whole_and_a_tap_enlarges_it(show):
    results = sievework.analyze({"a": ["x", "y"] * 50, "b": ["u", "v"] * 49 + ["v", "u"]}, stages=["network"])
    chart = SvgChart('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 300"/>')
    frame = show(replace(results, charts={"network": chart})).locator(".wide")
    is_scrollable = "frame => frame.scrollWidth > frame.clientWidth"
    assert not frame.evaluate(is_scrollable)
    frame.click()
    assert frame.evaluate(is_scrollable)
