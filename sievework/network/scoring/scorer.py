"""The family scorer that every search uses: look a batch up in the cache, and count the misses in one pass."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from sievework.execution.executor import Batches, Broadcast, collect_partitions, get_spark, get_worker_count, run_tasks
from sievework.network.graph.families import count_parents, to_keys
from sievework.network.scoring.cache import ScoreCache
from sievework.network.scoring.contingency_tables import count_families
from sievework.network.scoring.design_effects import DesignEffects
from sievework.network.scoring.scores import (
    MAX_CELLS,
    ScoreParameters,
    compute_table_sizes,
    get_score_parameters,
    score_tables,
)
from sievework.network.scoring.weighted_rows import LocalRows, WeightedRows, compute_fingerprint, to_local_rows
from sievework.network.variables import NetworkVariables
from sievework.settings.network import NetworkSettings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

MAX_PASS_CELLS = 1 << 21  # the tables of one pass take 16 MB
MAX_COLLECTED_CELLS = 1 << 24  # the tables of all partitions of a pass take 128 MB on the driver
MIN_SPARK_JOB_COST = 2e9  # families times distinct rows: about a second of counting


class FamilyScorer:
    """Scores are bit-identical wherever they are computed, so a cache cannot change the result of a search."""

    def __init__(
        self,
        rows: WeightedRows,
        settings: NetworkSettings,
        cache: ScoreCache,
        spark: SparkSession | None = None,
        arc_cost: float = 0.0,
        design_effects: DesignEffects | None = None,
    ) -> None:
        self.rows, self.settings, self.cache, self.spark, self.arc_cost = rows, settings, cache, spark, arc_cost
        self.design_effects = design_effects
        self.row_count = rows.row_count
        self.arity = rows.arity
        self.parameters = get_score_parameters(settings.score, rows.row_count, settings.prior_size)
        prior = f"-{settings.prior_size}" if settings.score == "bdeu" else ""
        self.namespace = f"{compute_fingerprint(rows)}:{settings.score}{prior}"

    def with_rows(self, rows: LocalRows) -> FamilyScorer:
        """A scorer of `rows` with the same settings and cache. It has no Spark session, so it can be sent to a task."""
        return FamilyScorer(rows, self.settings, self.cache, None, self.arc_cost, self.design_effects)

    def __call__(self, families: np.ndarray) -> np.ndarray:
        """The objective of every search: each family's score, less its cost."""
        return self.score_without_prior(families) - self.compute_costs(families)

    def compute_costs(self, families: np.ndarray) -> np.ndarray:
        """What the structure prior and the dependence between rows charge for each family's arcs."""
        costs = self.arc_cost * count_parents(families)
        return costs + self.design_effects.compute_costs(families, self.row_count) if self.design_effects else costs

    def score_without_prior(self, families: np.ndarray) -> np.ndarray:
        keys = to_keys(families)
        values = self.cache.get(self.namespace, keys)
        misses = np.flatnonzero(np.isnan(values))
        if len(misses):
            unique = dict(zip([keys[index] for index in misses.tolist()], misses.tolist(), strict=True))
            indices = np.fromiter(unique.values(), np.int64, len(unique))
            values[indices] = self.compute_scores(families[indices], [self.parameters])[0]
            self.cache.put(self.namespace, list(unique), values[indices])
            if len(indices) < len(misses):
                values[misses] = values[[unique[keys[index]] for index in misses.tolist()]]
        return values

    def compute_scores(self, families: np.ndarray, scores: Sequence[ScoreParameters]) -> np.ndarray:
        """Count the families once, bypassing the cache, and apply each score. Return (scores, families)."""
        if self.spark is not None and isinstance(self.rows, LocalRows):
            worker_count, cost = get_worker_count(self.spark), len(families) * len(self.rows.weights)
            if self.settings.algorithm == "dga" or (cost > MIN_SPARK_JOB_COST and worker_count > 1):
                score_chunk = partial(_score_chunk, self.rows.broadcast(self.spark), scores)
                return np.hstack(run_tasks(score_chunk, np.array_split(families, worker_count), self.spark))
        return _score_families(self.rows, scores, families)

    def count_tables(self, families: np.ndarray) -> list[np.ndarray]:
        """Each family's counts, as (parents' configurations, child's states). The first parent varies fastest."""
        passes = _count_in_passes(self.rows, families)
        flat = [table for _, offsets, tables in passes for table in np.split(tables, offsets[1:-1])]
        return [table.reshape(-1, self.arity[child]) for table, child in zip(flat, families[:, 0], strict=True)]


def _score_chunk(rows: Broadcast[LocalRows], scores: Sequence[ScoreParameters], families: np.ndarray) -> np.ndarray:
    return _score_families(rows.value, scores, families)


def _score_families(rows: WeightedRows, scores: Sequence[ScoreParameters], families: np.ndarray) -> np.ndarray:
    values = np.full((len(scores), len(families)), -np.inf)
    for indices, offsets, tables in _count_in_passes(rows, families):
        child_arity = rows.arity[families[indices, 0]]
        values[:, indices] = [score_tables(tables, offsets, child_arity, score) for score in scores]
    return values


def _count_in_passes(rows: WeightedRows, families: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield, for each pass over the rows, the indices of the families counted, their offsets, and their tables."""
    sizes = compute_table_sizes(families, rows.arity)
    countable = np.flatnonzero(sizes <= MAX_CELLS)
    ends = np.cumsum(sizes[countable])
    partition_count = 1 if isinstance(rows, LocalRows) else get_worker_count(get_spark(rows.distinct_rows))
    starts = np.flatnonzero(np.diff(ends // min(MAX_PASS_CELLS, MAX_COLLECTED_CELLS // partition_count), prepend=-1))
    for start, stop in pairwise([*starts, len(countable)]):
        indices = countable[start:stop]
        offsets = np.concatenate([[0], np.cumsum(sizes[indices])])
        if isinstance(rows, LocalRows):
            yield indices, offsets, count_families(rows.blocks, families[indices], offsets)
        else:
            count_partition = partial(_count_partition, rows.variables, families[indices], offsets)
            yield indices, offsets, np.sum(collect_partitions(rows.distinct_rows, count_partition), axis=0)


def _count_partition(
    variables: NetworkVariables, families: np.ndarray, offsets: np.ndarray, batches: Batches
) -> np.ndarray:
    blocks = (block for batch in batches for block in to_local_rows(batch, variables).blocks)
    return count_families(blocks, families, offsets)
