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


SPECIAL_TEXTS = [
    *("a and b", "x >= 1", "y = z", 'say "hi"', "it's", "a, b", "{c}", "in", "and", "no tea", "is missing", "[0, 1)"),
    *("'; DROP TABLE t; --", "back\\slash", "`tick`", "*/ 1 /*", "Ärger", "東京", "a.b", "100%"),
]


def generate_special_frame(rng, row_count=1500):
    """Columns of every kind with special characters in names and values, and a label `y` that depends on some."""

    def draw_categories(count):
        return rng.choice(rng.choice(SPECIAL_TEXTS, count, replace=False), row_count).astype(object)

    times = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(10**8, size=row_count), "s"))
    prices = pd.Series(rng.integers(100, 300_000, row_count) / 100)
    sizes = [*rng.choice(SPECIAL_TEXTS, 5, replace=False)]
    columns = [
        rng.normal(size=row_count).round(3) * 10.0 ** rng.integers(-7, 9),
        rng.integers(12, size=row_count),
        rng.integers(2, size=row_count),
        (rng.integers(12, size=row_count) / 10).astype(np.float32),
        rng.random(row_count) < 0.5,
        draw_categories(3),
        np.where(rng.random(row_count) < 0.3, rng.choice(["?", "N/A", None], row_count), draw_categories(9)),
        rng.choice(["red", "Red ", "RED", "dark  blue", "dark blue", "green\t"], row_count),
        pd.Categorical(rng.choice(sizes, row_count), sizes, ordered=True),
        np.where(rng.random(row_count) < 0.3, "?", prices.map("${:,.2f}".format)),
        prices.sample(frac=1, random_state=rng)
        .map(lambda price: f"{price:,.2f} €".translate(str.maketrans(",.", ".,")))
        .array,
        times.dt.strftime("%d.%m.%Y"),
        times.sample(frac=1, random_state=rng).dt.tz_localize("UTC").dt.tz_convert("America/New_York").array,
    ]
    frame = pd.DataFrame(
        dict(zip(rng.choice(SPECIAL_TEXTS, len(columns), replace=False).tolist(), columns, strict=True))
    )
    score = np.zeros(row_count)
    for index in rng.choice(len(columns), 5, replace=False):
        values = frame.iloc[:, index]
        if index == len(columns) - 1:
            values = getattr(values.dt, rng.choice(["hour", "day_of_week", "month", "date"]))
        quantiles = values.astype(object).fillna("?").rank(method="min", pct=True)
        score += quantiles.between(start := rng.uniform(-0.1, 0.6), start + 0.45)
    return frame.assign(y=score + rng.normal(0, 0.3, row_count))


def generate_special_baskets(rng, row_count=1500):
    presence = rng.random((row_count, len(SPECIAL_TEXTS))) < 0.5
    score = presence[:, rng.choice(len(SPECIAL_TEXTS), 4, replace=False)] @ [1, 1, -1, -1]
    baskets = [np.compress(row, SPECIAL_TEXTS).tolist() for row in presence]
    return pd.DataFrame({"items": baskets, "y": score + rng.normal(0, 0.3, row_count)})
