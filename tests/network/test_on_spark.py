import pytest

from sievework import learn_network
from sievework.cleaning.api import prepare
from sievework.execution.executor import count_rows
from sievework.network.scoring import weighted_rows
from sievework.network.variables import select_variables
from sievework.settings.network import NetworkSettings
from tests.network import naive


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "dga", "generations": 2, "population": 21},
        {"algorithm": "dga", "generations": 1, "broadcast_megabytes": 0},
        {"bootstrap": 2, "generations": 1},
    ],
)
def test_spark_gives_the_same_network(frame, spark, settings, monkeypatch):
    monkeypatch.setattr("sievework.network.search.memetic.population.MIN_SPARK_JOB_COST", 0)
    monkeypatch.setattr("sievework.network.steps.collect_small_dataset", lambda dataset: dataset)
    local, distributed = learn_network(frame, **settings), learn_network(frame, spark=spark, **settings)
    assert distributed.summary == local.summary
    assert distributed.table.equals(local.table)
    assert distributed.curve.equals(local.curve)
    assert distributed.to_bif() == local.to_bif()


def test_partitioned_rows_give_the_same_fingerprint(frame, spark):
    variables = select_variables(prepare(frame), NetworkSettings())
    loaded = []
    for session in (None, spark):
        distinct = weighted_rows.compute_distinct_rows(prepare(frame, spark=session), variables, 0, max_bytes=0)
        loaded.append(weighted_rows.load_weighted_rows(distinct, count_rows(distinct), variables, max_bytes=0))
    local, distributed = loaded
    assert isinstance(distributed[0], weighted_rows.PartitionedRows)
    assert list(map(weighted_rows.compute_fingerprint, distributed)) == list(
        map(weighted_rows.compute_fingerprint, local)
    )


def test_the_assets_publish_the_network_and_pass_their_checks(frame, run_pipeline, tmp_path):
    frame.to_csv(tmp_path / "sampled.csv", index=False)
    options = ("--label", "v13", "--only", "network", "--set", "network.required=[[v0, v1]]")
    run = run_pipeline(tmp_path / "sampled.csv", *options)
    assert run.status == 0, run.output
    network = run.summary["network"]
    expected = learn_network(frame.drop(columns="v13"), frame.v13, required=[("v0", "v1")]).summary
    assert {key: network[key] for key in expected} == expected
    assert network["value"] == pytest.approx(naive.score_network(frame, network["arcs"]))
    assert run.table("markov_blanket").variable.tolist() == network["markov_blanket"]
    assert run.table("superstructure")["kept"].sum() == network["candidate_pairs"]
    assert [check.passed for name, check in run.checks.items() if name.startswith("network_")] == [True] * 3
    assert all((run.directory / f"network.{extension}").stat().st_size for extension in ("bif", "dot", "svg"))
