"""The steps of the stages `patterns` and `rules`."""

from functools import partial
from typing import TYPE_CHECKING

from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step import CheckSpec, declare_step
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import TransactionsResult
    from sievework.patterns import steps


# Not the tolerance, so that changing it does not mine again.
_THRESHOLD_KEYS = ("min_count", "min_support", "max_patterns", "broadcast_items")
_MINING_SETTINGS = [f"patterns.{key}" for key in (*_THRESHOLD_KEYS, "min_length", "max_length", "required", "excluded")]


@declare_step(
    [*_MINING_SETTINGS, "patterns.budget"],
    CheckSpec(
        "sampled_counts_match_sql",
        "error",
        "Patterns from all over the table have the counts that a scan of the rows finds.",
    ),
)
def closed_patterns(
    transactions: TransactionsResult, settings: Settings, executor: Executor
) -> Checked[steps.ClosedPatterns]:
    from sievework.patterns import checks, steps

    result = steps.mine_closed_patterns(transactions.transactions, settings.patterns, executor)
    return result, partial(checks.check_closed_patterns, result, transactions.transactions)


@declare_step([*_MINING_SETTINGS, "patterns.budget"])
def maximal_patterns(
    transactions: TransactionsResult,
    closed_patterns: steps.ClosedPatterns | None,
    settings: Settings,
    executor: Executor,
) -> steps.MaximalPatterns:
    from sievework.patterns import steps

    return steps.mine_maximal_patterns(transactions.transactions, closed_patterns, settings.patterns, executor)


@declare_step(
    [*_MINING_SETTINGS, "patterns.tolerance"],
    CheckSpec(
        "every_closed_pattern_is_covered",
        "error",
        "Each closed pattern is a subset of a representative whose count is within the tolerance of its own.",
    ),
)
def representative_patterns(
    transactions: TransactionsResult, closed_patterns: steps.ClosedPatterns, settings: Settings
) -> Checked[steps.RepresentativePatterns]:
    from sievework.patterns import checks, steps

    result = steps.select_representative_patterns(transactions.transactions, closed_patterns, settings.patterns)
    return result, partial(checks.check_representative_patterns, result, closed_patterns, settings.patterns)


@declare_step(
    [*_MINING_SETTINGS, "rules.min_count", "rules.min_support", "rules.budget", "rules.miner"],
    CheckSpec(
        "sampled_supports_match_sql",
        "error",
        "Itemsets from all over the table have the counts that a scan of the rows finds.",
    ),
)
def frequent_itemsets(
    transactions: TransactionsResult, settings: Settings, executor: Executor
) -> Checked[steps.FrequentItemsets]:
    from sievework.patterns import checks, steps

    result = steps.mine_frequent_itemsets(transactions.transactions, settings.patterns, settings.rules, executor)
    return result, partial(checks.check_frequent_itemsets, result, transactions.transactions)


@declare_step(
    [*_MINING_SETTINGS, "rules"],
    CheckSpec(
        "rules_meet_their_thresholds",
        "error",
        "Every rule reaches the minimum count, confidence and lift, and every measure has a value.",
    ),
)
def association_rules(
    transactions: TransactionsResult, frequent_itemsets: steps.FrequentItemsets, settings: Settings, executor: Executor
) -> Checked[steps.AssociationRules]:
    from sievework.patterns import checks, steps

    result = steps.generate_association_rules(
        transactions.transactions, frequent_itemsets, settings.patterns, settings.rules, executor
    )
    return result, partial(checks.check_association_rules, result, frequent_itemsets, settings.rules)
