"""The projected database of each task, serialized for a shuffle.

A task needs only the rows that contain one of its first core items. Rows that agree on the items that it searches are
merged before the shuffle.
"""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from math import ceil

import numpy as np
import pyarrow as pa

from sievework.execution.executor import Batches
from sievework.patterns.data.itemsets import Baskets, to_offsets
from sievework.patterns.data.reduced_transactions import ReducedTransactions, project_rows, rank_rows
from sievework.patterns.data.transaction_database import ItemRanking, PatternQuery, filter_baskets
from sievework.patterns.lcm.occurrence_lists import ALL_RANKS
from sievework.patterns.lcm.search import MiningTask, split_ranks

PROJECTION_SCHEMA = pa.schema([("task", pa.int32()), ("rows", pa.binary())])
_BLOCK_ITEMS = 2_000_000  # rows plus items that are projected and merged at once
_ITEMS_PER_TASK = 20_000_000  # of the whole data set, for each task of equal cost
_MAX_PROJECTED_ITEMS = 80_000_000  # a task needs about 12 bytes for each


def plan_projections(ranking: ItemRanking, worker_count: int) -> list[MiningTask]:
    """Tasks of equal cost. Those with too many rows are split further, down to a single rank."""
    occurrence_count = int(ranking.counts.sum())
    tasks = split_ranks(ranking.estimate_costs(), max(worker_count, ceil(occurrence_count / _ITEMS_PER_TASK)))
    if occurrence_count <= _MAX_PROJECTED_ITEMS:
        return tasks
    # The sum of the ranks' counts bounds the number of rows that have one of them.
    max_rows, offsets = _MAX_PROJECTED_ITEMS * ranking.basket_count / occurrence_count, to_offsets(ranking.counts)
    bounded_tasks = []
    for start, end in tasks:
        while start < end:
            stop = int(np.clip(offsets.searchsorted(offsets[start] + max_rows, "right") - 1, start + 1, end))
            bounded_tasks.append(MiningTask(start, stop))
            start = stop
    return bounded_tasks


def project_for_tasks(batches: Batches, ranking: ItemRanking, query: PatternQuery, tasks: list[MiningTask]) -> Batches:
    """One pickled projection, possibly empty, for each block of baskets and each task."""
    rank_count = len(ranking.counts)
    for block in _iterate_blocks(batches):
        rows = ranking.reduce_baskets(filter_baskets(Baskets.from_arrow(block, ranking.item_count), query.required))
        row_of_cell = np.repeat(np.arange(len(rows.weights), dtype=np.int32), np.diff(rows.offsets))
        for task_index, task in enumerate(tasks):
            is_selected = np.zeros(len(rows.weights), bool)
            is_selected[row_of_cell[(rows.ranks >= task.start) & (rows.ranks < task.end)]] = True
            active_items = np.arange(task.end if query.kind == "frequent" else rank_count, dtype=np.int32)
            rank_limit = ALL_RANKS if query.kind == "maximal" else task.end
            occurrences = np.flatnonzero(is_selected).astype(np.int32)
            projected = project_rows(rows, occurrences, active_items, rank_limit, np.zeros(rank_count, np.int64))
            yield pa.record_batch([[task_index], [_serialize_rows(projected)]], PROJECTION_SCHEMA)


def receive_projections(batches: Batches, rank_count: int) -> Iterator[tuple[int, ReducedTransactions]]:
    """The index and the merged rows of each task in this partition."""
    received: dict[int, list[list[np.ndarray]]] = defaultdict(list)
    for batch in batches:
        for task_index, pickled in zip(batch["task"].to_pylist(), batch["rows"], strict=True):
            received[task_index].append(pickle.loads(pickled.as_buffer()))
    for task_index in sorted(received):
        yield task_index, rank_rows(_concatenate_rows(received.pop(task_index)), np.arange(rank_count, dtype=np.int32))


def _serialize_rows(rows: ReducedTransactions) -> bytes:
    """The lengths, ranks and weights in their narrowest types, which makes the shuffle up to five times smaller."""
    arrays = np.diff(rows.offsets), rows.ranks, rows.weights
    return pickle.dumps([array.astype(np.min_scalar_type(array.max(initial=0))) for array in arrays])


def _concatenate_rows(parts: list[list[np.ndarray]]) -> ReducedTransactions:
    lengths, ranks, weights = zip(*parts, strict=True)
    return ReducedTransactions(
        to_offsets(np.concatenate(lengths, dtype=np.int64)),
        np.concatenate(ranks, dtype=np.int32),
        np.concatenate(weights, dtype=np.int64),
    )


def _iterate_blocks(batches: Batches) -> Iterator[pa.Table]:
    block: list[pa.RecordBatch] = []
    cell_count = 0
    for batch in batches:
        block.append(batch)
        cell_count += batch.num_rows + len(batch["items"].flatten())
        if cell_count >= _BLOCK_ITEMS:
            yield pa.Table.from_batches(block)
            block, cell_count = [], 0
    if block:
        yield pa.Table.from_batches(block)
