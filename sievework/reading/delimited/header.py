"""Header detection: where a table's data begins, and which row above it names the columns.

Each field of a leading row is compared with the sampled values of its column, and votes for "name" or "value".
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from sievework.errors import InputError
from sievework.reading.delimited.dialect_detection import LEADING_ROWS, SampleRow
from sievework.reading.options import ReadOptions
from sievework.utils.formatting import truncate_text
from sievework.utils.value_syntax import FALSE_WORDS, TRUE_WORDS, is_missing, is_number, is_numeric

_EXPECTED_NAME_VOTES = 100_000  # a field that is an expected column name outweighs all other fields
_DECIMAL = re.compile(r"-?[0-9]{1,9}(?:[.,][0-9]+)?%?")
_MIN_OWN_VALUE_ROWS = 10
_OUTLIER_RANGES = 5  # an outlier exceeds the other values of its column by this multiple of their range


class TableHeader(NamedTuple):
    data_start: int  # the index of the first data row in the sample
    row: SampleRow | None = None
    extra_rows: tuple[SampleRow, ...] = ()  # additional rows of names, or of units


class _RowVotes(NamedTuple):
    name_votes: int
    value_votes: int
    is_full: bool  # the row fills most of the columns, unlike a title
    has_text_in_numeric_column: bool
    number_count: int  # in numeric columns
    has_typo: bool  # the only text in its numeric columns is a number with a remark, such as "about 5"

    @property
    def is_header(self) -> bool:
        return self.is_full and self.name_votes > self.value_votes

    @property
    def is_data(self) -> bool:
        return self.is_full and self.value_votes > self.name_votes

    @property
    def is_title(self) -> bool:
        """A sparse or malformed row with more values than names is data, to be accepted or rejected later."""
        return not self.is_full and self.value_votes <= self.name_votes

    @property
    def is_ambiguous(self) -> bool:
        """A name can also be a value, such as "smoker" or 2020, and a data row can have unique values."""
        if self.number_count:
            return 2 <= self.name_votes <= self.value_votes == self.number_count
        if self.has_text_in_numeric_column:
            return 0 < self.name_votes <= self.value_votes
        return 0 < self.value_votes <= self.name_votes <= 3 * self.value_votes

    @property
    def can_extend_header(self) -> bool:
        has_names = self.has_text_in_numeric_column and not self.has_typo
        return not self.value_votes and (has_names or self.name_votes >= _EXPECTED_NAME_VOTES)


class RowClassifier:
    def __init__(self, rows: Sequence[SampleRow], column_count: int, expected_names: Collection[str]) -> None:
        full_rows = [row.fields for row in rows if len(row.fields) >= column_count]
        columns = [[fields[index] for fields in full_rows] for index in range(column_count)]
        self._row_count, self._text_counts = len(full_rows), Counter(row.text for row in rows)
        self._value_counts = [Counter(column) for column in columns]
        self._is_numeric = [is_numeric(column[min(5, len(column) // 2) :]) for column in columns]
        singleton_counts = [list(counts.values()).count(1) for counts in self._value_counts]
        self._is_categorical = [count <= 1 + len(full_rows) / 2 for count in singleton_counts]
        self._has_digits = [all(re.search(r"\d", value) for value in column[1:]) for column in columns]
        self._expected_names = expected_names

    def count_votes(self, row: SampleRow) -> _RowVotes:
        column_count, copy_count = len(self._value_counts), self._text_counts[row.text]
        # Concatenated files repeat their header, so a few copies of the whole row count as one occurrence.
        max_count = copy_count if copy_count <= max(2, self._row_count / 10) < self._row_count / 2 else 1
        is_unique = [counts[field] <= max_count for counts, field in zip(self._value_counts, row.fields, strict=False)]
        votes = list(map(self._get_vote, range(column_count), row.fields, is_unique, strict=False))
        if self._has_numeric_names(row, is_unique, has_name=max(votes) > 0):
            votes = [max(vote, 1) for vote in votes]
        numeric = [field for field, is_in_numeric in zip(row.fields, self._is_numeric, strict=False) if is_in_numeric]
        texts = [field for field in numeric if field == "-" or not (is_missing(field) or is_number(field))]
        return _RowVotes(
            name_votes=sum(vote for vote in votes if vote > 0),
            value_votes=votes.count(-1),
            is_full=row.trimmed_length <= column_count <= len(row.fields) + 1 and 2 * len(row.values) > column_count,
            has_text_in_numeric_column=bool(texts),
            number_count=sum(map(is_number, numeric)),
            has_typo=len(texts) == 1 and bool(re.search(r"(?<!\S)\d[\d.,]*$", texts[0])),
        )

    def can_name_own_values(self, row: SampleRow) -> bool:
        """Whether `row` could name columns after their values, as `smoker` does above smoker and non-smoker."""
        if self._row_count < _MIN_OWN_VALUE_ROWS or len(set(row.values)) < len(self._value_counts):
            return False
        for field, counts, is_categorical in zip(row.fields, self._value_counts, self._is_categorical, strict=False):
            is_word = len(field) > 2 and field[0].isalpha() and field.lower() not in TRUE_WORDS + FALSE_WORDS
            other_count = sum(value != field and not is_missing(value) for value in counts)
            if not (is_word and is_categorical and (other_count <= 1 or counts[field] == 1)):
                return False
        return any(counts[field] > 1 for field, counts in zip(row.fields, self._value_counts, strict=False))

    def _has_numeric_names(self, row: SampleRow, is_unique: Sequence[bool], *, has_name: bool) -> bool:
        """Whether the numbers in `row` are names: pandas' 0, 1, 2, …, years, or the wavelengths of a spectrum."""
        indices = [index for index, field in enumerate(row.fields[: len(is_unique)]) if _DECIMAL.fullmatch(field)]
        numbers = [_parse_decimal(row.fields[index]) for index in indices]
        steps = {round(right - left, 6) for left, right in pairwise(numbers)}
        is_monotonic = len(numbers) >= 3 and (min(steps) > 0 or max(steps) < 0)
        if steps and (has_name or is_monotonic) and all(map(self._is_outlier, indices, numbers, strict=True)):
            return True
        if not is_monotonic:
            return False
        is_mostly_unique = self._row_count > 20 and 2 * sum(is_unique) > len(is_unique)
        if steps == {1} and len(numbers) >= len(row.fields) - 2 and (numbers[0] <= 1 or 1900 <= numbers[0] <= 2100):
            is_pandas_default = numbers[0] == 0 and len(numbers) > 3 and self._text_counts[row.text] == 1
            return has_name or is_mostly_unique or is_pandas_default
        return has_name and all(is_unique) and min(steps) > 0 and (is_mostly_unique or len(steps) == 1)

    def _is_outlier(self, index: int, number: float) -> bool:
        others = Counter(map(_parse_decimal, filter(_DECIMAL.fullmatch, self._value_counts[index].elements())))
        others -= Counter([number])
        return others.total() >= 10 and number - max(others) > _OUTLIER_RANGES * (max(others) - min(others))

    def _get_vote(self, index: int, field: str, is_unique: bool) -> int:
        """Positive for a name, -1 for a value, and 0 if undecided."""
        if is_unique and field.lower() in self._expected_names:
            return _EXPECTED_NAME_VOTES
        if is_missing(field):
            return 0
        if self._is_numeric[index]:
            return -1 if is_number(field) else int(is_unique)
        if not is_unique:
            return -1
        return int(self._is_categorical[index] or (self._has_digits[index] and not re.search(r"\d", field)))


def detect_header(rows: Sequence[SampleRow], column_count: int, options: ReadOptions, file_name: str) -> TableHeader:
    if options.settings.header is not None:
        return TableHeader(1, rows[0]) if options.settings.header else TableHeader(0)
    classifier = RowClassifier(rows, column_count, options.expected_names)
    votes = list(map(classifier.count_votes, rows[:LEADING_ROWS]))
    has_own_values = not votes[0].is_header and classifier.can_name_own_values(rows[0])
    if has_own_values and not options.expected_names.isdisjoint(map(str.lower, rows[0].fields)):
        return TableHeader(1, rows[0])
    first_data = next((index for index, row_votes in enumerate(votes) if row_votes.is_data), None)
    start = _find_header_start(rows, votes[:first_data])
    is_undecided = start is None and not any(row_votes.value_votes for row_votes in votes)
    if is_undecided or has_own_values or (votes[0].is_full and votes[0].is_ambiguous):
        raise InputError(
            f"Line {rows[0].line + 1} of {file_name} could be names or data: {truncate_text(rows[0].text)}. "
            "Specify --set reading.header=true or false."
        )
    if start is None:
        return TableHeader(0) if first_data is None else _detect_partial_header(rows, votes, first_data, file_name)
    stop = start + 1
    while stop < len(votes) and votes[stop].can_extend_header:
        stop += 1
    best = max(
        (index for index in range(start, stop) if votes[index].is_header),
        key=lambda index: (len(set(rows[index].values)), votes[index].name_votes, len(rows[index].text)),
    )
    return TableHeader(stop, rows[best], tuple(rows[index] for index in range(start, stop) if index != best))


def _parse_decimal(text: str) -> float:
    return float(text.removesuffix("%").replace(",", "."))


def _find_header_start(rows: Sequence[SampleRow], votes: Sequence[_RowVotes]) -> int | None:
    """The last row of names that starts a block of full rows. One with an expected name takes precedence."""
    starts = [
        index
        for index, row_votes in enumerate(votes)
        if row_votes.is_header
        and (
            index == 0
            or not votes[index - 1].is_full
            or (row_votes.can_extend_header and rows[index].line > rows[index - 1].line + 1)
            or (row_votes.can_extend_header and not votes[index - 1].is_header)
        )
    ]
    candidates = starts[:1] + [index for index in starts[1:] if votes[index].can_extend_header]
    return max(candidates, key=lambda index: (votes[index].name_votes >= _EXPECTED_NAME_VOTES, index), default=None)


def _detect_partial_header(
    rows: Sequence[SampleRow], votes: Sequence[_RowVotes], first_data: int, file_name: str
) -> TableHeader:
    """Without a full row of names, the line directly above the data may be a header with mostly empty names."""
    start = first_data
    while start and not votes[start - 1].is_title:
        start -= 1
    above = rows[start - 1]
    if start and above.line + 1 == rows[start].line and len(above.values) > 1 and above.text[0] not in "#%|;/":
        if above.trimmed_length == rows[first_data].trimmed_length:
            return TableHeader(start, above)
        raise InputError(
            f"Line {above.line + 1} of {file_name} has {above.trimmed_length} fields, but the rows have "
            f"{len(rows[first_data].fields)}: {truncate_text(above.text)}. If it is a title, skip it with --set "
            f"reading.skip_lines={above.line + 1}. If it is the header, look for unquoted delimiters in the rows, "
            "such as decimal commas."
        )
    return TableHeader(start)
