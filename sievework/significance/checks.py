"""The checks of the assets `permutation_null` and `significant_patterns`."""

import math
import operator
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.dataset import Transactions, collect_small_dataset
from sievework.execution.executor import Batches
from sievework.execution.reduction import reduce_partitions
from sievework.significance.permutation.labeled_transactions import get_strata
from sievework.significance.result import compute_null_curve
from sievework.significance.steps import PermutationNull, SignificantPatternsResult
from sievework.step_result import CheckResult, CheckResults

_MAX_STANDARD_ERRORS = 6
_MAX_RECOUNTED = 20
_MAX_DIRECT_DEVIATION = 250  # of a class support; above it the convolution uses the FFT, whose error is absolute


def check_permutation_null(permutation_null: PermutationNull) -> CheckResults:
    """Compare the mean of the permutation null with its exact hypergeometric expectation."""
    histograms = permutation_null.family_statistics.histograms
    z_scores = np.abs(
        compute_null_z_scores(compute_null_curve(histograms), histograms.test_count, histograms.permutations)
    )
    if len(z_scores):
        max_z_score = float(z_scores.max())
        passed = max_z_score <= _MAX_STANDARD_ERRORS
        description = (
            f"At {len(z_scores)} thresholds the mean over the permutations is within {max_z_score:.1f} standard errors "
            f"of the exact expectation; the limit is {_MAX_STANDARD_ERRORS}."
        )
        remedy = "" if passed else " Try another seed; a second failure indicates a bug in the permutation counts."
        result = CheckResult(passed, description + remedy, {"standard errors": max_z_score})
    else:
        result = CheckResult(
            True, "There are too few permutations or patterns to compare the null with its expectation."
        )
    return {"null_matches_hypergeometric_expectation": result}


def check_significant_patterns(
    significant_patterns: SignificantPatternsResult, transactions: Transactions
) -> CheckResults:
    """Recount evenly spaced discoveries with numpy, and recompute their p-values with scipy."""
    listed = significant_patterns.discoveries
    is_clustered = bool(transactions.design.cluster_fields)
    if not len(listed):
        return {"discoveries_match_a_recount": CheckResult(True, "There are no discoveries to recount.")}
    discoveries = listed.take(np.linspace(0, len(listed) - 1, min(_MAX_RECOUNTED, len(listed)), dtype=int)).to_pylist()
    queries = [
        (
            pc.index_in(pa.array(row[column]), value_set=transactions.item_names).to_numpy(),
            transactions.classes.index(row["class"]),
        )
        for row in discoveries
        for column in ("items", "shortest")
    ]
    rows = collect_small_dataset(transactions).rows
    tables = reduce_partitions(rows, partial(_count_tables, queries, transactions.stratum_count), operator.add)
    mismatches = [
        row["shortest"]
        for row, table, shortest_table in zip(discoveries, tables[::2], tables[1::2], strict=True)
        if (table[:, 1].sum(), table[:, 1, 1].sum()) != (row["count"], row["class_count"])
        or not np.array_equal(table, shortest_table)
        or not _matches_p_value(table, 10 ** row["log10_p"], is_clustered)
    ]
    description = f"All {len(discoveries)} recounted discoveries have the reported counts and p-value."
    if is_clustered:
        description = description.replace(" and p-value", ", and a p-value no smaller than that of independent rows")
    if mismatches:
        description = f"Do not rely on this table: a recount contradicts {len(mismatches)}, such as {mismatches[0]}."
    return {"discoveries_match_a_recount": CheckResult(not mismatches, description)}


def _count_tables(queries: list[tuple[np.ndarray, int]], stratum_count: int, batches: Batches) -> Iterator[np.ndarray]:
    """Yield each batch's rows by query (items and a label), stratum, having the items, and having the label."""
    for batch in batches:
        items, row_indices = (
            pc.list_flatten(batch["items"]).to_numpy(),
            pc.list_parent_indices(batch["items"]).to_numpy(),
        )
        has_item = {}
        for item in np.unique(np.concatenate([itemset for itemset, _ in queries])):
            has_item[item] = np.zeros(len(batch), bool)
            has_item[item][row_indices[items == item]] = True
        strata, labels = get_strata(batch), batch["label"].to_numpy()
        cells = (
            4 * strata + 2 * np.all([has_item[item] for item in itemset], axis=0) + (labels == label)
            for itemset, label in queries
        )
        yield np.array([np.bincount(cell, minlength=4 * stratum_count).reshape(-1, 2, 2) for cell in cells])


def _matches_p_value(tables: np.ndarray, reported: float, is_clustered: bool) -> bool:
    """A clustered p-value may exceed that of independent rows."""
    p_value, tolerance = _compute_p_value(tables)
    return (is_clustered and reported > p_value) or math.isclose(p_value, reported, rel_tol=1e-4, abs_tol=tolerance)


def _compute_p_value(tables: np.ndarray) -> tuple[float, float]:
    """scipy's Fisher test, or in several strata a convolution of its hypergeometric pmfs; and its absolute error."""
    from scipy.signal import convolve
    from scipy.stats import fisher_exact, hypergeom

    if len(tables) == 1:
        return fisher_exact(tables[0]).pvalue, 1e-250
    is_direct = math.sqrt(tables[:, 1].sum()) / 2 <= _MAX_DIRECT_DEVIATION
    pmf, position = np.ones(1), tables[:, 1, 1].sum()
    for table in tables[tables[:, 1].any(axis=1)]:
        row_count, class_size, count = table.sum(), table[:, 1].sum(), table[1].sum()
        mean, radius = count * class_size // row_count, int(20 * math.sqrt(count))  # by Hoeffding, the rest underflows
        supports = np.arange(max(mean - radius, 0), min(mean + radius, count) + 1)
        term = np.exp(hypergeom.logpmf(supports, row_count, class_size, count))
        pmf = np.convolve(pmf, term) if is_direct else convolve(pmf, term, method="fft")
        first, last = np.flatnonzero(pmf > (0 if is_direct else 1e-17))[[0, -1]]
        pmf, position = pmf[first : last + 1], position - supports[0] - first
    p_value = min(2 * pmf[: max(position + 1, 0)].sum(), 2 * pmf[max(position, 0) :].sum(), 1)
    return p_value, 1e-250 if is_direct else 1e-11


def compute_null_z_scores(curve: dict[str, np.ndarray], test_count: int, permutations: int) -> np.ndarray:
    """Standardize the difference between the null mean and its exact expectation, at each usable threshold.

    Dependent tests pass a threshold together, so the sample deviation is reliable only at thresholds that the average
    test is expected to pass in at least 40 permutations.
    """
    expected = curve["null_expected"]
    is_reliable = expected * permutations >= 40 * max(test_count, 1)
    deviations = np.maximum(curve["null_deviation"], np.sqrt(expected))[is_reliable]
    return (curve["null_mean"] - expected)[is_reliable] / deviations * math.sqrt(permutations)
