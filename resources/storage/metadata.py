"""A step's record as Dagster metadata: messages, figures, charts, a preview and the columns."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

import dagster as dg

from sievework.execution.executor import take_first_rows
from sievework.execution.parquet_table import ParquetTable
from sievework.step_record import StepRecord

PREVIEW_ROWS = 10
MAX_ROWS = 200
MAX_COLUMNS = 40
MAX_CELL_LENGTH = 300
RESULTS_URL = "/results"  # relative to the UI's address, so that links work on any port and through a tunnel


def build_links(name: str | None = None) -> dict[str, Any]:
    """Links to the report of data set `name`, if one is given, and to the index."""
    paths = ({"report": f"{quote(name)}/report.html"} if name else {}) | {"index": "index.html"}
    return {key: dg.MetadataValue.url(f"{RESULTS_URL}/{path}") for key, path in paths.items()}


def build_output_metadata(name: str, record: StepRecord, *, is_reused: bool) -> dict[str, Any]:
    if record.skip_reason:
        return {"not applicable": dg.MetadataValue.text(record.skip_reason)}
    presentation = record.presentation
    metadata = build_links(name) if "report.html" in presentation.files else {}
    if is_reused:
        metadata["reused"] = "Not computed again: the stored output already had the expected data version."
    # As text, not Markdown: users' names stay as they are, and long lines wrap.
    metadata |= {f"message {number}": line for number, line in enumerate(presentation.messages, 1)}
    scalars = {key: value for key, value in presentation.summary.items() if isinstance(value, str | int | float)}
    metadata |= to_metadata({**scalars, **presentation.metadata, "seconds": None if is_reused else record.seconds})
    for key, svg in presentation.charts.items():
        image = base64.b64encode(svg.encode()).decode()
        metadata[f"{key} (chart)"] = dg.MetadataValue.md(f"![{key}](data:image/svg+xml;base64,{image})")
    if isinstance(main_table := next(iter(presentation.tables.values()), None), ParquetTable):
        metadata |= _build_table_metadata(main_table)
    return metadata


def to_metadata(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _to_metadata_value(value) for key, value in values.items() if value is not None}


def escape_markdown(text: str) -> str:
    """The UI reads a check's description as Markdown, in which users' names must stay text."""
    return re.sub(r"[\\`*_\[\]<>&~|#$]", r"\\\g<0>", text)


def unescape_markdown(markdown: str) -> str:
    return re.sub(r"\\(.)", r"\1", markdown)


def _to_metadata_value(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Sequence) and value and all(isinstance(row, Mapping) for row in value):
        return _to_table_value(value)
    return dg.MetadataValue.json(value)


def _build_table_metadata(table: ParquetTable) -> dict[str, Any]:
    columns = [dg.TableColumn(column.name, str(column.type)) for column in list(table.schema)[:MAX_ROWS]]
    metadata = {
        "dagster/uri": table.directory.uri,
        "dagster/partition_row_count": table.num_rows,
        "dagster/column_schema": dg.TableSchema(columns),
    }
    if table.num_rows:
        metadata["preview"] = _to_table_value(
            take_first_rows(table, PREVIEW_ROWS, table.schema.names[:MAX_COLUMNS]).to_pylist()
        )
    return metadata


def _to_table_value(rows: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [{column: _format_cell(row.get(column)) for column in columns} for row in rows[:MAX_ROWS]]
    if len(rows) > MAX_ROWS:
        cells.append(dict.fromkeys(columns, "") | {columns[0]: f"… and {len(rows) - MAX_ROWS:,} more"})
    schema = dg.TableSchema([dg.TableColumn(column) for column in columns])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in cells], schema=schema)


def _format_cell(value: Any) -> Any:
    """Text throughout: the UI parses a table as JSON, which has no NaN or infinity."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    return text if len(text) <= MAX_CELL_LENGTH else f"{text[:MAX_CELL_LENGTH]}…"
