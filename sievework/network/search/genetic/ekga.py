"""EKGA-BN: a genetic search whose mutation rates follow the allele frequencies of an elite."""

from collections import Counter

import numpy as np

from sievework.network.graph.families import EPSILON
from sievework.network.search.base import SearchContext, SearchLog
from sievework.network.search.genetic.genome import ABSENT, build_genome, repair_genes
from sievework.network.search.genetic.operators import (
    Generation,
    accept_improvements,
    advance_generation,
    create_initial_generation,
    create_variants,
    cross_uniformly,
    evaluate_fitness,
    mutate_genes,
    record_best,
    select_by_tournament,
)

MAX_DUPLICATE_FRACTION = 0.05
TARGET_DIVERSITY = (0.1, 0.3)  # expected number of differing genes between two elite individuals, per arc
THRESHOLD_RANGE, THRESHOLD_STEP = (0.1, 0.9), 0.05
EXPECTED_MUTATIONS = 4.0  # for the least fit individual, if it has no allele of the elite


def run_ekga(context: SearchContext, log: SearchLog) -> None:
    settings, scorer, genome = context.settings, context.scorer, build_genome(context)
    rng, threshold = np.random.default_rng(context.seed), THRESHOLD_RANGE[1]
    generation = create_initial_generation(genome, settings.population, scorer, rng)
    record_best(generation, log)
    for _ in range(settings.generations if len(genome.pairs) else 0):
        if log.stalled_steps == settings.patience or log.check_deadline():
            return
        variants = create_variants(genome, generation.networks[_select_parents(generation, rng)], rng)
        selected = accept_improvements(genome, variants, scorer)
        crossed = cross_uniformly(selected.genes, rng.permutation(selected.genes), rng)
        children = evaluate_fitness(*repair_genes(genome, crossed), scorer)
        scaled_fitness = _scale_fitness(children.fitness)
        elite = children.genes[scaled_fitness >= threshold]
        threshold = _adapt_threshold(threshold, elite)
        mutants = mutate_genes(children.genes, _compute_mutation_rates(children.genes, scaled_fitness, elite), rng)
        parents = selected if selected.fitness.max() > generation.fitness.max() else generation
        generation = advance_generation(parents, evaluate_fitness(*repair_genes(genome, mutants), scorer), log)


def _select_parents(generation: Generation, rng: np.random.Generator) -> np.ndarray:
    """Indices of tournament winners. A winner with too many copies is replaced by a random individual."""
    size = len(generation.fitness)
    winners, copies = select_by_tournament(generation.fitness, size, rng), Counter[bytes]()
    for index, winner in enumerate(winners):
        genes = generation.genes[winner].tobytes()
        copies[genes] += 1
        if copies[genes] > max(MAX_DUPLICATE_FRACTION * size, 1):
            winners[index] = rng.integers(size)
    return winners


def _scale_fitness(fitness: np.ndarray) -> np.ndarray:
    """Scale fitness to [0, 1]. An individual with an oversized table, whose fitness is not finite, gets 0."""
    scored = np.isfinite(fitness)
    if not scored.any():
        return np.ones(len(fitness))
    spread = np.ptp(fitness[scored]) + EPSILON
    return np.maximum(1 - (fitness.max() - fitness) / spread, 0)


def _compute_allele_frequencies(elite: np.ndarray) -> np.ndarray:
    """(3, genes): the fraction of the elite that has each allele."""
    return np.array([(elite == allele).mean(0) for allele in range(3)])


def _adapt_threshold(threshold: float, elite: np.ndarray) -> float:
    """Lower the elite's fitness threshold if its diversity is too low, and raise it if too high."""
    frequencies = _compute_allele_frequencies(elite)
    diversity = (1 - (frequencies**2).sum(0)).sum() / max((1 - frequencies[ABSENT]).sum(), 1)
    direction = int(diversity > TARGET_DIVERSITY[1]) - int(diversity < TARGET_DIVERSITY[0])
    return float(np.clip(threshold + direction * THRESHOLD_STEP, *THRESHOLD_RANGE))


def _compute_mutation_rates(genes: np.ndarray, scaled_fitness: np.ndarray, elite: np.ndarray) -> np.ndarray:
    """Lower for fit individuals and for alleles frequent in the elite; zero for arcs that the whole elite has."""
    frequency = np.take_along_axis(_compute_allele_frequencies(elite), genes, axis=0)
    rates = EXPECTED_MUTATIONS / genes.shape[1] * (1 - 0.75 * scaled_fitness[:, None]) * (1 - 0.75 * frequency)
    return np.where((frequency == 1) & (genes != ABSENT), 0, rates)
