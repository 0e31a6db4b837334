"""Mining of transactions that are too large to broadcast: a shuffle sends each task its projected database."""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from sievework.dataset import Transactions
from sievework.execution.executor import (
    Batches,
    Broadcast,
    Rows,
    broadcast_value,
    collect_partitions,
    collect_table,
    get_spark,
    get_worker_count,
    map_partitions,
    select_columns,
    shuffle_rows,
    to_spark_frame,
)
from sievework.patterns.data.itemsets import PATTERN_SCHEMA, Baskets
from sievework.patterns.data.transaction_database import ItemRanking, PatternQuery, TransactionDatabase, filter_baskets
from sievework.patterns.lcm import support_threshold
from sievework.patterns.lcm.search import MiningTask, expand_chunks
from sievework.patterns.lcm.support_threshold import (
    EXPLICIT_REASON,
    MinCountSelection,
    MiningOptions,
    SparseHistogram,
)
from sievework.patterns.mining.projection import (
    PROJECTION_SCHEMA,
    plan_projections,
    project_for_tasks,
    receive_projections,
)
from sievework.utils.hashing import is_sampled

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_SAMPLE_ITEMS = 2_000_000  # size of the sample that estimates an automatic `min_count`
# One row per chunk of nodes, then one with the task's histogram. The nodes stay on the executors.
_SEARCH_OUTPUT_SCHEMA = pa.schema([("nodes", pa.binary()), ("histogram", pa.binary())])


class ShuffleResult(NamedTuple):
    rows: Rows  # PATTERN_SCHEMA, lazy
    threshold: MinCountSelection
    pattern_count: int
    task_count: int
    ranking: ItemRanking


class _ProjectionPlan(NamedTuple):
    ranking: ItemRanking
    query: PatternQuery
    tasks: list[MiningTask]


def count_cells(transactions: Transactions) -> int:
    """Rows plus item occurrences: the size that `patterns.broadcast_items` limits."""
    return transactions.row_count + int(transactions.item_counts.sum())


@contextmanager
def search_by_shuffle(transactions: Transactions, options: MiningOptions) -> Iterator[ShuffleResult]:
    """Search on the executors. Read the result's rows inside the block, which keeps the nodes cached."""
    from pyspark import StorageLevel

    spark, query, is_explicit = get_spark(transactions.rows), options.query, options.min_count is not None
    limit = options.max_patterns if is_explicit else options.budget
    min_count = options.min_count or _estimate_min_count(transactions, query, 2 * limit)
    ranking = _rank_items(transactions, min_count, query)
    tasks = plan_projections(ranking, get_worker_count(spark))
    plan = broadcast_value(_ProjectionPlan(ranking, query, tasks), spark)
    items = select_columns(transactions.rows, ["items"])
    projections = map_partitions(items, lambda batches: project_for_tasks(batches, *plan.value), PROJECTION_SCHEMA)
    shuffled = shuffle_rows(projections, len(tasks))

    with ExitStack() as cleanup:

        def run_search(task_query: PatternQuery, initial_count: int) -> tuple[DataFrame, SparseHistogram]:
            function = partial(_search_partition, plan, task_query, initial_count, limit)
            output = to_spark_frame(map_partitions(shuffled, function, _SEARCH_OUTPUT_SCHEMA))
            cleanup.callback(output.persist(StorageLevel.DISK_ONLY).unpersist)
            histograms = (pickle.loads(row.histogram) for row in output.select("histogram").dropna().collect())
            return output, SparseHistogram.merge(histograms, ranking.basket_count, limit)

        if query.kind == "maximal" and not is_explicit:
            min_count = run_search(support_threshold.to_monotone_query(query), min_count)[1].min_count
        output, histogram = run_search(query, min_count)
        if is_explicit and histogram.min_count > min_count:
            if query.kind == "maximal":
                histogram = run_search(support_threshold.to_monotone_query(query), min_count)[1]
            raise support_threshold.build_pattern_limit_error(
                min_count, histogram.min_count, ranking.basket_count, query, limit
            )
        automatic = support_threshold.explain_min_count(histogram.min_count, transactions.row_count, query, limit)
        expand = partial(_expand_partition, plan, broadcast_value(transactions.item_names, spark), histogram.min_count)
        rows = map_partitions(output, expand, PATTERN_SCHEMA)
        threshold = MinCountSelection(min_count, EXPLICIT_REASON) if is_explicit else automatic
        yield ShuffleResult(rows, threshold, histogram.total, len(tasks), ranking)


def _rank_items(transactions: Transactions, min_count: int, query: PatternQuery) -> ItemRanking:
    """Rank the frequent items of the transactions that contain `query.required`."""
    item_count, required = len(transactions.item_names), query.required
    if not required:
        return ItemRanking.from_counts(transactions.item_counts, transactions.row_count, min_count, query)

    def count_items(batches: Batches) -> np.ndarray:
        batch_counts = (
            filter_baskets(Baskets.from_arrow(batch, item_count), required).count_items() for batch in batches
        )
        return sum(batch_counts, np.zeros(item_count, np.int64))

    counts = np.sum(collect_partitions(select_columns(transactions.rows, ["items"]), count_items), axis=0)
    return ItemRanking.from_counts(counts, int(counts[required[0]]), min_count, query)


def _estimate_min_count(transactions: Transactions, query: PatternQuery, budget: int) -> int:
    """Estimate the count that gives `budget` patterns, from a sample that depends only on the row numbers."""
    scale = ceil(count_cells(transactions) / _SAMPLE_ITEMS)
    floor = support_threshold.compute_count_floor(transactions.row_count)

    def sample_rows(batches: Batches) -> Batches:
        for batch in batches:
            yield batch.filter(is_sampled(batch["row"].to_numpy(), 0, 1 / scale)).select(["items"])

    schema = pa.schema([("items", pa.list_(pa.int32()))])
    sample = map_partitions(select_columns(transactions.rows, ["row", "items"]), sample_rows, schema)
    baskets = Baskets.from_arrow(collect_table(sample), len(transactions.item_names))
    sample_floor = ceil(floor / scale)
    sample_count, _ = support_threshold.search_within_budget(baskets, query, budget, sample_floor)
    # A sampled count has a standard error of about its square root. An underestimate costs only time.
    return floor if sample_count == sample_floor else max(floor, int((sample_count - 2 * sample_count**0.5) * scale))


def _search_partition(
    plan: Broadcast[_ProjectionPlan], query: PatternQuery, min_count: int, limit: int, batches: Batches
) -> Batches:
    ranking, _, tasks = plan.value
    for task_index, rows in receive_projections(batches, len(ranking.counts)):
        database = TransactionDatabase(rows, ranking, min_count, query)
        search = support_threshold.BoundedSearch(database, tasks[task_index], limit)
        for chunk in search:
            yield pa.record_batch([[pickle.dumps(chunk)], [None]], _SEARCH_OUTPUT_SCHEMA)
        yield pa.record_batch([[None], [pickle.dumps(search.histogram)]], _SEARCH_OUTPUT_SCHEMA)


def _expand_partition(
    plan: Broadcast[_ProjectionPlan], item_names: Broadcast[pa.Array], min_count: int, batches: Batches
) -> Batches:
    pickled_chunks = (chunk for batch in batches for chunk in batch["nodes"].drop_null())
    chunks = (pickle.loads(chunk.as_buffer()).filter_by_count(min_count) for chunk in pickled_chunks)
    for patterns in expand_chunks(plan.value.ranking, plan.value.query, chunks):
        yield from patterns.to_batches(item_names.value)
