"""The steps, the checks and the assets on Spark."""

import re
from dataclasses import replace

import numpy as np
import pytest

from sievework import InputError, mine_patterns
from sievework.execution.executor import Executor, collect_table
from sievework.patterns import checks, steps
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.data.transaction_database import ItemRanking, PatternQuery, TransactionDatabase, build_database
from sievework.patterns.lcm import search
from sievework.patterns.mining import driver, projection, shuffle
from sievework.settings.patterns import PatternSettings, RuleSettings
from tests.patterns import naive

BASKETS = naive.generate_baskets(3, 300, 80, 0.15)


@pytest.fixture(scope="module")
def transactions(spark):
    local = naive.build_transactions(BASKETS)
    return replace(local, rows=spark.createDataFrame(local.rows).repartition(3))


def run_step(kind, transactions, spark, miner="lcm", **options):
    settings, executor = PatternSettings(budget=500, **options), Executor(lambda: spark, collect_table)
    if kind == "frequent":
        return steps.mine_frequent_itemsets(transactions, settings, RuleSettings(budget=500, miner=miner), executor)
    if kind == "maximal":
        return steps.mine_maximal_patterns(transactions, None, settings, executor)
    return steps.mine_closed_patterns(transactions, settings, executor)


def assert_same_patterns(result, expected):
    (table,) = result.present().tables.values()
    rows = [([int(item) for item in row["items"]], row["count"]) for row in table.to_pylist()]
    assert rows == list(expected.table.itertuples(index=False, name=None))
    assert (result.min_count, result.pattern_count) == (expected.summary["min_count"], len(rows))


@pytest.mark.parametrize("kind", ["frequent", "closed", "maximal"])
@pytest.mark.parametrize("shape", [(200, 9, 0.6), (100, 90, 0.06), (16, 260, 0.45)])
def test_a_projection_gives_the_patterns_of_its_task(monkeypatch, kind, shape):
    monkeypatch.setattr(projection, "_BLOCK_ITEMS", 300)
    baskets, query = (
        naive.build_baskets(naive.generate_baskets(3, *shape)),
        PatternQuery(kind, max_length=3 if kind == "frequent" else 999),
    )
    database = build_database(baskets, 3, query)
    ranking = ItemRanking.from_counts(baskets.count_items(), baskets.row_count, 3, query)
    tasks = search.plan_tasks(database, 60 if shape[1] > 200 else 4)
    projections = projection.project_for_tasks(iter(baskets.to_arrow().to_batches(10)), ranking, query, tasks)
    for task_index, rows in projection.receive_projections(projections, len(ranking.counts)):
        projected, task = TransactionDatabase(rows, ranking, 3, query), tasks[task_index]
        expected, actual = (Patterns.concatenate(search.mine_task(source, task)) for source in (database, projected))
        assert all(map(np.array_equal, expected, actual, strict=False))
    assert task_index == len(tasks) - 1


@pytest.mark.parametrize("max_items", [1, 800, 2000])
def test_a_task_of_several_ranks_has_a_bounded_projection(monkeypatch, max_items):
    monkeypatch.setattr(projection, "_MAX_PROJECTED_ITEMS", max_items)
    baskets = naive.build_baskets(BASKETS)
    ranking = ItemRanking.from_counts(baskets.count_items(), baskets.row_count, 1, PatternQuery())
    tasks = projection.plan_projections(ranking, 2)
    assert [rank for task in tasks for rank in range(*task)] == list(range(len(ranking.counts)))
    max_rows = max_items / (len(baskets.items) / baskets.row_count)
    assert all(end - start == 1 or ranking.counts[start:end].sum() <= max_rows for start, end in tasks)
    assert (len(tasks) == len(ranking.counts)) == (max_items == 1)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("closed", {}), ("frequent", {}), ("maximal", {}), ("frequent", {"min_count": 3, "required": [5]})],
)
def test_shuffle_and_broadcast_give_the_same_table(monkeypatch, spark, transactions, kind, options):
    monkeypatch.setattr(shuffle, "_SAMPLE_ITEMS", 2000)
    monkeypatch.setattr(driver, "_MIN_PATTERNS_PER_TASK", 1)
    expected = mine_patterns(BASKETS, kind=kind, budget=500, **options)
    for distribution, broadcast_items in (("broadcast", 10**6), ("shuffle", 0)):
        result = run_step(kind, transactions, spark, broadcast_items=broadcast_items, **options)
        assert result.metadata == {"tasks": 2, "distribution": distribution}
        assert_same_patterns(result, expected)


def test_tasks_search_again_if_the_nodes_are_too_large_to_broadcast(monkeypatch, spark, transactions):
    monkeypatch.setattr(driver, "_MIN_PATTERNS_PER_TASK", 1)
    monkeypatch.setattr(search.SearchResult, "byte_count", 10**9)
    assert_same_patterns(run_step("closed", transactions, spark), mine_patterns(BASKETS, budget=500))


def test_apriori_runs_on_transactions_that_stay_on_spark(spark, transactions):
    result = run_step("frequent", transactions, spark, "apriori", broadcast_items=0, min_count=12, required=[5])
    assert_same_patterns(result, mine_patterns(BASKETS, 12, kind="frequent", miner="apriori", required=[5]))


def test_the_shuffle_limit_error_suggests_a_valid_count(spark, transactions):
    with pytest.raises(InputError, match="more than 500 closed") as error:
        run_step("closed", transactions, spark, min_count=2, max_patterns=500, broadcast_items=0)
    count = int(re.search(r"Use min_count=(\d+)", str(error.value))[1])
    assert count == mine_patterns(BASKETS, budget=500).summary["min_count"]


def test_the_library_gives_the_same_on_spark(spark):
    assert mine_patterns(BASKETS, 4, spark=spark).table.equals(mine_patterns(BASKETS, 4).table)


def test_the_recount_check_gives_the_same_results_on_partitions(monkeypatch, transactions):
    monkeypatch.setattr(checks, "collect_small_dataset", lambda data: data)
    local = naive.build_transactions(BASKETS)
    closed = steps.mine_closed_patterns(local, PatternSettings(min_count=4), Executor())
    patterns = closed.to_patterns()
    corrupted = replace(closed, data=patterns._replace(counts=patterns.counts + 1))
    for result, expected in ((closed, True), (corrupted, False)):
        results = checks.check_closed_patterns(result, transactions)
        assert results["sampled_counts_match_sql"].passed is expected
        assert results == checks.check_closed_patterns(result, local)


def test_the_assets_on_unlabeled_baskets(run_pipeline, tmp_path):
    (tmp_path / "five.txt").write_text("".join(" ".join(basket) + "\n" for basket in naive.FIVE_BASKETS))
    settings = ("patterns.min_count=2", "patterns.tolerance=0.34", "rules.miner=apriori")
    options = [part for setting in settings for part in ("--set", setting)]
    run = run_pipeline(tmp_path / "five.txt", "--format", "baskets", "--only", "patterns,rules", *options)
    assert run.status == 0, run.output
    for kind, key in (("closed", "patterns"), ("maximal", "patterns"), ("frequent", "itemsets")):
        assert naive.to_dict(run.table(f"{kind}_{key}")) == naive.mine_patterns(kind, naive.FIVE_BASKETS, 2)
    assert naive.rules_to_dict(run.table("association_rules")) == naive.mine_rules(naive.FIVE_BASKETS, 2, 0.5)
    expected = mine_patterns(naive.FIVE_BASKETS, 2, kind="representative", tolerance=0.34)
    assert naive.to_dict(run.table("representative_patterns")) == naive.to_dict(expected.table)
    assert run.summary["patterns"]["representative"] < run.summary["patterns"]["closed"]
    assert (run.summary["rules"]["min_count"], run.summary["rules"]["frequent"]) == (2, 24)
    check_names = ("sampled_counts_match_sql", "every_closed_pattern_is_covered", "sampled_supports_match_sql")
    assert all(run.checks[name].passed for name in (*check_names, "rules_meet_their_thresholds"))


def test_the_assets_when_nothing_is_frequent(run_pipeline, tmp_path):
    (tmp_path / "two.txt").write_text("a b\nb c\nc d\n")
    options = ("--format", "baskets", "--only", "patterns,rules", "--set", "patterns.min_count=3")
    run = run_pipeline(tmp_path / "two.txt", *options)
    assert run.status == 0, run.output
    assert "the most frequent item is in 2" in run.output
    for key in ("closed_patterns", "maximal_patterns", "representative_patterns", "frequent_itemsets"):
        assert run.table(key).dtypes.to_dict() == {"items": object, "count": np.int64}
    assert run.table("association_rules").empty
    assert all(check.passed for name, check in run.checks.items() if "match_sql" in name or "covered" in name)
