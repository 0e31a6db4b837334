"""Inputs and naive twins for the tests of the leading findings."""

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework import analyze
from sievework.cleaning.api import prepare
from sievework.dataset import TRANSACTION_SCHEMA, SamplingDesign, Transactions
from sievework.findings.conditions import match_conditions

TOWNS = [first + second for first in "abcdefghijklmno" for second in "abcdefghijklmnopqrst"]


def generate_features(rng, row_count):
    return pd.DataFrame(
        {
            "a": rng.integers(0, 100, row_count),
            "b": rng.normal(50, 10, row_count),
            "c": rng.uniform(0, 1, row_count),
            "d": np.where(rng.random(row_count) < 0.02, np.nan, rng.exponential(3, row_count)),
            "color": rng.choice(["red", "green", "blue", "gray"], row_count),
        }
    )


def draw_labels(rng, rates):
    return np.where(rng.random(len(rates)) < rates, "yes", "no")


def analyze_column(values, is_raised, **settings):
    labels = draw_labels(np.random.default_rng(0), np.where(is_raised, 0.97, 0.03))
    settings |= {"positive_class": "yes", "dependence.time_column": "none", "dependence.group_column": "none"}
    return analyze(pd.DataFrame({"x": values, "y": labels}), "y", ["findings"], settings)


def prepare_numeric(frame, target):
    return prepare(frame, pd.Series(target, name="price"))


def prepare_baskets(presence, labels):
    """The transactions of the boolean matrix `presence`."""
    row_count, item_count = presence.shape
    baskets = [np.flatnonzero(row).tolist() for row in presence]
    rows = pa.table([np.arange(row_count), labels.astype(np.int32), baskets], schema=TRANSACTION_SCHEMA)
    names = pa.array([f"item{item}" for item in range(item_count)])
    counts = tuple(np.bincount(labels))
    classes = ("no", "yes") if len(counts) == 2 else tuple(map(str, range(len(counts))))
    return Transactions(
        rows, row_count, names, presence.sum(axis=0), "y", classes, counts, design=SamplingDesign(unit_count=row_count)
    )


def match_finding(frame, finding):
    return match_conditions(pa.Table.from_pandas(frame), finding.conditions)


def compute_best_jaccard(frame, result, expected):
    masks = [match_finding(frame, finding) for finding in result.findings]
    return max(((mask & expected).sum() / (mask | expected).sum() for mask in masks), default=0)
