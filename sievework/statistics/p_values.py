"""The p-values of a family of tests, in the bounded form that the corrections read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sievework.statistics.threshold_tables import BIN_COUNT


@dataclass
class PValueHistograms:
    """Counts of p-values per bin of `threshold_tables`. `observed` and `expected` end with the overflow bin."""

    null: np.ndarray  # uint32 (BIN_COUNT, permutations)
    observed: np.ndarray  # int64 (BIN_COUNT + 1,)
    expected: np.ndarray  # float64 (BIN_COUNT + 1,): the mean under the null hypothesis

    @classmethod
    def create_empty(cls, permutations: int) -> PValueHistograms:
        return cls(
            np.zeros((BIN_COUNT, permutations), np.uint32), np.zeros(BIN_COUNT + 1, np.int64), np.zeros(BIN_COUNT + 1)
        )

    def add(self, other: PValueHistograms) -> None:
        self.null += other.null
        self.observed += other.observed
        self.expected += other.expected

    @property
    def test_count(self) -> int:
        return int(self.observed.sum())

    @property
    def permutations(self) -> int:
        return self.null.shape[1]

    def compute_null_mean(self) -> np.ndarray:
        """Return the mean number of null p-values up to each threshold; without permutations, the expected one."""
        return (self.null.mean(axis=1) if self.permutations else self.expected[:BIN_COUNT]).cumsum()


class FamilyPValues(NamedTuple):
    histograms: PValueHistograms  # of all tests
    log_p: np.ndarray  # of the tests with `log_p < log_p_limit`
    log_p_limit: float
    counts: np.ndarray  # int64: the distinct counts of the tested patterns
    count_frequencies: np.ndarray  # int64: the number of patterns with each of `counts`
