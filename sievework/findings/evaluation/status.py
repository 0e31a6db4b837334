"""Whether a finding holds on new rows. Each of the three claims is tested at alpha over all findings."""

import math
from enum import StrEnum

import numpy as np
from scipy.special import ndtr

from sievework.findings.effects import Effect
from sievework.findings.segment_tests import SegmentSums, to_class_table

# Shares of the earlier effect.
WEAKER_SHARE = 0.9  # `weaker`: the new effect is significantly under it
GONE_SHARE = 2 / 3  # `gone`: the new effect is significantly under it,
GONE_ESTIMATE_SHARE = 1 / 3  # and its estimate is under this one
MIN_GROUP_COUNT = 5  # on each side of a segment; with fewer, their variance is unknown


class FindingStatus(StrEnum):
    GONE = "gone"
    WEAKER = "weaker"
    HOLDS = "holds"
    UNDECIDED = "undecided"
    NEW = "new"  # only in `finding_changes`


def decide_status(effect: Effect, earlier: Effect, log_p: float, can_decline: bool, level: float) -> FindingStatus:
    """`log_p` tests the association on the new rows, and `level` is one finding's share of alpha."""

    def is_under(share: float) -> bool:
        deviation = math.sqrt(effect.variance + share**2 * earlier.variance)
        return can_decline and deviation > 0 and ndtr((effect.value - share * earlier.value) / deviation) <= level

    if is_under(GONE_SHARE) and effect.value < GONE_ESTIMATE_SHARE * earlier.value:
        return FindingStatus.GONE
    if is_under(WEAKER_SHARE):
        return FindingStatus.WEAKER
    return FindingStatus.HOLDS if log_p <= math.log(level) else FindingStatus.UNDECIDED


def can_show_decline(sums: SegmentSums, is_rate: bool, has_groups: bool) -> bool:
    """False for an infinite odds ratio, whose corrected value reflects only the row count, and for too few groups."""
    if is_rate:
        table = to_class_table(sums.by_stratum)
        if not np.any((table[:, 1, 0] > 0) & (table[:, 0, 1] > 0)):
            return False
    if not has_groups:
        return True
    keys, cell_sums = sums.by_cell[0]
    groups = keys // len(sums.by_stratum)
    return all(len(np.unique(groups[side_counts > 0])) >= MIN_GROUP_COUNT for side_counts in cell_sums[..., 0].T)
