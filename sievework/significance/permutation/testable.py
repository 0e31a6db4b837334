"""`patterns.min_count=testable`: test every closed pattern that could be significant, without storing the family.

A pattern's count bounds its minimum attainable p-value (Tarone 1990). Each round lowers the minimum count and tests
only the new patterns, until no rarer pattern could reach the threshold. Tasks mine and test in batches, and retain
only the histograms and the strongest tests. On partitioned or dependent rows, each round is stored instead.
"""

import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from sievework.errors import InputError
from sievework.execution.executor import Broadcast, broadcast_value, get_worker_count, run_tasks
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.data.transaction_database import PatternQuery, TransactionDatabase, build_database
from sievework.patterns.lcm.search import MiningTask, mine_task, plan_tasks
from sievework.settings.significance import SignificanceSettings
from sievework.significance.permutation.family_statistics import FamilyStatistics
from sievework.significance.permutation.label_permutations import PermutationOptions
from sievework.significance.permutation.labeled_transactions import LabeledTransactions, TestedRows
from sievework.significance.permutation.runner import compute_family_statistics, load_kernels
from sievework.statistics.corrections import compute_decisions, resolve_method
from sievework.statistics.margins import ClassMargins
from sievework.statistics.threshold_tables import LOG_THRESHOLDS

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

_FIRST_THRESHOLD = 1e-10  # about Bonferroni's for the largest family allowed, so no method needs a higher count
_MAX_MIN_COUNT = 64  # some class has at most half the rows, so a pure pattern of 64 rows passes every threshold
_BATCH_TESTS = 1 << 19
_RANGES_PER_TASK = 64


@dataclass(frozen=True)
class TestableSearch:
    __test__ = False  # pytest collects classes named Test*

    data: TestedRows
    query: PatternQuery
    settings: SignificanceSettings
    seed: int
    spark: SparkSession | None
    worker_count: int | None
    # Mines and tests the closed patterns whose counts are in a range, where tasks cannot test as they mine.
    test_stored_family: Callable[[range], tuple[FamilyStatistics, list[float]]] | None = None

    def run_first_round(self) -> tuple[FamilyStatistics, int, list[float]]:
        """Return the statistics, minimum count and task seconds of a round that is independent of alpha and method."""
        min_count = find_min_testable_count(self.data.margins, _FIRST_THRESHOLD)
        statistics, seconds = self._run_round(range(min_count, self.data.margins.row_count + 1), 0)
        return statistics, min_count, seconds

    def run_remaining_rounds(self, statistics: FamilyStatistics, min_count: int) -> tuple[FamilyStatistics, int]:
        """Return the final statistics and minimum count. The argument `statistics` is not modified."""
        method = resolve_method(self.settings.method, statistics.histograms)
        while True:
            decision = compute_decisions(statistics.p_values, self.data.margins, self.settings.alpha, (method,))[method]
            next_count = find_min_testable_count(self.data.margins, decision.threshold)
            if next_count >= min_count:
                return statistics, min_count
            if not decision.discoveries:  # the threshold falls as the family grows, so limit the step
                next_count = max(next_count, min_count // 2)
            increment, _ = self._run_round(range(next_count, min_count), statistics.histograms.test_count)
            statistics, min_count = _merge_statistics(self.settings, increment, statistics), next_count

    def _run_round(self, counts: range, test_count: int) -> tuple[FamilyStatistics, list[float]]:
        log.info("testing the closed patterns in at least %s rows", f"{counts.start:,}")
        if self.test_stored_family:
            statistics, seconds = self.test_stored_family(counts)
            statistics = statistics.keep_strongest(self.settings.max_reported, LOG_THRESHOLDS[-1])
        else:
            assert isinstance(self.data, LabeledTransactions)
            statistics, seconds = self._run_mining_tasks(self.data, counts)
        _validate_test_count(test_count + statistics.histograms.test_count, counts, self.settings)
        return statistics, seconds

    def _run_mining_tasks(self, data: LabeledTransactions, counts: range) -> tuple[FamilyStatistics, list[float]]:
        database = build_database(data.baskets, counts.start, self.query)
        worker_count = self.worker_count or get_worker_count(self.spark)
        # Subtree sizes are unknown before mining, so many small ranges are assigned round-robin.
        ranges = plan_tasks(database, 1 if worker_count == 1 else worker_count * _RANGES_PER_TASK)
        tasks = [ranges[start::worker_count] for start in range(worker_count)]
        broadcast = broadcast_value((data, database), self.spark)
        results = run_tasks(partial(_run_task, broadcast, self.settings, self.seed, counts), tasks, self.spark)
        statistics = reduce(partial(_merge_statistics, self.settings), [statistics for statistics, _ in results])
        return statistics, [seconds for _, seconds in results]


def find_min_testable_count(margins: ClassMargins, threshold: float) -> int:
    """Return the lowest count whose minimum attainable p-value reaches `threshold`, or else comes closest."""
    counts = np.arange(1, min(_MAX_MIN_COUNT, margins.row_count) + 1)
    min_log_p = np.min([margins.compute_min_log_p(label, counts) for label in margins.tested_classes], axis=0)
    target = max(math.log(threshold) if threshold else -math.inf, min_log_p.min())
    return int(counts[np.argmax(min_log_p <= target + 1e-9)])


def _run_task(
    broadcast: Broadcast[tuple[LabeledTransactions, TransactionDatabase]],
    settings: SignificanceSettings,
    seed: int,
    counts: range,
    ranges: list[MiningTask],
) -> tuple[FamilyStatistics, float]:
    data, database = broadcast.value
    load_kernels()
    start_time, statistics = time.thread_time(), None
    for batch in _mine_batches(database, ranges, counts, _BATCH_TESTS // len(data.margins.tested_classes)):
        increment = compute_family_statistics(
            data, batch, PermutationOptions(settings.permutations, seed), settings.max_reported
        )
        log_p_limit = statistics.log_p_limit if statistics else LOG_THRESHOLDS[-1]
        increment = increment.keep_strongest(settings.max_reported, log_p_limit)
        statistics = _merge_statistics(settings, statistics, increment) if statistics else increment
        _validate_test_count(statistics.histograms.test_count, counts, settings)
    assert statistics is not None
    return statistics, time.thread_time() - start_time


def _mine_batches(
    database: TransactionDatabase, ranges: list[MiningTask], counts: range, batch_size: int
) -> Iterator[Patterns]:
    """Yield at least one batch. Batches of `batch_size` patterns amortize generating the permutations."""
    pending: list[Patterns] = []
    for task in ranges:
        for chunk in mine_task(database, task):
            pending.append(chunk.take(np.flatnonzero(chunk.counts < counts.stop)))
            if sum(part.size for part in pending) >= batch_size:
                yield Patterns.concatenate(pending)
                pending = []
    yield Patterns.concatenate(pending)


def _merge_statistics(
    settings: SignificanceSettings, statistics: FamilyStatistics, other: FamilyStatistics
) -> FamilyStatistics:
    return statistics.merge(other).keep_strongest(settings.max_reported)


def _validate_test_count(test_count: int, counts: range, settings: SignificanceSettings) -> None:
    if test_count > settings.max_tested:
        raise InputError(
            f"patterns.min_count=testable needs over {settings.max_tested:,} tests at a count of {counts.start:,}: "
            "use patterns.min_count=auto, limit patterns.max_length, or raise significance.max_tested"
        )
