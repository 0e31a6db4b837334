"""Gini against entropy: on each data set, and across them."""

from typing import TYPE_CHECKING

import dagster as dg

from assets.support.memoization import memoized
from assets.support.options import build_options
from resources.io_manager import VersionedIOManager
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset
    from sievework.trees.results import CriterionComparison
    from sievework.trees.steps import CriterionStudyResult


@dg.asset(**build_options("criterion_comparison", ["seed", "trees"]))
@memoized
def criterion_comparison(
    clean_dataset: CleanDataset, settings: Settings, executor: Executor
) -> Checked[CriterionComparison]:
    """One row is a split criterion at one depth, with its cross-validated accuracy and tree size."""
    from sievework.trees import checks, steps

    result = steps.compare_split_criteria(clean_dataset.dataset, settings.trees, settings.seed, executor)
    return result, checks.check_criterion_comparison(result, clean_dataset.dataset)


@dg.asset(deps=[criterion_comparison], **build_options("criterion_study"))
@memoized
def criterion_study(sievework_io: dg.ResourceParam[VersionedIOManager]) -> CriterionStudyResult:
    """One row is a data set, with the accuracy of each criterion and the verdict on their difference."""
    from sievework.trees import steps

    inputs = sievework_io.list_study_inputs("criterion_study")
    return steps.run_criterion_study({name: stored.record.presentation.summary for name, stored in inputs.items()})
