"""Tests of significance and of productivity for association rules (Webb 2007, 2008).

The rules were selected by their counts, so each p-value is corrected for every rule that the items could form.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sievework.dataset import Transactions
from sievework.kernels.jit import njit
from sievework.patterns.clustered.tester import ClusteredTester, ItemsetTables
from sievework.patterns.rules.lattice import ItemsetLattice
from sievework.statistics.fisher import Alternative, TableMargins, compute_log_p


class RuleIndices(NamedTuple):
    """Each rule's sides and their union, as indices into `ItemsetLattice.to_patterns()`."""

    antecedents: np.ndarray
    consequents: np.ndarray
    unions: np.ndarray

    def take(self, selection: np.ndarray) -> RuleIndices:
        return RuleIndices(*(column[selection] for column in self))


class RuleTester:
    """Tests rules among the itemsets of `lattice`, with the uncertainty of the sampling units of `transactions`."""

    def __init__(self, lattice: ItemsetLattice, transactions: Transactions, alpha: float) -> None:
        self._itemsets = lattice.to_patterns()
        self._subset_indices = lattice.get_subset_indices()
        self._log_alpha = math.log(alpha)
        item_count = int(np.count_nonzero(transactions.item_counts))
        self._log_corrections = compute_log_corrections(item_count, len(lattice.levels) - 1)
        self._clustered = None
        if transactions.design.cluster_fields:
            self._clustered = ClusteredTester(replace(transactions, stratum_count=1), np.unique(self._itemsets.items))
            self._log_corrections += math.log(2)  # A → C and C → A then differ in their p-values

    def compute_columns(self, rules: RuleIndices) -> dict[str, np.ndarray]:
        return self._compute_columns(rules, self._clustered)

    def select_productive(self, rules: RuleIndices) -> RuleIndices:
        """A clustered p-value is never below the exact one, so the faster exact test goes first."""
        rules = rules.take(self._compute_columns(rules, None)["productive"])
        return rules.take(self.compute_columns(rules)["productive"]) if self._clustered else rules

    def _compute_columns(self, rules: RuleIndices, clustered: ClusteredTester | None) -> dict[str, np.ndarray]:
        log_corrections = self._log_corrections[self._itemsets.lengths[rules.unions]]
        max_log_p = self._log_alpha - log_corrections
        tables = ItemsetTables(np.zeros_like(rules.unions), *rules, rules.consequents)
        log_p, is_positive = self._test_tables(tables, clustered)
        is_significant = is_positive & (log_p <= max_log_p)
        is_productive = np.zeros_like(is_significant)
        is_productive[is_significant] = self._test_items(
            rules.take(is_significant), max_log_p[is_significant], clustered
        )
        return {
            "log10_p": log_p / math.log(10),
            "q_value": np.exp(np.minimum(log_p + log_corrections, 0)),
            "productive": is_productive,
            "redundant": is_significant & ~is_productive,
        }

    def _test_items(self, rules: RuleIndices, max_log_p: np.ndarray, clustered: ClusteredTester | None) -> np.ndarray:
        """Whether each item is positively associated with the opposite side, among the rows with the rest of its own.

        Round k tests the k-th item of the rules that have passed so far.
        """
        offsets, items, _ = self._itemsets
        lengths = self._itemsets.lengths[rules.unions]
        left, right = offsets[rules.antecedents], offsets[rules.consequents]  # the positions of each side's next item
        is_passed = np.ones(len(lengths), bool)
        for item_index in range(lengths.max(initial=0)):
            active = np.flatnonzero(is_passed & (lengths > item_index))
            antecedents, consequents, unions = rules.take(active)
            positions = offsets[unions] + item_index
            is_left = (left[active] < offsets[antecedents + 1]) & (items[left[active]] == items[positions])
            remainders = self._subset_indices[np.where(is_left, left[active], right[active])]
            left[active] += is_left
            right[active] += ~is_left
            sides, opposites = np.where(is_left, [antecedents, consequents], [consequents, antecedents])
            columns = remainders, sides, self._subset_indices[positions], unions, opposites
            has_remainder = remainders > 0  # without one, this is the test of the rule itself
            log_p, is_positive = self._test_tables(ItemsetTables(*(c[has_remainder] for c in columns)), clustered)
            is_passed[active[has_remainder]] = is_positive & (log_p <= max_log_p[active[has_remainder]])
        return is_passed

    def _test_tables(self, tables: ItemsetTables, clustered: ClusteredTester | None) -> tuple[np.ndarray, np.ndarray]:
        """Each table's log p-value, and whether its association is positive."""
        row_counts, counts, class_sizes, supports = (self._itemsets.counts[indices] for indices in tables[:4])
        is_positive = supports * row_counts > counts * class_sizes
        if clustered:
            return clustered.run_tests(self._itemsets, tables).log_p, is_positive
        return _run_fisher_tests(row_counts, class_sizes, counts, supports), is_positive


def compute_log_corrections(item_count: int, max_length: int) -> np.ndarray:
    """The logarithm of the Bonferroni factor for each rule length up to `max_length`.

    The rules of length k get alpha / 2^(k - 1). Each of their itemsets has 2^(k - 1) - 1 splits, as A → C and C → A
    are the same test.
    """
    factors = (math.comb(item_count, k) * (2 ** (k - 1) - 1) * 2 ** (k - 1) for k in range(1, max_length + 1))
    return np.array([0.0, *(math.log(max(factor, 1)) for factor in factors)])


@njit
def _run_fisher_tests(
    row_counts: np.ndarray, class_sizes: np.ndarray, counts: np.ndarray, supports: np.ndarray
) -> np.ndarray:
    log_p = np.empty(len(supports))
    for index in range(len(supports)):
        margins = TableMargins(row_counts[index], class_sizes[index], counts[index])
        log_p[index] = compute_log_p(margins, supports[index], Alternative.TWO_SIDED)
    return log_p
