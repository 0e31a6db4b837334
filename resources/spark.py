"""The Spark session that every asset runs on."""

from pathlib import Path
from typing import Any

from dagster_pyspark import LazyPySparkResource
from pyspark.sql import SparkSession

from resources.spark_session import start_configured_session


class SparkResource(LazyPySparkResource):
    """Starts on first use, so that a run with nothing to do starts no JVM, and lasts as long as the process."""

    master: str | None = None
    log_file: str | None = None

    def start_session(self, *, small: bool = False) -> SparkSession:
        log = Path(self.log_file) if self.log_file else None
        return start_configured_session(self.master, log, self.spark_config, small=small)

    def _init_session(self) -> None:
        self._spark_session: Any = self.start_session()
