"""Backfills, the sensors and the schedule."""

import json
import os
import signal

import dagster as dg
import pytest
from filelock import FileLock

from assets.support.options import DATASETS
from pipelines.cli.backfill import BackfillResult, _run_in_workers
from pipelines.definitions import build_definitions
from pipelines.instance import open_instance
from pipelines.sensors import dead_runs
from resources.catalog.registry import Catalog
from resources.catalog.resource import HOME_TAG
from tests.support.cli import invoke_cli
from tests.support.pipeline import evaluate_schedule, write_table


def test_the_sensor_waits_for_a_file_to_rest_and_takes_each_version_once(deployment, tick):
    file = deployment.home.inbox / "my fruit.csv"
    for rows in (10, 20, 30):
        write_table(file, rows)
        assert tick() == []
    assert tick() + tick() + tick() + tick() == ["my-fruit"]
    write_table(file, 40)
    assert tick() + tick() + tick() == ["my-fruit"]


def test_the_sensor_leaves_unfinished_and_side_files(deployment, tick):
    for name in ("a.csv.part", "b.crdownload", ".c.csv", "~$d.xlsx", "e.names", "f.labels"):
        (deployment.home.inbox / name).write_text("1,2\n")
    assert tick() + tick() + tick() == []


def test_a_broken_entry_gets_a_run_that_says_why_and_holds_up_no_other(deployment, tick):
    write_table(deployment.home.inbox / "good.csv", label="class")
    (deployment.home.inbox / "empty.csv").touch()
    (deployment.home.datasets / "broken.yaml").write_text("source: [")
    assert sorted(tick() + tick() + tick()) == ["broken", "empty", "good"]
    job = build_definitions(deployment).resolve_job_def("analyse_dataset")
    with open_instance(deployment) as instance:
        instance.add_dynamic_partitions(DATASETS.name, ["broken", "empty", "../outside"])
        for name, cause in (("broken", "not valid YAML"), ("empty", "empty"), ("../outside", "cannot name")):
            result = job.execute_in_process(instance=instance, partition_key=name, raise_on_error=False)
            (failure,) = result.get_step_failure_events()
            assert cause in failure.step_failure_data.user_failure_data.description


def test_a_killed_run_is_failed_and_neither_a_live_nor_a_foreign_one_is(deployment):
    job = build_definitions(deployment).resolve_job_def("add_dataset")
    own_tags = {HOME_TAG: str(deployment.home.root)}
    with open_instance(deployment) as instance, FileLock(deployment.home.get_lock("live").lock_file):
        runs = [
            instance.create_run_for_job(
                job, status=dg.DagsterRunStatus.STARTED, tags=tags | {"dagster/partition": name}
            )
            for name, tags in (
                ("killed", own_tags),
                ("live", own_tags),
                ("foreign", {}),
                ("other", {HOME_TAG: "/other"}),
            )
        ]
        failed = []
        with dg.build_sensor_context(instance=instance, resources=build_definitions(deployment).resources) as context:
            for _ in range(2):
                dead_runs(context)
                failed.append([instance.get_run_by_id(run.run_id).is_failure for run in runs])
    assert failed == [[False, False, False, False], [True, False, False, False]]


def test_a_run_is_tagged_with_its_home(deployment, tmp_path):
    config = {"ops": {"register": {"config": {"source": str(write_table(tmp_path / "a.csv")), "label": "last"}}}}
    with open_instance(deployment) as instance:
        build_definitions(deployment).resolve_job_def("add_dataset").execute_in_process(config, instance)
        assert instance.get_runs()[0].tags[HOME_TAG] == str(deployment.home.root)


def test_the_jobs_select_no_asset_of_another_project(deployment):
    foreign = [dg.asset(name=name, group_name=name)(lambda: 1) for name in ("orders", "studies")]
    merged = dg.Definitions.merge(build_definitions(deployment), dg.Definitions(assets=foreign))
    for job in ("analyse_dataset", "compare_datasets"):
        assert not merged.resolve_job_def(job).asset_layer.selected_asset_keys & {asset.key for asset in foreign}


@pytest.mark.system
def test_concurrent_runs_of_two_files_with_one_stem_get_two_names(deployment, spark, tmp_path, monkeypatch):
    sources = []
    for directory, row_count in (("a", 400), ("b", 300)):
        (tmp_path / directory).mkdir()
        sources.append(write_table(tmp_path / directory / "data.csv", row_count))
    resolve, options = Catalog.resolve, ("--label", "last", "--only", "clean")

    def resolve_then_run_the_other_file(*arguments):
        config = resolve(*arguments)
        monkeypatch.undo()
        assert invoke_cli(deployment.home.root, "run", sources[1], *options).status == 0
        return config

    monkeypatch.setattr(Catalog, "resolve", resolve_then_run_the_other_file)
    assert invoke_cli(deployment.home.root, "run", sources[0], *options).status == 0
    summaries = [json.loads(path.read_text()) for path in deployment.home.results.glob("*/summary.json")]
    assert sorted(summary["dataset"]["rows"] for summary in summaries) == [300, 400]


def test_remove_deletes_nothing_of_the_users_in_shared_storage(tmp_path, monkeypatch):
    (tmp_path / "fruit").mkdir()
    source = write_table(tmp_path / "fruit" / "fruit.csv")
    monkeypatch.setenv("SIEVEWORK_STORAGE", str(tmp_path))
    assert [invoke_cli(tmp_path / "home", *command).status for command in (("add", source), ("remove", "fruit"))] == [
        0,
        0,
    ]
    assert source.exists()


def die_on_b(name):
    if name == "b":
        os.kill(os.getpid(), signal.SIGKILL)
    return BackfillResult(name, 0, 0, "")


@pytest.mark.system
def test_a_killed_backfill_worker_fails_its_own_data_set_only():
    assert [outcome.status for outcome in _run_in_workers(die_on_b, list("abcde"), jobs=2)] == [0, 1, 0, 0, 0]


@pytest.mark.system
def test_a_backfill_then_the_schedule_and_list_and_remove(deployment, spark, tmp_path, tick):
    home = deployment.home.root
    sources = [write_table(tmp_path / "a.csv"), tmp_path / "b.csv", write_table(tmp_path / "c.csv", 300)]
    sources[1].write_bytes(bytes(range(256)))
    assert invoke_cli(home, "add", *sources[:2], "--label", "outcome").status == 0
    assert invoke_cli(home, "add", sources[2], "--label", "shape").status == 0

    run = invoke_cli(home, "backfill", "--only", "clean")
    assert run.status == 2
    assert [line.split()[:2] for line in run.output.splitlines()[-5:-2]] == [
        ["a", "done"],
        ["b", "failed"],
        ["c", "done"],
    ]
    labels = [json.loads((home / "results" / name / "summary.json").read_text())["dataset"]["label"] for name in "ac"]
    assert labels == ["outcome", "shape"]
    assert tick() + tick() == ["b"]

    assert not {"raw_dataset", "clean_dataset"} & evaluate_schedule(deployment)["a"]
    write_table(sources[0], seed=1)
    assert "raw_dataset" in evaluate_schedule(deployment)["a"]
    states = [line.rsplit("  ", 1)[1].strip() for line in invoke_cli(home, "list").output.splitlines()[1:]]
    assert states == ["outdated", "none yet", "some stages"]

    assert invoke_cli(home, "remove", "a", "absent").status == 2
    assert invoke_cli(home, "remove", "a", "b").status == 0
    assert evaluate_schedule(deployment).keys() == {"c"}
    assert sources[0].exists()
    assert [directory.name for directory in sorted((home / "results").iterdir())] == ["c", "index.html"]
