"""A cache of family scores: in this process, and optionally in Redis.

A namespace identifies one data set and score. In Redis it is one hash, from a family's key to a decimal number.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from sievework.errors import InputError

if TYPE_CHECKING:
    from redis import Redis

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_ENTRIES = 2_000_000  # about 250 MB; a full namespace is cleared
EXPIRY_SECONDS = 7 * 24 * 3600
TIMEOUT_SECONDS = 3
FIELDS_PER_COMMAND = 20_000


class ScoreCache:
    """The in-process cache. A copy that is sent to a task starts empty."""

    def __init__(self) -> None:
        self._namespaces: dict[str, dict[bytes, float]] = {}

    def get(self, namespace: str, keys: Sequence[bytes]) -> np.ndarray:
        """The score of each key, or NaN for a miss."""
        return np.fromiter(map(self._namespaces.get(namespace, {}).get, keys, repeat(math.nan)), float, len(keys))

    def put(self, namespace: str, keys: Sequence[bytes], scores: np.ndarray) -> None:
        entries = self._namespaces.setdefault(namespace, {})
        if len(entries) > MAX_ENTRIES:
            entries.clear()
        entries.update(zip(keys, scores.tolist(), strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_namespaces": {}}


class RedisScoreCache(ScoreCache):
    """Redis as a second level behind the in-process cache. The first failure logs a warning and disables it."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url, self._client, self.is_disabled = url, _create_client(url), False

    def get(self, namespace: str, keys: Sequence[bytes]) -> np.ndarray:
        scores = super().get(namespace, keys)
        misses = np.flatnonzero(np.isnan(scores))
        for start in range(0, len(misses), FIELDS_PER_COMMAND):
            if not self.is_disabled:
                indices = misses[start : start + FIELDS_PER_COMMAND]
                fields = [keys[index] for index in indices]
                with self._disable_on_error():
                    values: Any = self._client.hmget(_get_hash_name(namespace), fields)
                    scores[indices] = [float(value or "nan") for value in values]
                    super().put(namespace, fields, scores[indices])
        return scores

    def put(self, namespace: str, keys: Sequence[bytes], scores: np.ndarray) -> None:
        super().put(namespace, keys, scores)
        for start in range(0, len(keys), FIELDS_PER_COMMAND):
            if not self.is_disabled:
                chunk = slice(start, start + FIELDS_PER_COMMAND)
                fields: Any = dict(zip(keys[chunk], scores[chunk].tolist(), strict=True))
                with self._disable_on_error(), self._client.pipeline() as transaction:
                    transaction.hset(_get_hash_name(namespace), mapping=fields)
                    transaction.expire(_get_hash_name(namespace), EXPIRY_SECONDS)
                    transaction.execute()

    @contextmanager
    def _disable_on_error(self) -> Iterator[None]:
        from redis import RedisError

        try:
            yield
        except (RedisError, ValueError) as error:
            self.is_disabled = True
            logger.warning("The Redis score cache failed (%s). The search continues without it.", error)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_client": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _client=_create_client(state["_url"]))


def open_cache(redis_url: str | None) -> ScoreCache:
    return RedisScoreCache(redis_url) if redis_url else ScoreCache()


def _get_hash_name(namespace: str) -> str:
    return f"sievework:scores:{FORMAT_VERSION}:{namespace}"


def _create_client(url: str) -> Redis:
    from redis import Redis, RedisError
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    try:
        client = Redis.from_url(
            url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS, retry=Retry(NoBackoff(), 1)
        )
        client.connection_pool.make_connection()  # validates the URL's options without connecting
    # The library's messages may quote a part of the URL, and so a password.
    except ValueError:
        raise InputError(
            "The Redis URL must be redis://HOST:PORT/DB, rediss://... or unix://PATH, with valid option values."
        ) from None
    except TypeError, AttributeError, RedisError:
        raise InputError(
            "The Redis URL has an unknown or invalid option after its '?'. Remove that option. "
            "For TLS, use the scheme rediss:// instead of ssl=true."
        ) from None
    return client
