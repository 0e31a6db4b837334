"""The overall difference as a sum, over a few disjoint segments, of rate effects and mix effects (Kitagawa 1955).

A row belongs to the first segment whose conditions it meets, and the last segment has no conditions.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sievework.contrast.differences import Comparison
from sievework.contrast.scores import ContrastScores
from sievework.findings.residuals import StratifiedOutcome
from sievework.findings.selection import ListBuilder
from sievework.findings.selectors import Conjunction

MAX_FINDING_SEGMENTS = 3
MAX_SEGMENTS = 7
MIN_MIX_SHARE = 0.05  # the least change of the mix effect for which a segment is added, relative to the difference


class Contribution(NamedTuple):
    comparison: Comparison
    rate_effect: float  # its difference, times its mean share of the two sides' rows
    mix_effect: float  # the change of its share, times how far its outcome is from the overall one


class _Split(NamedTuple):
    mix_change: float  # its magnitude, rounded so that a segment and its complement tie
    remaining_count: int  # the rows that the split segment keeps; so the smaller part is the one that gets a name
    conjunction: Conjunction


def select_segments(builder: ListBuilder, scores: ContrastScores, findings: Sequence[Conjunction]) -> list[Conjunction]:
    """The first `findings`. The other rows are split by conditions whose share differs significantly between sides."""
    segments = [*findings[:MAX_FINDING_SEGMENTS], ()]
    finding_count = len(segments) - 1
    splits: dict[Conjunction, _Split] = {}
    scale = abs(_compute_rate_effect(scores, np.ones(len(scores.values), bool)))
    while len(segments) < MAX_SEGMENTS and not scores.is_balanced:
        indices = _assign_segments(builder, segments)
        for index, parent in enumerate(segments[finding_count:], finding_count):
            if parent not in splits:
                splits[parent] = max(_list_splits(builder, scores, parent, indices == index), default=_Split(0, 0, ()))
        parent = max(splits, key=splits.__getitem__)
        split = splits.pop(parent)
        if split.mix_change <= MIN_MIX_SHARE * scale:
            break
        scale = max(scale, split.mix_change)
        segments.insert(segments.index(parent), split.conjunction)
    return segments


def _assign_segments(builder: ListBuilder, segments: Sequence[Conjunction]) -> np.ndarray:
    return np.argmax([builder.sample.match_rows(conjunction) for conjunction in segments], axis=0)


def _list_splits(
    builder: ListBuilder, scores: ContrastScores, parent: Conjunction, rows: np.ndarray
) -> Iterator[_Split]:
    """`rows` are those that belong to `parent`."""
    unsplit = _compute_rate_effect(scores, rows)
    for is_side in (scores.is_second, ~scores.is_second):
        side = StratifiedOutcome(scores.outcome, 1.0 * (is_side & rows), 1 * rows, scores.clusterings)
        search = builder.create_search(side)
        for net_score, coarse_selector in search.rank_extensions((), builder.space.coarse):
            if net_score < -builder.log_alpha:
                break
            [selector] = search.refine_conjunction((coarse_selector,))
            if selector.can_extend(parent):
                mask = builder.sample.match_rows([selector])
                parts = rows & mask, rows & ~mask
                change = unsplit - sum(_compute_rate_effect(scores, part) for part in parts)
                yield _Split(round(abs(change), 9), int(np.count_nonzero(parts[1])), (*parent, selector))


def _compute_rate_effect(scores: ContrastScores, rows: np.ndarray) -> float:
    """On the sample, to choose segments."""
    counts = np.bincount(scores.is_second[rows], minlength=2)
    if not counts.all():
        return 0.0
    means = np.bincount(scores.is_second[rows], scores.values[rows]) / counts
    return float((counts / np.bincount(scores.is_second)).mean() * (means[1] - means[0]))


def decompose_difference(overall: Comparison, segments: Sequence[Comparison]) -> Iterator[Contribution]:
    """A segment that only one side has is all mix effect."""
    overall_mean = sum(side.total / side.count for side in (overall.baseline, overall.second)) / 2
    for segment in segments:
        if not (means := [side.total / side.count for side in (segment.baseline, segment.second) if side.count]):
            continue
        baseline_share = Fraction(segment.baseline.count, overall.baseline.count)
        second_share = Fraction(segment.second.count, overall.second.count)
        rate_effect = (baseline_share + second_share) / 2 * (means[-1] - means[0])
        mix_effect = (second_share - baseline_share) * ((means[0] + means[-1]) / 2 - overall_mean)
        yield Contribution(segment, float(rate_effect), float(mix_effect))


def run_reversal_test(
    builder: ListBuilder, scores: ContrastScores, segments: Sequence[Conjunction], difference: float
) -> bool:
    """Whether, within `segments`, the sides differ significantly in the direction opposite to `difference`."""
    strata = _assign_segments(builder, segments)
    within = StratifiedOutcome(scores.outcome, -np.sign(difference) * scores.values, strata, scores.clusterings)
    return within.run_test(scores.is_second).log_p <= builder.log_alpha - math.log(2)
