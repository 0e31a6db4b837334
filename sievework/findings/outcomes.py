"""What a finding is about: one class against the rest, or one direction of a numeric target."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from sievework.findings.source import ColumnBatch

_SCORES_PER_DEVIATION = 4
_MAX_DEVIATIONS = 3


@dataclass(frozen=True)
class ClassOutcome:
    name: str
    class_index: int
    score_count: int = 2

    def match_class(self, batch: ColumnBatch) -> np.ndarray:
        return batch.labels == self.class_index

    def compute_scores(self, batch: ColumnBatch) -> np.ndarray:
        return self.match_class(batch).view(np.uint8)


@dataclass(frozen=True)
class ShiftOutcome:
    """Tests read bounded normal scores of the target's ranks, so an outlier cannot dominate them."""

    name: str
    sign: int  # 1 for high values, -1 for low values
    center: float  # the sample's mean; the outcome's class is the rows on its side of it
    edges: np.ndarray  # the least target value of each score but the first
    scores: np.ndarray
    score_count: int = 2 * _MAX_DEVIATIONS * _SCORES_PER_DEVIATION + 1

    def match_class(self, batch: ColumnBatch) -> np.ndarray:
        assert batch.target is not None
        return (batch.target > self.center) == (self.sign > 0)

    def compute_scores(self, batch: ColumnBatch) -> np.ndarray:
        assert batch.target is not None
        scores = self.scores[self.edges.searchsorted(batch.target, side="right")]
        return scores if self.sign > 0 else self.score_count - 1 - scores


type FindingOutcome = ClassOutcome | ShiftOutcome


def create_shift_outcomes(target: np.ndarray) -> list[FindingOutcome]:
    values, counts = np.unique(target, return_counts=True)
    deviations = ndtri((counts.cumsum() - counts / 2) / len(target)).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
    value_scores = np.rint((deviations + _MAX_DEVIATIONS) * _SCORES_PER_DEVIATION).astype(np.uint8)
    scores, first_indices = np.unique(value_scores, return_index=True)
    edges, center = values[first_indices[1:]], float(target.mean())
    return [ShiftOutcome("high", 1, center, edges, scores), ShiftOutcome("low", -1, center, edges, scores)]
