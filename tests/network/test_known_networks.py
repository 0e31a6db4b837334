"""Samples of published networks, scored independently of the product."""

import pytest

from sievework import learn_network
from tests.support.network_samples import BEST_PEER_BIC, NetworkSample


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("samples")


@pytest.mark.parametrize(("name", "row_count"), [("alarm", 5_000), ("insurance", 20_000), ("win95pts", 20_000)])
def test_plain_bic_beats_the_best_peer(data, output_directory, name, row_count):
    sample = NetworkSample(data, name, row_count, output_directory)
    summary = learn_network(sample.frame, structure_prior=0).summary
    reference = sample.score_arcs(summary["arcs"])
    assert summary["value"] == pytest.approx(reference["bic"], abs=0.06)
    assert reference["bic_minus_true"] >= BEST_PEER_BIC[name, row_count]


@pytest.mark.parametrize("algorithm", ["ekga", "dga"])
def test_the_genetic_searches_reach_hill_climbing(data, output_directory, algorithm):
    frame = NetworkSample(data, "alarm", 3_000, output_directory).frame
    genetic, greedy = (learn_network(frame, algorithm=name, structure_prior=0) for name in (algorithm, "hill_climb"))
    assert genetic.value >= greedy.value
