"""Many data sets from the command line. Each worker keeps one JVM for all the data sets that it runs."""

import multiprocessing
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pipelines.cli import console
from pipelines.cli.commands import require_checks_passed
from pipelines.cli.runner import run_dataset
from pipelines.deployment import Deployment
from resources.catalog.registry import Catalog
from sievework.errors import InputError
from sievework.report.snapshot import read_summary


class BackfillResult(NamedTuple):
    name: str
    status: int  # as the exit status of its own run would be
    seconds: float
    remark: str


def run_backfill(deployment: Deployment, names: Sequence[str], stages: Sequence[str], jobs: int) -> int:
    """Run each data set with its own settings, print the outcomes, and return the exit status."""
    catalog = Catalog(deployment.home)
    catalog.require(names)
    if not (names := list(dict.fromkeys(names)) or catalog.list_names()):
        raise InputError("No data set is registered. Add some with `sievework add`.")
    run_one = partial(_backfill_dataset, deployment, stages)
    results = list(map(run_one, names)) if jobs == 1 else _run_in_workers(run_one, names, jobs)
    rows = [
        [result.name, "failed" if result.status else "done", f"{result.seconds:.0f}", result.remark]
        for result in results
    ]
    console.echo()
    console.show_table(["name", "outcome", "seconds", "remark"], rows)
    failures = [result.status for result in results if result.status]
    console.echo(f"\n{len(results) - len(failures)} done, {len(failures)} failed. Results: {deployment.home.results}")
    return min(failures, default=0)


def _run_in_workers(run_one: Callable[[str], BackfillResult], names: Sequence[str], jobs: int) -> list[BackfillResult]:
    """Each worker is a pool of one, so that its death fails only the data set that it was on."""
    pending, results = deque(names), {}

    def drain_queue() -> None:
        while pending:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker, suppress(IndexError):
                try:
                    while name := pending.popleft():
                        start_time = time.monotonic()
                        results[name] = worker.submit(run_one, name).result()
                except BrokenProcessPool:
                    results[name] = BackfillResult(name, 1, time.monotonic() - start_time, "Its process was killed.")

    with ThreadPoolExecutor(jobs) as threads:
        try:
            for thread in [threads.submit(drain_queue) for _ in range(jobs)]:
                thread.result()
        finally:
            pending.clear()  # after Ctrl-C, start nothing more
    return [results[name] for name in names]


def _backfill_dataset(deployment: Deployment, stages: Sequence[str], name: str) -> BackfillResult:
    console.echo(f"Analysing {name}", err=True, bold=True)
    start_time = time.monotonic()
    try:
        materialized = run_dataset(deployment, name, partial(Catalog(deployment.home).load, name), stages)
        summary = read_summary(deployment.home.results / name)
        require_checks_passed(summary)
        status, remark = 0, f"{summary['dataset']['rows']:,} rows" if materialized else "already up to date"
    except Exception as error:  # no error of one data set may stop the others
        status, remark = 2 if isinstance(error, InputError) else 1, " ".join(str(error).split()) or repr(error)
    return BackfillResult(name, status, time.monotonic() - start_time, remark)
