"""A results directory as CSV for spreadsheets, or as strict JSON. Tables pass through a batch at a time."""

import codecs
import json
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sievework.errors import InputError
from sievework.report.snapshot import Snapshot, encode_summary, read_summary, take_snapshot
from sievework.utils.storage_path import StoragePath

_VALUES_PER_BATCH = 200_000
_TEXT = pa.large_string()
_NEGATIVE = r"^-[.,]?\d[\d.,]*([eE][-+]?\d+)?%?$"
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"


def export_results(results_directory: Path, format: Literal["csv", "json"], target: Path) -> list[Path]:
    """Write summary.json and a file for each table of `results_directory` into `target`, and return their paths."""
    if target.resolve().is_relative_to(results_directory.resolve().parent):
        raise InputError(f"{target} is among the results, which runs replace. Export to another directory.")
    snapshot = take_snapshot(results_directory)
    summary = target / "summary.json"
    write_table = {"csv": write_csv, "json": _write_json}[format]
    paths = {key: target / f"{key}.{format}" for key in snapshot.tables}
    existing_paths = [path for path in (summary, *paths.values()) if path.exists()]
    if existing_paths and not _is_earlier_export(target, snapshot):
        raise InputError(
            f"{existing_paths[0]} exists, and is not from an export of this data set. Export to another directory."
        )
    try:
        target.mkdir(parents=True, exist_ok=True)
        # Written first, so that an interrupted export can be repeated.
        StoragePath.parse(summary).write_bytes(encode_summary(snapshot.summary))
        for key, path in paths.items():
            table = snapshot.open(key)
            batch_size = max(_VALUES_PER_BATCH // len(table.schema_arrow), 1)
            with StoragePath.parse(path).replace() as file:
                write_table(table.schema_arrow, table.iter_batches(batch_size), file)
    except (PermissionError, NotADirectoryError, FileExistsError, IsADirectoryError) as error:
        raise InputError(f"Cannot export to {target}: {error.strerror}.") from None
    return [summary, *paths.values()]


def _is_earlier_export(target: Path, snapshot: Snapshot) -> bool:
    try:
        return read_summary(target)["provenance"].get("name") == snapshot.summary["provenance"].get("name")
    except InputError, KeyError:
        return False


def write_csv(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO, *, escape_numbers: bool = True
) -> None:
    """Write CSV that a spreadsheet opens safely. Without `escape_numbers`, text such as -1.5 is left to be a number."""
    file.write(codecs.BOM_UTF8)  # without it, Excel reads the file in the system's code page
    names = _escape_formulas(pa.array(schema.names)).to_pylist()
    pa.csv.write_csv(pa.table([[]] * len(names), names), file)
    for batch in batches:
        fields = pa.record_batch([_to_csv_fields(column, escape_numbers) for column in batch.columns], names)
        pa.csv.write_csv(fields, file, pa.csv.WriteOptions(include_header=False))


def _write_json(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    """An array of objects, one on each line."""
    opening = "\n"
    file.write(b"[")
    for batch in batches:
        objects = _to_json(batch.to_struct_array()).to_pylist()
        file.write((opening + ",\n".join(objects)).encode())
        opening = ",\n"
    file.write(b"\n]\n")


def _to_csv_fields(column: pa.Array, escape_numbers: bool) -> pa.Array:
    if pa.types.is_nested(column.type):
        return _to_json(column)
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_number or pa.types.is_boolean(column.type):
        return column
    escaped = _escape_formulas(strings := _to_strings(column))
    return escaped if escape_numbers else pc.if_else(pc.match_substring_regex(strings, _NEGATIVE), strings, escaped)


def _to_strings(values: pa.Array) -> pa.Array:
    strings = values.cast(_TEXT)
    # A spreadsheet does not take nine zeros after the seconds for a time.
    return pc.replace_substring_regex(strings, r"\.0+(Z?)$", r"\1") if pa.types.is_timestamp(values.type) else strings


def _escape_formulas(strings: pa.Array) -> pa.Array:
    """An apostrophe in front keeps a spreadsheet from running the text as a formula."""
    return pc.replace_substring_regex(strings, _FORMULA, r"'\1", max_replacements=1)


def _to_json(values: pa.Array) -> pa.Array:
    """The JSON text of each value. A null stays null, and NaN becomes one."""
    if pa.types.is_struct(values.type):
        pairs = [
            _join_strings(f"{json.dumps(field.name, ensure_ascii=False)}: ", _to_json(member).fill_null("null"))
            for field, member in zip(values.type, values.flatten(), strict=True)
        ]
        return pc.if_else(values.is_valid(), _join_strings("{", _join_strings(*pairs, separator=", "), "}"), None)
    if pa.types.is_nested(values.type):
        members = _to_json(values.values).fill_null("null")
        lists = pa.LargeListArray.from_arrays(values.offsets, members)
        return pc.if_else(
            values.is_valid(), _join_strings("[", pc.binary_join(lists, pa.scalar(", ", _TEXT)), "]"), None
        )
    strings = _to_strings(values)
    if pa.types.is_floating(values.type):
        infinities = pc.if_else(pc.greater(values, 0), '"Infinity"', '"-Infinity"')
        return pc.if_else(pc.is_finite(values), strings, pc.if_else(pc.is_nan(values), None, infinities))
    if pa.types.is_integer(values.type) or pa.types.is_boolean(values.type):
        return strings
    distinct = strings.dictionary_encode()  # names repeat, so each is quoted once
    quoted = [json.dumps(text, ensure_ascii=False) for text in distinct.dictionary.to_pylist()]
    return pa.array(quoted, _TEXT).take(distinct.indices)


def _join_strings(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    return pc.binary_join_element_wise(
        *(pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, separator))
    )
