"""What the findings say: their language, their readability, and what they leave out."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import sievework
from sievework.cleaning.api import prepare
from sievework.findings.readability import order_segments
from sievework.findings.search import search_findings
from tests.findings.helpers import TOWNS, draw_labels, generate_features, prepare_numeric


def analyze(frame, labels, **settings):
    return sievework.analyze(frame, pd.Series(labels, name="y"), ["findings"], settings)


def list_texts(results):
    return [" and ".join(items) for items in results.tables["leading_findings"]["items"]]


def test_category_set_is_found_and_matches_new_rows():
    rng = np.random.default_rng(0)
    frame = generate_features(rng, 3000).assign(country=rng.choice(TOWNS[:30], 3000))
    is_member = frame.country.isin(TOWNS[:10])
    results = analyze(frame, draw_labels(rng, np.where(is_member, 0.4, 0.08)))
    assert list_texts(results) == [f"country in {{{', '.join(TOWNS[:10])}}}"]
    assert results.match_findings(frame)["finding_0"].equals(is_member)


def test_rarest_of_many_categories_is_found():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"town": np.repeat(TOWNS, [20, *[60] * 299])})
    results = analyze(frame, draw_labels(rng, np.where(frame.town == "aa", 0.9, 0.03)))
    assert list_texts(results) == ["town = aa"]
    assert results.match_findings(frame)["finding_0"].sum() == 20


def test_ordered_category_gets_a_threshold():
    rng = np.random.default_rng(2)
    sizes = pd.Categorical.from_codes(rng.integers(6, size=2000), ["XS", "S", "M", "L", "XL", "XXL"], ordered=True)
    frame = generate_features(rng, 2000).assign(fit=sizes)
    results = analyze(frame, draw_labels(rng, np.where(sizes >= "L", 0.5, 0.1)))
    assert list_texts(results) == ["fit >= L"]
    assert results.match_findings(frame)["finding_0"].tolist() == (sizes >= "L").tolist()


@pytest.mark.parametrize(("name", "value", "text"), [("paperless", 1, "yes"), ("paperless", 0, "no"), ("sex", 1, "1")])
def test_flag_is_written_as_an_equality(name, value, text):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({name: rng.integers(2, size=1000)})
    results = analyze(frame, draw_labels(rng, np.where(frame[name] == value, 0.5, 0.1)))
    assert list_texts(results) == [f"{name} = {text}"]
    assert results.match_findings(frame)["finding_0"].tolist() == (frame[name] == value).tolist()


def test_range_of_one_value_is_written_as_that_value():
    frame = generate_features(rng := np.random.default_rng(3), 3000).assign(hour=rng.integers(24, size=3000))
    assert list_texts(analyze(frame, draw_labels(rng, np.where(frame.hour == 8, 0.9, 0.1)))) == ["hour = 8"]


def test_side_that_deviates_is_stated():
    frame = generate_features(rng := np.random.default_rng(4), 5000)
    findings = analyze(frame, draw_labels(rng, np.where(frame.color == "red", 0.05, 0.3))).tables["leading_findings"]
    assert findings[["items", "class"]].map(str).to_numpy().tolist() == [["['color = red']", "no"]]


def test_exception_to_a_rule_is_stated_instead_of_arbitrary_parts_of_the_rule():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"region": rng.choice(TOWNS[:30], 4000)})
    labels = draw_labels(rng, np.where(frame.region.isin(TOWNS[:3]), 0.03, 0.97))
    assert list_texts(analyze(frame, labels, positive_class="yes")) == ["region in {aa, ab, ac}"]


def test_second_risk_factor_is_not_stated_as_its_large_complement():
    frame = generate_features(rng := np.random.default_rng(4), 8000)
    labels = draw_labels(rng, 0.1 + 0.5 * (frame.a >= 50) + 0.25 * (frame.color == "red"))
    assert set(list_texts(analyze(frame, labels))) == {"a >= 50", "color = red"}


def test_negligible_difference_is_not_listed_and_its_column_says_why():
    is_treated = np.arange(300_000) % 2 == 0
    labels = np.arange(300_000) < np.where(is_treated, 152_000, 148_000)
    results = analyze(pd.DataFrame({"treated": is_treated}), labels)
    [association] = results.tables["column_associations"].to_dict("records")
    assert results.tables["leading_findings"].empty
    assert (association["status"], association["q_value"] < 1e-6) == ("weak", True)
    assert "too small" in association["reason"]
    assert "by a difference large enough to list" in results.summary["findings"]["significance"][0]
    assert results.summary["significance"]["leading"]["detectable_difference"] == pytest.approx(0.05)


def test_shares_additions_and_refinements_are_those_of_filtering():
    frame = generate_features(rng := np.random.default_rng(5), 20_000)
    labels = draw_labels(rng, expit((frame.b - 58) / 6 + 2 * (frame.color == "red")))
    results = analyze(frame, labels)
    findings, matches = results.tables["leading_findings"], results.match_findings(frame).to_numpy().T
    assert findings["refines"].notna().any()
    assert findings["added_count"].between(1, findings["count"] - 1).any()
    for index, finding in enumerate(findings.to_dict("records")):
        is_in_class = labels == finding["class"]
        is_added = matches[index] & ~matches[:index][findings["class"][:index] == finding["class"]].any(axis=0)
        assert finding["class_share"] == pytest.approx(matches[index][is_in_class].mean())
        assert finding["added_count"] == is_added.sum()
        assert finding["count"] <= 0.8 * len(frame)
        if is_added.sum() > 0.2 * finding["count"]:
            assert finding["added_rate"] == pytest.approx(is_in_class[is_added].mean())
            assert finding["added_rate"] > finding["baseline"]
        if pd.notna(parent := finding["refines"]):
            assert parent < index
            assert matches[int(parent)][matches[index]].mean() >= 0.9
            assert f"a refinement of {list_texts(results)[int(parent)]};" in finding["sentence"]


def test_segment_that_adds_only_safe_rows_is_refused_unless_an_order_avoids_that():
    residuals = np.repeat([0.5, -0.1, 0.3, -0.2], 10)
    first, second, third, _ = (np.arange(40) // 10 == index for index in range(4))
    assert order_segments([first | third, first | second], residuals) is None
    assert order_segments([third, first | third], residuals) == [1, 0]  # it contains the earlier one
    assert order_segments([third, first, first | second], residuals) == [0, 2, 1]


def test_column_associations_give_every_column_a_reason():
    frame = generate_features(rng := np.random.default_rng(6), 6000)
    frame = frame.assign(proxy=frame.a + rng.normal(0, 20, 6000), constant=1, site=rng.integers(2, size=6000))
    labels = draw_labels(rng, 0.05 + 0.5 * (frame.a >= 70) + 0.15 * (frame.color == "red"))
    results = analyze(frame, labels, **{"significance.leading": 1, "significance.adjust_for": ["site"]})
    table = results.tables["column_associations"].set_index("column")
    assert table["status"].to_dict() == {
        "a": "listed",
        "proxy": "explained",
        "color": "past the limit",
        **dict.fromkeys("bcd", "weak"),
        **dict.fromkeys(["constant", "site"], "dropped"),
    }
    assert table.loc["proxy", "finding"] == 0
    assert "a >= 70" in table.loc["proxy", "reason"]
    assert table.loc["color", ["condition", "count"]].tolist() == ["color = red", (frame.color == "red").sum()]


def get_associations(result):
    return {row["column"]: row for row in result.present().tables["column_associations"].to_pylist()}


def test_column_is_not_explained_by_a_finding_that_is_independent_of_it():
    frame = generate_features(rng := np.random.default_rng(6), 20_000)
    labels = draw_labels(rng, 0.05 + 0.7 * (frame.a >= 70) + 0.15 * (frame.c > 0.92))
    association = get_associations(search_findings(prepare(frame, labels)))["c"]
    assert (association["status"], association["finding"]) == ("weak", None)
    assert "significant, but" in association["reason"]


def test_column_is_past_the_limit_of_a_class_other_than_its_best():
    frame = generate_features(rng := np.random.default_rng(6), 6000)
    frame["proxy"] = frame.a + rng.normal(0, 10, 6000)
    is_second = rng.random(6000) < 0.05 + 0.6 * (frame.color == "red") + 0.3 * (frame.proxy < 10)
    labels = np.where(frame.a >= 70, "first", np.where(is_second, "second", "third"))
    result = search_findings(prepare(frame, labels), leading=1, max_conditions=1)
    assert get_associations(result)["proxy"]["status"] == "past the limit"


def test_column_whose_finding_fails_on_all_rows_says_so():
    frame = generate_features(rng := np.random.default_rng(6), 3000)
    target = rng.normal(100 + 20 * (frame.a >= 50), 10)
    target[5] = 2e9  # outside the sample
    result = search_findings(prepare_numeric(frame, target), max_sample_rows=300)
    assert "does not hold on all rows" in get_associations(result)["a"]["reason"]


def test_class_beside_a_full_list_is_not_said_to_have_no_association():
    frame = generate_features(rng := np.random.default_rng(6), 3000)
    labels = draw_labels(rng, np.where((frame.a >= 85) | (frame.c < 0.1), 0.95, 0.02))
    result = search_findings(prepare(frame, labels), leading=1, max_conditions=1, positive_class="no")
    assert result.present().messages[1] == "No finding is listed for label = no."
    assert get_associations(result)["c"]["status"] == "past the limit"


def test_mean_is_tested_where_ranks_point_the_other_way():
    rng = np.random.default_rng(7)
    frame = generate_features(rng, 10_000).assign(driver=rng.choice(["old", "young"], 10_000, p=[0.7, 0.3]))
    is_young = frame.driver == "young"
    claims = rng.exponential(np.where(is_young, 20_000, 1000)) * (rng.random(10_000) < np.where(is_young, 0.045, 0.1))
    finding = analyze(frame, claims.round(2)).tables["leading_findings"].iloc[0]
    assert (list(finding["items"]), finding["class"]) == (["driver = young"], "high")
    assert finding["mean"] == pytest.approx(claims.round(2)[is_young].mean())


@pytest.mark.parametrize("outlier", [2_500_000_123, 1.7e308])
def test_outlier_in_the_target_gives_findings_about_the_median(outlier):
    frame = generate_features(rng := np.random.default_rng(8), 1000)
    target = np.append(outlier, rng.normal(100 + 20 * (frame.a[1:] >= 50), 10))
    results = analyze(frame, target, positive_class="high")
    assert results.summary["significance"]["leading"]["statistic"] == "median"
    assert results.tables["leading_findings"]["sentence"][0].startswith("a >= 50: y is above its median of 1")


@pytest.mark.parametrize(("scale", "offset"), [(1e306, 0), (1e-300, 0), (0.01, 1e6)])
def test_means_of_any_magnitude_differ_from_their_baseline_in_print(scale, offset):
    frame = generate_features(rng := np.random.default_rng(9), 1000)
    results = analyze(frame, offset + scale * rng.normal(10 + 2 * (frame.a >= 80), 1))
    mean, baseline = results.tables["leading_findings"]["sentence"].str.extract(r"y (\S+), against (\S+)").iloc[0]
    assert float(mean.replace(",", "")) - float(baseline.replace(",", "")) == pytest.approx(
        1.6 * scale, rel=0.15, abs=0
    )


def test_stated_detectable_difference_is_detected_and_half_of_it_is_not():
    def run(seed, difference):
        frame = pd.DataFrame((rng := np.random.default_rng(seed)).integers(2, size=(1000, 6))).add_prefix("flag_")
        return search_findings(prepare(frame, rng.random(1000) < 0.4 + difference * (frame.flag_0 - 0.5)))

    difference = (result := run(0, 0)).search.detectable_difference
    assert f"1,000 rows, a difference of less than about {100 * difference:.0f} percent" in result.present().messages[1]
    power, half_power = (
        np.mean([bool(run(seed, size).findings) for seed in range(40)]) for size in (difference, difference / 2)
    )
    assert 0.65 < power < 0.95
    assert half_power < 0.3


def test_detectable_difference_is_that_of_the_largest_class():
    frame = generate_features(rng := np.random.default_rng(0), 3000)
    labels = rng.choice(["a", "b", "c"], 3000, p=[0.01, 0.5, 0.49])
    multiclass, binary = (search_findings(prepare(frame, values)).search for values in (labels, labels == "b"))
    assert multiclass.detectable_difference == pytest.approx(binary.detectable_difference, rel=0.1)


def test_detectable_difference_of_a_case_control_sample_is_a_difference_on_all_rows():
    dataset = prepare(generate_features(rng := np.random.default_rng(0), 20_000), rng.random(20_000) < 0.01)
    sampled, complete = (search_findings(dataset, max_sample_rows=count).search for count in (1000, 20_000))
    assert 1 < sampled.detectable_difference / complete.detectable_difference < 1.3


def test_detectable_difference_grows_with_small_strata():
    frame = generate_features(rng := np.random.default_rng(0), 600).assign(town=np.repeat(TOWNS, 2))
    dataset = prepare(frame, rng.random(600) < 0.5)
    paired, pooled = (search_findings(dataset, **{option: ["town"]}).search for option in ("adjust_for", "excluded"))
    assert paired.detectable_difference / pooled.detectable_difference == pytest.approx(2**0.5, rel=0.1)


def test_label_that_is_constant_within_strata_has_no_detectable_difference():
    frame = generate_features(np.random.default_rng(0), 500)
    result = search_findings(prepare(frame, frame.color.to_numpy() == "red"), adjust_for=["color"])
    assert result.search.detectable_difference is None
    assert result.present().messages[1].startswith("Within the strata of color, the 500 rows leave too little")


def test_every_value_of_an_adjusted_category_is_a_stratum():
    rng = np.random.default_rng(10)
    city = rng.integers(300, size=6000)
    risk = rng.random(300)[city]
    frame = pd.DataFrame({"city": np.array(TOWNS)[city], "treated": draw_labels(rng, risk)})
    summary = analyze(frame, draw_labels(rng, risk), **{"significance.adjust_for": ["city"]}).summary
    assert (summary["significance"]["leading"]["stratum_count"], summary["significance"]["leading"]["count"]) == (
        300,
        0,
    )


@pytest.mark.parametrize("weights", [(0, 3, 0), (2, 2, 2)])
def test_binned_confounders_are_removed_or_the_guarantee_is_withdrawn(weights):
    rng = np.random.default_rng(11)
    frame = pd.DataFrame(rng.normal(size=(30_000, 3)), columns=list("abc"))
    score = frame @ np.array(weights)
    frame["proxy"] = score + rng.normal(0, 0.05, 30_000)
    results = analyze(frame, draw_labels(rng, expit(score)), **{"significance.adjust_for": list("abc")})
    leading = results.summary["significance"]["leading"]
    if weights[0]:
        assert leading["controls"] is None
        assert "still varies with a, b, c" in leading["confounding_warning"]
    else:
        assert (leading["controls"], leading["count"]) == ("family-wise error rate", 0)
