import pickle
from dataclasses import astuple

import numpy as np
import pytest
from scipy.stats import false_discovery_control

from sievework import InputError, find_significant, mine_patterns
from sievework.patterns.data.transaction_database import PatternQuery
from sievework.settings.significance import SignificanceSettings
from sievework.significance.permutation import testable
from sievework.statistics.corrections import METHODS
from sievework.statistics.threshold_tables import THRESHOLDS
from tests.significance import naive
from tests.significance.trials import run_noise_trials, run_planted_trial


@pytest.fixture(scope="module")
def case():
    random = np.random.default_rng(5)
    matrix = random.random((120, 9)) < 0.45
    return matrix, (random.random(120) < np.where(matrix[:, 0] & matrix[:, 1], 0.95, 0.1 + 0.3 * matrix[:, 2])).astype(
        int
    )


@pytest.fixture(scope="module")
def p_values(case):
    """Observed, as (patterns,), and under each permutation, as (patterns, permutations)."""
    matrix, labels = case
    occurrences = np.array(
        [matrix[:, items].all(axis=1) for items in mine_patterns(naive.to_baskets(matrix), 3).table["items"]]
    )
    null = naive.compute_p_values(occurrences, naive.permute_indicators(naive.build_transactions(*case), 1, 0, 200))
    return naive.compute_p_values(occurrences, labels[:, None])[:, 0], null, occurrences.sum(axis=1)


def get_data_paths(data, name):
    return [data / "transactions" / name.removesuffix("_new") / f"{name}.{suffix}" for suffix in ("dat", "labels")]


def run_case(case, **settings):
    settings = {"min_count": 3, "tolerance": 0, "permutations": 200} | settings
    return find_significant(naive.to_baskets(case[0]), case[1], **settings)


def estimate_yb_fdr(observed, null, threshold):
    rejections, false_counts, expected = (
        (observed <= threshold).sum(),
        (null <= threshold).sum(axis=0),
        len(observed) * threshold,
    )
    limit, fraction = np.sort(false_counts)[int(0.95 * len(false_counts))], (false_counts > 0).mean()
    upper = (false_counts / (false_counts + rejections - limit)).mean() if rejections > limit else fraction
    point = (
        (false_counts / (false_counts + rejections - expected)).mean() if rejections - limit >= expected else fraction
    )
    return max(upper, point) / 0.95


@pytest.mark.parametrize("alpha", [0.05, 0.2])
def test_permutation_methods_follow_their_definitions(case, p_values, alpha):
    observed, null, _ = p_values
    expected = {
        "yb": THRESHOLDS[np.argmax([estimate_yb_fdr(observed, null, t) > alpha for t in THRESHOLDS]) - 1],
        "dpfdr": max(t for t in THRESHOLDS if (null <= t).sum() / 200 / max((observed <= t).sum(), 1) <= alpha),
        "westfall_young": max(t for t in THRESHOLDS if (1 + (null.min(axis=0) <= t).sum()) / 201 <= alpha),
    }
    result = run_case(case, alpha=alpha)
    for method, threshold in expected.items():
        row = result.corrections.set_index("method").loc[method]
        assert (row.threshold, row.discoveries) == (threshold, (observed <= threshold).sum())
        assert row.discoveries > 0
    assert result.summary["estimated_fdr"] == pytest.approx(estimate_yb_fdr(observed, null, expected["yb"]))


@pytest.mark.parametrize("method", ["bh", "by", "holm", "bonferroni", "lamp"])
def test_textbook_methods_follow_their_definitions(case, p_values, method):
    observed, counts, total = np.sort(p_values[0]), p_values[2], case[1].sum()
    min_p = np.array(
        [
            min(naive.compute_p_value(120, total, n, class_support) for class_support in (0, min(n, total)))
            for n in counts
        ]
    )
    q_values = {
        "bh": false_discovery_control(observed),
        "by": false_discovery_control(observed, method="by"),
        "holm": np.maximum.accumulate(observed * np.arange(len(observed), 0, -1)),
        "bonferroni": observed * len(observed),
        "lamp": observed * next(k for k in range(1, len(min_p) + 1) if (min_p <= 0.05 / k).sum() <= k),
    }[method]
    result = run_case(case, method=method)
    assert result.table.q_value.tolist() == pytest.approx(q_values[q_values <= 0.05])
    assert (observed <= result.summary["threshold"]).sum() == result.summary["discoveries"] > 0


@pytest.mark.parametrize("method", METHODS)
def test_q_values_are_monotonic_and_at_most_alpha(case, method):
    result = run_case(case, method=method)
    assert len(result.table) == result.summary["discoveries"] == run_case(case).summary["by_method"][method]
    assert result.table.log10_p.is_monotonic_increasing
    assert result.table.q_value.is_monotonic_increasing
    assert result.table.q_value.between(0, 0.05, inclusive="right").all()


def test_a_p_value_equal_to_the_threshold_is_a_discovery():
    result = find_significant([["a"]] + [[]] * 19, [1] + [0] * 19, min_count=1, method="bonferroni")
    assert result.summary["discoveries"] == 1


@pytest.mark.parametrize(
    ("name", "min_count", "expected"),
    [
        ("a9a", 326, (69_339, 63_936, 61_124, 55_906, 54_935)),
        ("cod-rna", 272, (6019, 3854, 3822, 3741, 3734)),
        ("bms-web2_new", 16, (241_766, 199_767, 177_455, 159_565, 158_594)),
        ("T10I4D100K_new", 20, (104_194, 8685, 3040, 1691, 1685)),
    ],
)
def test_known_discovery_counts(data, name, min_count, expected):
    summary = find_significant(*get_data_paths(data, name), min_count=min_count, tolerance=0, permutations=20).summary
    assert (summary["tested"], *(summary["by_method"][key] for key in ("bh", "by", "holm", "bonferroni"))) == expected


@pytest.mark.parametrize(("name", "expected"), [("mushroom", 151_750), ("cod-rna", 4261)])
def test_testable_agrees_with_fast_yb(data, name, expected):
    summary = find_significant(*get_data_paths(data, name), min_count="testable").summary
    assert summary["discoveries"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("method", ["yb", "bh", "lamp"])
def test_testable_equals_the_stored_family_and_omits_only_untestable_patterns(case, method, monkeypatch):
    monkeypatch.setattr(testable, "_BATCH_TESTS", 10)
    streamed = run_case(case, min_count="testable", method=method, workers=3)
    stored = run_case(case, min_count=(min_count := streamed.summary["min_count"]), method=method)
    assert streamed.summary == stored.summary
    assert streamed.table.equals(stored.table)
    assert naive.compute_p_value(120, case[1].sum(), min_count - 1, min_count - 1) > streamed.summary["threshold"]


@pytest.mark.parametrize("min_count", [3, "testable"])
def test_max_reported_truncates_the_table_but_not_the_count(case, min_count):
    complete = run_case(case, min_count=min_count)
    truncated, split = (run_case(case, min_count=min_count, max_reported=5, workers=workers) for workers in (1, 4))
    assert truncated.summary["discoveries"] == complete.summary["discoveries"] > 5 >= len(truncated.table) > 0
    assert truncated.table["items"].tolist() == complete.table["items"].tolist()[: len(truncated.table)]
    assert truncated.table.equals(split.table)
    assert any("strongest" in line for line in truncated.findings)


@pytest.mark.parametrize("max_length", [1, 9])
def test_testable_resumes_from_a_pickled_first_round(case, max_length):
    search = testable.TestableSearch(
        naive.build_transactions(*case), PatternQuery(max_length=max_length), SignificanceSettings(), 0, None, 1
    )
    first, count, _ = search.run_first_round()
    resumed, resumed_count = search.run_remaining_rounds(pickle.loads(pickle.dumps(first)), count)
    direct, direct_count = search.run_remaining_rounds(first, count)
    assert resumed_count == direct_count < count
    np.testing.assert_equal(astuple(resumed), astuple(direct))


def test_testable_raises_above_max_tested(case):
    with pytest.raises(InputError, match="max_tested"):
        run_case(case, min_count="testable", max_tested=20)


@pytest.mark.parametrize(("items", "density", "classes"), [(10, 0.5, 2), (150, 0.03, 2), (8, 0.4, 4)])
def test_error_rate_is_controlled_on_random_labels(items, density, classes):
    matrix = np.random.default_rng(0).random((300, items)) < density
    runs = run_noise_trials(naive.to_baskets(matrix), np.arange(300) % classes, 150, min_count=3, permutations=200)
    assert np.mean([run["discoveries"] > 0 for run in runs]) <= 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / 150)


def test_fdr_is_controlled_with_planted_patterns():
    yb_trials, by_trials = ([run_planted_trial(seed, 0.6, method) for seed in range(10)] for method in ("yb", "by"))
    assert np.mean([run["measured FDR"] for run in yb_trials]) <= 0.05
    assert sum(run["power"] for run in yb_trials) >= sum(run["power"] for run in by_trials) > 0
