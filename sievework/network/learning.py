"""Run the structure search, then compute the arc contributions, strengths and counts."""

import numpy as np

from sievework.execution.executor import is_small
from sievework.network.bootstrap import estimate_arc_frequencies
from sievework.network.graph.families import get_arcs, toggle_parents
from sievework.network.result import Network
from sievework.network.scoring.scores import MAX_CELLS
from sievework.network.scoring.weighted_rows import LocalRows, estimate_state_bytes
from sievework.network.search.algorithms import run_search
from sievework.network.search.base import SearchContext
from sievework.network.variables import NetworkVariables


def search_and_fit(context: SearchContext, variables: NetworkVariables) -> Network:
    scorer, settings, notes = context.scorer, context.settings, list(variables.notes)
    context.superstructure.populate_cache(scorer)
    log = run_search(context)
    if log.timed_out:
        notes.append(f"The search stopped at its time budget of {settings.time_budget:g} s, so another run may differ.")
    if log.effort_exhausted:
        notes.append("The search stopped at its effort limit before it converged. Increase network.effort to continue.")
    if oversized := int(np.isinf(np.triu(context.superstructure.pair_scores)).sum()):
        notes.append(f"No arc may join {oversized:,} of the pairs: their table would have over {MAX_CELLS:,} cells.")

    network = log.best.network
    child, parent = get_arcs(network)
    frequencies = None
    if settings.bootstrap:
        rows = scorer.rows if isinstance(scorer.rows, LocalRows) else context.sample
        if not is_small(estimate_state_bytes(len(rows.weights), variables), settings.broadcast_bytes):
            rows = context.sample
        if rows.row_count < scorer.rows.row_count:
            notes.append(f"Arc strengths are estimated from {rows.row_count:,} random rows, so they are biased low.")
        effects = scorer.design_effects.pair_effects[child, parent] if scorer.design_effects else np.ones(0)
        design_effect = 1 + (effects.max(initial=1) - 1) * rows.row_count / scorer.row_count
        frequencies = estimate_arc_frequencies(context, rows, design_effect)

    families = np.vstack([network, toggle_parents(network[child], parent.astype(np.int64))])
    scores, scores_without_arc = np.split(scorer.score_without_prior(families), [len(network)])
    return Network(
        variables=variables,
        settings=settings,
        families=network,
        value=float(scores.sum()),
        arc_cost=scorer.arc_cost,
        contributions=scores[child] - scores_without_arc,
        counts=tuple(scorer.count_tables(network)),
        steps=tuple(log.steps),
        step_costs=tuple(float(scorer.compute_costs(step.network).sum()) for step in log.steps),
        converged=not (log.timed_out or log.effort_exhausted),
        arc_frequencies=frequencies,
        notes=tuple(notes),
    )
