"""`export` and `apply` on results that are damaged or outdated, and the files that they write."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from sievework.findings.matching import files
from sievework.utils.output_file import create_output_file
from tests.support.cli import invoke_cli
from tests.support.pipeline import write_table

RELEASED_HOME = Path(__file__).parents[1] / "fixtures" / "released_home_0.2.0"


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "output").mkdir()
    monkeypatch.chdir(tmp_path / "output")
    return shutil.copytree(RELEASED_HOME, tmp_path / "home")


def apply_findings(home, *options, source="orders.csv"):
    return invoke_cli(home, "apply", "orders", home / "data" / source, *options)


@pytest.mark.parametrize("damage", [lambda path: pd.read_parquet(path)[:5].to_parquet(path), Path.unlink])
def test_export_refuses_a_damaged_table(home, damage):
    damage(home / "results" / "orders" / "clean_dataset.parquet")
    run = invoke_cli(home, "export", "orders")
    assert run.status == 2
    assert "damaged: clean_dataset.parquet" in run.output
    assert not any(Path().iterdir())
    assert apply_findings(home).status == 0


def test_export_needs_no_manifest(home):
    shutil.rmtree(home / "work")
    assert invoke_cli(home, "export", "orders").status == 0


def test_apply_refuses_damaged_findings(home):
    path = home / "results" / "orders" / "findings.json"
    path.write_bytes(path.read_bytes().replace(b'"170"', b'"179"'))
    run = apply_findings(home)
    assert run.status == 2
    assert "damaged: findings.json" in run.output


def test_apply_warns_once_the_source_or_the_settings_have_changed(tmp_path, run_pipeline):
    source = write_table(tmp_path / "fruit.csv")
    home = tmp_path / "home"
    assert run_pipeline(source, "--label", "last", "--only", "findings", home=home).status == 0

    def is_warned():
        run = invoke_cli(home, "apply", "fruit", source, "--output", tmp_path / "matches.csv", "--force")
        assert run.status == 0, run.output
        return "outdated" in run.output

    assert not is_warned()
    write_table(source, seed=1)
    assert is_warned()
    write_table(source)
    assert not is_warned()
    with (home / "datasets" / "fruit.yaml").open("a") as file:
        file.write("significance: {alpha: 0.001}\n")
    assert is_warned()


def test_default_output_names_keep_all_but_the_extension(home):
    for name in ("sales.2024-01.csv", "sales.2024-02.csv", "sales.eu.csv.gz", "sales.2024-03"):
        pd.read_csv(home / "data" / "orders.csv").to_csv(home / "data" / name, index=False)
        assert apply_findings(home, source=name).status == 0
    expected = {f"sales.{part}-findings.csv" for part in ("2024-01", "2024-02", "eu", "2024-03")}
    assert {path.name for path in Path().iterdir()} == expected


def test_the_output_of_a_concurrent_command_is_kept(home, monkeypatch):
    write_csv = files.write_csv

    def write_concurrently(*arguments, **options):
        Path("orders-findings.csv").write_text("other")
        write_csv(*arguments, **options)

    monkeypatch.setattr(files, "write_csv", write_concurrently)
    assert apply_findings(home).status == 2
    assert [path.read_text() for path in Path().iterdir()] == ["other"]


def test_replaced_files_keep_their_permissions(home):
    assert invoke_cli(home, "export", "orders").status == 0
    paths = [Path("orders-findings.csv"), Path("orders-csv/clean_dataset.csv")]
    for path in paths:
        path.write_text("")
        path.chmod(0o600)
    assert apply_findings(home, "--force").status == invoke_cli(home, "export", "orders").status == 0
    assert [(stat.S_IMODE(path.stat().st_mode), len(pd.read_csv(path))) for path in paths] == [(0o600, 900)] * 2


def test_a_killed_command_leaves_no_rows_in_the_output_directory(home):
    script = """
import os, signal
from pipelines.cli.main import main
from sievework.findings.matching import files
write_csv = files.write_csv
files.write_csv = lambda *arguments, **options: (write_csv(*arguments, **options), os.kill(os.getpid(), signal.SIGKILL))
main()
"""
    command = [sys.executable, "-c", script, "apply", "orders", home / "data" / "orders.csv", "--home", home]
    assert subprocess.run(command).returncode == -9
    assert not any(Path().iterdir())


def test_an_output_file_is_atomic_without_unnamed_files(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE")
    with create_output_file(tmp_path / "rows.csv") as file:
        file.write(b"first")
    with pytest.raises(FileExistsError), create_output_file(tmp_path / "rows.csv", overwrite=False) as file:
        file.write(b"second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]
