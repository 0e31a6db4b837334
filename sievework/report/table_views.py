"""The bounded part of a table that a page shows, and its columns."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.execution.executor import take_first_rows
from sievework.execution.parquet_table import ParquetTable
from sievework.report.filters import truncate_middle
from sievework.trees.sentences import get_metric_keys

ROWS_SHOWN = 300
FINDINGS_SHOWN = 600
ROWS_SEARCHED = 100_000
_CORRECTIONS = {
    "yb": "Yekutieli–Benjamini",
    "dpfdr": "Direct permutation FDR",
    "westfall_young": "Westfall–Young",
    "bh": "Benjamini–Hochberg",
    "by": "Benjamini–Yekutieli",
    "holm": "Holm",
    "bonferroni": "Bonferroni",
    "lamp": "LAMP",
}


type Table = pa.Table | ParquetTable


@dataclass(frozen=True)
class TableView:
    rows: Sequence[dict[str, Any]]
    total: int
    description: str = "the first"  # which rows these are, if they are not all


@dataclass(frozen=True)
class ViewColumn:
    title: str
    key: str
    formatter: Callable[[Any], str] = truncate_middle
    # "items" is a list of names, and a "choice" is a text that the table can be filtered by.
    kind: Literal["number", "text", "items", "choice", "link"] = "number"
    interval: tuple[str, str] | None = None  # the keys of its ends

    def value(self, row: dict[str, Any]) -> Any:
        value = row.get(self.key)
        return None if isinstance(value, float) and math.isnan(value) else value


def view_all(rows: Sequence[dict[str, Any]]) -> TableView:
    return TableView(rows, len(rows))


def view_first_rows(table: Table, description: str = "the first", limit: int = ROWS_SHOWN) -> TableView:
    return TableView(take_first_rows(table, limit).to_pylist(), table.num_rows, description)


def view_top_per_class(table: Table, limit: int = 2 * ROWS_SHOWN) -> TableView:
    """From a table that has each class's best rows first. Selects round-robin by class, redundant rows last."""
    candidates_table = take_first_rows(table, ROWS_SEARCHED, ["class", "redundant"]).to_pandas()
    rank_in_class = candidates_table.groupby(["redundant", "class"]).cumcount()
    indices = np.sort(np.lexsort((rank_in_class, candidates_table["redundant"]))[:limit])
    rows = sorted(_take_rows(table, indices.tolist()), key=lambda row: row["redundant"])
    return TableView(
        rows, table.num_rows, f"each class's strongest{_describe_search_limit(table)}, redundant ones last"
    )


def view_rules(table: Table) -> TableView:
    """The headline rules, then the other productive ones by q-value, then the rest. Ties stay in order of leverage."""
    keys = [("headline", "descending"), ("productive", "descending"), ("q_value", "ascending")]
    if "headline" not in table.schema.names:  # stored before rules had tests
        return view_first_rows(table)
    candidates = take_first_rows(table, ROWS_SEARCHED)
    if "productive" not in candidates.schema.names:  # stored when every other rule was marked redundant
        candidates = candidates.append_column("productive", pc.invert(candidates["redundant"]))
    rows = candidates.take(pc.sort_indices(candidates, keys)[:ROWS_SHOWN]).to_pylist()
    rows = [row | {"antecedent_count": round(row["count"] / row["confidence"])} for row in rows]
    return TableView(
        rows, table.num_rows, f"the most significant{_describe_search_limit(table)}, productive ones first"
    )


def view_frequent_patterns(table: Table) -> TableView:
    candidates_table = take_first_rows(table, ROWS_SEARCHED)
    combinations = candidates_table.filter(pc.greater(pc.list_value_length(candidates_table["items"]), 1))
    indices = pc.sort_indices(combinations, [("count", "descending")])[:ROWS_SHOWN]
    description = f"the most frequent with two or more items{_describe_search_limit(table)}"
    return TableView(combinations.take(indices).to_pylist(), table.num_rows, description)


def view_column_decisions(decisions: Table) -> TableView:
    """In the file's order. Of a wide table, the label and the columns with a note or missing values."""
    candidates_table = take_first_rows(decisions, ROWS_SEARCHED)
    columns = candidates_table.select(["role", "notes", "missing", "unreadable"]).to_pandas()
    is_unremarkable = (
        (columns["role"] == "feature") & (columns["notes"] == "") & (columns["missing"] + columns["unreadable"] == 0)
    )
    indices = np.sort(np.lexsort((is_unremarkable, columns["role"] != "label"))[:ROWS_SHOWN])
    description = "first the label and those that were dropped, have missing values or have a note"
    return TableView(candidates_table.take(indices).to_pylist(), decisions.num_rows, description)


def view_column_associations(table: Table) -> TableView:
    view = view_first_rows(table, "the strongest")
    return replace(view, rows=sorted(view.rows, key=lambda row: row["status"] == "listed"))


def view_corrections(table: Table, used: str) -> TableView:
    """With the methods' full names. A threshold of 0 is none."""
    return view_all(
        [
            row
            | {"name": _CORRECTIONS.get(row["method"], row["method"]) + " (used here)" * (row["method"] == used)}
            | {"controls": "FDR" if row["controls"] == "false discovery rate" else "FWER"}
            | {"threshold": row["threshold"] or None}
            for row in view_first_rows(table).rows
        ]
    )


def get_tree_scores(trees: Mapping[str, Any]) -> dict[str, Any]:
    """The scores in the metric that the verdict used. `trees` is that section of summary.json."""
    metric = trees.get("metric", "accuracy")
    keys = get_metric_keys(metric) | {"majority": f"majority_{metric}", "chosen": f"chosen_{metric}"}
    return {name: trees[key] for name, key in keys.items()} | {"metric": metric.replace("_", " ")}


def _take_rows(table: Table, ascending: list[int]) -> list[dict[str, Any]]:
    return take_first_rows(table, int(ascending[-1]) + 1).take(ascending).to_pylist() if ascending else []


def _describe_search_limit(table: Table) -> str:
    return f" among the first {ROWS_SEARCHED:,}" if table.num_rows > ROWS_SEARCHED else ""
