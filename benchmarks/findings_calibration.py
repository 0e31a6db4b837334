"""False headlines on labels without signal, and the recovery of planted rules."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from benchmarks.support.harness import Table
from sievework.cleaning.api import prepare
from sievework.findings.conditions import match_conditions
from sievework.findings.search import search_findings

ALPHA = 0.05
CITIES = [f"city {first}{second}" for first in "abcdefghijklmno" for second in "abcdefghijklmnopqrst"]


def generate_frame(rng: np.random.Generator, row_count: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "integer": rng.integers(0, 100, row_count),
            "normal": rng.normal(50, 10, row_count),
            "uniform": rng.random(row_count),
            "skewed": rng.lognormal(0, 1, row_count),
            "sparse": rng.exponential(5, row_count) * (rng.random(row_count) < 0.1),
            "incomplete": np.where(rng.random(row_count) < 0.02, np.nan, rng.normal(size=row_count)),
            "category": pd.Categorical(rng.zipf(1.5, row_count).clip(max=12)),
            "flag": pd.Categorical(rng.integers(0, 2, row_count)),
        }
    )


def run_shuffled(rng: np.random.Generator, row_count: int, prevalence: float) -> bool:
    labels = rng.permutation(row_count) < prevalence * row_count
    return bool(search_findings(prepare(generate_frame(rng, row_count), labels)).findings)


def run_third_class(rng: np.random.Generator) -> bool:
    frame = generate_frame(rng, 3000)
    labels = np.where(frame["normal"] + rng.normal(0, 5, 3000) > 50, "a", "b")
    labels[rng.random(3000) < 0.2] = "c"
    return any(finding.class_name == "c" for finding in search_findings(prepare(frame, labels)).findings)


def run_heavy_tailed(rng: np.random.Generator) -> bool:
    dataset = prepare(generate_frame(rng, 3000), rng.pareto(1.1, 3000))
    assert dataset.schema.target_type == "number"
    return bool(search_findings(dataset).findings)


def run_confounded(rng: np.random.Generator, kind: str) -> bool:
    frame, first, second = generate_frame(rng, 5000), rng.normal(size=5000), rng.normal(size=5000)
    confounders = {"first": np.rint(first) if kind == "category" else first}
    if kind == "two numbers":
        confounders["second"] = second
    total = sum(confounders.values())
    frame = frame.assign(
        **confounders, close_proxy=total + rng.normal(0, 0.05, 5000), proxy=total + rng.normal(size=5000)
    )
    if kind == "category":
        frame["first"] = frame["first"].astype("category")
    rates = np.where(total > 0.3, 0.9, 0.05) if kind == "step" else expit(2 * total)
    return bool(search_findings(prepare(frame, rng.random(5000) < rates), adjust_for=list(confounders)).findings)


def run_equal_means(rng: np.random.Generator, kind: str) -> bool:
    frame = generate_frame(rng, 2000)
    draws = {
        "variance": rng.normal(1, 1 + 5 * frame["uniform"]),
        "skew": np.where(frame["flag"] == 1, rng.lognormal(-0.5, 1, 2000), rng.normal(1, 1, 2000)),
        "zeros": rng.exponential(scale := np.where(frame["uniform"] < 0.3, 20, 2)) * (rng.random(2000) * scale < 1),
    }
    return bool(search_findings(prepare(frame, draws[kind])).findings)


def run_cities(rng: np.random.Generator, is_confounded: bool) -> bool:
    cities = rng.integers(len(CITIES), size=6000)
    rates = rng.random(len(CITIES))[cities] if is_confounded else 0.1
    frame = generate_frame(rng, 6000).assign(city=np.array(CITIES)[cities], treated=rng.random(6000) < rates)
    dataset = prepare(frame, rng.random(6000) < rates)
    return bool(search_findings(dataset, adjust_for=["city"] if is_confounded else []).findings)


def run_three_numbers(rng: np.random.Generator) -> bool:
    frame = pd.DataFrame(rng.normal(size=(100_000, 3)), columns=["first", "second", "third"])
    proxies = {"close_proxy": rng.normal(frame["second"], 0.05), "proxy": rng.normal(frame["second"])}
    dataset = prepare(frame.assign(**proxies), rng.random(100_000) < expit(2 * frame["second"]))
    return bool(search_findings(dataset, adjust_for=list(frame)).findings)


def bench_false_headlines(run_count: int = 200) -> Table:
    """False headlines.

    The share of seeded runs with a finding for a class or a mean that has no association, at α = 0.05. The tables
    have eight generated columns. In the adjusted cases, others are tied to the label only through `adjust_for`.
    """
    cases: dict[str, Callable[[np.random.Generator], bool]] = {
        "shuffled, 150 rows, 50%": partial(run_shuffled, row_count=150, prevalence=0.5),
        "shuffled, 20,000 rows, 50%": partial(run_shuffled, row_count=20_000, prevalence=0.5),
        "shuffled, 20,000 rows, 1%": partial(run_shuffled, row_count=20_000, prevalence=0.01),
        "random third class, 3,000 rows": run_third_class,
        "Pareto target, 3,000 rows": run_heavy_tailed,
        "equal means, unequal variance": partial(run_equal_means, kind="variance"),
        "equal means, unequal skew": partial(run_equal_means, kind="skew"),
        "equal means, 50% or 95% zeros": partial(run_equal_means, kind="zeros"),
        "a category of 300 values": partial(run_cities, is_confounded=False),
        "adjusted for 300 cities": partial(run_cities, is_confounded=True),
        "adjusted category, 5,000 rows": partial(run_confounded, kind="category"),
        "adjusted number, logistic effect": partial(run_confounded, kind="number"),
        "adjusted number, step effect": partial(run_confounded, kind="step"),
        "two adjusted numbers": partial(run_confounded, kind="two numbers"),
        "one of three adjusted numbers, 100,000 rows": run_three_numbers,
    }
    rows = [
        {
            "case": name,
            "runs": run_count,
            "false headlines": statistics.fmean(run(np.random.default_rng([index, seed])) for seed in range(run_count)),
        }
        for index, (name, run) in enumerate(cases.items())
    ]
    limit = ALPHA + 2 * math.sqrt(ALPHA * (1 - ALPHA) / run_count)
    return Table(rows, f"A method that is exactly at 0.05 is seen under {limit:.3f} in 39 cases of 40.")


def run_proxies(rng: np.random.Generator, row_count: int, kind: str) -> bool:
    latent = rng.normal(size=row_count)
    proxies = latent[:, None] + rng.normal(size=(row_count, 12 if kind == "numbers" else 40))
    frame = pd.DataFrame(proxies if kind == "numbers" else proxies > 0.5).add_prefix("proxy").assign(cause=latent > 0.3)
    labels = rng.random(row_count) < np.where(frame["cause"], 0.7, 0.15)
    return len(search_findings(prepare(frame, labels)).findings) > 1


def bench_spurious_additions(run_count: int = 200) -> Table:
    """Spurious additions.

    One flag determines the rate (70% against 15%), and every other column is a noisy proxy of it, so nearly every
    condition is associated with the class. The share of seeded runs with more than one finding.
    """
    cases = [(600, "numbers"), (600, "flags"), (3000, "numbers"), (3000, "flags")]
    rows = []
    for index, (row_count, kind) in enumerate(cases):
        runs = (run_proxies(np.random.default_rng([index, seed]), row_count, kind) for seed in range(run_count))
        rows.append({"rows": row_count, "proxies": kind, "runs": run_count, "second finding": statistics.fmean(runs)})
    return Table(rows)


def bench_expected_rates(run_count: int = 100) -> Table:
    """Expected rates against true rates.

    The true rate of a finding is its mean class probability on 20,000 new rows. Biases are in points, and coverage is
    the share of findings whose true rate is in the interval of `expected_rate`.
    """
    models: dict[str, Callable[[pd.DataFrame], np.ndarray]] = {
        "logistic": lambda frame: expit((frame["normal"] - 70) / 10 + 2 * frame["uniform"] + np.log(frame["skewed"])),
        "one rule": lambda frame: np.where((frame["normal"] > 55) & (frame["uniform"] < 0.4), 0.5, 0.15),
    }
    population = generate_frame(np.random.default_rng(run_count), 20_000)
    columns, rows = pa.Table.from_pandas(population), []
    for (name, compute_rates), row_count in itertools.product(models.items(), (500, 3000)):
        true_rates, errors = np.asarray(compute_rates(population)), []
        for seed in range(run_count):
            frame = generate_frame(rng := np.random.default_rng(seed), row_count)
            for finding in search_findings(prepare(frame, rng.random(row_count) < compute_rates(frame))).findings:
                rate = true_rates[match_conditions(columns, finding.conditions)].mean()
                rate, (value, low, high) = rate if finding.class_name == "True" else 1 - rate, finding.expected_rate
                errors.append((100 * (finding.rate.value - rate), 100 * (value - rate), low <= rate <= high))
        means = dict(
            zip(("bias of rate", "bias of expected_rate", "coverage"), np.mean(errors, axis=0).tolist(), strict=True)
        )
        rows.append({"model": name, "rows": row_count, "findings": len(errors), **means})
    return Table(rows)


def bench_planted_rules(run_count: int = 20) -> Table:
    """Planted rules.

    The Jaccard index of a rule's rows and those of the closest finding, on 12,000 rows that are 85% positive under a
    rule and 5% elsewhere. Each rule is planted alone, and then all three together.
    """
    rules: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
        "two thresholds": lambda frame: (frame["normal"] > 57.3) & (frame["uniform"] < 0.37),
        "2% tail": lambda frame: frame["skewed"] > 7.8,
        "2% missing": lambda frame: frame["incomplete"].isna(),
    }
    rows = []
    for planted in [*([name] for name in rules), list(rules)]:
        indices: dict[str, list[float]] = {name: [] for name in planted}
        finding_counts = []
        for seed in range(run_count):
            frame = generate_frame(rng := np.random.default_rng(seed), 12_000)
            expected = {name: rules[name](frame).to_numpy() for name in planted}
            labels = rng.random(len(frame)) < np.where(np.any(list(expected.values()), axis=0), 0.85, 0.05)
            findings, columns = search_findings(prepare(frame, labels)).findings, pa.Table.from_pandas(frame)
            finding_counts.append(len(findings))
            for name in planted:
                masks = (match_conditions(columns, finding.conditions) for finding in findings)
                indices[name].append(compute_best_jaccard(masks, expected[name]))
        rows += [
            {
                "rule": name,
                "rules planted": len(planted),
                "mean Jaccard": statistics.fmean(values),
                "minimum Jaccard": min(values),
                "mean findings": statistics.fmean(finding_counts),
            }
            for name, values in indices.items()
        ]
    return Table(rows)


def compute_best_jaccard(masks: Iterable[np.ndarray], expected: np.ndarray) -> float:
    return max((float((mask & expected).sum() / (mask | expected).sum()) for mask in masks), default=0.0)
