"""Running the assets in this process, recorded in the home's Dagster instance."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import dagster as dg

from assets.support.options import DATASETS
from pipelines.cli.preload import preload_workers_and_imports
from pipelines.cli.run_errors import get_run_error
from pipelines.definitions import build_definitions, create_io_manager
from pipelines.deployment import Deployment
from pipelines.instance import open_instance
from pipelines.jobs import analyse_dataset, compare_datasets
from resources.catalog.dataset_config import DatasetConfig
from resources.catalog.registry import Catalog
from resources.catalog.resource import lock_dataset
from resources.failures import IS_COMMAND_LINE
from resources.io_manager import IO_MANAGER_KEY
from sievework.errors import InputError

log = logging.getLogger(__name__)

# The command line prints its own progress; the full log is in the UI.
_QUIET_CONFIG: dict[str, Any] = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_dataset(
    deployment: Deployment, name: str, load_config: Callable[[], DatasetConfig], stages: Sequence[str]
) -> list[str]:
    """Bring the results of `stages` (all, if none) up to date, and return the assets that were materialized.

    `load_config` is called once any other run of the data set has ended. Its result is saved if this run succeeds.
    """
    io_manager = create_io_manager(deployment)
    catalog = io_manager.catalog.datasets
    with lock_dataset(deployment.home, name), _record_outcome(catalog, name, load_config):
        saved_text, config = catalog.read_text(name), load_config()
        outputs = io_manager.resolve_dataset(config)
        if outdated := outputs.list_outdated(stages):
            if "raw_dataset" in outdated:
                io_manager.sources.validate_source(config.source, config.settings.reading, name)  # before Spark starts
                preload_workers_and_imports(outputs.store.start_spark)
            io_config = {"storage": deployment.storage, "unsaved_config": config.to_yaml()}
            with open_instance(deployment) as instance:
                instance.add_dynamic_partitions(str(DATASETS.name), [name])
                for assets in _split_after_hypotheses(outdated, config):
                    _execute_job(
                        deployment,
                        analyse_dataset.name,
                        instance,
                        {"resources": {IO_MANAGER_KEY: {"config": io_config}}},
                        partition_key=name,
                        asset_selection=[dg.AssetKey(asset) for asset in assets],
                    )
        if catalog.read_text(name) == saved_text:
            catalog.save(config)
        else:
            log.warning(
                "%s was edited during the run. The edit stays, and the results predate it.", catalog.get_path(name)
            )
    return outdated


def _split_after_hypotheses(assets: list[str], config: DatasetConfig) -> list[list[str]]:
    """Dagster finishes every other step before it reports a failure, so a mistyped hypothesis would wait for them."""
    if not (config.settings.findings.hypotheses and "leading_findings" in assets):
        return [assets]
    count = assets.index("leading_findings") + 1
    return [assets[:count], assets[count:]]


@contextmanager
def _record_outcome(catalog: Catalog, name: str, load_config: Callable[[], DatasetConfig]) -> Iterator[None]:
    """A command can fail or succeed without a Dagster run, and no sensor may be running."""
    try:
        yield
    except Exception as error:
        with suppress(OSError):  # the failure may be a full disk
            if not _has_unsaved_changes(catalog, name, load_config):
                catalog.record_outcome(name, str(error) or repr(error))
        raise
    catalog.record_outcome(name, None)


def _has_unsaved_changes(catalog: Catalog, name: str, load_config: Callable[[], DatasetConfig]) -> bool:
    """A failed command's own source and settings are discarded, so its failure is not that of the saved data set."""
    try:
        requested, saved = load_config(), catalog.load(name)
    except InputError:
        return False
    return (requested.source, requested.settings) != (saved.source, saved.settings)


def run_studies(deployment: Deployment) -> None:
    if create_io_manager(deployment).list_outdated_studies():
        with open_instance(deployment) as instance:
            _execute_job(deployment, compare_datasets.name, instance, {})


def _execute_job(
    deployment: Deployment, name: str, instance: dg.DagsterInstance, run_config: dict[str, Any], **options: Any
) -> None:
    job = build_definitions(deployment).resolve_job_def(name)
    with IS_COMMAND_LINE.set(True):
        result = job.execute_in_process(_QUIET_CONFIG | run_config, instance, raise_on_error=False, **options)
    if not result.success:
        raise get_run_error(result)
