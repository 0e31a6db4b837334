"""Sensors: new files start runs, finished runs are published and studied, and killed runs are marked as failed."""

import json
from dataclasses import asdict

import dagster as dg

from assets.support.options import DATASETS
from pipelines.catalog_jobs import CATALOG_JOB_LOCK, CATALOG_JOBS
from pipelines.file_watcher import FileWatcher, list_dataset_files, list_inbox_files, list_with_side_files
from pipelines.jobs import analyse_dataset, compare_datasets, request_run
from pipelines.removal import remove_datasets
from pipelines.status import (
    SOURCE_LEFT_UNANALYSED,
    find_last_run,
    get_quick_statuses,
    has_last_run_failed,
    has_source_left_inbox,
)
from resources.catalog.registry import DatasetRequest
from resources.catalog.resource import HOME_TAG, CatalogResource, is_locked
from resources.io_manager import VersionedIOManager
from sievework.errors import InputError
from sievework.stages import STUDIES

_MAX_STUDY_ATTEMPTS = 3
_RUNNING = dg.DefaultSensorStatus.RUNNING
_UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


@dg.sensor(job=analyse_dataset, minimum_interval_seconds=10, default_status=_RUNNING)
def new_data(
    context: dg.SensorEvaluationContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> dg.SensorResult:
    """Analyse each version of a file in inbox/, and of a data set in datasets/, once it has stopped changing.

    One that cannot be read gets a run too, which fails at once with the cause and the remedy.
    """
    catalog, watcher = sievework_io.catalog.datasets, FileWatcher(**json.loads(context.cursor or "{}"))
    inbox_files = {f"inbox/{file.name}": file for file in list_inbox_files(catalog)}
    for key, file in inbox_files.items():
        if watcher.poll(key, list_with_side_files(file)) and not catalog.has_source(str(file)):
            try:
                catalog.register(DatasetRequest([str(file)]))
            except InputError as error:  # an invalid YAML file has that name, which its own run reports
                context.log.warning("%s: %s", file.name, error)
                del watcher.taken[key]
    names = catalog.list_names()
    idle = [name for name in names if not is_locked(catalog.home, name)]  # a run may be about to publish this version
    changed = [name for name in idle if watcher.poll(name, list_dataset_files(catalog, name))]
    request_files = {name: file for name in names if (file := catalog.get_run_request_path(name)).exists()}
    requested = [
        name for name in idle if name in request_files and watcher.poll(f"request/{name}", [request_files[name]])
    ]
    partitions = set(context.instance.get_dynamic_partitions(str(DATASETS.name)))
    new_names, deleted_names = sorted(set(names) - partitions), sorted((partitions & watcher.seen.keys()) - set(names))
    watcher.retain({*names, *inbox_files, *(f"request/{name}" for name in request_files)})
    statuses = get_quick_statuses(sievework_io, sorted({*changed, *requested}))
    for name, status in statuses.items():
        if status is SOURCE_LEFT_UNANALYSED and name in partitions and catalog.load(name).has_only_source:
            remove_datasets(sievework_io, context.instance, [name])  # nothing of it is worth keeping
    requests = [
        request_run(name)
        for name, status in statuses.items()
        if not has_source_left_inbox(status)
        and (
            not status.is_published  # the command line publishes just before it saves the YAML file
            or (name in requested and status.outdated_assets)
            or has_last_run_failed(context.instance, catalog, name)
        )
    ]
    return dg.SensorResult(
        run_requests=requests,
        skip_reason=None if requests else "Nothing new has finished arriving in inbox/ or datasets/.",
        dynamic_partitions_requests=[
            *([DATASETS.build_add_request(new_names)] if new_names else []),
            *([DATASETS.build_delete_request(deleted_names)] if deleted_names else []),
        ],
        cursor=json.dumps(asdict(watcher)),
    )


@dg.run_status_sensor(
    run_status=dg.DagsterRunStatus.SUCCESS,
    request_job=analyse_dataset,
    minimum_interval_seconds=5,
    default_status=_RUNNING,
)
def unpublished_runs(
    context: dg.RunStatusSensorContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> dg.RunRequest | dg.SkipReason:
    """Publish after a successful run whose selection left out `published_results`. A failed run publishes nothing."""
    name = context.dagster_run.tags.get("dagster/partition")
    if name and context.dagster_run.tags.get(HOME_TAG) == sievework_io.catalog.home_directory:
        status = get_quick_statuses(sievework_io, [name])[name]
        if not status.is_published and status.outdated_assets and "clean_dataset" not in status.outdated_assets:
            return request_run(name, ["published_results"])
    return dg.SkipReason("The run left nothing to publish.")


@dg.run_failure_sensor(minimum_interval_seconds=5, default_status=_RUNNING)
def failed_runs(context: dg.RunFailureSensorContext, catalog: CatalogResource) -> None:
    """Show in the index that a data set's last run failed, and why."""
    name = context.dagster_run.tags.get("dagster/partition", "")
    last_run = find_last_run(context.instance, catalog.datasets, name)
    if last_run and last_run.run_id == context.dagster_run.run_id:
        catalog.datasets.record_outcome(name, _describe_failure(context))


def _describe_failure(context: dg.RunFailureSensorContext) -> str:
    for event in context.get_step_failure_events():
        if expected := event.step_failure_data.user_failure_data:
            return str(expected.description)
        return f"{event.step_key} failed. Run {context.dagster_run.run_id[:8]} in `sievework ui` has the log."
    return str(context.failure_event.message)


@dg.sensor(job=compare_datasets, minimum_interval_seconds=60, default_status=_RUNNING)
def new_results(
    context: dg.SensorEvaluationContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> dg.RunRequest | dg.SkipReason:
    """Bring the studies up to date when results have changed and no run is in progress."""
    for run in context.instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
        # A queued run has no tag yet.
        if HOME_TAG in run.tags or run.job_name in (analyse_dataset.name, compare_datasets.name):
            return dg.SkipReason("Waiting for the runs in progress.")
    if not (versions := sievework_io.list_outdated_studies()):
        context.update_cursor("[]")
        return dg.SkipReason("The studies are up to date.")
    attempts = [attempt for attempt in json.loads(context.cursor or "[]") if attempt == versions]
    if len(attempts) >= _MAX_STUDY_ATTEMPTS:
        return dg.SkipReason(f"The studies failed {len(attempts)} times on these results. Their runs give the cause.")
    context.update_cursor(json.dumps([*attempts, versions]))
    return dg.RunRequest()


@dg.sensor(minimum_interval_seconds=30, default_status=_RUNNING)
def dead_runs(context: dg.SensorEvaluationContext, catalog: CatalogResource) -> dg.SkipReason:
    """Fail the runs whose process was killed, which would otherwise hold their slots in the run queue for ever.

    A live run holds its data set's lock except for a moment at each end, so a run is dead if two ticks find it free.
    """
    unlocked_ids, previous_ids = [], json.loads(context.cursor or "[]")
    own_runs = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED], tags={HOME_TAG: catalog.home_directory})
    for run in context.instance.get_runs(own_runs):
        is_catalog_job = any(run.job_name == job.name for job in CATALOG_JOBS)
        name = run.tags.get("dagster/partition", CATALOG_JOB_LOCK if is_catalog_job else STUDIES)
        if not is_locked(catalog.home, name):
            unlocked_ids.append(run.run_id)
            if run.run_id in previous_ids:
                context.instance.report_run_failed(run, "Its process no longer exists. The earlier results are intact.")
    context.update_cursor(json.dumps(unlocked_ids))
    return dg.SkipReason(f"Found {len({*unlocked_ids} & {*previous_ids})} dead runs.")
