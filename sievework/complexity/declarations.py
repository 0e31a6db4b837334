"""The step of the stage `complexity`, and its study across data sets."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step import CheckSpec, declare_step
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset
    from sievework.complexity.result import Complexity
    from sievework.complexity.steps import ComplexityStudyResult


@declare_step(
    ["seed", "complexity"],
    CheckSpec(
        "scores_are_in_range",
        "error",
        "Every measure is a number within the bounds of its definition, overall and for each class.",
    ),
    CheckSpec(
        "every_row_is_sorted_once", "error", "Each sort counted as many rows of each class as the clean data has."
    ),
)
def complexity_scores(clean_dataset: CleanDataset, settings: Settings) -> Checked[Complexity]:
    from sievework.complexity import checks, steps

    result = steps.score_complexity(clean_dataset.dataset, settings.complexity, settings.seed)
    return result, partial(checks.check_complexity_scores, result, clean_dataset.dataset.schema)


@declare_step()
def complexity_study(
    complexity_scores: Mapping[str, Complexity], cache_directory: Path, executor: Executor
) -> ComplexityStudyResult:
    from sievework.complexity import steps

    return steps.run_complexity_study(complexity_scores, cache_directory, executor)
