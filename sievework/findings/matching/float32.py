"""Thresholds that a cast to float32 would move: 0.7 becomes 0.699999988, which fails `>= 0.7`."""

from collections.abc import Iterable

import numpy as np

from sievework.dataset import Dataset, iterate_encoded_batches
from sievework.execution.executor import Batches, collect_if_small, collect_partitions, estimate_bytes
from sievework.findings.conditions import Condition, Operator


def round_to_float32(number: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(number))


def find_float32_thresholds(conditions: Iterable[Condition], dataset: Dataset) -> dict[tuple[str, float], bool]:
    """Column and threshold, for those that float32 rounds down → whether `dataset` holds the rounded value."""
    features = dataset.schema.features
    indices = {feature.name: index for index, feature in enumerate(features) if not feature.unit}
    thresholds = sorted(
        {
            (column, float(value))
            for column, operator, value in conditions
            if operator in (Operator.AT_LEAST, Operator.LESS_THAN) and column in indices and value
            if _is_rounded_down(float(value))
        }
    )
    if not thresholds:
        return {}
    selected = [indices[column] for column, _ in thresholds]
    rounded = [round_to_float32(threshold) for _, threshold in thresholds]
    feature_count = len(features)

    def find_rounded(batches: Batches) -> np.ndarray:
        is_present = np.zeros(len(selected), bool)
        for batch in iterate_encoded_batches(batches, feature_count):
            is_present |= (batch.values[:, selected] == rounded).any(axis=0)
        return is_present

    rows = collect_if_small(dataset.rows, estimate_bytes(dataset.schema.row_count, feature_count))
    return dict(zip(thresholds, np.any(collect_partitions(rows, find_rounded), axis=0).tolist(), strict=True))


def _is_rounded_down(threshold: float) -> bool:
    """A rounded value of at most nine digits, such as 16777216, is plausible without any cast."""
    rounded = round_to_float32(threshold)
    return rounded < threshold and float(f"{rounded:.9g}") != rounded
