"""What a contrast found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sievework.contrast.decomposition import Contribution
from sievework.contrast.differences import Comparison
from sievework.dataset import SamplingDesign
from sievework.findings.sensitivity import Sensitivity


class ContrastFinding(NamedTuple):
    comparison: Comparison
    log10_p: float
    q_value: float


@dataclass(frozen=True)
class Contrast:
    column: str
    values: tuple[str, str]  # the baseline first
    label: str
    class_name: str | None  # None for a numeric target
    overall: Comparison
    interval: tuple[float, float] | None
    adjusted_difference: float | None  # None if no column predicts the side
    findings: Sequence[ContrastFinding]
    contributions: Sequence[Contribution]
    is_reversal_significant: bool
    sensitivity: Sensitivity
    determining_columns: Sequence[str]
    adjust_for: Sequence[str]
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
    def is_reversed_everywhere(self) -> bool:
        differences = [contribution.comparison.difference for contribution in self.contributions]
        return all(difference * self.overall.difference < 0 for difference in differences)

    @property
    def is_reversal(self) -> bool:
        """Simpson's paradox: in every segment, or significantly on their average."""
        is_reversed_on_average = self.rate_effect * self.overall.difference < 0 and self.is_reversal_significant
        return self.is_reversed_everywhere or is_reversed_on_average
