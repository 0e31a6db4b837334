"""The Markov equivalence class of a network, and Markov blankets."""

import numpy as np

from sievework.network.graph.families import get_parents, sort_topologically, to_adjacency


def find_compelled_arcs(network: np.ndarray) -> np.ndarray:
    """[child, parent]: the arcs that have the same direction in every equivalent network (Chickering 1995)."""
    adjacency, order = to_adjacency(network), sort_topologically(network, np.arange(len(network)))
    position, compelled = np.argsort(order), np.zeros_like(adjacency)
    for child in order:
        if parents := get_parents(network[child]):
            last = max(parents, key=lambda parent: position[parent])
            extends_chain = (compelled[last] & ~adjacency[child]).any()
            has_collider = (adjacency[child] & ~adjacency[last]).sum() > 1  # the count includes `last`
            compelled[child] = adjacency[child] if extends_chain or has_collider else compelled[last]
    return compelled


def find_markov_blanket(network: np.ndarray, variable: int) -> dict[int, str]:
    """The role of each member of the Markov blanket of `variable`."""
    adjacency = to_adjacency(network)
    children = adjacency[:, variable]
    members = {"parent": adjacency[variable], "child": children, "co-parent": adjacency[children].any(0)}
    roles: dict[int, str] = {}
    for role, mask in members.items():
        for member in np.flatnonzero(mask).tolist():
            if member != variable:
                roles.setdefault(member, role)
    return roles
