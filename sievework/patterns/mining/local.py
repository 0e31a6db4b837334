"""The search on baskets that are in the driver's memory, and the translation of settings into its options."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from sievework.errors import InputError
from sievework.execution.executor import Broadcast, broadcast_value, get_worker_count, run_tasks
from sievework.patterns.data.itemsets import Baskets
from sievework.patterns.data.transaction_database import UNLIMITED, PatternQuery, TransactionDatabase, build_database
from sievework.patterns.lcm import support_threshold
from sievework.patterns.lcm.expansion import NodeChunk
from sievework.patterns.lcm.search import MiningTask, SearchResult, plan_tasks
from sievework.patterns.lcm.support_threshold import EXPLICIT_REASON, MinCountSelection, MiningOptions
from sievework.settings.patterns import PatternSettings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


_SUGGESTION_BUDGET = 500_000  # bounds the search for the `min_count` that an error message suggests


def search_baskets(
    baskets: Baskets, options: MiningOptions, spark: SparkSession | None
) -> tuple[SearchResult, MinCountSelection]:
    """Select the minimum count and search. The search that selects it is reused where it has the same nodes."""
    query, result = options.query, None
    if options.min_count is not None:
        threshold = MinCountSelection(options.min_count, EXPLICIT_REASON)
    else:
        floor = support_threshold.compute_count_floor(baskets.row_count)
        min_count, result = support_threshold.search_within_budget(baskets, query, options.budget, floor)
        threshold = support_threshold.explain_min_count(min_count, baskets.row_count, query, options.budget)
    return result or _search_at_count(baskets, threshold.min_count, query, options.max_patterns, spark), threshold


def build_options(
    settings: PatternSettings, names: Iterable[Any], kind: str, min_count: int | None, budget: int
) -> MiningOptions:
    query, max_patterns = build_query(settings, names, kind), settings.max_patterns
    return MiningOptions(query, min_count, min(budget, max_patterns), max_patterns, settings.broadcast_items)


def build_query(settings: PatternSettings, names: Iterable[Any], kind: str) -> PatternQuery:
    required = find_item_ids(settings.required, names, "required")
    excluded = find_item_ids(settings.excluded, names, "excluded")
    return PatternQuery(kind, settings.min_length, settings.max_length or UNLIMITED, required, excluded)


def find_item_ids(requested: tuple[str, ...], names: Iterable[Any], setting: str) -> tuple[int, ...]:
    """Settings identify items by `str(item)`, so that the integer item 7 can be given on a command line."""
    name_strings = list(map(str, names)) if requested else []
    if absent := set(requested).difference(name_strings):
        missing_name = min(absent)
        close_matches = get_close_matches(missing_name, name_strings[:10_000], 1)
        hint = f"; did you mean {close_matches[0]!r}?" if close_matches else ""
        raise InputError(f"the {setting} item {missing_name!r} is in no basket{hint}")
    return tuple(item for item, name in enumerate(name_strings) if name in requested)


def _search_at_count(
    baskets: Baskets, min_count: int, query: PatternQuery, max_patterns: int, spark: SparkSession | None
) -> SearchResult:
    """Above `max_patterns`, raise an InputError that suggests a higher `min_count`."""
    database = build_database(baskets, min_count, query)
    tasks = plan_tasks(database, get_worker_count(spark))
    results = run_tasks(partial(_search_task, broadcast_value(database, spark), max_patterns), tasks, spark)
    pattern_count = sum(histogram.total for histogram, _ in results)
    if pattern_count > max_patterns or any(histogram.min_count > min_count for histogram, _ in results):
        budget = min(max_patterns, _SUGGESTION_BUDGET)
        suggested_count, _ = support_threshold.search_within_budget(baskets, query, budget, min_count + 1)
        raise support_threshold.build_pattern_limit_error(
            min_count, suggested_count, database.ranking.basket_count, query, max_patterns
        )
    return SearchResult(database.ranking, query, [chunk for _, chunks in results for chunk in chunks], pattern_count)


def _search_task(
    database: Broadcast[TransactionDatabase], max_patterns: int, task: MiningTask
) -> tuple[support_threshold.SparseHistogram, list[NodeChunk]]:
    search = support_threshold.BoundedSearch(database.value, task, max_patterns)
    chunks = list(takewhile(lambda _: search.min_count == database.value.min_count, search))
    return search.histogram, chunks
