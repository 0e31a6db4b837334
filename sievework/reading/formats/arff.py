"""Weka's ARFF, dense and sparse, and KEEL's variant of it."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.reading.delimited.scanners import TableScanner, build_block
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect, Records, Rewrite, has_text
from sievework.reading.io.files import InputFile
from sievework.reading.io.line_reader import search_pattern
from sievework.reading.options import CONVENTIONAL_LABEL_NAMES
from sievework.reading.records import FileDescription, RecordBlock, build_weights_error
from sievework.reading.schema import SourceColumn
from sievework.settings.reading import ReadingSettings
from sievework.utils import arrow_lists
from sievework.utils.formatting import truncate_text

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_COMMENT = Rewrite("%", rf"""^((?:\w'|[^'"%]|{_QUOTED})*)%.*$""", r"\1")
_WEIGHT = r"([^\s,])[\s,]+\{{\s*{}\s*\}}\s*$"
_ANY_WEIGHT, _UNIT_WEIGHT = _WEIGHT.format(r"[-+.\deE]+"), _WEIGHT.format(r"1(?:\.0*)?")
_DIALECT = Dialect(",", quotes="'\"", has_backslash_escapes=True, comment_pattern=r"^\s*$", rewrites=(_COMMENT,))
_MISSING = ("?", "<null>")  # unquoted; the second is KEEL's
_SAMPLE_FIELDS = 10_000
_DATE_TOKENS = {
    "%Y": "yyyy y", "%y": "yy", "%m": "M MM", "%b": "MMM", "%B": "MMMM", "%d": "d dd", "%j": "D DDD", "%a": "E EEE",
    "%A": "EEEE", "%H": "H HH", "%I": "h hh", "%M": "m mm", "%S": "s ss", "%f": "SSS", "%p": "a", "%z": "Z X XX XXX",
    "%Z": "z zzz",
}  # fmt: skip
_DATE_FIELDS = {token: directive for directive, tokens in _DATE_TOKENS.items() for token in tokens.split()}
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE | re.DOTALL)
_SPARSE_ENTRY = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_QUOTED}|[^,'\"]*+)\s*+(?:,|$)")


def is_arff(lines: pa.StringArray) -> bool:
    first_line = lines.filter(search_pattern(lines, r"^\s*[^\s%]"))[:1]
    return bool(search_pattern(first_line, r"(?i)^\s*@(?:relation|attribute)\s").any())


def describe_file(file: InputFile, lines: pa.StringArray, settings: ReadingSettings) -> FileDescription:
    data_lines = np.flatnonzero(search_pattern(lines, r"(?i)^\s*@data\s*(?:%.*)?$"))
    if not len(data_lines):
        raise InputError(f"{file.name} begins as ARFF but has no @data line. It may be truncated.")
    skip_lines = int(data_lines[0]) + 1
    declarations = _parse_declarations(_COMMENT.rewrite_lines(lines[: skip_lines - 1]).to_pylist())
    attributes = [_parse_attribute(text, file) for keyword, text in declarations if keyword == "attribute"]
    if not attributes:
        raise InputError(f"{file.name} declares no @attribute.")
    columns, targets = _assign_roles([column for column, _ in attributes], dict(declarations), file)
    weight = Rewrite("}", _ANY_WEIGHT if settings.ignore_weights else _UNIT_WEIGHT, r"\1")
    dialect = replace(_DIALECT, rewrites=(_COMMENT, weight))
    records = dialect.join_records(lines[skip_lines:])
    if not len(body := records.strings):
        raise InputError(f"{file.name} has a header but no data rows.")
    if has_text(body, "}") and len(weighted_lines := records.lines[search_pattern(body, _ANY_WEIGHT)]):
        raise build_weights_error(file, f"first on line {skip_lines + weighted_lines[0] + 1}")
    scanner: _DenseScanner
    if has_text(body, "{") and search_pattern(body, r"^\s*\{").any():
        scanner = _SparseScanner(
            dialect, skip_lines, len(columns), default_values=tuple(value for _, value in attributes)
        )
    else:
        dialect = replace(dialect, delimiter="," if has_text(body, ",") else WHITESPACE)
        scanner = _DenseScanner(dialect, skip_lines, len(columns), drops_empty_fields=True)
    step = -(-len(body) // max(20, min(1000, _SAMPLE_FIELDS // len(columns))))
    fields = scanner.parse_records(records.filter(np.arange(len(body))[::-1] % step == 0)).fields
    sample = tuple(arrow_lists.replace_values(fields, scanner.decode_fields(fields.flatten())).to_pylist())
    return FileDescription(
        file, scanner, columns, has_header=True, targets=targets, sample=sample, delimiter=dialect.delimiter
    )


def _parse_declarations(lines: list[str]) -> list[tuple[str, str]]:
    """Each declaration's keyword and full text. A list of values may span several lines."""
    header = "\n".join(line.strip() for line in lines if line.strip())
    matches = re.finditer(r"^@(\w+).*(?:\n[^@\n].*)*", header, re.MULTILINE)
    return [(match[1].lower().removesuffix("s"), match[0].replace("\n", " ")) for match in matches]


def _parse_attribute(text: str, file: InputFile) -> tuple[SourceColumn, str]:
    """The column, and its default value in a sparse row."""
    match = _ATTRIBUTE.fullmatch(text)
    if match is None or match[2].lower().startswith("relational") or (match[2][0] == "{" and "}" not in match[2]):
        raise InputError(f"{file.name} has a malformed or relational attribute: {truncate_text(text)}")
    name, type_name = _DIALECT.parse_line(match[1])[0] if match[1][0] in "'\"" else match[1], match[2].lower()
    if type_name.startswith("{"):
        values = _DIALECT.split_fields(pa.array([match[2][1:].rsplit("}", 1)[0]])).flatten()
        categories = tuple(filter(None, _decode_values(values).to_pylist()))
        return SourceColumn(name=name, kind="category", categories=categories), values[0].as_py()
    if type_name.startswith(("numeric", "real", "integer")):
        return SourceColumn(name=name, kind="number"), "0"
    if type_name.startswith("date"):
        [pattern] = _DIALECT.unquote_fields(pa.array([match[2][4:]])).to_pylist()
        return SourceColumn(name=name, date_format=_convert_date_format(pattern, name, file)), ""
    return SourceColumn(name=name, has_missing_markers=False), ""


def _convert_date_format(pattern: str, name: str, file: InputFile) -> str | None:
    """Java's SimpleDateFormat `pattern` for strptime. None for the default, ISO 8601, and for a time without a date."""

    def convert_token(token: re.Match[str]) -> str:
        if token[1] is not None:
            return token[1].replace("%", "%%") or "'"
        if token[0] not in _DATE_FIELDS:
            raise InputError(
                f"Attribute {name!r} of {file.name} has the date format {pattern!r}; {token[0]!r} is not supported."
            )
        return _DATE_FIELDS[token[0]]

    date_format = re.sub(r"'([^']*)'|([A-Za-z])\2*", convert_token, pattern)
    return date_format if re.search("%[Yymbd]", date_format) else None


def _decode_values(fields: pa.StringArray) -> pa.StringArray:
    if has_text(fields, *_MISSING):
        fields = pc.if_else(pc.is_in(pc.utf8_trim_whitespace(fields), pa.array(_MISSING)), "", fields)
    return _DIALECT.unquote_fields(fields)


def _assign_roles(
    columns: list[SourceColumn], declarations: dict[str, str], file: InputFile
) -> tuple[tuple[SourceColumn, ...], tuple[int, ...]]:
    """The columns and target indices. KEEL and MEKA declare the targets; in ARFF the class is conventionally last."""
    names = [column.name.lower() for column in columns]
    inputs, outputs = (
        [name.lower() for name in _DIALECT.parse_line(re.sub(r"^@\w+", "", declarations.get(keyword, ""))) if name]
        for keyword in ("input", "output")
    )
    if undeclared := [name for name in outputs if name not in names]:
        raise InputError(f"{file.name} lists the undeclared attribute {truncate_text(undeclared[0])!r} in @outputs.")
    if inputs and set(inputs) <= set(names):
        outputs = outputs or [name for name in names if name not in inputs][-1:]
        columns = [
            column if name in inputs + outputs else column.model_copy(update={"role": "other"})
            for column, name in zip(columns, names, strict=True)
        ]
    if meka := re.search(r":.*(?<![\w-])-[Cc] +(-?[1-9]\d{0,8})\b", declarations.get("relation", "")):
        count, indices = int(meka[1]), tuple(range(len(names)))
        return tuple(columns), indices[:count] if count > 0 else indices[count:]
    conventional = [name for name in names if name in CONVENTIONAL_LABEL_NAMES and name != "y"]
    targets = [names.index(name) for name in outputs or (conventional if len(conventional) == 1 else [])]
    return tuple(columns), tuple(targets or [len(names) - 1])


@dataclass(frozen=True)
class _DenseScanner(TableScanner):
    def decode_fields(self, fields: pa.StringArray) -> pa.StringArray:
        return _decode_values(fields)


@dataclass(frozen=True)
class _SparseScanner(_DenseScanner):
    default_values: tuple[str, ...] = ()

    def parse_records(self, records: Records) -> RecordBlock:
        rows = [self._parse_row(text.strip()) for text in records.strings.to_pylist()]
        is_valid = np.array([row is not None for row in rows], bool)
        values = pa.array([value for row in rows for value in row or ()], pa.string())
        fields = arrow_lists.from_lengths(np.full(is_valid.sum(), self.column_count), values)
        reason = f"not a list of positions below {self.column_count} with their values"
        return build_block(records, fields, is_valid, lambda _: reason)

    def _parse_row(self, text: str) -> list[str] | None:
        if not (text.startswith("{") and text.endswith("}")):
            dense_row = self.dialect.split_fields(pa.array([text]))[0].as_py()
            return dense_row if len(dense_row) == self.column_count and not text.startswith("{") else None
        row, entries, offset = list(self.default_values), text[1:-1].strip(), 0
        while offset < len(entries):
            entry = _SPARSE_ENTRY.match(entries, offset)
            if entry is None or int(entry[1]) >= self.column_count:
                return None
            row[int(entry[1])], offset = entry[2], entry.end()
        return row
