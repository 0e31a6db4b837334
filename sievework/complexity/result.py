"""The complexity measures of one data set, as a summary, a table and messages."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.complexity.design_matrix import DesignColumns
from sievework.complexity.measures.auc import AucEstimate, estimate_auc
from sievework.complexity.measures.baselines import compute_sample_baselines
from sievework.complexity.measures.distances import DistanceMetric
from sievework.complexity.measures.sample import ComplexitySamples
from sievework.complexity.verdict import VERDICTS, OverlapVerdict, choose_verdict
from sievework.dataset import Schema
from sievework.step_result import Presentation, StepResult

ALL_CLASSES = "(all classes)"
DECIMALS = 9  # further decimals depend on the order of summation
MIN_RANKED_CLASS_ROWS = 30  # a smaller class would often have the highest or lowest overlap by chance

type MeasureValues = dict[str, np.ndarray]  # measure → its overall value, then the value of each class


@dataclass(frozen=True, eq=False, repr=False)
class Complexity(StepResult):
    """Overlap and DMOI are computed at once. The AUC in `summary`, and the `baselines`, wait for first access."""

    schema: Schema
    columns: DesignColumns
    samples: ComplexitySamples
    seed: int
    notes: list[str]  # `summary` adds the AUC's
    metrics: dict[str, DistanceMetric]  # of the full space, for the chart
    sorted_row_counts: np.ndarray  # (sorts, classes)
    _scores: MeasureValues  # overlap and DMOI
    _moment_baselines: MeasureValues  # F1 and the imbalance ratio

    def __repr__(self) -> str:
        return f"Complexity({len(self.schema.classes)} classes, overlap={self.overlap:.3f})"

    @property
    def overlap(self) -> float:
        return self.scores["overlap"]

    @property
    def scores(self) -> dict[str, float]:
        """The overall overlap and DMOI measures. Unlike `summary`, this fits no model."""
        return get_overall_values(self._scores)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`scores`, the cross-validated `auc`, and the `verdict` of both."""
        auc = self._auc
        return self.scores | {
            "auc": None if auc.value is None else round(auc.value, DECIMALS),
            "verdict": self._verdict.text,
            "sample_rows": len(self.samples.balanced.labels),
            "notes": auc.notes + self.notes,
        }

    @property
    def baselines(self) -> dict[str, float]:
        """The overall ONB_avg, N1, N3, F1 and imbalance ratio."""
        return get_overall_values(self._baseline_scores)

    @property
    def measures(self) -> dict[str, float]:
        """The overall value of every measure, including the baselines."""
        return self.scores | self.baselines

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for all classes, then one for each."""
        classes = {
            "class": [ALL_CLASSES, *self.schema.classes],
            "rows": [self.schema.row_count, *self.schema.class_counts],
        }
        return pd.DataFrame(classes | self._scores | self._baseline_scores)

    @property
    def findings(self) -> tuple[str, ...]:
        verdict, auc, by_class = self.summary["verdict"], self.summary["auc"], self._scores["overlap"][1:]
        noun, subject = ("range", "target's ranges") if self.schema.target_type == "number" else ("class", "classes")
        evidence = f"the overlap of the {subject} is {self.overlap:.2f} (0 is separable, 1 is chance)"
        if auc is not None:
            evidence += f", and boosted trees reach a cross-validated AUC of {auc:.3f}"
        sentences = [f"{verdict.capitalize()}: {evidence}.", *self._verdict.explanations]
        labels = np.flatnonzero(np.bincount(self.samples.balanced.labels) >= MIN_RANKED_CLASS_ROWS)
        if verdict in VERDICTS[:-1] and len(labels) > 2 and np.ptp(by_class[labels]) >= 0.05:
            lowest, highest = labels[np.argsort(by_class[labels], kind="stable")[[0, -1]]]
            sentences.append(
                f"{noun.capitalize()} {self.schema.classes[highest]!r} overlaps most ({by_class[highest]:.2f}) "
                f"and {noun} {self.schema.classes[lowest]!r} least ({by_class[lowest]:.2f})."
            )
        return (*sentences, *self.summary["notes"])

    def present(self) -> Presentation:
        from sievework.complexity.charts import draw_sorted_labels

        return Presentation(
            tables={"complexity_scores": pa.table(self.table.to_dict("list"))},
            summary=self.summary | self.baselines,
            messages=self.findings,
            charts={
                "sorted_labels": draw_sorted_labels(self.schema, self.samples.proportional, self.metrics, self.scores)
            },
        )

    @cached_property
    def _auc(self) -> AucEstimate:
        return estimate_auc(self.samples.balanced, np.array(self.schema.class_counts), self.seed)

    @cached_property
    def _verdict(self) -> OverlapVerdict:
        return choose_verdict(self.overlap, self._auc, self.samples.balanced)

    @cached_property
    def _baseline_scores(self) -> MeasureValues:
        return round_measures(
            compute_sample_baselines(self.samples.proportional, self.columns.is_number) | self._moment_baselines
        )


def round_measures(scores: MeasureValues) -> MeasureValues:
    return {measure: values.round(DECIMALS) for measure, values in scores.items()}


def get_overall_values(scores: MeasureValues) -> dict[str, float]:
    return {measure: float(values[0]) for measure, values in scores.items()}
