"""The assets that write results/ from the stored outputs."""

import dagster as dg

from assets.support.options import DATASETS
from resources.failures import explain_failures
from resources.io_manager import VersionedIOManager
from resources.storage.metadata import build_links
from resources.storage.versioning import VersionedOutputs
from sievework.report.declarations import dataset_report
from sievework.report.snapshot import list_published_names
from sievework.stages import ASSET_STAGES, STUDIES, STUDY_STAGES


@dg.asset(deps=ASSET_STAGES, partitions_def=DATASETS, group_name="report", kinds={"parquet", "json"})
def published_results(
    context: dg.AssetExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> dg.MaterializeResult:
    """results/NAME: the tables, charts, summary and report of every up-to-date asset, replaced atomically."""
    with explain_failures(context.partition_key):
        outputs = sievework_io.open_dataset(context.partition_key)
        outputs.require("clean_dataset")  # raw rows alone are no result, and must not replace one
        published_assets = publish_outputs(outputs)
        # Only now, so that the next version is compared with findings that were published.
        changes = outputs.require("finding_changes").load_result() if "finding_changes" in published_assets else None
        if changes and changes.history:
            changes.history.write(sievework_io.catalog.home.get_history_file(context.partition_key))
    catalog = sievework_io.catalog.datasets
    catalog.get_failure_path(context.partition_key).unlink(missing_ok=True)
    catalog.write_index()
    links = build_links(context.partition_key if (outputs.results_directory / "report.html").exists() else None)
    return dg.MaterializeResult(metadata=links | {"path": outputs.results_directory, "assets": published_assets})


@dg.asset(deps=STUDY_STAGES, group_name="studies", kinds={"html"})
def index_page(sievework_io: dg.ResourceParam[VersionedIOManager]) -> dg.MaterializeResult:
    """results/_studies, and results/index.html with one row for each data set that has results."""
    publish_outputs(sievework_io.open_outputs(STUDIES))
    sievework_io.catalog.datasets.write_index()
    results = sievework_io.catalog.home.results
    dataset_count = len(set(list_published_names(results)) - {STUDIES})
    return dg.MaterializeResult(metadata=build_links() | {"path": results / "index.html", "data sets": dataset_count})


def publish_outputs(outputs: VersionedOutputs) -> list[str]:
    """Replace the results directory with the usable outputs, and return their assets."""
    usable, directory = outputs.list_usable(), outputs.results_directory
    if usable and not outputs.is_published():
        records, summary = {asset: stored.record for asset, stored in usable.items()}, outputs.build_summary(usable)
        presentations = [record.presentation for record in records.values()]
        if "dataset_report" not in usable and (directory / "report.html").exists():
            presentations.append(dataset_report.function(summary, records).present())  # of the stages that remain
        outputs.publication.write(presentations, summary)
    return list(usable)
