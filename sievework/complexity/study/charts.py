"""The charts of the complexity study."""

import numpy as np

from sievework.complexity.measures.names import MEASURES
from sievework.complexity.study.correlation import PANEL, MeasureCorrelations
from sievework.utils.plotting import create_chart

METRIC_NAMES = {"g_mean": "G-mean", "kappa": "Kappa", "auc": "AUC", "mcc": "MCC"}
SCATTER_MEASURES = ("overlap", "onb_avg", "dmoi_global_euclidean", "dmoi_local_mahalanobis")


def draw_study_charts(study: MeasureCorrelations) -> dict[str, str]:
    return {
        "complexity_correlations": _draw_correlations(study),
        "complexity_against_kappa": _draw_kappa_scatter(study),
        "complexity_between_measures": _draw_measure_correlations(study),
    }


def _draw_correlations(study: MeasureCorrelations) -> str:
    with create_chart(5.0, 5.6) as chart:
        axes = chart.figure.subplots()
        panel_rows = study.with_scores[study.with_scores["classifier"] == PANEL]
        for index, (metric, name) in enumerate(METRIC_NAMES.items()):
            rows = panel_rows[panel_rows["metric"] == metric]
            heights = np.arange(len(rows)) + 0.18 * (index - 1.5)
            axes.hlines(heights, rows["low"], rows["high"], color=f"C{index}", linewidth=1)
            axes.plot(rows["r"], heights, "osD^"[index], color=f"C{index}", markersize=4, label=name)
        axes.axvline(0, color="#999999", linewidth=0.8)
        axes.set_yticks(range(len(MEASURES)), [name.replace(", ", ",\n") for name in MEASURES.values()])
        axes.set(xlim=(-1.03, 1.03), ylim=(len(MEASURES) - 0.5, -0.5), xticks=(-1, -0.5, 0, 0.5, 1))
        axes.set_xlabel("r with the classifiers' mean score, 95% interval")
        chart.figure.legend(loc="outside upper center", ncols=4)
    return chart.svg


def _draw_kappa_scatter(study: MeasureCorrelations) -> str:
    with create_chart(5.0, 4.6) as chart:
        for axes, measure in zip(chart.figure.subplots(2, 2, sharey=True).flat, SCATTER_MEASURES, strict=True):
            axes.scatter(study.measures[measure], study.scores.loc[PANEL, "kappa"], s=16, alpha=0.7, linewidths=0)
            axes.set(xlabel=MEASURES[measure], xlim=(-0.03, 1.03))
        chart.figure.supylabel("The classifiers' mean Kappa", fontsize="medium")
        chart.figure.suptitle("Each point is a data set", fontsize="medium")
    return chart.svg


def _draw_measure_correlations(study: MeasureCorrelations) -> str:
    names = list(MEASURES)
    pairs = study.between_measures.pivot(index="other", columns="measure", values="r")
    matrix = pairs.loc[names[1:], names[:-1]].to_numpy()
    with create_chart(5.4, 5.2) as chart:
        axes = chart.figure.subplots()
        axes.pcolormesh(matrix, cmap="RdBu", vmin=-1, vmax=1)
        for row, column in np.argwhere(~np.isnan(matrix)):
            r = matrix[row, column]
            colour = "white" if abs(r) > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, f"{r:.2f}", ha="center", va="center", color=colour, fontsize=9)
        ticks, labels = np.arange(len(matrix)) + 0.5, [name.replace(", ", ",\n") for name in MEASURES.values()]
        axes.set_xticks(ticks, labels[:-1], rotation=90, fontsize=9)
        axes.set_yticks(ticks, labels[1:], fontsize=9)
        axes.invert_yaxis()
        axes.set_title("Pearson's r between the measures", loc="left")
    return chart.svg
