"""Running one step, and the record of it from which summary.json and the report are built."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sievework.errors import NotApplicable
from sievework.execution.progress import log_progress
from sievework.execution.task_errors import unwrap_task_errors
from sievework.step_result import CheckResults, Presentation, StepResult

type Checked[Result] = tuple[Result, Callable[[], CheckResults]]  # a library call does not run the checks


@dataclass(frozen=True)
class StepRecord:
    presentation: Presentation = field(default_factory=Presentation)
    checks: CheckResults = field(default_factory=dict)
    seconds: float = 0.0
    skip_reason: str | None = None  # why the step does not apply; it then has no result


def run_step(name: str, step: Callable[[], Checked[StepResult]]) -> tuple[StepResult | None, StepRecord]:
    """Call `step`, and check and present its result."""
    start_time = time.perf_counter()
    try:
        with log_progress(name), unwrap_task_errors():
            result, run_checks = step()
            checks = run_checks()
            presentation = result.present()
    except NotApplicable as reason:
        return None, StepRecord(skip_reason=str(reason))
    json_fields = {key: to_json_value(getattr(presentation, key)) for key in ("summary", "metadata", "report_context")}
    checks = {
        name: replace(check, passed=bool(check.passed), metadata=to_json_value(check.metadata))
        for name, check in checks.items()
    }
    return result, StepRecord(replace(presentation, **json_fields), checks, time.perf_counter() - start_time)


def to_json_value(value: Any) -> Any:
    """`value` as plain dicts, lists and scalars. NaN and infinity raise ValueError."""
    return json.loads(json.dumps(value, allow_nan=False, default=_convert_for_json))


def _convert_for_json(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not JSON serializable")
