"""Each field of a row is compared with the sampled values of its column, and votes for "name" or "value"."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from sievework.reading.delimited.dialect_detection import MIN_ROWS, SampleRow
from sievework.utils.value_syntax import FALSE_WORDS, TRUE_WORDS, is_missing, is_number, is_numeric

_DECIMAL = re.compile(r"-?[0-9]{1,9}(?:[.,][0-9]+)?%?")
_MAX_HEADER_ROWS = 5  # these do not count towards the type of a column
_MAX_HEADER_COPY_SHARE = 0.1  # of the rows; concatenated files repeat their header
_MAX_AMBIGUOUS_VOTE_RATIO = 3  # of name votes to value votes, in a table without numbers
_MIN_UNIQUENESS_ROWS = 20  # in fewer rows, most numbers are unique by chance
_OUTLIER_RANGES = 5  # an outlier exceeds the other values of its column by this multiple of their range


class RowVotes(NamedTuple):
    name_votes: float  # infinite if a field is an expected column name
    value_votes: int
    is_full: bool  # the row fills most of the columns, unlike a title
    has_text_in_numeric_column: bool
    number_count: int  # in numeric columns
    has_typo: bool  # the only text in its numeric columns is a number with a remark, such as "about 5"

    @property
    def is_header(self) -> bool:
        return self.is_full and self.name_votes > self.value_votes

    @property
    def is_ambiguous(self) -> bool:
        """A name can also be a value, such as "smoker" or 2020, and a data row can have unique values."""
        if self.number_count:
            return 2 <= self.name_votes <= self.value_votes == self.number_count
        if self.has_text_in_numeric_column:
            return 0 < self.name_votes <= self.value_votes
        return 0 < self.value_votes <= self.name_votes <= _MAX_AMBIGUOUS_VOTE_RATIO * self.value_votes

    @property
    def can_extend_header(self) -> bool:
        has_names = self.has_text_in_numeric_column and not self.has_typo
        return not self.value_votes and (has_names or self.name_votes == math.inf)


class RowClassifier:
    def __init__(self, rows: Sequence[SampleRow], column_count: int, expected_names: Collection[str]) -> None:
        full_rows = [row.fields for row in rows if len(row.fields) >= column_count]
        columns = [[fields[index] for fields in full_rows] for index in range(column_count)]
        self._row_count = len(full_rows)
        self._text_counts = Counter(row.text for row in rows)
        self._value_counts = [Counter(column) for column in columns]
        self._is_numeric = [is_numeric(column[min(_MAX_HEADER_ROWS, len(column) // 2) :]) for column in columns]
        self._is_categorical = [[*counts.values()].count(1) <= 1 + len(full_rows) / 2 for counts in self._value_counts]
        self._has_digits = [all(re.search(r"\d", value) for value in column[1:]) for column in columns]
        self._expected_names = expected_names

    def count_votes(self, row: SampleRow) -> RowVotes:
        column_count = len(self._value_counts)
        copy_count = self._text_counts[row.text]
        can_be_repeated_header = copy_count <= max(2, self._row_count * _MAX_HEADER_COPY_SHARE) < self._row_count / 2
        max_count = copy_count if can_be_repeated_header else 1
        is_unique = [counts[field] <= max_count for counts, field in zip(self._value_counts, row.fields, strict=False)]
        votes = list(map(self._get_vote, range(column_count), row.fields, is_unique, strict=False))
        if self._has_numeric_names(row, is_unique, has_name=max(votes) > 0):
            votes = [max(vote, 1) for vote in votes]
        numeric = [field for field, is_in_numeric in zip(row.fields, self._is_numeric, strict=False) if is_in_numeric]
        texts = [field for field in numeric if field == "-" or not (is_missing(field) or is_number(field))]
        return RowVotes(
            name_votes=sum(vote for vote in votes if vote > 0),
            value_votes=votes.count(-1),
            is_full=row.trimmed_length <= column_count <= len(row.fields) + 1 and 2 * len(row.values) > column_count,
            has_text_in_numeric_column=bool(texts),
            number_count=sum(map(is_number, numeric)),
            has_typo=len(texts) == 1 and bool(re.search(r"(?<!\S)\d[\d.,]*$", texts[0])),
        )

    def can_name_own_values(self, row: SampleRow) -> bool:
        """Whether `row` could name columns after their values, as `smoker` does above smoker and non-smoker."""
        if self._row_count < MIN_ROWS or len(set(row.values)) < len(self._value_counts):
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
        steps = {right - left for left, right in pairwise(numbers)}
        is_monotonic = len(numbers) >= 3 and (min(steps) > 0 or max(steps) < 0)
        if steps and (has_name or is_monotonic) and all(map(self._is_outlier, indices, numbers, strict=True)):
            return True
        if not is_monotonic:
            return False
        is_mostly_unique = self._row_count > _MIN_UNIQUENESS_ROWS and 2 * sum(is_unique) > len(is_unique)
        if steps == {1} and len(numbers) >= len(row.fields) - 2 and (numbers[0] <= 1 or 1900 <= numbers[0] <= 2100):
            is_pandas_default = numbers[0] == 0 and len(numbers) > 3 and self._text_counts[row.text] == 1
            return has_name or is_mostly_unique or is_pandas_default
        return has_name and all(is_unique) and min(steps) > 0 and (is_mostly_unique or len(steps) == 1)

    def _is_outlier(self, index: int, number: Decimal) -> bool:
        others = Counter(map(_parse_decimal, filter(_DECIMAL.fullmatch, self._value_counts[index].elements())))
        others -= Counter([number])
        return others.total() >= MIN_ROWS and number - max(others) > _OUTLIER_RANGES * (max(others) - min(others))

    def _get_vote(self, index: int, field: str, is_unique: bool) -> float:
        """Positive for a name, -1 for a value, and 0 if undecided."""
        if is_unique and field.lower() in self._expected_names:
            return math.inf
        if is_missing(field):
            return 0
        if self._is_numeric[index]:
            return -1 if is_number(field) else int(is_unique)
        if not is_unique:
            return -1
        return int(self._is_categorical[index] or (self._has_digits[index] and not re.search(r"\d", field)))


def _parse_decimal(text: str) -> Decimal:
    return Decimal(text.removesuffix("%").replace(",", "."))
