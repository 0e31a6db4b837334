from itertools import combinations

import numpy as np
import pytest

from sievework.network.graph.equivalence import find_compelled_arcs, find_markov_blanket
from sievework.network.graph.families import (
    NONE,
    build_families,
    build_network,
    build_root_families,
    get_arcs,
    get_parents,
    is_acyclic,
    sort_topologically,
    to_adjacency,
    to_keys,
    toggle_parents,
)
from sievework.network.scoring.cache import ScoreCache
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.scoring.weighted_rows import LocalRows
from sievework.network.search.crossover import Individual, cross_networks
from sievework.network.search.genetic.genome import Genome, encode_networks, repair_genes, reverse_covered_arcs
from sievework.network.search.memetic import order_annealing
from sievework.network.search.memetic.candidate_parents import _build_parent_sets
from sievework.settings.network import NetworkSettings
from tests.network import naive


def to_network(variable_count, arcs):
    adjacency = np.zeros((variable_count, variable_count), bool)
    for parent, child in arcs:
        adjacency[child, parent] = True
    return build_network(adjacency)


def to_arc_set(network):
    return set(zip(*(ends.tolist() for ends in get_arcs(network)[::-1]), strict=True))


def generate_families(variable_count, count, parent_probability, rng):
    children = rng.integers(variable_count, size=count)
    return build_families(
        children,
        (rng.random((count, variable_count)) < parent_probability) & (children[:, None] != range(variable_count)),
    )


@pytest.mark.parametrize(("row_count", "max_weight"), [(1, 1), (64, 1), (65, 3), (900, 100_000), (40_000, 2)])
def test_tables_match_a_naive_count(row_count, max_weight):
    rng, arity = np.random.default_rng(row_count), np.array([2, 3, 2, 5, 40, 4, 7])
    states = (rng.random((row_count, len(arity))) ** 2 * arity).astype(np.uint8)
    weights = rng.integers(1, max_weight + 1, row_count)
    base_families = generate_families(len(arity), 25, 0.35, rng)
    row, extra = np.nonzero(base_families[:, :1] != range(len(arity)))
    families = np.vstack(
        [base_families, toggle_parents(base_families[row], extra.copy())]
    )  # consecutive families with and without shared variables
    families = families[[arity[family[family != NONE]].prod() <= 2**16 for family in families]]
    assert_tables_match(LocalRows(states, weights, arity), families)


@pytest.mark.parametrize(("row_count", "max_weight"), [(700, 1), (3_000, 100_000), (40_000, 2)])
def test_indicator_sums_match_a_naive_count(row_count, max_weight):
    rng = np.random.default_rng(row_count)
    arity = rng.integers(2, 6, 30)
    states = (rng.random((row_count, len(arity))) ** 2 * arity).astype(np.uint8)
    rows = LocalRows(states, rng.integers(1, max_weight + 1, row_count), arity)
    base_families = to_network(len(arity), [(0, 7), (12, 7), (29, 7), (3, 20), (4, 20), (9, 20), (25, 20)])[[7, 1, 20]]
    row, extra = np.nonzero((base_families[:, :, None] != range(len(arity))).all(axis=1))
    assert_tables_match(rows, toggle_parents(base_families[row], extra.copy()))
    assert all(block.indicators.bits.any() for block in rows.blocks)


def assert_tables_match(rows, families):
    tables = FamilyScorer(rows, NetworkSettings(), ScoreCache()).count_tables(families)
    for family, table in zip(families, tables, strict=True):
        members = family[family != NONE][::-1]
        cells = np.ravel_multi_index(rows.states[:, members].T, rows.arity[members])
        assert np.array_equal(table.ravel(), np.bincount(cells, rows.weights, rows.arity[members].prod()))


def test_toggling_adds_or_removes_one_parent():
    rng = np.random.default_rng(0)
    families = generate_families(11, 300, 0.6, rng)
    variables = (families[:, 0] + rng.integers(1, 12, 300)) % 12
    for family, variable, changed in zip(families, variables, toggle_parents(families, variables), strict=True):
        assert get_parents(changed) == sorted(set(get_parents(family)) ^ {variable})


def test_family_keys_are_unique():
    ids = [0, 1, 254, 255, 256, 511]
    families = [[child, *parents] for child in ids for parents in naive.list_subsets(ids)]
    array = build_root_families(np.zeros(len(families)))
    for row, family in zip(array, families, strict=True):
        row[: len(family)] = family
    assert len(set(to_keys(array))) == len(families)


def test_topological_order_finds_every_cycle():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(200):
        network = build_network((rng.random((7, 7)) < 0.17) & ~np.eye(7, dtype=bool))
        order = sort_topologically(network, rng.permutation(7)).tolist()
        outcomes.add(bool(order))
        assert bool(order) == naive.is_acyclic(to_arc_set(network))
        assert not order or all(order.index(a) < order.index(b) for a, b in to_arc_set(network))
    assert outcomes == {True, False}


def test_compelled_arcs_are_those_of_every_equivalent_network():
    rng = np.random.default_rng(0)
    for _ in range(60):
        arcs = naive.generate_arcs(6, rng, rng.uniform(0.2, 0.8))
        assert to_arc_set(build_network(find_compelled_arcs(to_network(6, arcs)))) == naive.find_compelled_arcs(6, arcs)


def test_markov_blanket_has_parents_children_and_their_parents():
    network = to_network(7, [(5, 0), (0, 1), (1, 2), (3, 2), (0, 2), (2, 4)])
    assert find_markov_blanket(network, 1) == {0: "parent", 2: "child", 3: "co-parent"}


@pytest.mark.parametrize("seed", range(8))
def test_every_selectable_position_has_the_exact_gain(seed):
    rng, variable_count = np.random.default_rng(seed), 9
    families = np.vstack(
        [build_root_families(np.arange(variable_count)), generate_families(variable_count, 150, 0.3, rng)]
    )
    scores = rng.normal((families != NONE).sum(1), 1.5)
    parent_sets = _build_parent_sets(families, scores, np.ones(len(scores), bool))

    def score_order(order):
        positions = np.append(np.argsort(order), -1)
        is_consistent = positions[families[:, 1:]].max(1) < positions[families[:, 0]]
        return sum(scores[is_consistent & (families[:, 0] == child)].max() for child in range(variable_count))

    order = rng.permutation(variable_count)
    entries = order_annealing.anneal_order(parent_sets, order, np.array([3.0, 1.0]), rng)
    assert parent_sets.scores[entries].sum() == pytest.approx(score_order(order))
    state = order_annealing.OrderState(
        order, np.argsort(order), entries, *np.empty((2, variable_count), int), np.empty(variable_count)
    )
    for origin, variable in enumerate(order):
        slack = rng.exponential(3)
        order_annealing._evaluate_earlier_positions(parent_sets, state, variable)
        order_annealing._evaluate_later_positions(parent_sets, state, variable, slack)
        order_annealing._add_own_gains(parent_sets, state, variable, slack)
        moved = [np.insert(np.delete(order, origin), target, variable) for target in range(variable_count)]
        gains = np.array([score_order(other) - score_order(order) for other in moved])
        is_evaluated = np.isfinite(state.gain) | (gains >= gains.max() - slack)
        assert state.gain[is_evaluated] == pytest.approx(gains[is_evaluated])


def test_exactly_the_dominated_families_are_dropped():
    rng = np.random.default_rng(0)
    families = np.vstack([build_root_families(np.arange(8)), generate_families(8, 300, 0.4, rng)])
    families = np.where(families > 3, families + 60, families)  # so that signatures collide
    scores = rng.normal((families != NONE).sum(1))
    first = _build_parent_sets(families[:150], scores[:150], np.ones(150, bool))
    is_new = np.repeat([False, True], [len(first.scores), len(scores) - 150])
    parent_sets = _build_parent_sets(
        np.vstack([first.families, families[150:]]), np.append(first.scores, scores[150:]), is_new
    )
    entries = [(family[0], set(get_parents(family)), score) for family, score in zip(families, scores, strict=True)]
    undominated_scores = {s for c, p, s in entries if not any(c == d and q <= p and t > s for d, q, t in entries)}
    assert set(parent_sets.scores) == undominated_scores


def test_crossover_takes_the_better_version_of_each_component():
    first = Individual(to_network(4, [(0, 1), (2, 3)]), np.array([0.0, 5, 0, 1]))
    second = Individual(to_network(4, [(1, 0), (3, 2)]), np.array([1.0, 0, 4, 0]))
    child = cross_networks(first, second)
    assert (to_arc_set(child.network), child.score) == ({(0, 1), (3, 2)}, 9)


def build_complete_genome(variable_count, max_parents):
    pairs, gene_index = (
        np.array(list(combinations(range(variable_count), 2))),
        np.full((variable_count, variable_count), NONE),
    )
    gene_index[tuple(pairs.T)] = gene_index[tuple(pairs.T[::-1])] = range(len(pairs))
    return Genome(
        pairs,
        gene_index,
        ~np.eye(variable_count, dtype=bool),
        build_root_families(np.arange(variable_count)),
        max_parents,
    )


def test_repair_gives_valid_networks_and_is_idempotent():
    genome = build_complete_genome(8, max_parents=3)
    genes, networks = repair_genes(genome, np.random.default_rng(0).integers(3, size=(100, 28), dtype=np.int8))
    assert all(is_acyclic(network) and to_adjacency(network).sum(1).max() == 3 for network in networks)
    assert np.array_equal(encode_networks(genome, networks), genes)
    assert np.array_equal(repair_genes(genome, genes)[0], genes)


def test_reversing_covered_arcs_preserves_the_equivalence_class():
    rng = np.random.default_rng(0)
    before = np.array([to_network(7, naive.generate_arcs(7, rng)) for _ in range(50)])
    after = before.copy()
    reverse_covered_arcs(build_complete_genome(7, 6), after, rng.integers(7, size=(50, 7)))
    assert (before != after).any()
    for old, new in zip(map(to_arc_set, before), map(to_arc_set, after), strict=True):
        assert naive.is_acyclic(new)
        assert (set(map(frozenset, old)), naive.find_colliders(old)) == (
            set(map(frozenset, new)),
            naive.find_colliders(new),
        )
