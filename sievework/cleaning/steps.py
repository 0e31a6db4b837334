"""The steps behind the assets `clean_dataset` and `transactions`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sievework.cleaning.clean import DEFAULT_DEPENDENCE, clean_rows
from sievework.cleaning.encoding.common_item_filter import describe_excluded_items, find_common_items
from sievework.cleaning.encoding.items import encode_transactions, group_related_items
from sievework.cleaning.encoding.stratified_items import AdjustedColumns
from sievework.cleaning.result import CleanDataset, Part
from sievework.dataset import Transactions
from sievework.execution.executor import Executor
from sievework.reading.steps import RawDataset
from sievework.settings.cleaning import CleaningSettings
from sievework.settings.dependence import DependenceSettings
from sievework.step_result import Presentation, StepResult

__all__ = ["CleanDataset", "TransactionsResult", "build_transactions", "clean_raw_dataset"]


@dataclass(frozen=True)
class TransactionsResult(StepResult):
    transactions: Transactions  # persisted
    is_excluded: np.ndarray  # by item id: whether the common-item filter removed the item

    def present(self) -> Presentation:
        names, counts = self.transactions.item_names, self.transactions.item_counts
        items = pa.table({"item": np.arange(len(names), dtype=np.int32), "name": names, "count": counts})
        return Presentation(
            tables={"transactions": self.transactions.rows, "items": items},
            messages=describe_excluded_items(names, self.is_excluded),
            metadata={"items": len(names), "items_per_row": int(counts.sum()) / self.transactions.row_count},
        )


def clean_raw_dataset(
    raw_dataset: RawDataset,
    settings: CleaningSettings,
    executor: Executor,
    dependence: DependenceSettings = DEFAULT_DEPENDENCE,
    parts: Part = Part.ALL,
) -> CleanDataset:
    """Type and encode the labelled rows without identifiers and constant columns, and decide the sampling unit."""
    row_count = raw_dataset.record_counts.read - raw_dataset.record_counts.rejected
    return clean_rows(raw_dataset.rows, raw_dataset.layout, row_count, settings, executor, dependence, parts)


def build_transactions(
    clean_dataset: CleanDataset, keep_common_items: bool, executor: Executor, adjust_for: Sequence[str] = ()
) -> TransactionsResult:
    """Convert the clean rows to sets of items, without the columns or items in `adjust_for` and with their strata.

    The common-item filter applies to tables only.
    """
    schema = clean_dataset.dataset.schema
    names = list(clean_dataset.item_counts)
    counts = np.array(list(clean_dataset.item_counts.values()), np.int64)
    is_table = clean_dataset.baskets is None
    rows = clean_dataset.dataset.rows if clean_dataset.baskets is None else clean_dataset.baskets
    adjusted = AdjustedColumns.from_names(adjust_for, schema, None if is_table else names)
    is_adjusted = adjusted.mask_items(len(names))
    is_common = np.zeros(len(names), bool)
    if is_table and not keep_common_items:
        is_common = find_common_items(np.where(is_adjusted, 0, counts), schema.row_count)
    is_excluded = is_adjusted | is_common
    strata = adjusted.plan_strata(rows, schema.row_count) if adjust_for else None
    if strata:
        rows = adjusted.encode_transactions(rows, strata, is_excluded)
    elif is_table:
        rows = encode_transactions(clean_dataset.dataset, is_excluded)
    transactions = Transactions(
        rows=executor.persist(rows),
        row_count=schema.row_count,
        item_names=pa.array(names, pa.string()),
        item_counts=np.where(is_excluded, 0, counts),
        label=schema.label,
        classes=schema.classes,
        class_counts=schema.class_counts,
        stratum_count=strata.stratum_count if strata else 1,
        class_noun=schema.class_noun,
        design=schema.design,
        related_items=group_related_items(schema),
    )
    return TransactionsResult(transactions, is_common)
