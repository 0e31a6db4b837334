"""Closed, maximal and representative patterns of the transactions."""

from typing import TYPE_CHECKING

import dagster as dg

from assets.support.memoization import memoized
from assets.support.options import build_options
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import TransactionsResult
    from sievework.patterns.steps import ClosedPatterns, MaximalPatterns, RepresentativePatterns

# Not the tolerance, so that changing it does not mine again.
MINING_SETTINGS = [
    f"patterns.{key}"
    for key in (
        "min_count",
        "min_support",
        "max_patterns",
        "broadcast_items",
        "min_length",
        "max_length",
        "required",
        "excluded",
    )
]


@dg.asset(**build_options("closed_patterns", [*MINING_SETTINGS, "patterns.budget"], ["numba"]))
@memoized
def closed_patterns(
    transactions: TransactionsResult, settings: Settings, executor: Executor
) -> Checked[ClosedPatterns]:
    """One row is a frequent pattern to which no item can be added without lowering its support, and its count."""
    from sievework.patterns import checks, steps

    result = steps.mine_closed_patterns(transactions.transactions, settings.patterns, executor)
    return result, checks.check_closed_patterns(result, transactions.transactions)


@dg.asset(**build_options("maximal_patterns", MINING_SETTINGS, ["numba"]))
@memoized
def maximal_patterns(
    transactions: TransactionsResult, closed_patterns: ClosedPatterns, settings: Settings, executor: Executor
) -> MaximalPatterns:
    """One row is a frequent pattern to which no item can be added without making it infrequent, and its count."""
    from sievework.patterns import steps

    return steps.mine_maximal_patterns(transactions.transactions, closed_patterns, settings.patterns, executor)


@dg.asset(**build_options("representative_patterns", [*MINING_SETTINGS, "patterns.tolerance"], ["numba"]))
@memoized
def representative_patterns(
    transactions: TransactionsResult, closed_patterns: ClosedPatterns, settings: Settings
) -> Checked[RepresentativePatterns]:
    """One row is a closed pattern that represents its subsets of nearly the same count. Together they cover all."""
    from sievework.patterns import checks, steps

    result = steps.select_representative_patterns(transactions.transactions, closed_patterns, settings.patterns)
    return result, checks.check_representative_patterns(result, closed_patterns, settings.patterns)
