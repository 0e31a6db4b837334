"""Tests of significance and of productivity for association rules (Webb 2007, 2008).

The rules were selected by their counts, so each p-value is corrected for every rule that the items could form.
"""

import math
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit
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


def compute_test_columns(
    lattice: ItemsetLattice, itemsets: Patterns, rules: RuleIndices, item_count: int, alpha: float
) -> dict[str, np.ndarray]:
    """`itemsets` are those of `lattice`, with their counts in independent rows. `item_count` items occur there."""
    counts = itemsets.counts
    log_corrections = compute_log_corrections(item_count, len(lattice.levels) - 1)[itemsets.lengths[rules.unions]]
    max_log_p = math.log(alpha) - log_corrections
    log_p, is_productive = _run_tests(itemsets, lattice.get_subset_indices(), rules, max_log_p)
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
def _run_tests(
    itemsets: Patterns,
    subset_indices: np.ndarray,
    rules: RuleIndices,
    max_log_p: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each rule's log p-value, and whether it is productive.

    In a productive rule the sides are positively associated at `max_log_p`. So is each item with the opposite side,
    among the rows that contain the rest of its own side.
    """
    offsets, items, counts = itemsets
    log_p, is_productive = np.empty(len(max_log_p)), np.empty(len(max_log_p), np.bool_)
    for rule, union in enumerate(rules.unions):
        antecedent, consequent, joint_count = rules.antecedents[rule], rules.consequents[rule], counts[union]
        margins = TableMargins(counts[0], counts[consequent], counts[antecedent])
        log_p[rule] = compute_log_p(margins, joint_count, Alternative.TWO_SIDED)
        is_passed = _is_positive(margins, joint_count) and log_p[rule] <= max_log_p[rule]
        left, right = offsets[antecedent], offsets[consequent]
        for position in range(offsets[union], offsets[union + 1]):
            if not is_passed:
                break
            if left < offsets[antecedent + 1] and items[left] == items[position]:
                side, remainder, left = antecedent, subset_indices[left], left + 1
            else:
                side, remainder, right = consequent, subset_indices[right], right + 1
            if remainder:  # with an empty remainder, this is the test above
                margins = TableMargins(counts[remainder], counts[subset_indices[position]], counts[side])
                item_log_p = compute_log_p(margins, joint_count, Alternative.TWO_SIDED)
                is_passed = _is_positive(margins, joint_count) and item_log_p <= max_log_p[rule]
        is_productive[rule] = is_passed
    return log_p, is_productive


@njit
def _is_positive(margins: TableMargins, joint_count: int) -> bool:
    return joint_count * margins.row_count > margins.count * margins.class_size
