"""The steps behind the assets `complexity_scores` and `complexity_study`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sievework.complexity.measures.baselines import compute_moment_baselines
from sievework.complexity.measures.overlap import measure_overlap
from sievework.complexity.measures.sample import ComplexitySamples
from sievework.complexity.passes import PassResults, run_passes
from sievework.complexity.result import Complexity, MeasureValues, round_measures
from sievework.complexity.study.eligibility import find_ineligible_datasets
from sievework.dataset import Dataset, collect_small_dataset
from sievework.dependence.folds import describe_held_out_units
from sievework.execution.executor import Executor
from sievework.settings.complexity import ComplexitySettings
from sievework.step_result import Presentation, StepResult

if TYPE_CHECKING:
    from sievework.complexity.study.correlation import MeasureCorrelations


def score_complexity(dataset: Dataset, settings: ComplexitySettings, seed: int) -> Complexity:
    """Compute overlap and DMOI. The passes run on Spark if `dataset.rows` are distributed and not small."""
    passes = run_passes(collect_small_dataset(dataset), settings, seed)
    samples, columns, class_counts = passes.samples, passes.moments.columns, np.array(dataset.schema.class_counts)
    overlap = measure_overlap(samples.balanced, columns.is_number, seed)
    scores = round_measures({"overlap": overlap} | _compute_dmoi(passes, class_counts))
    small_class_notes = _describe_small_classes(len(samples.balanced.scorable_labels), len(class_counts))
    return Complexity(
        schema=dataset.schema,
        columns=columns,
        samples=samples,
        seed=seed,
        notes=passes.notes + _describe_sampling(dataset, samples) + small_class_notes,
        metrics={name: metric.drop_subspaces() for name, metric in passes.metrics.items()},
        sorted_row_counts=passes.sorted_row_counts.reshape(-1, len(class_counts)).astype(np.int64),
        _scores=scores,
        _moment_baselines=compute_moment_baselines(passes.moments, class_counts),
    )


def _compute_dmoi(passes: PassResults, class_counts: np.ndarray) -> MeasureValues:
    runs_per_row = passes.run_counts / class_counts
    full_space, subspaces = runs_per_row[:, 0], runs_per_row[:, 1:]
    scopes = {"global": full_space, "local": subspaces.mean(axis=1) if subspaces.size else full_space}
    return {
        f"dmoi_{scope}_{metric}": np.append(by_class.mean(), by_class)
        for scope, by_metric in scopes.items()
        for metric, by_class in zip(passes.metrics, by_metric, strict=True)
    }


def _describe_sampling(dataset: Dataset, samples: ComplexitySamples) -> list[str]:
    schema = dataset.schema
    notes = []
    if warning := schema.design.warning:
        notes += [warning, "With dependent rows, the classes may appear more separable than they are."]
    if schema.design.cluster_fields:
        notes.append(
            f"The folds of overlap and the AUC hold out {describe_held_out_units(schema.design)}. "
            "ONB, N1 and N3 ignore the neighbours on which a row depends."
        )
    if len(samples.balanced.labels) < schema.row_count:
        sample_size = max(len(sample.labels) for sample in samples)
        notes.append(
            f"Overlap, the AUC, ONB, N1 and N3 use stratified samples of up to {sample_size:,} of the "
            f"{schema.row_count:,} rows; DMOI uses them all."
        )
    return notes


def _describe_small_classes(scorable_count: int, class_count: int) -> list[str]:
    if scorable_count < 2:
        return ["Fewer than two classes have five rows, so the overlap estimate is unreliable."]
    small_count = class_count - scorable_count
    note = f"The overall overlap excludes classes with fewer than five rows: {small_count} of the {class_count}."
    return [note] if small_count else []


@dataclass(frozen=True, eq=False)
class ComplexityStudyResult(StepResult):
    correlations: MeasureCorrelations
    excluded_datasets: Mapping[str, str]  # name → reason

    def present(self) -> Presentation:
        from sievework.complexity.study.charts import draw_study_charts

        correlations = self.correlations
        frames = {
            "complexity_study": correlations.with_scores,
            "measure_correlations": correlations.between_measures,
            "dataset_measures": correlations.measures.reset_index(),
            "classifier_scores": correlations.scores.reset_index(),
        }
        exclusions = (f"{name} is excluded: {reason}." for name, reason in self.excluded_datasets.items())
        return Presentation(
            tables={key: pa.Table.from_pandas(frame, preserve_index=False) for key, frame in frames.items()},
            summary=correlations.summary | {"left_out": dict(self.excluded_datasets)},
            messages=(*correlations.messages, *exclusions),
            charts=draw_study_charts(correlations),
        )


def run_complexity_study(
    complexity_scores: Mapping[str, Complexity], cache_directory: Path, executor: Executor
) -> ComplexityStudyResult:
    """Correlate the measures with classifier scores across data sets. Spark starts only on a cache miss."""
    samples = {name: result.samples.proportional for name, result in complexity_scores.items()}
    excluded = find_ineligible_datasets({name: np.bincount(sample.labels).tolist() for name, sample in samples.items()})

    # scikit-learn is slow to import, and only a study that applies needs it.
    from sievework.complexity.study.classifier_cache import get_classifier_scores
    from sievework.complexity.study.correlation import correlate_measures

    names = [name for name in complexity_scores if name not in excluded]
    eligible = ((name, samples[name]) for name in names)
    scores = get_classifier_scores(eligible, cache_directory / "classifier_scores", lambda: executor.spark)
    measures = {name: complexity_scores[name].measures for name in names}
    return ComplexityStudyResult(correlate_measures(measures, scores), excluded)
