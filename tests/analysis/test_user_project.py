"""The manual's asset and workspace, in a project that has its own `assets` package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "library.md").read_text("utf-8")


@pytest.fixture
def run_dagster(tmp_path):
    project, installation = tmp_path / "project", tmp_path / "installation"
    for directory in (project / "assets", installation, tmp_path / "dagster"):
        directory.mkdir(parents=True)
    (project / "assets" / "__init__.py").write_text(
        re.findall(r"```python\n(import dagster.*?)```", MANUAL, re.DOTALL)[0]
    )
    workspace = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[0]
    workspace = workspace.replace("/opt/sievework/.venv/bin/python", sys.executable)
    (project / "workspace.yaml").write_text(workspace.replace("/opt/sievework", str(installation)))
    (tmp_path / "dagster" / "dagster.yaml").write_text("telemetry: {enabled: false}")
    environment = os.environ | {"SIEVEWORK_HOME": str(tmp_path / "home"), "DAGSTER_HOME": str(tmp_path / "dagster")}

    def run(*arguments):
        command = [Path(sys.executable).with_name(arguments[0]), *arguments[1:]]
        result = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.mark.system
def test_analyze_runs_inside_an_asset_of_the_user(run_dagster):
    script = """
import dagster, assets
result = dagster.materialize([assets.customers, assets.churn_findings])
print(result.output_for_node("churn_findings").sentence.tolist())
"""
    assert "plan = " in run_dagster("python", "-c", script)


@pytest.mark.system
def test_sievework_loads_as_a_second_code_location(run_dagster):
    query = "{ assetNodes { assetKey { path } repository { location { name } } } }"
    reply = run_dagster("dagster-graphql", "--workspace", "workspace.yaml", "--text", query)
    assert all(name in reply for name in ("churn_findings", "my_project", "significant_patterns", "sievework"))
