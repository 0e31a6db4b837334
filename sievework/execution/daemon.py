"""The process that forks Spark's Python workers, set up so that a task costs milliseconds.

Before each task PySpark rereads every archive on the import path, and after it collects all garbage. With the
archives removed from the path and the libraries excluded from garbage collection, both are fast.
"""

import gc
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from sievework.execution import ignore_pandas_version_warning


def _serve_until_disconnected(serve: Callable[..., int], *arguments: Any) -> int:
    try:
        return serve(*arguments)
    except ConnectionError:
        return 1


def _report_unraisable(unraisable: Any) -> None:
    # The finalizer of a worker's output file flushes it again after the JVM has closed the socket.
    if not isinstance(unraisable.exc_value, ConnectionError):
        sys.__unraisablehook__(unraisable)


if __name__ == "__main__":
    # The installed packages hold the same modules as Spark's archives, already compiled.
    archives = [entry for entry in sys.path if entry.endswith((".zip", ".jar"))]
    for archive in archives:
        sys.path.remove(archive)
        sys.path_importer_cache.pop(archive, None)

    ignore_pandas_version_warning()
    gc.disable()
    # Loaded once here rather than once in each worker.
    import pandas  # noqa: F401
    import pyarrow.compute  # noqa: F401
    import pyspark.worker  # noqa: F401
    from numba.core.registry import cpu_target
    from pyspark import daemon

    # numba fills its registries on a process's first call of any kernel, which takes as long as importing it.
    cpu_target.target_context.refresh()

    # An exiting JVM closes the sockets of idle workers. PySpark raises or prints their error, depending on a setting.
    vars(daemon).update(worker=partial(_serve_until_disconnected, daemon.worker), print=lambda *_, **__: None)
    sys.unraisablehook = _report_unraisable

    gc.freeze()
    gc.enable()
    daemon.manager()
