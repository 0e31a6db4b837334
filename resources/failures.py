"""Expected errors as Dagster failures whose cause is the only error in the run's log."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import dagster as dg

from sievework.errors import InputError, ServiceError

BAD_INPUT = "bad input"  # in a failure's metadata: whether the data or settings are at fault
IS_COMMAND_LINE = ContextVar("is_command_line", default=False)


@contextmanager
def explain_failures(dataset: str | None = None) -> Iterator[None]:
    """Show an expected error in the UI as its message, not as a stack trace."""
    try:
        yield
    except (InputError, ServiceError) as error:
        metadata: dict[str, bool | str] = {BAD_INPUT: isinstance(error, InputError)}
        if dataset and isinstance(error, InputError):
            metadata["where to change it"] = f"In the Launchpad of configure_dataset, or in datasets/{dataset}.yaml."
        message = str(error) if IS_COMMAND_LINE.get() else replace_flags_with_fields(str(error))
        raise dg.Failure(message, metadata=metadata, allow_retries=False) from None


def replace_flags_with_fields(message: str) -> str:
    """`--label last` becomes `label: last`, as it is written in the Launchpad and in a data set's YAML file."""
    return re.sub(r"--(label|format|name) ", r"\1: ", message).replace("--set ", "the setting ")


def install_log_filter(log: dg.DagsterLogManager) -> None:
    """Apply `_filter_record` to the whole run. Dagster has no public hook for the records that it logs itself."""
    for destination in (*log._dagster_handler._handlers, *log._dagster_handler._loggers):
        destination.addFilter(_filter_record)


def _filter_record(record: logging.LogRecord) -> bool:
    """Remove the stack trace of an expected failure, and the error that Dagster logs for each step after a failure."""
    event = getattr(record, "dagster_event", None)
    if event and event.is_step_failure and (error := event.step_failure_data.error):
        expected = event.step_failure_data.user_failure_data
        if (expected and BAD_INPUT in expected.metadata) or error.cls_name == "DagsterAssetCheckFailedError":
            error.stack.clear()
            record.msg = record.msg.partition("\nStack Trace:")[0]
    return bool(event) or not re.search(r"Dependencies for step .* Not executing\.$", str(record.msg))
