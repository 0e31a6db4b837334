"""Speed and agreement against Fast-YB, the C program of Pellizzoni and Borgwardt (ICDM 2023).

FASTYB is the path of that program. FASTYB_PASS is the path of one that makes a single pass of it at a given count:
`FASTYB_PASS DATA.dat DATA.labels MIN_COUNT PERMUTATIONS`.
"""

import os
import subprocess
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.support.harness import (
    DATA,
    MISSING,
    Table,
    compute_geometric_mean,
    create_temporary_directory,
    pin_to_one_core,
    run_isolated,
    time_call,
)
from benchmarks.support.processes import measure_fresh_run
from sievework import find_significant

MIN_COUNTS = {
    "mushroom": 82,
    "a9a": 326,
    "ijcnn1": 918,
    "cod-rna": 272,
    "bms-web2_new": 16,
    "T10I4D100K_new": 20,
    "breast-cancer": 15,
}
PUBLISHED_FDR = {
    "a9a": 0.0499,
    "bms-web2_new": 0.0496,
    "breast-cancer": 0.0421,
    "cod-rna": 0.0497,
    "ijcnn1": 0.0497,
    "T10I4D100K_new": 0.0491,
}


def get_data_paths(name: str) -> list[Path]:
    return [DATA / "transactions" / name.removesuffix("_new") / f"{name}.{suffix}" for suffix in ("dat", "labels")]


def bench_one_pass() -> Table:
    """One pass at a given minimum count.

    All closed patterns and 1,000 permutations on one core, from the files to the thresholds of all eight methods: the
    best of three calls, with kernels compiled. "With table" adds what Fast-YB's pass does not do: listing the
    discoveries with their effect sizes, shortest descriptions and `redundant` marks. Peak memory includes that. The
    command below the table uses all cores, and its time includes starting Spark and Dagster, cleaning and the checks.
    """
    options = ("--only", "significance", "--set", "patterns.min_count=918", "--set", "patterns.tolerance=0")
    command = measure_fresh_run(get_data_paths("ijcnn1")[0], *options)[0].seconds
    rows = {name: _measure_one_pass(name) for name in MIN_COUNTS}
    peer = rows["ijcnn1"]["Fast-YB (s)"]
    return Table(
        list(rows.values()),
        f"Geometric mean of the speed-ups: {compute_geometric_mean(row['speed-up'] for row in rows.values())}. "
        f"`sievework run --only significance` on ijcnn1 takes {command:.1f} s"
        + ("." if peer == MISSING else f", {peer / command:.1f} times faster than Fast-YB's pass."),
    )


def bench_testable() -> Table:
    """Down to testability.

    `min_count="testable"` against Fast-YB's whole run, with `yb` at 0.05 and 1,000 permutations, on one core. Both use
    the same grid of thresholds. "Same count at" is the highest of them at which we count exactly Fast-YB's discoveries:
    where it is not our threshold, the two stop at different steps, as
    [the method](../methods/significance.md) explains.
    """
    rows = []
    for name in ("mushroom", "cod-rna", "bms-web2_new", "T10I4D100K_new"):
        (seconds, _, summary, null), megabytes = run_isolated(_time_library_call, name, "testable")
        row = {"data": name, "ours (s)": seconds, "peak MB": megabytes, "Fast-YB (s)": MISSING, "speed-up": None}
        row |= {key: summary[key] for key in ("min_count", "tested", "threshold", "estimated_fdr", "discoveries")}
        if peer := _run_peer("FASTYB", "-K", 1000, *get_data_paths(name), 0.05):
            _, discovery_count, fdr, _, test_count, *_ = map(float, peer[1].strip().splitlines()[-1].split(","))
            row |= {"Fast-YB (s)": peer[0], "speed-up": peer[0] / seconds, "its discoveries": int(discovery_count)}
            row |= {
                "its FDR": fdr,
                "its tested": int(test_count),
                "difference": f"{summary['discoveries'] / discovery_count - 1:.1%}",
            }
            row["same count at"] = max(null.threshold[null.observed == discovery_count], default="none")
        rows.append(row)
    return Table(rows, f"Geometric mean of the speed-ups: {compute_geometric_mean(row['speed-up'] for row in rows)}.")


def bench_dpfdr_paper() -> Table:
    """The data sets of the DPFDR paper.

    Our estimate of the false discovery rate at the threshold chosen for α = 0.05, among representative patterns,
    beside the figure of Liu, Wang, Chu and Zhao (2025). They give no minimum count, and their breast-cancer has 12,773
    rows where this one has 7,325. Our thresholds are 10% apart, so an estimate may fall that far short of α.
    """
    rows = []
    for name, published in PUBLISHED_FDR.items():
        result = find_significant(*get_data_paths(name), min_count=MIN_COUNTS[name], family="representative")
        summary, methods = result.summary, result.corrections
        row = {"data": name, "min count": summary["min_count"], "tested": summary["tested"], "published FDR": published}
        for method in methods[methods.method.isin(["dpfdr", "yb"])].itertuples():
            row |= {
                f"{method.method} FDR": method.estimated_fdr,
                f"{method.method} discoveries": int(method.discoveries),
            }
        rows.append(row)
    return Table(rows)


def _measure_one_pass(name: str) -> dict[str, Any]:
    (seconds, table_seconds, summary, _), megabytes = run_isolated(_time_library_call, name, MIN_COUNTS[name])
    peer = _run_peer("FASTYB_PASS", *get_data_paths(name), MIN_COUNTS[name], 1000)
    return {
        "data": name,
        "min count": MIN_COUNTS[name],
        "tested": summary["tested"],
        "Fast-YB (s)": peer[0] if peer else MISSING,
        "ours (s)": seconds,
        "speed-up": peer[0] / seconds if peer else None,
        "with table (s)": seconds + table_seconds,
        "peak MB": megabytes,
    }


def _time_library_call(name: str, min_count: int | str) -> tuple[float, float | None, dict[str, Any], pd.DataFrame]:
    pin_to_one_core()
    find_significant(*get_data_paths("mushroom"), min_count=2000).table  # noqa: B018 (loads the kernels)
    seconds, result = time_call(
        lambda: find_significant(*get_data_paths(name), min_count=min_count, tolerance=0), repeats=3
    )
    table_seconds = None if min_count == "testable" else time_call(lambda: result.table)[0]
    return seconds, table_seconds, result.summary, result.null


def _run_peer(variable: str, *arguments: Any) -> tuple[float, str] | None:
    """Its wall time and output, or None if it is not installed."""
    pin_to_one_core()
    if not os.environ.get(variable):
        return None
    command = [os.environ[variable], *map(str, arguments)]
    with create_temporary_directory() as directory:
        return time_call(
            lambda: subprocess.run(command, capture_output=True, text=True, check=True, cwd=directory).stdout
        )
