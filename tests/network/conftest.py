import pytest

from tests.network import naive


@pytest.fixture(autouse=True)
def _unset_redis_url(monkeypatch):
    monkeypatch.delenv("SIEVEWORK_REDIS_URL", raising=False)


@pytest.fixture(scope="session")
def frame():
    """Too many variables for the exact search."""
    return naive.sample_random_network(14, 1_500, seed=1)
