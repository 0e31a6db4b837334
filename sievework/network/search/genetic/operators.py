"""The operators that `ekga` and `dga` share."""

from typing import NamedTuple

import numpy as np

from sievework.network.graph.families import FAMILY_WIDTH
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.search.base import SearchLog
from sievework.network.search.crossover import Individual, cross_networks
from sievework.network.search.genetic.genome import ABSENT, Genome, encode_networks, repair_genes, reverse_covered_arcs

TOURNAMENT_SIZE = 4
CHANGES_PER_VARIABLE = 0.35  # single-edge changes in a variant, half of them to existing arcs


class Generation(NamedTuple):
    genes: np.ndarray  # (individuals, genes)
    networks: np.ndarray  # (individuals, variables, FAMILY_WIDTH)
    fitness: np.ndarray  # (individuals,)


def create_initial_generation(genome: Genome, size: int, scorer: FamilyScorer, rng: np.random.Generator) -> Generation:
    """Random networks with about one arc per variable, and one with only the required arcs."""
    gene_count = len(genome.pairs)
    genes = mutate_genes(np.zeros((size, gene_count), np.int8), len(genome.modifiable) / max(gene_count, 2), rng)
    genes[0] = ABSENT
    return evaluate_fitness(*repair_genes(genome, genes), scorer)


def select_by_tournament(fitness: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    entrants = rng.integers(len(fitness), size=(count, TOURNAMENT_SIZE))
    return entrants[np.arange(count), fitness[entrants].argmax(1)]


def cross_uniformly(first_parents: np.ndarray, second_parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.integers(2, size=first_parents.shape, dtype=bool), first_parents, second_parents)


def mutate_genes(genes: np.ndarray, rates: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mutants, is_mutated = genes.copy(), rng.random(genes.shape, np.float32) < rates
    mutants[is_mutated] = (genes[is_mutated] + rng.integers(1, 3, is_mutated.sum())) % 3
    return mutants


def create_variants(genome: Genome, networks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pair each network with a variant with several edges changed: (individuals, 2, variables, FAMILY_WIDTH).

    Some covered arcs are reversed first. That preserves the equivalence class and changes which networks are one edge
    away; without it, a population converges on the arc directions that it sampled first.
    """
    networks, variable_count = networks.copy(), networks.shape[1]
    reverse_covered_arcs(genome, networks, rng.integers(variable_count, size=networks.shape[:2]))
    genes = encode_networks(genome, networks)
    present = genes != ABSENT
    group_size = np.where(present, present.sum(1, keepdims=True), (~present).sum(1, keepdims=True))
    rates = np.minimum(CHANGES_PER_VARIABLE * variable_count / 2 / group_size, 0.5)
    return np.stack([networks, repair_genes(genome, mutate_genes(genes, rates, rng))[1]], axis=1)


def accept_improvements(genome: Genome, variants: np.ndarray, scorer: FamilyScorer) -> Generation:
    """Score the pairs from `create_variants` as one batch, and accept the changes that improve the score."""
    scores = scorer(variants.reshape(-1, FAMILY_WIDTH)).reshape(variants.shape[:3])
    improved = [
        cross_networks(*map(Individual, pair, pair_scores, strict=False))
        for pair, pair_scores in zip(variants, scores, strict=True)
    ]
    networks, fitness = map(np.array, zip(*((child.network, child.score) for child in improved), strict=True))
    return Generation(encode_networks(genome, networks), networks, fitness)


def evaluate_fitness(genes: np.ndarray, networks: np.ndarray, scorer: FamilyScorer) -> Generation:
    """Score the families of all the networks as one batch."""
    return Generation(genes, networks, scorer(networks.reshape(-1, FAMILY_WIDTH)).reshape(len(genes), -1).sum(1))


def advance_generation(parents: Generation, children: Generation, log: SearchLog) -> Generation:
    """Elitism: replace the worst child with the best parent, and record the best individual."""
    best, worst = parents.fitness.argmax(), children.fitness.argmin()
    for child_array, parent_array in zip(children, parents, strict=True):
        child_array[worst] = parent_array[best]
    record_best(children, log)
    return children


def record_best(generation: Generation, log: SearchLog) -> None:
    best = generation.fitness.argmax()
    log.record_step("generations", generation.networks[best], generation.fitness[best])
