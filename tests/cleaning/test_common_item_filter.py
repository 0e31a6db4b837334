import itertools
import math

import numpy as np
import pytest

from sievework.cleaning.encoding.common_item_filter import estimate_itemset_count, find_common_items
from sievework.cleaning.encoding.items import encode_transactions
from tests.cleaning.helpers import clean_table


@pytest.mark.parametrize("seed", range(5))
def test_the_itemset_estimate_matches_enumeration(seed):
    supports = np.random.default_rng(seed).uniform(0.2, 1, 12)
    subsets = (subset for size in range(1, 13) for subset in itertools.combinations(supports, size))
    assert estimate_itemset_count(supports, 0.25) == pytest.approx(
        sum(math.prod(subset) >= 0.25 for subset in subsets), rel=0.02
    )


@pytest.mark.parametrize(("column_count", "expected_values"), [(8, {"0", "1"}), (40, {"1"})])
def test_majority_items_are_excluded_only_if_too_many_itemsets_are_expected(column_count, expected_values):
    rng = np.random.default_rng(0)
    cleaned = clean_table(
        {f"word {index}": (rng.random(500) < 0.1).astype(int).tolist() for index in range(column_count)}
    )
    is_excluded = find_common_items(np.array(list(cleaned.item_counts.values())), 500)
    names, transactions = (
        list(cleaned.item_counts),
        encode_transactions(cleaned.dataset, is_excluded)["items"].to_pylist(),
    )
    assert {names[item].rpartition(" ")[2] for row in transactions for item in row} == expected_values
