"""Warm library calls beside the same calls of release 24643c5."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.support.harness import DATA, MISSING, Table

# It runs under both versions, so it uses only their public calls.
_SCRIPT = """
import json, sys, timeit, pandas, sievework
directory, findings_stage = sys.argv[1:]
adult = pandas.read_csv(f"{directory}/uci/adult/adult.data", header=None, skipinitialspace=True).add_prefix("x")
ames, flights = (pandas.read_csv(f"{directory}/field/{name}.csv.gz") for name in ("ames", "flights"))
seconds = {}
def measure(name, call, repeats=3):
    seconds[name] = min(timeit.repeat(call, "import gc; gc.enable()", number=1, repeat=repeats))
for name, frame, label in (("adult", adult, "x14"), ("ames", ames, "Sale_Price"), ("flights", flights, "late")):
    measure(f"`analyze`, {name}", lambda: sievework.analyze(frame, label), 2)
    measure(f"findings, {name}", lambda: sievework.analyze(frame, label, [findings_stage]), 1)
labels = adult.pop("x14")
for function in ("find_significant", "measure_complexity", "compare_criteria", "learn_network"):
    measure(f"`{function}`, adult", lambda: getattr(sievework, function)(adult, labels))
for function in ("mine_patterns", "mine_rules"):
    measure(f"`{function}`, adult", lambda: getattr(sievework, function)(adult).table)
print(json.dumps(seconds))
"""


def time_calls(checkout: Path | str, findings_stage: str) -> dict[str, float]:
    command = [sys.executable, "-P", "-c", _SCRIPT, str(DATA), findings_stage]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def bench_against_release() -> Table:
    """Warm library calls beside release 24643c5

    Each call has a pandas frame and default settings; its time is the least of up to three. "findings" is the stage
    `findings`, and for the release the stage `significance`. The release analyses 85 of the 327,346 flights, one for
    each time block; this version analyses them all. On a shared machine a ratio varies by up to two times between runs.
    """
    current = time_calls(Path(__file__).parents[1], "findings")
    if not (release := os.environ.get("SIEVEWORK_RELEASE")):
        return Table([{"call": call, "s": seconds, "ratio": MISSING} for call, seconds in current.items()])
    earlier = time_calls(release, "significance")
    return Table(
        [
            {"call": call, "s": seconds, "24643c5 s": earlier[call], "ratio": seconds / earlier[call]}
            for call, seconds in current.items()
        ]
    )
