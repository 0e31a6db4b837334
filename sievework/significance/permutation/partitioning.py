"""Partition a family of patterns into tasks, by subtrees of its prefix tree (least frequent item first)."""

import heapq
from dataclasses import dataclass

import numpy as np

from sievework.patterns.data.itemsets import Patterns
from sievework.utils.hashing import hash_integers

_SUBTREES_PER_TASK = 50  # enough for the errors of the cost estimates to average out
_ROW_COST = 0.01  # the cost of reading one row, relative to one pattern's histogram update


@dataclass(frozen=True)
class TaskAssignment:
    task_indices: np.ndarray  # per pattern
    costs: np.ndarray  # estimated, per task
    subtree_counts: np.ndarray  # per task

    @property
    def tasks(self) -> list[np.ndarray]:
        """The pattern indices of each task."""
        sizes = np.bincount(self.task_indices, minlength=len(self.costs))
        return np.split(np.argsort(self.task_indices, kind="stable"), sizes.cumsum()[:-1])


def rank_items(item_counts: np.ndarray) -> np.ndarray:
    """Return each item's frequency rank; 0 is the least frequent."""
    return np.argsort(np.argsort(item_counts, kind="stable"))


def split_by_size(sizes: np.ndarray, max_size: int) -> list[np.ndarray]:
    """Split the indices of `sizes` into consecutive groups whose totals exceed `max_size` by at most one entry."""
    groups = (np.cumsum(sizes) - sizes) // max_size
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(groups)) + 1)


def compute_imbalance(loads: np.ndarray | list[float]) -> float:
    """Return the maximum load divided by the mean load."""
    return float(np.max(loads) / np.mean(loads)) if np.any(loads) else 1.0


def compute_task_times(costs: np.ndarray, seconds: np.ndarray | list[float]) -> dict[str, np.ndarray]:
    """Scale the unitless `costs` to the total of the measured `seconds`."""
    return {"estimated_seconds": costs / (costs.sum() or 1) * np.sum(seconds), "measured_seconds": np.array(seconds)}


def estimate_costs(patterns: Patterns) -> np.ndarray:
    """A pattern costs one histogram update plus its unmerged rows, which each further item roughly halves."""
    return 1 + _ROW_COST * patterns.counts * 0.5 ** (patterns.lengths - 1)


def partition_by_cost(
    patterns: Patterns, item_ranks: np.ndarray, worker_count: int, costs: np.ndarray | None = None
) -> TaskAssignment:
    """Split the expensive subtrees, then schedule by longest processing time first (LPT)."""
    costs = estimate_costs(patterns) if costs is None else costs
    if worker_count == 1:
        return TaskAssignment(np.zeros(patterns.size, np.int64), np.array([costs.sum()]), np.ones(1, np.int64))
    subtree_ids = _split_subtrees(patterns, item_ranks, costs, costs.sum() / (worker_count * _SUBTREES_PER_TASK))
    subtree_costs = np.bincount(subtree_ids, costs)
    subtree_tasks = np.empty(len(subtree_costs), np.int64)
    loads = [(0.0, task) for task in range(worker_count)]
    for subtree in np.argsort(-subtree_costs, kind="stable"):
        load, subtree_tasks[subtree] = loads[0]
        heapq.heapreplace(loads, (load + subtree_costs[subtree], loads[0][1]))
    return _build_assignment(subtree_tasks, subtree_ids, costs, worker_count)


def partition_by_hash(patterns: Patterns, item_ranks: np.ndarray, worker_count: int) -> TaskAssignment:
    """The baseline: assign each top-level subtree by the hash of its item."""
    first_ranks, subtree_ids = np.unique(
        _find_next_ranks(patterns, item_ranks, np.full(patterns.size, -1)), return_inverse=True
    )
    subtree_tasks = (hash_integers(first_ranks, 0) % np.uint64(worker_count)).astype(np.int64)
    return _build_assignment(subtree_tasks, subtree_ids, estimate_costs(patterns), worker_count)


def _build_assignment(
    subtree_tasks: np.ndarray, subtree_ids: np.ndarray, costs: np.ndarray, worker_count: int
) -> TaskAssignment:
    task_indices = subtree_tasks[subtree_ids]
    return TaskAssignment(
        task_indices, np.bincount(task_indices, costs, worker_count), np.bincount(subtree_tasks, minlength=worker_count)
    )


def _split_subtrees(patterns: Patterns, item_ranks: np.ndarray, costs: np.ndarray, max_cost: float) -> np.ndarray:
    """Map each pattern to its largest subtree within `max_cost`. The root of a split subtree is a singleton."""
    subtree_ids, last_ranks = np.zeros(patterns.size, np.int64), np.full(patterns.size, -1)
    while True:
        is_heavy = (np.bincount(subtree_ids, costs) > max_cost) & (np.bincount(subtree_ids) > 1)
        heavy = np.flatnonzero(is_heavy[subtree_ids])
        if not len(heavy):
            return np.unique(subtree_ids, return_inverse=True)[1]
        last_ranks[heavy] = _find_next_ranks(patterns.take(heavy), item_ranks, last_ranks[heavy])
        children = np.unique(subtree_ids[heavy] * (len(item_ranks) + 1) + last_ranks[heavy], return_inverse=True)[1]
        subtree_ids[heavy] = len(is_heavy) + children


def _find_next_ranks(patterns: Patterns, item_ranks: np.ndarray, last_ranks: np.ndarray) -> np.ndarray:
    """Return each pattern's lowest item rank above `last_ranks`, or `len(item_ranks)` if there is none."""
    ranks = item_ranks[patterns.items]
    ranks[ranks <= np.repeat(last_ranks, patterns.lengths)] = len(item_ranks)
    return np.minimum.reduceat(ranks, patterns.offsets[:-1])
