"""The mining driver: it selects the local search or the shuffle, and the form in which the patterns are stored."""

from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from sievework.dataset import Transactions
from sievework.execution.executor import (
    Batches,
    Broadcast,
    Executor,
    Rows,
    broadcast_value,
    collect_table,
    distribute_table,
    generate_rows,
    get_worker_count,
    is_local,
    is_small,
    iterate_batches,
)
from sievework.patterns.data.itemsets import PATTERN_SCHEMA, Baskets, Patterns
from sievework.patterns.data.transaction_database import TransactionDatabase, build_database
from sievework.patterns.lcm.search import MiningTask, SearchResult, mine_task, plan_tasks
from sievework.patterns.lcm.support_threshold import MinCountSelection, MiningOptions
from sievework.patterns.mining.local import search_baskets
from sievework.patterns.mining.shuffle import count_cells, search_by_shuffle
from sievework.patterns.rules.apriori import run_apriori

# Persisted rows in PATTERN_SCHEMA, item ids, or search nodes that are expanded on demand.
type PatternData = Rows | Patterns | SearchResult

_MIN_PATTERNS_PER_TASK = 500_000  # the driver writes fewer in less time than a Spark job takes to start


class MiningResult(NamedTuple):
    data: PatternData
    threshold: MinCountSelection
    pattern_count: int
    metadata: dict[str, Any]


def mine_with_lcm(transactions: Transactions, options: MiningOptions, executor: Executor) -> MiningResult:
    """Mine the patterns. Only an executor that stores rows has them expanded and written."""
    if _should_shuffle(transactions, options):
        with search_by_shuffle(transactions, options) as shuffled:
            metadata = _describe_route(shuffled.task_count, "shuffle")
            return MiningResult(executor.persist(shuffled.rows), shuffled.threshold, shuffled.pattern_count, metadata)
    baskets = _collect_baskets(transactions)
    if not executor.store_rows:
        result, threshold = search_baskets(baskets, options, executor.spark)
        return MiningResult(result, threshold, result.pattern_count, _describe_route(1, "broadcast"))
    # Searching costs far less than naming and writing the patterns, so only those are distributed.
    result, threshold = search_baskets(baskets, options, None)
    rows, task_count = _distribute_expansion(result, baskets, threshold.min_count, transactions.item_names, executor)
    return MiningResult(
        executor.persist(rows), threshold, result.pattern_count, _describe_route(task_count, "broadcast")
    )


def mine_with_apriori(transactions: Transactions, options: MiningOptions, executor: Executor) -> MiningResult:
    # An LCM search first selects `min_count` and enforces `max_patterns`, which Apriori would detect too late.
    if _should_shuffle(transactions, options):
        with search_by_shuffle(transactions, options) as shuffled:
            ranking, threshold = shuffled.ranking, shuffled.threshold
    else:
        result, threshold = search_baskets(_collect_baskets(transactions), options, None)
        ranking = result.ranking
    # The search may have started below the selected count, with more items.
    is_frequent = ranking.counts >= threshold.min_count
    ranking = ranking._replace(item_of_rank=ranking.item_of_rank[is_frequent], counts=ranking.counts[is_frequent])
    if is_local(rows := transactions.rows):
        rows = distribute_table(rows, executor.spark)
    patterns, levels = run_apriori(rows, ranking, threshold.min_count, options.query, options.max_patterns)
    return MiningResult(patterns, threshold, patterns.size, {"levels": levels})


def load_patterns(data: PatternData, item_names: pa.Array) -> Patterns:
    """The patterns as item ids, on the driver. `max_patterns` bounds their number."""
    if isinstance(data, Patterns):
        return data
    if isinstance(data, SearchResult):
        return Patterns.concatenate(data.expand())
    return Patterns.concatenate(Patterns.from_arrow(batch, item_names) for batch in iterate_batches(data))


def to_pattern_rows(data: PatternData, item_names: pa.Array) -> Rows:
    """The patterns in PATTERN_SCHEMA."""
    if isinstance(data, Patterns | SearchResult):
        return pa.Table.from_batches(load_patterns(data, item_names).to_batches(item_names), PATTERN_SCHEMA)
    return data


def _should_shuffle(transactions: Transactions, options: MiningOptions) -> bool:
    return not is_local(transactions.rows) and not is_small(count_cells(transactions), options.broadcast_items)


def _collect_baskets(transactions: Transactions) -> Baskets:
    return Baskets.from_arrow(collect_table(transactions.rows, ["items"]), len(transactions.item_names))


def _describe_route(task_count: int, route: str) -> dict[str, Any]:
    return {"tasks": task_count, "distribution": route}


def _distribute_expansion(
    result: SearchResult, baskets: Baskets, min_count: int, item_names: pa.Array, executor: Executor
) -> tuple[Rows, int]:
    """Lazy rows in PATTERN_SCHEMA, and the number of tasks that produce them."""
    if result.pattern_count < _MIN_PATTERNS_PER_TASK or (spark := executor.spark) is None:
        return to_pattern_rows(result, item_names), 1
    task_count = min(get_worker_count(spark), 1 + result.pattern_count // _MIN_PATTERNS_PER_TASK)
    names = broadcast_value(item_names, spark)
    if is_small(result.byte_count):
        expand = partial(_expand_part, broadcast_value(result, spark), names, task_count)
        return generate_rows(expand, range(task_count), PATTERN_SCHEMA, spark), task_count
    # The nodes are too large to broadcast, so each task searches its own subtrees again.
    database = build_database(baskets, min_count, result.query)
    tasks, search = plan_tasks(database, task_count), partial(_search_subtrees, broadcast_value(database, spark), names)
    return generate_rows(search, tasks, PATTERN_SCHEMA, spark), len(tasks)


def _expand_part(result: Broadcast[SearchResult], names: Broadcast[pa.Array], part_count: int, part: int) -> Batches:
    for patterns in result.value.select_part(part, part_count).expand():
        yield from patterns.to_batches(names.value)


def _search_subtrees(database: Broadcast[TransactionDatabase], names: Broadcast[pa.Array], task: MiningTask) -> Batches:
    for patterns in mine_task(database.value, task):
        yield from patterns.to_batches(names.value)
