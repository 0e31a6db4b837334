"""Scanners for text files: the base class of all line-based formats, delimited tables, and baskets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.reading.delimited.tokenizer import MAX_RECORD_LINES, Dialect, Records
from sievework.reading.io.files import InputFile
from sievework.reading.io.line_reader import HEAD_BYTES, read_lines, search_pattern
from sievework.reading.records import BLOCK_FIELDS, Chunk, ChunkScan, RecordBlock, Rejection
from sievework.utils import arrow_lists

CHUNK_BYTES = 8 << 20
MAX_REJECTIONS = 10_000  # listed per file; all are counted
_COMMENT_PREFIX = r"^\s*(?:#|%|\||//|;;|```|\+-[-+]*$)"
_UNCLOSED_QUOTE = "a quote is never closed"


@dataclass(frozen=True)
class LineScanner:
    dialect: Dialect
    skip_lines: int  # before the first record
    column_count: int  # 1 if the field count varies
    stop_offset: int | None = field(default=None, kw_only=True)  # of the footer

    def list_chunks(self, file: InputFile) -> list[Chunk]:
        size = file.size if self.stop_offset is None else self.stop_offset
        starts = range(0, size, CHUNK_BYTES)
        return [Chunk(start, min(start + CHUNK_BYTES, size), self.skip_lines if start == 0 else 0) for start in starts]

    def scan_chunk(self, file: InputFile, chunk: Chunk) -> ChunkScan:
        start, stop, skip_lines = chunk
        lines = read_lines(file, start, stop)
        records = self.dialect.join_records(lines[skip_lines:], lambda: read_lines(file, stop, stop + HEAD_BYTES))
        blocks = self._iterate_blocks(records._replace(lines=records.lines + skip_lines))
        return ChunkScan(blocks, len(lines), records.overrun_lines + max(0, skip_lines - len(lines)))

    def decode_fields(self, fields: pa.StringArray) -> pa.StringArray:
        return self.dialect.unquote_fields(fields)

    def parse_records(self, records: Records) -> RecordBlock:
        raise NotImplementedError

    def _iterate_blocks(self, records: Records) -> Iterator[RecordBlock]:
        block_size = max(1, BLOCK_FIELDS // self.column_count)
        for start in range(0, len(records.strings), block_size):
            block = slice(start, start + block_size)
            yield self.parse_records(Records(records.strings[block], records.lines[block], records.is_unclosed[block]))


def build_block(
    records: Records, valid_fields: pa.ListArray, is_valid: np.ndarray, get_reason: Callable[[int], str]
) -> RecordBlock:
    """`get_reason` maps the index of an invalid record to the reason for its rejection."""
    rejections = []
    for index in np.flatnonzero(~is_valid)[:MAX_REJECTIONS].tolist():
        text = records.strings[index].as_py()
        line_count = text.count("\n") + 1
        reason = get_reason(index) + (f", in quotes that span {line_count} lines" if line_count > 1 else "")
        if line_count > MAX_RECORD_LINES:
            reason = f"a quoted field spans {line_count:,} lines, past the limit of {MAX_RECORD_LINES:,}"
        rejections.append(Rejection(int(records.lines[index]), reason, text[:500], line_count))
    return RecordBlock(valid_fields, is_valid, tuple(rejections))


@dataclass(frozen=True)
class TableScanner(LineScanner):
    header_line: str | None = None  # concatenated files repeat it
    drops_empty_fields: bool = False  # anywhere in a too long record, because the format has a missing-value marker
    keeps_empty_rows: bool = False  # a line of only delimiters is a row
    pads_short_rows: bool = False

    def parse_records(self, records: Records) -> RecordBlock:
        pattern = self.dialect.nonempty_pattern + self.keeps_empty_rows * f"|{self.dialect.delimiter_pattern}"
        is_data = search_pattern(records.strings, pattern)
        if self.header_line is not None:
            is_data &= arrow_lists.to_mask(pc.not_equal(records.strings, self.header_line))
        records = records.filter(is_data)
        fields = self._drop_extra_fields(self.dialect.split_fields(records.strings))
        if self.pads_short_rows:
            is_comment = search_pattern(records.strings, _COMMENT_PREFIX)
            counts = np.maximum(self.column_count - arrow_lists.get_lengths(fields), 0) * ~is_comment
            fields = arrow_lists.concatenate_rows(fields, arrow_lists.from_lengths(counts, pa.repeat("", counts.sum())))
        lengths = arrow_lists.get_lengths(fields)
        is_valid = (lengths == self.column_count) & ~records.is_unclosed
        if is_valid.all():
            return RecordBlock(fields, is_valid)
        is_data = is_valid | ~search_pattern(records.strings, _COMMENT_PREFIX)
        records, lengths = records.filter(is_data), lengths[is_data]

        def get_reason(index: int) -> str:
            length_error = f"{self.column_count} fields expected, {lengths[index]} found"
            return _UNCLOSED_QUOTE if records.is_unclosed[index] else length_error

        return build_block(records, fields.filter(is_valid), is_valid[is_data], get_reason)

    def _drop_extra_fields(self, fields: pa.ListArray) -> pa.ListArray:
        """Drop empty fields beyond `column_count`. A record with an extra value is rejected with its full length."""
        if arrow_lists.get_lengths(fields).max(initial=0) <= self.column_count:
            return fields
        record_indices = arrow_lists.get_parent_indices(fields)
        is_value = arrow_lists.is_nonempty(self.dialect.unquote_fields(fields.flatten()))
        is_extra = arrow_lists.get_positions(fields) >= self.column_count
        is_dropped = is_extra & (arrow_lists.count_true(fields, is_extra & is_value) == 0)[record_indices]
        if self.drops_empty_fields:
            is_dropped |= ~is_value & (arrow_lists.count_true(fields, is_value) == self.column_count)[record_indices]
        return arrow_lists.filter_values(fields, ~is_dropped)


@dataclass(frozen=True)
class BasketScanner(LineScanner):
    """Every line is a basket, including an empty line."""

    strip_pattern: str = ""  # matches text before or after the items, such as a basket ID

    def parse_records(self, records: Records) -> RecordBlock:
        is_valid = ~records.is_unclosed
        strings = records.filter(is_valid).strings
        if self.strip_pattern:
            strings = pc.replace_substring_regex(strings, self.strip_pattern, "")
        return build_block(records, self.dialect.split_fields(strings), is_valid, lambda _: _UNCLOSED_QUOTE)
