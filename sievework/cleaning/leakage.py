"""Scores each feature for target leakage. The scores only cause warnings, so no hypothesis depends on them."""

from typing import NamedTuple

import numpy as np

from sievework.dataset import EncodedBatch, Feature, Schema
from sievework.utils.association import count_by_state_and_class
from sievework.utils.hashing import hash_integers

MAX_ROWS = 20_000
MIN_EXPECTED_CHANGES = 10  # with fewer, all class changes could be absent by chance
MAX_RARE_CLASS_FRACTION, MIN_STATE_ROWS, MIN_CLASS_COVERAGE = 0.1, 20, 0.1


class LeakageScore(NamedTuple):
    score: float  # 0 if the feature is independent of the label, 1 if it determines the label
    description: str


def measure_leakage(schema: Schema, sample: EncodedBatch) -> dict[str, LeakageScore]:
    """For each feature, the greater of its runs score and its rare-class purity. Empty without a label."""
    if schema.label is None:
        return {}
    shuffled = np.argsort(hash_integers(sample.row, 0))[:MAX_ROWS]
    values, classes = sample.values[shuffled], sample.label[shuffled]
    states = schema.to_states(values)
    return {
        feature.name: max(
            LeakageScore(
                _compute_runs_score(feature, values[:, index], classes),
                f"Column {feature.name!r} determines the label by itself",
            ),
            _compute_rare_class_purity(feature, states[:, index], classes, schema),
        )
        for index, feature in enumerate(schema.features)
    }


def _compute_runs_score(feature: Feature, values: np.ndarray, classes: np.ndarray) -> float:
    """1 - observed / expected class changes between adjacent rows, with the rows sorted by `values`.

    If most adjacent pairs are ties, only the ties count. Otherwise all pairs of a numeric feature count, minus the
    one change that each additional class requires.
    """
    order = np.argsort(values, kind="stable")
    sorted_values = np.nan_to_num(values[order], nan=np.inf)
    is_change, is_tie = np.diff(classes[order]) != 0, sorted_values[1:] == sorted_values[:-1]
    priors = np.bincount(classes) / max(len(classes), 1)
    change_probability = 1 - (priors**2).sum()
    if 2 * is_tie.sum() >= len(is_tie):
        observed, expected = is_change[is_tie].sum(), change_probability * is_tie.sum()
    elif feature.kind == "number":
        min_changes = np.count_nonzero(priors) - 1
        observed, expected = is_change.sum() - min_changes, change_probability * len(is_change) - min_changes
    else:
        return 0.0
    return float(max(1 - observed / expected, 0)) if expected >= MIN_EXPECTED_CHANGES else 0.0


def _compute_rare_class_purity(
    feature: Feature, states: np.ndarray, classes: np.ndarray, schema: Schema
) -> LeakageScore:
    """The maximum of P(rare class | state). It detects, for example, a failure-mode flag for the class "failed"."""
    table = count_by_state_and_class(states, classes, len(feature.states) + 1, len(schema.classes))
    class_counts = table.sum(axis=0)
    is_rare = class_counts <= MAX_RARE_CLASS_FRACTION * len(classes)
    is_eligible = is_rare & (table >= np.maximum(MIN_CLASS_COVERAGE * class_counts, MIN_STATE_ROWS))
    purities = np.where(is_eligible, table / np.maximum(table.sum(axis=1, keepdims=True), 1), 0)
    state, class_index = map(int, np.unravel_index(purities.argmax(), table.shape))
    condition = feature.describe(state) if state < len(feature.states) else f"a missing {feature.name}"
    purity, class_name = float(purities[state, class_index]), schema.classes[class_index]
    return LeakageScore(purity, f"Of the rows with {condition}, {purity:.0%} are of the rare class {class_name!r}")
