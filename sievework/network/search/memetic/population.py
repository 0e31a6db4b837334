"""The default search: a population of networks, improved by order annealing and recombined by parent sets.

Islands evolve independently on a sample of the rows. Their best networks then initialise one population on all rows.
"""

import logging
import math
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import numpy as np

from sievework.execution.executor import Broadcast, broadcast_value, run_tasks
from sievework.network.graph.families import sort_topologically
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.search.base import SearchContext, SearchLog
from sievework.network.search.crossover import Individual, cross_networks
from sievework.network.search.exact import MAX_EXACT_VARIABLES, run_exact_search
from sievework.network.search.hill_climb import climb_from
from sievework.network.search.memetic.candidate_parents import ParentSetPool
from sievework.network.search.memetic.order_annealing import anneal_order
from sievework.network.search.neighbours import list_reversals

logger = logging.getLogger(__name__)

MAX_STALLED_GENERATIONS = 4
POPULATION_SIZE = 8
SWEEP_COUNT = 10
# Temperatures are in units of BIC's penalty per parameter: a poor order costs extra parameters, not fit.
INITIAL_TEMPERATURE_RANGE = (2, 1_000)
FINAL_TEMPERATURE = 0.5
# Limits on the pool's growth in one generation.
EXPANSIONS_PER_VARIABLE = 6
FULL_EXPANSION_BUDGET = 20_000
# A generation is stalled if it improves the score by less than this fraction of the penalty per parameter.
MIN_GAIN = 0.01
# Islands cost about variables² * (distinct rows + SEARCH_COST_IN_ROWS) each. Under a second in all, they run locally.
SEARCH_COST_IN_ROWS = 20_000
MIN_SPARK_JOB_COST = 100_000_000


def run_memetic_search(context: SearchContext, log: SearchLog) -> None:
    scorer, settings = context.scorer, context.settings
    if len(scorer.arity) <= MAX_EXACT_VARIABLES:
        run_exact_search(context, log)
        return
    logger.info("Network search: %d islands on %s rows", settings.islands, f"{context.sample.row_count:,}")
    sample_context = replace(context, scorer=scorer.with_rows(context.sample))
    cost = settings.islands * len(scorer.arity) ** 2 * (len(context.sample.weights) + SEARCH_COST_IN_ROWS)
    spark = scorer.spark if cost > MIN_SPARK_JOB_COST else None
    evolve_island = partial(_evolve_island, broadcast_value(sample_context, spark), log.deadline)
    islands = run_tasks(evolve_island, range(settings.islands), spark)
    for island in islands:
        _merge_island_log(island, scorer, log)
    initial_networks = [island.best.network for island in islands]
    stall_limit = 1 if context.sample is scorer.rows else settings.patience or MAX_STALLED_GENERATIONS
    Population(context, settings.islands, initial_networks).evolve("merged", log, stall_limit)
    climb_from(scorer, context.constraints, log.best.network, log)


def _evolve_island(broadcast: Broadcast[SearchContext], deadline: float, island_index: int) -> SearchLog:
    context, log = broadcast.value, SearchLog(deadline)
    stall_limit = context.settings.patience or MAX_STALLED_GENERATIONS
    Population(context, island_index, []).evolve(f"island {island_index + 1}", log, stall_limit)
    return log


def _merge_island_log(island: SearchLog, scorer: FamilyScorer, log: SearchLog) -> None:
    """Record an island's steps in `log`, rescored on all rows."""
    families = np.vstack([step.network for step in island.steps])
    for step, score in zip(island.steps, scorer(families).reshape(len(island.steps), -1).sum(1), strict=True):
        log.record_step(step.phase, step.network, score, step.time)
    log.timed_out |= island.timed_out
    log.effort_exhausted |= island.effort_exhausted


class Population:
    def __init__(self, context: SearchContext, island_index: int, initial_networks: list[np.ndarray]) -> None:
        self._context = context
        self._rng = np.random.default_rng([context.seed, island_index])
        self._penalty = max(math.log(context.scorer.rows.row_count) / 2, 1)
        self._pool = ParentSetPool(context.scorer, context.constraints, context.superstructure.selected)
        initial_networks = initial_networks or [context.constraints.required_network]
        self._pool.expand_families(np.vstack(initial_networks))
        self._members = list(map(self._anneal_network, islice(cycle(initial_networks), POPULATION_SIZE)))
        self._best = self._members[0]

    def evolve(self, phase: str, log: SearchLog, stall_limit: int) -> None:
        log.record_step(phase, self._best.network, self._best.score)
        while not log.check_deadline() and self._pool.expand_families(self._best.network):
            self._best = self._anneal_network(self._best.network)
            log.record_step(phase, self._best.network, self._best.score)
        stalled = effort = 0
        for generation in range(self._context.settings.generations):
            if stalled == stall_limit or log.check_deadline():
                return
            if effort > self._context.settings.effort:
                log.effort_exhausted = True
                return
            previous_score, effort = self._best.score, effort + len(self._pool.parent_sets.scores)
            self._run_generation(generation)
            log.record_step(phase, self._best.network, self._best.score)
            stalled = 0 if self._best.score > previous_score + MIN_GAIN * self._penalty else stalled + 1

    def _run_generation(self, generation: int) -> None:
        low, high = np.log(INITIAL_TEMPERATURE_RANGE)
        temperatures = np.exp(self._rng.uniform(low, high, POPULATION_SIZE))
        networks = [member.network for member in self._members]
        children = list(map(self._anneal_network, networks, temperatures, strict=True))
        self._grow_pool(children[generation % POPULATION_SIZE].network)
        for member, child in enumerate(self._anneal_network(child.network) for child in children):
            # Odd members never get worse; even members accept any child, which preserves diversity.
            self._members[member] = cross_networks(self._members[member], child) if member % 2 else child
            self._best = cross_networks(self._best, child)
        self._members[1] = self._best = self._anneal_network(self._best.network)

    def _grow_pool(self, child: np.ndarray) -> None:
        pool, best, constraints = self._pool, self._best.network, self._context.constraints
        frequent = pool.list_selected_families()
        pool.expand_superstructure(best)
        pool.expand_superstructure(frequent, FULL_EXPANSION_BUDGET // len(best))
        pool.allowed_parents |= _build_moral_graph(best) & constraints.modifiable
        families = np.vstack([list_reversals(best, constraints), frequent, list_reversals(child, constraints)])
        pool.expand_families(families, EXPANSIONS_PER_VARIABLE * len(best))

    def _anneal_network(self, network: np.ndarray, temperature: float = 0) -> Individual:
        parent_sets = self._pool.parent_sets
        order = sort_topologically(network, self._rng.permutation(len(network)))
        temperatures = np.geomspace(temperature, FINAL_TEMPERATURE, SWEEP_COUNT) if temperature else np.empty(0)
        selected = anneal_order(parent_sets, order, temperatures * self._penalty, self._rng)
        return Individual(parent_sets.families[selected], parent_sets.scores[selected])


def _build_moral_graph(network: np.ndarray) -> np.ndarray:
    moral = np.zeros((len(network) + 1,) * 2, bool)  # the last row and column absorb the padding
    moral[network[:, :, None], network[:, None, :]] = True
    return moral[:-1, :-1]
