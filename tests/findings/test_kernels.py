import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from sievework.cleaning.api import prepare
from sievework.findings.condition_space import ConditionSpace
from sievework.findings.counting import sum_exactly
from sievework.findings.scoring import PRIOR_VARIANCE, Objective, accumulate_moments, compute_moments, score_groups
from sievework.findings.segment_tests import MAX_CONVOLVED_VARIANCE, Cells, StratifiedScores
from sievework.findings.selectors import SET_OPERATORS, THRESHOLD_OPERATORS, compute_conjunction_cost
from sievework.findings.source import RowSource
from sievework.findings.thresholds import TIER_COUNT, assign_tiers, list_thresholds, round_decimal_gaps
from sievework.statistics.fisher import Alternative
from sievework.statistics.stratified import compute_stratified_log_p, extract_margins
from tests.findings.helpers import generate_features, prepare_baskets


def build_space(kind, rng, row_count=400):
    labels = rng.integers(0, 2, row_count)
    if kind == "table":
        frame = generate_features(rng, row_count).assign(shop=rng.choice(list("abcdefghi"), row_count))
        source = RowSource.from_data(prepare(frame, labels))
    else:
        source = RowSource.from_data(prepare_baskets(rng.random((row_count, 12)) < rng.random(12), labels))
    sample = source.collect_sample(row_count, 0)
    return sample, ConditionSpace(sample, source.layout, ())


def list_selectors(sample, binned, index):
    """The one condition at `index`, or every set that it stands for."""
    selector = binned.get_selector(index)
    if selector.operator not in SET_OPERATORS:
        return [selector]
    codes = np.unique(sample.get_column(selector.column)).tolist()
    return [
        selector._replace(values=members, cost=selector.cost + math.log(math.comb(len(codes), size)))
        for size in range(2, int(selector.values[0]) + 1)
        for members in itertools.combinations(codes, size)
    ]


def list_all_selectors(sample, binned):
    return [selector for index in range(len(binned.conditions)) for selector in list_selectors(sample, binned, index)]


def is_offered(selector, sample, moments, mask):
    """Whether a set holds the categories with the most extreme shrunk residuals, all on its side of the baseline."""
    if selector.operator not in SET_OPERATORS:
        return True
    sign = 1 if selector.operator == "in" else -1
    column = sample.get_column(selector.column)
    keys = {
        code: sign
        * moments[mask & (column == code), 1].sum()
        / (moments[mask & (column == code), 2].sum() + PRIOR_VARIANCE)
        for code in np.unique(column)
        if sign * moments[column == code, 1].sum() > 0
    }
    return set(selector.values) == set(sorted(keys, key=keys.get, reverse=True)[: len(selector.values)])


def test_very_large_strata_get_a_close_upper_bound():
    table = np.array([[[10**6, 10**6], [10**6, 1_010_000]]] * 2)
    sizes, selected = table.sum(axis=(1, 2)), table[:, 1].sum(axis=1)
    deviation = math.sqrt(stats.hypergeom.var(sizes, selected, selected).sum())
    normal_log_p = stats.norm.logsf((table[:, 1, 1] - selected**2 / sizes).sum() / deviation)
    log_p = compute_stratified_log_p(*extract_margins(table), Alternative.GREATER, MAX_CONVOLVED_VARIANCE)
    assert normal_log_p < log_p < normal_log_p + 4


def test_segment_sums_equal_a_scan_and_add_exactly_over_any_split():
    rng = np.random.default_rng(1)
    scores, strata, clusters = rng.lognormal(size=300), rng.integers(3, size=300), rng.integers(7, size=300)
    parent = rng.random(300) < 0.8
    segment = parent & (rng.random(300) < 0.4)

    def sum_rows(rows):
        cells = [Cells.from_rows(clusters[rows], strata[rows], 3)]
        return StratifiedScores.from_scores(scores[rows], strata[rows], 3, cells).sum_segment(
            segment[rows], parent[rows]
        )

    whole = sum_rows(np.arange(300))
    [(keys, cell_sums)] = whole.by_cell
    for key, sums in zip(keys, cell_sums, strict=True):
        for side, mask in enumerate((parent & ~segment, segment)):
            values = scores[mask & (clusters * 3 + strata == key)]
            assert sums[side] == pytest.approx([(values**power).sum() for power in range(4)], abs=1e-4)
    first, second = map(sum_rows, np.split(rng.permutation(300), [10]))
    assert ((first + second).by_stratum == whole.by_stratum).all()
    assert ((first + second).by_cell[0][1] == cell_sums).all()


@pytest.mark.parametrize("kind", ["table", "baskets"])
@pytest.mark.parametrize("is_broad", [False, True])
def test_histogram_scores_equal_a_scan_of_each_condition(kind, is_broad):
    rng = np.random.default_rng(2)
    sample, space = build_space(kind, rng)
    scores, strata = rng.random(400) < 0.15, rng.integers(0, 3, 400)
    moments = compute_moments(scores - (np.bincount(strata, scores) / np.bincount(strata))[strata], strata)
    mask, groups = rng.random(400) < 0.6, space.coarse.conditions["group"]
    objective = Objective(moments[:, 2].sum(), is_broad, 0.0, 1.0, 200.0)
    expected = np.full(groups[-1] + 1, -np.inf)
    for index, group in enumerate(groups):
        for selector in list_selectors(sample, space.coarse, index):
            count, residual, variance, cumulant = moments[mask & sample.match_rows([selector])].sum(axis=0)
            if residual > 1e-6 and count <= 200 and is_offered(selector, sample, moments, mask):
                fraction = variance / objective.total_variance
                scale = cumulant * (1 - 2 * fraction) / variance
                mean = variance * (1 - fraction) / scale**2  # of the Poisson variable
                observed = mean + residual / scale
                score = observed * math.log(observed / mean) - observed + mean
                score = 2 * residual**2 / objective.total_variance if is_broad else score
                expected[group] = max(expected[group], score / 2 - selector.cost)
    assert np.isfinite(expected).sum() >= 5
    bin_excesses = np.diff(accumulate_moments(np.arange(400), moments, space.coarse)[:, 1])
    sums = accumulate_moments(np.flatnonzero(mask), moments, space.coarse)
    best = score_groups(sums, bin_excesses, space.coarse.conditions, objective, design_effects=np.full(12, 2.0))
    assert best.net_scores == pytest.approx(expected, abs=2e-3)
    assert best.set_sizes.any() == (kind == "table")


@pytest.mark.parametrize("kind", ["table", "baskets"])
def test_weights_of_all_conditions_sum_to_one(kind):
    sample, space = build_space(kind, np.random.default_rng(3))
    selectors = set(list_all_selectors(sample, space.coarse))
    for selector in {selector[:2]: selector for selector in selectors}.values():
        if selector.operator in THRESHOLD_OPERATORS:
            selectors.update(list_all_selectors(sample, space.get_refinements(selector)))
    assert sum(selector.operator not in SET_OPERATORS for selector in selectors) == space.condition_count
    assert sum(math.exp(-selector.cost) for selector in selectors) == pytest.approx(1)


def test_weights_of_all_conjunctions_sum_to_at_most_one():
    sample, space = build_space("baskets", np.random.default_rng(3))
    selectors = list_all_selectors(sample, space.coarse)
    conjunctions = itertools.chain.from_iterable(itertools.combinations(selectors, length) for length in range(1, 5))
    assert 0.8 < sum(math.exp(-compute_conjunction_cost(conjunction)) for conjunction in conjunctions) <= 1


def test_each_gap_gets_its_roundest_number():
    rng = np.random.default_rng(4)
    values = np.unique([round(rng.normal() * 10.0 ** rng.integers(-3, 6), rng.integers(0, 6)) for _ in range(600)])
    steps = [Fraction(10) ** exponent * multiplier for exponent in range(7, -8, -1) for multiplier in (5, 1)]
    for lower, upper, value in zip(values, values[1:], round_decimal_gaps(values[:-1], values[1:])[0], strict=False):
        multiples = (float(Fraction(str(upper)) // step * step) for step in steps)
        assert value == next(multiple for multiple in multiples if multiple > lower)


@pytest.mark.parametrize("values", [[-1.7e308, -1e300, 1e300, 1.7e308], [5e-324, 1e-300, 1e-20], [1e18, 1e18 + 256]])
def test_thresholds_separate_extreme_values(values):
    thresholds = list_thresholds(np.array(values)).values
    assert (thresholds > values[:-1]).all()
    assert (thresholds <= values[1:]).all()


def test_tiers_hold_the_roundest_gap_of_each_interval():
    rng = np.random.default_rng(5)
    positions, roundness = np.sort(rng.random(3000)), rng.integers(0, 5, 3000)
    expected = np.full(3000, TIER_COUNT)
    for tier in reversed(range(TIER_COUNT)):
        intervals = (positions * (16 << tier)).astype(int)
        for gaps in np.split(np.arange(3000), np.flatnonzero(np.diff(intervals)) + 1):
            expected[gaps[roundness[gaps].argmax()]] = tier
    assert (assign_tiers(positions, roundness) == expected).all()


def test_exact_sum_equals_rational_arithmetic():
    rng = np.random.default_rng(6)
    values = np.append(rng.normal(size=300) * 10.0 ** rng.integers(-300, 300, 300), [0, 5e-324, -1.7e308])
    assert sum_exactly(values) == sum(map(Fraction, values.tolist()))
