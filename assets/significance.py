"""Which patterns are associated with the class: the work plan, the permutation null, discoveries and findings."""

from typing import TYPE_CHECKING

import dagster as dg

from assets.support.memoization import memoized
from assets.support.options import build_options
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset, TransactionsResult
    from sievework.findings.steps import LeadingFindings
    from sievework.patterns.steps import ClosedPatterns, RepresentativePatterns
    from sievework.significance.steps import PermutationNull, SignificantPatternsResult, WorkPlan

# Not alpha or the method, so that changing them does not permute again.
_NULL_SETTINGS = [f"significance.{key}" for key in ("permutations", "max_reported", "max_tested")]
_FINDING_SETTINGS = [
    "seed",
    "positive_class",
    *(f"cleaning.{key}" for key in ("merge_spellings", "columns")),
    *(f"patterns.{key}" for key in ("excluded", "max_length")),
    *(f"significance.{key}" for key in ("alpha", "leading", "adjust_for")),
]


@dg.asset(**build_options("work_plan", ["patterns", "significance.workers", "significance.family"], ["numba"]))
@memoized
def work_plan(
    transactions: TransactionsResult,
    closed_patterns: ClosedPatterns,
    representative_patterns: RepresentativePatterns,
    settings: Settings,
    executor: Executor,
) -> WorkPlan:
    """One row is a task of the balanced plan, or of one by hashing, with its estimated and measured time in a trial."""
    from sievework.significance import steps

    closed, assignment = closed_patterns.to_patterns(), representative_patterns.assignment
    dataset = steps.load_labeled_dataset(transactions.transactions, broadcast_items=0)  # a plan reads few rows
    return steps.plan_work(dataset, closed, assignment, settings.patterns, settings.significance, executor)


@dg.asset(**build_options("permutation_null", ["seed", "patterns", *_NULL_SETTINGS], ["numba"]))
@memoized
def permutation_null(
    transactions: TransactionsResult,
    closed_patterns: ClosedPatterns,
    work_plan: WorkPlan,
    settings: Settings,
    executor: Executor,
) -> Checked[PermutationNull]:
    """One row is a p-value threshold, with the tests at or under it: observed, under permutation, and in theory."""
    from sievework.significance import checks, steps

    dataset = steps.load_labeled_dataset(transactions.transactions, settings.patterns.broadcast_items)
    result = steps.count_permutation_null(
        dataset,
        work_plan,
        closed_patterns.min_count,
        settings.patterns,
        settings.significance,
        settings.seed,
        executor,
    )
    return result, checks.check_permutation_null(result, settings.significance)


@dg.asset(**build_options("significant_patterns", ["seed", "patterns", "significance"], ["numba"]))
@memoized
def significant_patterns(
    transactions: TransactionsResult, permutation_null: PermutationNull, settings: Settings, executor: Executor
) -> Checked[SignificantPatternsResult]:
    """One row is a pattern and a class that are significantly associated. The strongest are first."""
    from sievework.significance import checks, steps

    dataset = steps.load_labeled_dataset(transactions.transactions, settings.patterns.broadcast_items)
    result = steps.select_significant_patterns(
        dataset, permutation_null, settings.patterns, settings.significance, settings.seed, executor
    )
    return result, checks.check_significant_patterns(result, transactions.transactions)


@dg.asset(**build_options("leading_findings", _FINDING_SETTINGS, ["numba"]))
@memoized
def leading_findings(
    clean_dataset: CleanDataset, transactions: TransactionsResult, settings: Settings
) -> Checked[LeadingFindings]:
    """One row is a segment, such as `age >= 60 and smoker = yes`, with its rate of a class or its mean target."""
    from sievework.findings import checks, steps

    result = steps.find_leading_findings(clean_dataset, transactions.transactions, settings)
    return result, checks.check_findings(result, steps.select_searched_data(clean_dataset, transactions.transactions))
