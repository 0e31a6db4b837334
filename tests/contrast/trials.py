"""Generated experiments and pairs of periods, for the tests and the benchmarks of contrasts."""

from functools import partial

import numpy as np
import pandas as pd

from sievework.cleaning.result import Part
from sievework.cleaning.steps import clean_raw_dataset
from sievework.contrast.search import search_contrast
from sievework.frames.raw_rows import get_executor, read_data
from sievework.settings import Settings

REGIONS = ["north", "east", "south", "west", "central", "islands"]


def prepare_contrast(frame, **settings):
    """The clean data set with the label `y`, and settings that contrast the column `side`."""
    parsed = Settings.from_dotted_keys({"findings.contrast": "side", **settings})
    raw_dataset = read_data(frame, "y", executor := get_executor(frame, None), None, parsed.reading)
    return clean_raw_dataset(raw_dataset, parsed.cleaning, executor, parsed.dependence, Part.FEATURES), parsed


def run_contrast(frame, **settings):
    clean_dataset, parsed = prepare_contrast(frame, **settings)
    return search_contrast(clean_dataset, parsed.findings.contrast, parsed)


def generate_columns(rng, row_count):
    return pd.DataFrame(
        {
            "age": rng.integers(18, 78, row_count),
            "spend": rng.lognormal(3, 1, row_count).round(2),
            "plan": rng.choice(["basic", "plus", "pro"], row_count),
            "region": rng.choice(REGIONS, row_count),
            "device": rng.choice(["desktop", "mobile"], row_count, p=[0.4, 0.6]),
            "noise": rng.normal(size=row_count).round(3),
        }
    )


def compute_risk(frame):
    """Between 0 and 1, and not additive."""
    is_basic = frame["plan"] == "basic"
    logit = (frame["age"] - 48) / 15 + 1.5 * is_basic + 1.5 * (is_basic & (frame["device"] == "mobile")) - 1
    return 1 / (1 + np.exp(-logit - 0.5 * (np.log(frame["spend"]) - 3)))


def _add_outcome(frame, rng, is_comparison, means, noise=None):
    outcomes = (rng.random(len(frame)) < means).astype(int) if noise is None else (means + noise).round(3)
    return frame.assign(side=np.where(is_comparison, "test", "control"), y=outcomes)


def generate_experiment(rng, row_count=4000, share=0.5, select_rows=None, extra=0.2):
    """A difference of 5 points, and `extra` more in the rows that `select_rows` returns."""
    frame = generate_columns(rng, row_count)
    is_comparison = rng.random(row_count) < share
    effects = 0.05 + (extra * select_rows(frame) if select_rows else 0)
    return _add_outcome(frame, rng, is_comparison, 0.05 + 0.5 * compute_risk(frame) + effects * is_comparison)


def generate_rare_class(rng, share=0.5):
    frame = generate_columns(rng, 6000)
    is_comparison = rng.random(len(frame)) < share
    return _add_outcome(frame, rng, is_comparison, 0.002 + 0.25 * compute_risk(frame) ** 12 + 0.005 * is_comparison)


def generate_skewed_target(rng, share=0.5, select_rows=None, extra=0.0):
    frame = generate_columns(rng, 4000)
    is_comparison = rng.random(len(frame)) < share
    noise = rng.lognormal(3 * compute_risk(frame), 1.0)
    return _add_outcome(
        frame, rng, is_comparison, (3 + (extra * select_rows(frame) if select_rows else 0)) * is_comparison, noise
    )


def generate_clusters(rng, is_cluster_randomized):
    """Subjects have their own columns, intercept and response, which no column predicts."""
    subjects = np.arange(3000) // 25
    frame = generate_columns(rng, 120).iloc[subjects].reset_index(drop=True)
    frame = frame.assign(noise=rng.normal(size=3000).round(3), subject_id=[f"s{subject}" for subject in subjects])
    is_comparison = rng.random(120)[subjects] < 0.5 if is_cluster_randomized else rng.random(3000) < 0.5
    intercepts, responses = rng.uniform(-0.1, 0.1, (2, 120))[:, subjects]
    means = 0.2 + 0.4 * compute_risk(frame) + 1.5 * intercepts + (0.1 + 1.5 * responses) * is_comparison
    return _add_outcome(frame, rng, is_comparison, means)


def generate_periods(rng, row_count=8000, select_rows=None, extra=0.2):
    """The second period has older customers, more on the basic plan, and more on mobiles."""
    frame = generate_columns(rng, row_count)
    logit = (frame["age"] - 48) / 30 + 1.2 * (frame["plan"] == "basic") + 0.6 * (frame["device"] == "mobile") - 0.8
    is_comparison = rng.random(row_count) < 1 / (1 + np.exp(-logit))
    effects = 0.03 + (extra * select_rows(frame) if select_rows else 0)
    return _add_outcome(frame, rng, is_comparison, 0.05 + 0.7 * compute_risk(frame) + effects * is_comparison)


def generate_joint_shift(rng):
    """The mix shifts in the combination of columns that has an effect of its own."""
    frame = generate_columns(rng, 8000)
    is_shifted = (frame["plan"] == "basic") & (frame["device"] == "mobile")
    is_comparison = rng.random(len(frame)) < np.where(is_shifted, 0.8, 0.4)
    return _add_outcome(frame, rng, is_comparison, 0.1 + 0.5 * is_shifted + 0.03 * is_comparison)


def generate_days(rng):
    """Two months, in which each day has a rate of its own."""
    frame = generate_columns(rng, 6000)
    days = rng.integers(0, 61, len(frame))
    frame["day"] = pd.Timestamp("2026-05-01") + pd.to_timedelta(days, "D")
    means = 0.2 + 0.4 * compute_risk(frame) + rng.uniform(-0.15, 0.15, 61)[days] + 0.05 * (days >= 31)
    return _add_outcome(frame, rng, days >= 31, means)


def generate_pairs(rng, select_rows=None, extra=0.0):
    """Each subject is on both sides, and subjects differ far more than the sides."""
    subjects = generate_columns(rng, 1000).assign(subject_id=[f"s{subject}" for subject in range(1000)])
    frame = pd.concat([subjects] * 2, ignore_index=True)
    is_comparison = frame.index >= 1000
    means = (
        np.tile(rng.normal(0, 5, 1000), 2) + (0.1 + (extra * select_rows(frame) if select_rows else 0)) * is_comparison
    )
    return _add_outcome(frame, rng, is_comparison, means, rng.normal(0, 0.3, 2000))


UNIFORM_CASES = {
    "equal sides": generate_experiment,
    "10:90 sides": partial(generate_experiment, share=0.1),
    "2% class": generate_rare_class,
    "2% class, 10:90 sides": partial(generate_rare_class, share=0.1),
    "skewed target": generate_skewed_target,
    "skewed target, 10:90 sides": partial(generate_skewed_target, share=0.1),
    "sides within clusters": partial(generate_clusters, is_cluster_randomized=False),
    "sides between clusters": partial(generate_clusters, is_cluster_randomized=True),
    "periods whose mix differs": generate_periods,
    "a joint shift of the mix": generate_joint_shift,
    "periods with daily shocks": generate_days,
    "pairs": generate_pairs,
}
# Each selects about a third of the rows.
SEGMENTS = {
    "one category": lambda frame: frame["plan"] == "pro",
    "two categories": lambda frame: frame["region"].isin(["east", "islands"]),
    "a threshold": lambda frame: frame["age"] < 38,
    "two conditions": lambda frame: (frame["device"] == "mobile") & (frame["age"] >= 45),
}
