from collections import Counter

import numpy as np
import pytest

from sievework import mine_patterns
from sievework.kernels.sorting import sort_sets
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.data.transaction_database import PatternQuery, build_database
from sievework.patterns.lcm import search
from tests.patterns import naive

KINDS = ("frequent", "closed", "maximal")
# rows, items, density: shapes that reach the bitmask, occurrence list and bitset kernels
SHAPES = {"narrow": (30, 10, 0.5), "sparse": (60, 150, 0.04), "deep": (9, 110, 0.6), "long": (9, 300, 0.5)}

REFERENCE = [
    ("mushroom/mushroom.dat", 813, 293_991, 3_630, 465),
    ("mushroom/mushroom.dat", 82, 45_624_295, 43_638, 6_499),
    ("chess/chess.dat", 1_918, 254_944, 98_392, 3_323),
    ("a9a/a9a.dat", 326, 123_451, 69_339, 5_550),
    ("ijcnn1/ijcnn1.dat", 918, 153_552, 153_552, 38_946),
    ("cod-rna/cod-rna.dat", 272, 6_019, 6_019, 218),
    ("bms-web2/bms-web2_new.dat", 16, 832_170, 241_766, 34_804),
    ("T10I4D100K/T10I4D100K_new.dat", 20, 125_440, 104_194, 48_880),
    ("breast-cancer/breast-cancer.dat", 15, 607_687, 518_565, 197_552),
    ("retail/retail.dat", 9, 240_852, 189_077, 75_200),
    ("covtype/covtype.dat.gz", 5_811, 77_473, 65_740, 6_066),
]


@pytest.fixture(params=["automatic", "lists", "bitsets"])
def kernel(request, monkeypatch):
    """Force each kernel on every shape, with a node buffer so small that it suspends and resumes constantly."""
    if request.param != "automatic":
        monkeypatch.setattr(search, "MAX_BITMASK_ITEMS", 0)
        monkeypatch.setattr(search, "_should_use_bitsets", lambda *_: request.param == "bitsets")
        monkeypatch.setattr(search, "CHUNK_NODES", 7)
        monkeypatch.setattr(search, "_BITSET_CAPACITY", 500)


@pytest.mark.parametrize(("file", "min_count", *KINDS), REFERENCE)
def test_public_sets_have_the_known_counts(data, file, min_count, frequent, closed, maximal):
    for kind, expected in zip(KINDS, (frequent, closed, maximal), strict=True):
        result = mine_patterns(data / "transactions" / file, min_count, kind=kind, max_patterns=10**8)
        assert result.summary[kind] == expected


@pytest.mark.parametrize("miner", ["lcm", "apriori"])
def test_five_baskets(miner):
    table = mine_patterns(naive.FIVE_BASKETS, 2, kind="frequent", miner=miner).table
    assert Counter(map(len, table["items"])) == {1: 7, 2: 11, 3: 5, 4: 1}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_brute_force(kernel, kind, shape):
    for seed in range(6):
        baskets, min_count = naive.generate_baskets(seed, *SHAPES[shape]), 1 + seed % 3
        if kind == "frequent":
            min_count += {"sparse": 1, "deep": 7, "long": 7}.get(shape, 0)
        limits = {"max_length": 3} if kind == "frequent" and shape in ("deep", "long") else {}
        if limits:
            baskets = [[item for item in basket if item % 4 == 0 or item < 5] for basket in baskets]
        table = mine_patterns(baskets, min_count, kind=kind, **limits).table
        assert naive.to_dict(table) == naive.mine_patterns(kind, baskets, min_count, **limits)
        assert all(items == sorted(items) for items in table["items"])


def test_frequent_itemsets_below_wide_nodes_agree_with_brute_force(kernel):
    baskets = [[0, 1 + row % 2, 3 + row // 3, 3 + (row * 7) % 100] for row in range(300)]
    baskets += [[200, 201, 3 + row % 100] for row in range(200)] + [[row % 100 + 3] for row in range(30_000)]
    assert naive.to_dict(mine_patterns(baskets, 2, kind="frequent").table) == naive.mine_frequent(baskets, 2)


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize("copies", [9, 10, 16, 40])
def test_wide_nodes_of_many_baskets_agree_with_brute_force(kernel, kind, copies):
    """Repeated rows raise the supports above the 63 transactions of a one-word tidset."""
    baskets = naive.generate_baskets(copies, 10, 260, 0.55) * copies
    assert naive.to_dict(mine_patterns(baskets, 2 * copies, kind=kind).table) == naive.mine_patterns(
        kind, baskets, 2 * copies
    )


@pytest.mark.parametrize("max_copies", [1, 3, 70])
def test_weighted_rows_in_many_words_agree_with_brute_force(kernel, max_copies):
    """Sparse children of many rows have their bitsets compacted, with one shift or several."""
    rng, distinct = np.random.default_rng(max_copies), naive.generate_baskets(max_copies, 900, 16, 0.25)
    baskets = [basket for basket in distinct for _ in range(rng.integers(1, max_copies + 1))]
    min_count = len(baskets) // 150
    frequent = naive.mine_frequent(baskets, min_count)
    for kind in KINDS:
        expected = {
            itemset: count
            for itemset, count in frequent.items()
            if max(frequent.get(itemset | {item}, 0) for item in range(16) if item not in itemset)
            < {"frequent": np.inf, "closed": count, "maximal": 1}[kind]
        }
        assert naive.to_dict(mine_patterns(baskets, min_count, kind=kind).table) == expected


def test_the_bitset_stack_grows_on_a_deep_path(kernel):
    baskets = [[item for item in range(60) if item != absent] for absent in range(61)]
    assert mine_patterns(baskets, 1, kind="maximal").table["items"].tolist() == [list(range(60))]


@pytest.mark.parametrize("copies", [1, 5])
def test_a_maximal_search_skips_the_closed_subsets_of_a_long_pattern(kernel, copies):
    baskets = [[item for item in range(16) if item != absent] for absent in range(17)] * copies
    chunks = list(search.LcmSearch(build_database(naive.build_baskets(baskets), copies, PatternQuery("maximal"))))
    nodes = np.concatenate([chunk.nodes for chunk in chunks])
    assert nodes["length"][nodes["is_output"]].tolist() == [16]
    assert len(nodes) < 16**2  # of 65,535 closed patterns


@pytest.mark.parametrize("kind", KINDS)
def test_limits_on_length_and_items(kernel, kind):
    for seed in range(24):
        rng, baskets = np.random.default_rng(seed), naive.generate_baskets(seed, *SHAPES["narrow"])
        items = rng.permutation(10).tolist()
        limits = {"required": items[: seed % 3], "excluded": items[3 : 3 + seed % 2]}
        limits |= {"min_length": int(rng.integers(1, 3)), "max_length": [2, 3, 4, None][seed % 4]}
        expected = naive.mine_patterns(kind, baskets, 2, **limits)
        for miner in ("lcm", "apriori") if kind == "frequent" else ("lcm",):
            result = mine_patterns(baskets, 2, kind=kind, miner=miner, **limits)
            assert naive.to_dict(result.table) == expected
            assert result.summary[kind] == len(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_order_does_not_depend_on_the_tasks(kernel, kind):
    for seed, shape in enumerate(("narrow", "sparse")):
        database = build_database(
            naive.build_baskets(naive.generate_baskets(seed, *SHAPES[shape])), 2, PatternQuery(kind)
        )
        expected = Patterns.concatenate(search.mine_task(database))
        for task_count in (2, 5, 1000):
            tasks = search.plan_tasks(database, task_count)
            assert 1 < len(tasks) <= task_count
            actual = Patterns.concatenate(chunk for task in tasks for chunk in search.mine_task(database, task))
            assert all(map(np.array_equal, expected, actual, strict=False))


def test_a_higher_min_count_preserves_the_order():
    baskets = naive.generate_baskets(1, 200, 90, 0.1)
    low, high = mine_patterns(baskets, 2).table, mine_patterns(baskets, 5).table
    assert low[low["count"] >= 5].reset_index(drop=True).equals(high)


def test_row_order_changes_nothing():
    baskets = [list(map(str, basket)) for basket in naive.generate_baskets(2, 80, 70, 0.1)]
    assert mine_patterns(baskets, 2).table.equals(mine_patterns(baskets[::-1], 2).table)


@pytest.mark.parametrize("item_count", [61, 62, 63, 64, 65])
def test_item_counts_around_the_word_size(item_count):
    baskets = naive.generate_baskets(1, 8, item_count, 0.5) + [list(range(item_count))] * 2 + [[]]
    assert naive.to_dict(mine_patterns(baskets, 2).table) == naive.mine_closed(baskets, 2)


@pytest.mark.parametrize("miner", ["lcm", "apriori"])
def test_required_items_that_never_cooccur(miner):
    assert mine_patterns(naive.FIVE_BASKETS, 1, kind="frequent", required=["a", "f"], miner=miner).table.empty


def test_sort_sets_is_sorted_set():
    rng = np.random.default_rng(0)
    sets = [rng.integers(length + 1, size=length) for length in rng.integers(300, size=50)] + [np.arange(5)]
    offsets, items = sort_sets(np.cumsum([0, *map(len, sets)]), np.concatenate(sets).astype(np.int32))
    assert [part.tolist() for part in np.split(items, offsets[1:-1])] == [sorted(set(values)) for values in sets]
