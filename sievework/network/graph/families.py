"""Families and networks as arrays.

A family is a row of FAMILY_WIDTH int16: the child, its parents in ascending order, then NONE as padding.
A network is one family for each variable, in the variables' order.
An adjacency matrix is boolean, and indexed [child, parent].
"""

import numpy as np

from sievework.kernels.jit import njit, njit_inline
from sievework.settings.network import MAX_PARENTS

FAMILY_WIDTH = 1 + MAX_PARENTS
NONE = -1
EPSILON = 1e-6  # scores closer than this differ by rounding only


def build_root_families(children: np.ndarray) -> np.ndarray:
    """Each child's family without parents."""
    families = np.full((len(children), FAMILY_WIDTH), NONE, np.int16)
    families[:, 0] = children
    return families


def build_families(children: np.ndarray, parent_mask: np.ndarray) -> np.ndarray:
    """The family of each child, whose parents are the true elements of its row of `parent_mask`."""
    families = build_root_families(children)
    row, parent = np.nonzero(parent_mask)
    families[row, 1 + np.arange(len(row)) - np.searchsorted(row, row)] = parent
    return families


def build_network(adjacency: np.ndarray) -> np.ndarray:
    return build_families(np.arange(len(adjacency)), adjacency)


def get_arcs(families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The child and the parent of every arc."""
    row, slot = np.nonzero(families[:, 1:] != NONE)
    return families[row, 0], families[row, slot + 1]


def to_adjacency(network: np.ndarray) -> np.ndarray:
    adjacency = np.zeros((len(network), len(network)), bool)
    adjacency[get_arcs(network)] = True
    return adjacency


def get_parents(family: np.ndarray) -> list[int]:
    return [parent for parent in family[1:].tolist() if parent != NONE]


def count_parents(families: np.ndarray) -> np.ndarray:
    return np.count_nonzero(families != NONE, axis=1) - 1


def to_keys(families: np.ndarray) -> list[bytes]:
    """A short, unique cache key for each family. Adding 1 turns the padding into zeros, which numpy strips."""
    return (families + 1).astype("<i2", copy=False).view(f"S{2 * FAMILY_WIDTH}").ravel().tolist()


@njit_inline
def get_family_size(families: np.ndarray, row: int) -> int:
    """The number of members, child included."""
    size = 1
    while size < FAMILY_WIDTH and families[row, size] != NONE:
        size += 1
    return size


@njit
def toggle_parents(families: np.ndarray, variables: np.ndarray) -> np.ndarray:
    """Remove `variables[row]` from the parents of each family, or add it if absent, which needs a free slot."""
    result = np.full(families.shape, NONE, np.int16)
    for row in range(len(families)):
        variable, write_slot, must_insert = variables[row], 1, True
        result[row, 0] = families[row, 0]
        for slot in range(1, get_family_size(families, row)):
            parent = families[row, slot]
            if must_insert and parent > variable:
                result[row, write_slot] = variable
                write_slot += 1
            if parent != variable:
                result[row, write_slot] = parent
                write_slot += 1
            must_insert = must_insert and parent < variable
        if must_insert:
            result[row, write_slot] = variable
    return result


@njit
def sort_topologically(network: np.ndarray, preferred_order: np.ndarray) -> np.ndarray:
    """Depth-first sort that follows `preferred_order` where the arcs allow. Empty if the network has a cycle."""
    order, path = np.empty(len(network), np.int64), np.empty(len(network), np.int64)
    next_slot = np.zeros(len(network), np.int64)  # 0 for an unvisited variable, and NONE for a finished one
    finished_count = 0
    for root in preferred_order:
        depth = 0 if next_slot[root] == 0 else -1
        path[0] = root
        while depth >= 0:
            variable = path[depth]
            next_slot[variable] += 1
            parent = network[variable, next_slot[variable]] if next_slot[variable] < FAMILY_WIDTH else NONE
            if parent == NONE:
                order[finished_count], next_slot[variable] = variable, NONE
                finished_count += 1
                depth -= 1
            elif next_slot[parent] == 0:
                depth += 1
                path[depth] = parent
            elif next_slot[parent] != NONE:
                return order[:0]
    return order


def is_acyclic(network: np.ndarray) -> bool:
    return len(sort_topologically(network, np.arange(len(network)))) > 0
