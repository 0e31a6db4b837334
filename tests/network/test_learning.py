import json
import logging
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from sievework import InputError, learn_network
from sievework.cleaning.api import prepare
from sievework.execution.executor import Executor
from sievework.network.scoring import weighted_rows
from sievework.network.search import base
from sievework.network.search.memetic import population
from sievework.network.steps import compute_superstructure
from sievework.network.verification import list_violated_constraints, recompute_score
from sievework.settings.network import NetworkSettings
from tests.network import naive

ALGORITHMS = ["memetic", "ekga", "dga", "hill_climb"]
SCORES = ["bic", "bdeu", "aic", "k2"]


def list_arcs(network):
    return [tuple(arc) for arc in network.summary["arcs"]]


@pytest.mark.parametrize("score", SCORES)
def test_value_and_contributions_match_the_naive_score(frame, score):
    network = learn_network(frame, score=score, prior_size=4)
    assert network.value == pytest.approx(naive.score_network(frame, list_arcs(network), score, 4), abs=1e-6)
    recounted = recompute_score(prepare(frame), list(frame), list_arcs(network), network.settings)
    assert network.value == pytest.approx(recounted, abs=1e-6)
    without_first = naive.score_network(frame, list_arcs(network)[1:], score, 4)
    assert network.table.contribution[0] == pytest.approx(network.value - without_first)
    json.dumps(network.summary, allow_nan=False)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("seed", range(3))
def test_five_variables_give_the_exhaustive_optimum(seed, score):
    frame = naive.sample_random_network(5, 400, seed, arc_probability=0.6)
    frame["v4"] = (frame.v0 == "a") ^ (frame.v1 == "a") if seed == 0 else frame.v4
    assert learn_network(frame, score=score, structure_prior=0).value == pytest.approx(
        naive.find_best_score(frame, score), abs=1e-6
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_population_reaches_the_exact_optimum(seed, monkeypatch):
    frame = naive.sample_random_network(10, 2_000, seed)
    exact = learn_network(frame)
    monkeypatch.setattr(population, "MAX_EXACT_VARIABLES", 0)
    assert learn_network(frame).value == pytest.approx(exact.value, abs=1e-4)


def test_hill_climbing_ends_at_a_local_optimum():
    frame = naive.sample_random_network(6, 500, seed=3, arc_probability=0.6)
    network = learn_network(frame, algorithm="hill_climb")
    present = set(list_arcs(network))
    for a, b in permutations(frame, 2):
        for other in (present ^ {(a, b)}, present - {(b, a)} | {(a, b)}):
            assert not naive.is_acyclic(other) or naive.score_network(frame, other) < network.value + 1e-5


@pytest.mark.parametrize(("algorithm", "column_count"), [*((name, 14) for name in ALGORITHMS), ("memetic", 8)])
def test_constraints_are_satisfied(frame, algorithm, column_count):
    frame = frame.iloc[:, :column_count]
    (a, b), *others = list_arcs(learn_network(frame))
    unrelated = next(name for name in frame if name not in (a, b))
    settings = {"required": [(b, a), (a, unrelated)], "max_parents": 2, "generations": 15}
    settings["forbidden"] = [
        arc for pair in others[:3] for arc in permutations(pair) if arc not in settings["required"]
    ]
    network = learn_network(frame, algorithm=algorithm, **settings)
    assert naive.is_acyclic(list_arcs(network))
    assert not list_violated_constraints(list_arcs(network), network.settings)
    assert network.table.required.sum() == 2
    assert network.value == pytest.approx(naive.score_network(frame, list_arcs(network)))


def test_every_setting_is_a_keyword_parameter_with_the_same_default():
    defaults = learn_network.__kwdefaults__
    assert {name: defaults[name] for name in NetworkSettings.model_fields} == NetworkSettings().model_dump()


def test_verification_names_each_violated_constraint():
    settings = NetworkSettings.parse(required=[["a", "b"]], forbidden=[["c", "d"]], max_parents=1)
    assert list_violated_constraints([("c", "d"), ("a", "d")], settings) == [
        "the required arc a → b is missing",
        "the forbidden arc c → d is present",
        "d has 2 parents",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"required": [("v0", "v1")], "forbidden": [("v0", "v1")]}, "v0 → v1 is both required and forbidden"),
        ({"required": [("v0", "v1"), ("v1", "v2"), ("v2", "v0")]}, "cycle, v. → v. → v. → v."),
        ({"required": [("v0", "v0")]}, "cycle, v0 → v0"),
        ({"required": [("v0", "v2"), ("v1", "v2")], "max_parents": 1}, "v2 has 2 required parents"),
        ({"forbidden": [("v0", "V1")]}, "'V1', which is not a variable.*'v1'"),
        ({"required": [(f"v{parent}", "v0") for parent in range(1, 12)], "max_parents": 11}, "over 65,536 cells"),
        ({"algorithm": "tabu"}, "algorithm"),
        ({"max_parents": 0}, "network.max_parents cannot be 0"),
        ({"redis_url": "127.0.0.1"}, "Redis URL"),
    ],
)
def test_invalid_settings_are_rejected(frame, settings, message):
    with pytest.raises(InputError, match=message):
        learn_network(frame, **settings)


@pytest.mark.parametrize("columns", [{"a": list("xyxy")}, {"a": list("xyxy"), "b": 1}, {"a": [1], "b": [2]}])
def test_a_single_varying_column_is_rejected(columns):
    with pytest.raises(InputError, match=r"at least two columns that vary|No column is left"):
        learn_network(pd.DataFrame(columns))


def test_high_cardinality_columns_are_dropped_or_merged_with_a_note():
    numbers = np.arange(9_000)
    frame = pd.DataFrame({"id": numbers.astype(str), "town": "t" + (numbers % 3_001).astype(str), "odd": numbers % 2})
    network = learn_network(frame)
    assert network.notes == (
        "Dropped 'id' (identifier).",
        "The rarest values of town count as one state, (other).",
    )
    assert len(network.variables.states[0]) == 100


def test_a_label_of_hundreds_of_classes_is_counted_exactly():
    label = "c" + np.repeat(np.arange(700), 12).astype(str)
    frame = pd.DataFrame({"a": np.repeat(np.arange(700) % 2, 12), "b": "b" + (np.arange(8_400) % 99).astype(str)})
    network = learn_network(frame, label)
    assert network.value == pytest.approx(naive.score_network(frame.assign(label=label), list_arcs(network)))
    assert network.summary["markov_blanket"] == ["a"]
    assert "No arc may join 1 of the pairs" in network.notes[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_noise_has_no_arcs(algorithm):
    noise = pd.DataFrame(np.random.default_rng(0).integers(4, size=(2_000, 12)))
    network = learn_network(noise, algorithm=algorithm, generations=10)
    assert network.table.empty
    assert network.findings[0].startswith("No dependence among the 12 variables")


def test_missing_values_are_a_state(frame):
    incomplete = frame.assign(v0=frame.v0.mask(frame.v1 == "a"))
    network = learn_network(incomplete)
    assert network.value == pytest.approx(naive.score_network(incomplete.fillna("none"), list_arcs(network)))


@pytest.mark.parametrize("labeled", [True, False])
def test_a_wide_table_is_reduced_with_a_note(labeled):
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=500)
    frame = pd.DataFrame(rng.random((500, 40)) < 0.1).add_prefix("x").assign(x17=label ^ (rng.random(500) < 0.1))
    network = learn_network(frame, label if labeled else None, max_variables=4, required=[("x3", "x30")])
    assert {"x3", "x17", "x30"} < set(network.variables.names)
    assert f"Of 40 features, the network has the {4 - labeled} with" in network.notes[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_search_ignores_row_order_and_its_curve_is_monotonic(frame, algorithm):
    first, second = (learn_network(rows, algorithm=algorithm, generations=12) for rows in (frame, frame[::-1]))
    assert first.summary == second.summary
    assert first.curve.equals(second.curve)
    assert first.curve.objective.is_monotonic_increasing
    assert first.curve.score.iloc[-1] == pytest.approx(first.value)


def test_islands_on_a_sample_end_at_the_same_optimum(frame, monkeypatch):
    unsampled = learn_network(frame)
    monkeypatch.setattr(weighted_rows, "SAMPLE_ROWS", 300)
    assert learn_network(frame).value == pytest.approx(unsampled.value)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_timeout_returns_a_valid_network_with_a_note(frame, algorithm):
    network = learn_network(frame, algorithm=algorithm, time_budget=1e-9, required=[("v1", "v0")])
    assert not network.summary["converged"]
    assert "time budget" in network.notes[0]
    assert ("v1", "v0") in list_arcs(network)


def test_the_effort_limit_ends_the_search_deterministically(frame):
    short, repeated, full = (learn_network(frame, effort=effort) for effort in (1, 1, 10**9))
    assert len(short.steps) < len(full.steps)
    assert (short.summary["converged"], full.summary["converged"]) == (False, True)
    assert "network.effort" in short.notes[0]
    assert short.summary == repeated.summary


def test_progress_is_logged(frame, monkeypatch, caplog):
    monkeypatch.setattr(base, "LOG_INTERVAL_SECONDS", -1)
    with caplog.at_level(logging.INFO, "sievework.network"):
        learn_network(frame, algorithm="dga", generations=3)
    assert [message.split(",")[1] for message in caplog.messages[-2:]] == [
        " generations: step 4",
        " generations: step 5",
    ]


def test_bootstrap_separates_stable_from_unstable_arcs():
    frame = naive.sample_random_network(8, 300, seed=2, arc_probability=0.5)
    table = learn_network(frame, bootstrap=30).table
    assert table.strength.iloc[0] == 1
    assert 0 < table.strength.iloc[-1] < 0.9
    assert table.direction_strength.between(0, 1).all()
    assert learn_network(frame).table.strength.isna().all()


def test_probabilities_are_smoothed_counts(frame):
    table = learn_network(frame).probabilities
    assert np.allclose(table.groupby(["variable", table.parent_states.map(tuple)]).probability.sum(), 1)
    for row in table.sample(60, random_state=0).itertuples():
        matching = frame[(frame[list(row.parents)] == list(row.parent_states)).all(axis=1)]
        prior, count = 1 / (table.variable == row.variable).sum(), (matching[row.variable] == row.state).sum()
        assert row.count == count
        assert row.probability == pytest.approx(
            (count + prior) / (len(matching) + prior * frame[row.variable].nunique())
        )


@pytest.mark.parametrize("algorithm", ["ekga", "dga"])
def test_superstructures_follow_their_rules(frame, algorithm):
    result = compute_superstructure(prepare(frame), NetworkSettings(algorithm=algorithm), 0, Executor())
    pairs = result.present().tables["superstructure"].to_pandas()
    largest = pairs.melt("mutual_information", ["first", "second"]).groupby("value").mutual_information.max()
    assert 0 < pairs.kept.sum() < len(pairs) == 91
    for pair in pairs.itertuples():
        test = chi2_contingency(pd.crosstab(frame[pair.first], frame[pair.second]), False, "log-likelihood")
        assert (2 * len(frame) * pair.mutual_information, pair.p_value) == pytest.approx(test[:2], abs=1e-7)
        strong = pair.mutual_information >= 0.05 * min(largest[pair.first], largest[pair.second])
        assert pair.kept == (test.pvalue <= 0.01 if algorithm == "ekga" else strong)
