"""The label and the features of a sample as standardized series, in which dependence between rows is measured."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sievework.dataset import EncodedBatch, Schema

MAX_CLASS_SERIES = 5
MAX_FEATURE_SERIES = 30
MIN_CLASS_ROWS = 10


@dataclass(frozen=True)
class SampleSeries:
    schema: Schema
    sample: EncodedBatch

    @cached_property
    def label_series(self) -> list[np.ndarray]:
        """The class index of a numeric target, or the indicators of the largest classes. Empty without a label."""
        if self.schema.label is None:
            return []
        labels = self.sample.label
        if self.schema.target_type == "number":
            return [standardize_values(labels)]
        counts = np.bincount(labels)
        largest = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else MAX_CLASS_SERIES]
        is_common = np.minimum(counts, len(labels) - counts) >= MIN_CLASS_ROWS
        return [standardize_values(labels == index) for index in largest if is_common[index]]

    @cached_property
    def feature_series(self) -> dict[str, np.ndarray]:
        """Evenly spaced features that are not dates: a number's ranks, or the indicator of a category's mode."""
        return dict(self._iterate_feature_series())

    def _iterate_feature_series(self) -> Iterator[tuple[str, np.ndarray]]:
        features = [(index, feature) for index, feature in enumerate(self.schema.features) if feature.unit is None]
        for index, feature in features[:: len(features) // (MAX_FEATURE_SERIES + 1) + 1]:
            values = self.sample.values[:, index]
            if feature.kind == "number":
                yield feature.name, standardize_values(_compute_ranks(values))
            else:
                yield feature.name, standardize_values(feature.to_states(values) == feature.fill)


def standardize_values(values: np.ndarray) -> np.ndarray:
    centered = values - values.mean()
    centered /= math.sqrt(centered @ centered / len(centered)) or 1
    return centered


def _compute_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 0.5, averaged over ties, with NaN last. Integers in a short range are counted, and not sorted."""
    values = np.ascontiguousarray(values)
    minimum, maximum = float(values.min()), float(values.max())
    if maximum - minimum <= 4 * len(values) and (values == np.rint(values)).all():
        inverse = (values - minimum).astype(np.intp)
        counts = np.bincount(inverse)
    else:
        _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2).take(inverse)
