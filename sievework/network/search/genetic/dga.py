"""DGA-BN: a genetic search whose reproduction and counting are distributed over tasks.

Each generation is one job that produces the offspring, and one that counts the families missing from the cache.
"""

from functools import partial

import numpy as np

from sievework.execution.executor import Broadcast, broadcast_value, get_worker_count, run_tasks
from sievework.network.search.base import SearchContext, SearchLog
from sievework.network.search.genetic.genome import Genome, build_genome, repair_genes
from sievework.network.search.genetic.operators import (
    accept_improvements,
    advance_generation,
    create_initial_generation,
    create_variants,
    cross_uniformly,
    record_best,
    select_by_tournament,
)

MAX_STALLED_GENERATIONS = 30
BATCH_COUNT = 8  # each has its own random stream, so the offspring do not depend on the task count


def run_dga(context: SearchContext, log: SearchLog) -> None:
    settings, scorer, genome = context.settings, context.scorer, build_genome(context)
    generation = create_initial_generation(genome, settings.population, scorer, np.random.default_rng(context.seed))
    record_best(generation, log)
    genome_broadcast = broadcast_value(genome, scorer.spark)
    tasks = np.array_split(np.arange(BATCH_COUNT), min(get_worker_count(scorer.spark), BATCH_COUNT))
    for index in range(1, 1 + settings.generations if len(genome.pairs) else 0):
        if log.stalled_steps == (settings.patience or MAX_STALLED_GENERATIONS) or log.check_deadline():
            return
        produce = partial(
            _produce_offspring, genome_broadcast, generation.genes, generation.fitness, (context.seed, index)
        )
        variants = np.concatenate(run_tasks(produce, tasks, scorer.spark))
        generation = advance_generation(generation, accept_improvements(genome, variants, scorer), log)


def _produce_offspring(
    genome: Broadcast[Genome], genes: np.ndarray, fitness: np.ndarray, seed: tuple[int, int], batch_indices: np.ndarray
) -> np.ndarray:
    """Selection, crossover, repair and mutation for each batch of offspring, fused in one task."""
    variants = []
    for batch_index in batch_indices:
        rng, size = np.random.default_rng([*seed, batch_index]), len(range(batch_index, len(genes), BATCH_COUNT))
        first_parents, second_parents = (genes[select_by_tournament(fitness, size, rng)] for _ in range(2))
        _, children = repair_genes(genome.value, cross_uniformly(first_parents, second_parents, rng))
        variants.append(create_variants(genome.value, children, rng))
    return np.concatenate(variants)
