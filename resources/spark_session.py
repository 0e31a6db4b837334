"""Starting the Spark session that the environment asks for. It imports no Dagster, so it can run before that loads."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from pyspark.sql import SparkSession

from sievework.environment import get_variable
from sievework.errors import InputError
from sievework.execution.executor import is_small
from sievework.execution.session import start_session
from sievework.settings import Source


def start_configured_session(
    master: str | None, log_file: Path | None, config: Mapping[str, str], *, small: bool
) -> SparkSession:
    """SIEVEWORK_SPARK_CONF may hold secrets, so it is read here: Dagster shows and stores a resource's config."""
    try:
        overrides = dict(pair.split("=", 1) for pair in shlex.split(get_variable("SPARK_CONF") or ""))
    except ValueError:
        raise InputError("SIEVEWORK_SPARK_CONF takes KEY=VALUE pairs with spaces between them.") from None
    return start_session(master, small=small, config={**config, **overrides}, log=log_file)


def is_small_source(source: Source) -> bool:
    """Whether a run on `source` is likely to be short. A file of unknown size counts as large, and UCI's as small."""
    files = [Path(location) for location in source.locations if not location.startswith("uci:")]
    return all(map(Path.is_file, files)) and is_small(sum(file.stat().st_size for file in files))
