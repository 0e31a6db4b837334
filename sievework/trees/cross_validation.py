"""Grow the trees of both criteria on the same folds, test them at every depth, and fit the selected tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from sievework.dataset import Dataset, EncodedBatch
from sievework.dependence.folds import describe_held_out_units
from sievework.errors import InputError, NotApplicable
from sievework.settings.trees import TreeSettings
from sievework.trees.binned_rows import NO_TEST_FOLD, BinnedRows, FittedTree, TreeSpec, bin_rows
from sievework.trees.binning import BinnedColumn, create_columns
from sievework.trees.evaluation import score_selected_tree, score_trees
from sievework.trees.feature_selection import get_max_features, select_features
from sievework.trees.folds.sampling import Folds
from sievework.trees.folds.stratified import SUBSAMPLE_STREAM, select_rows
from sievework.trees.scores import CRITERIA, FoldScores, Metric, compute_class_weights
from sievework.trees.selected_tree import SelectedTree
from sievework.trees.tree import truncate_tree

MAX_COUNTS_PER_NODE = 2**25

type Engine = Callable[[BinnedRows, Sequence[TreeSpec], np.ndarray], list[FittedTree]]  # the array: class weights


@dataclass(frozen=True)
class CrossValidation:
    dataset: Dataset
    folds: Folds
    sample: EncodedBatch  # for binning and feature selection
    settings: TreeSettings
    metric: Metric
    grow_trees: Engine
    _columns_by_feature: dict[int, list[BinnedColumn]] = field(default_factory=dict)

    def cross_validate(self) -> tuple[FoldScores, SelectedTree, np.ndarray, float]:
        """Return the scores, and the selected tree with its confusion matrix and its p-value against the baseline."""
        schema, weights = self.dataset.schema, self._compute_class_weights()
        rows, specs = self._plan_trees(1.0)
        final_specs = {name: specs[-1]._replace(criterion=name, test_fold=NO_TEST_FOLD) for name in CRITERIA}
        # In shared passes, growing both candidates for the final tree costs less than further passes for one.
        shares_passes = rows.collected is None and self.settings.engine == "histogram"
        all_specs = [*specs, *final_specs.values()] if shares_passes else specs
        fitted = self.grow_trees(rows, all_specs, weights)
        by_criterion = _group_by_criterion(specs, fitted)
        scores = score_trees(rows, list(by_criterion.values()), self.settings.depth)
        if not (scores.trained.any(axis=1) & scores.tested.any(axis=1)).all():
            raise NotApplicable(
                f"There are too few sampling units for {self.settings.folds} folds that hold out "
                f"{describe_held_out_units(schema.design)}. Lower trees.folds."
            )

        criterion, depth = scores.select_criterion_and_depth(self.metric)
        if shares_passes:
            final = fitted[len(specs) + CRITERIA.index(criterion)]
        else:
            (final,) = self.grow_trees(rows, [final_specs[criterion]._replace(depth=depth)], weights)
        tree, fold_trees = truncate_tree(final.tree, depth), [result.tree for result in by_criterion[criterion]]
        shapes = [(cluster_count, len(schema.classes)) for cluster_count in self.folds.cluster_counts]
        by_field, counts = score_selected_tree(rows, fold_trees, tree, depth, shapes)
        p_value = max(
            selected.compute_baseline_p_value(self.metric, schema.design.is_serial(field))
            for field, selected in zip(schema.design.cluster_fields or ["row"], by_field, strict=True)
        )
        selected_tree = SelectedTree(criterion, depth, tree, counts, weights, rows.columns, schema.classes)
        return scores, selected_tree, by_field[0].confusion, p_value

    def cross_validate_subsample(self, fraction: float) -> FoldScores:
        """Train on `fraction` of the rows outside each fold, and test on the whole fold."""
        rows, specs = self._plan_trees(fraction)
        fitted = self.grow_trees(rows, specs, self._compute_class_weights())
        return score_trees(rows, list(_group_by_criterion(specs, fitted).values()), self.settings.depth)

    def _compute_class_weights(self) -> np.ndarray:
        return compute_class_weights(self.dataset.schema.class_counts, self.metric)

    def _plan_trees(self, fraction: float) -> tuple[BinnedRows, list[TreeSpec]]:
        settings, middle = self.settings, (self.settings.folds + 1) // 2
        halves = range(middle), range(middle, settings.folds)
        selections = [self._select_features(half, fraction) for half in halves]
        columns = [column for index in sorted(set.union(*selections)) for column in self._get_columns(index)]
        count = len(self.dataset.schema.classes) * sum(column.code_count for column in columns)
        if count > MAX_COUNTS_PER_NODE:
            raise InputError(
                f"Each node of a tree would need {count:,} counts, one for each feature, bin and class, and the limit "
                f"is {MAX_COUNTS_PER_NODE:,}. Lower trees.max_features or trees.bins."
            )
        masks = [np.array([column.feature_index in selection for column in columns]) for selection in selections]
        # The criteria take turns to be first, so that neither one's timing gains from the order.
        specs = [
            TreeSpec(criterion, settings.depth, fold, mask)
            for half, mask in zip(halves, masks, strict=True)
            for fold in half
            for criterion in (CRITERIA[::-1] if fold % 2 else CRITERIA)
        ]
        return bin_rows(self.dataset, columns, settings.bins, self.folds, fraction), specs

    def _select_features(self, test_folds: Sequence[int], fraction: float) -> set[int]:
        schema, sample = self.dataset.schema, self.sample
        max_features = get_max_features(self.settings, len(schema.classes))
        if len(schema.features) <= max_features:
            return set(range(len(schema.features)))
        # Feature selection reads the label, so it uses only rows that the trees of all `test_folds` train on.
        folds, _ = self.folds.assign_rows(sample)
        is_training = np.all([folds.mask_training(fold) for fold in test_folds], axis=0)
        is_training &= select_rows(sample.row, self.folds.seed, SUBSAMPLE_STREAM, fraction)
        return set(select_features(schema, sample.values[is_training], sample.label[is_training], max_features))

    def _get_columns(self, feature_index: int) -> list[BinnedColumn]:
        if feature_index not in self._columns_by_feature:
            feature, values = self.dataset.schema.features[feature_index], self.sample.values[:, feature_index]
            self._columns_by_feature[feature_index] = create_columns(feature_index, feature, values, self.settings.bins)
        return self._columns_by_feature[feature_index]


def _group_by_criterion(specs: Sequence[TreeSpec], fitted: Sequence[FittedTree]) -> dict[str, list[FittedTree]]:
    return {name: [fitted[index] for index, spec in enumerate(specs) if spec.criterion == name] for name in CRITERIA}
