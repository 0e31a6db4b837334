"""A data set's source as rows of text, as clean rows, and as transactions."""

from functools import partial
from typing import Any

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from resources.sources import SourceReader
from resources.storage.versioning import DatasetOutputs


@dg.asset(**build_options("raw_dataset"))
def raw_dataset(context: dg.AssetExecutionContext, sources: SourceReader) -> AssetEvents:
    """One row for each record or basket of the source, as text. Lines that cannot be parsed go to rejected_rows."""

    def build_arguments(outputs: DatasetOutputs) -> dict[str, Any]:
        from sievework.reading.steps import read_raw_dataset

        reader = sources.open(outputs.config.source, outputs.config.settings.reading, outputs.config.name)
        return {"read_source": partial(read_raw_dataset, reader)}

    yield from materialize(context, build_arguments)


@dg.asset(**build_options("clean_dataset"))
def clean_dataset(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a record with typed values and its class. Identifiers, constants and unlabelled rows are left out."""
    yield from materialize(context, lambda outputs: {"previous": outputs.load_published("clean_dataset")})


@dg.asset(**build_options("transactions"))
def transactions(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a record's class and its items. The table `items` gives each item's name and count."""
    yield from materialize(context)
