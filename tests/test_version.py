import re
from pathlib import Path

from click.testing import CliRunner

import sievework
from pipelines.cli.main import main
from sievework.report.summary import get_software_versions


def test_the_command_line_the_results_and_the_changelog_have_the_package_version():
    assert CliRunner().invoke(main, ["--version"]).output == f"sievework, version {sievework.__version__}\n"
    assert get_software_versions()["sievework"] == sievework.__version__
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text("utf-8")
    assert re.findall(r"^## (\d\S+)", changelog, re.MULTILINE)[0] == sievework.__version__
