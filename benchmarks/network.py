"""Bayesian networks beside PyBNesian and pyAgrum."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.support.harness import (
    DATA,
    MISSING,
    Table,
    compute_geometric_mean,
    create_temporary_directory,
    import_peer,
    pin_to_one_core,
    time_call,
)
from benchmarks.support.pybnesian_peer import climb_with_pybnesian
from sievework import learn_network
from sievework.cleaning.api import prepare
from sievework.network.scoring.cache import ScoreCache
from sievework.settings.network import NetworkSettings
from tests.support.network_samples import BEST_PEER_BIC, NetworkSample
from tests.support.network_steps import learn_from_dataset
from tests.support.redis_server import run_redis_server


def bench_default_search() -> Table:
    """The default search beside PyBNesian's hill climbing

    Samples of published networks, under plain BIC, on one core, warm, from the same pandas frame. An independent judge
    gives BIC above the true network's, and SHD. "Reached" is the time from the call, encoding included, until the
    search first holds a network as good as PyBNesian's last. The whole search may take 3 times PyBNesian's time, or 2
    seconds. The best peer's BIC is a recorded value: the best of PyBNesian, pyAgrum, pgmpy, and bnlearn with restarts
    or tabu search.
    """
    pin_to_one_core()
    with create_temporary_directory() as directory:
        warm_up_kernels(directory)
        rows = [
            compare_with_pybnesian(NetworkSample(DATA, name, row_count, directory), best)
            for (name, row_count), best in BEST_PEER_BIC.items()
        ]
    best_count = sum(row["BIC"] >= row["best peer's BIC"] for row in rows)
    peer_shd = MISSING if rows[0]["PyBNesian SHD"] == MISSING else sum(row["PyBNesian SHD"] for row in rows)
    return Table(
        rows,
        f"BIC is at least the best peer's on {best_count} of {len(rows)}. "
        f"Summed SHD: {sum(row['SHD'] for row in rows)}; PyBNesian: {peer_shd}. "
        f"Times sooner, by geometric mean: {compute_geometric_mean(row['times sooner'] for row in rows)}.",
    )


def bench_structure_prior() -> Table:
    """The default structure prior beside plain BIC

    On samples of published networks, a cell is the SHD to the true network, or BIC above the true network's. On coin
    flips, where every arc is false, it is the largest SHD of five samples under the prior, and that of one under
    plain BIC with `effort=10000`.
    """
    rows: list[dict[str, Any]] = []
    with create_temporary_directory() as directory:
        for (name, row_count), best_peer in BEST_PEER_BIC.items():
            sample = NetworkSample(DATA, name, row_count, directory)
            default, plain = (
                sample.score_arcs(learn_network(sample.frame, structure_prior=weight).summary["arcs"])
                for weight in (1, 0)
            )
            rows.append(
                {"sample": sample.title, "SHD": default["shd"], "plain SHD": plain["shd"]}
                | {"BIC": round(default["bic_minus_true"]), "plain BIC": round(plain["bic_minus_true"])}
                | {"best peer's BIC": best_peer}
            )
    default_sum, plain_sum = (sum(row[column] for row in rows) for column in ("SHD", "plain SHD"))
    for shape in ((100, 200), (60, 2_000)):
        samples = [np.random.default_rng(seed).integers(2, size=shape) for seed in range(5)]
        rows.append(
            dict.fromkeys(rows[0])
            | {"sample": f"{shape[1]:,} coins, {shape[0]} rows"}
            | {"SHD": max(len(learn_network(flips).arcs) for flips in samples)}
            | {"plain SHD": len(learn_network(samples[0], structure_prior=0, effort=10_000).arcs)}
        )
    return Table(rows, f"Summed SHD on the published networks: {default_sum}; with plain BIC: {plain_sum}.")


def warm_up_kernels(directory: Path) -> None:
    frame = NetworkSample(DATA, "alarm", 500, directory).frame
    for algorithm in ("memetic", "dga"):
        learn_network(frame, algorithm=algorithm, generations=2)


def compare_with_pybnesian(sample: NetworkSample, best_peer: int) -> dict[str, Any]:
    start_time = time.time()
    seconds, network = time_call(lambda: learn_network(sample.frame, structure_prior=0))
    result = sample.score_arcs(network.summary["arcs"])
    assert abs(result["bic"] - network.value) < 0.06, "the reference scorer disagrees with our BIC"
    row = {"sample": sample.title, "BIC": round(result["bic_minus_true"]), "best peer's BIC": best_peer}
    row |= {"SHD": result["shd"], "seconds": seconds}
    peer_seconds, arcs = climb_with_pybnesian(sample.frame)
    columns = ("PyBNesian BIC", "PyBNesian SHD", "PyBNesian seconds", "reached", "times sooner", "share of allowance")
    if arcs is None:
        return row | dict.fromkeys(columns, MISSING)
    peer_result = sample.score_arcs(arcs)
    reached = next((step.time - start_time for step in network.steps if step.score >= peer_result["bic"]), np.inf)
    values = round(peer_result["bic_minus_true"]), peer_result["shd"], peer_seconds, reached, peer_seconds / reached
    return row | dict(zip(columns, (*values, seconds / max(2, 3 * peer_seconds)), strict=True))


def bench_algorithms() -> Table:
    """Every search and the peers, on 3,000 rows of alarm

    Plain BIC, one core, warm. Each of ours runs with five seeds, and is shown by its worst and its median. BIC is above
    the true network's.
    """
    pin_to_one_core()
    with create_temporary_directory() as directory:
        warm_up_kernels(directory)
        sample, rows = NetworkSample(DATA, "alarm", 3_000, directory), []
        for algorithm in ("memetic", "ekga", "dga", "hill_climb"):
            runs = [time_call(partial(learn_arcs, sample, algorithm=algorithm, seed=seed)) for seed in range(5)]
            rows.append(summarize_runs(algorithm, sample, runs))
        rows.append(summarize_runs("PyBNesian hill climbing", sample, [climb_with_pybnesian(sample.frame)]))
        rows.append(summarize_runs("pyAgrum tabu", sample, [time_call(partial(search_with_pyagrum, sample.frame), 2)]))
    return Table(rows)


def learn_arcs(sample: NetworkSample, **settings: Any) -> list[list[str]]:
    return learn_network(sample.frame, structure_prior=0, **settings).summary["arcs"]


def search_with_pyagrum(frame: Any) -> list[tuple[str, str]] | None:
    pyagrum = import_peer("pyagrum")
    if pyagrum is None:
        return None
    learner = pyagrum.BNLearner(frame)
    learner.setNumberOfThreads(1)
    learner.useScoreBIC().useNoPrior().useLocalSearchWithTabuList()
    return [(learner.nameFromId(parent), learner.nameFromId(child)) for parent, child in learner.learnDAG().arcs()]


def summarize_runs(name: str, sample: NetworkSample, runs: list[tuple[float, Any]]) -> dict[str, Any]:
    if runs[0][1] is None:
        return {"search": name} | dict.fromkeys(("worst BIC", "median BIC", "median SHD", "seconds"), MISSING)
    references = [sample.score_arcs(arcs) for _, arcs in runs]
    bics = [reference["bic_minus_true"] for reference in references]
    return {
        "search": name,
        "worst BIC": round(min(bics)),
        "median BIC": round(np.median(bics)),
        "median SHD": round(np.median([reference["shd"] for reference in references])),
        "seconds": float(np.median([seconds for seconds, _ in runs])),
    }


class NoCache(ScoreCache):
    def put(self, *_: Any) -> None:
        """Store nothing."""


def bench_ablation() -> Table:
    """What the superstructure, the cache and distribution each do

    On 3,000 rows of alarm, with Spark on this machine's cores and Redis on loopback. Only the superstructure may change
    the network. On data this small, Redis and Spark cost more than the counting that they spare.
    """
    from sievework.execution.session import start_session

    spark, rows = start_session(), []
    with create_temporary_directory() as directory, run_redis_server() as server:
        warm_up_kernels(directory)
        sample = NetworkSample(DATA, "alarm", 3_000, directory)
        learn_network(sample.frame, spark=spark, algorithm="dga", generations=2)  # starts the workers
        for algorithm in ("memetic", "ekga", "dga"):
            learn, settings = partial(learn_network, sample.frame, algorithm=algorithm), {"algorithm": algorithm}
            variants = {
                "defaults, in process": learn,
                "no superstructure": partial(learn, superstructure=False),
                "no cache": partial(
                    learn_from_dataset, prepare(sample.frame), NetworkSettings.parse(**settings), 0, NoCache()
                ),
                "on Spark": partial(learn, spark=spark),
            }
            if server:
                server.client.flushdb()
                variants |= dict.fromkeys(("Redis, first run", "Redis, again"), partial(learn, redis_url=server.url))
            for variant, run in variants.items():
                seconds, network = time_call(run)
                bic = round(sample.score_arcs(network.summary["arcs"])["bic_minus_true"])
                rows.append({"search": algorithm, "variant": variant, "BIC": bic, "seconds": seconds})
    return Table(rows, "" if server else f"Redis: {MISSING}.")
