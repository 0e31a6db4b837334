"""A data set's source as rows of text, as clean rows, and as transactions."""

from typing import TYPE_CHECKING

import dagster as dg

from assets.support.memoization import memoized
from assets.support.options import build_options
from resources.io_manager import VersionedIOManager
from resources.sources import SourceReader
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset, TransactionsResult
    from sievework.reading.steps import RawDataset


@dg.asset(**build_options("raw_dataset", ["reading"]))
@memoized
def raw_dataset(
    context: dg.AssetExecutionContext,
    sievework_io: dg.ResourceParam[VersionedIOManager],
    sources: SourceReader,
    settings: Settings,
    executor: Executor,
) -> RawDataset:
    """One row for each record or basket of the source, as text. Lines that cannot be parsed go to rejected_rows."""
    from sievework.reading.steps import read_raw_dataset

    source = sievework_io.open_dataset(context.partition_key).config.source
    return read_raw_dataset(sources.open(source, settings.reading, context.partition_key), executor)


@dg.asset(**build_options("clean_dataset", ["cleaning", "dependence", "checks"]))
@memoized
def clean_dataset(
    context: dg.AssetExecutionContext,
    sievework_io: dg.ResourceParam[VersionedIOManager],
    raw_dataset: RawDataset,
    settings: Settings,
    executor: Executor,
) -> Checked[CleanDataset]:
    """One row is a record with typed values and its class. Identifiers, constants and unlabelled rows are left out."""
    from sievework.cleaning.checks.suite import check_clean_dataset
    from sievework.cleaning.steps import clean_raw_dataset

    published = sievework_io.open_dataset(context.partition_key).find_published("clean_dataset")
    previous = published.load_result() if published else None
    result = clean_raw_dataset(raw_dataset, settings.cleaning, executor, settings.dependence)
    return result, check_clean_dataset(result, raw_dataset, previous, settings.checks, executor)


@dg.asset(**build_options("transactions", ["cleaning.keep_common_items", "significance.adjust_for"]))
@memoized
def transactions(clean_dataset: CleanDataset, settings: Settings, executor: Executor) -> TransactionsResult:
    """One row is a record's class and its items. The table `items` gives each item's name and count."""
    from sievework.cleaning.steps import build_transactions

    return build_transactions(
        clean_dataset, settings.cleaning.keep_common_items, executor, settings.significance.adjust_for
    )
