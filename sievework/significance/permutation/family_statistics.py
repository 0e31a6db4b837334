"""The test statistics of a family of patterns. Those of disjoint families can be merged in any order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sievework.patterns.data.itemsets import Patterns
from sievework.statistics.p_values import FamilyPValues, PValueHistograms
from sievework.statistics.threshold_tables import BIN_COUNT, find_bins


class FisherTests(NamedTuple):
    """Columns with one entry per pair of a pattern and a class."""

    pattern: np.ndarray  # int64: an index into the accompanying `Patterns`
    label: np.ndarray  # int32
    class_support: np.ndarray  # int64: the rows with both the pattern and the class
    log_p: np.ndarray  # float64

    def take(self, indices: np.ndarray) -> FisherTests:
        return FisherTests(*(column[indices] for column in self))

    def keep_strongest(self, max_count: int, limit: float) -> tuple[FisherTests, float]:
        """Keep the tests with `log_p < limit`, after lowering `limit` until they are at most `max_count`."""
        if len(self.log_p) > max_count:
            limit = min(limit, float(np.partition(self.log_p, max_count)[max_count]))
        return self if limit == np.inf else self.take(np.flatnonzero(self.log_p < limit)), limit

    @classmethod
    def concatenate(cls, parts: Sequence[FisherTests]) -> FisherTests:
        empty = cls(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0))
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))


@dataclass(frozen=True)
class FamilyStatistics:
    histograms: PValueHistograms  # of the whole family
    counts: np.ndarray  # int64: the family's distinct counts
    count_frequencies: np.ndarray  # int64: the number of patterns with each of `counts`
    patterns: Patterns  # those that `tests` refers to
    tests: FisherTests  # all tests with `log_p < log_p_limit`
    log_p_limit: float = np.inf

    @property
    def family_size(self) -> int:
        return int(self.count_frequencies.sum())

    @property
    def p_values(self) -> FamilyPValues:
        return FamilyPValues(self.histograms, self.tests.log_p, self.log_p_limit, self.counts, self.count_frequencies)

    def keep_strongest(self, max_count: int, limit: float = np.inf) -> FamilyStatistics:
        """Keep at most `max_count` tests with `log_p < limit`. Ties are dropped together, whatever the partitioning."""
        tests, limit = self.tests.keep_strongest(max_count, min(limit, self.log_p_limit))
        is_used = np.bincount(tests.pattern, minlength=self.patterns.size) > 0
        if is_used.all():
            return replace(self, tests=tests, log_p_limit=limit)
        tests = tests._replace(pattern=(np.cumsum(is_used) - 1)[tests.pattern])
        return replace(self, patterns=self.patterns.take(np.flatnonzero(is_used)), tests=tests, log_p_limit=limit)

    def merge(self, other: FamilyStatistics) -> FamilyStatistics:
        """Return the statistics of both families. This modifies and reuses `self.histograms`."""
        self.histograms.add(other.histograms)
        counts, inverse = np.unique(np.concatenate([self.counts, other.counts]), return_inverse=True)
        frequencies = np.bincount(inverse, np.concatenate([self.count_frequencies, other.count_frequencies]))
        shifted = other.tests._replace(pattern=other.tests.pattern + self.patterns.size)
        return FamilyStatistics(
            self.histograms,
            counts,
            frequencies.astype(np.int64),
            Patterns.concatenate([self.patterns, other.patterns]),
            FisherTests.concatenate([self.tests, shifted]),
            min(self.log_p_limit, other.log_p_limit),
        )


class StatisticsAccumulator:
    """Collects a task's statistics. It retains only the strongest `max_tests` tests, which bounds the memory."""

    def __init__(self, permutations: int, max_tests: int) -> None:
        self.histograms = PValueHistograms.create_empty(permutations)
        self.task_seconds: dict[int, float] = {}  # CPU time, by task index
        self._parts: list[FisherTests] = []
        self._max_tests, self._retained_count, self._log_p_limit = max_tests, 0, np.inf

    def add_tests(self, tests: FisherTests) -> None:
        self.histograms.observed += np.bincount(find_bins(tests.log_p), minlength=BIN_COUNT + 1)
        self._retain_tests(tests)

    def merge(self, other: StatisticsAccumulator) -> Self:
        self.histograms.add(other.histograms)
        self.task_seconds |= other.task_seconds
        self._log_p_limit = min(self._log_p_limit, other._log_p_limit)
        for tests in other._parts:
            self._retain_tests(tests)
        return self

    def to_statistics(self, patterns: Patterns) -> FamilyStatistics:
        self._compact_tests()
        counts, frequencies = np.unique(patterns.counts, return_counts=True)
        return FamilyStatistics(self.histograms, counts, frequencies, patterns, self._parts[0], self._log_p_limit)

    def _retain_tests(self, tests: FisherTests) -> None:
        tests, self._log_p_limit = tests.keep_strongest(self._max_tests, self._log_p_limit)
        self._parts.append(tests)
        self._retained_count += len(tests.log_p)
        if self._retained_count > 1.5 * self._max_tests:
            self._compact_tests()

    def _compact_tests(self) -> None:
        tests = self._parts[0] if len(self._parts) == 1 else FisherTests.concatenate(self._parts)
        tests, self._log_p_limit = tests.keep_strongest(self._max_tests, self._log_p_limit)
        self._parts, self._retained_count = [tests], len(tests.log_p)
