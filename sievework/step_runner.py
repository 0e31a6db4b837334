"""Running declared steps in this process, with their results kept in memory."""

from functools import partial
from typing import Any

from sievework.errors import NotApplicable
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.stages import get_check_error_type, get_step
from sievework.step import Step
from sievework.step_record import StepRecord, run_step


class StepRunner:
    """Runs each step at most once. `arguments` are by parameter name; an asset's name stands in for its step."""

    def __init__(self, settings: Settings, executor: Executor, **arguments: Any) -> None:
        self.settings = settings
        self.arguments = {"executor": executor, "cache": {}, **arguments}
        self.records: dict[str, StepRecord] = {}

    def compute(self, step: Step) -> Any:
        """The result of `step`, after those of the inputs that it reads. Nothing is checked or presented."""
        if step.name in self.records and (reason := self.records[step.name].skip_reason):
            raise NotApplicable(reason)
        if step.name not in self.arguments:
            self.arguments[step.name], _ = step.call(self.settings, self.arguments, self._compute_input)
        return self.arguments[step.name]

    def record(self, step: Step) -> None:
        """Compute, check and present `step` into `records`, as its asset does. A failed blocking check raises."""
        result, record = run_step(step.name, partial(step.call, self.settings, self.arguments, self._compute_input))
        if failure := step.describe_blocking_failure(record.checks):
            raise get_check_error_type(step.name)(failure)
        self.records[step.name] = record
        if result is not None:
            self.arguments[step.name] = result

    def _compute_input(self, asset: str) -> Any:
        return self.compute(get_step(asset))
