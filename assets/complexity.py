"""How much the classes of each data set overlap, and how well that predicts classifiers' scores."""

from typing import Any

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from resources.io_manager import VersionedIOManager
from sievework.complexity import declarations


@dg.asset(**build_options(declarations.complexity_scores, "numba"))
def complexity_scores(context: dg.AssetExecutionContext) -> AssetEvents:
    """Overlap, the four DMOI measures and the baselines: one row for all classes, then one for each class."""
    yield from materialize(context)


@dg.asset(**build_options(declarations.complexity_study, "scikitlearn"))
def complexity_study(
    context: dg.AssetExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> AssetEvents:
    """One row is Pearson's r, across the data sets, of a measure with a classifier's cross-validated score."""

    def build_arguments(_: object) -> dict[str, Any]:
        inputs = sievework_io.list_study_inputs("complexity_study")
        scores = {name: stored.load_result() for name, stored in inputs.items()}
        return {"complexity_scores": scores, "cache_directory": sievework_io.catalog.home.cache}

    yield from materialize(context, build_arguments)
