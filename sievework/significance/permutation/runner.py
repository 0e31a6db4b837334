"""Test a given family of patterns under the observed labels and under every permutation.

This module has the broadcast route, on which a task has all the rows and some of the patterns.
"""

import time
from functools import cache, partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from sievework.execution.executor import Broadcast, broadcast_value, run_tasks
from sievework.patterns.data.itemsets import Baskets, Patterns
from sievework.significance.engine.interpreter import count_class_supports, count_null_histogram
from sievework.significance.engine.simd_counters import LANES
from sievework.significance.permutation import label_permutations
from sievework.significance.permutation.family_statistics import FamilyStatistics, StatisticsAccumulator
from sievework.significance.permutation.label_permutations import LabelPermuter, PermutationOptions
from sievework.significance.permutation.labeled_transactions import (
    LabeledTransactions,
    PartitionedTransactions,
    TestedRows,
)
from sievework.significance.permutation.null_distributions import NullDistributions
from sievework.significance.permutation.partitioned_runner import run_block_tasks
from sievework.significance.permutation.programs import compile_family

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

MIN_RETAINED_TESTS = 1_000_000
_TRIAL_ROWS, _TRIAL_ITEMS = 4000, 50_000


def run_permutation_tasks(
    data: TestedRows,
    patterns: Patterns,
    tasks: list[np.ndarray],
    options: PermutationOptions,
    spark: SparkSession | None,
    max_tests: int = MIN_RETAINED_TESTS,
) -> tuple[FamilyStatistics, list[float]]:
    """Return the family's statistics, with the strongest `max_tests` tests retained, and the CPU seconds per task.

    Each of `tasks` is an array of pattern indices. Partitioned rows have one task per block instead.
    """
    if isinstance(data, PartitionedTransactions):
        accumulator = run_block_tasks(data, patterns, options, max_tests)
    else:
        function = partial(_run_task, broadcast_value((data, patterns), spark), options, max_tests)
        accumulator = reduce(StatisticsAccumulator.merge, run_tasks(function, list(enumerate(tasks)), spark))
    return accumulator.to_statistics(patterns), [seconds for _, seconds in sorted(accumulator.task_seconds.items())]


def time_trial_tasks(data: TestedRows, patterns: Patterns, tasks: list[np.ndarray]) -> list[float]:
    """Measure CPU seconds per task in this process: on the first rows, with one batch and two synthetic classes."""
    baskets = data.take_first_baskets(_TRIAL_ROWS)
    row_count = int(np.searchsorted(baskets.offsets[:-1], _TRIAL_ITEMS))
    first_rows = LabeledTransactions.from_labels(baskets, np.arange(baskets.row_count) % 2, 2).slice_rows(0, row_count)
    sample = LabeledTransactions.from_labels(first_rows.baskets, first_rows.labels, 2)
    run_task = partial(_run_task, broadcast_value((sample, patterns), None), PermutationOptions(LANES, 0), 1)
    return [run_task((0, task)).task_seconds[0] for task in tasks]


def _run_task(
    broadcast: Broadcast[tuple[LabeledTransactions, Patterns]],
    options: PermutationOptions,
    max_tests: int,
    task: tuple[int, np.ndarray],
) -> StatisticsAccumulator:
    (data, patterns), (task_index, indices) = broadcast.value, task
    load_kernels()
    start_time = time.thread_time()
    accumulator = _accumulate_statistics(data, patterns, indices, options, max_tests)
    accumulator.task_seconds[task_index] = time.thread_time() - start_time
    return accumulator


def compute_family_statistics(
    data: LabeledTransactions, patterns: Patterns, options: PermutationOptions, max_tests: int = MIN_RETAINED_TESTS
) -> FamilyStatistics:
    return _accumulate_statistics(data, patterns, np.arange(patterns.size), options, max_tests).to_statistics(patterns)


def create_permuter(data: LabeledTransactions, options: PermutationOptions) -> LabelPermuter:
    """Create the permuter of all tested rows."""
    block_count = label_permutations.count_blocks(data.baskets.row_count, len(data.baskets.items))
    blocks = label_permutations.assign_blocks(data.row_ids, block_count, options.seed)
    sizes = label_permutations.count_block_sizes(blocks, data.strata, block_count, data.margins.stratum_count)
    return LabelPermuter(data.margins, sizes, blocks, data.strata, options)


def _accumulate_statistics(
    data: LabeledTransactions, patterns: Patterns, task: np.ndarray, options: PermutationOptions, max_tests: int
) -> StatisticsAccumulator:
    accumulator, permuter = StatisticsAccumulator(options.permutations, max_tests), create_permuter(data, options)
    for program, indices, counts in compile_family(data, patterns, task):
        distributions = NullDistributions(data.margins, counts)
        for label in data.margins.tested_classes:
            supports = count_class_supports(program, data.labels == label)
            tables = distributions.add_observed_tests(accumulator, indices, label, supports)
            for batch in range(options.batch_count):
                bit_rows = permuter.permute_indicator(label, batch)
                null = accumulator.histograms.null[:, batch * LANES : (batch + 1) * LANES]
                null += count_null_histogram(program, bit_rows, tables, distributions.windows)[:, : null.shape[1]]
    return accumulator


@cache
def load_kernels() -> None:
    """Test one pattern on two rows, so that task timings exclude loading or compiling the kernels."""
    offsets, items = np.array([0, 1, 1]), np.zeros(1, np.int32)
    data = LabeledTransactions.from_labels(Baskets(offsets, items, 1), np.arange(2), 2)
    compute_family_statistics(data, Patterns(offsets[:2], items, np.ones(1, np.int64)), PermutationOptions(1, 0))
