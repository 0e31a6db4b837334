"""The first call of a new installation, which compiles the kernels."""

import os
from pathlib import Path

from benchmarks.support.harness import MISSING, Table, create_temporary_directory
from benchmarks.support.processes import measure_command

_ANALYZE_WINE = "import sievework, sklearn.datasets as d; sievework.analyze(d.load_wine(as_frame=True).frame, 'target')"


def time_analyze(checkout: Path | str, cache: Path) -> float:
    variables = {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": str(cache), "XDG_CACHE_HOME": str(cache)}
    return measure_command("-P", "-c", _ANALYZE_WINE, program="python", **variables).seconds


def bench_first_call() -> Table:
    """The first `analyze`, with an empty kernel cache

    Each cell is a new process that imports Sievework and analyses wine (178 rows). The second process finds the cache
    that the first one filled.
    """
    rows = []
    for version, checkout in (("current", Path(__file__).parents[1]), ("24643c5", os.environ.get("SIEVEWORK_RELEASE"))):
        if not checkout:
            return Table(rows, f"Release 24643c5: {MISSING}.")
        with create_temporary_directory() as cache:
            first, second = (time_analyze(checkout, cache) for _ in range(2))
        rows.append({"version": version, "first s": first, "second s": second})
    return Table(rows, f"The first call takes {rows[0]['first s'] / rows[1]['first s']:.2f} of the release's time.")
