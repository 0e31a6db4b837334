"""The steps of the stage `significance`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from sievework.execution.executor import Executor, get_worker_count
from sievework.settings import Settings
from sievework.step import CheckSpec, declare_step
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import TransactionsResult
    from sievework.patterns.steps import ClosedPatterns, RepresentativePatterns
    from sievework.significance import steps


# Not alpha or the method, so that changing them does not permute again.
_NULL_SETTINGS = [f"significance.{key}" for key in ("permutations", "max_reported", "max_tested", "workers")]


@declare_step(["patterns", "significance.workers", "significance.family"])
def work_plan(
    transactions: TransactionsResult,
    closed_patterns: ClosedPatterns,
    load_representative_patterns: Callable[[], RepresentativePatterns],
    settings: Settings,
    executor: Executor,
    cache: dict[Any, Any],
    run_trial: bool = False,
) -> steps.WorkPlan:
    from sievework.significance import steps

    dataset = steps.get_labeled_dataset(transactions.transactions, 0, cache)  # a plan reads few rows
    has_workers = (settings.significance.workers or get_worker_count(executor.spark)) > 1
    # A single task over the closed family needs neither the representatives nor their cost estimates.
    needs_assignment = has_workers or settings.significance.family == "representative"
    assignment = load_representative_patterns().assignment if needs_assignment else None
    patterns = closed_patterns.to_patterns()
    return steps.plan_work(dataset, patterns, assignment, settings.significance, executor, run_trial=run_trial)


@declare_step(
    ["seed", "patterns", *_NULL_SETTINGS],
    CheckSpec(
        "null_matches_hypergeometric_expectation",
        "blocking",
        "The permutations put as many p-values under each threshold, on average, as the exact distribution says.",
    ),
)
def permutation_null(
    transactions: TransactionsResult,
    load_closed_patterns: Callable[[], ClosedPatterns],
    load_work_plan: Callable[[], steps.WorkPlan],
    settings: Settings,
    executor: Executor,
    cache: dict[Any, Any],
) -> Checked[steps.PermutationNull]:
    from sievework.significance import checks, steps

    dataset = steps.get_labeled_dataset(transactions.transactions, settings.patterns.broadcast_items, cache)
    arguments = settings.significance, settings.seed, executor
    if settings.patterns.min_count == "testable":
        result = steps.count_testable_null(dataset, settings.significance.workers, settings.patterns, *arguments)
    else:
        result = steps.count_permutation_null(dataset, load_work_plan(), load_closed_patterns().min_count, *arguments)
    return result, partial(checks.check_permutation_null, result)


@declare_step(
    ["seed", "patterns", "significance"],
    CheckSpec(
        "discoveries_match_a_recount",
        "error",
        "Discoveries from all over the table have the counts of a plain recount, and scipy's p-values.",
    ),
)
def significant_patterns(
    transactions: TransactionsResult,
    permutation_null: steps.PermutationNull,
    settings: Settings,
    executor: Executor,
    cache: dict[Any, Any],
) -> Checked[steps.SignificantPatternsResult]:
    from sievework.significance import checks, steps

    dataset = steps.get_labeled_dataset(transactions.transactions, settings.patterns.broadcast_items, cache)
    result = steps.select_significant_patterns(
        dataset, permutation_null, settings.patterns, settings.significance, settings.seed, executor
    )
    return result, partial(checks.check_significant_patterns, result, transactions.transactions)
