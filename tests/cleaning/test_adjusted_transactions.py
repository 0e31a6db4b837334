"""Transactions under `significance.adjust_for`."""

import numpy as np
import pytest

from sievework.cleaning.steps import build_transactions
from sievework.errors import InputError
from sievework.execution.executor import Executor
from tests.cleaning.helpers import clean_baskets, clean_table


def test_adjusted_columns_become_strata_and_give_no_items():
    rng = np.random.default_rng(0)
    table = {"site": rng.choice(["a", "b"], 600), "age": rng.normal(size=600), "flag": rng.choice(["p", "q"], 600)}
    cleaned = clean_table(table, rng.choice(["x", "y"], 600))
    transactions = build_transactions(cleaned, False, Executor(), ["age", "site"]).transactions
    names = transactions.item_names.take(transactions.rows["items"].combine_chunks().flatten())
    assert names.to_pylist() == [f"flag = {flag}" for flag in table["flag"]]
    assert transactions.item_counts.sum() == 600
    strata = transactions.rows["stratum"].to_numpy()
    assert 80 < strata.max() < transactions.stratum_count
    np.testing.assert_array_equal(np.sort(strata), strata[np.lexsort((table["age"], table["site"]))])
    with pytest.raises(InputError, match="adjust_for names 'sight'"):
        build_transactions(cleaned, False, Executor(), ["sight"])


def test_adjusted_items_become_strata():
    cleaned = clean_baskets([["a", "b"], ["b", "c"], ["a"]], "xyx")
    rows = build_transactions(cleaned, False, Executor(), ["a"]).transactions.rows
    assert (rows["items"].to_pylist(), rows["stratum"].to_pylist()) == ([[1], [1, 2], []], [1, 0, 1])
