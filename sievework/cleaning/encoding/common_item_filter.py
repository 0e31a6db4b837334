"""Excludes majority items from a table in which their combinations would exhaust the pattern budget.

With 57 mostly-zero columns, billions of sets of zeros each occur in half of the rows, and mining never reaches the
non-zero values. The filter does not read the label.
"""

import math

import numpy as np
import pyarrow as pa

MIN_SUPPORT, MAX_EXPECTED_ITEMSETS = 0.25, 50_000
KNAPSACK_CAPACITY = 1_000


def find_common_items(item_counts: np.ndarray, row_count: int) -> np.ndarray:
    """A mask of the items in over half of the rows; all false unless too many frequent itemsets are expected."""
    supports = item_counts / row_count
    return (supports > 0.5) & (estimate_itemset_count(supports, MIN_SUPPORT) > MAX_EXPECTED_ITEMSETS)


def describe_excluded_items(names: pa.Array, is_excluded: np.ndarray) -> tuple[str, ...]:
    if not is_excluded.any():
        return ()
    return (
        f"Patterns and rules leave out the {is_excluded.sum():,} values that most rows have, such as "
        f"{names[int(is_excluded.argmax())].as_py()}: their combinations would exhaust the pattern budget. "
        "cleaning.keep_common_items=true keeps them.",
    )


def estimate_itemset_count(supports: np.ndarray, min_support: float) -> float:
    """The number of itemsets that would reach the relative support `min_support` if the items were independent."""
    # Supports multiply, so their logarithms add: count the solutions of a knapsack problem.
    counts = np.zeros(KNAPSACK_CAPACITY + 1)
    counts[0] = 1
    for support in supports[supports >= min_support]:
        weight = round(KNAPSACK_CAPACITY * math.log(support) / math.log(min_support))
        counts[weight:] = np.minimum(counts[weight:] + counts[: len(counts) - weight], 1e100)
    return float(counts.sum() - 1)
