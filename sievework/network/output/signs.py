"""The sign of an arc between binary or ordered variables, at fixed values of the child's other parents."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from sievework.dataset import Feature
from sievework.network.graph.families import get_parents

type Sign = Literal["positive", "negative", "mixed"]

MIN_AGREEMENT = 0.9  # the fraction of the absolute covariance that must have one sign


def compute_sign(features: Sequence[Feature], family: np.ndarray, counts: np.ndarray, parent: int) -> Sign | None:
    """None if either end is unordered. `counts` is the family's table; its missing states are ignored."""
    parent_feature, child_feature = features[parent], features[family[0]]
    if not (_is_ordered(parent_feature) and _is_ordered(child_feature)):
        return None
    parents = get_parents(family)[::-1]  # the last varies slowest
    table = counts.reshape(*(features[member].state_count for member in parents), -1)
    strata = np.moveaxis(table, parents.index(parent), -2).reshape(-1, parent_feature.state_count, counts.shape[1])
    cumulative = strata[:, : len(parent_feature.states), : len(child_feature.states)].cumsum(1).cumsum(2).astype(float)
    # For each stratum and pair of thresholds, the covariance of the two indicators times the stratum's row count.
    # All are positive under positive quadrant dependence (Lehmann 1966); a U shape or an interaction has both signs.
    covariances = cumulative - cumulative[:, :, -1:] * cumulative[:, -1:] / np.maximum(cumulative[:, -1:, -1:], 1)
    positive, negative = covariances[covariances > 0].sum(), -covariances[covariances < 0].sum()
    if max(positive, negative) <= MIN_AGREEMENT * (positive + negative):
        return "mixed"
    return "positive" if positive > negative else "negative"


def describe_sign(parent: Feature, child: Feature, sign: Sign | None) -> str | None:
    """Such as "hours is higher with sex = Male", or "tea = present is less likely with higher age"."""
    if sign is None or sign == "mixed":
        return None
    condition = f"higher {parent.name}" if parent.kind == "number" else parent.describe(1)
    if child.kind == "number":
        return f"{child.name} is {'higher' if sign == 'positive' else 'lower'} with {condition}"
    return f"{child.describe(1)} is {'more' if sign == 'positive' else 'less'} likely with {condition}"


def _is_ordered(feature: Feature) -> bool:
    return len(feature.states) == 2 or (feature.kind == "number" and len(feature.states) > 2)
