"""The wall time and memory of whole commands."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.support.harness import create_temporary_directory
from sievework.execution.java import get_java_home

BARE_SPARK = "import sys, pyspark.sql as s; s.SparkSession.builder.getOrCreate().read.csv(sys.argv[1]).count()"


class Usage(NamedTuple):
    seconds: float
    python_mb: int  # the driver's Python process
    jvm_mb: int
    worker_mb: int  # the largest Python worker


def measure_command(*arguments: Any, status: int = 0, program: str = "sievework", **variables: str) -> Usage:
    """Run `program`, installed or at an absolute path, and sample its processes' memory five times a second."""
    command = [Path(sys.executable).parent / program, *map(str, arguments)]
    peaks = dict.fromkeys(("python", "jvm", "worker"), 0)
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=output, stderr=output, env=os.environ | variables)
        while True:
            try:
                process.wait(0.2)
                break
            except psutil.TimeoutExpired:
                _sample_memory(process, peaks)
        seconds = time.perf_counter() - started
        output.seek(0)
        if process.returncode != status:
            raise RuntimeError(output.read())
    return Usage(seconds, *(peak // 2**20 for peak in peaks.values()))


def _sample_memory(driver: psutil.Process, peaks: dict[str, int]) -> None:
    try:
        for process in [driver, *driver.children(recursive=True)]:
            kind = "python" if process is driver else "jvm" if process.name() == "java" else "worker"
            peaks[kind] = max(peaks[kind], process.memory_info().rss)
    except psutil.NoSuchProcess:
        pass


def measure_fresh_run(*arguments: Any, program: str = "sievework") -> tuple[Usage, dict[str, Any]]:
    with create_temporary_directory() as home:
        usage = measure_command("run", *arguments, "--name", "data", "--home", home, program=program)
        return usage, json.loads((home / "results/data/summary.json").read_text())


def get_memory_columns(usage: Usage) -> dict[str, int]:
    return {"driver MB": usage.python_mb, "JVM MB": usage.jvm_mb, "worker MB": usage.worker_mb}


def time_bare_spark(file: Path) -> float:
    """Of a script that starts a local session with Spark's default settings and counts the rows; the faster of two."""
    variables = {"JAVA_HOME": str(get_java_home()), "SPARK_LOCAL_IP": "127.0.0.1"}
    return min(measure_command("-c", BARE_SPARK, file, program="python", **variables).seconds for _ in range(2))
