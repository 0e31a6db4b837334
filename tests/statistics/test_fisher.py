import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import hypergeom

from sievework.statistics import threshold_tables
from sievework.statistics.fisher import compute_log_p_values
from sievework.statistics.margins import ClassMargins
from tests.significance import naive

MARGINS = [(12, 6), (13, 1), (30, 29), (40, 10)]


def list_possible_supports(row_count, class_size, count):
    return np.arange(max(0, count + class_size - row_count), min(count, class_size) + 1)


@pytest.mark.parametrize(("row_count", "class_size"), MARGINS)
def test_every_small_table_agrees_with_scipy(row_count, class_size):
    for count in range(row_count + 1):
        supports = list_possible_supports(row_count, class_size, count)
        expected = [naive.compute_p_value(row_count, class_size, count, support) for support in supports]
        log_p = compute_log_p_values(row_count, class_size, np.full(len(supports), count), supports)
        assert np.exp(log_p) == pytest.approx(expected, rel=1e-9)
        assert np.exp(
            ClassMargins(np.array([[row_count - class_size, class_size]])).compute_min_log_p(1, np.array([count]))
        ) == pytest.approx(min(expected))


@pytest.mark.parametrize("supports", [0, 4000, 4790, 4900, 19_000])
def test_p_values_below_the_smallest_double_keep_their_logarithm(supports):
    log_pmf = hypergeom.logpmf(np.arange(20_001), 100_000, 24_000, 20_000)
    log_p = compute_log_p_values(100_000, 24_000, np.array([20_000]), np.array([supports]))
    assert log_p[0] == pytest.approx(logsumexp(log_pmf[log_pmf <= log_pmf[supports]]), rel=1e-7)


@pytest.mark.parametrize(("row_count", "class_size"), [*MARGINS, (5000, 2500), (200_000, 300)])
def test_bin_tables_agree_with_the_direct_p_values(row_count, class_size):
    counts = np.unique(np.linspace(1, row_count, 15).astype(int))
    tables, expected = (
        threshold_tables.build_bin_tables(row_count, class_size, counts, np.full(len(counts), 2)),
        np.zeros(threshold_tables.BIN_COUNT + 1),
    )
    for count, (offset, first, size, center_first, center_span) in zip(counts, tables.windows, strict=True):
        supports = list_possible_supports(row_count, class_size, count)
        bins = threshold_tables.find_bins(
            compute_log_p_values(row_count, class_size, np.full(len(supports), count), supports)
        )
        assert (tables.bins[offset + np.minimum((supports - first) % 65_536, size)] == bins).all()
        assert supports[bins == threshold_tables.BIN_COUNT].tolist() == list(
            range(center_first, center_first + center_span + 1)
        )
        np.add.at(expected, bins, 2 * hypergeom.pmf(supports, row_count, class_size, count))
    assert tables.expected == pytest.approx(expected, abs=1e-9)
