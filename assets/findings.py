"""The few conditions that best describe each class. They need no mined pattern."""

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from sievework.findings import declarations


@dg.asset(**build_options(declarations.leading_findings, "numba"))
def leading_findings(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a segment, such as `age >= 60 and smoker = yes`, with its rate of a class or its mean target."""
    yield from materialize(context)
