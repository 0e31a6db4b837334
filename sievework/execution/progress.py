"""Progress of long Spark jobs, as log lines."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from py4j.protocol import Py4JError
from pyspark import SparkContext

log = logging.getLogger(__name__)


@contextmanager
def log_progress(activity: str, interval_seconds: float = 5.0) -> Iterator[None]:
    """While the block runs, log how long it has taken and how many of its Spark tasks are done."""
    finished = threading.Event()
    start_time = time.monotonic()

    def log_periodically() -> None:
        while not finished.wait(interval_seconds):
            log.info("%s: %.0f s so far%s", activity, time.monotonic() - start_time, _format_task_counts())

    thread = threading.Thread(target=log_periodically, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _format_task_counts() -> str:
    with suppress(Py4JError, OSError, AttributeError):  # the JVM may be starting or stopped
        if context := SparkContext._active_spark_context:
            tracker = context.statusTracker()
            if stages := [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]:
                done, total = sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
                return f", {done} of {total} Spark tasks done"
    return ""
