"""The steps of the stage `network`."""

from functools import partial
from typing import TYPE_CHECKING

from sievework.environment import get_variable
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step import CheckSpec, declare_step
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset
    from sievework.network.result import Network
    from sievework.network.steps import SuperstructureResult


@declare_step(["seed", "network"])
def superstructure(clean_dataset: CleanDataset, settings: Settings, executor: Executor) -> SuperstructureResult:
    from sievework.network import steps

    return steps.compute_superstructure(clean_dataset.dataset, settings.network, settings.seed, executor)


@declare_step(
    ["seed", "network"],
    CheckSpec("network_is_acyclic", "error", "No path of arcs returns to where it began."),
    CheckSpec(
        "network_keeps_its_constraints",
        "error",
        "Every required arc is there, no forbidden one is, and no variable has too many parents.",
    ),
    CheckSpec(
        "network_score_matches_a_recount",
        "error",
        "The score, counted again from the clean rows without the search's code or its cache, is the one reported.",
    ),
)
def bayesian_network(
    clean_dataset: CleanDataset,
    superstructure: SuperstructureResult,
    settings: Settings,
    executor: Executor,
    redis_url: str | None = None,
) -> Checked[Network]:
    from sievework.network import checks, steps
    from sievework.network.scoring.cache import open_cache

    score_cache = open_cache(redis_url or get_variable("REDIS_URL"))
    network = steps.learn_bayesian_network(superstructure, settings.network, settings.seed, score_cache, executor)
    result = steps.prepare_queries(network, clean_dataset)
    return result, partial(checks.check_bayesian_network, result, clean_dataset.dataset, settings.network)
