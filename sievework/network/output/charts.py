"""The drawing of a network, and the search's convergence curve."""

import textwrap
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection, PathCollection, PolyCollection
from matplotlib.patches import FancyBboxPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from sievework.network.output.layout import GraphLayout, lay_out_graph
from sievework.network.search.base import SearchStep
from sievework.utils.plotting import PALETTE, Margins, create_chart, estimate_text_width

MAX_DRAWN_VARIABLES = 60
MAX_DRAWN_ARCS = 70
NEIGHBOURHOOD_SIZE = 30  # variables drawn if there are over MAX_DRAWN_VARIABLES
FONT_SIZE = 8.5
MAX_LINE_LENGTH, MAX_LINES = 14, 2
LINE_HEIGHT, PADDING = 0.135, 0.09  # inches
ARROW = np.array([(0, 0), (-0.032, -0.085), (0.032, -0.085)])
LABEL_FILL, BLANKET_FILL, GREY = "#F6C9A8", "#D3E8F5", "#444444"
SIGN_COLOURS = {"positive": PALETTE[0], "negative": PALETTE[1]}
CAPTION_LINE_LENGTH = 54  # characters that fit on a phone's screen without scrolling


class NetworkDrawing(NamedTuple):
    svg: str
    caption: list[str]  # the sentences at the bottom of the image


def draw_network(summary: dict[str, Any], arcs: list[dict[str, Any]], label: str | None) -> NetworkDrawing | None:
    """None if the network has no arcs."""
    if not arcs:
        return None
    arcs, caption = _select_drawn_arcs(arcs, label, summary["variables"])
    names = list(dict.fromkeys(arc[end] for arc in arcs for end in ("parent", "child")))
    index, texts = {name: position for position, name in enumerate(names)}, [_wrap_name(name) for name in names]
    sizes = np.array([_measure_box(text) for text in texts])
    ends = [(index[arc["parent"]], index[arc["child"]]) for arc in arcs]
    layout = lay_out_graph(ends, sizes[:, 0].tolist())
    width = max(layout.width, 3.4)
    footer = [line for sentence in caption for line in textwrap.wrap(sentence, CAPTION_LINE_LENGTH)]
    height = layout.height + 0.15 * len(footer) + 0.1

    left = (layout.width - width) / 2
    fills = {} if label is None else dict.fromkeys(summary["markov_blanket"], BLANKET_FILL) | {label: LABEL_FILL}
    with create_chart(width, height, Margins(0, 0, 0, 0)) as chart:
        axes = chart.figure.add_subplot(xlim=(left, left + width), ylim=(height, 0))
        axes.set_axis_off()
        _draw_arcs(axes, layout, sizes, dict(zip(ends, arcs, strict=True)))
        centres = [layout.centres[variable] for variable in range(len(names))]
        boxes = [
            FancyBboxPatch(centre - size / 2, size[0], size[1], boxstyle="round,pad=0,rounding_size=0.05")
            for centre, size in zip(centres, sizes, strict=True)
        ]
        colours = [fills.get(name, "white") for name in names]
        axes.add_collection(PatchCollection(boxes, facecolors=colours, edgecolors=GREY, linewidths=0.7, zorder=2))
        for (x, y), text in zip(centres, texts, strict=True):
            axes.text(x, y, text, size=FONT_SIZE, ha="center", va="center", linespacing=1)
        caption_position = 0.05 / width, 1 - layout.height / height
        chart.figure.text(*caption_position, "\n".join(footer), size=7.5, va="top", linespacing=1.4, color=GREY)
    return NetworkDrawing(chart.svg, caption)


def _select_drawn_arcs(
    arcs: list[dict[str, Any]], label: str | None, variable_count: int
) -> tuple[list[dict[str, Any]], list[str]]:
    connected = {arc[end] for arc in arcs for end in ("parent", "child")}
    sentences = []
    if len(connected) > MAX_DRAWN_VARIABLES:
        centre = str(label if label in connected else arcs[0]["child"])
        neighbours = _find_neighbourhood(arcs, centre)
        arcs = [arc for arc in arcs if arc["parent"] in neighbours and arc["child"] in neighbours]
        sentences.append(
            f"Only the {len(neighbours)} variables nearest to {_shorten_name(centre)} are drawn, of {variable_count}."
        )
    elif isolated_count := variable_count - len(connected):
        sentences.append(f"Variables without an arc ({isolated_count} of {variable_count}) are not drawn.")
    if len(arcs) > MAX_DRAWN_ARCS:
        sentences.append(f"Only the {MAX_DRAWN_ARCS} main arcs of {len(arcs)} are drawn.")
        arcs = _select_main_arcs(arcs, label)
    sentences += ["Thicker line: stronger dependency.", "No arrowhead: the direction is undetermined."]
    if any(arc["sign"] in SIGN_COLOURS for arc in arcs):
        sentences += [
            "Blue line: positive. Dashed orange line: negative.",
            "Grey line: mixed sign, or unordered values.",
        ]
    if label in connected:
        sentences.append("Orange box: the label. Blue box: its Markov blanket.")
    return arcs, sentences


def _select_main_arcs(arcs: list[dict[str, Any]], label: str | None) -> list[dict[str, Any]]:
    """Select each variable's strongest arc, then the label's arcs, then the strongest of the rest."""
    strongest = {arc[end]: arc for arc in reversed(arcs) for end in ("parent", "child")}

    def get_priority(arc: dict[str, Any]) -> tuple[bool, bool]:
        ends = arc["parent"], arc["child"]
        return all(strongest[end] is not arc for end in ends), label not in ends

    return sorted(arcs, key=get_priority)[:MAX_DRAWN_ARCS]


def _find_neighbourhood(arcs: list[dict[str, Any]], centre: str) -> set[str]:
    """Breadth-first search from `centre`, along the strongest arcs first."""
    neighbours = [centre]
    for name in neighbours:
        if len(neighbours) < NEIGHBOURHOOD_SIZE:
            incident = (arc for arc in arcs if name in (arc["parent"], arc["child"]))
            neighbours += [arc[end] for arc in incident for end in ("parent", "child") if arc[end] not in neighbours]
    return set(neighbours[:NEIGHBOURHOOD_SIZE])


def _draw_arcs(axes: Axes, layout: GraphLayout, sizes: np.ndarray, arcs: dict[tuple[int, int], dict[str, Any]]) -> None:
    """Each arc leaves its parent's bottom edge and enters its child's top edge at a separate port."""
    waypoints = {arc: [layout.centres[arc[0]], *layout.routes[arc], layout.centres[arc[1]]] for arc in arcs}
    colours = [SIGN_COLOURS.get(arc["sign"], GREY) for arc in arcs.values()]
    paths, arrows, arrow_colours = [], [], []
    for ((parent, child), arc), colour in zip(arcs.items(), colours, strict=True):
        siblings = sorted((route[-2][0], ends) for ends, route in waypoints.items() if ends[1] == child)
        port = ([ends for _, ends in siblings].index((parent, child)) + 1) / (len(siblings) + 1) - 0.5
        points = np.array(waypoints[parent, child])
        points[0, 1] += sizes[parent, 1] / 2
        points[-1] += sizes[child] * (port, -0.5)
        if arc["directed"] or arc["required"]:
            arrows.append(points[-1] + ARROW)
            arrow_colours.append(colour)
            points[-1, 1] += ARROW[1, 1]
        paths.append(_build_curve(points))
    contributions = np.maximum([arc["contribution"] for arc in arcs.values()], 1e-9)
    widths = 0.5 + 1.8 * np.sqrt(contributions / contributions.max())
    styles = ["dashed" if arc["sign"] == "negative" else "solid" for arc in arcs.values()]
    axes.add_collection(
        PathCollection(paths, facecolors="none", edgecolors=colours, linewidths=widths, linestyles=styles, alpha=0.8)
    )
    axes.add_collection(PolyCollection(arrows, facecolors=arrow_colours, linewidths=0))


def _build_curve(points: np.ndarray) -> Path:
    """Béziers that are vertical at every point, so that they pass between the boxes of a layer."""
    vertices = [points[0]]
    for start, stop in pairwise(points):
        middle = (start[1] + stop[1]) / 2
        vertices += [(start[0], middle), (stop[0], middle), stop]
    return Path(vertices, [Path.MOVETO] + [Path.CURVE4] * (len(vertices) - 1))


def _shorten_name(name: str) -> str:
    """Elide the middle, because long names often differ at their ends."""
    name = "".join(character if character.isprintable() else " " for character in name)
    limit = MAX_LINE_LENGTH * MAX_LINES
    return name if len(name) <= limit else f"{name[: limit // 2]}…{name[1 - limit // 2 :]}"


def _wrap_name(name: str) -> str:
    """Break a long name into two lines, preferably after a separator near the middle."""
    name = _shorten_name(name)
    if len(name) <= MAX_LINE_LENGTH:
        return name
    breaks = range(len(name) - MAX_LINE_LENGTH, MAX_LINE_LENGTH + 1)
    index = min(breaks, key=lambda index: (name[index - 1] not in " _-.", abs(2 * index - len(name))))
    return f"{name[:index]}\n{name[index:]}"


def _measure_box(text: str) -> tuple[float, float]:
    return estimate_text_width([text], FONT_SIZE) + PADDING, len(text.split("\n")) * LINE_HEIGHT + PADDING


def draw_convergence(summary: dict[str, Any], search_steps: Sequence[SearchStep]) -> str:
    """Plot the gap to the final objective, on a logarithmic scale so that late improvements are visible."""
    gap = np.maximum(search_steps[-1].score - np.array([step.score for step in search_steps]), 0)
    with create_chart(5.2, 3.0, Margins(left=1.2, top=0.1)) as chart:
        axes = chart.figure.subplots()
        start = 1
        for phase, run in groupby(step.phase.rstrip("0123456789 ") for step in search_steps[1:]):
            steps = np.arange(start - 1, start + len(list(run)))
            axes.plot(steps, gap[steps], label=phase, marker=".", markevery=[-1])
            start = steps[-1] + 1
        axes.plot(0, gap[0], ".", color=PALETTE[6])
        axes.set_yscale("symlog", linthresh=1, linscale=0.5)
        objective = summary["score"].upper() + (" with prior" if summary["arc_cost"] else "")
        axes.set(xlabel="Search step", ylabel=f"Gap to the final {objective}")
        axes.minorticks_off()
        axes.set_ylim(-0.3, 2 * gap[0] + 2)
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if len(search_steps) > 1:
            axes.legend(loc="upper right")
    return chart.svg
