"""The nightly run of whatever has changed."""

import dagster as dg

from assets.support.options import DATASETS
from pipelines.jobs import analyse_dataset, request_run
from pipelines.status import SOURCE_LEFT_INBOX, get_quick_statuses, has_last_run_failed
from resources.io_manager import VersionedIOManager


@dg.schedule(job=analyse_dataset, cron_schedule="0 2 * * *", default_status=dg.DefaultScheduleStatus.RUNNING)
def nightly(
    context: dg.ScheduleEvaluationContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> list[dg.RunRequest] | dg.SkipReason:
    """At 02:00 UTC, recompute each asset whose data, settings or code have changed, and retry failed data sets."""
    partitions = context.instance.get_dynamic_partitions(str(DATASETS.name))
    names = [name for name in sievework_io.catalog.datasets.list_names() if name in partitions]
    requests = []
    for name, status in get_quick_statuses(sievework_io, names).items():
        if status is SOURCE_LEFT_INBOX:
            continue
        if status.outdated_assets is None or has_last_run_failed(context.instance, name):
            requests.append(request_run(name, run_key=name))
        elif status.outdated_assets:
            requests.append(request_run(name, status.outdated_assets, run_key=name))
    return requests or dg.SkipReason("Every data set is up to date.")
