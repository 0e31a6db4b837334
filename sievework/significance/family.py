"""The tested family, where it cannot be that of the patterns stage."""

import numpy as np

from sievework.dataset import Transactions
from sievework.execution.executor import Executor
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.index.representatives import assign_representatives
from sievework.patterns.lcm.support_threshold import compute_count_floor
from sievework.patterns.steps import mine_closed_patterns
from sievework.settings.patterns import PatternSettings


def mine_independent_family(
    transactions: Transactions, settings: PatternSettings, executor: Executor
) -> tuple[Patterns, np.ndarray | None, int]:
    """Mine one row per sampling unit. Return the closed patterns, their representatives' indices and the minimum count.

    Patterns that are distinct in all rows may coincide or be absent in those rows, so recounting would not suffice.
    """
    sample = transactions.independent
    if isinstance(settings.min_count, int):
        scaled_count = -(-settings.min_count * sample.row_count // transactions.row_count)
        floor = min(settings.min_count, compute_count_floor(sample.row_count))
        settings = settings.model_copy(update={"min_count": max(scaled_count, floor)})
    closed = mine_closed_patterns(sample, settings, executor)
    patterns = closed.to_patterns()
    assignment = assign_representatives(patterns, settings.tolerance) if settings.tolerance else None
    return patterns, assignment, closed.min_count
