"""The partitioned route, on which a task has one block of the rows and all the patterns.

A first shuffle groups the rows by block. Each block's task counts every pattern under every permutation. A second
shuffle groups those partial counts by class and range of patterns, and its tasks add them and bin the sums.
"""

import operator
import pickle
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sievework.execution.executor import (
    Batches,
    Broadcast,
    broadcast_value,
    get_spark,
    get_worker_count,
    map_partitions,
    shuffle_rows,
)
from sievework.execution.reduction import reduce_partitions
from sievework.patterns.data.itemsets import Patterns
from sievework.significance.engine.interpreter import count_class_supports, count_permuted_supports
from sievework.significance.engine.simd_counters import COUNT_POSITIONS, LANES
from sievework.significance.permutation import label_permutations
from sievework.significance.permutation.family_statistics import StatisticsAccumulator
from sievework.significance.permutation.label_permutations import LabelPermuter, PermutationOptions
from sievework.significance.permutation.labeled_transactions import (
    LabeledTransactions,
    PartitionedTransactions,
    get_strata,
)
from sievework.significance.permutation.null_distributions import NullDistributions
from sievework.significance.permutation.programs import compile_family
from sievework.statistics.margins import ClassMargins
from sievework.statistics.threshold_tables import count_bins

_MAX_RANGE_VALUES = 1 << 20  # the patterns of a range times the permutations, or times the strata
_BYTES_PER_REDUCER = 1 << 28
_OBSERVED = -1  # in place of a batch of permutations
_TIMING_KEY = -1

_ROW_SCHEMA = pa.schema({"row": pa.int64(), "label": pa.int32(), "stratum": pa.int32(), "items": pa.list_(pa.int32())})
_BLOCK_SCHEMA = pa.schema({"task": pa.int32(), "rows": pa.binary()})  # a block, and a serialized batch of its rows
# `key` is the index of the range times the number of classes, plus the label. `value` is a pickled `_PartialCounts`,
# or under _TIMING_KEY a dict from the block to its CPU seconds.
_COUNTS_SCHEMA = pa.schema({"task": pa.int32(), "key": pa.int64(), "value": pa.binary()})


class _BlockPlan(NamedTuple):
    margins: ClassMargins
    block_sizes: np.ndarray  # (blocks, strata)
    options: PermutationOptions
    item_count: int
    pattern_count: int
    range_size: int  # patterns
    reducer_count: int


class _PartialCounts(NamedTuple):
    """One block's counts of some patterns of one range.

    For _OBSERVED, the columns of `values` are the counts by stratum, the class support, and its rounded expectation.
    Otherwise they are the deviations of the permuted class supports from that expectation, which fit in an int16.
    """

    positions: np.ndarray  # within the range
    batch: int
    values: np.ndarray


def run_block_tasks(
    data: PartitionedTransactions, patterns: Patterns, options: PermutationOptions, max_tests: int
) -> StatisticsAccumulator:
    if not patterns.size:
        return StatisticsAccumulator(options.permutations, max_tests)
    rows, margins, spark = data.transactions.rows, data.margins, get_spark(data.transactions.rows)
    block_count = label_permutations.count_blocks(margins.row_count, int(data.item_counts.sum()))
    count_sizes = partial(_count_block_sizes, block_count, options.seed, margins.stratum_count)
    block_sizes = reduce_partitions(rows, count_sizes, operator.add)
    blocks = map_partitions(rows, partial(_split_by_block, block_count, options.seed), _BLOCK_SCHEMA)
    range_size = max(_MAX_RANGE_VALUES // max(options.batch_count * LANES, margins.stratum_count), 1)
    byte_count = 2 * block_count * patterns.size * len(margins.tested_classes) * options.batch_count * LANES
    reducer_count = max(get_worker_count(spark), byte_count // _BYTES_PER_REDUCER)
    plan = _BlockPlan(margins, block_sizes, options, len(data.item_counts), patterns.size, range_size, reducer_count)
    count_blocks = partial(_count_blocks, plan, broadcast_value(patterns, spark))
    counts = map_partitions(shuffle_rows(blocks, block_count), count_blocks, _COUNTS_SCHEMA)
    add_counts = partial(_add_partial_counts, plan, max_tests)
    return reduce_partitions(shuffle_rows(counts, reducer_count, "key"), add_counts, StatisticsAccumulator.merge)


def _count_block_sizes(block_count: int, seed: int, stratum_count: int, batches: Batches) -> Iterator[np.ndarray]:
    for batch in batches:
        blocks = label_permutations.assign_blocks(batch["row"].to_numpy(), block_count, seed)
        yield label_permutations.count_block_sizes(blocks, get_strata(batch), block_count, stratum_count)


def _split_by_block(block_count: int, seed: int, batches: Batches) -> Batches:
    for batch in batches:
        blocks = label_permutations.assign_blocks(batch["row"].to_numpy(), block_count, seed)
        rows = pa.record_batch([batch["row"], batch["label"], get_strata(batch), batch["items"]], _ROW_SCHEMA)
        order = np.argsort(blocks, kind="stable")
        present, starts = np.unique(blocks[order], return_index=True)
        parts = [rows.take(indices).serialize().to_pybytes() for indices in np.split(order, starts)[1:]]
        yield pa.record_batch([present, parts], _BLOCK_SCHEMA)


def _count_blocks(plan: _BlockPlan, patterns: Broadcast[Patterns], batches: Batches) -> Batches:
    for block, data in _receive_blocks(plan, batches).items():
        start_time = time.thread_time()
        yield from _count_block(plan, patterns.value, block, data)
        yield _build_record(0, _TIMING_KEY, {block: time.thread_time() - start_time})


def _receive_blocks(plan: _BlockPlan, batches: Batches) -> dict[int, LabeledTransactions]:
    """A Spark partition has one block, and a local table has all."""
    parts = defaultdict(list)
    for batch in batches:
        for block, rows in zip(batch["task"].to_pylist(), batch["rows"], strict=True):
            parts[block].append(pa.ipc.read_record_batch(rows.as_buffer(), _ROW_SCHEMA))
    return {
        block: LabeledTransactions.from_arrow(pa.Table.from_batches(block_parts), plan.item_count, plan.margins)
        for block, block_parts in parts.items()
    }


def _count_block(plan: _BlockPlan, patterns: Patterns, block: int, data: LabeledTransactions) -> Batches:
    margins = plan.margins
    permuter = LabelPermuter(margins, plan.block_sizes, np.full(len(data.labels), block), data.strata, plan.options)
    for program, indices, counts in compile_family(data, patterns, np.arange(patterns.size), 2 * LANES):
        order = np.argsort(indices)
        range_indices, starts = np.unique(indices[order] // plan.range_size, return_index=True)
        ranges = list(zip(range_indices.tolist(), np.split(order, starts)[1:], strict=True))
        positions = (indices % plan.range_size).astype(np.int32)
        for label in margins.tested_classes:
            expected = np.rint(counts @ (margins.counts[:, label] / np.maximum(margins.stratum_sizes, 1))).astype(
                np.int64
            )
            for batch in range(_OBSERVED, plan.options.batch_count):
                if batch == _OBSERVED:
                    values = np.column_stack([counts, count_class_supports(program, data.labels == label), expected])
                else:
                    values = count_permuted_supports(program, permuter.permute_indicator(label, batch)).view(np.int16)
                    values -= expected.astype(np.int16)[:, None]  # both wrap around
                for index, rows in ranges:
                    task, key = (index + label) % plan.reducer_count, index * margins.counts.shape[1] + label
                    yield _build_record(task, key, _PartialCounts(positions[rows], batch, values[rows]))


def _build_record(task: int, key: int, value: object) -> pa.RecordBatch:
    return pa.record_batch([[task], [key], [pickle.dumps(value)]], _COUNTS_SCHEMA)


def _add_partial_counts(plan: _BlockPlan, max_tests: int, batches: Batches) -> Iterator[StatisticsAccumulator]:
    accumulator = StatisticsAccumulator(plan.options.permutations, max_tests)
    records = (
        (key, pickle.loads(value.as_buffer()))
        for batch in batches
        for key, value in zip(batch["key"].to_pylist(), batch["value"], strict=True)
    )
    for key, group in groupby(records, operator.itemgetter(0)):
        if key == _TIMING_KEY:
            for _, seconds in group:
                accumulator.task_seconds |= seconds
        else:
            _add_range(plan, accumulator, key, map(operator.itemgetter(1), group))
    yield accumulator


def _add_range(plan: _BlockPlan, accumulator: StatisticsAccumulator, key: int, parts: Iterable[_PartialCounts]) -> None:
    range_index, label = divmod(key, plan.margins.counts.shape[1])
    indices = np.arange(range_index * plan.range_size, min((range_index + 1) * plan.range_size, plan.pattern_count))
    observed = np.zeros((len(indices), plan.margins.stratum_count + 2), np.int64)
    deviations = np.zeros((plan.options.batch_count, len(indices), LANES), np.int32)
    for positions, batch, values in parts:
        (observed if batch == _OBSERVED else deviations[batch])[positions] += values
    distributions = NullDistributions(plan.margins, observed[:, :-2].copy())
    tables = distributions.add_observed_tests(accumulator, indices, label, observed[:, -2].copy())
    supports = (
        np.concatenate(deviations[:, :, COUNT_POSITIONS], axis=1)[:, : plan.options.permutations] + observed[:, -1:]
    )
    accumulator.histograms.null += count_bins(tables, distributions.windows, supports)
