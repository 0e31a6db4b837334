"""One set of definitions for the UI, the daemon, the command line and the tests."""

import dagster as dg

from assets.support.options import build_asset_graph
from pipelines.catalog_jobs import CATALOG_JOBS
from pipelines.deployment import Deployment
from pipelines.jobs import ASSETS, analyse_dataset, compare_datasets
from pipelines.schedules import nightly
from pipelines.sensors import dead_runs, failed_runs, new_data, new_results, unpublished_runs
from resources.catalog.resource import CatalogResource
from resources.io_manager import IO_MANAGER_KEY, VersionedIOManager
from resources.score_cache import ScoreCacheResource
from resources.sources import UCI_ADDRESS, SourceReader
from resources.spark import SparkResource
from sievework.environment import get_variable


def build_definitions(deployment: Deployment) -> dg.Definitions:
    io_manager = create_io_manager(deployment)
    return dg.Definitions(
        assets=ASSETS,
        jobs=[analyse_dataset, compare_datasets, *CATALOG_JOBS],
        schedules=[nightly],
        sensors=[dead_runs, failed_runs, new_data, new_results, unpublished_runs],
        resources={
            IO_MANAGER_KEY: io_manager,
            "catalog": io_manager.catalog,
            "sources": io_manager.sources,
            "pyspark": io_manager.pyspark,
            "score_cache": ScoreCacheResource(redis_url=_reference_secret("REDIS_URL")),
        },
        # A process for each step would start a JVM for each step.
        executor=dg.in_process_executor,
    )


def create_io_manager(deployment: Deployment) -> VersionedIOManager:
    home = deployment.home
    return VersionedIOManager(
        storage=deployment.storage,
        catalog=CatalogResource(home_directory=str(home.root)),
        sources=SourceReader(
            cache_directory=str(home.cache),
            inbox_directory=str(home.inbox),
            uci_address=_reference_secret("UCI_URL") or UCI_ADDRESS,
        ),
        pyspark=SparkResource(spark_config={}, master=get_variable("SPARK_MASTER"), log_file=str(home.spark_log)),
        graph=build_asset_graph(ASSETS),
    )


def _reference_secret(name: str) -> dg.EnvVar | None:
    """Dagster shows and stores an EnvVar by its name, not by its value, which may hold a password."""
    return dg.EnvVar(f"SIEVEWORK_{name}") if get_variable(name) else None
