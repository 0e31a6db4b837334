import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from sievework.cleaning.api import prepare
from sievework.findings.beam_search import compute_residuals, score_extensions
from sievework.findings.condition_space import ConditionSpace, compute_conjunction_cost
from sievework.findings.conditions import Operator
from sievework.findings.counting import sum_exactly
from sievework.findings.source import RowSource
from sievework.findings.stratified_tests import bound_log_p, compute_exact_log_p, count_table
from sievework.findings.thresholds import TIER_COUNT, assign_tiers, list_thresholds, round_decimal_gaps
from tests.findings.helpers import generate_features, prepare_baskets


def build_space(kind, rng, row_count=400):
    labels = rng.integers(0, 2, row_count)
    if kind == "table":
        source = RowSource.from_data(prepare(generate_features(rng, row_count), labels))
    else:
        source = RowSource.from_data(prepare_baskets(rng.random((row_count, 12)) < rng.random(12), labels))
    sample = source.collect_sample(row_count, 0)
    return sample, ConditionSpace(sample, source.layout, ())


def list_selectors(binned):
    return [binned.get_selector(index) for index in range(len(binned.conditions))]


def test_very_large_strata_get_a_close_upper_bound():
    table = np.array([[[10**6, 10**6], [10**6, 1_010_000]]] * 2)
    sizes, selected = table.sum(axis=(1, 2)), table[:, 1].sum(axis=1)
    deviation = math.sqrt(stats.hypergeom.var(sizes, selected, selected).sum())
    normal_log_p = stats.norm.logsf((table[:, 1, 1] - selected**2 / sizes).sum() / deviation)
    assert normal_log_p < compute_exact_log_p(table) < normal_log_p + 4


def test_score_bound_is_never_under_the_enumerated_p_value():
    rng, bounds = np.random.default_rng(1), []
    strata, all_rows = np.repeat([0, 1], 8), np.ones(16, bool)
    for _ in range(60):
        scores = (24 * rng.random(16) ** rng.choice([1, 6])).astype(np.uint8)
        segment = scores + rng.normal(0, 3, 16) > np.quantile(scores, rng.uniform(0.2, 0.9))
        sums = [
            [sum(subset) for subset in itertools.combinations(scores[rows].tolist(), segment[rows].sum())]
            for rows in (strata == 0, strata == 1)
        ]
        exact = math.log((np.add.outer(*sums) >= scores[segment].sum()).mean())
        bounds.append(bound_log_p(count_table(scores, 25, strata, 2, segment, all_rows)))
        assert bounds[-1] >= exact - 1e-9
    assert min(bounds) < -4


@pytest.mark.parametrize("kind", ["table", "baskets"])
@pytest.mark.parametrize("is_broad", [False, True])
def test_histogram_scores_equal_a_scan_of_each_condition(kind, is_broad):
    rng = np.random.default_rng(2)
    sample, space = build_space(kind, rng)
    residuals = compute_residuals((rng.random(400) < 0.15).astype(np.uint8), rng.integers(0, 3, 400), is_broad)
    mask, groups = rng.random(400) < 0.6, space.coarse.conditions["group"]
    expected = np.full(groups[-1] + 1, -np.inf)
    for group, selector in zip(groups, list_selectors(space.coarse), strict=True):
        count, residual, variance, cumulant = residuals.moments[mask & sample.match_rows([selector])].sum(axis=0)
        if residual > 1e-6 and count < mask.sum():
            fraction = variance / residuals.total_variance
            scale = cumulant * (1 - 2 * fraction) / variance
            mean = variance * (1 - fraction) / scale**2  # of the Poisson variable
            observed = mean + residual / scale
            score = observed * math.log(observed / mean) - observed + mean
            score = 2 * residual**2 / residuals.total_variance if is_broad else score
            expected[group] = max(expected[group], score - selector.cost)
    assert np.isfinite(expected).sum() >= 5
    assert score_extensions(mask, residuals, space.coarse)[0] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("kind", ["table", "baskets"])
def test_weights_of_all_conditions_sum_to_one(kind):
    _, space = build_space(kind, np.random.default_rng(3))
    selectors = set(list_selectors(space.coarse))
    for selector in {selector[:2]: selector for selector in selectors}.values():
        if selector.operator in (Operator.AT_LEAST, Operator.LESS_THAN):
            selectors.update(list_selectors(space.get_refinements(selector)))
    assert len(selectors) == space.condition_count
    assert sum(math.exp(-selector.cost) for selector in selectors) == pytest.approx(1)


def test_weights_of_all_conjunctions_sum_to_at_most_one():
    selectors = list_selectors(build_space("baskets", np.random.default_rng(3))[1].coarse)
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
