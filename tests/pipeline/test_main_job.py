"""One full run, and what later commands on the same home do to it."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import dagster as dg
import pytest

import sievework
from assets.publishing import publish_outputs
from pipelines.definitions import build_definitions, create_io_manager
from pipelines.deployment import Deployment
from pipelines.instance import open_instance
from pipelines.sensors import unpublished_runs
from resources.catalog.registry import Catalog
from resources.failures import BAD_INPUT, explain_failures
from sievework.stages import ASSET_STAGES
from sievework.step_result import CheckResult
from tests.support.cli import get_computed_assets, invoke_cli
from tests.support.pipeline import evaluate_schedule, hash_files, start_cli, wait_for_exit, write_table


@pytest.fixture(scope="module")
def first(run_pipeline, tmp_path_factory):
    directory = tmp_path_factory.mktemp("main job [1]")
    source = write_table(directory / "fruit.csv")
    run = run_pipeline(source, "--label", "outcome", home=directory / "home")
    assert run.status == 0, run.output
    return run


@pytest.fixture
def home(first, tmp_path):
    """A copy, which also shows that a home can be moved."""
    return shutil.copytree(first.directory.parents[1], tmp_path / "home")


def materialize_assets(home, *assets):
    """As the UI does it: these assets alone, with no help from the command line."""
    deployment = Deployment.from_environment(home)
    with open_instance(deployment) as instance:
        job = build_definitions(deployment).resolve_job_def("analyse_dataset")
        selection = [dg.AssetKey(asset) for asset in assets]
        result = job.execute_in_process(
            instance=instance, partition_key="fruit", asset_selection=selection, raise_on_error=False
        )
    return " ".join(event.step_failure_data.error.message for event in result.get_step_failure_events())


def test_the_planted_pattern_leads_the_findings(first):
    assert "colour = red and shape = round" in first.output
    assert get_computed_assets(first) == set(ASSET_STAGES)
    assert all(verdict.passed for verdict in first.checks.values())


def test_the_summary_has_its_documented_keys(first):
    summary = json.loads((first.directory / "summary.json").read_text(), parse_constant=pytest.fail)
    expected = {
        "dataset": "rows label classes features",
        "patterns": "min_count closed representative",
        "rules": "min_count frequent rules",
        "significance": "method alpha tested threshold estimated_fdr discoveries by_method",
        "complexity": "overlap dmoi_global_euclidean dmoi_global_mahalanobis dmoi_local_euclidean",
        "trees": "gini entropy p_value verdict",
        "network": "algorithm score value arcs",
        "seconds": "clean patterns rules significance complexity trees network report",
    }
    assert summary["format"] == 1
    assert {section: set(keys.split()) - summary[section].keys() for section, keys in expected.items()} == {
        section: set() for section in expected
    }
    assert (summary["dataset"]["rows"], summary["dataset"]["label"]) == (400, "outcome")


def test_the_run_is_in_the_instance_with_its_data_versions(first, home):
    with open_instance(Deployment.from_environment(home)) as instance:
        (run,) = instance.get_runs()
        event = instance.get_latest_materialization_event(dg.AssetKey("significant_patterns"))
    assert run.is_success
    version = first.summary["provenance"]["data_versions"]["significant_patterns"]
    assert event.asset_materialization.tags["dagster/data_version"] == version


def test_a_rerun_with_nothing_changed_starts_no_jvm(first, home):
    output = wait_for_exit(start_cli(home, "run", "fruit", SIEVEWORK_SPARK_MASTER="would-fail-if-started"))
    assert "Nothing has changed" in output
    assert hash_files(home / "results" / "fruit") == hash_files(first.directory)


def test_a_schedule_tick_with_nothing_changed_requests_no_run(home):
    assert evaluate_schedule(Deployment.from_environment(home)) == {}


def test_a_changed_alpha_reruns_neither_cleaning_nor_mining(home):
    run = invoke_cli(home, "run", "fruit", "--set", "significance.alpha=0.01")
    assert get_computed_assets(run) == {
        "significant_patterns",
        "leading_findings",
        "contrast_findings",
        "finding_changes",
        "dataset_report",
    }
    assert run.summary["significance"]["alpha"] == 0.01


def test_results_of_other_settings_are_never_shown_together(home):
    run = invoke_cli(home, "run", "fruit", "--set", "patterns.min_count=30", "--only", "patterns")
    assert run.summary["patterns"]["min_count"] == 30
    assert "trees" in run.summary
    # No minimum count affects these.
    assert run.summary["significance"].keys() == {"leading", "label_over_time", "changes"}
    assert "significant_patterns.parquet" not in hash_files(run.directory)
    report = (run.directory / "report.html").read_text()
    assert 'id="trees"' in report
    assert "All significant patterns" not in report


def test_an_abandoned_experiment_costs_no_published_result(first, home):
    config = home / "datasets" / "fruit.yaml"
    settled = config.read_text()
    config.write_text(f"{settled}patterns: {{min_count: 30}}\n")
    assert "Materialize it and its upstream" in materialize_assets(home, "closed_patterns", "work_plan")
    config.write_text(settled)
    run = invoke_cli(home, "run", "fruit", "--only", "trees")
    assert not get_computed_assets(run)
    assert hash_files(run.directory) == hash_files(first.directory)


def test_an_edit_made_during_a_run_is_kept(home, monkeypatch):
    config = home / "datasets" / "fruit.yaml"
    edited = f"{config.read_text()}seed: 5\n"
    monkeypatch.setattr(Catalog, "write_index", lambda _: config.write_text(edited))
    run = invoke_cli(home, "run", "fruit", "--set", "significance.alpha=0.01")
    assert "edited during the run" in run.output
    assert config.read_text() == edited


def test_secrets_stay_out_of_what_dagster_stores(home, monkeypatch):
    monkeypatch.setenv("SIEVEWORK_REDIS_URL", "redis://:hunter2@127.0.0.1:0")
    monkeypatch.setenv("SIEVEWORK_UCI_URL", "http://user:hunter2@127.0.0.1:0")
    monkeypatch.setenv("SIEVEWORK_SPARK_CONF", "spark.hadoop.fs.s3a.secret.key=hunter2")
    assert invoke_cli(home, "run", "fruit", "--set", "significance.alpha=0.01").status == 0
    with open_instance(Deployment.from_environment(home)) as instance:
        stored = dg.serialize_value(instance.get_job_snapshot(instance.get_runs(limit=1)[0].job_snapshot_id))
    assert "SIEVEWORK_REDIS_URL" in stored
    assert "hunter2" not in stored


def test_deleted_results_are_published_again_without_computing(first, home):
    shutil.rmtree(home / "results" / "fruit")
    run = invoke_cli(home, "run", "fruit")
    assert not get_computed_assets(run)
    assert hash_files(run.directory) == hash_files(first.directory)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["{directory}/absent.csv", "--name", "fruit"], "absent.csv"),
        (["fruit", "--label", "flavour"], "flavour"),
        (["{directory}/one-class.csv", "--name", "fruit"], "class"),
        (["fruit", "--set", "patterns.minimum=3"], "unknown setting patterns.minimum"),
        (["fruit", "--only", "magic"], "no stage 'magic'"),
    ],
)
def test_bad_input_exits_2_and_leaves_results_and_settings(first, home, tmp_path, arguments, cause):
    (tmp_path / "one-class.csv").write_text("size,outcome\n" + "".join(f"{n % 7},ripe\n" for n in range(30)))
    before = hash_files(home / "results"), hash_files(home / "datasets")
    run = invoke_cli(home, "run", *(argument.format(directory=tmp_path) for argument in arguments))
    assert run.status == 2
    assert cause in run.output.partition("Error")[2]
    assert "Traceback" not in run.output
    assert (hash_files(home / "results"), hash_files(home / "datasets")) == before


def test_data_that_failed_a_blocking_check_feeds_no_later_run(home):
    expectation = "{type: expect_column_values_to_be_between, kwargs: {column: weight, max_value: 55}}"
    with (home / "datasets" / "fruit.yaml").open("a") as file:
        file.write(f"checks:\n  expectations: [{expectation}]\n")
    before = hash_files(home / "results" / "fruit")
    for _ in range(2):
        run = invoke_cli(home, "run", "fruit")
        assert run.status == 2
        assert "weight" in run.output.partition("Error")[2]
    assert "failed its check" in materialize_assets(home, "transactions")
    assert "missing or stale" in materialize_assets(home, "closed_patterns")
    assert hash_files(home / "results" / "fruit") == before


def test_help_imports_neither_dagster_nor_spark():
    script = "import sys, pipelines.cli.main; sys.exit(bool({'dagster', 'pyspark', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.system
def test_a_killed_run_leaves_the_results_and_the_next_one_resumes(home, tmp_path):
    before, arguments = hash_files(home / "results"), ("run", write_table(tmp_path / "new.csv", 500), "--name", "fruit")
    process = start_cli(home, *arguments)
    assert any("raw_dataset: done" in line for line in process.stdout)
    process.kill()
    process.communicate()
    assert hash_files(home / "results") == before
    run = invoke_cli(home, *arguments, "--only", "clean")
    assert run.summary["dataset"]["rows"] == 500
    assert "raw_dataset" not in get_computed_assets(run)


def test_a_run_waits_for_the_lock_of_its_data_set(home):
    with Deployment.from_environment(home).home.get_lock("fruit"):
        process = start_cli(home, "run", "fruit")
        assert any("Waiting for another run" in line for line in process.stdout)
        assert process.poll() is None
    assert "Nothing has changed" in wait_for_exit(process)


def test_a_code_change_outdates_its_stage_and_what_is_downstream(home):
    io_manager = create_io_manager(Deployment.from_environment(home))
    config = io_manager.catalog.datasets.load("fruit")
    assert io_manager.resolve_dataset(config).list_outdated() == []
    io_manager.graph["superstructure"] = io_manager.graph["superstructure"]._replace(code_version="changed")
    expected = ["superstructure", "bayesian_network", "dataset_report", "published_results"]
    assert io_manager.resolve_dataset(config).list_outdated() == expected


def test_a_successful_partial_run_is_published_by_the_sensor(home):
    deployment, path = Deployment.from_environment(home), home / "datasets" / "fruit.yaml"
    path.write_text(f"{path.read_text()}significance: {{alpha: 0.01}}\n")
    previous_report = (home / "results" / "fruit" / "report.html").read_text()
    assert materialize_assets(home, "significant_patterns") == ""
    with open_instance(deployment) as instance:
        (run,) = instance.get_runs(limit=1)
        (event,) = instance.all_logs(run.run_id, dg.DagsterEventType.RUN_SUCCESS)
        arguments = ("unpublished_runs", event.dagster_event, instance, run)
        with dg.build_run_status_sensor_context(
            *arguments, resources=build_definitions(deployment).resources
        ) as context:
            request = unpublished_runs(context)
    assert materialize_assets(home, *(key.path[-1] for key in request.asset_selection)) == ""
    assert sievework.load_results("fruit", home).summary["significance"]["alpha"] == 0.01
    assert (home / "results" / "fruit" / "report.html").read_text() != previous_report


def test_a_report_is_rendered_whichever_asset_is_missing(home):
    io_manager = create_io_manager(Deployment.from_environment(home))
    outputs = io_manager.resolve_dataset(io_manager.catalog.datasets.load("fruit"))
    for asset in list(ASSET_STAGES)[2:]:
        publish_outputs(replace(outputs, versions={**outputs.versions, asset: "absent"}))
        assert 'id="clean"' in (outputs.results_directory / "report.html").read_text(), asset


def test_a_reused_asset_says_so_and_the_report_has_links(home):
    assert materialize_assets(home, "dataset_report") == ""
    with open_instance(Deployment.from_environment(home)) as instance:
        records = instance.fetch_materializations(dg.AssetKey("dataset_report"), limit=2).records
    reused, computed = (record.asset_materialization.metadata for record in records)
    assert (reused.keys() - computed.keys(), computed.keys() - reused.keys()) == ({"reused"}, {"seconds"})
    assert (reused["report"].url, reused["index"].url) == ("/results/fruit/report.html", "/results/index.html")


def test_a_failed_correctness_check_or_a_missing_input_is_not_bad_input(home):
    outputs = create_io_manager(deployment := Deployment.from_environment(home)).resolve_dataset(
        Catalog(deployment.home).load("fruit")
    )
    stored = outputs.find("permutation_null")
    failed_checks = dict.fromkeys(stored.record.checks, CheckResult(False, "The counts differ."))
    record = replace(stored.record, checks=failed_checks)
    outputs.store.commit("permutation_null", stored.version, stored.code_version, stored.load_result(), record)
    outputs.find("work_plan").directory.delete()
    for asset, cause in (("permutation_null", "The counts differ"), ("work_plan", "missing or stale")):
        with pytest.raises(dg.Failure, match=cause) as failure, explain_failures():
            outputs.require(asset)
        assert failure.value.metadata[BAD_INPUT].value is False


def test_the_studies_follow_the_published_results(home, tmp_path):
    io_manager = create_io_manager(Deployment.from_environment(home))
    assert len(io_manager.list_outdated_studies()) == 2
    assert invoke_cli(home, "compare").summary["trees"]["datasets"] == 1
    assert io_manager.list_outdated_studies() == {}
    invoke_cli(home, "run", write_table(tmp_path / "more.csv", seed=1), "--label", "outcome", "--only", "trees")
    assert len(io_manager.list_outdated_studies()) == 1
    assert invoke_cli(home, "compare").summary["trees"]["datasets"] == 2
