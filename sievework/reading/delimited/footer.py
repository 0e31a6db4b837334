"""Where a table's data ends: above totals, notes, or a second table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sievework.errors import InputError
from sievework.reading.delimited.dialect_detection import SampleRow
from sievework.reading.delimited.header import TableHeader
from sievework.reading.delimited.row_votes import RowClassifier
from sievework.reading.delimited.tokenizer import Dialect
from sievework.reading.io.files import InputFile
from sievework.reading.io.line_reader import HEAD_BYTES, find_line_offset, read_lines, search_pattern
from sievework.utils.formatting import format_count, truncate_text

_TAIL_BYTES = 1 << 18
_MAX_FOOTER_LINES = 5
_MAX_GAPS = 10  # with more, empty lines are spacing
_BLOCK_SAMPLE_ROWS = 30
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)\W*|\d+ rows? (?:selected|in set).*")
_SOURCE_NOTE = re.compile(r"(?:sources?|notes?|quelle|fuente|completion time) ?:", re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|合计|总计|合計|итого):?", re.IGNORECASE)


class Footer(NamedTuple):
    offset: int  # of its first byte
    message: str
    is_guess: bool


def skip_last_lines(file: InputFile, line_count: int) -> Footer:
    start = max(0, file.size - HEAD_BYTES)
    index = len(read_lines(file, start, file.size)) - line_count
    if index <= 0:
        raise InputError(f"reading.skip_footer={line_count} exceeds the lines in the last 4 MB of {file.name}.")
    message = f"The last {format_count(line_count, 'line')} of {file.name} were skipped."
    return Footer(find_line_offset(file, start, index), message, False)


def detect_footer(
    file: InputFile, dialect: Dialect, rows: Sequence[SampleRow], header: TableHeader, column_count: int
) -> Footer | None:
    start = max(0, file.size - _TAIL_BYTES)
    lines = read_lines(file, start, file.size)
    data_line = 0 if start else rows[min(header.data_start, len(rows) - 1)].line
    is_filled = search_pattern(lines, dialect.nonempty_pattern)
    filled = np.flatnonzero(is_filled[data_line:]) + data_line
    stop, is_guess = len(lines), False
    if (np.diff(filled) > 1).any():
        records = dialect.join_records(lines)
        is_record = search_pattern(records.strings, dialect.nonempty_pattern)
        block_starts = records.lines[1:][is_record[1:] & ~is_record[:-1] & (records.lines[1:] > data_line)]
        classifier, records = RowClassifier(rows, column_count, ()), records.filter(is_record)
        for line in block_starts.tolist() if len(block_starts) <= _MAX_GAPS else ():
            block = records.strings.filter(records.lines >= line)
            if not _is_continuation(block[:_BLOCK_SAMPLE_ROWS], dialect, classifier, header):
                if not start and len(block) > np.count_nonzero(filled < line):
                    raise InputError(
                        f"{file.name} seems to hold a second table from line {line + 1}: "
                        f"{truncate_text(block[0].as_py())}. "
                        f"Select it with --set reading.skip_lines={line}, or the first with --set "
                        f"reading.skip_footer={len(lines) - line}. If all lines are data, set reading.skip_footer=0."
                    )
                stop, is_guess = line, True
                break
    for line in filled[filled < stop][-_MAX_FOOTER_LINES:][::-1].tolist():
        if not _is_summary(lines[line].as_py(), dialect, rows):
            break
        stop = line
    if stop == len(lines):
        return None
    skipped_count, first_text = np.count_nonzero(filled >= stop), truncate_text(lines[stop].as_py())
    is_guess = is_guess and not all(_is_summary(lines[line].as_py(), dialect, rows) for line in filled[filled >= stop])
    message = f"{format_count(int(skipped_count), 'line')} at the end of {file.name} skipped as a footer: {first_text}"
    return Footer(
        find_line_offset(file, start, stop), message + is_guess * ". If wrong, set reading.skip_footer=0.", is_guess
    )


def _is_continuation(block: pa.StringArray, dialect: Dialect, classifier: RowClassifier, header: TableHeader) -> bool:
    """Whether the records after an empty line are data: they have no header of their own, and resemble the table."""
    rows = [
        SampleRow(0, text, fields) for text, fields in zip(block.to_pylist(), dialect.parse_fields(block), strict=True)
    ]
    votes = [classifier.count_votes(row) for row in rows if not header.row or row.fields != header.row.fields]
    for row_votes in votes:
        if row_votes.value_votes > row_votes.name_votes:
            return True
        if row_votes.is_full and row_votes.name_votes > 1 and not row_votes.value_votes:
            return False
    return not any(row_votes.name_votes for row_votes in votes) or (len(votes) == 1 and votes[0].value_votes > 0)


def _is_summary(text: str, dialect: Dialect, rows: Sequence[SampleRow]) -> bool:
    """Whether the line holds totals, a database client's row count, or a source note."""
    fields = dialect.parse_line(text)
    first_value, *other_values = [field for field in fields if field] or [""]
    is_total = _TOTAL.fullmatch(first_value) or (first_value.lower() in ("mean", "average") and "" in fields)
    is_note = _ROW_COUNT.fullmatch(text) or (_SOURCE_NOTE.match(first_value) and not other_values)
    if not (is_note or (is_total and not any(map(str.isalpha, other_values)))):
        return False
    return not any(first_value in row.fields for row in rows[1:] if row.text != text)
