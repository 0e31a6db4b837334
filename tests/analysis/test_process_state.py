"""The library leaves the process as it found it, also when several threads call it."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pyarrow as pa
import pytest

from sievework.cleaning.checks.gx_adapter import build_expectation, import_great_expectations, run_expectations
from sievework.utils.plotting import create_chart

# The libraries that add warning filters of their own on import are imported first.
SCRIPT = """
import logging, os, warnings
import numba, pandas, pyarrow, scipy.stats, sklearn.ensemble
def get_state():
    return list(warnings.filters), warnings.showwarning, list(logging.root.handlers), dict(os.environ)
before = get_state()
import sievework
sievework.analyze({"x": [1, 2, 3, 4] * 10, "y": ["a", "b"] * 20}, "y", ["clean"])
assert get_state() == before
warnings.warn("first warning")
logging.captureWarnings(True)
assert warnings.showwarning is not before[1], "the caller can no longer capture warnings"
"""


@pytest.mark.system
def test_analyze_leaves_warnings_logging_and_the_environment_unchanged():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "UserWarning: first warning" in run.stderr


def test_checks_keep_the_callers_great_expectations_context():
    gx = import_great_expectations()
    from great_expectations.data_context import project_manager
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(store_backend_defaults=base.InMemoryStoreBackendDefaults(), analytics_enabled=False)
    context = gx.get_context(config, mode="ephemeral")
    run_expectations(pa.table({"x": [1]}), [build_expectation("column_to_exist", column="x")])
    assert project_manager.get_current_project() is context


def draw_chart(on_start=lambda: None):
    with create_chart() as chart:
        on_start()
        chart.figure.subplots().set_title("$1 and $2")
    return chart.svg


def test_concurrent_charts_are_equal_and_restore_the_rc_params():
    expected = draw_chart()
    before = dict(dict.items(matplotlib.rcParams))
    started = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(draw_chart, lambda: (started.set(), time.sleep(0.1)))
        started.wait()
        assert draw_chart(first.result) == expected  # it starts during the first chart, and ends after it
    assert first.result() == expected
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_the_callers_style_does_not_change_a_chart():
    expected = draw_chart()
    with matplotlib.rc_context({"axes.facecolor": "black"}):
        assert draw_chart() == expected
        assert matplotlib.rcParams["axes.facecolor"] == "black"
