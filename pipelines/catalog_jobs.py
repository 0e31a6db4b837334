"""The jobs that add, configure and remove data sets from the UI's Launchpad."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from assets.support.options import DATASETS
from pipelines.launchpad import build_dataset_schema, build_optional_field, list_assignments
from pipelines.removal import remove_datasets
from resources.catalog.registry import DatasetRequest
from resources.catalog.resource import lock_dataset
from resources.failures import explain_failures
from resources.io_manager import VersionedIOManager
from sievework.errors import InputError
from sievework.settings import Source

CATALOG_JOB_LOCK = "_catalog_job"  # held by a live run of any of these jobs
_DATASET_SCHEMA = build_dataset_schema()
_LOCATIONS = dg.ScalarUnion(str, [str])
_LOCATION_HELP = "A path on the server (from the home, if relative), a URI that Spark reads, or uci:ID."


@dg.op(
    config_schema={
        "source": build_optional_field(_LOCATIONS, f"{_LOCATION_HELP} In a list, each is its own data set."),
        "uci_ids": build_optional_field([int], "UCI data sets by id, such as [53, 73]."),
        "name": build_optional_field(dg.Any, "By default, the file's name."),
        **_DATASET_SCHEMA,
    }
)
def register(context: dg.OpExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]) -> None:
    """Check that every source can be read, then save their YAML files and add their partitions."""
    config, catalog = context.op_config, sievework_io.catalog.datasets
    locations = [*_list_locations(config.get("source")), *(f"uci:{number}" for number in config.get("uci_ids") or ())]
    name = None if config.get("name") in (None, "") else str(config["name"])
    with _run_catalog_job(sievework_io):
        if not locations:
            raise InputError("Give `source`: a path, a URI or uci:ID, or a list of them. Or give `uci_ids`.")
        if name and len(locations) > 1:
            raise InputError("`name` names one data set. Leave it out, or add the sources one at a time.")
        options = (name, config.get("label"), config.get("format"), list_assignments(config))
        requests = [DatasetRequest([location], *options, keep_existing=True) for location in locations]
        for resolved in (catalog.resolve(request, catalog.home.root) for request in requests):
            sievework_io.sources.open(resolved.source, resolved.settings.reading, resolved.name)
        for request in requests:
            registered_names = catalog.list_names()
            name = catalog.register(request, catalog.home.root).name
            _request_analysis(context, sievework_io, name)
            outcome = "was already added, and keeps its other settings" if name in registered_names else "was added"
            context.log.info("%s %s:\n%s", name, outcome, catalog.load(name).to_yaml())


@dg.op(
    config_schema={
        "name": dg.Field(dg.Any, description="The data set to change."),
        "source": build_optional_field(_LOCATIONS, f"{_LOCATION_HELP} A list is read as one data set."),
        "reset": build_optional_field(
            [str], "Keys that return to their defaults, such as significance.alpha or label."
        ),
        **_DATASET_SCHEMA,
    }
)
def configure(context: dg.OpExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]) -> None:
    """Change the given keys of a data set's YAML file, and keep the others."""
    config, catalog = context.op_config, sievework_io.catalog.datasets
    with _run_catalog_job(sievework_io), catalog.home.get_lock("_catalog"):
        if config["name"] in (None, ""):
            raise InputError(f"Give `name`. The names are: {', '.join(catalog.list_names()) or 'none'}.")
        previous = catalog.load(str(config["name"]))
        locations = _list_locations(config.get("source"))
        source = Source.parse(locations=locations) if locations else None
        updated = previous.reset(config.get("reset") or ()).update(
            source, config.get("label"), config.get("format"), list_assignments(config), keep_settings=True
        )
        if sievework_io.sources.has_left_inbox(updated.source):
            raise InputError(
                f"{' + '.join(updated.source.locations)} has left the inbox, so {updated.name} cannot be analysed "
                "again. Put the file back, or give its new path as `source`."
            )
        if (updated.source, updated.settings.reading) != (previous.source, previous.settings.reading):
            sievework_io.sources.open(updated.source, updated.settings.reading, updated.name)
        catalog.save(updated)
        _request_analysis(context, sievework_io, updated.name)
    context.log.info("%s is now:\n%s", catalog.get_path(updated.name), updated.to_yaml())


@dg.op(config_schema={"names": dg.Field([dg.Any], description="The data sets to remove.")})
def remove(context: dg.OpExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]) -> None:
    """Delete the settings, results, stored assets and cached copies of data sets."""
    with _run_catalog_job(sievework_io):
        if not (names := [str(name) for name in context.op_config["names"]]):
            raise InputError("Give `names`, as in [iris, wine].")
        remove_datasets(sievework_io, context.instance, names)
    context.log.info("Removed %s", ", ".join(names))


@dg.job(
    description="Add data sets. The new_data sensor then analyses them.",
    config={"ops": {"register": {"config": {"source": "", "label": None, "name": None, "settings": []}}}},
)
def add_dataset() -> None:
    register()


@dg.job(
    description="Change a data set's label, source or settings. The new_data sensor then updates its results.",
    config={"ops": {"configure": {"config": {"name": "", "label": None, "significance": {}, "reset": []}}}},
)
def configure_dataset() -> None:
    configure()


@dg.job(
    description="Delete data sets: their settings and results. The source files stay.",
    config={"ops": {"remove": {"config": {"names": []}}}},
)
def remove_dataset() -> None:
    remove()


CATALOG_JOBS = [add_dataset, configure_dataset, remove_dataset]


@contextmanager
def _run_catalog_job(io_manager: VersionedIOManager) -> Iterator[None]:
    with lock_dataset(io_manager.catalog.home, CATALOG_JOB_LOCK), explain_failures():
        yield


def _list_locations(source: str | list[str] | None) -> list[str]:
    return [
        location for location in (source if isinstance(source, list) else [source]) if location and location.strip()
    ]


def _request_analysis(context: dg.OpExecutionContext, io_manager: VersionedIOManager, name: str) -> None:
    context.instance.add_dynamic_partitions(str(DATASETS.name), [name])
    io_manager.catalog.datasets.request_run(name)
