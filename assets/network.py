"""How the variables of each data set depend on each other."""

from typing import TYPE_CHECKING

import dagster as dg

from assets.support.memoization import memoized
from assets.support.options import build_options
from resources.score_cache import ScoreCacheResource
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset
    from sievework.network.result import Network
    from sievework.network.steps import SuperstructureResult


@dg.asset(**build_options("superstructure", ["seed", "network"], ["numba"]))
@memoized
def superstructure(clean_dataset: CleanDataset, settings: Settings, executor: Executor) -> SuperstructureResult:
    """One row is a pair of variables, with its mutual information and whether it is a candidate edge."""
    from sievework.network import steps

    return steps.compute_superstructure(clean_dataset.dataset, settings.network, settings.seed, executor)


@dg.asset(**build_options("bayesian_network", ["seed", "network"], ["numba"]))
@memoized
def bayesian_network(
    clean_dataset: CleanDataset,
    superstructure: SuperstructureResult,
    score_cache: ScoreCacheResource,
    settings: Settings,
    executor: Executor,
) -> Checked[Network]:
    """One row is an arc: its parent and child, the score that it adds, and whether the data decides its direction."""
    from sievework.network import checks, steps

    result = steps.learn_bayesian_network(superstructure, settings.network, settings.seed, score_cache.open(), executor)
    return result, checks.check_bayesian_network(result, clean_dataset.dataset, settings.network)
