"""Opening a home's Dagster instance."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import dagster as dg
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from sqlalchemy import Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from pipelines.deployment import Deployment
from sievework.errors import InputError, ServiceError


@contextmanager
def open_instance(deployment: Deployment) -> Iterator[dg.DagsterInstance]:
    # Two processes that both find a new home would both create its databases.
    try:
        with deployment.home.get_lock("_instance"):
            instance = _load_instance(deployment)
        with instance:
            yield instance
    except (DBAPIError, sqlite3.Error) as error:
        raise ServiceError(f"Dagster's database failed: {getattr(error, 'orig', error)}.") from None


@lru_cache(8)
def _get_sqlite_engine(url: str) -> Engine:
    return create_engine(url, poolclass=NullPool, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS})


def _load_instance(deployment: Deployment) -> dg.DagsterInstance:
    from dagster._core.storage.event_log.sqlite import sqlite_event_log  # slow, and a rerun does not need it

    # Dagster's SQLite event log creates an engine for each statement, and so compiles each statement again.
    # That is a quarter of the Python CPU time of a small run.
    vars(sqlite_event_log)["create_engine"] = lambda url, **_: _get_sqlite_engine(url)
    try:
        return dg.DagsterInstance.from_config(str(deployment.get_instance_directory()))
    except dg.DagsterInvalidConfigError as error:  # such as an environment variable that is not set
        causes = (getattr(detail.error_data, "message", detail.message) for detail in error.errors)
        reasons = " ".join(
            cause.strip().removeprefix("dagster._config.errors.PostProcessingError: ") for cause in causes
        )
        raise InputError(f"{deployment.home.dagster / 'dagster.yaml'} is not valid. {reasons or error}") from None
