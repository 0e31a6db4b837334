"""Frequent itemsets and the association rules among them. Neither needs a label."""

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from sievework.patterns import declarations


@dg.asset(**build_options(declarations.frequent_itemsets, "numba"))
def frequent_itemsets(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a set of items that occur together in at least the minimum count of rows, and its count."""
    yield from materialize(context)


@dg.asset(**build_options(declarations.association_rules, "numba"))
def association_rules(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a rule from an antecedent to a consequent, with its count, measures and tests."""
    yield from materialize(context)
