"""The homes that releases 0.1.0 (38ffb69) and 0.2.0 (24643c5) wrote open whole and run again.

The fixtures omit Dagster's databases, the stored assets, report.html and most charts.
"""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

import sievework
from tests.support.cli import invoke_cli

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Release(NamedTuple):
    home: Path
    name: str
    condition: str  # of one of its findings
    min_count: int

    @property
    def results(self):
        return self.home / "results" / self.name

    @property
    def summary(self):
        return json.loads((self.results / "summary.json").read_text("utf-8"))


RELEASES = {
    "0.1.0": Release(FIXTURES / "released_home", "fruit", "colour = red", 8),
    "0.2.0": Release(FIXTURES / "released_home_0.2.0", "orders", "channel = phone", 60),
}


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


@pytest.fixture
def home(release, tmp_path):
    return shutil.copytree(release.home, tmp_path / "home")


def test_released_results_open_whole(release, home, tmp_path):
    results = sievework.load_results(release.name, home)
    assert results.summary == release.summary
    row_counts = {path.stem: len(pd.read_parquet(path)) for path in release.results.glob("*.parquet")}
    assert {key: len(table) for key, table in results.tables.items()} == row_counts
    assert results.charts.keys() == {path.stem for path in release.results.glob("*.svg")}
    assert release.condition in results._repr_html_()
    assert "Gini" in results.save_report(tmp_path / "report.html").read_text()
    assert "outdated" in invoke_cli(home, "list").output
    assert invoke_cli(home, "export", release.name, "--output", tmp_path / "export").status == 0
    assert {path.stem: len(pd.read_csv(path)) for path in (tmp_path / "export").glob("*.csv")} == row_counts


@pytest.mark.parametrize("release", ["0.2.0"], indirect=True)
def test_released_findings_match_new_rows(release, home, tmp_path):
    """They are `amount >= 170 and region != north`, and `channel = phone and signup >= 2022-10-01`."""
    rows = pd.DataFrame(
        [
            (170.0, "phone", "south", "2022-10-01"),
            (169.5, "Phone", "south", "2024-06-01"),
            (900.0, "phone", "north", "2022-09-30"),
            (900.0, "web", "overseas", "2023-01-01"),
            (900.0, "phone", None, None),
        ],
        columns=["amount", "channel", "region", "signup"],
    )
    expected = {"finding_0": [True, False, False, True, False], "finding_1": [True, True, False, False, False]}
    assert sievework.load_results("orders", home).match_findings(rows).to_dict("list") == expected
    rows.to_csv(tmp_path / "new.csv", index=False)
    refused = invoke_cli(home, "evaluate", "orders", tmp_path / "new.csv")
    assert refused.status == 2
    assert "lack evaluation.json" in refused.output
    run = invoke_cli(home, "apply", "orders", tmp_path / "new.csv", "--output", tmp_path / "matches.csv")
    assert run.status == 0, run.output
    assert pd.read_csv(tmp_path / "matches.csv")[list(expected)].to_dict("list") == expected


def test_a_released_home_runs_again_with_its_settings_and_keeps_every_public_name(release, home, spark):
    run = invoke_cli(home, "run", release.name)
    summary = run.summary
    assert summary["significance"]["alpha"] == 0.1
    assert summary["patterns"]["min_count"] == release.min_count
    assert summary["trees"]["depth"] == 3
    sections = {key: section for key, section in release.summary.items() if isinstance(section, dict)}
    for key, section in sections.items():
        assert section.keys() <= summary[key].keys(), key
    released = release.summary["provenance"]
    current = summary["provenance"]
    assert released["data_versions"].keys() <= current["data_versions"].keys()
    for key, section in released["settings"].items():
        assert not isinstance(section, dict) or section.keys() <= current["settings"][key].keys(), key
    assert {check["check"] for check in release.summary["checks"]} <= run.checks.keys()
    for path in release.results.glob("*.parquet"):
        assert set(pd.read_parquet(path)) <= set(run.table(path.stem)), path.stem
