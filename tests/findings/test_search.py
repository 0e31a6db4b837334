import json
import pickle
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sievework.cleaning.api import prepare
from sievework.cleaning.steps import clean_raw_dataset
from sievework.dataset import SamplingDesign
from sievework.errors import InputError, NotApplicable
from sievework.execution.executor import Executor, distribute_table, to_spark_frame
from sievework.findings.checks import check_findings
from sievework.findings.search import search_findings
from sievework.findings.selection import CONDITION_DISCOUNT
from sievework.frames.raw_rows import read_data
from sievework.settings.cleaning import CleaningSettings
from sievework.settings.dependence import DependenceSettings
from tests.findings.helpers import (
    TOWNS,
    compute_best_jaccard,
    draw_labels,
    generate_features,
    match_finding,
    prepare_baskets,
    prepare_numeric,
)


def list_texts(result):
    return [finding.segment_text for finding in result.findings]


def assert_recount_passes(*arguments):
    check = check_findings(*arguments)["findings_match_a_recount"]
    assert check.passed, check.description


@pytest.fixture(scope="module")
def planted():
    frame = generate_features(rng := np.random.default_rng(0), 12_000)
    rules = [(frame.b >= 57) & (frame.c < 0.37), frame.a >= 98, frame.d.isna()]
    dataset = prepare(frame, draw_labels(rng, np.where(np.any(rules, axis=0), 0.85, 0.05)))
    return frame, rules, dataset, search_findings(dataset)


def test_planted_rules_are_recovered_with_round_thresholds(planted):
    frame, rules, dataset, result = planted
    assert set(list_texts(result)) == {"b >= 57 and c < 0.37", "a >= 98", "d is missing"}
    assert all(compute_best_jaccard(frame, result, rule) == 1 for rule in rules)
    assert_recount_passes(result, dataset)


def test_presentation_has_the_documented_parts(planted):
    presentation = pickle.loads(pickle.dumps(planted[3])).present()
    table = presentation.tables["leading_findings"].to_pandas()
    assert {"items", "shortest", "count", "class", "class_count", "log10_p", "q_value", "redundant"} <= set(table)
    for name in ("odds_ratio", "lift", "expected_rate"):
        assert table[name].between(table[f"{name}_low"], table[f"{name}_high"]).all()
    assert (table.expected_rate < table.rate).all()
    assert list(table.conditions[0]) == [
        {"column": "b", "operator": ">=", "value": "57"},
        {"column": "c", "operator": "<", "value": "0.37"},
    ]
    assert list(table.sentence) == presentation.messages[:3]
    assert presentation.messages[3] == "No finding is listed for label = no."
    assert "family-wise error rate" in presentation.messages[4]
    assert json.loads(json.dumps(presentation.summary, allow_nan=False))["leading"]["by_class"] == {"yes": 3, "no": 0}
    assert "a >= 98" in "".join(ElementTree.fromstring(presentation.charts["leading_findings"]).itertext())


@pytest.mark.parametrize("field", ["count", "class_count", "log10_p"])
def test_recount_detects_a_wrong_value(planted, field):
    *_, dataset, result = planted
    wrong = replace(result.findings[0], **{field: getattr(result.findings[0], field) + 1})
    check = check_findings(replace(result, findings=(wrong,)), dataset)["findings_match_a_recount"]
    assert not check.passed
    assert f"has {field}" in check.description


def test_positive_class_comes_first_and_leading_limits_each_class():
    frame = generate_features(rng := np.random.default_rng(0), 5000)
    dataset = prepare(frame, draw_labels(rng, stats.logistic.cdf((frame.b - 55) / 5 + 3 * frame.c - 1.5)))
    result = search_findings(dataset, positive_class="no", leading=1)
    assert [finding.class_name for finding in result.findings] == ["no", "yes"]


def test_each_condition_is_needed_and_expected_rates_hold_on_new_rows():
    observed_errors, expected_errors = [], []
    for seed in range(12):
        frame = generate_features(rng := np.random.default_rng(seed), 21_000)
        rates = stats.logistic.cdf((frame.b - 50) / 15 + 2 * frame.c + frame.a / 50 - 3)
        train, labels = frame[:1000], draw_labels(rng, rates[:1000])
        for finding in search_findings(prepare(train, labels)).findings:
            mask, is_in_class = match_finding(frame, finding), labels == finding.class_name
            true_rate = (rates if finding.class_name == "yes" else 1 - rates)[1000:][mask[1000:]].mean()
            observed_errors.append(finding.rate.value - true_rate)
            expected_errors.append(finding.expected_rate.value - true_rate)
            for condition in finding.conditions:
                parent = match_finding(train, replace(finding, conditions=set(finding.conditions) - {condition}))
                cells = pd.crosstab(mask[:1000][parent], is_in_class[parent])
                # The largest weights among 5 columns: 1 of 8 category tests, and 1 of at least 32 threshold tests.
                max_weight = (1 / 5 / (32 if condition.operator in (">=", "<") else 8)) ** (1 - CONDITION_DISCOUNT)
                assert stats.fisher_exact(cells, alternative="greater").pvalue <= 0.05 * max_weight
    assert np.mean(observed_errors) > 0.01
    assert abs(np.mean(expected_errors)) < 0.02


def run_shuffled(rng, row_count, prevalence):
    labels = rng.permutation(row_count) < prevalence * row_count
    return search_findings(prepare(generate_features(rng, row_count), labels)).findings


def run_third_class(rng):
    frame = generate_features(rng, 600)
    labels = np.where(rng.random(600) < 0.25, "noise", np.where(frame.b > 50, "high", "low"))
    findings = search_findings(prepare(frame, labels)).findings
    assert {finding.class_name for finding in findings} >= {"high", "low"}
    return [finding for finding in findings if finding.class_name == "noise"]


def run_confounded(rng):
    frame = generate_features(rng, 1500)
    dataset = prepare(frame.assign(proxy=frame.b + rng.normal(0, 0.5, 1500)), frame.b + rng.normal(0, 3, 1500) > 53)
    return search_findings(dataset, adjust_for=["b"]).findings


def run_equal_means(rng, draw_values):
    frame = generate_features(rng, 2000)
    target = np.where(frame.c < 0.3, draw_values(2000), rng.normal(1, 0.3, 2000))
    return search_findings(prepare_numeric(frame, target)).findings


def run_many_categories(rng):
    frame = generate_features(rng, 3000).assign(town=np.char.add("town ", rng.choice(TOWNS, 3000)))
    return search_findings(prepare(frame, rng.random(3000) < 0.1)).findings


@pytest.mark.parametrize(
    "run_search",
    [
        lambda rng: run_shuffled(rng, 150, 0.5),
        lambda rng: run_shuffled(rng, 2000, 0.01),
        lambda rng: search_findings(prepare_numeric(generate_features(rng, 500), rng.pareto(1.1, 500))).findings,
        run_third_class,
        run_confounded,
        lambda rng: run_equal_means(rng, lambda size: rng.normal(1, 5, size)),
        lambda rng: run_equal_means(rng, lambda size: rng.lognormal(-0.5, 1, size)),
        lambda rng: run_equal_means(rng, lambda size: rng.exponential(10, size) * (rng.random(size) < 0.1)),
        run_many_categories,
    ],
    ids=[
        "small",
        "rare class",
        "heavy tail",
        "third class",
        "confounded",
        "variance",
        "skew",
        "zeros",
        "300 categories",
    ],
)
def test_false_headlines_are_rare(run_search):
    assert sum(bool(run_search(np.random.default_rng(seed))) for seed in range(30)) <= 3


def test_adjustment_removes_a_proxy_and_keeps_a_real_effect():
    frame = generate_features(rng := np.random.default_rng(1), 8000)
    frame["proxy"] = frame.b + rng.normal(0, 2, 8000)
    rates = stats.logistic.cdf((frame.b - 55) / 4 + np.log(4) * (frame.color == "red"))
    dataset = prepare(frame, draw_labels(rng, rates))
    assert "proxy" in " ".join(list_texts(search_findings(prepare(frame.drop(columns="b"), draw_labels(rng, rates)))))
    result = search_findings(dataset, adjust_for=["b"])
    assert list_texts(result) == ["color = red"]
    assert 3.3 < result.findings[0].odds_ratio.value < 4.8
    assert_recount_passes(result, dataset)


@pytest.mark.parametrize(("factor", "class_name"), [(8, "high"), (1 / 8, "low")])
def test_numeric_target_gets_a_shift_of_the_mean(factor, class_name):
    frame = generate_features(rng := np.random.default_rng(2), 4000)
    target = rng.lognormal(0, 1, 4000) * np.where(frame.a >= 95, factor, 1)
    result = search_findings(dataset := prepare_numeric(frame, target))
    presentation = result.present()
    (row,) = presentation.tables["leading_findings"].to_pylist()
    assert (row["items"], row["class"]) == (["a >= 95"], class_name)
    assert row["mean"] == pytest.approx(target[frame.a >= 95].mean())
    assert row["expected_mean_low"] < factor * np.exp(0.5) < row["expected_mean_high"]
    assert "mean price" in row["sentence"]
    assert_recount_passes(result, dataset)


def test_baskets_use_rare_and_absent_items():
    rng = np.random.default_rng(3)
    presence = rng.random((5000, 300)) < np.r_[0.3, 0.5, np.full(297, 0.05), 0.006]
    labels = rng.random(5000) < np.where(presence[:, 0] & ~presence[:, 1] | presence[:, 299], 0.9, 0.05)
    result = search_findings(baskets := prepare_baskets(presence, labels))
    assert list_texts(result) == ["item0 and no item1", "item299"]
    assert_recount_passes(result, baskets)
    assert list_texts(search_findings(baskets, adjust_for=["item0", "item1"])) == ["item299"]


def test_timestamps_and_category_complements():
    rng = np.random.default_rng(4)
    times = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 10**8, 3000), unit="s")
    frame = generate_features(rng, 3000).assign(time=times)
    labels = draw_labels(rng, np.where((times >= "2024-03-01") & (frame.color != "red"), 0.9, 0.05))
    # A label that changes with time would otherwise make time blocks the sampling unit.
    raw_dataset, dependence = read_data(frame, labels, Executor()), DependenceSettings(time_column="none")
    dataset = clean_raw_dataset(raw_dataset, CleaningSettings(), Executor(), dependence).dataset
    result = search_findings(dataset)
    assert list_texts(result) == ["color != red and time >= 2024-03-01 00:00:00"]
    assert_recount_passes(result, dataset)


def test_sample_keeps_a_rare_class_and_counts_cover_all_rows():
    frame = generate_features(rng := np.random.default_rng(5), 40_000)
    dataset = prepare(frame, draw_labels(rng, np.where(frame.a >= 90, 0.015, 0.0002)))
    result = search_findings(dataset, max_sample_rows=1000)
    assert result.search.searched_row_count < 1200
    assert compute_best_jaccard(frame, result, frame.a >= 90) >= 0.9
    assert_recount_passes(result, dataset)


def test_results_do_not_depend_on_partitions(spark):
    frame = generate_features(rng := np.random.default_rng(6), 5000)
    dataset = prepare_numeric(frame, rng.lognormal(frame.c * 2 + frame.a / 50))
    options = {"adjust_for": ["b", "color"], "max_sample_rows": 1500}
    expected = search_findings(dataset, **options)
    assert expected.findings
    shuffled = distribute_table(dataset.rows.take(rng.permutation(5000)), spark)
    for rows in (shuffled, to_spark_frame(shuffled).repartition(3)):
        assert search_findings(replace(dataset, rows=rows), **options) == expected
    assert_recount_passes(expected, replace(dataset, rows=shuffled))


@pytest.mark.parametrize(
    ("adjust_for", "expected"),
    [
        ([], "With only 3 rows, too few to compare, even a large difference could have been missed."),
        (["x"], "No column was left to search, so any difference could have been missed."),
    ],
)
def test_no_usable_condition_gives_an_empty_table(adjust_for, expected):
    result = search_findings(prepare(pd.DataFrame({"x": [1, 2, 3]}), ["a", "b", "a"]), adjust_for=adjust_for)
    presentation = result.present()
    assert presentation.tables["leading_findings"].num_rows == 0
    assert presentation.messages[:2] == ["No condition is significantly associated with label.", expected]


@pytest.mark.parametrize(
    "options", [{"alpha": 1}, {"leading": 0}, {"max_conditions": 0}, {"positive_class": "x"}, {"adjust_for": ["x"]}]
)
def test_invalid_parameter_is_named(planted, options):
    with pytest.raises(InputError, match=next(iter(options))):
        search_findings(planted[2], **options)


def test_unlabeled_data_is_not_applicable(planted):
    with pytest.raises(NotApplicable):
        search_findings(prepare(planted[0]))


def test_dependence_warning_withdraws_the_guarantee(planted):
    dataset = planted[2]
    warned = replace(
        dataset,
        schema=dataset.schema.model_copy(update={"design": SamplingDesign(unit_count=1_000, warning="Rows repeat.")}),
    )
    presentation = search_findings(warned).present()
    assert presentation.messages[0] == "No error rate is guaranteed for the leading findings. Rows repeat."
    assert "family-wise" not in " ".join(presentation.messages)
    assert presentation.summary["leading"]["controls"] is None


def test_sentences_are_bounded_and_distinguish_close_rates():
    classes = np.arange(2000) % 50
    presentation = search_findings(prepare_baskets(np.eye(50, dtype=bool)[classes], classes)).present()
    assert presentation.tables["leading_findings"].num_rows == 50
    assert presentation.messages[30] == "The table leading_findings has 20 more findings."
    presence, labels = np.arange(100_000)[:, None] < 50_000, np.arange(100_000) < 30
    assert "in 0.06% of rows, against 0.03%" in search_findings(prepare_baskets(presence, labels)).present().messages[0]
