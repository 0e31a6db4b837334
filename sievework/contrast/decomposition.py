"""The overall difference as a sum, over a few disjoint segments, of rate effects and mix effects (Kitagawa 1955).

A row belongs to the first segment whose conditions it meets, and the last segment has no conditions.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sievework.contrast.differences import SegmentSides
from sievework.findings.residuals import StratifiedOutcome
from sievework.findings.selection import ListBuilder
from sievework.findings.selectors import Conjunction

MAX_FINDING_SEGMENTS = 3
MAX_SEGMENTS = 7
MIN_MIX_SHARE = 0.05  # the least change of the mix effect for which a segment is added, relative to the difference


class Contribution(NamedTuple):
    segment: SegmentSides
    rate_effect: float  # its difference, times its mean share of the two sides' rows
    mix_effect: float  # the change of its share, times how far its outcome is from the overall one


class _Split(NamedTuple):
    mix_change: float  # its magnitude, rounded so that a segment and its complement tie
    remaining_count: int  # the rows that the split segment keeps; so the smaller part is the one that gets a name
    conjunction: Conjunction


@dataclass(frozen=True)
class Segmenter:
    """Divides the sample."""

    builder: ListBuilder
    outcome: StratifiedOutcome
    is_comparison: np.ndarray

    def select_segments(self, findings: Sequence[Conjunction] = ()) -> list[Conjunction]:
        """The first `findings`. Other rows are split by conditions whose share differs significantly between sides."""
        segments = [*findings[:MAX_FINDING_SEGMENTS], ()]
        finding_count = len(segments) - 1
        splits: dict[Conjunction, _Split] = {}
        scale = abs(self._compute_rate_effect(np.ones_like(self.is_comparison)))
        while len(segments) < MAX_SEGMENTS:
            indices = self.assign_rows(segments)
            for index, parent in enumerate(segments[finding_count:], finding_count):
                if parent not in splits:
                    splits[parent] = max(self._list_splits(parent, indices == index), default=_Split(0, 0, ()))
            parent = max(splits, key=splits.__getitem__)
            split = splits.pop(parent)
            if split.mix_change <= MIN_MIX_SHARE * scale:
                break
            scale = max(scale, split.mix_change)
            segments.insert(segments.index(parent), split.conjunction)
        return segments

    def assign_rows(self, segments: Sequence[Conjunction]) -> np.ndarray:
        return np.argmax([self.builder.sample.match_rows(conjunction) for conjunction in segments], axis=0)

    def run_reversal_test(self, segments: Sequence[Conjunction], difference: float) -> float:
        """The p-value that, within `segments`, the sides differ in the direction opposite to `difference`."""
        scores = -np.sign(difference) * self.outcome.scores
        within = replace(self.outcome, scores=scores, strata=self.assign_rows(segments))
        return math.exp(within.run_test(self.is_comparison).log_p)

    def _list_splits(self, parent: Conjunction, rows: np.ndarray) -> Iterator[_Split]:
        """`rows` are those that belong to `parent`."""
        unsplit = self._compute_rate_effect(rows)
        for is_side in (self.is_comparison, ~self.is_comparison):
            search = self.builder.create_search(replace(self.outcome, scores=1.0 * (is_side & rows), strata=1 * rows))
            for net_score, coarse_selector in search.rank_extensions((), self.builder.space.coarse):
                if net_score < -self.builder.log_alpha:
                    break
                [selector] = search.refine_conjunction((coarse_selector,))
                if selector.can_extend(parent):
                    mask = self.builder.sample.match_rows([selector])
                    change = unsplit - self._compute_rate_effect(rows & mask) - self._compute_rate_effect(rows & ~mask)
                    yield _Split(round(abs(change), 9), int(np.count_nonzero(rows & ~mask)), (*parent, selector))

    def _compute_rate_effect(self, rows: np.ndarray) -> float:
        sides = self.is_comparison[rows]
        if not (counts := np.bincount(sides, minlength=2)).all():
            return 0.0
        means = np.bincount(sides, self.outcome.scores[rows]) / counts
        return float((counts / np.bincount(self.is_comparison)).mean() * (means[1] - means[0]))


def decompose_difference(overall: SegmentSides, segments: Sequence[SegmentSides]) -> Iterator[Contribution]:
    """A segment that only one side has is all mix effect."""
    overall_mean = sum(side.total / side.row_count for side in overall.sides) / 2
    for segment in segments:
        if means := [side.total / side.row_count for side in segment.sides if side.row_count]:
            pairs = zip(segment.sides, overall.sides, strict=True)
            baseline_share, comparison_share = (Fraction(part.row_count, both.row_count) for part, both in pairs)
            rate_effect = (baseline_share + comparison_share) / 2 * (means[-1] - means[0])
            mix_effect = (comparison_share - baseline_share) * ((means[0] + means[-1]) / 2 - overall_mean)
            yield Contribution(segment, float(rate_effect), float(mix_effect))
