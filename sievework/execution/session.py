"""One quiet Spark session for the process."""

import atexit
import os
import re
import shlex
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from sievework.errors import InputError
from sievework.execution import ignore_pandas_version_warning
from sievework.execution.java import get_java_home

LOCAL = "local[*]"

_SETTINGS = {
    "spark.app.name": "sievework",
    "spark.driver.memory": "2g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.daemon.module": "sievework.execution.daemon",
    "spark.executorEnv.PYTHONSAFEPATH": "1",  # a random.py in the working directory is not the standard library's
    # By default glibc returns each large temporary array to the kernel, and the next one faults its pages in again.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "true",  # users' columns may differ by case alone
    "spark.sql.catalogImplementation": "in-memory",
    # Capturing a call site for each column expression costs several round trips to the JVM.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}
_LOCAL_SETTINGS = {
    "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
    "spark.locality.wait": "0",
    "spark.python.unix.domain.socket.enabled": "true",  # over TCP, each broadcast waits 40 ms for an acknowledgement
    # A stored output is valid only once its manifest is written, so Spark's own two-step commit adds nothing.
    "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "2",
}
# The optimising compiler and the parallel collector cost more than they save in a short run.
_SHORT_RUN_OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=256m"]
# Verifying Spark's own 16,000 classes as they load takes a tenth of a small run.
_NO_VERIFICATION_OPTIONS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]
_LOOPBACK_MASTER = re.compile(r"local.*|spark://(localhost|127\.0\.0\.1):\d+")

_start_lock = threading.Lock()


def start_session(
    master: str | None = None, *, small: bool = False, config: Mapping[str, str] | None = None, log: Path | None = None
) -> SparkSession:
    """Start Spark, or return the session that this process already has.

    `small` tunes the JVM for a run of under a minute or so. Spark's warnings go to `log`, if given.
    """
    with _start_lock:
        if _has_jvm_exited():
            _reset_pyspark_state()
        if running := SparkContext._active_spark_context:
            if master and running.master != master:
                raise InputError(f"Spark already runs on {running.master} in this process, so it cannot use {master}.")
            return SparkSession.builder.getOrCreate()
        return _create_session(master or LOCAL, small, config or {}, log)


def _create_session(master: str, small: bool, config: Mapping[str, str], log: Path | None) -> SparkSession:
    ignore_pandas_version_warning()
    os.environ["JAVA_HOME"] = str(get_java_home())
    if master.startswith("local"):  # use the bundled Spark and this interpreter, whatever else is installed
        os.environ.pop("SPARK_HOME", None)
        os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if _LOOPBACK_MASTER.fullmatch(master):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    options = [f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}"]
    options += [f"-Dsievework.log={log}"] if log else []
    options += _NO_VERIFICATION_OPTIONS
    options += _SHORT_RUN_OPTIONS if small else []
    settings = _SETTINGS | (_LOCAL_SETTINGS if master.startswith("local") else {})
    # Spark puts the default options before a user's `extraJavaOptions`, so both apply.
    settings["spark.driver.defaultJavaOptions"] = shlex.join(options)
    atexit.register(_stop_jvm)
    session = SparkSession.builder.master(master).config(map={**settings, **config}).getOrCreate()
    # PySpark's accumulator server would print a traceback when the JVM exits.
    server: Any = session.sparkContext._accumulatorServer
    server.handle_error = lambda *_: None
    if isinstance(server.server_address, str):  # a socket's file, which PySpark removes only on `stop`
        atexit.register(Path(server.server_address).unlink, missing_ok=True)
    return session


def _stop_jvm() -> None:
    """The JVM exits when its input closes. Waiting for that leaves no orphan process."""
    gateway: Any = SparkContext._gateway
    if process := getattr(gateway, "proc", None):
        gateway._gateway_client.is_connected = False  # or py4j's thread that releases objects logs a connection error
        process.stdin.close()
        process.wait()
        _reset_pyspark_state()  # or MLlib's objects, as they are collected, would call it and print the failure


def _has_jvm_exited() -> bool:
    process = getattr(SparkContext._gateway, "proc", None)
    return process is not None and process.poll() is not None


def _reset_pyspark_state() -> None:
    """PySpark has no public way to start again after its JVM died, as it may when memory runs out."""
    SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
    SparkSession._instantiatedSession = SparkSession._activeSession = None
