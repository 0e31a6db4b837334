"""Closed, maximal and representative patterns of the transactions."""

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from sievework.patterns import declarations


@dg.asset(**build_options(declarations.closed_patterns, "numba"))
def closed_patterns(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a frequent pattern to which no item can be added without lowering its support, and its count."""
    yield from materialize(context)


@dg.asset(**build_options(declarations.maximal_patterns, "numba"))
def maximal_patterns(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a frequent pattern to which no item can be added without making it infrequent, and its count."""
    yield from materialize(context)


@dg.asset(**build_options(declarations.representative_patterns, "numba"))
def representative_patterns(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a closed pattern that represents its subsets of nearly the same count. Together they cover all."""
    yield from materialize(context)
