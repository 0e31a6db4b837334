"""Runs of the default stages on generated tables, for the calibration test and the benchmark."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sievework.cleaning.steps import build_transactions, clean_raw_dataset
from sievework.execution.executor import Executor
from sievework.findings.search import search_findings
from sievework.frames.raw_rows import read_data
from sievework.settings import Settings
from tests.dependence import generators
from tests.significance.trials import run_stage

# Without `effect` the label is noise. With it, the column `treated` shifts the label's score within units.
TREATMENT_CASES = {
    "60 subjects of 10 rows": generators.generate_treated_subjects,
    "unequal sizes": partial(generators.generate_treated_subjects, is_equal=False),
    "random intercepts": partial(generators.generate_treated_subjects, noise=1),
    "an 8% class": partial(generators.generate_treated_subjects, noise=1, prevalence=0.08),
    "12 subjects of 100 rows": partial(generators.generate_treated_subjects, subject_count=12, size=100, noise=1),
    "random slopes, 30 subjects": partial(
        generators.generate_treated_subjects, subject_count=30, size=20, noise=1, slope_spread=1
    ),
    "600 days, AR(1) 0.8": partial(generators.generate_treated_series, coefficient=0.8),
    "600 days, AR(1) 0.95": generators.generate_treated_series,
    "240 days, AR(1) 0.95": partial(generators.generate_treated_series, day_count=240),
}
NOISE_CASES = {
    **{f"treatment, {name}": generate for name, generate in TREATMENT_CASES.items()},
    "6 subjects of 50 rows": partial(generators.generate_subjects, subject_count=6, size=50),
    "60 subjects of 10 rows": generators.generate_subjects,
    "60 subjects of unequal sizes": partial(generators.generate_subjects, is_equal=False),
    "200 rows, 1 to 5 copies of each": generators.generate_copies,
    "600 days, AR(1) 0.8": partial(generators.generate_series, coefficient=0.8),
    "600 days, AR(1) 0.95": generators.generate_series,
    "600 days, random walks": partial(generators.generate_series, coefficient=1),
    "200 days of 4 rows, AR(1) 0.9": partial(
        generators.generate_series, day_count=200, coefficient=0.9, rows_per_day=4
    ),
    "300 subjects and a shared AR(1) series": generators.generate_panel,
}
FEW_GROUP_CASES = {
    f"{count} subjects of 100 rows, random slopes": partial(
        generators.generate_treated_subjects, subject_count=count, size=100, noise=1, slope_spread=1
    )
    for count in range(2, 6)
}
EFFECT_CASES = {
    "between 100 subjects": partial(generators.generate_subjects, subject_count=100, size=5, between=1.5),
    "within 100 subjects": partial(generators.generate_subjects, subject_count=100, size=5, within=3, spread=1),
    "over 1,000 days, AR(1) 0.8": partial(generators.generate_series, day_count=1000, coefficient=0.8, effect=1.5),
}


class Trial(NamedTuple):
    unit_count: int
    has_discovery: bool
    has_headline: bool


def clean_frame(frame, settings=None, label="y"):
    parsed, executor = Settings.from_dotted_keys(settings or {}), Executor()
    raw = read_data(frame, label, executor, None, parsed.reading)
    return clean_raw_dataset(raw, parsed.cleaning, executor, parsed.dependence)


def run_trial(generate, seed, settings=None, **options):
    cleaned = clean_frame(generate(np.random.default_rng(seed), **options), settings)
    transactions = build_transactions(cleaned, False, Executor()).transactions
    return Trial(
        transactions.design.unit_count,
        run_stage(transactions, seed=seed)[1].summary["discoveries"] > 0,
        bool(search_findings(cleaned.dataset).findings),
    )
