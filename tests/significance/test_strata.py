from functools import reduce
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import hypergeom

from sievework import find_significant
from sievework.significance.checks import check_permutation_null, check_significant_patterns
from sievework.significance.permutation import programs
from sievework.significance.permutation.label_permutations import PermutationOptions
from sievework.significance.permutation.runner import compute_family_statistics
from sievework.statistics.margins import ClassMargins
from sievework.statistics.stratified import compute_stratified_log_p_values
from sievework.statistics.threshold_tables import BIN_COUNT, find_bins
from tests.significance import naive
from tests.significance.trials import generate_confounded, run_confounded_trial, run_stage


def compute_naive_log_p(sizes, class_sizes, counts):
    """The log p-value of every class support from 0 to the pattern's count, by convolution in logarithms."""

    def convolve(left, right):
        rows = [
            np.pad(left + term, (shift, len(right) - 1 - shift), constant_values=-np.inf)
            for shift, term in enumerate(right)
        ]
        return logsumexp(rows, axis=0)

    tables = zip(sizes, class_sizes, counts, strict=True)
    log_pmf = reduce(convolve, (hypergeom.logpmf(np.arange(table[2] + 1), *table) for table in tables if table[0]))
    tails = np.minimum(np.logaddexp.accumulate(log_pmf), np.logaddexp.accumulate(log_pmf[::-1])[::-1])
    return np.where(log_pmf > -np.inf, np.minimum(tails + np.log(2), 0), np.nan)


@pytest.mark.parametrize(
    ("sizes", "class_sizes", "counts"),
    [
        ([10, 0, 7, 5], [3, 0, 7, 2], [4, 0, 2, 5]),
        ([2] * 60, [1] * 60, [1] * 60),
        ([3000, 2000], [1500, 700], [900, 800]),
        ([100_000, 50, 9], [3, 49, 1], [40, 2, 1]),
    ],
    ids=["degenerate strata", "matched pairs", "below the smallest double", "rare class"],
)
def test_p_values_equal_a_naive_convolution(sizes, class_sizes, counts):
    expected = compute_naive_log_p(sizes, class_sizes, counts)
    supports = np.flatnonzero(~np.isnan(expected))
    log_p = compute_stratified_log_p_values(
        np.array(sizes), np.array(class_sizes), np.tile(counts, (len(supports), 1)), supports
    )
    assert log_p == pytest.approx(expected[supports], rel=1e-7, abs=1e-7)


def test_min_log_p_is_the_minimum_over_all_allocations_to_strata():
    margins = ClassMargins(np.array([[4, 1], [0, 0], [2, 3]]))
    expected = np.zeros(11)
    for first, last in product(range(6), repeat=2):
        log_p = compute_naive_log_p([5, 5], [1, 3], [first, last])
        expected[first + last] = min(expected[first + last], np.nanmin(log_p))
    assert margins.compute_min_log_p(1, np.arange(11)) == pytest.approx(expected)


def test_statistics_equal_those_of_naive_stratified_permutation_tests(monkeypatch):
    monkeypatch.setattr(programs, "_MAX_GROUP_BYTES", 2000)
    matrix, labels, sets = naive.generate_case(1, 200, 6, 0.6, 3, 4)
    strata = (labels + np.arange(200) % 3) // 2
    data = naive.build_transactions(matrix, labels, strata)
    statistics = compute_family_statistics(data, naive.build_patterns(sets, matrix), PermutationOptions(300, 7))
    null, observed = np.zeros((BIN_COUNT + 1, 300), int), {}
    for label in range(3):
        indicators = naive.permute_indicators(data, label, 7, 300)
        for index, items in enumerate(sets):
            rows = matrix[:, list(items)].all(axis=1)
            log_p = compute_naive_log_p(
                *(np.bincount(strata, mask).astype(int) for mask in (None, labels == label, rows))
            )
            observed[index, label] = log_p[np.count_nonzero(labels[rows] == label)]
            np.add.at(null, (find_bins(log_p[indicators[rows].sum(axis=0)]), np.arange(300)), 1)
    assert (statistics.histograms.null == null[:-1]).all()
    tests = statistics.tests
    assert dict(zip(zip(tests.pattern, tests.label, strict=True), tests.log_p, strict=True)) == pytest.approx(observed)


def test_features_tied_to_the_label_only_through_the_strata_are_not_discovered():
    assert run_confounded_trial(0, 600, 4, is_adjusted=False)["yb"] > 0
    runs = [run_confounded_trial(seed, 600, 4, permutations=200) for seed in range(100)]
    for method in runs[0]:
        assert np.mean([run[method] > 0 for run in runs]) <= 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / 100)


def test_adjusting_reverses_simpsons_paradox():
    random = np.random.default_rng(0)
    strata = np.arange(4000) % 2
    matrix = random.random((4000, 2)) < np.column_stack([0.15 + 0.7 * strata, np.full(4000, 0.5)])
    labels = random.random(4000) < 1 / (1 + np.exp(-(2 - 4 * strata + np.log(4) * matrix[:, 0] - 0.7)))
    assert run_stage(naive.build_stored_transactions(matrix, labels))[1].discoveries["class"][0].as_py() == "c0"
    transactions = naive.build_stored_transactions(matrix, labels, strata)
    null, result = run_stage(transactions, adjust_for=("site",))
    rows = {tuple(row["items"]): row for row in result.discoveries.to_pylist()}
    assert set(rows) == {("i0",), ("i0", "i1")}
    assert (rows["i0",]["class"], rows["i0",]["redundant"], rows["i0", "i1"]["redundant"]) == ("c1", False, True)
    assert 1 < rows["i0",]["odds_ratio_low"] < 4 < rows["i0",]["odds_ratio_high"]
    assert rows["i0",]["lift"] > 1
    assert "adjusted for site" in result.messages[1]
    checks = check_permutation_null(null) | check_significant_patterns(result, transactions)
    assert all(check.passed for check in checks.values())
    unadjusted = naive.build_stored_transactions(matrix, labels, strata[::-1] * (np.arange(4000) < 2000))
    assert not check_significant_patterns(result, unadjusted)["discoveries_match_a_recount"].passed


def test_an_item_that_only_indicates_the_stratum_is_unproductive():
    matrix, labels, strata = generate_confounded(0, 4000, 2)
    matrix[:, 0] = np.where(np.random.default_rng(1).random(4000) < 0.7, labels, matrix[:, 0])
    _, result = run_stage(naive.build_stored_transactions(matrix, labels, strata))
    table = result.discoveries.to_pandas()
    assert len(table) > 50
    assert [list(items) for items in table[~table.redundant]["items"]] == [["i0"]]


def test_strata_that_determine_the_label_are_explained():
    matrix, labels, _ = generate_confounded(0, 200, 2)
    _, result = run_stage(naive.build_stored_transactions(matrix, labels, labels))
    assert result.summary["discoveries"] == 0
    assert "Each stratum has a single class" in result.messages[-1]


@pytest.mark.parametrize("layout", ["table", "flags", "lists", "list column", "array", "file"])
def test_every_layout_of_the_library_call_is_adjusted(layout, tmp_path):
    random = np.random.default_rng(0)
    confounder, cause = random.random((2, 2000)) < 0.5
    proxy = random.random(2000) < np.where(confounder, 0.8, 0.2)
    labels = random.random(2000) < np.where(confounder, 0.6, 0.1) + 0.3 * cause
    flags = pd.DataFrame({"0": confounder, "1": proxy, "2": cause})
    lists = [row.nonzero()[0].tolist() for row in flags.to_numpy()]
    (path := tmp_path / "baskets.dat").write_text("".join(f"{' '.join(map(str, [*row, 3]))}\n" for row in lists))
    data, format = {
        "table": (flags, None),
        "flags": (flags, "matrix"),
        "lists": (lists, None),
        "list column": (pd.DataFrame({"items": lists}), "baskets"),
        "array": (flags.to_numpy(), "matrix"),
        "file": (path, None),
    }[layout]
    result = find_significant(data, labels, adjust_for=["0"], format=format, alpha=0.01)
    discoveries = [{str(item)[0] for item in items} - {"3"} for items in result.table["items"]]
    assert result.summary["strata"] == 2
    assert {"2"} in discoveries
    assert all("2" in items and "0" not in items for items in discoveries)
