"""Tests between itemsets on dependent rows, against the same tests on arrays of rows."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from sievework import mine_rules
from sievework.execution.executor import distribute_table
from sievework.patterns.clustered import cell_counts, clusterings, tester
from sievework.patterns.data import tidsets
from sievework.statistics import clustered
from tests.dependence import generators
from tests.patterns.test_rule_tests import run_steps
from tests.significance import naive

ROW_COUNT = 900
ITEMSETS = [(), (0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)]
TABLES = [((), (0,), (1,)), ((), (2,), (0, 1)), ((0,), (1,), (2,))]  # the condition, the segment and the target


def generate_case(kind, stratum_count=1):
    """Three associated items with a level in each unit."""
    rng = np.random.default_rng(0)
    groups = rng.integers(600 if kind == "many groups" else 40, size=ROW_COUNT)
    blocks = rng.integers(30, size=ROW_COUNT)
    scores = rng.normal(size=(600, 3))[groups] + rng.normal(size=(30, 3)).cumsum(axis=0)[blocks] / 4
    matrix = scores + rng.normal(size=(ROW_COUNT, 1)) > 0
    strata = rng.integers(stratum_count, size=ROW_COUNT)
    transactions = naive.build_stored_transactions(matrix, groups % 2, strata if stratum_count > 1 else None)
    units = rng.integers(2**63, size=600)[groups]
    if kind == "blocks":
        return matrix, strata, naive.add_units(transactions, time_blocks=blocks)
    return matrix, strata, naive.add_units(transactions, units, blocks if kind == "crossed" else None)


def run_tester(matrix, transactions):
    columns = [[g, g + a, g + c, g + a + c, c] for g, a, c in TABLES]
    indices = np.array([[ITEMSETS.index(tuple(sorted(items))) for items in table] for table in columns])
    itemsets = naive.build_patterns(ITEMSETS, matrix)
    return tester.ClusteredTester(transactions, np.arange(3)).run_tests(itemsets, tester.ItemsetTables(*indices.T))


def run_naive_test(matrix, strata, transactions, field, table):
    units, is_serial = transactions.rows[field].to_numpy(), field == transactions.design.time_field
    condition, segment, outcome = (matrix[:, list(items)].all(axis=1) for items in table)
    clusters = clustered.merge_units(units, len(np.unique(units)), clusterings.MAX_CLUSTERS)
    keys, cells = np.unique(np.column_stack([clusters, strata]), axis=0, return_inverse=True)
    rates = np.bincount(strata, condition & outcome) / np.bincount(strata, condition)
    unit_indices = np.unique(units, return_inverse=True)[1]
    residuals = [item - (np.bincount(strata, item) / np.bincount(strata))[strata] for item in matrix.T[list(table[2])]]
    cluster_cells = clustered.ClusterCells(
        np.append(np.unique(keys[:, 0], return_index=True)[1], len(keys)),
        keys[:, 1].copy(),
        np.bincount(cells, condition),
        np.bincount(cells, condition & outcome),
        rates * (1 - rates),
        rates * (1 - rates) * (1 - 2 * rates),
        max(clustered.estimate_intraclass_correlation(values, unit_indices) for values in residuals),
        max(clustered.estimate_serial_correlation(values, unit_indices) for values in residuals) * is_serial,
    )
    rows = condition & segment
    return clustered.run_clustered_test(cluster_cells, np.bincount(cells, rows), np.bincount(cells, rows & outcome))


@pytest.mark.parametrize("stratum_count", [1, 3])
@pytest.mark.parametrize("kind", ["groups", "many groups", "blocks", "crossed"])
def test_results_equal_those_on_arrays_of_rows(kind, stratum_count):
    matrix, strata, transactions = generate_case(kind, stratum_count)
    results = run_tester(matrix, transactions)
    for index, table in enumerate(TABLES):
        fields = transactions.design.cluster_fields
        tests = [run_naive_test(matrix, strata, transactions, field, table) for field in fields]
        expected = clustered.combine_clusterings(*tests) if kind == "crossed" else tests[0]
        assert results.variance_inflation[index] == pytest.approx(expected.variance_inflation)
        assert results.log_p[index] >= np.log(2) + stats.norm.logsf(abs(expected.z)) - 1e-9
        assert results.supports[index] == matrix[:, [item for items in table for item in items]].all(axis=1).sum()
        if expected.variance_inflation > 1.5:
            assert results.log_p[index] == pytest.approx(np.log(2) + stats.norm.logsf(abs(expected.z)))
    assert results.log_p.min() < -3


def test_results_depend_on_neither_row_order_nor_passes_nor_chunks(monkeypatch):
    matrix, _, transactions = generate_case("crossed", 3)
    expected = run_tester(matrix, transactions)
    monkeypatch.setattr(cell_counts, "MAX_PASS_COUNTS", 1)
    monkeypatch.setattr(tidsets, "_MAX_BITS", 400)
    np.testing.assert_equal(run_tester(matrix, replace(transactions, rows=transactions.rows[::-1])), expected)


def test_rows_that_stay_on_spark_give_the_same_results(spark, monkeypatch):
    matrix, _, transactions = generate_case("crossed", 3)
    expected = run_tester(matrix, transactions)
    monkeypatch.setattr(tester, "collect_small_dataset", lambda data: data)
    distributed = replace(transactions, rows=distribute_table(transactions.rows, spark))
    np.testing.assert_equal(run_tester(matrix, distributed), expected)


def test_the_correlation_of_merged_units_comes_from_a_sample_of_whole_units(monkeypatch):
    monkeypatch.setattr(clusterings, "MAX_SAMPLED_UNITS", 300)
    rng = np.random.default_rng(1)
    units = np.repeat(np.arange(2000), 3)
    matrix = np.column_stack([(rng.random(2000) < 0.3)[units], rng.random(6000) < 0.3, np.zeros(6000, bool)])
    transactions = naive.add_units(naive.build_stored_transactions(matrix, units % 2), units)
    clustering = clusterings.build_clustering(transactions, "unit", np.arange(3))
    assert len(clustering.counter.keys) == clusterings.MAX_CLUSTERS
    assert clustering.correlations[:3, 0] == pytest.approx([1, 0, 1], abs=0.1)


def test_more_time_blocks_than_clusters_are_merged_with_their_neighbors():
    blocks = np.arange(2000) // 2
    transactions = naive.build_stored_transactions(blocks[:, None] < 500, blocks % 2)
    clustering = clusterings.build_clustering(naive.add_units(transactions, time_blocks=blocks), "unit", np.arange(1))
    counts = clustering.counter.count_itemsets(naive.build_patterns([(0,)], blocks[:, None] < 500))
    assert counts.tolist() == [[8] * 125 + [0] * 125]


def test_copies_make_no_irrelevant_item_productive():
    a, noise, draw = np.random.default_rng(0).random((3, 400))
    matrix = np.column_stack([a < 0.5, draw < np.where(a < 0.5, 0.9, 0.2), noise < 0.5]).repeat(100, axis=0)
    independent = naive.build_stored_transactions(matrix, matrix[:, 0])
    copies = naive.add_units(independent, np.arange(400).repeat(100))
    table, independent_table = (run_steps(transactions)[0] for transactions in (copies, independent))
    lengths = table["antecedent"].map(len) + table["consequent"].map(len)
    assert lengths[table["productive"]].tolist() == [2, 2]
    assert lengths[table["redundant"]].unique().tolist() == [3]
    assert independent_table["productive"].sum() > 2


def test_a_time_series_without_a_label_gives_only_its_real_rules():
    def count_significant_rules(seed, time_column="auto", is_associated=False):
        frame = generators.generate_series(np.random.default_rng(seed)).drop(columns="y")
        frame["x1"] += 3 * frame["x0"] * is_associated
        settings = {"dependence.time_column": time_column}
        return mine_rules(frame, format="table", settings=settings).summary["significant"]

    assert sum(count_significant_rules(seed) > 0 for seed in range(10)) <= 1
    assert count_significant_rules(0, "none") > 0
    assert count_significant_rules(0, is_associated=True) > 0
