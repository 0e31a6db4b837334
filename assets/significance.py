"""Which patterns are associated with the class: the work plan, the permutation null and the discoveries."""

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from sievework.significance import declarations


@dg.asset(**build_options(declarations.work_plan, "numba"))
def work_plan(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a task of the balanced plan, or of one by hashing, with its estimated and measured time in a trial."""
    yield from materialize(context, lambda _: {"run_trial": True})


@dg.asset(**build_options(declarations.permutation_null, "numba"))
def permutation_null(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a p-value threshold, with the tests at or under it: observed, under permutation, and in theory."""
    yield from materialize(context)


@dg.asset(**build_options(declarations.significant_patterns, "numba"))
def significant_patterns(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a pattern and a class that are significantly associated. The strongest are first."""
    yield from materialize(context)
