"""What was searched, as summary.json states it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sievework.dataset import SamplingDesign
from sievework.findings.estimates import LeadingFinding
from sievework.findings.outcomes import Statistic


@dataclass(frozen=True)
class SearchSummary:
    label: str
    target_type: Literal["class", "number"]
    statistic: Statistic  # what the findings test
    center: float | None  # of a numeric target: it divides the classes "high" and "low"
    classes: tuple[str, ...]  # in the order searched
    alpha: float
    row_count: int
    design: SamplingDesign
    searched_row_count: int
    condition_count: int
    max_conditions: int
    significant_column_count: int  # those whose best condition is significant by itself, on the searched rows
    detectable_difference: float | None
    detectable_within_unit_difference: float | None
    adjust_for: tuple[str, ...]
    stratum_count: int
    min_bin_count: int | None  # of a numeric column in `adjust_for`
    confounding_warning: str | None

    @property
    def warning(self) -> str | None:
        """Why no error rate is guaranteed."""
        return self.design.warning or self.confounding_warning


def build_summary(findings: Sequence[LeadingFinding], search: SearchSummary) -> dict[str, Any]:
    by_class = dict.fromkeys(search.classes, 0)
    for finding in findings:
        by_class[finding.class_name] += 1
    return {key: value for key, value in vars(search).items() if key != "design"} | {
        "unit_count": search.design.unit_count,
        "dependence_warning": search.design.warning,
        "classes": list(search.classes),
        "adjust_for": list(search.adjust_for),
        "controls": None if search.warning else "family-wise error rate",
        "is_unit_sample": False,  # a documented key of format 1, in which it may be true
        "count": len(findings),
        "by_class": by_class,
    }
