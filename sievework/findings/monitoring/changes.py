"""The step behind the asset `finding_changes`."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sievework.cleaning.clean import TYPICAL_BASKET_LENGTH
from sievework.errors import InputError
from sievework.execution.executor import (
    broadcast_value,
    collect_if_small,
    estimate_bytes,
    get_arrow_schema,
    get_spark,
    map_partitions,
)
from sievework.findings.evaluation.evaluate import (
    Evaluation,
    TableRow,
    build_evaluation_table,
    describe_statuses,
    evaluate_rows,
    list_findings,
)
from sievework.findings.evaluation.plan import EvaluationPlan
from sievework.findings.evaluation.sources import LabeledRows
from sievework.findings.evaluation.status import FindingStatus
from sievework.findings.monitoring.history import Comparison, History, SourceVersion
from sievework.findings.monitoring.row_identity import find_new_rows, hash_source
from sievework.findings.selectors import THRESHOLD_OPERATORS
from sievework.reading.steps import RawDataset
from sievework.step_result import CheckResult, CheckResults, Presentation, StepResult
from sievework.utils.formatting import format_count

MAX_ROWS = 10_000_000  # their hashes are compared on the driver
_MAX_DESCRIBED_FINDINGS = 5


class MonitoredRun(NamedTuple):
    history_file: Path
    fingerprint: str  # of the source's content
    data_version: str  # of the asset
    label_argument: str | None = None  # of `--label`

    def identify_label(self, plan: EvaluationPlan) -> str:
        """The reader names every label `class` that has no column, such as `item:tea` and `file:labels.txt`."""
        return (plan.label.name == "class" and self.label_argument) or plan.label.name


@dataclass(frozen=True)
class FindingChanges(StepResult):
    is_numeric: bool
    comparison: Comparison | None = None
    is_retained: bool = False  # an earlier run made the comparison, and the source has gained no row since
    history: History | None = None  # to be stored once these results are published

    def present(self) -> Presentation:
        comparison = self.comparison
        if comparison is None:
            table = build_evaluation_table([], self.is_numeric)
            return Presentation(tables={"finding_changes": table}, summary={"changes": None})
        counts = Counter(row["status"] for row in comparison.rows)
        by_status = {status.value: counts[status] for status in FindingStatus}
        messages = [self._describe_comparison(), *comparison.warnings]
        summary = {"new_rows": comparison.new_row_count, "by_status": by_status, "is_retained": self.is_retained}
        return Presentation(
            tables={"finding_changes": build_evaluation_table(comparison.rows, comparison.is_numeric)},
            summary={"changes": summary | {"headline": comparison.headline, "messages": messages}},
            metadata={f"message {number}": message for number, message in enumerate(messages, 1)}
            | {"new rows": comparison.new_row_count, **by_status},
        )

    def check_findings(self) -> CheckResults:
        rows = self.comparison.rows if self.comparison else ()
        gone = [f"Gone: {row['segment']}: {row['evidence']}" for row in rows if row["status"] == FindingStatus.GONE]
        description = " ".join([self._describe_comparison(), *gone[:_MAX_DESCRIBED_FINDINGS]])
        return {"no_finding_is_gone": CheckResult(self.is_retained or not gone, description)}

    def _describe_comparison(self) -> str:
        if self.comparison is None:
            return "There is no earlier version of the source to compare with."
        prefix = "The source has gained no row since the last comparison, which had this result. " * self.is_retained
        return prefix + self.comparison.headline


def monitor_findings(raw_dataset: RawDataset, plan: EvaluationPlan, run: MonitoredRun | None) -> FindingChanges:
    """Without `run`, as in `analyze`, there is no history to read or to extend."""
    if run is None:
        return FindingChanges(plan.is_numeric)
    cell_count = len(raw_dataset.layout.columns) or TYPICAL_BASKET_LENGTH
    byte_count = estimate_bytes(raw_dataset.record_counts.read, 2 * cell_count)
    raw_dataset = replace(raw_dataset, rows=collect_if_small(raw_dataset.rows, byte_count))
    source = LabeledRows.from_raw(raw_dataset, plan)
    if source.row_count > MAX_ROWS:
        headline = f"The findings are not monitored, because the source has over {MAX_ROWS:,} rows."
        return FindingChanges(plan.is_numeric, Comparison(data_version=run.data_version, headline=headline))
    comparison = _find_comparison(raw_dataset, plan, run)
    is_retained = comparison is not None and comparison.data_version != run.data_version
    if is_retained and comparison and not comparison.rows:  # a notice is given once
        comparison = None
    names = tuple(name for name in source.names if name != plan.count_column)
    version = SourceVersion(
        fingerprint=run.fingerprint,
        label=run.identify_label(plan),
        column_names=names,
        plan=plan,
        comparison=comparison,
    )
    history = History(version, hash_source(source, names, plan).drop_columns("row"))
    return FindingChanges(plan.is_numeric, comparison, is_retained, history)


def _find_comparison(raw_dataset: RawDataset, plan: EvaluationPlan, run: MonitoredRun) -> Comparison | None:
    """A new comparison if the source has gained rows, and otherwise the latest one."""
    try:
        history = History.read(run.history_file)
    except InputError as error:
        return Comparison(data_version=run.data_version, headline=f"Monitoring starts again: {error}")
    if history is None:
        return None
    earlier_plan = history.version.plan
    latest = history.version.comparison
    if history.version.label != (label := run.identify_label(plan)):
        headline = f"Monitoring starts again: the label was {history.version.label!r} and is {label!r}."
        warnings = (f"The last comparison of the earlier label: {latest.headline}",) if latest and latest.rows else ()
        return Comparison(data_version=run.data_version, headline=headline, warnings=warnings)
    if history.version.fingerprint == run.fingerprint:
        return latest
    try:
        new_rows = _select_new_rows(LabeledRows.from_raw(raw_dataset, earlier_plan), history)
        if not new_rows.row_count:
            return latest
        evaluation = evaluate_rows(new_rows, earlier_plan)
        headline = describe_statuses(evaluation)
    except InputError as error:  # such as a column that was removed; the run's other results are still valid
        rows = [row | {"status": FindingStatus.UNDECIDED.value} for row in list_findings(earlier_plan)]
        evaluation = Evaluation(rows, 0, [str(error)])
        headline = "The earlier findings could not be evaluated on the changed source."
    if added := _list_added_findings(plan, evaluation.rows):
        headline += f" {format_count(len(added), 'finding is', 'findings are')} new."
    return Comparison(
        data_version=run.data_version,
        headline=headline,
        rows=(*evaluation.rows, *added),
        new_row_count=evaluation.labeled_count,
        is_numeric=earlier_plan.is_numeric,
        warnings=tuple(evaluation.warnings),
    )


def _select_new_rows(source: LabeledRows, history: History) -> LabeledRows:
    hashes = hash_source(source, history.version.column_names, history.version.plan)
    new_rows = find_new_rows(history.hashes, hashes)
    positions = hashes["row"].to_numpy()[new_rows.mask]
    is_new = broadcast_value(np.append(np.bincount(positions).astype(bool), False), get_spark(source.rows))
    rows = map_partitions(
        source.rows,
        lambda batches: (batch.filter(is_new.value.take(batch["row"].to_numpy(), mode="clip")) for batch in batches),
        get_arrow_schema(source.rows),
    )
    return LabeledRows(rows, source.layout, len(positions), new_rows.variance_inflation)


def _list_added_findings(plan: EvaluationPlan, earlier_rows: list[TableRow]) -> list[TableRow]:
    earlier_keys = set(map(_to_finding_key, earlier_rows))
    return [
        row | {"status": FindingStatus.NEW.value, "evidence": row["sentence"].removeprefix(f"{row['segment']}: ")}
        for row in list_findings(plan)
        if _to_finding_key(row) not in earlier_keys
    ]


def _to_finding_key(row: TableRow) -> tuple[str, frozenset[Any]]:
    """Equal for two findings that differ only in their thresholds, which move with every change of the data."""
    conditions = (
        (entry["column"], entry["operator"], None if entry["operator"] in THRESHOLD_OPERATORS else entry["value"])
        for entry in row["conditions"]
    )
    return row["class"], frozenset(conditions)
