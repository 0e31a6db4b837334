"""The dumbbell chart of the two sides, and the waterfall of the contributions."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sievework.contrast.sentences import ContrastWriter
from sievework.utils.formatting import truncate_text
from sievework.utils.plotting import PALETTE, create_chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EFFECTS = (("rate effect", -0.2, PALETTE[2]), ("mix effect", 0.2, PALETTE[4]))  # name, vertical offset and color


def draw_dumbbells(writer: ContrastWriter) -> str:
    contrast = writer.contrast
    segments = [contrast.overall, *(finding.segment for finding in contrast.findings)]
    with create_chart(8.4, 1.2 + 0.5 * len(segments)) as chart:
        axes = chart.figure.subplots()
        means = [[side.mean for side in segment.sides] for segment in segments]
        for position, (segment, pair) in enumerate(zip(segments, means, strict=True)):
            axes.plot(pair, [position] * 2, color=PALETTE[6], linewidth=1.5)
            text = writer.format_difference(segment.difference)
            axes.annotate(text, (max(pair), position), (9, 0), textcoords="offset points", va="center", fontsize=9)
        for name, side_means, color in zip(contrast.values, zip(*means, strict=True), PALETTE, strict=False):
            # The leading space keeps matplotlib from hiding a label that begins with an underscore.
            axes.plot(
                side_means, range(len(means)), "o", color=color, markersize=9, label=f" {truncate_text(name, 40)}"
            )
        _label_axes(axes, writer, [segment.name for segment in segments])
    return chart.svg


def draw_waterfall(writer: ContrastWriter) -> str:
    """From the baseline's rate or mean to that of the other side."""
    contrast = writer.contrast
    count = len(contrast.contributions)
    start = level = contrast.overall.baseline.mean
    with create_chart(8.4, 2.2 + 0.6 * count) as chart:
        axes = chart.figure.subplots()
        axes.use_sticky_edges = False
        vertices = [(start, 0.0)]
        for position, contribution in enumerate(contrast.contributions, 1):
            for (name, offset, color), width in zip(_EFFECTS, contribution[1:], strict=True):
                bars = axes.barh(position + offset, width, 0.36, level, color=color, label=name * (position == 1))
                axes.bar_label(bars, [writer.format_difference(width, has_unit=False)], padding=3, fontsize=8)
                vertices += [(level, position + offset), (level + width, position + offset)]
                level += width
        axes.plot(*zip(*vertices, (level, count + 1), strict=True), color=PALETTE[6], linewidth=0.6, zorder=0)
        for value, position, color in zip((start, level), (0, count + 1), PALETTE, strict=False):
            axes.plot(value, position, "o", color=color, markersize=9)
            axes.annotate(
                writer.format_value(value), (value, position), (9, 0), textcoords="offset points", va="center"
            )
        names = [contribution.segment.name for contribution in contrast.contributions]
        _label_axes(axes, writer, [contrast.values[0], *names, contrast.values[1]])
    return chart.svg


def _label_axes(axes: Axes, writer: ContrastWriter, names: Sequence[str]) -> None:
    contrast = writer.contrast
    axes.set_yticks(range(len(names)), [textwrap.fill(truncate_text(name, 130), 44) for name in names], fontsize=9)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.margins(x=0.22)
    title = f"mean {contrast.label}" if contrast.class_name is None else f"{contrast.label} = {contrast.class_name}"
    axes.set_xlabel(truncate_text(title))
    if contrast.class_name is not None:
        axes.xaxis.set_major_formatter(lambda rate, _: f"{round(100 * rate, 6):g}%" if 0 <= rate <= 1 else "")
    axes.figure.legend(loc="outside upper center", ncols=2)
