"""How the variables of each data set depend on each other."""

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from resources.score_cache import ScoreCacheResource
from sievework.network import declarations


@dg.asset(**build_options(declarations.superstructure, "numba"))
def superstructure(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a pair of variables, with its mutual information and whether it is a candidate edge."""
    yield from materialize(context)


@dg.asset(**build_options(declarations.bayesian_network, "numba"))
def bayesian_network(context: dg.AssetExecutionContext, score_cache: ScoreCacheResource) -> AssetEvents:
    """One row is an arc: its parent and child, the score that it adds, and whether the data decides its direction."""
    yield from materialize(context, lambda _: {"redis_url": score_cache.redis_url})
