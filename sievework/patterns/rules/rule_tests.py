"""Tests of significance and of productivity for association rules (Webb 2007, 2008).

The rules were selected by their counts, so each p-value is corrected for every rule that the items could form.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sievework.dataset import Transactions
from sievework.kernels.jit import njit, njit_inline
from sievework.patterns.clustered.tester import ClusteredTester, ItemsetTables
from sievework.patterns.data.itemsets import Patterns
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
        counts = self._itemsets.counts
        log_p, is_productive = _run_exact_tests(self._itemsets, self._subset_indices, rules, max_log_p)
        if clustered:
            tables = ItemsetTables(np.zeros_like(rules.unions), *rules, rules.consequents)
            log_p = clustered.run_tests(self._itemsets, tables).log_p
            is_productive &= log_p <= max_log_p
            indices, columns = _list_item_tables(self._itemsets, self._subset_indices, rules, is_productive)
            item_log_p = clustered.run_tests(self._itemsets, ItemsetTables(*columns)).log_p
            is_productive[indices[item_log_p > max_log_p[indices]]] = False
        is_positive = counts[rules.unions] * counts[0] > counts[rules.antecedents] * counts[rules.consequents]
        return {
            "log10_p": log_p / math.log(10),
            "q_value": np.exp(np.minimum(log_p + log_corrections, 0)),
            "productive": is_productive,
            "redundant": is_positive & (log_p <= max_log_p) & ~is_productive,
        }


def compute_log_corrections(item_count: int, max_length: int) -> np.ndarray:
    """The logarithm of the Bonferroni factor for each rule length up to `max_length`.

    The rules of length k get alpha / 2^(k - 1). Each of their itemsets has 2^(k - 1) - 1 splits, as A → C and C → A
    are the same test.
    """
    factors = (math.comb(item_count, k) * (2 ** (k - 1) - 1) * 2 ** (k - 1) for k in range(1, max_length + 1))
    return np.array([0.0, *(math.log(max(factor, 1)) for factor in factors)])


@njit
def _run_exact_tests(
    itemsets: Patterns, subset_indices: np.ndarray, rules: RuleIndices, max_log_p: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each rule's log p-value on independent rows, and whether it is productive there.

    In a productive rule the sides are positively associated at `max_log_p`. So is each item with the opposite side,
    among the rows that contain the rest of its own side.
    """
    offsets, items, counts = itemsets
    log_p, is_productive = np.empty(len(max_log_p)), np.empty(len(max_log_p), np.bool_)
    for rule, union in enumerate(rules.unions):
        antecedent, consequent = rules.antecedents[rule], rules.consequents[rule]
        support = counts[union]
        margins = TableMargins(counts[0], counts[consequent], counts[antecedent])
        log_p[rule] = compute_log_p(margins, support, Alternative.TWO_SIDED)
        is_passed = _is_positive(margins, support) and log_p[rule] <= max_log_p[rule]
        for position in range(offsets[union], offsets[union + 1]):
            if not is_passed:
                break
            side, side_position = _locate_item(offsets, items, antecedent, consequent, items[position])
            remainder = subset_indices[side_position]
            if remainder:  # with an empty remainder, this is the test above
                margins = TableMargins(counts[remainder], counts[subset_indices[position]], counts[side])
                item_log_p = compute_log_p(margins, support, Alternative.TWO_SIDED)
                is_passed = _is_positive(margins, support) and item_log_p <= max_log_p[rule]
        is_productive[rule] = is_passed
    return log_p, is_productive


@njit
def _list_item_tables(
    itemsets: Patterns, subset_indices: np.ndarray, rules: RuleIndices, is_selected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each item test of the selected rules: the rule's index, and the fields of ItemsetTables."""
    offsets, items, _ = itemsets
    output = np.empty((6, np.diff(offsets)[rules.unions[is_selected]].sum()), np.int64)
    size = 0
    for rule in np.flatnonzero(is_selected):
        antecedent, consequent, union = rules.antecedents[rule], rules.consequents[rule], rules.unions[rule]
        for position in range(offsets[union], offsets[union + 1]):
            side, side_position = _locate_item(offsets, items, antecedent, consequent, items[position])
            remainder = subset_indices[side_position]
            if remainder:
                opposite = consequent if side == antecedent else antecedent
                for field, value in enumerate((rule, remainder, side, subset_indices[position], union, opposite)):
                    output[field, size] = value
                size += 1
    return output[0, :size], output[1:, :size]


@njit_inline
def _locate_item(
    offsets: np.ndarray, items: np.ndarray, antecedent: int, consequent: int, item: int
) -> tuple[int, int]:
    """The side of a rule that has `item`, and its position in `items`."""
    for side in (antecedent, consequent):
        for position in range(offsets[side], offsets[side + 1]):
            if items[position] == item:
                return side, position
    return -1, -1


@njit_inline
def _is_positive(margins: TableMargins, support: int) -> bool:
    return support * margins.row_count > margins.count * margins.class_size
