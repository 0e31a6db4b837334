"""The decisions that convert raw rows to clean rows, with the reason for each."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
from pydantic import Field

from sievework.base_model import Model
from sievework.cleaning.inference.labels import LabelEncoding
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.dataset import Feature, Schema, format_number
from sievework.dependence.units import SamplingPlan
from sievework.errors import InputError

DECISION_SCHEMA = pa.schema(
    [
        ("column", pa.string()),
        ("role", pa.string()),
        ("type", pa.string()),
        ("missing", pa.int64()),
        ("unreadable", pa.int64()),
        ("states", pa.list_(pa.string())),
        ("fill", pa.string()),
        ("notes", pa.string()),
    ]
)


class ColumnDecision(Model):
    """One column's treatment."""

    name: str
    index: int  # in the raw fields
    parser: ColumnParser
    feature: Feature | None = None  # None if the column is dropped
    drop_reason: str | None = None
    is_integer: bool = False  # every value is an integer that float64 represents exactly
    replacements: dict[str, str] = Field(default_factory=dict)  # raw string → category, where they differ
    shapes: tuple[str, ...] = ()  # how the sample's numbers or dates are written
    missing_count: int | None = None  # None if the column was dropped before the second pass
    unparsable_count: int = 0  # included in `missing_count`
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def to_key_column(self) -> ColumnDecision:
        """A dropped column is read as text, so that long and irregular keys stay distinct."""
        parser = ColumnParser(type="category", missing_markers=self.parser.missing_markers)
        return self if self.feature else self.model_copy(update={"parser": parser})


class CleaningPlan(Model):
    label: LabelEncoding | None
    columns: tuple[ColumnDecision, ...]  # empty for baskets
    calendar_columns: tuple[ColumnDecision, ...] = ()  # features that are derived from `columns`
    sampling: SamplingPlan = SamplingPlan()

    @property
    def feature_columns(self) -> list[ColumnDecision]:
        return [column for column in (*self.columns, *self.calendar_columns) if column.feature]

    @property
    def published_columns(self) -> list[ColumnDecision]:
        """The features, and the columns that define the sampling unit."""
        key_names = self.sampling.key_columns
        names = (*key_names, self.sampling.time_column)
        columns = [column for column in self.columns if column.feature or column.name in names]
        columns += self.calendar_columns
        return [column.to_key_column() if column.name in key_names else column for column in columns]


def build_schema(row_count: int, features: Iterable[Feature], label: LabelEncoding | None) -> Schema:
    if label is None:
        return Schema(row_count=row_count, features=tuple(features))
    classes, counts = zip(*label.class_counts.items(), strict=True)
    return Schema(
        row_count=row_count,
        features=tuple(features),
        label=label.name,
        classes=classes,
        class_counts=counts,
        target_type="number" if label.parser else "class",
        class_edges=label.edges,
    )


def build_table_schema(plan: CleaningPlan, row_count: int) -> Schema:
    if not plan.feature_columns:
        reasons = "; ".join(f"{column.name!r}: {column.drop_reason}" for column in plan.columns[:10])
        raise InputError(
            f"No column is left to analyse ({reasons or 'there is only the label'}). "
            "To keep one, set cleaning.columns.NAME.keep=true."
        )
    return build_schema(row_count, [column.feature for column in plan.feature_columns if column.feature], plan.label)


def build_decision_table(plan: CleaningPlan, unlabeled_row_count: int) -> pa.Table:
    """A row for each column, the label last."""
    rows = [_build_decision_row(column) for column in (*plan.columns, *plan.calendar_columns)]
    if label := plan.label:
        label_row = {
            "column": label.name,
            "role": "label",
            "type": "number" if label.parser else "category",
            "notes": " ".join(label.notes),
        }
        rows.append(label_row | {"missing": unlabeled_row_count, "unreadable": 0, "states": list(label.class_counts)})
    return pa.Table.from_pylist(rows, DECISION_SCHEMA)


def _build_decision_row(column: ColumnDecision) -> dict[str, Any]:
    row: dict[str, Any] = {
        "column": column.name,
        "role": f"dropped: {column.drop_reason}" if column.drop_reason else "feature",
        "type": column.parser.type,
        "missing": column.missing_count,
        "unreadable": column.unparsable_count,
        "notes": " ".join(column.warnings + column.notes),
    }
    if feature := column.feature:
        fill = (
            format_number(feature.fill, feature.unit) if feature.kind == "number" else feature.states[int(feature.fill)]
        )
        row |= {"states": feature.states, "fill": fill}
    return row
