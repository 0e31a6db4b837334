"""Labels that are numbers, and integer labels that are classes."""

import re

import numpy as np
import pytest

import sievework
from sievework.cleaning.steps import build_transactions
from sievework.errors import InputError
from sievework.execution.executor import Executor
from tests.cleaning.helpers import clean_baskets, clean_table

RNG = np.random.default_rng(0)
TABLE = {"x": RNG.normal(size=2000)}
PRICES = RNG.lognormal(3, 0.5, 2000).round(2)


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("y", PRICES, "number"),
        ("class", [f"${price:,.0f}" for price in PRICES], "number"),
        ("y", PRICES.astype(int) * 1000, "number"),
        ("y", RNG.integers(18, 90, 2000), "number"),
        ("y", RNG.geometric(0.1, 2000).clip(max=40), "number"),
        ("y", RNG.integers(10, size=2000), "class"),
        ("quality", RNG.binomial(6, 0.5, 2000) + 3, "class"),
        ("y", RNG.integers(100, size=2000), "class"),
        ("product code", RNG.choice(9000, 30)[RNG.integers(30, size=2000)], "class"),
    ],
)
def test_target_type(name, labels, expected):
    assert clean_table(TABLE, map(str, labels), label_name=name).dataset.schema.target_type == expected


@pytest.mark.parametrize("sample_size", [300, 3000])
def test_classes_are_ordered_bins_and_the_number_is_published(monkeypatch, sample_size):
    monkeypatch.setattr("sievework.cleaning.inference.sampling.MAX_SAMPLE_ROWS", sample_size)
    cleaned = clean_table(TABLE, ["?", "pending", *(f"${price}" for price in PRICES[2:])])
    schema, rows = cleaned.dataset.schema, cleaned.dataset.rows
    assert rows["target"].to_pylist() == cleaned.typed_rows["class"].to_pylist() == PRICES[2:].tolist()
    labels = rows.sort_by("target")["label"].to_numpy()
    assert (np.diff(labels) >= 0).all()
    assert schema.class_counts == tuple(np.bincount(labels)) == pytest.approx([500] * 4, rel=0.3)
    assert schema.classes[-1].endswith(f"{PRICES[2:].max()}]")
    assert cleaned.unlabeled_row_count == 2
    assert any("4 ranges" in finding for finding in cleaned.present().messages)


@pytest.mark.parametrize(
    ("overrides", "target_type", "classes"),
    [
        ({"edges": [-5, 4, 4.5, 99]}, "number", ("[0, 4)", "[4, 4.5)", "[4.5, 9]")),
        ({"bins": 2}, "number", ("[0, 5)", "[5, 9]")),
        ({"type": "number"}, "number", ("[0, 2)", "[2, 5)", "[5, 7)", "[7, 9]")),
    ],
)
def test_overrides_force_a_number(overrides, target_type, classes):
    schema = clean_table(TABLE, map(str, np.arange(2000) % 10), columns={"class": overrides}).dataset.schema
    assert (schema.target_type, schema.classes) == (target_type, classes)


def test_overrides_force_classes_or_are_rejected():
    schema = clean_table(
        TABLE, map(str, np.arange(2000) % 30 + 0.5), columns={"class": {"type": "category"}}
    ).dataset.schema
    assert (schema.target_type, len(schema.classes)) == ("class", 30)
    with pytest.raises(InputError, match="has no numbers"):
        clean_table(TABLE, "ab" * 1000, columns={"class": {"bins": 3}})


def test_baskets_keep_the_number():
    cleaned = clean_baskets([["a"], ["a", "b"]] * 1000, map(str, PRICES))
    transactions = build_transactions(cleaned, False, Executor(), ["b"]).transactions
    for column in (transactions.rows["target"], cleaned.dataset.rows["target"], cleaned.typed_rows["class"]):
        assert column.to_pylist() == PRICES.tolist()


def test_the_sentences_of_trees_and_patterns_call_its_bins_ranges():
    rng = np.random.default_rng(0)
    size = rng.integers(4, size=300)
    frame = {"size": size, "price": (size + rng.normal(size=300)).round(3)}
    settings = {"cleaning.columns.price.edges": [1, 2, np.sort(frame["price"])[-2].item()]}
    trees = sievework.compare_criteria(frame, "price", depth=2, settings=settings)
    patterns = sievework.find_significant(frame, "price", settings=settings)
    for result, phrase in ((trees, "most frequent error is range"), (patterns, "pattern-range pairs")):
        assert phrase in " ".join(result.findings)
        assert [
            sentence for sentence in result.findings if re.search(r"(?<!value a )\b[Cc]lass(es)?\b", sentence)
        ] == []
