"""The nightly run of whatever has changed."""

import dagster as dg

from assets.support.options import DATASETS
from pipelines.jobs import analyse_dataset, request_run
from pipelines.status import get_quick_statuses, has_last_run_failed, has_source_left_inbox
from resources.io_manager import VersionedIOManager


@dg.schedule(job=analyse_dataset, cron_schedule="0 2 * * *", default_status=dg.DefaultScheduleStatus.RUNNING)
def nightly(
    context: dg.ScheduleEvaluationContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> list[dg.RunRequest] | dg.SkipReason:
    """At 02:00 UTC, recompute each asset whose data, settings or code have changed, and retry failed data sets."""
    partitions = context.instance.get_dynamic_partitions(str(DATASETS.name))
    catalog = sievework_io.catalog.datasets
    names = [name for name in catalog.list_names() if name in partitions]
    requests = []
    for name, status in get_quick_statuses(sievework_io, names).items():
        if has_source_left_inbox(status):
            continue
        if status.outdated_assets is None or has_last_run_failed(context.instance, catalog, name):
            requests.append(request_run(name, run_key=name))
        elif status.outdated_assets:
            requests.append(request_run(name, status.outdated_assets, run_key=name))
    return requests or dg.SkipReason("Every data set is up to date.")
