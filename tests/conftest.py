import gc
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from tests.support.cli import invoke_cli


@pytest.fixture(scope="session")
def data():
    """The directory of public test files."""
    directory = Path(os.environ.get("SIEVEWORK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
    if not directory.is_dir():
        pytest.skip("SIEVEWORK_TEST_DATA does not name the directory of public data sets")
    return directory


@pytest.fixture(scope="session")
def spark():
    from sievework.execution.session import start_session

    return start_session("local[2]", small=True)


@pytest.fixture(scope="session")
def run_pipeline(spark, tmp_path_factory):
    """`sievework run` on the shared Spark session, in a new home unless one is given."""

    def run(source, *options, home=None):
        return invoke_cli(home or tmp_path_factory.mktemp("home"), "run", source, *options)

    return run


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@event.listens_for(Engine, "connect")
def disable_sqlite_sync(connection, _):
    """Dagster opens a connection for each event, and syncs to disk several times for each."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


def fail_skip_in_ci(report):
    """In CI nothing that a test needs may be missing."""
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report


def pytest_collection_finish():
    gc.freeze()  # full collections would traverse the modules of Dagster, Spark and numba again and again


def pytest_configure():
    # The tests choose their own deployment, and must never reach UCI itself.
    for name in ("HOME", "STORAGE", "SPARK_MASTER", "SPARK_CONF", "REDIS_URL"):
        os.environ.pop(f"SIEVEWORK_{name}", None)
    os.environ["SIEVEWORK_UCI_URL"] = "http://127.0.0.1:0"
    # pytest's and Spark's workers occupy every core, and native threads would spin while they wait for one.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
