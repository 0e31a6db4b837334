import math

import numpy as np
import pytest
from scipy import stats

from sievework.statistics import clustered
from sievework.statistics.deviates import normalize_score, normalize_student
from sievework.statistics.means import compute_mean_z


def run_kernel(segment, values, clusters, strata, correlation, serial_correlation=0.0):
    stratum_count = strata.max() + 1
    keys, indices = np.unique(clusters * stratum_count + strata, return_inverse=True)
    groups = [values[strata == stratum] for stratum in range(stratum_count)]
    cells = clustered.ClusterCells(
        np.flatnonzero(np.diff(keys // stratum_count, prepend=-1, append=-1)),
        keys % stratum_count,
        np.bincount(indices).astype(float),
        np.bincount(indices, values),
        np.array([group.var() for group in groups]),
        np.array([stats.moment(group, 3) for group in groups]),
        correlation,
        serial_correlation,
    )
    return clustered.run_clustered_test(cells, np.bincount(indices, segment), np.bincount(indices, segment * values))


def remove_means(values, strata, weights):
    return values - np.array([np.average(values[strata == key], weights=weights[strata == key]) for key in strata])


def fit_difference(segment, values, strata, weights):
    deviations = remove_means(segment, strata, weights)
    return (weights * deviations) @ values / ((weights * deviations) @ deviations)


def compute_naive_z(segment, values, clusters, strata, correlation, serial_correlation):
    """From the rows' covariance matrix, and a refit without each cluster."""
    sizes = np.bincount(clusters)
    unweighted = remove_means(segment, strata, np.ones(len(values)))
    squared_sums = np.square(np.bincount(clusters, unweighted)).sum()
    membership = np.clip((squared_sums / (unweighted @ unweighted) - 1) * len(values) / (sizes @ (sizes - 1)), 0, 1)
    weights = 1 / (1 + (sizes[clusters] - 1) * correlation * membership)
    deviations = remove_means(segment, strata, weights)
    coefficients = weights * deviations
    sign = np.sign(coefficients @ values)
    scaled = coefficients * [values[strata == key].std() for key in strata]
    shared = serial_correlation ** np.abs(clusters[:, None] - clusters)
    variance = scaled @ ((1 - correlation) * np.eye(len(values)) + correlation * shared) @ scaled
    skewed = coefficients * np.cbrt([stats.moment(values[strata == key], 3) for key in strata])
    cumulant = (1 - correlation) * (skewed**3).sum() + correlation * (np.bincount(clusters, skewed) ** 3).sum()
    difference = fit_difference(segment, values, strata, weights)
    refits = np.array(
        [
            fit_difference(*(array[clusters != cluster] for array in (segment, values, strata, weights)))
            for cluster in range(len(sizes))
        ]
    )
    jackknife = np.square(refits - difference).sum() * (1 - 1 / len(sizes))
    information = np.bincount(clusters, coefficients * deviations)
    student_z = normalize_student(
        abs(difference), jackknife, 0.0, information.sum() ** 2 / (information @ information) - 1
    )
    return sign * min(normalize_score(abs(coefficients @ values), variance, sign * cumulant), student_z)


@pytest.mark.parametrize("seed", range(12))
def test_kernel_equals_a_refit_without_each_cluster(seed):
    rng = np.random.default_rng(seed)
    clusters = np.repeat(np.arange(15), rng.integers(1, 12, 15))
    strata = rng.integers(1 + seed % 3, size=len(clusters))
    segment = (rng.normal(size=15)[clusters] + rng.normal(size=len(clusters)) > 0.3).astype(float)
    values = rng.normal(size=15)[clusters] + rng.exponential(size=len(clusters)) + rng.choice([-2, 2]) * segment
    arguments = segment, values, clusters, strata, rng.random(), rng.choice([0, 0.6])
    assert run_kernel(*arguments).z == pytest.approx(compute_naive_z(*arguments))


def test_segment_of_one_cluster_is_no_evidence():
    clusters = np.repeat(np.arange(20), 50)
    segment = (clusters == 0).astype(float)
    assert run_kernel(segment, segment, clusters, np.zeros(1000, int), 0.5).z == 0


def test_crossed_variances_add_beyond_that_of_independent_rows():
    first, second = clustered.ClusteredTest(5.0, 10.0, 4.0), clustered.ClusteredTest(10 / 3, 10.0, 9.0)
    assert clustered.combine_clusterings(first, second) == pytest.approx((10 / math.sqrt(12), 10, 12))
    assert clustered.combine_clusterings(first, second._replace(z=-1.0)).z == 0


def test_correlations_are_estimated_without_bias():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(40), rng.integers(1, 20, 40))
    samples = rng.normal(size=(300, 40))[:, units] + math.sqrt(3) * rng.normal(size=(300, len(units)))
    assert np.mean([clustered.estimate_intraclass_correlation(row, units) for row in samples]) == pytest.approx(
        0.25, abs=0.02
    )
    series = rng.multivariate_normal(np.zeros(30), 0.6 ** np.abs(np.arange(30)[:, None] - np.arange(30)), 300)
    assert np.mean([clustered.estimate_serial_correlation(row, np.arange(30)) for row in series]) == pytest.approx(
        0.6, abs=0.05
    )


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 5, 20, 500])
def test_student_deviate_is_close_and_never_overstates_the_far_tail(degrees_of_freedom):
    for p_value in (1e-3, 1e-5, 1e-9):
        z = normalize_student(stats.t.isf(p_value, degrees_of_freedom), 1.0, 0.0, float(degrees_of_freedom))
        assert 0.8 < z / stats.norm.isf(p_value) <= 1 + 1e-4


@pytest.mark.parametrize("spreads", [(1, 4), (4, 1)])
def test_mean_test_is_the_weaker_of_the_pooled_test_and_welchs(spreads):
    rng = np.random.default_rng(1)
    noise = [np.concatenate([half := rng.normal(size=size), -half]) for size in (400, 60)]  # without skewness
    outside, inside = spreads[0] * noise[0], spreads[1] * noise[1] + 1
    power_sums = np.array([[[(values**power).sum() for power in range(4)] for values in (outside, inside)]])
    p_values = [
        stats.ttest_ind(inside, outside, equal_var=is_pooled, alternative="greater").pvalue
        for is_pooled in (True, False)
    ]
    assert compute_mean_z(power_sums) == pytest.approx(stats.norm.isf(max(p_values)), rel=0.03)
    assert compute_mean_z(power_sums[:, ::-1].copy()) == 0
