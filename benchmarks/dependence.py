"""Error rates and power on dependent rows, and the sampling units of public data sets."""

import csv
import statistics

from benchmarks.support.harness import DATA, Table
from sievework.cleaning.steps import clean_raw_dataset
from sievework.execution.executor import Executor
from sievework.frames.raw_rows import read_data
from sievework.settings import Settings
from tests.dependence.trials import EFFECT_CASES, NOISE_CASES, run_trial

LONG_FORMAT_FILES = "transactions/bakery/BreadBasket_DMS.csv", "transactions/groceries/Groceries_dataset.csv"
INDEPENDENT_ROWS = {"dependence.group_column": "none", "dependence.time_column": "none"}


def bench_noise_labels(run_count: int = 100, comparison_count: int = 5) -> Table:
    """Noise labels on dependent rows.

    100 seeded runs of each kind with default settings, so a rate of 5% has a standard error of 2.2 points. The label
    is as dependent as the features, and unrelated to them. Accuracy is the gini tree's, over the first 5 runs; the
    baseline is 50%. The last two columns are those 5 runs with both `dependence` settings at `none`.
    """
    rows = []
    for name, generate in NOISE_CASES.items():
        trials = [run_trial(generate, seed, seed < comparison_count) for seed in range(run_count)]
        naive = [run_trial(generate, seed, True, INDEPENDENT_ROWS) for seed in range(comparison_count)]
        rows.append(
            {
                "rows": name,
                "median units": round(statistics.median(trial.unit_count for trial in trials)),
                "runs with a discovery": sum(trial.has_discovery for trial in trials),
                "runs with a headline": sum(trial.has_headline for trial in trials),
                "runs with a warning": sum(trial.has_warning for trial in trials),
                "accuracy": statistics.mean(trial.accuracy for trial in trials[:comparison_count]),
                "as independent: runs with a discovery": sum(trial.has_discovery for trial in naive),
                "as independent: accuracy": statistics.mean(trial.accuracy for trial in naive),
            }
        )
    return Table(rows)


def bench_real_effects(run_count: int = 20) -> Table:
    """Real effects on dependent rows.

    20 seeded runs of each kind. One feature shifts the score whose median splits the classes; the effect sizes are in
    tests/dependence/trials.py.
    """
    rows = []
    for name, generate in EFFECT_CASES.items():
        trials = [run_trial(generate, seed) for seed in range(run_count)]
        rows.append(
            {
                "effect": name,
                "median units": round(statistics.median(trial.unit_count for trial in trials)),
                "runs with a discovery": sum(trial.has_discovery for trial in trials),
                "runs with a headline": sum(trial.has_headline for trial in trials),
            }
        )
    return Table(rows)


def bench_public_data() -> Table:
    """Sampling units of public data sets.

    Every labelled table and basket file in the manifest, with default settings. Only those are listed whose sampling
    unit is not the row, or that get a warning.
    """
    settings, executor, rows, file_count = Settings(), Executor(), [], 0
    with (DATA / "MANIFEST.tsv").open() as manifest:
        entries = list(csv.reader(manifest, delimiter="\t"))
    for path, row_count, _, label, *_ in entries:
        position = label.partition(" ")[0]
        is_baskets = path.startswith("transactions/") and not path.endswith(".labels") and path not in LONG_FORMAT_FILES
        if not row_count.isdigit() or not (is_baskets or (path.startswith(("uci/", "keel/")) and position.isdigit())):
            continue
        raw = read_data(DATA / path, None if is_baskets else position, executor, None, settings.reading)
        cleaned = clean_raw_dataset(raw, settings.cleaning, executor)
        sampling, dataset = cleaned.plan.sampling, cleaned.dataset
        file_count += 1
        if sampling.unit_fields or sampling.warning:
            cause = "copies" if sampling.has_copies else ", ".join(sampling.key_columns) or sampling.time_column
            units = dataset.independent.schema.row_count
            rows.append({"file": path, "rows": dataset.schema.row_count, "units": units, "cause": cause or "warning"})
    return Table(rows, f"The other {file_count - len(rows)} of {file_count} files keep the row as their unit.")
