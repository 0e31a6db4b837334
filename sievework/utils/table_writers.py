"""Tables as CSV for spreadsheets, or as strict JSON, a batch at a time."""

import codecs
import json
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_TEXT = pa.large_string()
_NEGATIVE = r"^-[.,]?\d[\d.,]*([eE][-+]?\d+)?%?$"
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"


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


def write_json(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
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
