"""What a finding is about: one class against the rest, or one direction of a numeric target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sievework.cleaning.parsing.category_index import resolve_setting_value
from sievework.findings.source import ColumnBatch

# A few rows that multiply the standard deviation by this factor leave no power to a test of the mean.
MAX_OUTLIER_FACTOR = 5
MIN_OUTLIER_COUNT, OUTLIER_FRACTION = 3, 0.0005  # at each end

type Statistic = Literal["rate", "mean", "median"]


@dataclass(frozen=True)
class ClassOutcome:
    name: str
    class_index: int
    statistic: Statistic = "rate"

    def match_class(self, batch: ColumnBatch) -> np.ndarray:
        return batch.labels == self.class_index

    def compute_scores(self, batch: ColumnBatch) -> np.ndarray:
        return self.match_class(batch).astype(np.float64)


@dataclass(frozen=True)
class ShiftOutcome:
    name: str
    sign: int  # 1 for high values, -1 for low values
    statistic: Statistic
    center: float  # the sample's mean or median; the outcome's class is the rows on its side of it
    deviation: float  # the sample's standard deviation

    @property
    def scale(self) -> float:
        """The size of one unit of the scores."""
        return self.deviation if self.statistic == "mean" else 1.0

    def match_class(self, batch: ColumnBatch) -> np.ndarray:
        assert batch.target is not None
        return (batch.target > self.center) == (self.sign > 0)

    def standardize_target(self, batch: ColumnBatch) -> np.ndarray:
        assert batch.target is not None
        return batch.target / self.deviation - self.center / self.deviation  # their difference may overflow

    def compute_scores(self, batch: ColumnBatch) -> np.ndarray:
        if self.statistic == "mean":
            return self.sign * self.standardize_target(batch)
        return self.match_class(batch).astype(np.float64)


type FindingOutcome = ClassOutcome | ShiftOutcome


def list_outcomes(
    classes: Sequence[str], class_counts: Sequence[int], target: np.ndarray | None, positive_class: str | None
) -> list[FindingOutcome]:
    """`positive_class` comes first; by default it is the rarer of two classes."""
    outcomes: list[FindingOutcome]
    if target is not None:
        outcomes = _create_shift_outcomes(target)
    else:
        outcomes = [ClassOutcome(name, index) for index, name in enumerate(classes)]
        if positive_class is None and len(outcomes) == 2:
            positive_class = classes[int(class_counts[1] <= class_counts[0])]
    if positive_class is not None:
        positive_class = resolve_setting_value("positive_class", positive_class, [outcome.name for outcome in outcomes])
    return sorted(outcomes, key=lambda outcome: outcome.name != positive_class)


def _create_shift_outcomes(target: np.ndarray) -> list[FindingOutcome]:
    """The choice between mean and median reads the target alone, so it costs no error rate."""
    ordered = np.sort(target)  # so that the sums do not depend on the order of the rows
    magnitude = float(max(-ordered[0], ordered[-1])) or 1.0
    scaled = ordered / magnitude  # so that the squares cannot overflow
    outlier_count = min(MIN_OUTLIER_COUNT + int(OUTLIER_FRACTION * len(scaled)), len(scaled) // 20)
    lowest, highest = scaled[outlier_count], scaled[-1 - outlier_count]
    is_dominated = lowest < highest and scaled.std() > MAX_OUTLIER_FACTOR * scaled.clip(lowest, highest).std()
    statistic: Statistic = "median" if is_dominated else "mean"
    center = float(ordered[(len(ordered) - 1) // 2] if is_dominated else scaled.mean() * magnitude)
    deviation = float(scaled.std()) * magnitude or 1.0
    return [ShiftOutcome(name, sign, statistic, center, deviation) for name, sign in (("high", 1), ("low", -1))]
