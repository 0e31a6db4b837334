"""A vectorized tokenizer for delimited text: lines into records, and records into fields.

`pyarrow.csv` is not used: it merges the rows after an unclosed quote into one field, splits inside quotes that follow
a space, and reports a malformed row's record number instead of its line number.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.reading.io.line_reader import search_pattern
from sievework.utils import arrow_lists

WHITESPACE = " "  # as a delimiter: any run of spaces and tabs
MAX_RECORD_LINES = 1_000
_SENTINEL = "\x1f"  # marks the delimiters outside quotes; `read_lines` strips it from the input


class Records(NamedTuple):
    strings: pa.StringArray
    lines: np.ndarray  # the index of each record's first line
    is_unclosed: np.ndarray  # the record opens a quote that is not closed within MAX_RECORD_LINES
    overrun_lines: int = 0  # lines after the input that the last record consumed

    def filter(self, mask: np.ndarray) -> Records:
        if mask.all():
            return self
        return Records(self.strings.filter(mask), self.lines[mask], self.is_unclosed[mask], self.overrun_lines)


class Rewrite(NamedTuple):
    """Removes an annotation, such as a trailing comment, from a line."""

    required_text: str  # in every match; searching for it is much faster than matching `pattern`
    pattern: str
    replacement: str

    def rewrite_lines(self, lines: pa.StringArray) -> pa.StringArray:
        if not has_text(lines, self.required_text):
            return lines
        mask = pc.match_substring(lines, self.required_text)
        return pc.replace_with_mask(
            lines, mask, pc.replace_substring_regex(lines.filter(mask), self.pattern, self.replacement)
        )


def has_text(strings: pa.StringArray, *texts: str) -> bool:
    """Whether the concatenation of `strings` contains one of `texts`."""
    _, offsets, data = strings.buffers()
    if not (len(strings) and data):
        return False
    start, stop = np.frombuffer(offsets, np.int32)[[strings.offset, strings.offset + len(strings)]].tolist()
    content = data[start:stop].to_pybytes()
    return any(text.encode() in content for text in texts)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotes: str = '"'  # each of these characters can enclose a field
    has_backslash_escapes: bool = False  # inside quotes; otherwise a quote is escaped by doubling
    comment_pattern: str | None = None  # matches the lines that are not records
    rewrites: tuple[Rewrite, ...] = ()  # applied to each line first

    def join_records(self, lines: pa.StringArray, read_next: Callable[[], pa.StringArray] | None = None) -> Records:
        """Drop comments, and join the lines that a quoted field spans. `read_next` returns the lines after `lines`."""
        for rewrite in self.rewrites:
            lines = rewrite.rewrite_lines(lines)
        is_record = ~search_pattern(lines, self.comment_pattern) if self.comment_pattern else np.ones(len(lines), bool)
        is_unclosed = is_record & self._has_unclosed_quote(lines)
        overrun_lines = 0
        if is_unclosed.any():
            strings = lines.to_pylist()
            if read_next and self._is_inside_quotes(lines[np.flatnonzero(is_unclosed)[-1] + 1 :]).all():
                strings += read_next().to_pylist()
            elif read_next and is_unclosed[-MAX_RECORD_LINES:].any():
                strings += read_next()[:MAX_RECORD_LINES].to_pylist()
            for first, last in self._find_multiline_records(strings, np.flatnonzero(is_unclosed)):
                strings[first] = "\n".join(strings[first : last + 1])
                is_unclosed[first], is_record[first + 1 : last + 1] = last - first >= MAX_RECORD_LINES, False
                overrun_lines = max(0, last + 1 - len(lines))
            lines = pa.array(strings[: len(lines)], pa.string())
        return Records(lines, np.arange(len(lines)), is_unclosed, overrun_lines).filter(is_record)

    def split_fields(self, records: pa.StringArray) -> pa.ListArray:
        """Each record's raw fields, including their quotes and padding."""
        if self.delimiter == WHITESPACE:
            records = pc.utf8_trim_whitespace(records)
        if has_text(records, *self.quotes):
            plain = f"[^{self._delimiter_class}{self.quotes}\\\\\\n]*"  # no delimiter, quote, escape or line break
            quoted = "|".join(quote + plain + quote for quote in self.quotes)
            if not self._match_all_fields(records, f"(?:{self._padding}(?:{quoted}){self._padding}|{plain})").all():
                return self._split_outside_quotes(records)
        if self.delimiter == WHITESPACE:
            return pc.ascii_split_whitespace(records)
        return pc.split_pattern(records, self.delimiter)

    def unquote_fields(self, fields: pa.StringArray) -> pa.StringArray:
        """Trim raw fields, and remove their enclosing quotes and escapes."""
        fields = pc.utf8_trim_whitespace(fields)
        if not has_text(fields, *self.quotes):
            return fields
        is_done = pa.repeat(False, len(fields))
        for quote in self.quotes:
            is_quoted = pc.and_not(pc.and_(pc.starts_with(fields, quote), pc.ends_with(fields, quote)), is_done)
            is_quoted = pc.and_(is_quoted, pc.greater(pc.binary_length(fields), 1))
            content = pc.binary_slice(fields.filter(is_quoted).view(pa.binary()), 1, -1).view(pa.string())
            if self.has_backslash_escapes:
                content = pc.replace_substring_regex(content, r"\\([^\pL\pN])", r"\1")
            else:
                content = pc.replace_substring(content, quote * 2, quote)
            fields = pc.replace_with_mask(fields, is_quoted, pc.utf8_trim_whitespace(content))
            is_done = pc.or_(is_done, is_quoted)
        return fields

    def parse_fields(self, records: pa.StringArray) -> list[list[str]]:
        fields = self.split_fields(records)
        return arrow_lists.replace_values(fields, self.unquote_fields(fields.flatten())).to_pylist()

    def parse_line(self, line: str) -> list[str]:
        return self.parse_fields(pa.array([line]))[0]

    def count_misquoted_records(self, lines: pa.StringArray) -> int:
        """Count the records in which a closing quote is not at the end of its field."""
        field = f"{self._padding}(?:{self._quoted_field}{self._padding}|{self._unquoted_field})"
        return int((~self._match_all_fields(self.join_records(lines).strings, field)).sum())

    def _match_all_fields(self, records: pa.StringArray, field_pattern: str) -> np.ndarray:
        return search_pattern(records, f"^{field_pattern}(?:{self.delimiter_pattern}{field_pattern})*$")

    def _split_outside_quotes(self, records: pa.StringArray) -> pa.ListArray:
        field = f"(?:{self._padding}{self._quoted_field}{self._padding}|[^{self._delimiter_class}]*)"
        terminated = pc.binary_join_element_wise(records, "", self.delimiter)
        marked = pc.replace_substring_regex(terminated, field + self.delimiter_pattern, rf"\0{_SENTINEL}")
        if self.delimiter == WHITESPACE:  # `unquote_fields` trims the remaining whitespace
            return pc.split_pattern(pc.utf8_rtrim(marked, _SENTINEL), _SENTINEL)
        return pc.split_pattern(pc.utf8_slice_codeunits(marked, 0, -2), self.delimiter + _SENTINEL)

    def _find_multiline_records(self, lines: list[str], unclosed_indices: np.ndarray) -> list[tuple[int, int]]:
        """The first and last line of each multiline record. A quote that closes mid-field leaves its line unclosed."""
        quote = self.quotes[0]
        prefix = f"^{self._build_open_quote_pattern(quote)}"
        strings = pa.array(lines, pa.string())
        continued, is_inside = pc.binary_join_element_wise(quote, strings, ""), self._is_inside_quotes(strings)
        is_closing = search_pattern(continued, f"{prefix}{quote}{self._padding}(?:{self.delimiter_pattern}|$)")
        ends = np.flatnonzero(~is_inside & ~(is_closing & self._has_unclosed_quote(continued)))
        spans, end_indices = [(-1, -1)], np.searchsorted(ends, unclosed_indices, "right")
        for first, end_index in zip(unclosed_indices.tolist(), end_indices.tolist(), strict=True):
            last = int(ends[end_index]) if end_index < len(ends) else None
            if first > spans[-1][1] and last is not None and is_closing[last]:
                spans.append((first, last))
        return spans[1:]

    def _is_inside_quotes(self, lines: pa.StringArray) -> np.ndarray:
        """Whether a quote that is open at the start of each line is still open at its end."""
        return search_pattern(lines, f"^{self._build_open_quote_pattern(self.quotes[0])[1:]}$")

    def _has_unclosed_quote(self, lines: pa.StringArray) -> np.ndarray:
        if not has_text(lines, *self.quotes):
            return np.zeros(len(lines), bool)
        padding, open_field = self._padding, "|".join(map(self._build_open_quote_pattern, self.quotes))
        # Unambiguous: a closed field is quoted with any text after it, or does not start with a quote.
        closed_field = f"{padding}(?:{self._quoted_field}{padding})?{self._unquoted_field}"
        return search_pattern(lines, f"^{padding}(?:{closed_field}{self.delimiter_pattern})*{padding}(?:{open_field})$")

    def _build_open_quote_pattern(self, quote: str) -> str:
        """Matches a quoted field without its closing quote."""
        content = rf"[^{quote}\\]|\\[\s\S]" if self.has_backslash_escapes else f"[^{quote}]|{quote}{quote}"
        return f"{quote}(?:{content})*"

    @property
    def nonempty_pattern(self) -> str:
        """Matches in a record that has a non-empty field."""
        return rf"[^\s\x{{a0}}{self._delimiter_class}{self.quotes}]"

    @property
    def delimiter_pattern(self) -> str:
        return f"[{self._delimiter_class}]" + ("+" if self.delimiter == WHITESPACE else "")

    @property
    def _delimiter_class(self) -> str:
        return {WHITESPACE: r" \t", "\t": r"\t"}.get(self.delimiter, re.escape(self.delimiter))

    @property
    def _padding(self) -> str:
        return " *" if self.delimiter == "\t" else r"[ \t]*"

    @property
    def _quoted_field(self) -> str:
        return "(?:" + "|".join(self._build_open_quote_pattern(quote) + quote for quote in self.quotes) + ")"

    @property
    def _unquoted_field(self) -> str:
        return rf"(?:[^{self._delimiter_class}{self.quotes} \t][^{self._delimiter_class}]*)?"
