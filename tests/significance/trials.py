"""Runs on random labels and on planted patterns, for the calibration tests and benchmarks."""

import numpy as np

from sievework import find_significant
from sievework.cleaning.steps import TransactionsResult
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.significance import declarations
from sievework.step_runner import StepRunner
from tests.significance.naive import build_stored_transactions

PLANTED = ({0, 1}, {2, 3}, {4, 5, 6})


def run_noise_trials(baskets, labels, labelings, **settings):
    random = np.random.default_rng(0)
    return [
        find_significant(baskets, random.permutation(labels), seed=seed, **settings).summary
        for seed in range(labelings)
    ]


def run_planted_trial(seed, rate, method):
    random = np.random.default_rng(seed)
    matrix = random.random((5000, 24)) < 0.3
    is_raised = np.any([matrix[:, sorted(pattern)].all(axis=1) for pattern in PLANTED], axis=0)
    labels = random.random(len(matrix)) < np.where(is_raised, rate, 0.2)
    baskets = [row.nonzero()[0].tolist() for row in matrix]
    result = find_significant(baskets, labels, min_count=60, method=method, seed=seed)
    false_count = sum(set().union(*PLANTED).isdisjoint(items) for items in result.table["items"])
    return {
        "measured FDR": false_count / max(len(result.table), 1),
        "power": len(result.table) - false_count,
    }


def run_stage(transactions, min_count="auto", executor=Executor(), broadcast_items=10**9, seed=0, **options):  # noqa: B008
    """Return the results of the steps `permutation_null` and `significant_patterns`."""
    patterns = {"min_count": min_count, "broadcast_items": broadcast_items}
    settings = Settings.parse(seed=seed, patterns=patterns, significance=options)
    runner = StepRunner(settings, executor, transactions=TransactionsResult(transactions, np.zeros(0, bool)))
    return runner.compute(declarations.permutation_null), runner.compute(declarations.significant_patterns)


def generate_confounded(seed, row_count, stratum_count, prevalence=0.5):
    """Eight items and a label whose rates rise with the stratum, and which are independent within it."""
    random = np.random.default_rng(seed)
    strata = random.integers(stratum_count, size=row_count)
    rates = 0.2 + 0.6 * (strata + 0.5) / stratum_count
    labels = random.random(row_count) < 2 * prevalence * rates
    return random.random((row_count, 8)) < rates[:, None], labels.astype(int), strata


def run_confounded_trial(seed, row_count, stratum_count, prevalence=0.5, is_adjusted=True, **options):
    """Return each method's number of discoveries."""
    matrix, labels, strata = generate_confounded(seed, row_count, stratum_count, prevalence)
    transactions = build_stored_transactions(matrix, labels, strata if is_adjusted else None)
    return run_stage(transactions, seed=seed, **options)[1].summary["by_method"]
