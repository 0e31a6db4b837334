"""Failed runs in the index and the schedule, and a failed daemon."""

import shutil
from types import SimpleNamespace

import dagster as dg
import pytest
from dagster._daemon.daemon import SensorDaemon

from pipelines import schedules, sensors
from pipelines.definitions import build_definitions
from pipelines.status import DatasetStatus
from pipelines.ui import server
from resources.catalog.resource import HOME_TAG
from sievework.errors import ServiceError
from tests.support.cli import invoke_cli
from tests.support.pipeline import evaluate_schedule, get_tick_arguments, wait_until, write_table


def read_failures(home):
    return (home.results / "index.html").read_text().partition('id="failures"')[2].partition("</section>")[0]


def test_the_index_shows_a_failed_command_until_one_succeeds(deployment, cleaned_source, tmp_path):
    home = deployment.home
    assert invoke_cli(home.root, "run", "fruit", "--label", "flavour").status == 2  # an option that is not saved
    assert read_failures(home) == ""
    original = shutil.copy(cleaned_source, tmp_path)
    cleaned_source.write_bytes(b"")
    assert invoke_cli(home.root, "run", "fruit", "--only", "clean").status == 2
    assert all(text in read_failures(home) for text in ("fruit", "empty", "earlier run"))
    shutil.copy(original, cleaned_source)
    assert invoke_cli(home.root, "run", "fruit", "--only", "clean").status == 0
    assert read_failures(home) == ""


def test_the_index_shows_a_data_set_that_never_succeeded_in_the_ui(deployment, client, tmp_path):
    home = deployment.home
    invoke_cli(home.root, "add", write_table(tmp_path / "a.csv", 30), "--label", "<flavour>")
    assert "No run has finished yet" in read_failures(home)
    (run,) = client.launch_schedule_preview()
    (entry,) = client.instance.all_logs(run.run_id, dg.DagsterEventType.RUN_FAILURE)
    arguments = ("failed_runs", entry.dagster_event, client.instance, run)
    with dg.build_run_status_sensor_context(*arguments, **get_tick_arguments(deployment)) as context:
        sensors.failed_runs(context.for_run_failure())
    assert "&lt;flavour&gt;" in read_failures(home)
    invoke_cli(home.root, "remove", "a")
    assert read_failures(home) == ""


def test_the_schedule_retries_only_after_a_failed_run_of_this_home(deployment, client, tmp_path, monkeypatch):
    def add_run(job, status, tags):
        client.instance.create_run_for_job(job, status=status, tags=tags | {"dagster/partition": "a"})

    invoke_cli(deployment.home.root, "add", write_table(tmp_path / "a.csv", 30))
    monkeypatch.setattr(schedules, "get_quick_statuses", lambda *_: {"a": DatasetStatus("up to date", True, [])})
    own_job = build_definitions(deployment).resolve_job_def("add_dataset")
    foreign_job = dg.GraphDefinition("orders").to_job()
    add_run(foreign_job, dg.DagsterRunStatus.FAILURE, {})
    add_run(own_job, dg.DagsterRunStatus.FAILURE, {HOME_TAG: "/other"})
    assert evaluate_schedule(deployment) == {}
    add_run(own_job, dg.DagsterRunStatus.FAILURE, {HOME_TAG: str(deployment.home.root)})
    add_run(foreign_job, dg.DagsterRunStatus.SUCCESS, {})
    assert evaluate_schedule(deployment).keys() == {"a"}


def test_a_dead_daemon_thread_stops_the_server_with_an_error(client, monkeypatch):
    monkeypatch.setattr(server, "_HEALTH_CHECK_SECONDS", 0.05)
    monkeypatch.setattr(SensorDaemon, "run_daemon_loop", lambda *_: None)
    web_server = SimpleNamespace(should_exit=False)
    with pytest.raises(ServiceError, match="daemon failed"), server.run_daemon(client.workspace, web_server):
        wait_until(lambda: web_server.should_exit, timeout=20)
