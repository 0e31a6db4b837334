"""What every benchmark shares: timing, isolation, and the tables that go into the docs.

A benchmark is a function of no arguments, named `bench_*`, that returns a `Table`. The first paragraph of its
docstring is the table's title and the rest is its method. Each runs in a process of its own.
"""

import importlib
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

DATA = Path(os.environ.get("SIEVEWORK_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
MISSING = "peer missing"


@dataclass(frozen=True)
class Table:
    rows: list[dict[str, Any]]  # column → value; floats are shown to three significant digits
    conclusion: str = ""  # computed from the rows, such as their geometric mean


def import_peer(module: str) -> ModuleType | None:
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def time_call(function: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least wall time of `repeats` calls, and the last call's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def run_isolated(function: Callable[..., Any], *arguments: Any) -> tuple[Any, int]:
    """Call a module-level function in a new process. Returns its result and that process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call_with_peak_memory, function, *arguments).result()


def _call_with_peak_memory(function: Callable[..., Any], *arguments: Any) -> tuple[Any, int]:
    return function(*arguments), get_peak_megabytes(os.getpid())


def get_peak_megabytes(process: int) -> int:
    # Not ru_maxrss, which a new process inherits from its parent.
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]
    return round(int(kilobytes) / 1024)


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


def pin_to_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def compute_geometric_mean(ratios: Iterable[Any]) -> float | str:
    measured = [ratio for ratio in ratios if isinstance(ratio, float)]
    return round(statistics.geometric_mean(measured), 1) if measured else MISSING
