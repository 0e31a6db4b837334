"""The result of cleaning, with its summary and messages."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, NamedTuple

from sievework.cleaning.drift import DataProfile
from sievework.cleaning.inference.cleaning_plan import CleaningPlan, build_decision_table
from sievework.cleaning.leakage import LeakageScore
from sievework.dataset import Dataset
from sievework.execution.executor import Rows
from sievework.reading.records import MAX_COLUMNS
from sievework.step_result import Presentation, StepResult
from sievework.utils.formatting import format_count, quote_examples

MAX_NAMES_SHOWN = 5
MAX_WARNINGS_SHOWN = 3


class Part(Flag):
    """The parts of a CleanDataset that cost a pass over the rows, so that a library call requests those it reads."""

    ITEMS = auto()  # `item_counts` of a table
    FEATURES = auto()  # the presence features of baskets; without them, `dataset.rows` are the transactions
    COPIES = auto()  # the detection of copied baskets, which changes tests but no count
    DIAGNOSTICS = auto()  # `typed_rows`, `local_times`, `duplicate_row_count`, `leakage` and `profile`
    ALL = ITEMS | FEATURES | COPIES | DIAGNOSTICS


class LocalTimes(NamedTuple):
    """The timestamps that had offsets, by their wall clock. `CleanDataset.typed_rows` has them in UTC."""

    rows: Rows  # persisted: the row number, `names` and the label
    names: list[str]


@dataclass(frozen=True)
class CleanDataset(StepResult):
    """A field of a `Part` that was not requested is empty."""

    dataset: Dataset  # persisted
    typed_rows: Rows | None  # persisted; the table that users load
    plan: CleaningPlan
    item_counts: dict[str, int]  # by item name, in the order of the item ids
    unlabeled_row_count: int  # these rows are dropped
    duplicate_row_count: int  # these rows are retained
    leakage: dict[str, LeakageScore]  # by feature name
    profile: DataProfile
    baskets: Rows | None = None  # TRANSACTION_SCHEMA, persisted; None for a table
    added_row_count: int = 0  # the cases of a frequency table, less its rows
    notes: tuple[str, ...] = ()
    local_times: LocalTimes | None = None  # only with a label

    def present(self) -> Presentation:
        assert self.typed_rows is not None
        decisions = build_decision_table(self.plan, self.unlabeled_row_count)
        return Presentation(
            tables={"clean_dataset": self.typed_rows, "column_decisions": decisions},
            summary=self._build_summary(),
            messages=(*self._describe_size(), *self.list_messages(MAX_NAMES_SHOWN, MAX_WARNINGS_SHOWN)),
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
            "sampling_unit": schema.design.unit,
            "unit_count": schema.design.unit_count,
            "dependence_warning": schema.design.warning,
            "features": [feature.name for feature in schema.features],
            "kind": "table" if columns else "baskets",
            "items": len(self.item_counts),
            "duplicate_rows": self.duplicate_row_count,
            "unlabelled_rows": self.unlabeled_row_count,
            "dropped_columns": {column.name: column.drop_reason for column in columns if column.drop_reason},
            "missing_values": sum(feature.missing for feature in schema.features),
            "unreadable_values": sum(column.unparsable_count for column in columns),
        }

    def _describe_size(self) -> list[str]:
        schema = self.dataset.schema
        contents = format_count(len(self.item_counts), "item")
        if self.plan.columns:
            contents = format_count(len(schema.features), "feature")
        classes = f"{len(schema.classes):,} classes (label {schema.label!r})" if schema.label else "no label"
        if schema.target_type == "number":
            classes = f"the numeric target {schema.label!r}"
        messages = [f"The clean data has {format_count(schema.row_count, 'row')}, {contents} and {classes}."]
        if self.duplicate_row_count and not self.plan.sampling.has_copies:
            messages.append(f"Kept {format_count(self.duplicate_row_count, 'duplicate row')}.")
        return messages

    def list_messages(self, max_names: int = MAX_COLUMNS, max_warnings: int | None = None) -> list[str]:
        """What cleaning decided, dropped or could not read. By default every column is named."""
        messages = self.plan.sampling.describe(self.dataset.schema.design)
        names_by_reason = defaultdict(list)
        for column in self.plan.columns:
            if column.drop_reason:
                names_by_reason[column.drop_reason].append(column.name)
        if groups := [f"{quote_examples(names, max_names)} ({reason})" for reason, names in names_by_reason.items()]:
            messages.append(f"Dropped {'; '.join(groups)}.")
        if self.unlabeled_row_count:
            messages.append(f"Dropped {format_count(self.unlabeled_row_count, 'row')} without a label.")
        messages += [f"Label: {note}" for note in self.plan.label.notes] if self.plan.label else []
        warnings = [f"Column {column.name!r}: {warning}" for column in self.plan.columns for warning in column.warnings]
        return [*messages, *self.notes, *warnings[:max_warnings]]
