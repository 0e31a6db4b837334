"""The structure prior, which keeps chance dependence out of the network."""

import math

import numpy as np
import pandas as pd
import pytest

from sievework import learn_network
from sievework.cleaning.api import prepare
from sievework.dataset import Dataset, SamplingDesign
from sievework.network.scoring.cache import ScoreCache
from sievework.settings.network import NetworkSettings
from tests.network import naive
from tests.support.network_steps import learn_from_dataset


@pytest.mark.parametrize(("row_count", "column_count", "is_labeled"), [(100, 200, False), (60, 2_000, True)])
def test_wide_noise_has_at_most_three_arcs(row_count, column_count, is_labeled):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=row_count) if is_labeled else None
    network = learn_network(rng.integers(2, size=(row_count, column_count)), labels)
    assert len(network.arcs) <= 3
    pair_count = math.comb(column_count + is_labeled, 2)  # before feature selection
    assert network.summary["arc_cost"] == pytest.approx(math.log(pair_count / math.sqrt(row_count)))


@pytest.mark.parametrize("algorithm", ["memetic", "ekga", "dga", "hill_climb"])
def test_the_prior_removes_chance_arcs_and_keeps_a_real_one(algorithm):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(100, 30))).add_prefix("x")
    frame["x1"] = frame.x0 ^ (rng.random(100) < 0.1)
    default, plain = (
        learn_network(frame, algorithm=algorithm, generations=8, structure_prior=weight) for weight in (1, 0)
    )
    assert [set(arc) for arc in default.summary["arcs"]] == [{"x0", "x1"}]
    assert len(plain.arcs) > 2
    assert plain.value > default.value == pytest.approx(naive.score_network(frame, default.summary["arcs"]))
    assert default.curve.objective.iloc[-1] == pytest.approx(default.value - default.summary["arc_cost"])


def test_a_dependence_warning_is_repeated(frame):
    dataset = prepare(frame.iloc[:, :3])
    schema = dataset.schema.model_copy(
        update={"design": SamplingDesign(unit_count=1_000, warning="Rows are dependent.")}
    )
    network = learn_from_dataset(Dataset(schema, dataset.rows), NetworkSettings(), 0, ScoreCache())
    assert "Rows are dependent." in network.findings
