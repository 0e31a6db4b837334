"""Overlapping the slow starts of a first run: the JVM's, and Python's imports."""

import gc
import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyspark.sql import SparkSession

from pipelines.deployment import Deployment
from resources.catalog.registry import Catalog, DatasetRequest
from resources.spark_session import is_small_source, start_configured_session
from sievework.environment import get_variable
from sievework.execution.executor import run_tasks

_SLOW_IMPORTS = ("matplotlib.figure", "numba")


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Imports create millions of permanent objects, which the collector would traverse repeatedly."""
    module_count = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > module_count:  # otherwise it would only keep an earlier command's garbage
            gc.freeze()
        gc.enable()


def start_spark_for_new_files(deployment: Deployment, request: DatasetRequest) -> None:
    """Start the JVM while Dagster is imported, if the run is certain to need it: for local files without results."""
    home, config = deployment.home, Catalog(deployment.home).resolve(request)
    is_new = not (home.results / config.name).exists() and all(Path(path).is_file() for path in config.source.locations)

    def start_spark() -> None:
        with suppress(Exception):  # the first step meets the same failure, and reports it
            small = is_small_source(config.source)
            start_configured_session(None, home.spark_log, {}, small=small)

    if is_new and "dagster" not in sys.modules and not get_variable("SPARK_MASTER"):
        threading.Thread(target=start_spark).start()  # not a daemon, so that an early exit still stops the JVM


def preload_workers_and_imports(start_spark: Callable[[], SparkSession]) -> None:
    """Start Spark and its Python workers in the background, and meanwhile import what later steps will."""
    from sievework.cleaning.checks.gx_adapter import import_great_expectations

    def run_first_job() -> None:
        with suppress(Exception):  # the first step meets the same failure, and reports it
            run_tasks(abs, [0], start_spark())  # Spark SQL would cost 4 CPU seconds, and a small run may not use it

    if "great_expectations" not in sys.modules:
        threading.Thread(target=run_first_job, daemon=True).start()
        with pause_garbage_collection():
            import_great_expectations()
            for module in _SLOW_IMPORTS:
                importlib.import_module(module)
