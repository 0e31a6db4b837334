"""The catalog as a Dagster resource, and the lock that prevents concurrent runs of one data set."""

import logging
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from resources.catalog.home_directory import HomeDirectory
from resources.catalog.registry import Catalog
from resources.failures import install_log_filter

log = logging.getLogger(__name__)

HOME_TAG = ".sievework/home"  # marks the runs of this home in an instance that other projects may share


class CatalogResource(dg.ConfigurableResource):
    """The data sets of a home. Settings differ by partition, which run config cannot, so they are read by name."""

    home_directory: str

    @property
    def home(self) -> HomeDirectory:
        return HomeDirectory(Path(self.home_directory))

    @property
    def datasets(self) -> Catalog:
        return Catalog(self.home)

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        if context.instance and context.run and context.instance.has_run(context.run.run_id):
            context.instance.add_run_tags(context.run.run_id, {HOME_TAG: self.home_directory})
            if context.log:
                install_log_filter(context.log)


def lock_dataset(home: HomeDirectory, name: str) -> FileLock:
    """The lock of `name`, to be held in a `with` statement."""
    if is_locked(home, name):
        log.info("Waiting for another run of %s to finish", name)
    return home.get_lock(name)


def is_locked(home: HomeDirectory, name: str) -> bool:
    try:
        with home.get_lock(name).acquire(blocking=False):
            return False
    except Timeout:
        return True
