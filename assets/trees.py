"""Gini against entropy: on each data set, and across them."""

from typing import Any

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from resources.io_manager import VersionedIOManager
from sievework.trees import declarations


@dg.asset(**build_options(declarations.criterion_comparison))
def criterion_comparison(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a split criterion at one depth, with its cross-validated accuracy and tree size."""
    yield from materialize(context)


@dg.asset(**build_options(declarations.criterion_study))
def criterion_study(
    context: dg.AssetExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> AssetEvents:
    """One row is a data set, with the accuracy of each criterion and the verdict on their difference."""

    def build_arguments(_: object) -> dict[str, Any]:
        inputs = sievework_io.list_study_inputs("criterion_study")
        return {"criterion_comparison": {name: stored.record.presentation.summary for name, stored in inputs.items()}}

    yield from materialize(context, build_arguments)
