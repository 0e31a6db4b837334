"""A stacked chart of the class distribution against the distance from the mean."""

import textwrap

import numpy as np

from sievework.complexity.measures.distances import DistanceMetric
from sievework.complexity.measures.run_counts import find_tie_blocks
from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.dataset import Schema
from sievework.utils.plotting import PALETTE, Margins, create_chart

SLICE_COUNT = 50
MAX_NAMED_CLASSES = 7
SAMPLE_TIE_TOLERANCE = 1e-5  # relative; larger than DMOI's because the sample is quantized


def draw_sorted_labels(
    schema: Schema, sample: StratifiedSample, metrics: dict[str, DistanceMetric], scores: dict[str, float]
) -> str:
    named_labels = np.sort(np.argsort(np.negative(schema.class_counts), kind="stable")[:MAX_NAMED_CLASSES])
    class_masks = sample.labels == named_labels[:, None]
    names = [textwrap.fill(schema.classes[label], 22, max_lines=2, placeholder="…") for label in named_labels]
    if len(named_labels) < len(schema.classes):
        class_masks = np.vstack([class_masks, ~class_masks.any(axis=0)])
        names.append(f"{len(schema.classes) - len(named_labels)} more")
    colours = (*PALETTE[:MAX_NAMED_CLASSES], "#CCCCCC")
    column_count = 2 if max(map(len, names)) > 9 else 4
    legend_height = 0.1 + -(-len(names) // column_count) * (0.38 if any("\n" in name for name in names) else 0.22)
    margins = Margins(left=0.65, right=0.2, top=0.3, bottom=legend_height + 0.5)
    with create_chart(5.0, 3.9 + legend_height, margins) as chart:
        panels = chart.figure.subplots(len(metrics), sharex=True, gridspec_kw={"hspace": 0.3})
        for axes, (name, metric) in zip(panels, metrics.items(), strict=True):
            distances = metric.compute_squared_distances(sample.points)[0]
            cumulative_percents = 100 * compute_class_fractions(distances, class_masks).cumsum(axis=0)
            edges = np.linspace(0, 100, cumulative_percents.shape[1] + 1)
            steps = cumulative_percents.repeat(2, axis=1)
            bands = [
                axes.fill_between(edges.repeat(2)[1:-1], top, bottom, color=colour, linewidth=0)
                for top, bottom, colour in zip(steps, [0, *steps], colours, strict=False)
            ]
            axes.set(xlim=(0, 100), ylim=(0, 100), yticks=(0, 50, 100), ylabel="% of rows")
            axes.set_title(f"{name.title()}: DMOI {scores[f'dmoi_global_{name}']:.2f}", loc="left", y=1)
        is_sampled = len(sample.labels) < schema.row_count
        panels[-1].set_xlabel(f"{'Sampled rows' if is_sampled else 'Rows'} by distance from the centre (percentile)")
        chart.figure.legend(bands, names, loc="lower center", ncols=column_count)
    return chart.svg


def compute_class_fractions(distances: np.ndarray, class_masks: np.ndarray) -> np.ndarray:
    """Each class's fraction (classes, slices) of equal slices of the sorted rows. Ties are averaged."""
    order = np.argsort(distances)
    bounds = find_tie_blocks(distances[order], SAMPLE_TIE_TOLERANCE)
    edges = np.linspace(0, len(order), min(SLICE_COUNT, len(order)) + 1)
    cumulative_counts = np.pad(class_masks[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
    return np.diff([np.interp(edges, bounds, counts[bounds]) for counts in cumulative_counts]) / edges[1]
