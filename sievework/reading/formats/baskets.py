"""Describing a file of one basket per line: its title, header, basket IDs and padding."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sievework.errors import InputError
from sievework.reading.delimited.dialect_detection import LEADING_ROWS, MIN_ROWS, SampleRow, compute_mode
from sievework.reading.delimited.scanners import BasketScanner
from sievework.reading.delimited.tokenizer import Dialect, Records
from sievework.reading.formats.basket_detection import MIN_REGULARITY, is_first_row_distinct, is_padding
from sievework.reading.formats.item_columns import (
    ListSyntax,
    detect_list_syntax,
    find_flag_columns,
    find_list_columns,
    is_flag,
)
from sievework.reading.io.files import InputFile
from sievework.reading.records import FileDescription, RecordBlock
from sievework.utils import arrow_lists
from sievework.utils.formatting import truncate_text
from sievework.utils.value_syntax import is_number, is_numeric, select_default_markers

_GENERIC_NAME = re.compile(
    r"(?:item|product|basket|transaction|value)s?[ _]?\d*|(?:v|x|col|column) ?\d+", re.IGNORECASE
)
_BASKET_ID = r"[Tt]?\d+"
_MAX_TITLE_LINES = 5
_MAX_OUTLIER_FRACTION = 0.02  # above this, baskets of only rare items are too common to suggest a title


def describe_file(
    file: InputFile, dialect: Dialect, rows: Sequence[SampleRow], skip_lines: int, has_header: bool | None
) -> FileDescription:
    if lists := _describe_list_lines(file, dialect, rows, skip_lines, has_header):
        return lists
    title_count = _count_title_rows(rows) if has_header is None else 0
    titles, rows = rows[:title_count], rows[title_count:]
    notes = [f"Line {row.line + 1} of {file.name} was skipped as a title: {truncate_text(row.text)}" for row in titles]
    skip_lines, has_ids = rows[0].line if titles else skip_lines, _has_basket_ids(rows[1:])
    if _detect_header(rows, has_ids, file.name) if has_header is None else has_header:
        notes.append(f"Line {rows[0].line + 1} of {file.name} is a header.")
        skip_lines, rows = rows[0].line + 1, rows[1:]
    if is_numeric([field for row in rows[len(rows) // 2 :] for field in row.fields]):
        dialect = replace(dialect, comment_pattern=r"^\s*(?:[#%@]|```)")
    if _is_double_spaced(rows):
        dialect = replace(dialect, comment_pattern=rf"{dialect.comment_pattern or '^$'}|^\s*$")
        notes.append(f"Every second line of {file.name} is empty, so empty lines are not baskets.")
    strip_patterns = []
    if has_ids:
        strip_patterns.append(rf'^\s*"?{_BASKET_ID}"?(?:{dialect.delimiter_pattern}|$)')
        notes.append(f"The first field of each line of {file.name} is a basket ID, not an item.")
    if padding := _find_padding(rows):
        strip_patterns.append(
            rf"""(?:{dialect.delimiter_pattern}\s*["']?(?:{"|".join(map(re.escape, padding))})["']?\s*)+$"""
        )
    scanner = BasketScanner(dialect, skip_lines, 1, "|".join(strip_patterns))
    sample = tuple(row.values for row in rows)
    return FileDescription(file, scanner, (), has_items=True, sample=sample, notes=tuple(notes))


def detect_item_columns(rows: Sequence[SampleRow], has_header: bool | None) -> bool | None:
    """If the baskets are in the columns of a table, as flags or lists, whether it has a header. Otherwise None."""
    field_count, regularity = compute_mode([len(row.fields) for row in rows])
    names, body = rows[0].fields, [row.fields for row in rows[1:] if len(row.fields) == field_count]
    if field_count < 2 or regularity < MIN_REGULARITY or len(names) != field_count or not body:
        return None
    if all(map(is_flag, names)) and not has_header:
        return False if field_count > 2 and all(is_flag(field) for fields in body for field in fields) else None
    is_header = has_header is not False and len(set(names[1:]) - {""}) == field_count - 1
    if is_header and find_flag_columns(names, body):
        return True
    if (lists := find_list_columns(body, is_required=True)) and not any(row.is_bracketed for row in rows[1:]):
        return is_header and not any(
            name in fields[index] for index in lists for fields in body if (name := names[index])
        )
    return None


def _describe_list_lines(
    file: InputFile, dialect: Dialect, rows: Sequence[SampleRow], skip_lines: int, has_header: bool | None
) -> FileDescription | None:
    """None unless each line is one list, either in brackets or quoted as a whole, below an optional header."""
    body = rows[1:] or rows
    if all(len(row.fields) == 1 for row in rows):
        first_line, *values = (row.fields[0] for row in rows)
        syntax = detect_list_syntax(values or [first_line])
        if syntax is None and dialect.delimiter == "," and 2 * sum("," in row.fields[0] for row in rows) > len(rows):
            syntax = ListSyntax(",", is_bracketed=False)
    else:
        first_line, values = rows[0].text, [row.text.strip() for row in body]
        syntax = detect_list_syntax(values) if all(row.is_bracketed for row in body) else None
    if syntax is None:
        return None
    if has_header is None and syntax.is_bracketed:
        has_header = detect_list_syntax([first_line]) is None
    elif has_header is None:
        is_name = syntax.separator not in first_line and not any(first_line in value for value in values)
        has_header = is_name and len(rows) > MIN_ROWS
    notes = (f"Line {rows[0].line + 1} of {file.name} is a header.",) if has_header else ()
    line_dialect = Dialect("\x1e", comment_pattern=r"^\s*$" if _is_double_spaced(rows) else None)  # one field per line
    scanner = _ListLineScanner(line_dialect, rows[0].line + 1 if has_header else skip_lines, 1, syntax=syntax)
    return FileDescription(file, scanner, (), has_items=True, notes=notes)


@dataclass(frozen=True, kw_only=True)
class _ListLineScanner(BasketScanner):
    syntax: ListSyntax

    def parse_records(self, records: Records) -> RecordBlock:
        block = super().parse_records(records)
        lines = self.dialect.unquote_fields(arrow_lists.take_positions(block.fields, [0]))
        return block._replace(fields=self.syntax.split_items(lines))


def _is_double_spaced(rows: Sequence[SampleRow]) -> bool:
    return len(rows) > MIN_ROWS and all(right.line > left.line + 1 for left, right in pairwise(rows[:LEADING_ROWS]))


def _find_padding(rows: Sequence[SampleRow]) -> set[str]:
    """The missing values, such as R's NA, that fill short rows to one width."""
    if len({len(row.fields) for row in rows}) > 1:
        return set()
    repeated = {row.fields[-1] for row in rows if row.fields[-2:] == row.fields[-1:] * 2}
    markers = select_default_markers({value for row in rows for value in row.values})
    padding = {row.fields[-1] for row in rows if row.fields[-1].lower() in markers}
    return padding | {value for value in repeated if value and is_padding(value)}


def _detect_header(rows: Sequence[SampleRow], has_ids: bool, file_name: str) -> bool:
    has_generic_header, first_text = _has_generic_header(rows), truncate_text(rows[0].text)
    if _has_table_header(rows) and len(rows) > MIN_ROWS and not (has_ids or has_generic_header):
        raise InputError(
            f"{file_name} looks like a table with the header {first_text}, not like one basket per line. "
            "If a row is one item of a basket, specify --format long. "
            "If the lines are baskets, specify --set reading.header=true or false."
        )
    has_header = not re.fullmatch(_BASKET_ID, rows[0].fields[0]) if has_ids else has_generic_header
    if not has_header and _count_outlier_rows(rows):
        raise InputError(
            f"Line {rows[0].line + 1} of {file_name} could be a title or a basket: {first_text}. "
            "Specify --set reading.skip_lines=N or --set reading.header=false."
        )
    return has_header


def _count_outlier_rows(rows: Sequence[SampleRow]) -> int:
    """Count the leading rows of text whose values occur in no other row, provided that few later rows are like them."""
    row_counts = Counter(value for row in rows for value in set(row.values))
    is_outlier = [all(row_counts[value] == 1 for value in row.values) for row in rows]
    count = [*is_outlier, False].index(False)
    if not 0 < count <= _MAX_TITLE_LINES or len(rows) <= MIN_ROWS or is_numeric(rows[0].values):
        return 0
    has_gap = rows[count].line > rows[0].line + count and not _is_double_spaced(rows)
    return count if sum(is_outlier[count:]) <= (10 if has_gap else 1) * _MAX_OUTLIER_FRACTION * len(rows) else 0


def _count_title_rows(rows: Sequence[SampleRow]) -> int:
    """Titles are rows of text above baskets of integers, or outlier rows followed by an empty line."""
    is_text = [not row.has_only_integers for row in rows]
    if len(rows) > MIN_ROWS and not any(is_text[_MAX_TITLE_LINES:]) and not _has_table_header(rows):
        return is_text.index(False)
    gaps = [index for index in range(1, _count_outlier_rows(rows) + 1) if rows[index].line > rows[index - 1].line + 1]
    return max(gaps, default=0)


def _has_basket_ids(rows: Sequence[SampleRow]) -> bool:
    """Whether each row starts with a unique number that is followed by mostly non-numeric items."""
    ids = {row.fields[0] for row in rows if re.fullmatch(_BASKET_ID, row.fields[0])}
    items = {field for row in rows for field in row.fields[1:]}
    return len(ids) == len(rows) >= MIN_ROWS and len(items) > 2 and 2 * sum(map(is_number, items)) < len(items)


def _has_generic_header(rows: Sequence[SampleRow]) -> bool:
    """Item 1, Item 2, … or the default column names of R and pandas."""
    if rows[0].fields == list(map(str, range(len(rows[0].fields)))):
        return len(rows) > 1 and not any(field.isdigit() for row in rows[1:] for field in row.fields)
    is_generic = [all(map(_GENERIC_NAME.fullmatch, row.values)) for row in rows]
    return is_generic[0] and not any(is_generic[1:]) and is_first_row_distinct(rows)


def _has_table_header(rows: Sequence[SampleRow]) -> bool:
    length, regularity = compute_mode([row.trimmed_length for row in rows])
    return regularity >= MIN_REGULARITY and rows[0].trimmed_length == length > 1 and is_first_row_distinct(rows)
