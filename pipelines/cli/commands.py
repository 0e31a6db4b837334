"""What the commands on data sets do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from assets.support.options import DATASETS
from pipelines import removal
from pipelines.cli import console
from pipelines.cli.runner import run_dataset, run_studies
from pipelines.definitions import create_io_manager
from pipelines.deployment import Deployment
from pipelines.instance import open_instance
from pipelines.status import get_status
from resources.catalog.registry import Catalog, DatasetRequest
from resources.io_manager import VersionedIOManager
from sievework.errors import InputError, ServiceError
from sievework.report.snapshot import find_summary, list_published_names, read_summary
from sievework.stages import STUDIES


def run_command(deployment: Deployment, request: DatasetRequest, stages: Sequence[str]) -> None:
    catalog = Catalog(deployment.home)
    config = catalog.resolve(request)
    if not catalog.get_path(config.name).exists():
        # An unreadable source is not registered. A readable one stays registered whatever happens to its run.
        create_io_manager(deployment).sources.validate_source(config.source, config.settings.reading, config.name)
    name = catalog.reserve_name(request)
    console.echo(f"Analysing {name}", err=True, bold=True)
    if not run_dataset(deployment, name, lambda: catalog.resolve(replace(request, name=name)), stages):
        console.echo("  Nothing has changed: the results are up to date.", err=True)
    directory = deployment.home.results / name
    summary = read_summary(directory)
    console.show_messages(summary, directory)
    require_checks_passed(summary)


def require_checks_passed(summary: dict) -> None:
    failed = [check["check"] for check in summary["checks"] if check["severity"] == "error" and not check["passed"]]
    if failed:
        raise ServiceError(f"Do not rely on these results: they failed {', '.join(failed)}.")


def add_datasets(deployment: Deployment, requests: Sequence[DatasetRequest]) -> None:
    """Files are not opened here, so that a backfill can report the broken ones beside the rest."""
    catalog = Catalog(deployment.home)
    for request in requests:  # all are checked before any is saved
        for location in catalog.resolve(request).source.locations:
            if Path(location).is_absolute() and not Path(location).exists():
                raise InputError(f"There is no file {location}.")
    with open_instance(deployment) as instance:
        for request in requests:
            config = catalog.register(request)
            instance.add_dynamic_partitions(str(DATASETS.name), [config.name])
            console.echo(f"Added {config.name}: {catalog.get_path(config.name)}")
    catalog.write_index()


def compare_results(deployment: Deployment) -> None:
    run_studies(deployment)
    if (summary := find_summary(deployment.home.results / STUDIES)) is None:
        raise InputError("No data set has results for complexity or trees yet. Run `sievework backfill` first.")
    console.show_messages(summary, deployment.home.results / STUDIES)


def list_datasets(deployment: Deployment) -> None:
    io_manager = create_io_manager(deployment)
    names = {*io_manager.catalog.datasets.list_names(), *list_published_names(deployment.home.results)} - {STUDIES}
    if rows := [[name, *_describe_dataset(io_manager, name)] for name in sorted(names)]:
        console.show_table(["name", "rows", "source", "results"], rows)
    else:
        console.echo(f"No data set is registered in {deployment.home.root}. Add one with `sievework add`.")


def _describe_dataset(io_manager: VersionedIOManager, name: str) -> list[str]:
    catalog = io_manager.catalog.datasets
    row_count = (find_summary(catalog.home.results / name) or {}).get("dataset", {}).get("rows")
    if name in catalog.list_names():
        status = get_status(io_manager, name).description
    else:
        status = f"kept; datasets/{name}.yaml was deleted"
    return ["" if row_count is None else f"{row_count:,}", " + ".join(catalog.find_locations(name) or ()), status]


def remove_datasets(deployment: Deployment, names: Sequence[str]) -> None:
    with open_instance(deployment) as instance:
        removal.remove_datasets(create_io_manager(deployment), instance, names)
    for name in dict.fromkeys(names):
        console.echo(f"Removed {name}")
