"""The command line, called in the test process."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from sievework.step_result import CheckResult


@dataclass
class Run:
    """What one `sievework run` printed and left behind."""

    status: int
    output: str
    directory: Path | None

    @property
    def summary(self):
        assert self.directory, self.output
        return json.loads((self.directory / "summary.json").read_text())

    @property
    def checks(self):
        return {check["check"]: CheckResult(check["passed"], check["description"]) for check in self.summary["checks"]}

    def table(self, key):
        assert self.directory, self.output
        return pd.read_parquet(self.directory / f"{key}.parquet")


def invoke_cli(home, *arguments):
    """Call the command line in this process."""
    from pipelines.cli.main import main

    result = CliRunner().invoke(main, [*map(str, arguments), "--home", str(home), "--verbose"], catch_exceptions=False)
    match = re.search(r"^Results: (.+)$", result.output, re.MULTILINE)
    return Run(result.exit_code, result.output, Path(match[1]) if match else None)


def get_computed_assets(run):
    return {line.split(":")[0].strip() for line in run.output.splitlines() if ": done in " in line}
