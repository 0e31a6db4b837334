"""A labelled frame or file as raw rows, with the columns that an evaluation reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from sievework.cleaning.frequency_table import repeat_rows
from sievework.errors import InputError
from sievework.execution.executor import Executor, Rows, map_partitions, select_columns
from sievework.findings.evaluation.plan import EvaluationPlan
from sievework.findings.matching.files import name_columns
from sievework.findings.matching.matcher import match_names, resolve_names
from sievework.frames.conversion import is_spark_frame, to_arrow_table
from sievework.frames.frame import Frame, open_frame
from sievework.frames.raw_rows import get_executor, read_frame
from sievework.reading.api import Reader, ReadResult, open_source
from sievework.reading.io.locations import to_absolute_source
from sievework.reading.options import ReadOptions
from sievework.reading.schema import SourceLayout
from sievework.reading.steps import RawDataset
from sievework.settings import Source
from sievework.settings.cleaning import CleaningSettings
from sievework.settings.reading import ReadingSettings

_LONG_FORMAT_KEYS = ("basket_columns", "item_column", "quantity_column")


@dataclass(frozen=True)
class LabeledRows:
    rows: Rows  # RAW_SCHEMA, with one row for each case of a frequency table
    layout: SourceLayout
    row_count: int
    variance_inflation: float = 1  # as in `NewRows`

    @classmethod
    def from_raw(cls, raw: RawDataset | ReadResult, plan: EvaluationPlan) -> Self:
        if raw.layout.kind != plan.matcher.kind:
            raise InputError(f"The findings need the format {plan.matcher.kind}, but the rows have {raw.layout.kind}.")
        if plan.count_column is None:
            return cls(raw.rows, raw.layout, raw.record_counts.read - raw.record_counts.rejected)
        names = [column.name for column in raw.layout.columns]
        (index,) = resolve_names([plan.count_column], names).values()
        rows, case_count = repeat_rows(raw.rows, raw.layout, CleaningSettings(count_column=names[index]))
        return cls(rows, raw.layout, case_count)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.layout.columns]


def read_labeled_frame(data: Any, label: Any, plan: EvaluationPlan, provenance: Mapping[str, Any]) -> LabeledRows:
    """Without `label`, the frame has the analyzed label's column. `provenance` is that of the analyzed data."""
    if plan.matcher.kind == "baskets" and isinstance(data, list | tuple):
        data = pd.Series(data, dtype=object)
    if label is None:
        names = data.columns if is_spark_frame(data) else to_arrow_table(data).column_names
        if not (indices := find_columns([plan.label.name], names)):
            raise InputError(f"frame has no column {plan.label.name!r}. Add the label, or name its column with label=.")
        label = names[indices[0]]
    executor = get_executor(data, None)
    frame = open_frame(data, label, executor)
    long_settings = ReadingSettings(**{key: provenance["settings"]["reading"][key] for key in _LONG_FORMAT_KEYS})
    if plan.matcher.kind == "table":
        raw = read_frame(_select_used_columns(frame, plan), executor, "table", ReadingSettings())
    elif frame.list_column is None and ReadOptions(None, provenance["source"]["format"], long_settings).is_long_format:
        raw = read_frame(frame, executor, "long", long_settings)
    else:
        raw = read_frame(frame, executor, "baskets", ReadingSettings())
    return LabeledRows.from_raw(raw, plan)


def find_columns(optional_names: Sequence[str], names: Sequence[str]) -> list[int]:
    """As `resolve_names`, without the columns that `names` lacks."""
    return list(match_names(optional_names, names).values())


def _select_used_columns(frame: Frame, plan: EvaluationPlan) -> Frame:
    names = frame.schema.names
    used = {*resolve_names(plan.list_required_columns(), names).values(), names.index(frame.label_name)}
    indices = sorted(used.union(find_columns(plan.units.copied_names or (), names)))
    if len(indices) == 1:  # there is no finding, and a frame needs a feature
        return frame
    row_names = frame.rows.schema.names
    rows = select_columns(frame.rows, [row_names[index] for index in indices])
    # As in `match_findings`: where the analyzed numbers had been cast from float32, new ones are too.
    widened = find_columns([column.name for column in plan.matcher.columns if column.is_widened], names)
    fields = [frame.schema.field(index) for index in indices]
    schema = pa.schema(
        field.with_type(pa.float64()) if index in widened and pa.types.is_float32(field.type) else field
        for index, field in zip(indices, fields, strict=True)
    )
    if schema != pa.schema(fields):
        row_schema = pa.schema(zip(rows.schema.names, schema.types, strict=True))
        rows = map_partitions(rows, lambda batches: (batch.cast(row_schema) for batch in batches), row_schema)
    return replace(frame, rows=rows, schema=schema)


def open_labeled_file(
    source: Source, label: str | None, settings: ReadingSettings, plan: EvaluationPlan, cache_directory: Path
) -> Reader:
    """`source.label` and `source.format` are those of the analyzed data, and `label` overrides the first."""
    options = ReadOptions(label or source.label, source.format, settings)
    if options.label_file and label is None:
        raise InputError("The analyzed labels were in a file of their own. Give the new ones with --label.")
    source_format = "long" if options.is_long_format else plan.matcher.kind

    def open_with_label(reference: str | None) -> Reader:
        update = {"label": reference, "format": source_format}
        return open_source(to_absolute_source(source.model_copy(update=update)), settings, cache_directory)

    if label or plan.matcher.kind == "baskets":
        reader = open_with_label(options.label)
    else:
        try:
            reader = open_with_label(plan.label.name)
        except InputError:
            # A position such as `last` would take another column from a file that lacks the label.
            if any((reader := open_with_label(source.label)).plan.selections[0].description.names):
                raise
    if reader.plan.layout.label is None:
        raise InputError(f"{reader.plan.files[0].name} has no label. Name it with --label.")
    return reader


def read_labeled_file(reader: Reader, plan: EvaluationPlan, executor: Executor) -> tuple[LabeledRows, int]:
    """The rows, and the count of rejected records. A small file is read in this process."""
    raw = reader.read_partitions(executor.spark if reader.file_counts is None else None)
    if plan.matcher.kind == "table":
        columns = zip(raw.layout.columns, name_columns(plan.matcher, reader), strict=True)
        named = tuple(column.model_copy(update={"name": name}) for column, name in columns)
        raw = replace(raw, layout=raw.layout.model_copy(update={"columns": named}))
    return LabeledRows.from_raw(raw, plan), raw.record_counts.rejected
