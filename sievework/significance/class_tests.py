"""Tests of patterns against classes when rows are dependent, so that labels cannot be permuted."""

import numpy as np

from sievework.dataset import Transactions
from sievework.patterns.clustered.tester import ClusteredResults, ClusteredTester, ItemsetTables
from sievework.patterns.data.itemsets import Patterns
from sievework.significance.permutation.family_statistics import FamilyStatistics, FisherTests, StatisticsAccumulator
from sievework.statistics.threshold_tables import THRESHOLDS

# Among many true discoveries, a large weight would let any p-value pass. So no weight lowers one above this.
_MAX_WEIGHTED_LOG_P = np.log(0.05)
_UNIFORM_WEIGHT = 0.2  # the share of alpha that is divided equally among the patterns


class ClassTester:
    def __init__(self, transactions: Transactions) -> None:
        class_count = len(transactions.classes)
        class_items = len(transactions.item_names) + np.arange(class_count, dtype=np.int32)
        self._row_count = transactions.row_count
        self._tester = ClusteredTester(transactions, class_items)
        # The empty itemset, and then each class.
        offsets = np.append(0, np.arange(class_count + 1))
        self._base_itemsets = Patterns(offsets, class_items, np.zeros(class_count + 1, np.int64))

    def compute_statistics(self, patterns: Patterns, tested_classes: list[int], max_tests: int) -> FamilyStatistics:
        """Test every pattern against each of `tested_classes`, and retain the strongest `max_tests` tests.

        The statistics hold each p-value divided by its pattern's weight.
        """
        log_weights = np.log(compute_weights(patterns.counts, self._row_count))
        accumulator = StatisticsAccumulator(0, max_tests)
        for label in tested_classes:
            labels = np.full(patterns.size, label, np.int32)
            results = self.run_tests(patterns, labels)
            applied_log_weights = np.where(
                results.log_p <= _MAX_WEIGHTED_LOG_P, log_weights, np.minimum(log_weights, 0)
            )
            log_p = np.minimum(results.log_p - applied_log_weights, 0)
            accumulator.add_tests(FisherTests(np.arange(patterns.size), labels, results.supports, log_p))
        histograms = accumulator.histograms
        # As the weights have the mean 1, at most m·t weighted null p-values are expected up to t.
        histograms.expected += histograms.test_count * np.diff(THRESHOLDS, prepend=0, append=1)
        return accumulator.to_statistics(patterns)

    def run_tests(self, patterns: Patterns, labels: np.ndarray, parents: Patterns | None = None) -> ClusteredResults:
        """Test pattern k against the class `labels[k]`: among all rows, or among those of its subset `parents[k]`."""
        parts = [self._base_itemsets, patterns, self._add_classes(patterns, labels)]
        starts = self._base_itemsets.size + patterns.size * np.arange(4)
        segments, unions, conditions, outcomes = starts[:, None] + np.arange(patterns.size)
        targets = 1 + labels.astype(np.int64)
        if parents is None:
            conditions, outcomes = np.zeros_like(targets), targets
        else:
            parts += [parents, self._add_classes(parents, labels)]
        tables = ItemsetTables(conditions, segments, outcomes, unions, targets)
        return self._tester.run_tests(Patterns.concatenate(parts), tables)

    def _add_classes(self, patterns: Patterns, labels: np.ndarray) -> Patterns:
        items = np.insert(patterns.items, patterns.offsets[1:], self._base_itemsets.items[labels])
        return Patterns(patterns.offsets + np.arange(patterns.size + 1), items, patterns.counts)


def compute_weights(counts: np.ndarray, row_count: int) -> np.ndarray:
    """Return each pattern's share of alpha, with a mean of 1 (Genovese, Roeder and Wasserman 2006). No label is read.

    Most patterns are in too few sampling units to be significant. Permutations would discount them, but a closed-form
    correction pays for each. So most of alpha goes to the patterns that divide the rows most evenly.
    """
    values, inverse, frequencies = np.unique(counts, return_inverse=True, return_counts=True)
    priorities = np.square(values * (1 - values / row_count)) + 1e-9
    mean_priority = priorities @ frequencies / max(len(counts), 1)  # a sum that no order of the patterns changes
    return _UNIFORM_WEIGHT + (1 - _UNIFORM_WEIGHT) * priorities[inverse] / mean_priority
