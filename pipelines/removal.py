"""Removing data sets, for the command line and the UI."""

import shutil
from collections.abc import Sequence
from typing import Any

import dagster as dg

from assets.support.options import DATASETS
from resources.catalog.home_directory import validate_name
from resources.catalog.resource import HOME_TAG, lock_dataset
from resources.io_manager import VersionedIOManager
from sievework.errors import InputError
from sievework.stages import ASSET_STAGES


def remove_datasets(io_manager: VersionedIOManager, instance: dg.DagsterInstance, names: Sequence[str]) -> None:
    """Delete all that the home holds of each data set, whether or not its YAML file still exists."""
    home, catalog = io_manager.catalog.home, io_manager.catalog.datasets
    partitions = instance.get_dynamic_partitions(str(DATASETS.name))
    for name in set(names).difference(partitions):
        paths = (catalog.get_path(name), home.results / name, home.cache / "sources" / name)
        if not any(path.exists() for path in paths) and not io_manager.get_store(name).root.list_children():
            raise InputError(
                f"No data set is named {name}. The names are: {', '.join(catalog.list_names()) or 'none'}."
            )
    for name in dict.fromkeys(names):
        try:
            validate_name(name)
        except InputError:  # a partition that was added by hand has no files
            instance.delete_dynamic_partition(str(DATASETS.name), name)
            continue
        with lock_dataset(home, name):
            locations = set(catalog.find_locations(name) or ())
            catalog.delete(name)
            instance.delete_dynamic_partition(str(DATASETS.name), name)
            _delete_runs(instance, {"dagster/partition": name, HOME_TAG: str(home.root)})
            shutil.rmtree(home.results / name, ignore_errors=True)
            home.get_history_file(name).unlink(missing_ok=True)
            io_manager.get_store(name).root.delete()
            unused_locations = {location for location in locations if not catalog.has_source(location)}
            io_manager.sources.delete_cached_files(name, unused_locations)
    _restore_latest_materializations(instance)
    catalog.write_index()


def _delete_runs(instance: dg.DagsterInstance, tags: dict[str, str]) -> None:
    """The assets' pages show the events of these runs, and Dagster cannot wipe a single partition."""
    for run in instance.get_runs(dg.RunsFilter(tags=tags)):
        if run.is_finished:
            instance.delete_run(run.run_id)


def _restore_latest_materializations(instance: dg.DagsterInstance) -> None:
    """Dagster keeps a copy of each asset's latest materialization, which outlives the deletion of its run."""
    keys = [dg.AssetKey(asset) for asset in (*ASSET_STAGES, "published_results")]
    for key, latest in instance.get_latest_materialization_events(keys).items():
        if latest and latest.run_id and not instance.has_run(latest.run_id):
            if records := instance.fetch_materializations(key, limit=1).records:
                storage: Any = instance.event_log_storage  # every SQL storage has the method, but not their base class
                storage.store_asset_event(records[0].event_log_entry, records[0].storage_id)
            else:
                instance.wipe_assets([key])
    instance.wipe_asset_cached_status(keys)
