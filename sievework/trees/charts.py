"""Charts of one comparison, and of the study across data sets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator, PercentFormatter

from sievework.trees.scores import CRITERIA, NO_DIFFERENCE
from sievework.trees.sentences import get_metric_keys
from sievework.utils.plotting import PALETTE, Margins, create_chart, estimate_text_width

CHART_WIDTH = 5.2
GREY = PALETTE[6]
STYLES = {"gini": (PALETTE[0], "o"), "entropy": (PALETTE[1], "s"), NO_DIFFERENCE: (GREY, ".")}
DIFFERENCE_LABEL = "Entropy − gini\n(points)"
MAX_PLOTTED_FEATURES = 10
MAX_NAME_LENGTH = 24


def draw_comparison_charts(tables: Mapping[str, pa.Table], summary: Mapping[str, Any]) -> dict[str, str]:
    charts = {"tree_depth_curve": _draw_accuracy_curve(tables["criterion_differences"], "depth", summary)}
    if len(tables["criterion_by_size"]) > 1:
        charts["tree_size_curve"] = _draw_accuracy_curve(tables["criterion_by_size"], "rows", summary)
    if len(tables["tree_importances"]):
        charts["tree_importances"] = _draw_importances(tables["tree_importances"])
    return charts


def draw_study_chart(study: pa.Table) -> str:
    table = study.to_pandas()
    with create_chart(CHART_WIDTH, 5.0) as chart:
        for axes, size in zip(chart.figure.subplots(2, sharey=True), ("rows", "classes"), strict=True):
            axes.axhline(0, color=GREY, linewidth=0.8)
            for verdict, (colour, marker) in STYLES.items():
                verdict_rows = table[table["verdict"] == verdict]
                axes.plot(verdict_rows[size], 100 * verdict_rows["difference"], marker, color=colour, label=verdict)
            axes.set(xlabel=f"{size.capitalize()} of the data set", ylabel=DIFFERENCE_LABEL)
            _set_log_axis(axes, table[size].to_numpy())
        chart.figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return chart.svg


def _draw_accuracy_curve(differences: pa.Table, x_column: str, summary: Mapping[str, Any]) -> str:
    """Plot both criteria's scores against `x_column`, above their paired difference and its interval."""
    table = {name: differences[name].to_numpy() for name in differences.column_names}
    metric, score_keys = summary["metric"], get_metric_keys(summary["metric"])
    with create_chart(CHART_WIDTH, 4.6, Margins(left=1.0)) as chart:
        accuracy_axes, difference_axes = chart.figure.subplots(2, sharex=True, height_ratios=(2, 1))
        for criterion in CRITERIA:
            colour, marker = STYLES[criterion]
            accuracy_axes.plot(
                table[x_column],
                table[score_keys[criterion]],
                marker=marker,
                markersize=4,
                color=colour,
                label=criterion,
            )
        accuracy_axes.axhline(summary[f"majority_{metric}"], color=GREY, linestyle=":", label="majority baseline")
        accuracy_axes.set_ylabel(f"Cross-validated {metric.replace('_', ' ')}")
        accuracy_axes.yaxis.set_major_formatter(PercentFormatter(1))
        chart.figure.legend(loc="upper center", ncols=3)
        difference_axes.axhline(0, color=GREY, linewidth=0.8)
        difference_axes.vlines(table[x_column], 100 * table["low"], 100 * table["high"], color=GREY)
        difference_axes.plot(table[x_column], 100 * table["difference"], "o", markersize=4, color=GREY)
        difference_axes.set_ylabel(DIFFERENCE_LABEL)
        difference_axes.set_title(
            f"Paired difference, with {100 * (1 - summary['alpha']):g}% interval", fontsize=9, loc="left"
        )
        if x_column == "depth":
            difference_axes.set_xlabel("Depth")
            difference_axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        else:
            difference_axes.set_xlabel("Training rows")
            _set_log_axis(difference_axes, table[x_column])
    return chart.svg


def _draw_importances(importances: pa.Table) -> str:
    top_features = importances.slice(0, MAX_PLOTTED_FEATURES).to_pydict()
    names = [" ".join(name.split()) for name in top_features["feature"]]
    names = [name if len(name) <= MAX_NAME_LENGTH else f"{name[: MAX_NAME_LENGTH - 1]}…" for name in names]
    truncation_note = f"\n(first {len(names)} of {len(importances)} features)" if len(importances) > len(names) else ""
    left = 0.2 + estimate_text_width(names, 10)
    margins = Margins(left, right=0.25, top=0.1, bottom=0.7)
    with create_chart(max(CHART_WIDTH, left + 3), 1.0 + 0.26 * len(names), margins) as chart:
        axes = chart.figure.subplots()
        axes.barh(range(len(names)), top_features["importance"], tick_label=names)
        axes.invert_yaxis()
        axes.set_xlabel(f"Fraction of the total impurity decrease{truncation_note}")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return chart.svg


def _set_log_axis(axes: Axes, counts: np.ndarray) -> None:
    """Make the x axis logarithmic, with at least two ticks, labelled as in 20k."""
    steps = (1,) if counts.max() > 100 * counts.min() else (1, 2, 5)
    low, high = counts.min() / 2.3, counts.max() * 2.3
    axes.set(xscale="log", xlim=(low, high))
    axes.set_xticks([tick for power in range(13) for step in steps if low <= (tick := step * 10**power) <= high])
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_locator(NullLocator())
