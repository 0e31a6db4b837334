"""Real processes that are killed, interrupted, doubled or out of disk."""

import json
import os
import shutil
import signal
import subprocess

import pandas as pd
import pytest

from sievework.stages import ASSET_STAGES
from sievework.utils.atomic_directory import replace_directory
from tests.support.pipeline import (
    hash_files,
    is_alive,
    list_descendants,
    start_cli,
    wait_for_exit,
    wait_until,
    write_table,
)


@pytest.fixture(scope="module")
def finished_home(tmp_path_factory):
    directory = tmp_path_factory.mktemp("faults")
    wait_for_exit(start_cli(directory / "home", "run", write_table(directory / "fruit.csv"), "--label", "outcome"))
    return directory / "home"


@pytest.fixture
def home(finished_home, tmp_path):
    return shutil.copytree(finished_home, tmp_path / "home")


def start_on_new_data(home, rows=500):
    return start_cli(home, "run", write_table(home.parent / f"{rows}.csv", rows), "--name", "fruit")


def read_until(process, text):
    assert any(text in line for line in process.stdout), f"{text!r} never came"


def get_consistent_row_count(home):
    """The row count, once the summary, its stages and the tables are seen to be of one run."""
    directory = home / "results" / "fruit"
    summary = json.loads((directory / "summary.json").read_text())
    assert summary["provenance"]["data_versions"].keys() == ASSET_STAGES.keys()
    assert len(pd.read_parquet(directory / "clean_dataset.parquet")) == summary["dataset"]["rows"]
    assert len(pd.read_parquet(directory / "closed_patterns.parquet")) == summary["patterns"]["closed"]
    return summary["dataset"]["rows"]


def test_a_failure_while_publishing_leaves_the_directory_as_it_was(tmp_path):
    def publish(text, fail):
        with replace_directory(tmp_path / "results") as staging_directory:
            (staging_directory / f"{text}.txt").write_text(text)
            if fail:
                raise OSError("No space left on device")

    publish("old", fail=False)
    with pytest.raises(OSError, match="No space"):
        publish("lost", fail=True)
    assert hash_files(tmp_path).keys() == {"results/old.txt"}
    publish("new", fail=False)
    assert hash_files(tmp_path).keys() == {"results/new.txt"}


@pytest.mark.system
def test_ctrl_c_leaves_no_jvm(tmp_path):
    process = start_cli(tmp_path / "home", "run", write_table(tmp_path / "fruit.csv"), "--label", "outcome")
    read_until(process, "raw_dataset: done")
    started = list_descendants(process.pid)
    assert any("SparkSubmit" in line for line in started.values())
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in wait_for_exit(process, status=1)
    wait_until(lambda: not any(map(is_alive, started)), timeout=10)
    assert not (tmp_path / "home" / "results" / "fruit").exists()


@pytest.mark.system
def test_a_kill_during_each_asset_leaves_the_previous_results(home):
    before, killed = hash_files(home / "results" / "fruit"), 0
    for _ in range(len(ASSET_STAGES) - 1):
        # Each run takes up where the last was killed, finishes one asset, and is killed in the next.
        process = start_on_new_data(home)
        for line in process.stdout:
            if ": done in" in line:
                break
        if "dataset_report" in line:
            wait_for_exit(process)
            break
        started = list_descendants(process.pid)
        process.kill()
        process.wait()
        killed += 1
        wait_until(lambda started=started: not any(map(is_alive, started)), timeout=30)
        assert hash_files(home / "results" / "fruit") == before
    assert killed >= 8
    wait_for_exit(start_on_new_data(home))
    assert get_consistent_row_count(home) == 500


@pytest.mark.system
def test_two_runs_of_one_data_set_take_turns(home):
    outputs = [wait_for_exit(process) for process in [start_on_new_data(home, 500), start_on_new_data(home, 600)]]
    (later,) = [rows for rows, output in zip((500, 600), outputs, strict=True) if "Waiting for another run" in output]
    assert get_consistent_row_count(home) == later
    assert [f"{rows} rows" in output for rows, output in zip((500, 600), outputs, strict=True)] == [True, True]


@pytest.mark.system
@pytest.mark.parametrize("spare_kilobytes", [100, 1000, 2500])
def test_a_full_disk_leaves_the_previous_results(finished_home, tmp_path, spare_kilobytes):
    if os.geteuid():
        pytest.skip("mounting a small disk takes root")
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
    try:
        home = shutil.copytree(finished_home, disk / "home")
        source, before = write_table(tmp_path / "more.csv", 20_000), hash_files(home / "results" / "fruit")
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - spare_kilobytes * 1024))
        assert "Traceback" not in wait_for_exit(start_cli(home, "run", source, "--name", "fruit"), status=1)
        assert hash_files(home / "results" / "fruit") == before
        (disk / "filler").unlink()
        wait_for_exit(start_cli(home, "run", source, "--name", "fruit"))
        assert get_consistent_row_count(home) == 20_000
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
