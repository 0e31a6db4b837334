"""Temporary changes to the global state of other libraries."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.RLock()


@contextmanager
def isolate_process_state() -> Iterator[None]:
    """Run one such block at a time, and restore the warning filters and handler after it.

    Saving and restoring a global is not thread-safe: of two overlapping blocks, one would restore the other's value.
    """
    with _lock, warnings.catch_warnings():
        yield
