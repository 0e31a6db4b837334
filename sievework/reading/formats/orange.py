"""Orange's headers: a row of types and a row of roles below the names, or prefixes such as `cD#` before them."""

import re
from typing import Literal

import pyarrow as pa

from sievework.reading.delimited.dialect_detection import SampleRow
from sievework.reading.delimited.scanners import TableScanner
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect
from sievework.reading.io.files import InputFile
from sievework.reading.records import FileDescription, build_weights_error
from sievework.reading.schema import SourceColumn
from sievework.settings.reading import ReadingSettings

_TYPE = re.compile(r"d|discrete|categorical|c|continuous|numeric|n|s|string|text|t|time|datetime|basket")
_KINDS: dict[str, Literal["number", "category"]] = {
    **dict.fromkeys(("c", "continuous", "n", "numeric"), "number"),
    **dict.fromkeys(("d", "discrete", "categorical"), "category"),
}
_ROLE = re.compile(r"c|class|m|meta|i|ignore|w|weight|\S+=.*")
_PREFIXED_NAME = re.compile(r"(?=[^#])([cmiw]?)([CDST]?)#(.+)")
_SPACE = re.compile(r"(?<!\\) +")


def describe_file(
    file: InputFile, dialect: Dialect, rows: list[SampleRow], lines: pa.StringArray, settings: ReadingSettings
) -> FileDescription | None:
    """None if the file does not begin with one of Orange's headers."""
    lines = lines[settings.skip_lines :]
    if len(lines) < 4 or dialect.delimiter == WHITESPACE or settings.header is False:
        return None
    names, types, roles = dialect.parse_fields(lines[:3])
    prefixed = [_PREFIXED_NAME.fullmatch(name) for name in names]
    if 2 * sum(map(bool, prefixed)) > len(names):
        parts = [match.groups() if match else ("", "", name) for match, name in zip(prefixed, names, strict=True)]
        declarations, line_count = [(name, type_name.lower(), role) for role, type_name, name in parts], 1
    elif len(types) == len(names) >= len(roles) and _is_type_row(types, roles) and lines[1] not in lines[3:200]:
        declarations, line_count = list(zip(names, types, roles + [""] * len(names), strict=False)), 3
    else:
        return None
    columns, targets = [], []
    for index, (name, type_name, role) in enumerate(declarations):
        flags = {flag[0] for flag in _SPACE.split(role) if flag and "=" not in flag}
        if "w" in flags and not settings.ignore_weights:
            raise build_weights_error(file, f"column {name!r}")
        targets += [index] if "c" in flags else []
        columns.append(_build_column(name, type_name, "other" if flags - {"c"} else "feature"))
    scanner = TableScanner(dialect, settings.skip_lines + line_count, len(columns))
    sample = tuple(row.fields for row in rows if row.line >= scanner.skip_lines and len(row.fields) == len(columns))
    notes = (f"{file.name} has Orange's header, which declares types and roles.",)
    return FileDescription(
        file, scanner, tuple(columns), has_header=True, targets=tuple(targets), sample=sample, notes=notes
    )


def _is_type_row(types: list[str], roles: list[str]) -> bool:
    """Letters alone could be two rows of codes, unless a role is empty."""
    flags = [flag for role in roles for flag in _SPACE.split(role) if flag]
    keywords = list(filter(_TYPE.fullmatch, types))
    has_types = all(not name or name in keywords or " " in name for name in types)
    is_evident = len(flags) < len(types) or any(len(word) > 1 for word in keywords)
    return has_types and bool(keywords or "class" in flags) and is_evident and all(map(_ROLE.fullmatch, flags))


def _build_column(name: str, type_name: str, role: Literal["feature", "other"]) -> SourceColumn:
    if " " in type_name:  # a list of the values
        categories = tuple(value.replace("\\ ", " ") for value in _SPACE.split(type_name))
        return SourceColumn(name=name, kind="category", role=role, categories=categories)
    return SourceColumn(name=name, kind=_KINDS.get(type_name), role=role)
