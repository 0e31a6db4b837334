"""A failed Dagster run as the one error that the command line reports."""

import logging
import re

import dagster as dg

from resources.failures import BAD_INPUT
from resources.storage.metadata import unescape_markdown
from sievework.errors import InputError, ServiceError
from sievework.stages import get_check_error_type

log = logging.getLogger(__name__)


def get_run_error(result: dg.ExecuteInProcessResult) -> BaseException:
    for check in result.get_asset_check_evaluations():
        if check.blocking and not check.passed:
            asset, reason = check.asset_key.path[-1], unescape_markdown(check.description or "")
            return get_check_error_type(asset)(f"{asset} failed its check {check.check_name}. {reason}")
    for event in result.get_step_failure_events():
        expected, error = event.step_failure_data.user_failure_data, event.step_failure_data.error
        if expected and BAD_INPUT in expected.metadata:
            return (InputError if expected.metadata[BAD_INPUT].value else ServiceError)(expected.description)
        if error:
            cause = error.cause or error
            log.debug("%s", cause.to_string())
            if cause.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
                return KeyboardInterrupt()
            return ServiceError(
                f"{event.step_key} failed: {_extract_root_cause(cause.message)}\n"
                f"Run {result.run_id[:8]} in `sievework ui` has the full log; --verbose prints it."
            )
    return ServiceError(f"Run {result.run_id[:8]} failed. Its log is in `sievework ui`.")


def _extract_root_cause(message: str) -> str:
    """A Java error ends with its root cause, after many lines of stack."""
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    in_python_task = [line for line in lines[1:] if re.match(r"[\w.]+(Error|Exception): ", line)]
    return (in_python_task or causes or lines[:1])[-1][:500]
