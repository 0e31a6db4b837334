"""The step behind the asset `raw_dataset`."""

from dataclasses import dataclass

import pyarrow as pa

from sievework.errors import InputError
from sievework.execution.executor import Executor, Rows
from sievework.reading.api import Reader
from sievework.reading.schema import RecordCounts, SourceLayout
from sievework.step_result import Presentation, StepResult


@dataclass(frozen=True)
class RawDataset(StepResult):
    rows: Rows  # RAW_SCHEMA, persisted
    layout: SourceLayout
    record_counts: RecordCounts
    rejected_rows: pa.Table  # REJECTED_SCHEMA
    record_count: int  # in the source; more than `record_counts.read` where long format was grouped into baskets

    def present(self) -> Presentation:
        rejected_count = self.record_counts.rejected
        message = f"{rejected_count:,} of {self.record_count:,} rows could not be parsed; rejected_rows lists them."
        return Presentation(
            tables={"rejected_rows": self.rejected_rows},
            summary={"records": self.record_count, "rejected": rejected_count},
            messages=(*self.layout.guesses, *([message] if rejected_count else [])),
            metadata={
                "kind": self.layout.kind,
                "columns": len(self.layout.columns),
                "decisions": [{"decision": note} for note in self.layout.notes],
            },
            report_context={"notes": list(self.layout.notes)},
        )


def read_raw_dataset(reader: Reader, executor: Executor) -> RawDataset:
    if unused := reader.plan.unused_settings:
        name = reader.plan.files[0].name
        raise InputError(f"The setting reading.{unused[0]} does not apply to the format of {name}. Remove it.")
    raw = reader.read_partitions(executor.spark)
    return RawDataset(executor.persist(raw.rows), raw.layout, raw.record_counts, raw.rejected_rows, raw.record_count)
