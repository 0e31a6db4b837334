"""The leading findings of the input of `find_significant`, in the caller's own items and classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.dataset import Transactions
from sievework.findings import presentation
from sievework.findings.conditions import Condition, Operator, format_conditions
from sievework.findings.search import FindingList
from sievework.findings.steps import search_with_settings, select_searched_data
from sievework.frames.baskets import BasketInput
from sievework.patterns.data.encoding import format_item_names
from sievework.settings import Settings


def search_basket_input(
    data: BasketInput, labels: np.ndarray, classes: np.ndarray, settings: Settings
) -> tuple[pd.DataFrame, list[str]]:
    """The table and the sentences. `labels` are indices into `classes`."""
    if isinstance(data.transactions, Transactions):
        assert data.clean_dataset
        return _present(
            search_with_settings(select_searched_data(data.clean_dataset, data.transactions), settings), {}, {}
        )
    item_by_name, class_by_name = (
        dict(zip(format_item_names(values), values, strict=True)) for values in (data.item_names.tolist(), classes)
    )
    baskets = data.transactions.baskets
    transactions = Transactions(
        rows=pa.table({"row": np.arange(len(labels)), "label": labels, "items": baskets.to_arrow()["items"]}),
        row_count=len(labels),
        item_names=pa.array(list(item_by_name), pa.string()),
        item_counts=baskets.count_items(),
        label="label",
        classes=tuple(class_by_name),
        class_counts=tuple(np.bincount(labels).tolist()),
    )
    return _present(search_with_settings(transactions, settings), item_by_name, class_by_name)


def _present(
    result: FindingList, item_by_name: Mapping[Any, Any], class_by_name: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[str]]:
    def list_items(conditions: tuple[Condition, ...]) -> list[Any]:
        present = {condition.value for condition in conditions if condition.operator == Operator.CONTAINS}
        return [item_by_name.get(text, text) if text in present else text for text in format_conditions(conditions)]

    def to_record(condition: Condition) -> dict[str, Any]:
        return condition._asdict() | {"value": item_by_name.get(condition.value, condition.value)}

    table = presentation.build_table(result.findings, result.search).to_pandas()
    conjunctions = [finding.conditions for finding in result.findings]
    table["items"] = table["shortest"] = pd.Series(list(map(list_items, conjunctions)), dtype=object)
    table["conditions"] = pd.Series([list(map(to_record, conditions)) for conditions in conjunctions], dtype=object)
    table["class"] = pd.Series([class_by_name.get(name, name) for name in table["class"]], dtype=object).infer_objects()
    return table, presentation.build_sentences(result.findings, result.search)
