"""The report of each data set."""

from typing import TYPE_CHECKING

import dagster as dg

from assets.support.memoization import memoized
from assets.support.options import build_options
from resources.io_manager import VersionedIOManager
from sievework.settings import Settings
from sievework.stages import ASSET_STAGES

if TYPE_CHECKING:
    from sievework.report.steps import Report

_REPORTED_ASSETS = [asset for asset, stage in ASSET_STAGES.items() if stage != "report"]


@dg.asset(deps=_REPORTED_ASSETS, **build_options("dataset_report", Settings.model_fields, ["html"]))
@memoized
def dataset_report(context: dg.AssetExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]) -> Report:
    """report.html: the four answers, how far to trust them, and their evidence, in one page that works offline."""
    from sievework.report.steps import render_report

    outputs = sievework_io.open_dataset(context.partition_key)
    inputs = {asset: outputs.require(asset) for asset in _REPORTED_ASSETS}
    return render_report(outputs.build_summary(inputs), {asset: stored.record for asset, stored in inputs.items()})
