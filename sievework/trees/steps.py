"""The step behind the asset `criterion_comparison`."""

from collections.abc import Iterator
from functools import partial

from sievework.dataset import Dataset, Schema, collect_small_dataset
from sievework.errors import NotApplicable
from sievework.execution.executor import Executor, get_spark
from sievework.settings.trees import TreeSettings
from sievework.trees.binning import CategoricalColumn
from sievework.trees.cross_validation import CrossValidation, Engine
from sievework.trees.feature_selection import get_max_features
from sievework.trees.folds.sampling import cut_folds_and_sample, list_fold_rows
from sievework.trees.histogram.learner import grow_histogram_trees
from sievework.trees.results import CriterionComparison
from sievework.trees.scores import MAX_SELECTED_COUNTS, FoldScores, select_metric
from sievework.trees.selected_tree import SelectedTree
from sievework.utils.formatting import format_list

MIN_SUBSAMPLE_ROWS = 50


def compare_split_criteria(
    dataset: Dataset, settings: TreeSettings, seed: int, executor: Executor
) -> CriterionComparison:
    """Cross-validate gini and entropy trees. Local or small rows need no Spark unless the engine is `mllib`."""
    schema = dataset.schema
    _validate_schema(schema, settings.folds)
    dataset = collect_small_dataset(dataset)
    metric = select_metric(schema.class_counts, settings.folds) if settings.metric == "auto" else settings.metric
    folds, sample = cut_folds_and_sample(dataset, settings.folds, seed)
    validator = CrossValidation(dataset, folds, sample, settings, metric, _create_engine(dataset, settings, executor))
    scores, selected_tree, confusion, baseline_p_value = validator.cross_validate()
    fractions = _list_subsample_fractions(schema, settings)
    subsample_scores = {fraction: validator.cross_validate_subsample(fraction) for fraction in fractions}
    return CriterionComparison(
        settings=settings,
        metric=metric,
        design=schema.design,
        class_noun=schema.class_noun,
        scores=scores,
        subsample_scores={**subsample_scores, 1.0: scores} if settings.subsamples else {},
        selected_tree=selected_tree,
        confusion=confusion,
        baseline_p_value=baseline_p_value,
        fold_rows=executor.persist(list_fold_rows(dataset, folds)),
        notes=tuple(_generate_notes(schema, settings, scores, selected_tree)),
    )


def _create_engine(dataset: Dataset, settings: TreeSettings, executor: Executor) -> Engine:
    if settings.engine == "histogram":
        return grow_histogram_trees
    from sievework.execution.session import start_session
    from sievework.trees.mllib.learner import grow_mllib_trees

    return partial(grow_mllib_trees, get_spark(dataset.rows) or executor.spark or start_session(small=True))


def _validate_schema(schema: Schema, fold_count: int) -> None:
    if len(schema.classes) < 2:
        raise NotApplicable("Trees need a label, and this data set has none.")
    if not schema.features:
        raise NotApplicable("Trees need a feature that varies, and every column is constant, empty or an identifier.")
    if schema.row_count < 2 * fold_count:
        raise NotApplicable(
            f"{fold_count} folds need at least {2 * fold_count} rows, and there are {schema.row_count}. "
            "Add rows, or lower trees.folds."
        )


def _list_subsample_fractions(schema: Schema, settings: TreeSettings) -> list[float]:
    training_row_count = schema.row_count * (1 - 1 / settings.folds)
    fractions = (0.5**halvings for halvings in range(settings.subsamples, 0, -1))
    return [fraction for fraction in fractions if fraction * training_row_count >= MIN_SUBSAMPLE_ROWS]


def _generate_notes(
    schema: Schema, settings: TreeSettings, scores: FoldScores, selected_tree: SelectedTree
) -> Iterator[str]:
    """Describe feature selection, pooled categories, rare classes, skipped subsamples and a limited depth."""
    columns = selected_tree.columns
    if (selected_count := get_max_features(settings, len(schema.classes))) < len(schema.features):
        yield (
            f"Each tree used the {selected_count:,} of {len(schema.features):,} features most associated with the "
            "label, selected without its test rows. Raise trees.max_features to use more."
        )
    pooled = (column.feature.name for column in columns if isinstance(column, CategoricalColumn) and column.is_pooled)
    if names := list(dict.fromkeys(pooled)):
        yield (
            f"More categories than the {settings.bins} bins in {format_list(names)}: all but the {settings.bins - 1} "
            "commonest were pooled. Raise trees.bins to keep more apart."
        )
    class_counts = zip(schema.classes, schema.class_counts, strict=True)
    if rare_classes := [name for name, count in class_counts if count < settings.folds]:
        yield (
            f"Fewer rows than the {settings.folds} folds in {schema.class_noun.singular} {format_list(rare_classes)}: "
            "each row is still tested once, but balanced accuracy and macro F1 are unreliable."
        )
    if len(_list_subsample_fractions(schema, settings)) < settings.subsamples:
        yield f"Subsamples of fewer than {MIN_SUBSAMPLE_ROWS} training rows were skipped."
    if scores.max_selectable_depth < settings.depth:
        yield (
            f"The tree was selected among depths 1 to {scores.max_selectable_depth}: a deeper one would have more "
            f"than {MAX_SELECTED_COUNTS:,} counts, one for each node and {schema.class_noun.singular}."
        )
