"""False and true alarms of monitoring."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.support.harness import Table
from sievework.execution.executor import Executor
from sievework.findings.monitoring.changes import MonitoredRun, monitor_findings
from sievework.frames.raw_rows import read_data
from tests.findings.churn import compute_plan, generate_customers

RUN_COUNT = 200
ROW_COUNT = 3000
DESIGNS: dict[str, dict[str, Any]] = {
    "One effect": {"effect": 1.5},
    "Two effects": {"effect": 1.5, "second_effect": 0.8},
    "A barely detectable effect": {"effect": 0.5},
    "Skewed numeric target": {"effect": 0.8, "is_numeric": True},
    "Stores of about 15 rows": {"effect": 1.5, "group_size": 15},
    "Stores, numeric target": {"effect": 1.5, "group_size": 15, "is_numeric": True},
}


def run_design(seed: int, design: dict[str, Any], history_file: Path) -> dict[str, bool]:
    """Whether there is a finding, and whether each change of the source raises the alarm."""
    rng = np.random.default_rng(seed)
    earlier = generate_customers(rng, ROW_COUNT, **design)
    raw_dataset = read_data(earlier, "churn", Executor())
    plan = compute_plan(raw_dataset, {"dependence.group_column": "store_id"} if "group_size" in design else {})
    history = monitor_findings(raw_dataset, plan, MonitoredRun(history_file.with_name("none"), "1", "1")).history
    assert history
    history.write(history_file)

    def is_alarmed(row_count: int, **changes: float) -> bool:
        frame = pd.concat([earlier, generate_customers(rng, row_count, **design | changes)], ignore_index=True)
        result = monitor_findings(read_data(frame, "churn", Executor()), plan, MonitoredRun(history_file, "2", "2"))
        return not result.check_findings()["no_finding_is_gone"].passed

    return {
        "Has a finding": bool(plan.findings),
        "Unchanged, 100": is_alarmed(100),
        "Unchanged, 1,500": is_alarmed(1500),
        "Unchanged, 10,000": is_alarmed(10_000),
        "Base rate moved, 1,500": is_alarmed(1500, offset=1.0 if seed % 2 else -1.0),
        "Removed, 500": is_alarmed(500, effect=0),
        "Removed, 1,500": is_alarmed(1500, effect=0),
    }


def bench_monitoring() -> Table:
    """Alarms of monitoring.

    The share of 200 seeded runs in which the check `no_finding_is_gone` fails, after the stated number of rows is
    appended to 3,000. The planted segment is a quarter of the rows. Its effect is a log odds ratio of 1.5 on a rate of
    15% (0.5 where barely detectable), or a shift of a lognormal target by about 0.6 or 1 standard deviation. A moved
    base rate is one unit up or down on that scale. Stores differ in size, and share a contract and a random effect.
    """
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for name, design in DESIGNS.items():
            runs = pd.DataFrame(run_design(seed, design, Path(directory, "history")) for seed in range(RUN_COUNT))
            rows.append({"Design": name} | {column: f"{share:.1%}" for column, share in runs.mean().items()})
    return Table(rows)
