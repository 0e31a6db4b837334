"""Where network searches keep the scores that they have counted."""

from dagster import ConfigurableResource
from pydantic import Field


class ScoreCacheResource(ConfigurableResource):
    """A cache in this process, backed by Redis when a URL is given, so that tasks and later runs share it."""

    redis_url: str | None = Field(None, description="Such as redis://127.0.0.1:6379/0.")
