"""Univariate feature selection for wide data."""

import numpy as np

from sievework.dataset import Schema
from sievework.settings.trees import TreeSettings
from sievework.utils.association import count_by_state_and_class, score_association

DEFAULT_MAX_FEATURES = 100
MIN_FEATURES = 10
# A tree needs a count for each feature, bin and class at every node.
COUNTS_PER_NODE = 100_000


def get_max_features(settings: TreeSettings, class_count: int) -> int:
    budget = COUNTS_PER_NODE // (settings.bins * class_count)
    return settings.max_features or min(DEFAULT_MAX_FEATURES, max(budget, MIN_FEATURES))


def select_features(schema: Schema, values: np.ndarray, label: np.ndarray, max_features: int) -> list[int]:
    """The ascending indices of the `max_features` features that are most associated with `label`."""
    states, class_count = schema.to_states(values), len(schema.classes)
    associations = [
        score_association(count_by_state_and_class(column, label, feature.state_count, class_count))
        for feature, column in zip(schema.features, states.T, strict=True)
    ]
    return sorted(np.argsort(-np.array(associations), kind="stable")[:max_features].tolist())
