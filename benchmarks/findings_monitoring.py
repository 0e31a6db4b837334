"""False and true alarms of monitoring."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.support.harness import Table
from sievework.execution.executor import Executor
from sievework.findings.evaluation.evaluate import evaluate_rows
from sievework.findings.evaluation.sources import LabeledRows
from sievework.frames.raw_rows import read_data
from tests.findings.churn import compute_plan, generate_customers

RUN_COUNT = 200
ROW_COUNT = 2000
DESIGNS: dict[str, dict[str, Any]] = {
    "Two effects": {"effect": 1.5, "second_effect": 0.8},
    "A barely detectable effect": {"effect": 0.6},
    "Skewed numeric target": {"effect": 0.8, "is_numeric": True},
    "Stores of about 15 rows": {"effect": 1.5, "group_size": 15},
}


def run_design(seed: int, design: dict[str, Any]) -> dict[str, bool]:
    """Whether there is a finding, and whether one is gone on each kind of new rows."""
    rng = np.random.default_rng(seed)
    earlier = read_data(generate_customers(rng, ROW_COUNT, **design), "churn", Executor())
    plan = compute_plan(earlier, {"dependence.group_column": "store_id"} if "group_size" in design else {})

    def is_gone(row_count: int, **changes: float) -> bool:
        raw_dataset = read_data(generate_customers(rng, row_count, **design | changes), "churn", Executor())
        return any(row["status"] == "gone" for row in evaluate_rows(LabeledRows.from_raw(raw_dataset, plan), plan).rows)

    return {
        "Has a finding": bool(plan.findings),
        "Unchanged, 100": is_gone(100),
        "Unchanged, 2,000": is_gone(2000),
        "Unchanged, 10,000": is_gone(10_000),
        "Base rate moved, 2,000": is_gone(2000, offset=1.0 if seed % 2 else -1.0),
        "Removed, 500": is_gone(500, effect=0),
        "Removed, 2,000": is_gone(2000, effect=0),
    }


def bench_monitoring() -> Table:
    """Alarms of monitoring.

    The share of 200 seeded runs in which a finding of 2,000 rows is `gone` on the stated number of new rows. The
    planted segment is a quarter of the rows. Its effect is a log odds ratio of 1.5 on a rate of 15% (0.6 where barely
    detectable), or a shift of a lognormal target by 0.6 standard deviations. Of two effects, only that one is removed.
    A moved base rate is one unit up or down on the effect's scale. Stores differ in size, and their rows share a
    contract and a random effect.
    """
    rows = []
    for name, design in DESIGNS.items():
        runs = pd.DataFrame(run_design(seed, design) for seed in range(RUN_COUNT))
        rows.append({"Design": name} | {column: f"{share:.1%}" for column, share in runs.mean().items()})
    return Table(rows)
