"""A home that release 38ffb69 wrote, without its charts and Dagster databases, opens whole and runs again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import sievework
from tests.support.cli import invoke_cli

RELEASED_HOME = Path(__file__).parents[1] / "fixtures" / "released_home"
RELEASED_RESULTS = RELEASED_HOME / "results" / "fruit"
RELEASED_SUMMARY = json.loads((RELEASED_RESULTS / "summary.json").read_text())


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(RELEASED_HOME, tmp_path / "home")


def test_released_results_open_whole(home, tmp_path):
    results = sievework.load_results("fruit", home)
    assert results.summary == RELEASED_SUMMARY
    row_counts = {path.stem: len(pd.read_parquet(path)) for path in RELEASED_RESULTS.glob("*.parquet")}
    assert {key: len(table) for key, table in results.tables.items()} == row_counts
    assert "colour = red" in results._repr_html_()
    assert "Gini" in results.save_report(tmp_path / "report.html").read_text()
    assert "outdated" in invoke_cli(home, "list").output
    assert invoke_cli(home, "export", "fruit", "--output", tmp_path / "export").status == 0
    assert {path.stem for path in (tmp_path / "export").glob("*.csv")} == row_counts.keys()


def test_a_released_home_runs_again_with_its_settings_and_keeps_every_public_name(home, spark):
    run = invoke_cli(home, "run", "fruit")
    summary = run.summary
    assert (summary["significance"]["alpha"], summary["patterns"]["min_count"], summary["trees"]["depth"]) == (
        0.1,
        8,
        3,
    )
    sections = {key: section for key, section in RELEASED_SUMMARY.items() if isinstance(section, dict)}
    for key, section in sections.items():
        assert section.keys() <= summary[key].keys(), key
    released, current = RELEASED_SUMMARY["provenance"], summary["provenance"]
    assert released["data_versions"].keys() <= current["data_versions"].keys()
    for key, section in released["settings"].items():
        assert not isinstance(section, dict) or section.keys() <= current["settings"][key].keys(), key
    assert {check["check"] for check in RELEASED_SUMMARY["checks"]} <= run.checks.keys()
    for path in RELEASED_RESULTS.glob("*.parquet"):
        assert set(pd.read_parquet(path)) <= set(run.table(path.stem)), path.stem
