"""Error rates and power of the corrections, on random labels and on labels with planted patterns."""

import math
import statistics
from functools import partial

import pandas as pd

from benchmarks.support.harness import DATA, Table
from tests.significance.trials import run_confounded_trial, run_noise_trials, run_planted_trial

ALPHA = 0.05


def bench_noise(labelings: int = 1000) -> Table:
    """Labels that are noise.

    The share of random labelings with any discovery at α = 0.05. Each shuffles the true labels and has its own seed;
    the other settings are the defaults.
    """
    nursery = pd.read_csv(DATA / "uci/nursery/nursery.data", header=None).sample(2000, random_state=0)
    cases = {
        "tictactoe (dense)": (*_read_data("tictactoe/tictactoe.derived", None), 10),
        "bms-web1, first 10,000 (sparse)": (*_read_data("bms-web1/bms-web1_new", 10_000), 12),
        "nursery, 2,000 (multi-class)": ([list(enumerate(row[:-1])) for row in nursery.to_numpy()], nursery[8], 40),
    }
    rows = []
    for name, (baskets, labels, min_count) in cases.items():
        runs = run_noise_trials(baskets, labels, labelings, min_count=min_count)
        error_rates = {
            method: statistics.fmean(run["by_method"][method] > 0 for run in runs) for method in runs[0]["by_method"]
        }
        rows.append({"data": name, "labelings": labelings, "tested": runs[0]["tested"], **error_rates})
    error = math.sqrt(ALPHA * (1 - ALPHA) / labelings)
    return Table(rows, f"A method that is exactly at 0.05 is seen under {ALPHA + 2 * error:.3f} in 39 tables of 40.")


def bench_confounded(run_count: int = 300) -> Table:
    """Items tied to the label only through an adjusted column.

    The rates of eight items and of the class rise with the stratum, and they are independent within it. The table
    gives the share of seeded runs with any discovery at α = 0.05: by `yb` unadjusted, and by each method adjusted.
    """
    rows = []
    for row_count, stratum_count, prevalence in ((150, 3, 0.5), (2000, 100, 0.5), (20_000, 4, 0.01)):
        run_trial = partial(
            run_confounded_trial, row_count=row_count, stratum_count=stratum_count, prevalence=prevalence
        )
        runs = pd.DataFrame([run_trial(seed) for seed in range(run_count)])
        unadjusted = statistics.fmean(run_trial(seed, is_adjusted=False)["yb"] > 0 for seed in range(run_count // 10))
        case = {"rows": row_count, "strata": stratum_count, "prevalence": prevalence, "runs": run_count}
        rows.append(case | {"unadjusted": unadjusted} | (runs > 0).mean().to_dict())
    limit = ALPHA + 2 * math.sqrt(ALPHA * (1 - ALPHA) / run_count)
    return Table(
        rows, f"Unadjusted rates are from {run_count // 10} runs. Up to {limit:.3f} is within sampling error of α."
    )


def bench_planted(repeats: int = 100) -> Table:
    """Planted patterns.

    Each data set has 5,000 rows and 24 independent items. Three patterns raise the class's rate from 20% to the rate
    shown. A discovery is false if it shares no item with them. Power is the mean number of true discoveries.
    """
    rows = []
    for rate in (0.3, 0.4, 0.5, 0.6):
        for method in ("yb", "dpfdr", "bh", "by"):
            runs = pd.DataFrame([run_planted_trial(seed, rate, method) for seed in range(repeats)])
            rows.append({"planted rate": rate, "method": method, **runs.mean().to_dict()})
    return Table(rows)


def _read_data(stem: str, row_count: int | None) -> tuple[list[list[int]], list[str]]:
    baskets, labels = (
        (DATA / "transactions" / f"{stem}.{kind}").read_text().splitlines() for kind in ("dat", "labels")
    )
    return [list(map(int, line.split())) for line in baskets[:row_count]], labels[:row_count]
