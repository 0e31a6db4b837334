"""Arc strengths: the frequency of each arc over bootstrap resamples (Friedman, Goldszmidt and Wyner 1999)."""

import logging
import math
from dataclasses import replace
from functools import partial

import numpy as np

from sievework.execution.executor import Broadcast, broadcast_value, run_tasks
from sievework.network.graph.equivalence import find_compelled_arcs
from sievework.network.graph.families import get_arcs
from sievework.network.scoring.cache import ScoreCache
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.scoring.weighted_rows import LocalRows
from sievework.network.search.algorithms import run_search
from sievework.network.search.base import SearchContext
from sievework.network.superstructure import find_superstructure

logger = logging.getLogger(__name__)


def estimate_arc_frequencies(context: SearchContext, rows: LocalRows, design_effect: float) -> np.ndarray:
    """[child, parent]: the fraction of resamples with that arc. An undirected arc counts half in each direction.

    A resample draws `design_effect` rows at a time, so that it varies as much as dependent rows do.
    """
    resample_count, spark = context.settings.bootstrap, context.scorer.spark
    logger.info("Network search: %d bootstrap resamples", resample_count)
    order = np.lexsort(rows.states.T)  # makes the resamples independent of the partitioning
    rows = LocalRows(rows.states[order], rows.weights[order], rows.arity)
    broadcast = broadcast_value(replace(context, scorer=context.scorer.with_rows(rows), sample=rows), spark)
    votes = np.zeros(context.constraints.modifiable.shape)
    for network in run_tasks(partial(_learn_resample, broadcast, design_effect), range(resample_count), spark):
        child, parent = get_arcs(network)
        compelled = find_compelled_arcs(network)[child, parent]
        votes[child, parent] += np.where(compelled, 1, 0.5)
        votes[parent, child] += np.where(compelled, 0, 0.5)
    return votes / resample_count


def _learn_resample(broadcast: Broadcast[SearchContext], design_effect: float, resample_index: int) -> np.ndarray:
    context = broadcast.value
    rows, settings = context.sample, context.settings.model_copy(update={"islands": 1})
    rng = np.random.default_rng([context.seed, resample_index])
    draws = rng.multinomial(math.ceil(rows.row_count / design_effect), rows.weights / rows.row_count)
    resample = LocalRows(rows.states, np.rint(draws * design_effect).astype(np.int64), rows.arity)
    scorer = FamilyScorer(
        resample, settings, ScoreCache(), None, context.scorer.arc_cost, context.scorer.design_effects
    )
    superstructure = find_superstructure(scorer, settings)
    log = run_search(SearchContext(scorer, resample, superstructure, context.constraints, settings, context.seed))
    logger.info("Network search: bootstrap resample %d of %d", resample_index + 1, settings.bootstrap)
    return log.best.network
