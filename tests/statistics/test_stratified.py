import numpy as np
import pytest
from scipy import stats

from sievework.statistics.fisher import Alternative
from sievework.statistics.stratified import compute_stratified_log_p, extract_margins


def compute_naive_log_p(table):
    log_masses = np.zeros(1)
    for cells in table[table.any(axis=(1, 2))]:
        terms = stats.hypergeom.logpmf(np.arange(cells[1].sum() + 1), cells.sum(), cells[:, 1].sum(), cells[1].sum())
        combined = np.full(len(log_masses) + len(terms) - 1, -np.inf)
        for shift, term in enumerate(terms):
            window = combined[shift : shift + len(log_masses)]
            np.logaddexp(window, log_masses + term, out=window)
        log_masses = combined
    return np.logaddexp.reduce(log_masses[table[:, 1, 1].sum() :])


def test_one_sided_tests_equal_a_full_convolution():
    rng = np.random.default_rng(0)
    for _ in range(150):
        table = rng.integers(0, rng.choice([2, 5, 60]), (rng.integers(1, 7), 2, 2))
        table[:, [0, 1], [0, 1]] *= rng.choice([1, 3, 10])
        table[:, [0, 1], [1, 0]] *= rng.random() < 0.8
        expected = pytest.approx(compute_naive_log_p(table), abs=1e-6)
        assert compute_stratified_log_p(*extract_margins(table), Alternative.GREATER) == expected
        assert compute_stratified_log_p(*extract_margins(table[:, ::-1].copy()), Alternative.LESS) == expected


@pytest.mark.parametrize("cells", [[[19_800, 196], [0, 4]], [[9000, 1], [2, 3000]], [[10**6, 10**5], [10**4, 1200]]])
def test_one_stratum_far_in_the_tail(cells):
    table = np.array([cells])
    log_p = compute_stratified_log_p(*extract_margins(table), Alternative.GREATER)
    assert log_p == pytest.approx(compute_naive_log_p(table), rel=1e-7)


@pytest.mark.parametrize("alternative", Alternative)
@pytest.mark.parametrize("cells", [[[8, 2], [1, 5]], [[3, 9], [7, 4]], [[5, 5], [5, 5]]])
def test_one_stratum_is_fishers_test(cells, alternative):
    expected = stats.fisher_exact(cells, alternative.name.lower().replace("_", "-")).pvalue
    assert np.exp(compute_stratified_log_p(*extract_margins(np.array([cells])), alternative)) == pytest.approx(expected)
