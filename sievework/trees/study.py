"""Gini against entropy across data sets, and the published claim that entropy gains as the rows grow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import scipy  # loads scipy.stats on first use

from sievework.step_result import Presentation, StepResult
from sievework.trees.scores import CRITERIA, NO_DIFFERENCE, get_criterion_verdict

ALPHA = 0.05
MIN_DATASETS = 6  # with fewer, Wilcoxon's test cannot reach 0.05
STUDY_SCHEMA = pa.schema(
    [
        ("dataset", pa.string()),
        *((name, pa.int64()) for name in ("rows", "classes", "depth")),
        *((name, pa.float64()) for name in (*CRITERIA, "difference", "p_value")),
        ("verdict", pa.string()),
        ("gain_per_doubling", pa.float64()),
        ("metric", pa.string()),
    ]
)


@dataclass(frozen=True)
class CriterionStudyResult(StepResult):
    table: pa.Table
    summary: dict[str, Any]
    messages: tuple[str, ...]

    def present(self) -> Presentation:
        from sievework.trees.charts import draw_study_chart

        return Presentation(
            tables={"criterion_study": self.table},
            summary=self.summary,
            messages=self.messages,
            charts={"criterion_study": draw_study_chart(self.table)} if len(self.table) else {},
        )


def run_criterion_study(summaries: Mapping[str, Mapping[str, Any]]) -> CriterionStudyResult:
    """`summaries` maps a data set's name to the summary of its comparison."""
    table = pa.Table.from_pylist([{**summaries[name], "dataset": name} for name in sorted(summaries)], STUDY_SCHEMA)
    gains, slopes = table["difference"].to_numpy(), table["gain_per_doubling"].drop_null().to_numpy()
    verdicts, p_value = table["verdict"].to_pylist(), _compute_wilcoxon_p_value(gains)
    summary = {
        "datasets": len(table),
        "mean_difference": float(gains.mean()) if len(gains) else None,
        "p_value": p_value,
        "verdict": get_criterion_verdict(_sum_signed_ranks(gains), p_value, ALPHA),
        **{f"{criterion}_wins": verdicts.count(criterion) for criterion in CRITERIA},
        **_compute_spearman("rows", table["rows"].to_numpy(), gains),
        **_compute_spearman("classes", table["classes"].to_numpy(), gains),
        "subsample_curves": len(slopes),
        "gain_per_doubling": float(np.median(slopes)) if len(slopes) else None,
        "gain_per_doubling_p_value": _compute_wilcoxon_p_value(slopes),
    }
    return CriterionStudyResult(table, summary, tuple(_list_messages(summary, slopes)))


def _sum_signed_ranks(differences: np.ndarray) -> float:
    """Its sign is the direction of Wilcoxon's test. One outlier can give the mean the opposite sign."""
    differences = differences[differences != 0]
    return float((np.sign(differences) * scipy.stats.rankdata(np.abs(differences))).sum())


def _compute_wilcoxon_p_value(differences: np.ndarray) -> float | None:
    if len(differences) < MIN_DATASETS:
        return None
    return (
        float(scipy.stats.wilcoxon(differences[differences != 0]).pvalue) if np.count_nonzero(differences) > 1 else 1.0
    )


def _compute_spearman(name: str, sizes: np.ndarray, gains: np.ndarray) -> dict[str, float | None]:
    rho = p_value = None
    if len(gains) >= MIN_DATASETS and np.ptp(sizes) and np.ptp(gains):
        rho, p_value = map(float, scipy.stats.spearmanr(sizes, gains))
    return {f"{name}_spearman": rho, f"{name}_p_value": p_value}


def _list_messages(summary: Mapping[str, Any], slopes: np.ndarray) -> Sequence[str]:
    count = summary["datasets"]
    if summary["p_value"] is None:
        return [f"Comparing the criteria across data sets takes at least {MIN_DATASETS}, and this study has {count}."]
    answer = (
        "no difference was found between gini and entropy"
        if summary["verdict"] == NO_DIFFERENCE
        else f"{summary['verdict']} tends to grow the more accurate tree"
    )
    messages = [
        f"Across {count} data sets, {answer} (Wilcoxon p = {summary['p_value']:.2g}; entropy minus gini averages "
        f"{100 * summary['mean_difference']:+.2f} points).",
        f"Entropy is significantly better on {summary['entropy_wins']} of them, and gini on {summary['gini_wins']}.",
    ]
    for name in ("rows", "classes"):
        if (rho := summary[f"{name}_spearman"]) is not None:
            p_value = summary[f"{name}_p_value"]
            trend = _describe_trend(rho, p_value)
            messages.append(
                f"Entropy's gain {trend} with the number of {name} (Spearman {rho:.2f}, p = {p_value:.2g})."
            )
    if (p_value := summary["gain_per_doubling_p_value"]) is not None:
        messages.append(
            f"Within {len(slopes)} data sets, it {_describe_trend(_sum_signed_ranks(slopes), p_value)} as the training "
            f"rows double (median {100 * summary['gain_per_doubling']:+.2f} points, Wilcoxon p = {p_value:.2g})."
        )
    if summary["rows_spearman"] is not None:
        tests = [(summary["rows_spearman"], summary["rows_p_value"])]
        tests += [] if p_value is None else [(_sum_signed_ranks(slopes), p_value)]
        # Either test may support the claim, so ALPHA is Bonferroni-corrected.
        supported = any(direction > 0 and p <= ALPHA / len(tests) for direction, p in tests)
        support = "support" if supported else "do not support"
        messages.append(f"These results {support} the claim that entropy wins as the data grows.")
    return messages


def _describe_trend(direction: float, p_value: float) -> str:
    return "shows no clear trend" if p_value > ALPHA else "rises" if direction > 0 else "falls"
