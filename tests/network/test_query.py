import datetime
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sievework import InputError, analyze, learn_network, load_results
from sievework.network.inference import variable_elimination
from tests.dependence.generators import generate_subjects
from tests.network import naive
from tests.support.pipeline import write_table


@pytest.fixture(scope="module")
def network():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 2_000)
    is_retired = rng.random(2_000) < (age - 20) / 60
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(2_000) < 0.05, np.nan, age),
            "born": pd.Timestamp("2020-01-01") - pd.to_timedelta(age * 365, "D"),
            "retired": is_retired,
            7: np.where(rng.random(2_000) < 0.8, is_retired, 2),
            "town": rng.choice(["Oslo", "Bergen", "Bodø"], 2_000),
        }
    )
    return learn_network(frame, pd.Series((age > 50) ^ (rng.random(2_000) < 0.1), name="y").astype(int))


@pytest.mark.parametrize("seed", range(4))
def test_queries_match_enumeration_of_the_joint_distribution(seed):
    rng = np.random.default_rng(seed)
    frame = naive.sample_random_network(7, 3_000, seed, arc_probability=0.5)
    network = learn_network(frame)
    joint = naive.enumerate_joint_distribution(network.probabilities)
    for evidence_count in range(7):
        variable, *observed = rng.permutation(frame.columns)[: evidence_count + 1]
        evidence = {name: rng.choice(frame[name].unique(), rng.integers(1, 4)).tolist() for name in observed}
        matching = joint[joint.isin(evidence)[observed].all(axis=1)]
        expected = matching.groupby(variable).probability.sum() / matching.probability.sum()
        answer = network.query(variable, evidence)
        pd.testing.assert_series_equal(answer, expected, check_series_type=False, rtol=1e-10)
        counts = frame.loc[frame.isin(evidence)[observed].all(axis=1), variable].value_counts()
        assert answer.table["state_count"].to_dict() == counts.reindex(answer.index, fill_value=0).to_dict()


def test_much_evidence_does_not_underflow():
    child_count = 400
    families = np.full((child_count + 1, 12), -1)
    families[:, 0], families[1:, 1] = np.arange(child_count + 1), 0
    tables = [np.array([[0.25, 0.75]])] + [np.array([[1 - 1e-6, 1e-6], [1e-6, 1 - 1e-6]])] * child_count
    observed = {child: [int(child > child_count // 2)] for child in range(1, child_count + 1)}
    assert variable_elimination.compute_posterior(families, tables, 0, observed) == pytest.approx([0.25, 0.75])


def test_a_number_or_a_date_is_binned(network):
    for name, values in {
        "age": (21, 21.5, "21", -5),
        "born": ("1900-01-01", datetime.date(1945, 1, 1), np.datetime64("1945-01-01")),
    }.items():
        expected = network.query("y", {name: network.query(name).index[0]})
        assert all(network.query("y", {name: value}).equals(expected) for value in values)
    edge = network.variables.features[0].edges[0]
    assert network.query("y", {"age": edge}).equals(network.query("y", {"age": network.query("age").index[1]}))
    assert network.query("y", {"age": 21})["1"] < 0.2 < 0.8 < network.query("y", {"age": 79})["1"]


def test_raw_text_and_a_numeric_target_are_read_as_in_cleaning():
    rng = np.random.default_rng(0)
    amount = rng.integers(1, 100, 600)
    frame = pd.DataFrame(
        {
            "cost": [f"${value}.50" if value % 10 else "?" for value in amount],
            "wait": pd.to_timedelta(amount + rng.integers(20, size=600), "h"),
            "member": (amount > 50).astype(int),
            "colour": np.where(amount > 50, rng.choice(["red", "red", "Red "], 600), "blue"),
        }
    )
    network = learn_network(frame, pd.Series(amount + rng.normal(size=600), name="price"))
    for name, raw_value, state_index in [
        ("cost", "$98.50", 3),
        ("cost", "?", 4),
        ("wait", pd.Timedelta(hours=115), 3),
        ("colour", "Red ", 1),
        ("member", "yes", 1),
        ("price", 97.3, 3),
    ]:
        variable = "cost" if name == "price" else "price"
        expected = network.query(variable, {name: network.query(name).index[state_index]})
        assert network.query(variable, {name: raw_value}).equals(expected)
        assert not network.query(variable, {name: network.query(name).index[0]}).equals(expected)


def test_a_column_with_a_detection_limit_takes_that_value():
    frame = pd.DataFrame({"level": ["<10", "10", "20", "30"] * 25, "y": ["a", "b", "b", "b"] * 25})
    assert learn_network(frame, "y").query("y", {"level": "<10"}).table["state_count"].tolist() == [25, 0]


def test_names_and_values_need_not_be_strings(network):
    expected = network.query("7", {"retired": "True", "y": "1", "age": "(missing)"})
    assert network.query(7, {"retired": True, "y": 1, "age": None}).equals(expected)
    assert network.query(np.int64(7), pd.Series({"retired": np.True_, "y": 1.0, "age": np.nan})).equals(expected)
    assert (
        network.markov_blanket(np.int64(7))
        == network.markov_blanket(7)
        == {"retired": network.markov_blanket("7")["retired"]}
    )


@pytest.mark.parametrize(
    ("variable", "evidence", "message"),
    [
        ("z", {}, "'z' is not a variable of the network, which has age, born"),
        ("y", {"z": 1}, "'z' is not a variable"),
        ("y", {"y": 1}, "the queried variable"),
        ("y", {"town": "Paris"}, "cannot be 'Paris': expected one of Bergen, Bodø, Oslo"),
        ("y", {"age": "old"}, "expected a number or one of"),
        ("y", {"age": "500 g"}, "expected a number or one of"),
        ("y", {"age": "< 30"}, "expected a number or one of"),
        ("y", {"age": "30%"}, "expected a number or one of"),
        ("y", {"born": 12}, "expected a (timestamp|date)"),
        ("y", {"town": None}, "has no missing values"),
        ("y", {"age": []}, "a list of one or more"),
        ("y", {"age": [[20]]}, "a list of one or more"),
        ("y", {7: 0, "7": 1}, "contradictory"),
        ("y", [("age", 20)], "must map names to values"),
    ],
)
def test_an_invalid_query_is_rejected(network, variable, evidence, message):
    with pytest.raises(InputError, match=message):
        network.query(variable, evidence)


def test_a_query_above_the_memory_limit_is_rejected(network, monkeypatch):
    monkeypatch.setattr(variable_elimination, "MAX_FACTOR_CELLS", 3)
    with pytest.raises(InputError, match="over 3 cells"):
        network.query("y", {7: 1})


def test_each_rows_own_raw_values_select_its_bin():
    rng = np.random.default_rng(0)
    times = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(86_400, size=120), "s"))
    days = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(360, size=120), "D"))
    grams = pd.Series(rng.integers(500, 3000, 120))
    columns = {  # the raw values, and their order
        "dotted": (days.dt.strftime("%d.%m.%Y"), days),
        "order_date": (days.dt.strftime("%Y%m%d").astype(int), days),
        "zoned": (times.dt.tz_localize("America/New_York"), times),
        "weight": (grams.map(lambda value: f"{value} g" if value % 2 else f"{value / 1000} kg"), grams),
        "price": (grams.map(lambda value: f"{value:,} €".replace(",", ".")), grams),
    }
    frame = pd.DataFrame({name: raw for name, (raw, _) in columns.items()})
    settings = {
        "dependence.time_column": "none",
        "dependence.group_column": "none",
        "cleaning.columns.price.decimal": ",",
    }
    network = learn_network(frame, pd.Series(["a", "b"] * 60, name="y"), settings=settings)
    for name, (raw, order) in columns.items():
        for index in order.sort_values().index[::7]:
            state = network.query(name).index[int((order.rank(pct=True)[index] - 1e-9) * 4)]
            assert network.query("y", {name: raw[index]}).table.equals(network.query("y", {name: state}).table)


def test_a_dependency_that_the_network_omits_is_flagged():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"plan": rng.choice(["a", "b"], 2000), "town": rng.choice(["x", "y"], 2000)})
    frame["left"] = rng.random(2000) < np.where(frame["plan"] == "a", 0.45, 0.15)
    answer = learn_network(frame, forbidden=[("plan", "left"), ("left", "plan")]).query("left", {"plan": "a"})
    assert answer.table.loc["True", "rate"] == frame["left"][frame["plan"] == "a"].mean()
    assert answer.table["disagrees"].all()
    assert "disagrees significantly" in repr(answer)
    answer = learn_network(frame).query("left", {"plan": "a", "town": "x"})
    assert not answer.table["disagrees"].any()
    assert pickle.loads(pickle.dumps(answer)).equals(answer)


def test_chance_differences_between_subjects_are_not_flagged():
    def count_flags(frame):
        names = [f"x{index}" for index in range(5)]
        arcs = [arc for name in names for arc in ((name, "y"), ("y", name))]
        network = learn_network(frame, "y", forbidden=arcs)
        answers = (network.query("y", {name: state}) for name in names for state in network.query(name).index)
        return sum(answer.table["disagrees"].any() for answer in answers)

    frame = generate_subjects(np.random.default_rng(0), size=30)
    assert count_flags(frame) <= 1
    assert count_flags(frame.drop(columns="patient_id")) > 8


def test_results_give_the_answers_of_the_library_call(run_pipeline, tmp_path):
    source = write_table(tmp_path / "fruit.csv")
    run_pipeline(source, "--label", "outcome", "--only", "network", home=tmp_path / "home")
    expected = learn_network(source, "outcome").query("outcome", {"colour": "RED"}).table
    for results in (analyze(source, "outcome", ["network"]), load_results("fruit", tmp_path / "home")):
        pd.testing.assert_frame_equal(results.network.query("outcome", {"colour": "RED"}).table, expected)
    assert analyze(source, "outcome", ["clean"]).network is None


@pytest.mark.parametrize(("home", "name"), [("released_home", "fruit"), ("released_home_0.2.0", "orders")])
def test_the_results_of_an_earlier_release_take_the_names_of_states(home, name):
    results = load_results(name, Path(__file__).parents[1] / "fixtures" / home)
    cells = results.tables["probability_tables"]
    cell = cells.loc[cells["parents"].str.len().idxmax() + 1]
    answer = results.network.query(cell["variable"], dict(zip(cell["parents"], cell["parent_states"], strict=True)))
    assert answer[cell["state"]] == pytest.approx(cell["probability"])
    assert "Run the data set again" in repr(answer)
    with pytest.raises(InputError, match="evidence must name a state"):
        results.network.query(cell["variable"], {cell["parents"][0]: 12.345})
