"""Networks from all rows of dependent data."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from sievework import learn_network
from sievework.execution.executor import Executor, distribute_table
from sievework.network.checks import check_bayesian_network
from sievework.network.graph.families import build_network
from sievework.network.scoring.cache import ScoreCache
from sievework.network.scoring.design_effects import _measure_pair_excess, _standardize_indicators
from sievework.network.steps import compute_superstructure, learn_bayesian_network
from sievework.settings.network import NetworkSettings
from tests.dependence import generators
from tests.dependence.trials import clean_frame


def find_superstructure(dataset, **settings):
    return compute_superstructure(dataset, NetworkSettings(**settings), 0, Executor())


def learn(dataset, **settings):
    superstructure = find_superstructure(dataset, **settings)
    return learn_bayesian_network(superstructure, NetworkSettings(**settings), 0, ScoreCache(), Executor())


def list_pairs(network):
    return [set(arc) for arc in network.summary["arcs"]]


@pytest.fixture(scope="module")
def visits():
    """60 subjects of 20 rows: `a` and `b` are constant for a subject, and `c` and `d` vary."""
    rng = np.random.default_rng(0)
    subjects = np.arange(60).repeat(20)
    frame = pd.DataFrame(rng.integers(2, size=(60, 2))[subjects], columns=["a", "b"])
    frame = frame.assign(c=rng.integers(2, size=1200), patient_id=subjects)
    return clean_frame(frame.assign(d=frame["c"] ^ (rng.random(1200) < 0.4)), label="d").dataset


def test_the_effective_sample_size_depends_on_the_pair(visits):
    counts = find_superstructure(visits).superstructure.effective_row_counts
    assert counts[0, 1] == pytest.approx(60, rel=0.1)
    assert counts[2, 3] == pytest.approx(1200, rel=0.25)


@pytest.mark.parametrize("algorithm", ["memetic", "ekga", "hill_climb"])
def test_a_weak_effect_within_units_is_found_and_its_tables_count_all_rows(visits, algorithm):
    network = learn(visits, algorithm=algorithm, generations=5)
    assert list_pairs(network) == [{"c", "d"}]
    assert set(network.probabilities.groupby("variable")["count"].sum()) == {1200}
    assert network.curve["score"].iloc[-1] == pytest.approx(network.value)
    assert all(check.passed for check in check_bayesian_network(network, visits, NetworkSettings()).values())


@pytest.mark.parametrize(
    "generate",
    [
        generators.generate_subjects,
        generators.generate_copies,
        generators.generate_panel,
        partial(generators.generate_series, coefficient=1),
        partial(generators.generate_treated_subjects, subject_count=30, size=40, noise=1, slope_spread=2),
    ],
    ids=["subjects", "copies", "shared series", "random walks", "random slopes"],
)
def test_noise_rarely_gives_an_arc(generate):
    networks = [learn(clean_frame(generate(np.random.default_rng(seed))).dataset) for seed in range(10)]
    pairs = [pair for network in networks for pair in list_pairs(network)]
    assert sum(not all("date" in name for name in pair) for pair in pairs) <= 2


def test_equivalent_networks_cost_the_same():
    dataset = clean_frame(generators.generate_panel(np.random.default_rng(0))).dataset
    effects = find_superstructure(dataset).design_effects
    complete = np.tri(len(effects.pair_effects), k=-1, dtype=bool)
    forward, backward = (effects.compute_costs(build_network(arcs), 900).sum() for arcs in (complete, complete.T))
    assert forward == pytest.approx(backward)
    assert forward > 0


def test_the_excess_of_a_pair_sums_products_of_different_rows_in_a_cluster():
    rng = np.random.default_rng(0)
    ids = rng.integers(4, size=50)
    indicators = _standardize_indicators(rng.integers([2, 3], size=(50, 2)), np.array([2, 3]))
    tables = (indicators[:, :2, None] * indicators[:, None, 2:]).reshape(50, -1)
    tables -= tables.mean(axis=0)
    is_pair = (ids[:, None] == ids) & ~np.eye(50, dtype=bool)
    excess = _measure_pair_excess(indicators, ids, np.array([0, 2]))
    assert excess[0, 1] == pytest.approx((tables @ tables.T)[is_pair].sum() / 50)


def test_a_sample_of_the_rows_gives_similar_design_effects(visits, monkeypatch):
    monkeypatch.setattr("sievework.network.scoring.design_effects.MAX_SAMPLE_ROWS", 600)
    assert find_superstructure(visits).design_effects.pair_effects[0, 1] == pytest.approx(20, rel=0.15)


def test_arc_strengths_vary_as_much_as_the_units_do():
    rng = np.random.default_rng(0)
    subjects = np.arange(60).repeat(20)
    first = np.arange(60) % 2
    frame = pd.DataFrame({"a": first[subjects], "b": (first ^ (np.arange(60) < 18))[subjects], "patient_id": subjects})
    network = learn(clean_frame(frame.assign(y=rng.integers(2, size=1200))).dataset, bootstrap=40)
    assert list_pairs(network) == [{"a", "b"}]
    assert 0.4 < network.arcs[0]["strength"] < 1


def test_row_order_and_partitions_do_not_matter(visits, spark, monkeypatch):
    expected = find_superstructure(visits).design_effects
    monkeypatch.setattr("sievework.network.steps.collect_small_dataset", lambda dataset: dataset)
    actual = find_superstructure(replace(visits, rows=distribute_table(visits.rows[::-1], spark))).design_effects
    np.testing.assert_equal(tuple(actual), tuple(expected))


def test_the_temperatures_of_bike_days_are_joined(data):
    assert {"temp", "atemp"} in list_pairs(learn_network(data / "field" / "bike-day.csv.gz", "cnt"))
