"""Typed Arrow values as the fields that a text file would hold."""

import json
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.utils import arrow_lists

_UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EMPTY_STRING, _NULL_STRING = pa.scalar(""), pa.scalar(None, pa.string())  # converting a scalar is slow


def is_number_type(data_type: pa.DataType) -> bool:
    return pa.types.is_integer(data_type) or pa.types.is_floating(data_type) or pa.types.is_decimal(data_type)


def is_list_type(data_type: pa.DataType) -> bool:
    """Whether the values are lists of scalars."""
    is_list = pa.types.is_list(data_type) or pa.types.is_large_list(data_type) or pa.types.is_fixed_size_list(data_type)
    return is_list and not pa.types.is_nested(data_type.value_type)


def translate_strings(strings: pa.Array, table: Mapping[int, int]) -> pa.Array:
    """`str.translate` for a `table` of non-ASCII characters. Only the strings that contain one leave Arrow."""
    if not pc.string_is_ascii(strings).false_count:
        return strings
    mask = pc.match_substring_regex(strings, f"[{''.join(map(chr, table))}]").fill_null(False)
    translated = [value.translate(table) for value in strings.filter(mask).to_pylist()]
    return pc.replace_with_mask(strings, mask, pa.array(translated, strings.type))


def match_pattern(strings: pa.Array, pattern: str) -> np.ndarray:
    """Whether each string matches `pattern` in full. A null does not."""
    return arrow_lists.to_mask(pc.match_substring_regex(strings, f"^(?:{pattern})$"))


def map_strings(values: pa.Array, convert: Callable[[pa.Array], pa.Array] = lambda strings: strings) -> pa.Array:
    """`convert` of the field strings. Unless `values` are plain strings, it runs once for each distinct value."""
    if values.type == pa.string():
        return convert(values)
    encoded = values.dictionary_encode()
    converted = convert(to_field_strings(encoded.dictionary)).dictionary_encode()
    return pa.DictionaryArray.from_arrays(converted.indices.take(encoded.indices), converted.dictionary, safe=False)


def decode_periods[Table: (pa.Table, pa.RecordBatch)](table: Table) -> Table:
    """Replace pandas' periods, which Arrow holds as ordinals, with the timestamps of their starts."""
    for index, field in enumerate(table.schema):
        metadata = field.metadata or {}
        is_registered = getattr(field.type, "extension_name", None) == "pandas.period"
        if is_registered or metadata.get(b"ARROW:extension:name") == b"pandas.period":
            import pandas as pd

            frequency = field.type.freq if is_registered else json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
            ordinals = table[index].cast(pa.int64()).fill_null(np.iinfo(np.int64).min).to_numpy()  # NaT
            starts = pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp()
            table = table.set_column(index, field.name, pa.array(starts))
    return table


def to_field_strings(values: pa.Array | pa.ChunkedArray) -> pa.StringArray:
    """Trimmed strings, null for a missing or empty value. A duration is in seconds, and binary is hexadecimal."""
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    data_type = values.type
    if pa.types.is_dictionary(data_type):
        return to_field_strings(values.dictionary).take(values.indices)
    if isinstance(data_type, pa.BaseExtensionType):
        return to_field_strings(values.storage)
    if pa.types.is_boolean(data_type):
        return pc.if_else(values, "True", "False")
    if pa.types.is_duration(data_type):
        return to_field_strings(
            pc.divide(values.cast(pa.int64()).cast(pa.float64(), safe=False), _UNITS_PER_SECOND[data_type.unit])
        )
    if pa.types.is_floating(data_type):
        return pc.if_else(pc.is_nan(values), None, values).cast(pa.string())
    if pa.types.is_timestamp(data_type):
        # The wall-clock time and any offset, without a zero fraction or a time of midnight, as a date is written.
        strings = values.cast(pa.string())
        return pc.replace_substring_regex(strings, r"(?: 00:00:00(?:\.0+)?$|\.0+($|[Z+-]))", r"\1", max_replacements=1)
    if is_number_type(data_type) or pa.types.is_temporal(data_type):
        return values.cast(pa.string())
    try:
        strings = pc.utf8_trim_whitespace(values.cast(pa.string()))
    except pa.ArrowInvalid:  # binary that is not UTF-8
        strings = pa.array([None if value is None else value.hex() for value in values.to_pylist()], pa.string())
    return pc.if_else(pc.equal(strings, _EMPTY_STRING), _NULL_STRING, strings)
