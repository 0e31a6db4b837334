"""Damaged files, sources that come and go, slow ticks and unusual homes."""

import gzip
import os
import shutil
import tempfile
import threading
from pathlib import Path

from assets.support.options import DATASETS
from pipelines import status
from pipelines.definitions import build_definitions
from pipelines.instance import open_instance
from resources import sources
from resources.storage import file_manifest
from sievework.reading import api
from sievework.utils.storage_path import StoragePath
from tests.support.cli import get_computed_assets, invoke_cli
from tests.support.pipeline import evaluate_schedule, hash_files, read_statuses, write_table


def truncate_file(path):
    os.truncate(path, path.stat().st_size // 2)


def flip_one_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def hash_tables(home):
    return {name: digest for name, digest in hash_files(home / "results" / "fruit").items() if ".parquet" in name}


def test_damaged_files_are_detected_and_rebuilt(deployment, cleaned_source):
    home = deployment.home.root
    expected_tables = hash_tables(home)
    for pattern, damage_file in (
        ("results/fruit/clean_dataset.parquet", flip_one_byte),  # a hard link, so the stored table changes too
        ("results/fruit/items.parquet", Path.unlink),
        ("results/fruit/summary.json", truncate_file),
        ("results/fruit/summary.json", lambda path: path.write_text('{"format": 1}')),
        ("work/store/fruit/published.json", truncate_file),
        ("work/store/fruit/transactions/*/tables/*/part-*", truncate_file),
        ("work/store/fruit/transactions/*/record.pickle", flip_one_byte),
        ("work/store/fruit/transactions/*/manifest.json", lambda path: path.write_text("[]")),
    ):
        damage_file(next(home.glob(pattern)))
        assert read_statuses(home)["fruit"] in ("damaged", "outdated"), pattern
        assert invoke_cli(home, "run", "fruit", "--only", "clean").status == 0
        assert (read_statuses(home), hash_tables(home)) == ({"fruit": "some stages"}, expected_tables), pattern


def test_tables_are_published_as_hard_links_and_a_plain_copy_of_the_home_is_intact(
    deployment, cleaned_source, tmp_path
):
    assert (deployment.home.results / "fruit" / "clean_dataset.parquet").stat().st_nlink == 2
    copy = shutil.copytree(deployment.home.root, tmp_path / "copy", copy_function=shutil.copyfile)
    assert read_statuses(copy) == {"fruit": "outdated"}  # its summary names the source in the original inbox
    assert not get_computed_assets(invoke_cli(copy, "run", "fruit", "--only", "clean"))
    assert read_statuses(copy) == {"fruit": "some stages"}


def test_large_files_are_verified_without_being_read(tmp_path, monkeypatch):
    monkeypatch.setattr(file_manifest, "is_small", lambda _: False)
    monkeypatch.delattr(file_manifest, "_compute_checksum")
    (file := tmp_path / "table").write_bytes(b"rows")
    os.utime(file, (0, 0))
    manifest = file_manifest.build_file_manifest(root := StoragePath.parse(tmp_path), ["table"])
    assert file_manifest.are_files_intact(root, manifest)
    flip_one_byte(file)
    assert not file_manifest.are_files_intact(root, manifest)


def test_a_file_that_leaves_the_inbox_keeps_its_results(deployment, cleaned_source, tick, tmp_path):
    assert tick() + tick() == []
    cleaned_source.rename(tmp_path / "moved.csv")
    assert (tick() + tick(), evaluate_schedule(deployment)) == ([], {})
    assert read_statuses(deployment.home.root) == {"fruit": "kept; its source has left the inbox"}
    (tmp_path / "moved.csv").rename(cleaned_source)
    assert (tick() + tick(), read_statuses(deployment.home.root)) == ([], {"fruit": "some stages"})


def test_a_failed_partition_runs_again_once_its_cause_is_reverted(deployment, cleaned_source, tick):
    path = deployment.home.datasets / "fruit.yaml"
    original_text = path.read_text()
    path.write_text("source: [")
    assert tick() + tick() == ["fruit"]
    with open_instance(deployment) as instance:
        job = build_definitions(deployment).resolve_job_def("analyse_dataset")
        assert not job.execute_in_process(instance=instance, partition_key="fruit", raise_on_error=False).success
    path.write_text(original_text)
    assert tick() + tick() + tick() == ["fruit"]
    assert "raw_dataset" in evaluate_schedule(deployment)["fruit"]


def test_a_deleted_yaml_file_leaves_no_partition_and_removable_results(deployment, cleaned_source, tick):
    home = deployment.home
    assert tick() + tick() == []
    (home.datasets / "fruit.yaml").unlink()
    assert tick() + tick() == []
    with open_instance(deployment) as instance:
        assert instance.get_dynamic_partitions(DATASETS.name) == []
        instance.add_dynamic_partitions(DATASETS.name, ["../typed by hand"])
        assert read_statuses(home.root) == {"fruit": "kept; datasets/fruit.yaml was deleted"}
        assert invoke_cli(home.root, "remove", "fruit", "../typed by hand").status == 0
        assert instance.get_dynamic_partitions(DATASETS.name) == []
    assert not (home.results / "fruit").exists()


def test_an_inbox_file_without_an_evident_label_gets_the_other_stages(deployment, spark, tick):
    write_table(deployment.home.inbox / "fruit.csv", 60)
    assert tick() + tick() + tick() == ["fruit"]
    summary = invoke_cli(deployment.home.root, "run", "fruit", "--only", "patterns,trees").summary
    assert summary["patterns"]["closed"] > 0
    assert "trees" in summary["skipped"]
    assert any("(outcome)" in line and "label: NAME" in line for line in summary["findings"]["clean"])


def test_ticks_hash_no_large_file(deployment, tick, tmp_path, spark, monkeypatch):
    monkeypatch.setattr(sources, "is_small", lambda _: False)
    source = write_table(tmp_path / "fruit.csv", 60, label="class")
    invoke_cli(deployment.home.root, "run", source, "--only", "clean")
    hashed_sources = []
    monkeypatch.setattr(sources, "fingerprint_source", lambda *arguments: hashed_sources.append(arguments))
    assert tick() + tick() == []
    assert "raw_dataset" not in evaluate_schedule(deployment)["fruit"]
    write_table(source, 70, label="class")
    assert tick() + tick() == ["fruit"]
    assert "raw_dataset" in evaluate_schedule(deployment)["fruit"]
    assert hashed_sources == []


def test_a_source_that_never_answers_does_not_block_the_schedule(deployment, monkeypatch):
    invoke_cli(deployment.home.root, "add", "uci:1", "uci:2")
    release_event = threading.Event()
    monkeypatch.setattr(status, "TICK_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(status, "get_status", lambda *_, **__: release_event.wait())
    try:
        assert evaluate_schedule(deployment).keys() == {"uci-1", "uci-2"}
    finally:
        release_event.set()


def test_a_source_is_planned_once_and_remove_deletes_its_unpacked_copy(deployment, spark, tmp_path, monkeypatch):
    content = write_table(tmp_path / "plain.csv", 60, label="class").read_bytes()
    (source := tmp_path / "fruit.csv.gz").write_bytes(gzip.compress(content))
    calls, open_source = [], api.open_source
    monkeypatch.setattr(api, "open_source", lambda *arguments: calls.append(arguments) or open_source(*arguments))
    assert invoke_cli(deployment.home.root, "run", source, "--only", "clean").status == 0
    assert len(calls) == 1
    assert hash_files(deployment.home.cache)
    assert invoke_cli(deployment.home.root, "remove", "fruit").status == 0
    assert not hash_files(deployment.home.cache)


def test_a_home_with_url_characters_holds_its_own_databases(spark, tmp_path):
    home = tmp_path / "homes" / "a%20b?c#d"
    run = invoke_cli(home, "run", write_table(tmp_path / "fruit.csv", 60, label="class"), "--only", "trees")
    assert run.status == 0, run.output
    assert list(home.parent.iterdir()) == [home]
    assert (home / "dagster" / "history" / "runs.db").exists()


def test_a_read_only_home_is_refused_by_name_and_can_be_listed():
    with tempfile.TemporaryDirectory() as directory:  # unlike tmp_path, other users can reach it
        home, user_id = Path(directory, "home"), os.geteuid()
        assert invoke_cli(home, "add", "uci:53").status == 0
        for path in (home.parent, home, *home.iterdir()):
            path.chmod(0o555)
        os.seteuid(user_id or 65534)  # permissions do not bind root
        try:
            run, listing = invoke_cli(home, "add", "uci:2"), invoke_cli(home, "list")
        finally:
            os.seteuid(user_id)
    assert run.status == 2
    assert "is read-only. Make it a writable directory" in run.output
    assert (listing.status, "uci-53" in listing.output) == (0, True)
