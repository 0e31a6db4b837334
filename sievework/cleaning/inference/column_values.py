"""The values of one column in memory, in forms on which a rule runs once per distinct string, or on no string."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.parsing.parsers import ColumnParser, ParsedColumn, is_missing_marker
from sievework.utils.binning import sort_numbers

_NO_STRINGS = pa.array([], pa.string())


@dataclass(frozen=True)
class StringColumn:
    """Dictionary-encoded strings."""

    values: pa.Array  # the distinct strings, in the order of their first rows
    codes: np.ndarray  # for each row, an index into `values`, or len(values) for null
    _present_masks: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict, init=False)  # by missing markers

    @classmethod
    def from_strings(cls, strings: pa.Array) -> StringColumn:
        encoded = strings.dictionary_encode()
        return cls(encoded.dictionary, get_codes(encoded))

    @cached_property
    def counts(self) -> np.ndarray:
        """The row count of each of `values`."""
        return np.bincount(self.codes, minlength=len(self.values) + 1)[:-1]

    def take(self, indices: np.ndarray) -> StringColumn:
        codes = self.codes[indices]
        encoded = pa.array(codes, mask=codes == len(self.values)).dictionary_encode()
        return StringColumn(self.values.take(encoded.dictionary), get_codes(encoded))

    def select_present(self, missing_markers: tuple[str, ...]) -> tuple[pa.Array, np.ndarray]:
        """`values` and `counts` without `missing_markers`."""
        if missing_markers not in self._present_masks:
            self._present_masks[missing_markers] = ~is_missing_marker(self.values, missing_markers)
        is_present = self._present_masks[missing_markers]
        return self.values if is_present.all() else self.values.filter(is_present), self.counts[is_present]

    def count_categories(self, parser: ColumnParser) -> Counter[str]:
        values, counts = self.select_present(parser.missing_markers)
        return Counter(dict(zip(values.to_pylist(), counts.tolist(), strict=True)))

    def parse_sorted(self, parser: ColumnParser) -> ParsedColumn:
        """As `parser.parse_numeric`, with the numbers sorted and without NaN."""
        numbers, unparsable = parser.parse_numeric(self.values)
        if len(unparsable):
            counts = self.counts[pc.index_in(unparsable, self.values).to_numpy()]
            unparsable = unparsable.take(np.arange(len(unparsable)).repeat(counts))
        return ParsedColumn(sort_numbers(numbers.repeat(self.counts)), unparsable)

    def expand_to_rows(self, numbers: np.ndarray) -> np.ndarray:
        """For each row, the element of `numbers` that corresponds to its value, or NaN for null."""
        return np.append(numbers, np.nan).take(self.codes)


@dataclass(frozen=True)
class NumberColumn:
    """Numbers that a frame holds as such, and that formatting and parsing would not change."""

    numbers: np.ndarray  # float64, NaN for null

    def take(self, indices: np.ndarray) -> NumberColumn:
        return NumberColumn(self.numbers[indices])

    def parse_sorted(self, parser: ColumnParser) -> ParsedColumn:
        return ParsedColumn(self._sorted_numbers, _NO_STRINGS)

    @cached_property
    def _sorted_numbers(self) -> np.ndarray:
        return sort_numbers(self.numbers)


type ColumnValues = StringColumn | NumberColumn


def get_codes(encoded: pa.DictionaryArray) -> np.ndarray:
    """The indices of `encoded`, with the length of its dictionary for null."""
    indices = encoded.indices
    return (indices.fill_null(len(encoded.dictionary)) if indices.null_count else indices).to_numpy()
