"""The charts of the significance stage, as SVG."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sievework.utils.plotting import PALETTE, Margins, create_chart


def draw_null_curve(curve: Mapping[str, np.ndarray], method: str, threshold: float) -> str:
    thresholds = curve["threshold"]
    with create_chart(5.2, 3.4, Margins(left=1.2, top=0.6)) as chart:
        axes = chart.figure.subplots()
        axes.step(thresholds, curve["observed"], where="post", label="observed labels")
        is_permuted = not np.isnan(curve["null_95"]).all()
        null_label = "permuted labels, mean" if is_permuted else "expected by chance"
        axes.step(thresholds, curve["null_mean"], where="post", label=null_label)
        if is_permuted:
            style: dict[str, Any] = {"step": "post", "color": PALETTE[1], "alpha": 0.15, "lw": 0}
            axes.fill_between(thresholds, 0, curve["null_95"], label="95% of permutations", **style)
        if threshold:
            label = f"threshold of {method}: {threshold:.2g}"
            axes.axvline(threshold, color=PALETTE[6], linestyle="--", label=label)
        axes.set_xscale("log")
        axes.set_yscale("symlog", linthresh=1, linscale=0.5)
        axes.set(xlabel="p-value" if is_permuted else "weighted p-value", ylabel="cumulative tests", ylim=(0, None))
        axes.minorticks_off()
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
        chart.figure.legend(loc="upper center", ncols=2)
    return chart.svg


def draw_task_times(plans: Mapping[str, Mapping[str, np.ndarray]]) -> str:
    """Draw one panel per plan, with the estimated and measured seconds of its tasks."""
    with create_chart(5.2, 3.0, Margins(top=0.65)) as chart:
        panels = chart.figure.subplots(1, len(plans), sharey=True, squeeze=False)[0]
        for axes, (name, times) in zip(panels, plans.items(), strict=True):
            tasks = np.arange(len(times["measured_seconds"]))
            axes.bar(tasks - 0.2, times["estimated_seconds"], 0.4, label="estimated")
            axes.bar(tasks + 0.2, times["measured_seconds"], 0.4, label="measured")
            axes.set(title=name, xlabel="task", xticks=tasks[:: -(-len(tasks) // 6)])
        panels[0].set_ylabel("CPU seconds")
        chart.figure.legend(*panels[0].get_legend_handles_labels(), loc="upper center", ncols=2)
    return chart.svg
