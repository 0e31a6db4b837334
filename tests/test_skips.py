"""A missing program or data set skips a test, except in CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SKIPPING_MODULES = {
    "test_in_call.py": "import pytest\ndef test_skip(): pytest.skip('absent program')",
    "test_in_collection.py": "import pytest\npytest.skip('absent program', allow_module_level=True)",
    "test_in_fixture.py": "def test_skip(data): pass",
}


@pytest.mark.parametrize(("ci", "status", "expected"), [("", 0, "3 skipped"), ("true", 1, "1 failed, 2 errors")])
def test_a_skip_fails_only_in_ci(tmp_path, ci, status, expected):
    for name, source in SKIPPING_MODULES.items():
        (tmp_path / name).write_text(source)
    variables = {"CI": ci, "SIEVEWORK_TEST_DATA": "absent", "PYTHONPATH": str(Path(__file__).parents[1])}
    variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "--continue-on-collection-errors"]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
    assert run.returncode == status, run.stdout
    assert expected in run.stdout
