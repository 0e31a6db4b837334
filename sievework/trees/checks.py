"""The checks of the asset `criterion_comparison`."""

from typing import TYPE_CHECKING

from sievework.dataset import Dataset
from sievework.execution.executor import collect_if_small, estimate_bytes
from sievework.step_result import CheckResult, CheckResults
from sievework.trees.folds.verification import find_fold_errors
from sievework.trees.sentences import describe_selected_tree, is_gain_undecided

if TYPE_CHECKING:
    from sievework.trees.results import CriterionComparison


def check_criterion_comparison(criterion_comparison: CriterionComparison, dataset: Dataset) -> CheckResults:
    return {
        "folds_are_disjoint_and_complete": _check_folds(criterion_comparison, dataset),
        "tree_beats_majority_class": _check_majority_baseline(criterion_comparison),
    }


def _check_folds(comparison: CriterionComparison, dataset: Dataset) -> CheckResult:
    schema, scores = dataset.schema, comparison.scores
    has_units = bool(schema.design.cluster_fields)
    columns = ["row", "unit"] if has_units else ["row"]
    clean_rows, fold_rows = (
        collect_if_small(rows, estimate_bytes(schema.row_count, len(names)), columns=names)
        for rows, names in (
            (dataset.rows, columns),
            (comparison.fold_rows, [*columns, "fold"] if has_units else columns),
        )
    )
    errors = find_fold_errors(clean_rows, fold_rows, schema.class_counts, scores.trained, scores.tested, schema.design)
    if errors:
        return CheckResult(False, " ".join(errors))
    bound = "at most" if len(schema.design.cluster_fields) > 1 else "exactly"
    description = f"Each of {schema.row_count:,} rows is in {bound} one of {len(scores.tested)} folds"
    return CheckResult(True, f"{description}, with all rows of its sampling unit." if has_units else f"{description}.")


def _check_majority_baseline(comparison: CriterionComparison) -> CheckResult:
    summary = comparison.summary
    description = describe_selected_tree(summary, comparison.class_noun)
    if comparison.design.warning:
        description += f" {comparison.design.warning}"
    elif not summary["beats_majority"]:
        remedy = "Add independent rows" if is_gain_undecided(summary) else "Add rows or features, or raise trees.depth"
        description += f" The tree is not significantly better, so do not rely on its rules. {remedy}."
    keys = "chosen_accuracy", "majority_accuracy", "chosen_balanced_accuracy", "majority_balanced_accuracy"
    return CheckResult(summary["beats_majority"], description, {key: summary[key] for key in keys})
