"""Required and forbidden arcs and the parent limit, validated against the variables and converted to arrays."""

import difflib
from dataclasses import dataclass

import numpy as np

from sievework.errors import InputError
from sievework.network.graph.families import build_network
from sievework.network.scoring.scores import MAX_CELLS, compute_table_sizes
from sievework.network.variables import NetworkVariables
from sievework.settings.network import Arc, NetworkSettings


@dataclass(frozen=True)
class ArcConstraints:
    required: np.ndarray  # [child, parent]
    modifiable: np.ndarray  # [child, parent]: the arcs that a search may add and remove
    max_parents: int

    @property
    def required_network(self) -> np.ndarray:
        return build_network(self.required)


def resolve_constraints(variables: NetworkVariables, settings: NetworkSettings) -> ArcConstraints:
    names = variables.names
    required = _build_adjacency("required", settings.required, names)
    forbidden = _build_adjacency("forbidden", settings.forbidden, names)
    cell_counts = compute_table_sizes(build_network(required), variables.arity)
    if cell_counts.max() > MAX_CELLS:
        raise InputError(
            f"network.required gives {names[cell_counts.argmax()]!r} a probability table of over {MAX_CELLS:,} cells. "
            "Require fewer parents, or merge their states."
        )
    modifiable = ~(required | required.T | forbidden | np.eye(len(names), dtype=bool))
    return ArcConstraints(required, modifiable, settings.max_parents)


def _build_adjacency(setting: str, arcs: tuple[Arc, ...], names: tuple[str, ...]) -> np.ndarray:
    index = {name: position for position, name in enumerate(names)}
    adjacency = np.zeros((len(names), len(names)), bool)
    for parent, child in arcs:
        for name in (parent, child):
            if name not in index:
                suggestions = ", ".join(map(repr, difflib.get_close_matches(name, names, cutoff=0)))
                raise InputError(
                    f"network.{setting} names {name!r}, which is not a variable of the network: it is unknown, "
                    f"or was dropped. The most similar names are {suggestions}."
                )
        adjacency[index[child], index[parent]] = True
    return adjacency
