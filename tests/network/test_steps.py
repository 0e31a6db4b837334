import json
import pickle
from dataclasses import replace

import pytest

from sievework import learn_network
from sievework.cleaning.api import prepare
from sievework.execution.executor import Executor
from sievework.network.checks import check_bayesian_network
from sievework.network.graph.families import build_network, get_arcs, to_adjacency
from sievework.network.scoring.cache import ScoreCache
from sievework.network.steps import compute_superstructure, learn_bayesian_network
from sievework.settings.network import NetworkSettings
from sievework.stages import get_step


@pytest.fixture(scope="module")
def network(frame):
    return learn_network(frame)


def list_failed_checks(network, frame, **settings):
    results = check_bayesian_network(network, prepare(frame), NetworkSettings.parse(**settings))
    assert list(results) == [spec.name for spec in get_step("bayesian_network").checks]
    return [name for name, result in results.items() if not result.passed]


def test_pickled_steps_give_the_same_network_as_the_library_call(frame, network):
    settings = NetworkSettings()
    superstructure = pickle.loads(pickle.dumps(compute_superstructure(prepare(frame), settings, 0, Executor())))
    assert superstructure.loaded_rows is None
    pairs = superstructure.present()
    assert sum(pairs.tables["superstructure"]["kept"].to_pylist()) == pairs.summary["candidate_pairs"]

    result = learn_bayesian_network(superstructure, settings, 0, ScoreCache(), Executor())
    presentation = pickle.loads(pickle.dumps(result)).present()
    assert json.loads(json.dumps(presentation.summary, allow_nan=False)) == network.summary
    assert presentation.tables["bayesian_network"].to_pandas().equals(network.table)
    assert presentation.files["network.bif"].decode() == network.to_bif()
    assert list(presentation.charts) == ["network", "network_convergence"]


def test_a_learned_network_passes_every_check(frame, network):
    assert list_failed_checks(network, frame) == []


def test_a_cycle_fails_the_acyclicity_check(frame, network):
    adjacency, (children, parents) = to_adjacency(network.families), get_arcs(network.families)
    adjacency[parents[0], children[0]], adjacency[children[-1], parents[-1]] = True, False
    assert "network_is_acyclic" in list_failed_checks(replace(network, families=build_network(adjacency)), frame)


def test_a_forbidden_arc_fails_the_constraint_check(frame, network):
    forbidden = network.summary["arcs"][:1]
    assert list_failed_checks(network, frame, forbidden=forbidden) == ["network_keeps_its_constraints"]


def test_a_wrong_score_or_a_missing_row_fails_the_score_check(frame, network):
    assert list_failed_checks(replace(network, value=network.value + 0.01), frame) == [
        "network_score_matches_a_recount"
    ]
    assert list_failed_checks(network, frame[1:]) == ["network_score_matches_a_recount"]
