"""PyBNesian's hill climbing. It has no build for Python 3.14, so it runs in the interpreter PYBNESIAN_PYTHON."""

import json
import os
import subprocess

import pandas as pd

from benchmarks.support.harness import create_temporary_directory

_SCRIPT = """
import json, sys, time, pandas, pybnesian
frame = pandas.read_feather(sys.argv[1])
for rows in (frame[:500], frame):  # the first call is a warm-up
    start = time.perf_counter()
    network = pybnesian.hc(rows, bn_type=pybnesian.DiscreteBNType(), score="bic", operators=["arcs"])
print(json.dumps([time.perf_counter() - start, network.arcs()]))
"""


def climb_with_pybnesian(frame: pd.DataFrame) -> tuple[float, list[list[str]] | None]:
    """The seconds of the search alone, and its arcs, which are None if the peer is not installed."""
    if not (python := os.environ.get("PYBNESIAN_PYTHON")):
        return 0, None
    with create_temporary_directory() as directory:
        frame.to_feather(path := directory / "sample.feather")
        seconds, arcs = json.loads(subprocess.check_output([python, "-I", "-c", _SCRIPT, path]))
    return seconds, arcs
