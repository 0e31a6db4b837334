"""Error rates and power on dependent rows, and the sampling units of public data sets."""

import csv
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.support.harness import DATA, Table
from sievework.cleaning.steps import clean_raw_dataset
from sievework.execution.executor import Executor
from sievework.frames.raw_rows import read_data
from sievework.settings import Settings
from tests.dependence.trials import EFFECT_CASES, FEW_GROUP_CASES, NOISE_CASES, TREATMENT_CASES, run_trial

LONG_FORMAT_FILES = "transactions/bakery/BreadBasket_DMS.csv", "transactions/groceries/Groceries_dataset.csv"
INDEPENDENT_ROWS = {"dependence.group_column": "none", "dependence.time_column": "none"}
TREATMENT_EFFECT = 0.7
FIRST_SEED = 1000  # the methods were developed on lower seeds


def bench_noise_labels(run_count: int = 200, comparison_count: int = 5) -> Table:
    """Noise labels on dependent rows.

    The runs, of 200 seeded ones with default settings, that have a leading finding or a significant pattern. A true
    rate of 5% gives 10, and up to 16 by chance. The label is as dependent as the features, and unrelated to them. The
    last column is of 5 runs with a class label and both `dependence` settings at `none`.
    """
    rows = []
    for name, generate in NOISE_CASES.items():
        row = _count_false_runs(name, generate, run_count)
        naive_trials = (run_trial(generate, seed, INDEPENDENT_ROWS) for seed in range(comparison_count))
        rows.append(row | {"as independent: pattern": sum(trial.has_discovery for trial in naive_trials)})
    return Table(rows)


def bench_few_groups(run_count: int = 200) -> Table:
    """Noise labels in 2 to 5 groups.

    The runs, of 200 seeded ones with `dependence.group_column` set, that have a leading finding or a significant
    pattern. Each group has a level of its own in the label and the features, and its own effect of a treatment.
    """
    settings = {"dependence.group_column": "patient_id"}
    return Table([_count_false_runs(*case, run_count, settings) for case in FEW_GROUP_CASES.items()])


def _count_false_runs(
    name: str, generate: Callable[..., Any], run_count: int, settings: dict[str, str] | None = None
) -> dict[str, Any]:
    row: dict[str, Any] = {"rows": name}
    for label_type, options in (("class", {}), ("number", {"prevalence": None})):
        trials = [run_trial(generate, seed, settings, **options) for seed in range(FIRST_SEED, FIRST_SEED + run_count)]
        row.setdefault("median units", round(statistics.median(trial.unit_count for trial in trials)))
        row[f"{label_type}: finding"] = sum(trial.has_headline for trial in trials)
        row[f"{label_type}: pattern"] = sum(trial.has_discovery for trial in trials)
    return row


def bench_real_effects(run_count: int = 50) -> Table:
    """Real effects on dependent rows.

    The share of 50 seeded runs with a leading finding or a significant pattern. A treatment of random rows shifts the
    label's latent score by 0.7. The other effects are in tests/dependence/trials.py.
    """
    treatments = {
        f"treatment, {name}": partial(generate, effect=TREATMENT_EFFECT) for name, generate in TREATMENT_CASES.items()
    }
    rows: list[dict[str, Any]] = []
    for name, generate in (treatments | EFFECT_CASES).items():
        trials = [run_trial(generate, seed) for seed in range(run_count)]
        rows.append(
            {
                "effect": name,
                "finding": statistics.fmean(trial.has_headline for trial in trials),
                "pattern": statistics.fmean(trial.has_discovery for trial in trials),
            }
        )
    power = statistics.fmean(row["finding"] for row in rows[: len(treatments)])
    return Table(rows, f"The findings' mean power over the treatments is {power:.0%}.")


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
            units = dataset.schema.design.unit_count
            rows.append({"file": path, "rows": dataset.schema.row_count, "units": units, "cause": cause or "warning"})
    return Table(rows, f"The other {file_count - len(rows)} of {file_count} files keep the row as their unit.")
