"""The status of a data set's results, as `sievework list`, the UI, the sensors and the schedule all see it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

import dagster as dg

from pipelines.jobs import analyse_dataset
from resources.catalog.registry import Catalog
from resources.catalog.resource import HOME_TAG
from resources.io_manager import VersionedIOManager
from resources.sources import FingerprintUnknownError
from sievework.report.snapshot import find_summary

TICK_TIMEOUT_SECONDS = 30  # Dagster cancels a tick after 60 s
_THREAD_COUNT = 8


class DatasetStatus(NamedTuple):
    description: str
    is_published: bool = False  # whether the results hold exactly the up-to-date outputs
    outdated_assets: Sequence[str] | None = None  # what a run must materialize; None if only a run can tell


SOURCE_LEFT_INBOX = DatasetStatus("kept; its source has left the inbox", True, ())
SOURCE_LEFT_UNANALYSED = DatasetStatus("none; its source has left the inbox", True, ())


def get_status(io_manager: VersionedIOManager, name: str, *, quick: bool = False) -> DatasetStatus:
    """With `quick`, or without results, nothing is downloaded and no large file is hashed."""
    directory = io_manager.catalog.home.results / name
    has_results = directory.is_dir()
    try:
        config = io_manager.catalog.datasets.load(name)
        if io_manager.sources.has_left_inbox(config.source):
            return SOURCE_LEFT_INBOX if has_results else SOURCE_LEFT_UNANALYSED
        outputs = io_manager.resolve_dataset(config, quick=quick or not has_results)
        outdated_assets = outputs.list_outdated()
        is_published = not outdated_assets or outputs.is_published()
    except FingerprintUnknownError as reason:
        return DatasetStatus(f"outdated: {reason}" if has_results else "none yet")
    except Exception as error:  # one data set's error must not block the others, and its run reports the cause
        return DatasetStatus(" ".join(str(error).split()) or repr(error))
    if is_published:
        return DatasetStatus("some stages" if outdated_assets else "up to date", True, outdated_assets)
    is_damaged = find_summary(directory) is None or (
        outdated_assets == ["published_results"] and not outputs.publication.is_intact()
    )
    return DatasetStatus(
        ("damaged" if is_damaged else "outdated") if has_results else "none yet", False, outdated_assets
    )


def get_quick_statuses(
    io_manager: VersionedIOManager, names: Sequence[str], timeout_seconds: float | None = None
) -> dict[str, DatasetStatus]:
    """Each data set's status, within the timeout even if a remote file system does not answer."""
    threads = ThreadPoolExecutor(_THREAD_COUNT)
    futures = {name: threads.submit(get_status, io_manager, name, quick=True) for name in names}
    finished, _ = wait(futures.values(), timeout_seconds or TICK_TIMEOUT_SECONDS)
    threads.shutdown(wait=False, cancel_futures=True)
    unknown = DatasetStatus("unknown: its files could not be checked in time")
    return {name: future.result() if future in finished else unknown for name, future in futures.items()}


def has_source_left_inbox(status: DatasetStatus) -> bool:
    return status in (SOURCE_LEFT_INBOX, SOURCE_LEFT_UNANALYSED)


def find_last_run(instance: dg.DagsterInstance, catalog: Catalog, name: str) -> dg.DagsterRun | None:
    """Other projects on the instance may use the same partition key. A run that did not start has no HOME_TAG."""
    partition = {"dagster/partition": name}
    home = str(catalog.home.root)
    filters = (
        dg.RunsFilter(tags=partition | {HOME_TAG: home}),
        dg.RunsFilter(job_name=analyse_dataset.name, tags=partition),
    )
    records = [record for run_filter in filters for record in instance.get_run_records(run_filter, limit=1)]
    own_records = [record for record in records if record.dagster_run.tags.get(HOME_TAG, home) == home]
    return max(own_records, key=lambda record: record.storage_id).dagster_run if own_records else None


def has_last_run_failed(instance: dg.DagsterInstance, catalog: Catalog, name: str) -> bool:
    """The index or Dagster then shows a failure until a run succeeds, even if the results are up to date."""
    last_run = find_last_run(instance, catalog, name)
    return catalog.get_failure_path(name).exists() or (last_run is not None and last_run.is_failure)
