"""Frequent itemsets and the association rules among them. Neither needs a label."""

from typing import TYPE_CHECKING

import dagster as dg

from assets.patterns import MINING_SETTINGS
from assets.support.memoization import memoized
from assets.support.options import build_options
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import TransactionsResult
    from sievework.patterns.steps import AssociationRules, FrequentItemsets

_ITEMSET_SETTINGS = [*MINING_SETTINGS, "rules.min_count", "rules.min_support", "rules.budget", "rules.miner"]


@dg.asset(**build_options("frequent_itemsets", _ITEMSET_SETTINGS, ["numba"]))
@memoized
def frequent_itemsets(
    transactions: TransactionsResult, settings: Settings, executor: Executor
) -> Checked[FrequentItemsets]:
    """One row is a set of items that occur together in at least the minimum count of rows, and its count."""
    from sievework.patterns import checks, steps

    result = steps.mine_frequent_itemsets(transactions.transactions, settings.patterns, settings.rules, executor)
    return result, checks.check_frequent_itemsets(result, transactions.transactions)


@dg.asset(**build_options("association_rules", [*MINING_SETTINGS, "rules"], ["numba"]))
@memoized
def association_rules(
    transactions: TransactionsResult, frequent_itemsets: FrequentItemsets, settings: Settings, executor: Executor
) -> Checked[AssociationRules]:
    """One row is a rule from an antecedent to a consequent, with its count, measures and tests."""
    from sievework.patterns import checks, steps

    result = steps.generate_association_rules(
        transactions.transactions, frequent_itemsets, settings.patterns, settings.rules, executor
    )
    return result, checks.check_association_rules(result, frequent_itemsets, settings.rules)
