"""Dispatch to the search that `settings.algorithm` names."""

import time
from collections.abc import Callable

import numpy as np

from sievework.network.search.base import SearchContext, SearchLog
from sievework.network.search.genetic.dga import run_dga
from sievework.network.search.genetic.ekga import run_ekga
from sievework.network.search.hill_climb import run_hill_climb
from sievework.network.search.memetic.population import run_memetic_search
from sievework.settings.network import Algorithm

SEARCHES: dict[Algorithm, Callable[[SearchContext, SearchLog], None]] = {
    "memetic": run_memetic_search,
    "ekga": run_ekga,
    "dga": run_dga,
    "hill_climb": run_hill_climb,
}


def run_search(context: SearchContext) -> SearchLog:
    log = SearchLog(time.time() + (context.settings.time_budget or np.inf))
    start = context.constraints.required_network
    log.record_step("start", start, context.scorer(start).sum())
    SEARCHES[context.settings.algorithm](context, log)
    return log
