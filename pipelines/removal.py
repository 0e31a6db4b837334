"""Removing data sets, for the command line and the UI."""

import shutil
from collections.abc import Sequence

import dagster as dg

from assets.support.options import DATASETS
from resources.catalog.home_directory import validate_name
from resources.catalog.resource import lock_dataset
from resources.io_manager import VersionedIOManager
from sievework.errors import InputError
from sievework.report.index import write_index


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
            shutil.rmtree(home.results / name, ignore_errors=True)
            io_manager.get_store(name).root.delete()
            unused_locations = {location for location in locations if not catalog.has_source(location)}
            io_manager.sources.delete_cached_files(name, unused_locations)
    write_index(home.results)
