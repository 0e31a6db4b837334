"""Seeded data of several shapes, whose labels follow a few of the columns or items."""

from pathlib import Path

import numpy as np
import pandas as pd


def generate_mixed_table(row_count: int, column_count: int, classes: int = 2, seed: int = 11) -> pd.DataFrame:
    """Two numbers, one of them skewed, to each category with skewed frequencies; the label follows three columns."""
    rng = np.random.default_rng(seed)
    generators = (
        lambda: rng.normal(size=row_count).round(3),
        lambda: rng.lognormal(size=row_count).round(2),
        lambda: pd.Categorical.from_codes(np.minimum(rng.zipf(1.8, row_count), 12) - 1, list("abcdefghijkl")),
    )
    table = pd.DataFrame({f"x{column}": generators[column % 3]() for column in range(column_count)})
    signal = table.x0 + np.log(table.x1 + 0.01) + (table.x2 == "a") + rng.normal(size=row_count)
    return table.assign(label=pd.qcut(signal, classes, labels=[f"c{number}" for number in range(classes)]))


def generate_dense_table(row_count: int, column_count: int, seed: int = 12) -> pd.DataFrame:
    """Answers of yes or no that follow five hidden traits, so that long patterns are frequent."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(row_count, 5))
    answers = traits @ rng.normal(size=(5, column_count)) + rng.normal(size=(row_count, column_count)) > 0
    table = pd.DataFrame(np.where(answers, "yes", "no")).add_prefix("q")
    return table.assign(label=np.where(traits[:, 0] + rng.normal(size=row_count) > 0, "high", "low"))


def generate_skewed_table(row_count: int, column_count: int, seed: int = 13) -> pd.DataFrame:
    """Categories with long tails and amounts that are mostly zero. One row in a hundred has the rare class."""
    rng = np.random.default_rng(seed)
    generators = (
        lambda: np.char.add("v", rng.zipf(1.3, row_count).clip(max=20_000).astype(str)),
        lambda: (rng.pareto(1.2, row_count) * (rng.random(row_count) < 0.1)).round(2),
    )
    table = pd.DataFrame({f"x{column}": generators[column % 2]() for column in range(column_count)})
    risk = np.log1p(table.x1) + (table.x0 == "v2") + rng.normal(size=row_count)
    return table.assign(label=np.where(risk > risk.quantile(0.99), "fraud", "sound"))


def write_sparse_baskets(file: Path, row_count: int, item_count: int, seed: int = 14) -> None:
    """About ten items a basket, by Zipf's law, with a .labels file beside them."""
    rng = np.random.default_rng(seed)
    weights, sizes = 1 / np.arange(5, item_count + 5), 1 + rng.poisson(9, row_count)
    drawn = rng.choice(item_count, sizes.sum(), p=weights / weights.sum())
    baskets = [sorted(set(basket.tolist())) for basket in np.split(drawn, sizes.cumsum()[:-1])]
    labels = rng.random(row_count) < [0.7 if 3 in basket or 40 in basket else 0.3 for basket in baskets]
    file.write_text("".join(f"{' '.join(map(str, basket))}\n" for basket in baskets))
    np.savetxt(file.with_suffix(".labels"), labels, "%d")
