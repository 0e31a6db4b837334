"""Caching of a Spark frame that is read several times."""

import threading
import uuid
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def cache_frame(frame: DataFrame) -> DataFrame:
    """Compute `frame` now, and cache it until the result is garbage collected.

    Unlike a local checkpoint, the cache keeps its lineage, so Spark recomputes the partitions of a lost executor.
    """
    from pyspark.sql import functions

    # Spark shares a cache among equal plans. A unique filter keeps it from serving a later read of a changed source.
    cached = frame.where(functions.lit(uuid.uuid4().hex) != "").persist()
    result = cached.alias("cached")
    # The collector can interrupt a call to the JVM, so the release must use another thread's connection.
    weakref.finalize(result, threading.Thread(target=_release, args=(cached,), daemon=True).start).atexit = False
    cached.count()
    return result


def _release(frame: DataFrame) -> None:
    with suppress(Exception):  # the session may have stopped
        frame.unpersist()
