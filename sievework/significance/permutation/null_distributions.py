"""The null distributions of a set of patterns: Fisher's test in one stratum, and the exact conditional test in more."""

import numpy as np
import pyarrow as pa

from sievework.significance.permutation.family_statistics import FisherTests, StatisticsAccumulator
from sievework.statistics import fisher, stratified, threshold_tables
from sievework.statistics.margins import ClassMargins


class NullDistributions:
    """`counts` has the shape (patterns, strata). Pattern k has row `windows[k]` of a class's `BinTables.windows`."""

    def __init__(self, margins: ClassMargins, counts: np.ndarray) -> None:
        self._margins, self._counts = margins, counts
        if margins.stratum_count > 1:
            self.windows = np.arange(len(counts))
        else:  # patterns with equal counts share a table
            encoded = pa.array(counts.ravel()).dictionary_encode()
            self._distinct_counts, self.windows = np.array(encoded.dictionary), np.array(encoded.indices, np.int64)

    def add_observed_tests(
        self, accumulator: StatisticsAccumulator, indices: np.ndarray, label: int, supports: np.ndarray
    ) -> threshold_tables.BinTables:
        """Test the class supports of the patterns `indices`, and return the tables that bin their permuted supports."""
        sizes, class_sizes = self._margins.stratum_sizes, self._margins.get_class_sizes(label)
        if self._margins.stratum_count > 1:
            log_p = stratified.compute_stratified_log_p_values(sizes, class_sizes, self._counts, supports)
            tables = threshold_tables.build_stratified_bin_tables(sizes, class_sizes, self._counts)
        else:
            log_p = fisher.compute_log_p_values(sizes[0], class_sizes[0], self._counts.ravel(), supports)
            frequencies = np.bincount(self.windows)
            tables = threshold_tables.build_bin_tables(sizes[0], class_sizes[0], self._distinct_counts, frequencies)
        accumulator.add_tests(FisherTests(indices, np.full(len(indices), label, np.int32), supports, log_p))
        accumulator.histograms.expected += tables.expected
        return tables
