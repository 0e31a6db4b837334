"""What the UI launches and shows, through its GraphQL API."""

import dagster as dg
import pytest

from assets.support.options import DATASETS
from pipelines import schedules
from pipelines.status import DatasetStatus
from sievework.stages import get_step
from tests.support.cli import invoke_cli
from tests.support.pipeline import read_statuses, write_table


def add_sources(client, **config):
    return client.launch_op("add_dataset", "register", **config)


def list_evaluated_checks(client, run):
    entries = client.instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    return {entry.dagster_event.event_specific_data.check_name for entry in entries}


def test_a_run_launched_from_a_schedule_preview_has_its_checks(client, cleaned_source, monkeypatch):
    write_table(cleaned_source, 70, label="class")
    status = DatasetStatus("outdated", False, ["raw_dataset", "clean_dataset", "published_results"])
    monkeypatch.setattr(schedules, "get_quick_statuses", lambda *_: {"fruit": status})
    (run,) = client.launch_schedule_preview()
    assert run.is_success, client.list_errors(run)
    assert list_evaluated_checks(client, run) == {spec.name for spec in get_step("clean_dataset").checks}


def test_the_sync_status_agrees_with_list(client, cleaned_source, catalog):
    home, path = catalog.home.root, catalog.get_path("fruit")
    assert client.launch_run("compare_datasets").is_success
    assert (read_statuses(home), client.list_unsynced_assets()) == ({"fruit": "some stages"}, set())

    original_text = path.read_text()
    path.write_text(f"{original_text}cleaning: {{keep_common_items: true}}\n")
    expected = {"clean_dataset", "transactions", "published_results"}
    assert read_statuses(home) == {"fruit": "outdated"}
    assert client.list_unsynced_assets() == client.list_unsynced_assets("fruit") == expected

    path.write_text(original_text)
    assert client.list_unsynced_assets() == set()
    write_table(cleaned_source, 70, label="class")
    assert client.list_unsynced_assets("fruit") == {"raw_dataset", *expected}
    assert client.materialize("fruit", "raw_dataset", *expected).is_success
    assert (read_statuses(home), client.list_unsynced_assets()) == ({"fruit": "some stages"}, set())


def test_several_sources_are_added_with_typed_settings(client, catalog, tmp_path):
    sources = [str(write_table(tmp_path / f"{name}.csv", 30)) for name in "ab"]
    assert add_sources(client, source=sources, label=1, significance={"alpha": 0.01}, settings=["seed=4"]).is_success
    assert client.instance.get_dynamic_partitions(DATASETS.name) == catalog.list_names() == ["a", "b"]
    config = catalog.load("b")
    assert (config.source.label, config.settings.significance.alpha, config.settings.seed) == ("1", 0.01, 4)
    with pytest.raises(AssertionError, match="alfa"):  # the Launchpad refuses it before a run
        add_sources(client, source=sources, significance={"alfa": 0.01})


def test_adding_again_keeps_the_settings_and_the_source_and_starts_a_run(client, catalog, tmp_path, tick):
    first, second = (str(write_table(tmp_path / f"{name}.csv", 30)) for name in "ab")
    add_sources(client, source=first, label="last", settings=["seed=4"])
    assert tick() + tick() + tick() == ["a"]  # this run is never launched, as if it were cancelled
    assert add_sources(client, source=first).is_success
    assert tick() + tick() + tick() == ["a"]
    error, *_ = client.list_errors(add_sources(client, source=second, name="a"))
    assert "already reads" in error["message"]
    config = catalog.load("a")
    assert (config.source.locations, config.source.label, config.settings.seed) == ((first,), "last", 4)


def test_a_refused_source_is_explained_by_launchpad_fields(client, catalog, tmp_path):
    source = str(write_table(tmp_path / "a.csv", 30))
    for config, remedy in (
        ({}, "Give `source`"),
        ({"source": source}, "label: NAME"),
        ({"source": source, "label": "last", "uci_ids": [53]}, "/api/dataset?id=53"),
    ):
        message = client.list_errors(add_sources(client, **config))[0]["message"]
        assert remedy in message
        assert "--" not in message
    assert catalog.list_names() == []


def test_a_data_set_is_configured_and_removed(client, catalog, tmp_path):
    def configure(**config):
        return client.launch_op("configure_dataset", "configure", name="a", **config)

    first, second = (str(write_table(tmp_path / f"{name}.csv", 30)) for name in "ab")
    add_sources(client, source=first, label="last", seed=4, trees={"depth": 3})
    assert configure(source=second, significance={"alpha": 0.01}, reset=["trees.depth"]).is_success
    config = catalog.load("a")
    assert (config.source.locations, config.settings.seed, config.settings.significance.alpha) == ((second,), 4, 0.01)
    assert "depth" not in config.to_yaml()
    for invalid_config in ({"significance": {"alpha": 1.5}}, {"label": "flavour"}, {"reset": ["rules.budget"]}):
        assert configure(**invalid_config).is_failure
    assert catalog.load("a").to_yaml() == config.to_yaml()
    assert client.launch_op("remove_dataset", "remove", names=["a", "absent"]).is_failure
    assert client.launch_op("remove_dataset", "remove", names=["a"]).is_success
    assert client.instance.get_dynamic_partitions(DATASETS.name) == catalog.list_names() == []


def test_bad_input_logs_its_cause_first_and_no_stack_trace(client, catalog, tmp_path):
    invoke_cli(catalog.home.root, "add", write_table(tmp_path / "a.csv", 30), "--label", "flavour")
    (run,) = client.launch_schedule_preview()
    cause, *others = errors = client.list_errors(run)
    assert "flavour" in cause["message"]
    assert len(others) <= 1, others  # the run's own failure
    assert not any(error["stack"] for error in errors)


def test_an_internal_error_keeps_its_stack_trace(client, catalog, tmp_path, monkeypatch):
    invoke_cli(catalog.home.root, "add", write_table(tmp_path / "a.csv", 30), "--label", "last")
    monkeypatch.setattr("sievework.reading.steps.read_raw_dataset", lambda *_: 1 / 0)
    assert client.list_errors(client.materialize("a", "raw_dataset"))[0]["stack"]


def test_the_launchpad_takes_scientific_notation(client, catalog, tmp_path):
    config = f"""ops: {{register: {{config: {{source: {write_table(tmp_path / "a.csv", 30)}, label: last,
        significance: {{alpha: 1e-3}}, patterns: {{budget: 2e4, min_count: 1e1}}, positive_class: 1e3}}}}}}"""
    assert client.launch_run("add_dataset", config).is_success
    settings = catalog.load("a").settings
    assert (settings.significance.alpha, settings.patterns.budget, settings.patterns.min_count) == (0.001, 20_000, 10)
    assert settings.positive_class == "1e3"


def test_the_assets_pages_show_nothing_of_a_removed_data_set(client, catalog, cleaned_source, tmp_path):
    def list_shown_partitions():
        (node,) = client.query(
            """{ assetNodes(assetKeys: [{path: ["clean_dataset"]}]) {
                history: assetMaterializations { partition }
                latest: assetMaterializations(limit: 1) { partition } } }"""
        )
        return [[event["partition"] for event in node[key]] for key in ("history", "latest")]

    invoke_cli(catalog.home.root, "run", cleaned_source, "--name", "second", "--only", "clean")
    assert list_shown_partitions() == [["second", "fruit"], ["second"]]
    assert client.launch_op("remove_dataset", "remove", names=["second"]).is_success
    assert list_shown_partitions() == [["fruit"], ["fruit"]]
    assert invoke_cli(catalog.home.root, "remove", "fruit").status == 0
    assert list_shown_partitions() == [[], []]
