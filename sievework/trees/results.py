"""The result of a comparison, as a summary, tables and messages."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sievework.cleaning.inference.cleaning_plan import ColumnDecision
from sievework.dataset import ClassNoun, SamplingDesign
from sievework.errors import InputError
from sievework.execution.executor import Rows, collect_table
from sievework.settings.trees import TreeSettings
from sievework.step_result import Presentation, StepResult
from sievework.trees import sentences
from sievework.trees.scores import CRITERIA, NO_DIFFERENCE, FoldScores, Metric, get_criterion_verdict
from sievework.trees.selected_tree import SelectedTree
from sievework.utils.atomic_directory import replace_directory

if TYPE_CHECKING:
    import pandas as pd

OUTLINE_LEVELS = 4  # of the tree, in the report
BALANCED_SCORES = tuple(f"{criterion}_balanced_accuracy" for criterion in CRITERIA)
DIFFERENCE_COLUMNS = [
    (name, pa.float64()) for name in (*CRITERIA, "difference", "low", "high", "p_value", *BALANCED_SCORES)
]


@dataclass(frozen=True, eq=False)
class CriterionComparison(StepResult):
    """Gini against entropy on one data set. A difference is always entropy's `metric` minus gini's."""

    settings: TreeSettings
    metric: Metric
    design: SamplingDesign  # with a warning, no difference and no advantage over the baseline is claimed
    class_noun: ClassNoun = field(repr=False)
    scores: FoldScores = field(repr=False)
    subsample_scores: Mapping[float, FoldScores] = field(repr=False)  # by the fraction of the training rows
    selected_tree: SelectedTree = field(repr=False)
    confusion: np.ndarray = field(repr=False)  # held-out rows (actual, predicted) at the selected criterion and depth
    baseline_p_value: float  # before the correction for selecting the tree
    fold_rows: Rows = field(repr=False)
    notes: tuple[str, ...]
    decisions: Mapping[str, ColumnDecision] = field(default_factory=dict, repr=False)  # by column, for the saved model

    @cached_property
    def summary(self) -> dict[str, Any]:
        scores, settings, selected_tree = self.scores, self.settings, self.selected_tree
        difference = self._compare_at_depth(scores, settings.depth)
        selected = CRITERIA.index(selected_tree.criterion), selected_tree.depth - 1
        verdict = get_criterion_verdict(difference["difference"], difference["p_value"], settings.alpha)
        # Bonferroni's correction for selecting among the criteria and depths.
        baseline_p_value = self.baseline_p_value * len(CRITERIA) * settings.depth
        return {
            "gini": difference["gini"],
            "entropy": difference["entropy"],
            **{name: difference[name] for name in BALANCED_SCORES},
            "metric": self.metric,
            "difference": difference["difference"],
            "interval": [difference["low"], difference["high"]],
            "p_value": difference["p_value"],
            "verdict": NO_DIFFERENCE if self.design.warning else verdict,
            **settings.model_dump(include={"alpha", "depth", "bins", "folds", "engine"}),
            "rows": int(selected_tree.counts[0].sum()),
            "unit_count": self.design.unit_count,
            "classes": len(selected_tree.classes),
            "gain_per_doubling": self._compute_gain_per_doubling(),
            "majority_accuracy": float(scores.majority_accuracy.mean()),
            "majority_balanced_accuracy": 1 / len(selected_tree.classes),
            "chosen_criterion": selected_tree.criterion,
            "chosen_depth": selected_tree.depth,
            "chosen_leaves": selected_tree.leaf_count,
            "chosen_accuracy": float(scores.accuracy[selected].mean()),
            "chosen_balanced_accuracy": float(scores.balanced_accuracy[selected].mean()),
            "chosen_recall": dict(zip(selected_tree.classes, self.recall.tolist(), strict=True)),
            "beats_majority": baseline_p_value <= settings.alpha and not self.design.warning,
            "notes": list(self.notes),
        }

    @cached_property
    def tables(self) -> dict[str, pa.Table]:
        """The published tables by name, except `criterion_timing` and `criterion_folds`."""
        scores, depths = self.scores, range(1, self.settings.depth + 1)
        by_depth = [{"depth": depth, **self._compare_at_depth(scores, depth)} for depth in depths]
        by_size = [
            {"fraction": fraction, "rows": round(subsample.trained.sum(axis=1).mean())}
            | self._compare_at_depth(subsample, depths[-1])
            for fraction, subsample in self.subsample_scores.items()
        ]
        return {
            "criterion_comparison": _to_long_table(
                accuracy=scores.accuracy.mean(axis=-1),
                accuracy_sd=scores.accuracy.std(axis=-1, ddof=1),
                **scores.compute_pooled_metrics(),
                leaves=scores.leaves.mean(axis=-1),
                nodes=2 * scores.leaves.mean(axis=-1) - 1,
            ),
            "criterion_differences": pa.Table.from_pylist(
                by_depth, pa.schema([("depth", pa.int64()), *DIFFERENCE_COLUMNS])
            ),
            "criterion_by_fold": _to_long_table(accuracy=scores.accuracy, leaves=scores.leaves),
            "criterion_by_size": pa.Table.from_pylist(
                by_size, pa.schema([("fraction", pa.float64()), ("rows", pa.int64()), *DIFFERENCE_COLUMNS])
            ),
            "tree_rules": self.selected_tree.list_rules(),
            "tree_importances": self.selected_tree.compute_importances(),
            **_tabulate_confusion(self.confusion, self.recall, self.selected_tree),
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """Accuracy, balanced accuracy, macro F1, MCC and tree size, for each criterion and depth."""
        return self.tables["criterion_comparison"].to_pandas()

    @cached_property
    def rules(self) -> pd.DataFrame:
        return self.tables["tree_rules"].to_pandas()

    @cached_property
    def importances(self) -> pd.DataFrame:
        return self.tables["tree_importances"].to_pandas()

    @cached_property
    def class_scores(self) -> pd.DataFrame:
        """The selected tree's cross-validated recall and precision for each class."""
        return self.tables["tree_class_scores"].to_pandas()

    @cached_property
    def confusion_matrix(self) -> pd.DataFrame:
        """The selected tree's held-out predictions, with a row for each actual class."""
        import pandas as pd

        actual, predicted = (pd.Index(self.selected_tree.classes, name=name) for name in ("class", "predicted_class"))
        return pd.DataFrame(self.confusion, actual, predicted)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """The fold in which each row, by its position in the input, was tested; -1 if in none."""
        return collect_table(self.fold_rows).sort_by("row").to_pandas()

    @property
    def recall(self) -> np.ndarray:
        return self.confusion.diagonal() / self.confusion.sum(axis=1).clip(1)

    @property
    def training_seconds(self) -> dict[str, float]:
        """The median wall time to grow one tree to full depth, by criterion. It varies between runs."""
        return dict(zip(CRITERIA, self.scores.seconds.tolist(), strict=True))

    @property
    def findings(self) -> tuple[str, ...]:
        ranked_features = self.tables["tree_importances"]["feature"].to_pylist()
        return (
            *sentences.describe_difference(self.summary, self.design.warning),
            sentences.describe_performance(self.summary, ranked_features, self.design.warning, self.class_noun),
            sentences.describe_classes(self.confusion, self.recall, self.selected_tree.classes, self.class_noun),
            *sentences.describe_validation(self.summary, self.design, int(self.confusion.sum()), self.class_noun),
            *self.notes,
        )

    def present(self) -> Presentation:
        from sievework.trees.charts import draw_comparison_charts
        from sievework.trees.mllib.saved_model import serialize_model

        seconds = self.training_seconds
        timing = pa.table({"criterion": list(seconds), "seconds": list(seconds.values())})
        return Presentation(
            tables={**self.tables, "criterion_timing": timing, "criterion_folds": self.fold_rows},
            summary=self.summary,
            messages=self.findings,
            charts=draw_comparison_charts(self.tables, self.summary),
            files={
                f"tree_model/{path}": content
                for path, content in serialize_model(self.selected_tree, self.decisions).items()
            },
            metadata={
                **{f"seconds to grow a {criterion} tree": round(seconds[criterion], 3) for criterion in CRITERIA},
                "largest rules": self.tables["tree_rules"].slice(0, 10).to_pylist(),
            },
            report_context={"outline": self.selected_tree.build_outline(OUTLINE_LEVELS)},
        )

    def save_model(self, directory: str | os.PathLike[str]) -> None:
        """Write the selected tree to the new `directory`, for `pyspark.ml.PipelineModel.load`."""
        from sievework.trees.mllib.saved_model import serialize_model

        if Path(directory).exists():
            raise InputError(f"The model directory {os.fspath(directory)} already exists. Pass a new path.")
        with replace_directory(Path(directory)) as temporary_directory:
            for name, content in serialize_model(self.selected_tree, self.decisions).items():
                (temporary_directory / name).parent.mkdir(parents=True, exist_ok=True)
                (temporary_directory / name).write_bytes(content)

    def _compare_at_depth(self, scores: FoldScores, depth: int) -> dict[str, float]:
        values = (
            *scores.accuracy[:, depth - 1].mean(axis=1).tolist(),
            *scores.test_difference(self.metric, depth, self.design.unit_count, self.settings.alpha),
            *scores.balanced_accuracy[:, depth - 1].mean(axis=1).tolist(),
        )
        return {name: value for (name, _), value in zip(DIFFERENCE_COLUMNS, values, strict=True)}

    def _compute_gain_per_doubling(self) -> float | None:
        """The least-squares slope of the difference against the logarithm of the training rows."""
        if len(subsamples := self.subsample_scores) < 2:
            return None
        differences = [
            self._compare_at_depth(scores, self.settings.depth)["difference"] for scores in subsamples.values()
        ]
        return float(np.polyfit(np.log2(list(subsamples)), differences, 1)[0])


def _tabulate_confusion(confusion: np.ndarray, recall: np.ndarray, selected_tree: SelectedTree) -> dict[str, pa.Table]:
    classes = pa.array(selected_tree.classes, pa.string())
    counts, predicted_counts, (actual, predicted) = confusion.sum(axis=1), confusion.sum(axis=0), confusion.nonzero()
    return {
        "tree_class_scores": pa.table(
            {
                "class": classes,
                "count": counts,
                "recall": pa.array(recall, mask=counts == 0),
                "precision": pa.array(confusion.diagonal() / predicted_counts.clip(1), mask=predicted_counts == 0),
                "weight": selected_tree.class_weights,
            }
        ),
        "tree_confusion_matrix": pa.table(
            {
                "class": classes.take(actual),
                "predicted_class": classes.take(predicted),
                "count": confusion[actual, predicted],
                "fraction": confusion[actual, predicted] / counts[actual],
            }
        ),
    }


def _to_long_table(**measures: np.ndarray) -> pa.Table:
    """Arrays of shape (criteria, depths) or (criteria, depths, folds) as one long table."""
    criterion_index, depth_index, *fold = (axis.ravel() for axis in np.indices(measures["accuracy"].shape))
    keys = {"criterion": np.array(CRITERIA)[criterion_index], "depth": depth_index + 1} | (
        {"fold": fold[0]} if fold else {}
    )
    return pa.table(keys | {name: values.ravel() for name, values in measures.items()})
