"""Odds ratios and rates with 95% intervals, for one table or for an array of them."""

from typing import NamedTuple

import numpy as np

Z_95 = 1.959963984540054


class Estimate[Value = float](NamedTuple):
    value: Value
    low: Value
    high: Value


def estimate_rate[Value: (float, np.ndarray)](class_count: Value, count: Value) -> Estimate[Value]:
    """Return the observed rate with Wilson's interval."""
    rate = class_count / count
    center = (class_count + Z_95**2 / 2) / (count + Z_95**2)
    margin = Z_95 * np.sqrt(class_count * (1 - rate) + Z_95**2 / 4) / (count + Z_95**2)
    return Estimate(rate, np.clip(center - margin, 0, rate), np.clip(center + margin, rate, 1))


def estimate_odds_ratio(tables: np.ndarray, variance_inflation: np.ndarray | float = 1.0) -> Estimate[np.ndarray]:
    """Return the Mantel-Haenszel odds ratio with the Robins-Breslow-Greenland interval (in one stratum, Woolf's).

    The last axes of `tables` are (stratum, has the pattern, has the class). Where the ratio would be 0 or infinite,
    0.5 is added to each cell, divided among the strata that contribute to it. If none does, the ratio is 1.
    """
    cells = np.moveaxis(tables, (-2, -1), (0, 1)).astype(float, order="C")
    (d, c), (b, a) = cells
    is_informative = a * d + b * c > 0
    informative_count = is_informative.sum(axis=-1, keepdims=True)
    is_degenerate = ~((a * d).any(axis=-1, keepdims=True) & (b * c).any(axis=-1, keepdims=True))
    cells += is_informative * (0.5 * is_degenerate / np.maximum(informative_count, 1))
    cells[..., 0] = np.where(informative_count[..., 0], cells[..., 0], 0.5)
    sizes = np.maximum(a + b + c + d, 1e-9)
    concordant, discordant, diagonal = a * d / sizes, b * c / sizes, (a + d) / sizes
    numerator, denominator = concordant.sum(axis=-1, keepdims=True), discordant.sum(axis=-1, keepdims=True)
    terms = (diagonal / numerator + (1 - diagonal) / denominator) * (concordant / numerator + discordant / denominator)
    ratio = numerator[..., 0] / denominator[..., 0]
    factor = np.exp(Z_95 * np.sqrt(variance_inflation * terms.sum(axis=-1) / 2))
    return Estimate(ratio, ratio / factor, ratio * factor)
