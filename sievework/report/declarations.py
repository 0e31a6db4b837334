"""The step of the stage `report`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sievework.report.results import Results
from sievework.settings import Settings
from sievework.step import declare_step
from sievework.step_record import StepRecord
from sievework.step_result import Presentation, StepResult


@dataclass(frozen=True)
class Report(StepResult):
    html: str

    def present(self) -> Presentation:
        content = self.html.encode()
        return Presentation(files={"report.html": content}, metadata={"kilobytes": len(content) // 1000})


@declare_step(Settings.model_fields)
def dataset_report(summary: dict[str, Any], records: Mapping[str, StepRecord]) -> Report:
    """`summary` is summary.json, and `records` are those that it was built from, of any subset of the stages."""
    return Report(Results.from_records(summary, records).render_page("report.html"))
