import numpy as np
import pytest
from scipy import stats

from sievework.statistics.effect_sizes import estimate_odds_ratio, estimate_rate

# The data of R's mantelhaen.test, whose common odds ratio is 7, from 1.026713 to 47.725133.
PENICILLIN = [[[5, 0], [6, 0]], [[6, 0], [3, 3]], [[4, 2], [0, 6]], [[0, 6], [1, 5]], [[0, 5], [0, 2]]]


def test_odds_ratio_is_mantel_and_haenszels():
    assert estimate_odds_ratio(np.array(PENICILLIN)) == pytest.approx([7, 1.026713, 47.725133])


def test_strata_without_information_do_not_change_the_odds_ratio():
    informative = [[[20, 5], [0, 12]]]
    estimate = estimate_odds_ratio(np.array(informative + [[[30, 10], [0, 0]]] * 3))
    assert estimate.value == pytest.approx(20.5 * 12.5 / (5.5 * 0.5))
    assert estimate == pytest.approx(estimate_odds_ratio(np.array(informative)))


def test_odds_ratio_without_any_information_is_one():
    ratio, low, high = estimate_odds_ratio(np.array([[[30, 10], [0, 0]], [[0, 0], [4, 9]]]))
    assert 0 < low < 0.01 < ratio == 1 < 100 < high < np.inf


def test_each_test_of_an_array_gets_its_own_odds_ratio():
    tables = np.random.default_rng(0).integers(0, 3, (50, 2, 2, 2))
    assert np.transpose(estimate_odds_ratio(tables)) == pytest.approx(np.array(list(map(estimate_odds_ratio, tables))))


@pytest.mark.parametrize("class_count", [0, 3, 20])
def test_rate_interval_is_wilsons(class_count):
    interval = stats.binomtest(class_count, 20).proportion_ci(method="wilson")
    assert estimate_rate(class_count, 20) == pytest.approx((class_count / 20, *interval))


def test_odds_ratio_is_woolfs_in_one_stratum_and_ignores_confounding():
    factor = np.exp(1.959964 * np.sqrt(1 / 50 + 1 / 10 + 1 / 20 + 1 / 40))
    assert estimate_odds_ratio(np.array([[[50, 10], [20, 40]]])) == pytest.approx((10, 10 / factor, 10 * factor))
    assert estimate_odds_ratio(np.array([[[90, 10], [9, 2]], [[2, 8], [10, 80]]])).value == pytest.approx(2)
    assert estimate_odds_ratio(np.array([[[5, 1], [0, 4]]])).value == pytest.approx(5.5 * 4.5 / (1.5 * 0.5))
