"""The positions of a drawing's boxes and lines, in inches.

Sugiyama's method gives the layers, the order within each, and a bend wherever an arc crosses a layer. Each layer is
then packed by the widths of its own boxes, which keeps a dense network narrow enough to read.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from fast_sugiyama import from_edges
from scipy.cluster.hierarchy import DisjointSet
from scipy.optimize import isotonic_regression

LAYER_HEIGHT = 0.66
BOX_GAP = 0.12
BEND_WIDTH = 0.06
PREFERRED_WIDTH = 5.0  # a narrower drawing may be spread up to this width

Position = tuple[float, float]


class GraphLayout(NamedTuple):
    centres: dict[int, Position]  # y grows downwards
    routes: dict[tuple[int, int], list[Position]]  # the bends of each arc
    width: float
    height: float


def lay_out_graph(arcs: Sequence[tuple[int, int]], widths: Sequence[float]) -> GraphLayout:
    """Position the variables, each of which has an arc. Connected components are packed in rows."""
    # One component at a time: with several, fast_sugiyama gives bends the ids of another component's variables.
    connected = DisjointSet(range(len(widths)))
    for arc in arcs:
        connected.merge(*arc)
    component_arcs = ([arc for arc in arcs if arc[0] in members] for members in connected.subsets())
    components = [_lay_out_component(subgraph, widths) for subgraph in component_arcs]
    components.sort(key=lambda component: -len(component.centres))
    max_width = max(PREFERRED_WIDTH, *(component.width for component in components))
    centres: dict[int, Position] = {}
    routes: dict[tuple[int, int], list[Position]] = {}
    left = top = width = height = 0.0
    for component in components:
        if left + component.width > max_width:
            left, top = 0.0, height
        centres |= {variable: (x + left, y + top) for variable, (x, y) in component.centres.items()}
        routes |= {arc: [(x + left, y + top) for x, y in bends] for arc, bends in component.routes.items()}
        left += component.width
        width, height = max(width, left), max(height, top + component.height)
    return GraphLayout(centres, routes, width, height)


def _run_sugiyama(
    arcs: Sequence[tuple[int, int]], first_bend: int
) -> tuple[list[tuple[int, Position]], list[tuple[int, int]]]:
    """The position of every node, and the edges between them. Nodes from `first_bend` on are bends."""
    variables = sorted({end for arc in arcs for end in arc})
    local_arcs = [(variables.index(parent), variables.index(child)) for parent, child in arcs]
    ((positions, _, _, edges),) = from_edges(local_arcs, dummy_size=0.2)
    nodes: dict[Any, int] = {node: first_bend + int(node) for node, _ in positions} | dict(enumerate(variables))
    return [(nodes[node], position) for node, position in positions], [(nodes[a], nodes[b]) for a, b in edges or ()]


def _lay_out_component(arcs: Sequence[tuple[int, int]], widths: Sequence[float]) -> GraphLayout:
    positions, edges = _run_sugiyama(arcs, len(widths))
    layers: dict[float, list[tuple[float, int]]] = defaultdict(list)
    for node, (x, y) in positions:
        layers[-y].append((x, node))
    node_widths = {node: widths[node] + BOX_GAP if node < len(widths) else BEND_WIDTH for node, _ in positions}
    min_width = max(sum(node_widths[node] for _, node in layer) for layer in layers.values())
    width = max(min_width, min(1.3 * min_width, PREFERRED_WIDTH))
    all_xs = [x for _, (x, _) in positions]

    points: dict[int, Position] = {}
    for depth, level in enumerate(sorted(layers)):
        xs, nodes = zip(*sorted(layers[level]), strict=True)
        targets = np.interp(xs, [min(all_xs) - 1, max(all_xs) + 1], [0, width])
        sizes = np.array([node_widths[node] for node in nodes])
        packed = np.cumsum(sizes) - sizes / 2
        # The closest positions to the targets without overlap: the cumulative slack must be non-decreasing.
        slack = np.clip(isotonic_regression(targets - packed).x, 0, max(width - sizes.sum(), 0))
        points |= {node: (x, (depth + 0.5) * LAYER_HEIGHT) for node, x in zip(nodes, packed + slack, strict=True)}

    successors, routes = dict(edges), {}
    for parent, node in edges:
        if parent < len(widths):
            bends = []
            while node >= len(widths):
                bends.append(points[node])
                node = successors[node]
            routes[parent, node] = bends
    centres = {node: point for node, point in points.items() if node < len(widths)}
    return GraphLayout(centres, routes, width, len(layers) * LAYER_HEIGHT)
