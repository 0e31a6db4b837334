"""Detecting the dialect of a text file from a sample of its lines."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sievework.errors import InputError
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect, Records
from sievework.reading.io.line_reader import search_pattern

DELIMITERS = "\t;|,"  # ties go to the earlier one, because a comma may be part of a number
LEADING_ROWS = 60  # the header is searched among these
MIN_ROWS = 10  # in fewer rows, a regularity may be chance
_COMMENT = r"^\s*(?:[#%]\s|```|@CONVERTED_FROM|@ITEM=)"
_UNSPLIT = re.compile(r"[\t;|,]|^[-+]?[\d.]+ +[-+]?\d")


class SampleRow(NamedTuple):
    line: int  # zero-based
    text: str
    fields: list[str]

    @property
    def values(self) -> list[str]:
        """The non-empty fields."""
        return [field for field in self.fields if field]

    @property
    def trimmed_length(self) -> int:
        """The field count without trailing empty fields."""
        return next((length for length in range(len(self.fields), 0, -1) if self.fields[length - 1]), 0)

    @property
    def has_only_integers(self) -> bool:
        return (digits := "".join(self.fields)).isascii() and digits.isdigit()

    @property
    def is_bracketed(self) -> bool:
        return (text := "".join(self.fields))[:1] + text[-1:] in ("[]", "{}") and text.count(text[0]) == 1


def compute_mode(values: Sequence[int]) -> tuple[int, float]:
    """The most frequent value, the larger on a tie, and its relative frequency."""
    count, mode = max((count, value) for value, count in Counter(values).items())
    return mode, count / len(values)


def sample_rows(file_name: str, lines: pa.StringArray, dialect: Dialect, skip_lines: int) -> list[SampleRow]:
    records = _sample_records(lines[skip_lines:], dialect, 100_000)
    if not (fields := dialect.parse_fields(records.strings)):
        raise InputError(f"{file_name} is empty: it has no data rows.")
    return list(map(SampleRow, (records.lines + skip_lines).tolist(), records.strings.to_pylist(), fields, strict=True))


def detect_dialect(lines: pa.StringArray, delimiter: str | None) -> Dialect:
    sample = _sample_records(lines, Dialect(WHITESPACE, comment_pattern=_COMMENT), 30_000).strings.to_pylist()
    text = "\n".join(sample)
    quoted_count = len(re.findall(r"(?:^|[,;\t| ])'[^'\n]*'(?=$|[,;\t| ])", text, re.MULTILINE))
    quote = "'" if '"' not in text and quoted_count and 2 * quoted_count >= 0.9 * text.count("'") else '"'
    frequent = [character for character in DELIMITERS if sum(character in line for line in sample) > 0.03 * len(sample)]
    candidates = [delimiter] if delimiter else [*frequent, WHITESPACE]
    dialects = [_detect_escaping(lines, candidate, quote) for candidate in candidates]
    return max(dialects, key=lambda dialect: _score_dialect(lines, dialect)) if len(dialects) > 1 else dialects[0]


def _detect_escaping(lines: pa.StringArray, delimiter: str, quote: str) -> Dialect:
    """Quotes are escaped by doubling, unless backslash escapes leave fewer records misquoted."""
    doubling, backslash = (Dialect(delimiter, quote, has_backslash, _COMMENT) for has_backslash in (False, True))
    if not search_pattern(lines, rf"\\{quote}").any():
        return doubling
    return min(doubling, backslash, key=lambda dialect: dialect.count_misquoted_records(lines))


def _score_dialect(lines: pa.StringArray, dialect: Dialect) -> float:
    """Equal field counts raise the score, and fields that contain another delimiter lower it."""
    rows = dialect.split_fields(_sample_records(lines, dialect, 30_000).strings).to_pylist()
    if not rows:
        return 0
    field_count, frequency = compute_mode([len(row) for row in rows])
    value_counts = Counter(field.strip() for row in rows for field in row)
    unsplit_count = sum(count for value, count in value_counts.items() if _has_other_delimiter(value, dialect))
    regularity = frequency if field_count > 1 and frequency >= 0.6 else 0
    return regularity - 0.9 * unsplit_count / value_counts.total()


def _has_other_delimiter(field: str, dialect: Dialect) -> bool:
    if len(field) > 1 and field[0] == field[-1] == dialect.quotes:
        return False
    return bool(_UNSPLIT.search(field)) and not re.fullmatch(r"[-+]?\d[\d.]*,\d+(?:[eE][-+]?\d+)?%?", field)


def _sample_records(lines: pa.StringArray, dialect: Dialect, sample_bytes: int) -> Records:
    """The leading non-empty records, and evenly spaced ones because files are often sorted."""
    records = dialect.join_records(lines)
    records = records.filter(search_pattern(records.strings, dialect.nonempty_pattern))
    if not (record_count := len(records.strings)):
        return records
    record_bytes = lines.nbytes / record_count
    is_sampled = np.arange(record_count) < min(LEADING_ROWS, max(12, int(5 * sample_bytes / record_bytes)))
    spaced_count = min(1000, max(10, int(sample_bytes / record_bytes)))
    is_sampled[np.linspace(0, record_count - 1, spaced_count).astype(int)] = True
    return records.filter(is_sampled)
