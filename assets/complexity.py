"""How much the classes of each data set overlap, and how well that predicts classifiers' scores."""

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
    from sievework.complexity.result import Complexity
    from sievework.complexity.steps import ComplexityStudyResult


@dg.asset(**build_options("complexity_scores", ["seed", "complexity"], ["numba"]))
@memoized
def complexity_scores(clean_dataset: CleanDataset, settings: Settings) -> Checked[Complexity]:
    """Overlap, the four DMOI measures and the baselines: one row for all classes, then one for each class."""
    from sievework.complexity import checks, steps

    result = steps.score_complexity(clean_dataset.dataset, settings.complexity, settings.seed)
    return result, checks.check_complexity_scores(result, clean_dataset.dataset.schema)


@dg.asset(deps=[complexity_scores], **build_options("complexity_study", kinds=["scikitlearn"]))
@memoized
def complexity_study(sievework_io: dg.ResourceParam[VersionedIOManager], executor: Executor) -> ComplexityStudyResult:
    """One row is Pearson's r, across the data sets, of a measure with a classifier's cross-validated score."""
    from sievework.complexity import steps

    scores = {name: stored.load_result() for name, stored in sievework_io.list_study_inputs("complexity_study").items()}
    return steps.run_complexity_study(scores, sievework_io.catalog.home.cache, executor)
