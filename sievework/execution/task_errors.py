"""Our own errors, recovered from the stack traces that Spark wraps them in."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sievework import errors

_TASK_ERROR_PATTERN = re.compile(r"^sievework\.errors\.(\w+): (.*?)(?:\n\n|\n\tat |\n?\Z)", re.MULTILINE | re.DOTALL)


@contextmanager
def unwrap_task_errors() -> Iterator[None]:
    """An InputError raised by a task on Spark reaches the caller as it would from a task in this process."""
    try:
        yield
    except Exception as error:
        if match := _TASK_ERROR_PATTERN.search(str(error)):
            raise getattr(errors, match[1])(match[2]) from None
        raise
