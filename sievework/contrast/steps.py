"""The value of the asset `contrast_findings`, with its tables and summary."""

import math
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sievework.contrast.charts import draw_dumbbells, draw_waterfall
from sievework.contrast.differences import SegmentSides
from sievework.contrast.result import Contrast
from sievework.contrast.sentences import ContrastWriter
from sievework.findings.conditions import CONDITIONS_TYPE
from sievework.step_result import Presentation, StepResult

_SIDE_NAMES = ("baseline", "comparison")


@dataclass(frozen=True)
class ContrastResult(StepResult):
    contrast: Contrast | None  # None without the setting findings.contrast

    def present(self) -> Presentation:
        if (contrast := self.contrast) is None:
            return Presentation()
        writer = ContrastWriter(contrast)
        findings = [
            _build_row(segment, contrast)
            | {"difference_elsewhere": segment.compute_difference_elsewhere(contrast.overall)}
            | {"log10_p": log10_p, "q_value": q_value, "sentence": writer.describe_finding(segment)}
            for segment, log10_p, q_value in contrast.findings
        ]
        contributions = [
            _build_row(segment, contrast)
            | {"rate_effect": rate_effect, "mix_effect": mix_effect, "segment": segment.name}
            for segment, rate_effect, mix_effect in contrast.contributions
        ]
        finding_schema = _build_schema(contrast, ["difference_elsewhere", "log10_p", "q_value"], "sentence")
        contribution_schema = _build_schema(contrast, ["rate_effect", "mix_effect"], "segment")
        return Presentation(
            tables={
                "contrast_findings": pa.Table.from_pylist(findings, finding_schema),
                "contrast_decomposition": pa.Table.from_pylist(contributions, contribution_schema),
            },
            summary=_build_summary(contrast),
            messages=list(writer.build_sentences()),
            charts={"contrast_findings": draw_dumbbells(writer), "contrast_decomposition": draw_waterfall(writer)},
            metadata={"segments": len(findings), "difference": contrast.overall.difference},
        )


def _build_schema(contrast: Contrast, number_columns: list[str], text_column: str) -> pa.Schema:
    fields = {"items": pa.list_(pa.string()), "conditions": CONDITIONS_TYPE, "count": pa.int64()}
    for side in _SIDE_NAMES:
        fields |= {f"{side}_count": pa.int64(), f"{side}_{contrast.statistic}": pa.float64()}
    return pa.schema(fields | dict.fromkeys(["difference", *number_columns], pa.float64()) | {text_column: pa.string()})


def _build_row(segment: SegmentSides, contrast: Contrast) -> dict[str, Any]:
    row: dict[str, Any] = {
        "items": segment.wording.texts,
        "conditions": [condition._asdict() for condition in segment.wording.conditions],
        "count": sum(side.row_count for side in segment.sides),
        "difference": None if math.isnan(segment.difference) else segment.difference,
    }
    for name, side in zip(_SIDE_NAMES, segment.sides, strict=True):
        row |= {f"{name}_count": side.row_count, f"{name}_{contrast.statistic}": side.mean if side.row_count else None}
    return row


def _build_summary(contrast: Contrast) -> dict[str, Any]:
    overall = contrast.overall
    low, high = contrast.interval or (None, None)
    return {
        "column": contrast.column,
        "values": contrast.values,
        "class": contrast.class_name,
        "statistic": contrast.statistic,
        "counts": [side.row_count for side in overall.sides],
        f"{contrast.statistic}s": [side.mean for side in overall.sides],
        "difference": overall.difference,
        "difference_low": low,
        "difference_high": high,
        "adjusted_difference": contrast.adjusted_difference,
        "count": len(contrast.findings),
        "alpha": contrast.alpha,
        "controls": None if contrast.design.warning else "family-wise error rate",
        "detectable_difference": contrast.sensitivity and contrast.sensitivity.difference,
        "segment_count": len(contrast.contributions),
        "rate_effect": contrast.rate_effect,
        "mix_effect": overall.difference - contrast.rate_effect,
        "is_reversal": contrast.is_reversal,
        "determining_columns": contrast.determining_columns,
    }
