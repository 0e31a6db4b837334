"""The report of each data set."""

from typing import Any

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from resources.storage.versioning import VersionedOutputs
from sievework.report import declarations


@dg.asset(**build_options(declarations.dataset_report, "html"))
def dataset_report(context: dg.AssetExecutionContext) -> AssetEvents:
    """report.html: the four answers, how far to trust them, and their evidence, in one page that works offline."""

    def build_arguments(outputs: VersionedOutputs) -> dict[str, Any]:
        inputs = outputs.require_inputs("dataset_report")
        return {"summary": outputs.build_summary(inputs), "records": {key: inputs[key].record for key in inputs}}

    yield from materialize(context, build_arguments)
