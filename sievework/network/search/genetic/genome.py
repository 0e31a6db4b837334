"""The genetic encoding of networks, for `ekga` and `dga`.

Layout. A gene represents one pair of the superstructure. Its allele is ABSENT, FORWARD (first → second) or BACKWARD.
Genes are sorted by descending mutual information. A population is an (individuals, genes) array of int8.
"""

from typing import NamedTuple

import numpy as np

from sievework.errors import InputError
from sievework.kernels.jit import njit, njit_inline
from sievework.network.graph.families import FAMILY_WIDTH, NONE, get_arcs, get_family_size
from sievework.network.search.base import SearchContext

ABSENT, FORWARD, BACKWARD = range(3)
MAX_GENES = 20_000_000  # of a whole population


class Genome(NamedTuple):
    pairs: np.ndarray  # (genes, 2)
    gene_index: np.ndarray  # [child, parent]
    modifiable: np.ndarray  # [child, parent]
    required_network: np.ndarray
    max_parents: int


def build_genome(context: SearchContext) -> Genome:
    constraints, superstructure = context.constraints, context.superstructure
    usable = np.triu(superstructure.selected & (constraints.modifiable | constraints.modifiable.T))
    pairs = np.argwhere(usable)[np.argsort(-superstructure.information[usable], kind="stable")]
    if len(pairs) * context.settings.population > MAX_GENES:
        raise InputError(
            f"{len(pairs):,} pairs of variables are too many for network.population={context.settings.population}. "
            "Use network.algorithm=memetic, or lower network.max_variables or network.population."
        )
    gene_index = np.full(usable.shape, NONE)
    gene_index[pairs[:, 0], pairs[:, 1]] = gene_index[pairs[:, 1], pairs[:, 0]] = np.arange(len(pairs))
    return Genome(pairs, gene_index, constraints.modifiable, constraints.required_network, constraints.max_parents)


def repair_genes(genome: Genome, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Valid genes and their networks. Arcs are added in gene order; an invalid arc is reversed, or else dropped."""
    genes, networks = genes.copy(), np.tile(genome.required_network, (len(genes), 1, 1))
    _add_arcs(genome, genes, networks)
    return genes, networks


def encode_networks(genome: Genome, networks: np.ndarray) -> np.ndarray:
    child, parent = get_arcs(networks.reshape(-1, FAMILY_WIDTH))
    individual = np.repeat(np.arange(len(networks)), (networks[:, :, 1:] != NONE).sum((1, 2)))
    genes = np.zeros((len(networks), len(genome.pairs) + 1), np.int8)  # the last column absorbs required arcs
    genes[individual, genome.gene_index[child, parent]] = np.where(parent < child, FORWARD, BACKWARD)
    return genes[:, :-1].copy()


@njit
def reverse_covered_arcs(genome: Genome, networks: np.ndarray, children: np.ndarray) -> None:
    """Reverse a covered arc into each of `children`, in place: one whose ends have the same other parents."""
    for individual in range(len(networks)):
        network = networks[individual]
        for child in children[individual]:
            size = get_family_size(network, child)
            for slot in range(1, size):
                parent = network[child, slot]
                is_reversible = genome.modifiable[parent, child] and get_family_size(network, parent) == size - 1
                for other in range(1, size - 1):
                    is_reversible = is_reversible and network[parent, other] == network[child, other + (other >= slot)]
                if is_reversible:
                    for other in range(1, size):
                        network[child, other] = network[parent, other]
                    _add_parent(network, parent, child)
                    break


@njit
def _add_arcs(genome: Genome, genes: np.ndarray, networks: np.ndarray) -> None:
    visited, stack = np.empty(len(genome.modifiable), np.bool_), np.empty(len(genome.modifiable), np.int64)
    for individual in range(len(genes)):
        network = networks[individual]
        for gene in range(genes.shape[1]):
            requested = genes[individual, gene]
            if requested == ABSENT:
                continue
            genes[individual, gene] = ABSENT
            for allele in (np.int64(requested), FORWARD + BACKWARD - requested):
                parent, child = genome.pairs[gene, allele - FORWARD], genome.pairs[gene, BACKWARD - allele]
                is_allowed = network[child, genome.max_parents] == NONE and genome.modifiable[child, parent]
                if is_allowed and not _is_ancestor(network, child, parent, visited, stack):
                    _add_parent(network, child, parent)
                    genes[individual, gene] = allele
                    break


@njit_inline
def _is_ancestor(network: np.ndarray, ancestor: int, variable: int, visited: np.ndarray, stack: np.ndarray) -> bool:
    visited[:] = False
    stack[0], stack_size = variable, 1
    while stack_size and not visited[ancestor]:
        stack_size -= 1
        child = stack[stack_size]
        for slot in range(1, get_family_size(network, child)):
            parent = network[child, slot]
            if not visited[parent]:
                visited[parent], stack[stack_size] = True, parent
                stack_size += 1
    return visited[ancestor]


@njit_inline
def _add_parent(network: np.ndarray, child: int, parent: int) -> None:
    slot = get_family_size(network, child)
    while slot > 1 and network[child, slot - 1] > parent:
        network[child, slot] = network[child, slot - 1]
        slot -= 1
    network[child, slot] = parent
