"""The result of cleaning, with its summary and messages."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from sievework.cleaning.checks.drift import DataProfile
from sievework.cleaning.checks.leakage import LeakageScore
from sievework.cleaning.cleaning_plan import CleaningPlan, build_decision_table
from sievework.dataset import Dataset
from sievework.execution.executor import Rows
from sievework.step_result import Presentation, StepResult
from sievework.utils.formatting import format_count, quote_examples

MAX_WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class ItemSource:
    """What transactions are built from."""

    dataset: Dataset
    item_counts: np.ndarray  # by item id
    baskets: Rows | None  # TRANSACTION_SCHEMA, persisted; None for a table

    @property
    def rows(self) -> Rows:
        return self.dataset.rows if self.baskets is None else self.baskets


@dataclass(frozen=True)
class CleanDataset(StepResult):
    dataset: Dataset  # persisted
    typed_rows: Rows  # persisted; the table that users load
    plan: CleaningPlan
    item_counts: dict[str, int]  # by item name, in the order of the item ids
    unlabelled_row_count: int  # these rows are dropped
    duplicate_row_count: int  # these rows are retained
    leakage: dict[str, LeakageScore]  # by feature name
    profile: DataProfile
    baskets: Rows | None = None  # TRANSACTION_SCHEMA, persisted; None for a table
    notes: tuple[str, ...] = ()
    unit_sample: ItemSource | None = None  # its `dataset` is `dataset.unit_sample`

    def present(self) -> Presentation:
        decisions = build_decision_table(self.plan, self.unlabelled_row_count)
        return Presentation(
            tables={"clean_dataset": self.typed_rows, "column_decisions": decisions},
            summary=self._build_summary(),
            messages=self._list_messages(),
            metadata={"feature_count": len(self.dataset.schema.features)}
            | ({"decisions": decisions.to_pylist()} if decisions.num_rows else {}),
        )

    def _build_summary(self) -> dict[str, Any]:
        """The "dataset" section of summary.json."""
        schema, columns = self.dataset.schema, self.plan.columns
        return {
            "rows": schema.row_count,
            "label": schema.label,
            "classes": dict(zip(schema.classes, schema.class_counts, strict=True)),
            "target_type": schema.target_type,
            "sampling_unit": schema.sampling_unit,
            "unit_count": self.dataset.independent.schema.row_count,
            "dependence_warning": schema.dependence_warning,
            "features": [feature.name for feature in schema.features],
            "kind": "table" if columns else "baskets",
            "items": len(self.item_counts),
            "duplicate_rows": self.duplicate_row_count,
            "unlabelled_rows": self.unlabelled_row_count,
            "dropped_columns": {column.name: column.drop_reason for column in columns if column.drop_reason},
            "missing_values": sum(feature.missing for feature in schema.features),
            "unreadable_values": sum(column.unparsable_count for column in columns),
        }

    def _list_messages(self) -> tuple[str, ...]:
        schema, label, columns = self.dataset.schema, self.plan.label, self.plan.columns
        contents = (
            format_count(len(schema.features), "feature") if columns else format_count(len(self.item_counts), "item")
        )
        classes = f"{len(schema.classes):,} classes (label {label.name!r})" if label else "no label"
        if label and label.parser:
            classes = f"the numeric target {label.name!r}"
        messages = [f"The clean data has {format_count(schema.row_count, 'row')}, {contents} and {classes}."]
        messages += self.plan.sampling.describe(self.dataset.independent.schema.row_count)
        names_by_reason = defaultdict(list)
        for column in columns:
            if column.drop_reason:
                names_by_reason[column.drop_reason].append(column.name)
        if groups := [f"{quote_examples(names, 5)} ({reason})" for reason, names in names_by_reason.items()]:
            messages.append(f"Dropped {'; '.join(groups)}.")
        if self.unlabelled_row_count:
            messages.append(f"Dropped {format_count(self.unlabelled_row_count, 'row')} without a label.")
        if self.duplicate_row_count and not self.plan.sampling.has_copies:
            messages.append(f"Kept {format_count(self.duplicate_row_count, 'duplicate row')}.")
        messages += [f"Label: {note}" for note in label.notes] if label else []
        warnings = [f"Column {column.name!r}: {warning}" for column in columns for warning in column.warnings]
        return (*messages, *self.notes, *warnings[:MAX_WARNINGS_SHOWN])
