"""The steps behind the assets `work_plan`, `permutation_null` and `significant_patterns`.

Every step takes the `LabeledDataset` that `load_labeled_dataset` returns. No result contains it.
"""

import logging
import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sievework.dataset import Transactions
from sievework.errors import InputError, NotApplicable
from sievework.execution.executor import Executor, get_worker_count, is_local, is_small
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.mining.local import build_query
from sievework.patterns.mining.shuffle import count_cells
from sievework.patterns.steps import mine_closed_patterns
from sievework.settings.patterns import PatternSettings
from sievework.settings.significance import SignificanceSettings
from sievework.significance import messages
from sievework.significance.class_tests import ClassTester
from sievework.significance.discoveries.table import list_discoveries
from sievework.significance.permutation.family_statistics import FamilyStatistics
from sievework.significance.permutation.label_permutations import PermutationOptions
from sievework.significance.permutation.labeled_transactions import (
    MAX_BROADCAST_ROWS,
    PartitionedTransactions,
    TestedRows,
    collect_transactions,
)
from sievework.significance.permutation.partitioning import (
    TaskAssignment,
    compute_imbalance,
    compute_task_times,
    estimate_costs,
    partition_by_cost,
    partition_by_hash,
    rank_items,
)
from sievework.significance.permutation.runner import MIN_RETAINED_TESTS, run_permutation_tasks, time_trial_tasks
from sievework.significance.permutation.testable import TestableSearch
from sievework.significance.result import MultipleTestingResult, compute_null_curve
from sievework.step_result import Presentation, StepResult

log = logging.getLogger(__name__)

MAX_TESTS = 50_000_000  # patterns times classes; this bounds the time
_MAX_DRIVER_ROWS = 500_000  # in more, the discoveries are counted on Spark, unless strata would take many jobs
_TASK_SCHEMA = pa.schema(
    {"plan": pa.string()}
    | dict.fromkeys(("task", "subtrees", "patterns"), pa.int64())
    | dict.fromkeys(("estimated_seconds", "measured_seconds"), pa.float64())
)


class LabeledDataset(NamedTuple):
    """The tested rows and their names. Tasks receive only `data`."""

    data: TestedRows
    item_names: np.ndarray  # objects, by item id
    classes: np.ndarray  # objects, by label
    transactions: Transactions


@dataclass(frozen=True)
class WorkPlan(StepResult):
    patterns: Patterns  # the tested family
    task_assignment: TaskAssignment
    trials: dict[str, dict[str, np.ndarray]]  # by plan name: columns with one entry per task; empty without a trial

    def present(self) -> Presentation:
        from sievework.significance import charts

        tasks = [
            {"plan": name, "task": task, **measures}
            for name, columns in self.trials.items()
            for task, measures in enumerate(pa.table(columns).to_pylist())
        ]
        imbalances = {
            f"busiest over mean, {name}": compute_imbalance(columns["measured_seconds"])
            for name, columns in self.trials.items()
        }
        return Presentation(
            tables={"work_plan": pa.Table.from_pylist(tasks, _TASK_SCHEMA)},
            charts={"work_plan": charts.draw_task_times(self.trials)} if self.trials else {},
            metadata={"workers": len(self.task_assignment.costs), "tasks": tasks, **imbalances},
        )


@dataclass(frozen=True)
class PermutationNull(StepResult):
    family_statistics: FamilyStatistics
    min_count: int  # with `patterns.min_count=testable`, that of the first round
    task_costs: np.ndarray  # estimated, without a unit
    task_seconds: list[float]  # measured CPU time

    def present(self) -> Presentation:
        from sievework.significance import charts

        times = compute_task_times(self.task_costs, self.task_seconds)
        return Presentation(
            tables={"permutation_null": pa.table(compute_null_curve(self.family_statistics.histograms))},
            charts={"task_times": charts.draw_task_times({"All permutations": times})},
            metadata={"tasks": pa.table(times).to_pylist(), "busiest over mean": compute_imbalance(self.task_seconds)},
        )


@dataclass(frozen=True)
class SignificantPatternsResult(StepResult):
    discoveries: pa.Table  # at most `significance.max_reported` rows
    corrections: list[dict[str, Any]]
    null_curve: dict[str, np.ndarray]
    summary: dict[str, Any]
    messages: tuple[str, ...]

    def present(self) -> Presentation:
        from sievework.significance import charts

        chart = charts.draw_null_curve(self.null_curve, self.summary["method"], self.summary["threshold"])
        return Presentation(
            tables={
                "significant_patterns": self.discoveries,
                "corrections": pa.Table.from_pylist(self.corrections),
            },
            summary=self.summary,
            messages=self.messages,
            charts={"p_values": chart},
            metadata={"corrections": self.corrections},
        )


def load_labeled_dataset(transactions: Transactions, broadcast_items: int) -> LabeledDataset:
    """Up to `broadcast_items` rows plus item occurrences, collect the rows on the driver."""
    if transactions.label is None:
        raise NotApplicable("The data has no label, so there is no class for a pattern to be associated with.")
    fits_driver = is_local(transactions.rows) or is_small(count_cells(transactions), broadcast_items)
    is_broadcast = fits_driver and transactions.row_count <= MAX_BROADCAST_ROWS
    return LabeledDataset(
        collect_transactions(transactions) if is_broadcast else PartitionedTransactions(transactions),
        transactions.item_names.to_numpy(zero_copy_only=False),
        np.array(transactions.classes, object),
        transactions,
    )


def get_labeled_dataset(transactions: Transactions, broadcast_items: int, cache: dict[Any, Any]) -> LabeledDataset:
    """`load_labeled_dataset`, once for all the steps that share `cache`."""
    key = LabeledDataset, None if is_local(transactions.rows) else broadcast_items
    if key not in cache:
        cache[key] = load_labeled_dataset(transactions, broadcast_items)
    return cache[key]


def plan_work(
    dataset: LabeledDataset,
    closed: Patterns,
    assignment: np.ndarray | None,
    settings: SignificanceSettings,
    executor: Executor,
    *,
    run_trial: bool = True,
) -> WorkPlan:
    """Select the tested family and partition it into tasks. Of `settings`, reads only `family` and `workers`.

    `assignment[i]` is the index in `closed` of the representative of pattern i; with None every pattern represents
    itself. `run_trial` times the plan against hash partitioning, which only `present` uses; one task has no trial.
    """
    patterns, costs = closed, None
    if assignment is not None and settings.family == "representative":
        patterns = closed.take(np.unique(assignment))
    elif assignment is not None:
        costs = estimate_costs(closed)[assignment]
    worker_count = settings.workers or get_worker_count(executor.spark)
    if dataset.transactions.design.cluster_fields:  # the clustered tests are distributed by rows
        worker_count = 1
    frequency_ranks = rank_items(dataset.data.item_counts)
    balanced = partition_by_cost(patterns, frequency_ranks, worker_count, costs)
    if not run_trial or worker_count == 1:
        return WorkPlan(patterns, balanced, {})

    plans = {"balanced": balanced, "by hashing": partition_by_hash(patterns, frequency_ranks, worker_count)}
    seconds = time_trial_tasks(dataset.data, patterns, [task for plan in plans.values() for task in plan.tasks])
    trials = {
        name: {
            "subtrees": plan.subtree_counts,
            "patterns": np.bincount(plan.task_indices, minlength=worker_count),
            **compute_task_times(plan.costs, plan_seconds),
        }
        for (name, plan), plan_seconds in zip(plans.items(), np.reshape(seconds, (-1, worker_count)), strict=True)
    }
    return WorkPlan(patterns, balanced, trials)


def count_permutation_null(
    dataset: LabeledDataset,
    work_plan: WorkPlan,
    min_count: int,
    settings: SignificanceSettings,
    seed: int,
    executor: Executor,
) -> PermutationNull:
    """Test the family under the observed and the permuted labels. `min_count` is that of the closed patterns.

    Of `settings`, reads only `permutations`, `max_reported` and `max_tested`.
    """
    plan = work_plan.task_assignment
    statistics, seconds = _test_family(dataset, work_plan.patterns, plan.tasks, settings, seed, executor)
    costs = np.ones(len(seconds)) if isinstance(dataset.data, PartitionedTransactions) else plan.costs
    return PermutationNull(statistics, min_count, costs, seconds)


def count_testable_null(
    dataset: LabeledDataset,
    worker_count: int | None,
    pattern_settings: PatternSettings,
    settings: SignificanceSettings,
    seed: int,
    executor: Executor,
) -> PermutationNull:
    """`count_permutation_null` for `patterns.min_count=testable`, which mines its own family and needs no plan."""
    search = _create_testable_search(dataset, worker_count, pattern_settings, settings, seed, executor)
    statistics, min_count, seconds = search.run_first_round()
    return PermutationNull(statistics, min_count, np.ones(len(seconds)), seconds)


def apply_corrections(
    dataset: LabeledDataset,
    permutation_null: PermutationNull,
    pattern_settings: PatternSettings,
    settings: SignificanceSettings,
    seed: int,
    executor: Executor,
) -> MultipleTestingResult:
    """The first half of `select_significant_patterns`: thresholds and discovery counts, without any table."""
    statistics, min_count = permutation_null.family_statistics, permutation_null.min_count
    if pattern_settings.min_count == "testable":
        search = _create_testable_search(dataset, settings.workers, pattern_settings, settings, seed, executor)
        statistics, min_count = search.run_remaining_rounds(statistics, min_count)
    return MultipleTestingResult(dataset.data, statistics, min_count, pattern_settings, settings, dataset.transactions)


def select_significant_patterns(
    dataset: LabeledDataset,
    permutation_null: PermutationNull,
    pattern_settings: PatternSettings,
    settings: SignificanceSettings,
    seed: int,
    executor: Executor,
) -> SignificantPatternsResult:
    """Apply the corrections, and list the discoveries."""
    result = apply_corrections(dataset, permutation_null, pattern_settings, settings, seed, executor)
    transactions = dataset.transactions
    if (
        transactions.row_count > _MAX_DRIVER_ROWS
        and transactions.stratum_count == 1
        and not is_local(transactions.rows)
    ):
        discoveries = list_discoveries(replace(result, data=PartitionedTransactions(transactions)))
    else:
        discoveries = list_discoveries(result)
    item_names, classes = pa.array(list(dataset.item_names), pa.string()), list(dataset.classes)
    return SignificantPatternsResult(
        pa.table(discoveries.build_columns(lambda patterns: patterns.to_names(item_names), pa.array(classes))),
        result.list_corrections(),
        compute_null_curve(result.statistics.histograms),
        result.build_summary()
        | discoveries.build_summary(classes)
        | {"explanations": messages.format_explanations(result, classes)},
        messages.format_messages(result, discoveries, classes),
    )


def _test_family(
    dataset: LabeledDataset,
    patterns: Patterns,
    tasks: list[np.ndarray],
    settings: SignificanceSettings,
    seed: int,
    executor: Executor,
) -> tuple[FamilyStatistics, list[float]]:
    """Return the family's statistics, and each task's CPU seconds. Only independent rows have their labels permuted."""
    margins = dataset.data.margins
    if (test_count := patterns.size * len(margins.tested_classes)) > MAX_TESTS:
        raise InputError(
            f"{patterns.size:,} patterns and {len(margins.class_counts):,} classes make {test_count:,} tests, and "
            f"the limit is {MAX_TESTS:,}: raise patterns.min_count, or lower patterns.budget"
        )
    max_tests = max(settings.max_reported, patterns.size, MIN_RETAINED_TESTS)
    if dataset.transactions.design.cluster_fields:
        start_time = time.thread_time()
        statistics = ClassTester(dataset.transactions).compute_statistics(patterns, margins.tested_classes, max_tests)
        return statistics, [time.thread_time() - start_time]
    log.info("testing %s patterns under %s permutations", f"{patterns.size:,}", f"{settings.permutations:,}")
    options = PermutationOptions(settings.permutations, seed)
    return run_permutation_tasks(dataset.data, patterns, tasks, options, executor.spark, max_tests)


def _create_testable_search(
    dataset: LabeledDataset,
    worker_count: int | None,
    pattern_settings: PatternSettings,
    settings: SignificanceSettings,
    seed: int,
    executor: Executor,
) -> TestableSearch:
    query = build_query(pattern_settings, dataset.item_names, "closed")

    def test_stored_family(counts: range) -> tuple[FamilyStatistics, list[float]]:
        round_settings = pattern_settings.model_copy(update={"min_count": counts.start})
        patterns = mine_closed_patterns(dataset.transactions, round_settings, executor).to_patterns()
        patterns = patterns.take(np.flatnonzero(patterns.counts < counts.stop))
        return _test_family(dataset, patterns, [], settings, seed, executor)

    is_stored = isinstance(dataset.data, PartitionedTransactions) or dataset.transactions.design.cluster_fields
    test_round = test_stored_family if is_stored else None
    return TestableSearch(dataset.data, query, settings, seed, executor.spark, worker_count, test_round)
