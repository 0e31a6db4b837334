"""The checks of the asset `bayesian_network`."""

import math

from sievework.dataset import Dataset, collect_small_dataset
from sievework.network.result import Network
from sievework.network.verification import list_violated_constraints, recompute_score
from sievework.settings.network import Arc, NetworkSettings, find_cycle
from sievework.step_result import CheckResult, CheckResults


def check_bayesian_network(bayesian_network: Network, dataset: Dataset, settings: NetworkSettings) -> CheckResults:
    arcs = [(arc["parent"], arc["child"]) for arc in bayesian_network.arcs]
    recomputed_score = recompute_score(collect_small_dataset(dataset), bayesian_network.variables.names, arcs, settings)
    return {
        "network_is_acyclic": _check_acyclicity(arcs),
        "network_keeps_its_constraints": _check_constraints(arcs, settings),
        "network_score_matches_a_recount": _check_score(bayesian_network.value, recomputed_score),
    }


def _check_acyclicity(arcs: list[Arc]) -> CheckResult:
    if cycle := find_cycle(arcs):
        return CheckResult(False, f"The arcs form a cycle: {' → '.join(cycle)}.")
    return CheckResult(True, "The arcs form no cycle.")


def _check_constraints(arcs: list[Arc], settings: NetworkSettings) -> CheckResult:
    if violations := list_violated_constraints(arcs, settings):
        return CheckResult(False, f"Constraints are violated: {'; '.join(violations[:5])}.")
    return CheckResult(True, "All constraints are satisfied.")


def _check_score(reported: float, recomputed: float) -> CheckResult:
    metadata = {"reported": reported, "recounted": recomputed}
    if math.isclose(reported, recomputed, rel_tol=1e-9, abs_tol=1e-6):
        return CheckResult(True, f"A recount gives the same score, {recomputed:,.1f}.", metadata)
    remedy = "If the score cache is in Redis, delete its sievework:scores:* keys."
    return CheckResult(
        False, f"The score is {reported:,.3f}, but a recount gives {recomputed:,.3f}. {remedy}", metadata
    )
