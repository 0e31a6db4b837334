import numpy as np
import pytest

from sievework import InputError, learn_network
from sievework.network.scoring import cache, scorer
from tests.support.redis_server import run_redis_server


@pytest.fixture
def server():
    with run_redis_server() as redis_server:
        if redis_server is None:
            pytest.skip("redis-server is not on the PATH")
        yield redis_server


@pytest.fixture
def batch_sizes(monkeypatch):
    """The size of each batch of families that is counted from the rows."""
    sizes, compute_scores = [], scorer.FamilyScorer.compute_scores

    def record_batch_size(self, families, scores):
        sizes.append(len(families))
        return compute_scores(self, families, scores)

    monkeypatch.setattr(scorer.FamilyScorer, "compute_scores", record_batch_size)
    return sizes


def test_a_warm_cache_leaves_only_the_pairs_to_count(frame, server, batch_sizes, monkeypatch):
    expected = learn_network(frame).summary
    assert learn_network(frame, redis_url=server.url).summary == expected
    batch_sizes.clear()
    monkeypatch.setenv("SIEVEWORK_REDIS_URL", server.url)
    assert learn_network(frame[::-1]).summary == expected
    assert batch_sizes == [14 * 14]


def test_entries_are_decimal_expire_and_are_namespaced_by_data_and_score(frame, server):
    changed = frame.copy()
    changed.iloc[0] = changed.iloc[1]
    runs = [(frame, {}), (changed, {}), (frame, {"score": "bdeu"}), (frame, {"score": "bdeu", "prior_size": 5})]
    for rows, settings in runs:
        options = {"algorithm": "hill_climb", **settings}
        assert learn_network(rows, redis_url=server.url, **options).summary == learn_network(rows, **options).summary
    names = server.client.keys()
    assert sorted(name.split(b":")[-1] for name in names) == [b"bdeu-1.0", b"bdeu-5.0", b"bic", b"bic"]
    for name in names:
        assert 0 < server.client.ttl(name) <= cache.EXPIRY_SECONDS
        assert all(float(value) < 0 for value in server.client.hvals(name))


def test_a_redis_failure_warns_once_and_preserves_the_result(frame, server, monkeypatch, caplog):
    disabled_flags, put = [], cache.RedisScoreCache.put

    def put_then_stop_server(self, *arguments):
        put(self, *arguments)
        disabled_flags.append(self.is_disabled)
        if len(disabled_flags) == 3:
            server.stop()

    monkeypatch.setattr(cache.RedisScoreCache, "put", put_then_stop_server)
    assert learn_network(frame, redis_url=server.url).summary == learn_network(frame).summary
    assert disabled_flags[2:4] == [False, True]
    assert [record_step.levelname for record_step in caplog.records if "Redis" in record_step.message] == ["WARNING"]


def test_a_non_numeric_value_disables_redis(frame, server, caplog):
    expected = learn_network(frame, redis_url=server.url).summary
    (name,) = server.client.keys()
    server.client.hset(name, mapping=dict.fromkeys(server.client.hkeys(name), "text"))
    assert learn_network(frame, redis_url=server.url).summary == expected
    assert "continues without it" in caplog.text


def test_a_full_cache_is_cleared_and_preserves_the_result(frame, monkeypatch, batch_sizes):
    expected, unbounded_count = learn_network(frame).summary, sum(batch_sizes)
    batch_sizes.clear()
    monkeypatch.setattr(cache, "MAX_ENTRIES", 50)
    assert learn_network(frame).summary == expected
    assert sum(batch_sizes) > unbounded_count


def test_scores_round_trip_exactly(server):
    scores, keys = np.array([-1 / 3, -1e8 - 1e-7, -np.inf]), [b"a", b"\x00b", b"c"]
    cache.open_cache(server.url).put("namespace", keys, scores)
    assert cache.open_cache(server.url).get("namespace", keys).tolist() == scores.tolist()


@pytest.mark.parametrize("options", ["ssl=true", "colour=secret", "protocol=secret", "db=secret", "cache=secret"])
def test_an_invalid_url_option_is_rejected_without_the_password(server, options):
    with pytest.raises(InputError, match=r"Redis URL.*option") as raised:
        cache.open_cache(f"{server.url.replace('//', '//user:secret@')}?{options}")
    assert "secret" not in str(raised.value)
    assert raised.value.__suppress_context__


def test_spark_tasks_share_the_cache(frame, server, spark, batch_sizes, monkeypatch):
    monkeypatch.setattr("sievework.network.search.memetic.population.MIN_SPARK_JOB_COST", 0)
    expected, local_count = learn_network(frame).summary, sum(batch_sizes)
    batch_sizes.clear()
    assert learn_network(frame, spark=spark, redis_url=server.url).summary == expected
    (name,) = server.client.keys()
    assert sum(batch_sizes) < local_count == server.client.hlen(name)  # the islands' scores were written by executors
