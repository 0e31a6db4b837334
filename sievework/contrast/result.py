"""What a contrast found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sievework.contrast.decomposition import Contribution
from sievework.contrast.differences import SegmentSides
from sievework.dataset import SamplingDesign
from sievework.findings.sensitivity import Sensitivity


class ContrastFinding(NamedTuple):
    segment: SegmentSides
    log10_p: float
    q_value: float


@dataclass(frozen=True)
class Contrast:
    column: str
    values: tuple[str, str]  # the baseline first
    label: str
    class_name: str | None  # None for a numeric target
    overall: SegmentSides
    interval: tuple[float, float] | None
    adjusted_difference: float | None  # None if no column predicts the side
    findings: Sequence[ContrastFinding]
    contributions: Sequence[Contribution]
    reversal_p_value: float  # one-sided; 1 unless the rate effect's sign is opposite to the difference's
    sensitivity: Sensitivity | None  # None if no segment could be tested
    determining_columns: Sequence[str]
    alpha: float
    design: SamplingDesign
    row_count: int  # with those that have no side
    searched_row_count: int

    @property
    def statistic(self) -> str:
        return "mean" if self.class_name is None else "rate"

    @property
    def rate_effect(self) -> float:
        return sum(contribution.rate_effect for contribution in self.contributions)

    @property
    def is_reversal(self) -> bool:
        """Simpson's paradox."""
        return self.reversal_p_value <= self.alpha / 2
