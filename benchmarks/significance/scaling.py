"""Scaling with the number of workers, rows and permutations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.significance.speed import MIN_COUNTS, get_data_paths
from benchmarks.support.harness import Table, create_temporary_directory, run_isolated, time_call
from sievework import find_significant
from sievework.cleaning.call_input import load_baskets
from sievework.cleaning.result import Part
from sievework.cleaning.steps import build_transactions
from sievework.execution.executor import Executor
from sievework.execution.session import start_session
from sievework.patterns.steps import mine_closed_patterns
from sievework.settings import Settings
from sievework.settings.patterns import PatternSettings
from sievework.significance.permutation.label_permutations import PermutationOptions
from sievework.significance.permutation.labeled_transactions import collect_transactions
from sievework.significance.permutation.partitioning import (
    compute_imbalance,
    partition_by_cost,
    partition_by_hash,
    rank_items,
)
from sievework.significance.permutation.runner import run_permutation_tasks


def bench_balance(workers: int = 16, repeats: int = 5) -> Table:
    """Balance across 16 workers.

    The busiest task's CPU time over the mean, for the closed patterns and 1,000 permutations. The tasks run one
    after another, five times, and each counts its least time.
    """
    rows = []
    for name in ("mushroom", "a9a", "ijcnn1", "bms-web2_new", "T10I4D100K_new", "breast-cancer"):
        call_input = load_baskets(*get_data_paths(name), None, Settings(), "baskets", Part.ITEMS)
        transactions = build_transactions(call_input.clean_dataset, False, Executor()).transactions
        data = collect_transactions(transactions)
        settings = PatternSettings(min_count=MIN_COUNTS[name])
        patterns = mine_closed_patterns(transactions, settings, Executor()).to_patterns()
        rows.append({"data": name, "patterns": patterns.size})
        for title, partition in {"balanced": partition_by_cost, "by hashing": partition_by_hash}.items():
            tasks = partition(patterns, rank_items(data.item_counts), workers).tasks
            seconds = [
                run_permutation_tasks(data, patterns, tasks, PermutationOptions(1000, 0), None)[1]
                for _ in range(repeats)
            ]
            rows[-1][title] = compute_imbalance(np.min(seconds, axis=0))
    return Table(rows, f"The balanced plan's worst: {max(row['balanced'] for row in rows):.2f}.")


def bench_two_workers(min_count: int = 10, permutations: int = 100_000) -> Table:
    """Two Spark workers against one.

    The whole of `find_significant` on breast-cancer's closed patterns, on a session that has started and is warm.
    """
    rows = [run_isolated(_time_on_spark, workers, min_count, permutations)[0] for workers in (1, 2)]
    return Table(rows, f"Two workers are {rows[0]['seconds'] / rows[1]['seconds']:.2f} times as fast as one.")


def bench_rows(row_counts: tuple[int, ...] = (500_000, 5_000_000)) -> Table:
    """Millions of rows.

    Default settings on one core, from a file to the findings, with mining. Ten independent columns of ten skewed values
    make nearly every row distinct, which is the hard case for merging rows.
    """
    rows = []
    for row_count in row_counts:
        with create_temporary_directory() as directory:
            paths = directory / "rows.dat", directory / "rows.labels"
            run_isolated(_write_rows, row_count, *paths)
            (seconds, summary), megabytes = run_isolated(_time_in_process, paths, {})
        rows.append({"rows": row_count, "tested": summary["tested"], "seconds": seconds, "peak MB": megabytes})
    return Table(rows)


def bench_permutations() -> Table:
    """More permutations.

    mushroom's closed patterns at a count of 82. Only the histograms grow: a kilobyte for each permutation.
    """
    rows = []
    for permutations in (1000, 10_000, 100_000):
        settings = {"min_count": 82, "tolerance": 0, "permutations": permutations}
        (seconds, _), megabytes = run_isolated(_time_in_process, get_data_paths("mushroom"), settings)
        rows.append({"permutations": permutations, "seconds": seconds, "peak MB": megabytes})
    return Table(rows)


def _time_on_spark(workers: int, min_count: int, permutations: int) -> dict[str, Any]:
    spark, paths = start_session(f"local[{workers}]"), get_data_paths("breast-cancer")
    find_significant(*paths, min_count=50, tolerance=0, spark=spark)
    seconds, result = time_call(
        lambda: find_significant(*paths, min_count=min_count, tolerance=0, permutations=permutations, spark=spark)
    )
    spark.stop()
    columns = {key: result.summary[key] for key in ("tested", "permutations", "discoveries")}
    return {"workers": workers, **columns, "seconds": seconds}


def _write_rows(row_count: int, baskets_path: Path, labels_path: Path) -> None:
    random = np.random.default_rng(0)
    values = np.minimum(random.geometric(0.3, (row_count, 10)), 10) - 1
    labels = random.random(row_count) < np.where((values[:, 0] == 1) & (values[:, 1] == 1), 0.3, 0.2)
    pd.DataFrame(values + 10 * np.arange(10)).to_csv(baskets_path, sep=" ", header=False, index=False)
    pd.Series(labels.astype(int)).to_csv(labels_path, header=False, index=False)


def _time_in_process(paths: Sequence[Path], settings: dict[str, Any]) -> tuple[float, dict[str, Any]]:
    def run_analysis(paths: Sequence[Path], settings: dict[str, Any]) -> dict[str, Any]:
        result = find_significant(*paths, **settings)
        assert result.findings
        return result.summary

    run_analysis(get_data_paths("mushroom"), {"min_count": 500})
    return time_call(lambda: run_analysis(paths, settings))
