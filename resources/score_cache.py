"""Where network searches keep the scores that they have counted."""

from typing import TYPE_CHECKING

from dagster import ConfigurableResource
from pydantic import Field

if TYPE_CHECKING:
    from sievework.network.scoring.cache import ScoreCache


class ScoreCacheResource(ConfigurableResource):
    """A cache in this process, backed by Redis when a URL is given, so that tasks and later runs share it."""

    redis_url: str | None = Field(None, description="Such as redis://127.0.0.1:6379/0.")

    def open(self) -> ScoreCache:
        from sievework.network.scoring.cache import open_cache

        return open_cache(self.redis_url)
