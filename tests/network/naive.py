"""Naive reference implementations of the network code, and generators of small test data."""

import math
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, permutations

import numpy as np
import pandas as pd


def generate_arcs(variable_count, rng, arc_probability=0.4):
    order = rng.permutation(variable_count).tolist()
    return [arc for arc in combinations(order, 2) if rng.random() < arc_probability]


def list_parents(arcs, variable):
    return [parent for parent, child in arcs if child == variable]


def sample_random_network(variable_count, row_count, seed, arc_probability=None):
    """Rows from a random network, as a frame of letters with columns v0, v1, ..."""
    rng = np.random.default_rng(seed)
    arcs = generate_arcs(variable_count, rng, arc_probability or 2.5 / variable_count)
    arity = rng.integers(2, 5, variable_count)
    parents = {child: list_parents(arcs, child) for child in range(variable_count)}
    states = np.zeros((row_count, variable_count), int)
    for child in TopologicalSorter(parents).static_order():
        table = rng.dirichlet([0.6] * arity[child], arity[parents[child]]).cumsum(-1)
        states[:, child] = (rng.random((row_count, 1)) > table[tuple(states[:, parents[child]].T)][..., :-1]).sum(-1)
    return pd.DataFrame(np.array(list("abcd"))[states]).add_prefix("v")


def score_family(frame, child, parents, score="bic", prior_size=1.0):
    cells = Counter(zip(*(frame[name] for name in (*parents, child)), strict=True))
    totals = Counter()
    for cell, count in cells.items():
        totals[cell[:-1]] += count
    state_count, configuration_count = frame[child].nunique(), math.prod(frame[name].nunique() for name in parents)
    if score in ("bic", "aic"):
        likelihood = sum(count * math.log(count / totals[cell[:-1]]) for cell, count in cells.items())
        penalty = math.log(len(frame)) / 2 if score == "bic" else 1
        return likelihood - penalty * configuration_count * (state_count - 1)
    prior = prior_size / state_count / configuration_count if score == "bdeu" else 1
    return sum(math.lgamma(count + prior) - math.lgamma(prior) for count in cells.values()) + sum(
        math.lgamma(prior * state_count) - math.lgamma(total + prior * state_count) for total in totals.values()
    )


def score_network(frame, arcs, score="bic", prior_size=1.0):
    return sum(score_family(frame, name, list_parents(arcs, name), score, prior_size) for name in frame)


def find_best_score(frame, score):
    """The optimal score, by exhaustive search over the variable orders."""
    scores = {
        (child, frozenset(parents)): score_family(frame, child, parents, score)
        for child in frame
        for parents in list_subsets([name for name in frame if name != child])
    }
    return max(
        sum(
            max(scores[child, frozenset(parents)] for parents in list_subsets(order[:position]))
            for position, child in enumerate(order)
        )
        for order in permutations(frame)
    )


def list_subsets(items):
    return [subset for size in range(len(items) + 1) for subset in combinations(items, size)]


def is_acyclic(arcs):
    try:
        TopologicalSorter({child: list_parents(arcs, child) for _, child in arcs}).prepare()
    except CycleError:
        return False
    return True


def find_colliders(arcs):
    skeleton = {frozenset(arc) for arc in arcs}
    return {(a, c, b) for a, c in arcs for b, d in arcs if c == d and a < b and frozenset((a, b)) not in skeleton}


def find_compelled_arcs(variable_count, arcs):
    """The arcs common to all networks with the same skeleton and colliders."""
    common = set(arcs)
    for order in permutations(range(variable_count)):
        other = {(source, target) if order[source] < order[target] else (target, source) for source, target in arcs}
        if find_colliders(other) == find_colliders(arcs):
            common &= other
    return common


def enumerate_joint_distribution(probabilities):
    """One row for each combination of states, with the product of its entries in a network's probability table."""
    states = probabilities.groupby("variable").state.unique()
    joint = pd.MultiIndex.from_product(states.tolist(), names=states.index.tolist()).to_frame(index=False)
    product = np.ones(len(joint))
    for variable, table in probabilities.groupby("variable"):
        entries = {(*row.parent_states, row.state): row.probability for row in table.itertuples()}
        product *= [entries[cell] for cell in joint[[*table.parents.iloc[0], variable]].itertuples(index=False)]
    return joint.assign(probability=product)
