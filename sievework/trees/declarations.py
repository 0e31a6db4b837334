"""The step of the stage `trees`, and its study across data sets."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step import CheckSpec, declare_step
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset
    from sievework.trees.results import CriterionComparison
    from sievework.trees.study import CriterionStudyResult


@declare_step(
    ["seed", "trees"],
    CheckSpec(
        "folds_are_disjoint_and_complete",
        "blocking",
        "Each clean row and sampling unit is tested in exactly one fold, whose trees train on the other rows.",
    ),
    CheckSpec(
        "tree_beats_majority_class",
        "warn",
        "On held-out rows, the selected tree is significantly better than the majority-class baseline.",
    ),
)
def criterion_comparison(
    clean_dataset: CleanDataset, settings: Settings, executor: Executor
) -> Checked[CriterionComparison]:
    from sievework.trees import checks, steps

    result = steps.compare_split_criteria(clean_dataset.dataset, settings.trees, settings.seed, executor)
    result = replace(result, decisions={column.name: column for column in clean_dataset.plan.feature_columns})
    return result, partial(checks.check_criterion_comparison, result, clean_dataset.dataset)


@declare_step()
def criterion_study(criterion_comparison: Mapping[str, Mapping[str, Any]]) -> CriterionStudyResult:
    """`criterion_comparison` holds each data set's summary."""
    from sievework.trees.study import run_criterion_study

    return run_criterion_study(criterion_comparison)
