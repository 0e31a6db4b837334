"""Generated customers in whom one segment has a planted effect, for the tests and benchmarks of monitoring."""

import numpy as np
import pandas as pd
from scipy.special import expit

from sievework.execution.executor import Executor
from sievework.findings.declarations import leading_findings
from sievework.settings import Settings
from sievework.step_runner import StepRunner


def generate_customers(rng, row_count, effect=1.5, offset=0.0, is_numeric=False, group_size=0, second_effect=0.0):
    """Monthly contracts under 24 months old have the log odds ratio `effect`, or that shift of a skewed target.

    `offset` moves the base rate. With `group_size`, stores of about that size share a contract and a random effect.
    """
    stores = np.arange(row_count)
    if group_size:
        weights = rng.lognormal(0, 0.7, max(row_count // group_size, 1))
        stores = rng.choice(len(weights), row_count, p=weights / weights.sum())
    frame = pd.DataFrame(
        {
            "contract": rng.choice(["monthly", "yearly"], row_count)[stores],
            "tenure": rng.integers(0, 48, row_count),
            "region": rng.choice(["north", "south", "east", "west"], row_count),
            "charge": rng.normal(60, 15, row_count).round(2),
        }
    )
    score = offset + effect * is_planted(frame) + second_effect * (frame["region"] == "north")
    if group_size:
        frame["store_id"] = [f"s{store}" for store in stores + rng.integers(10**9)]
        score += rng.normal(0, 0.7, row_count)[stores]
    if is_numeric:
        return frame.assign(churn=(score + rng.lognormal(0, 0.8, row_count)).round(3))
    return frame.assign(churn=np.where(rng.random(row_count) < expit(score - 1.7), "yes", "no"))


def is_planted(frame):
    return (frame["contract"] == "monthly") & (frame["tenure"] < 24)


def compute_plan(raw_dataset, settings):
    """The evaluation plan of the findings, without the checks and charts that `analyze` adds."""
    runner = StepRunner(Settings.from_dotted_keys(settings), Executor(), raw_dataset=raw_dataset)
    return runner.compute(leading_findings).evaluation_plan
