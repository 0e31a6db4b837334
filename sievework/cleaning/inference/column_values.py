"""The sampled values of one column, in forms on which a rule runs once per distinct string, or on no string."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.parsing.parsers import NO_STRINGS, ColumnParser, ParsedColumn, is_missing_marker
from sievework.utils.arrow_text import map_strings
from sievework.utils.binning import sort_numbers


@dataclass(frozen=True)
class StringColumn:
    """Dictionary-encoded strings."""

    values: pa.Array  # the distinct strings, in the order of their first rows
    codes: np.ndarray  # for each row, an index into `values`, or len(values) for null
    _present_masks: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict, init=False)  # by missing markers

    @classmethod
    def from_strings(cls, values: pa.Array) -> StringColumn:
        """`values` are as `RawColumns.get_values` returns them."""
        encoded = map_strings(values).dictionary_encode()
        codes = encoded.indices.dictionary_encode()  # a frame's dictionary has values of other rows too
        return cls(encoded.dictionary.take(codes.dictionary), codes.indices.fill_null(len(codes.dictionary)).to_numpy())

    @cached_property
    def counts(self) -> np.ndarray:
        """The row count of each of `values`."""
        return np.bincount(self.codes, minlength=len(self.values) + 1)[:-1]

    def select_present(self, missing_markers: tuple[str, ...]) -> tuple[pa.Array, np.ndarray]:
        """`values` and `counts` without `missing_markers`."""
        if missing_markers not in self._present_masks:
            self._present_masks[missing_markers] = ~is_missing_marker(self.values, missing_markers)
        is_present = self._present_masks[missing_markers]
        return self.values if is_present.all() else self.values.filter(is_present), self.counts[is_present]

    def parse_sorted(self, parser: ColumnParser) -> ParsedColumn:
        """As `parser.parse_numeric`, with the numbers sorted and without NaN."""
        numbers, unparsable = parser.parse_numeric(self.values)
        if len(unparsable):
            counts = self.counts[pc.index_in(unparsable, self.values).to_numpy()]
            unparsable = unparsable.take(np.arange(len(unparsable)).repeat(counts))
        return ParsedColumn(sort_numbers(numbers.repeat(self.counts)), unparsable)


@dataclass(frozen=True)
class NumberColumn:
    """Numbers that a frame holds as such, and that formatting and parsing would not change."""

    sorted_numbers: np.ndarray  # float64, without the nulls

    def parse_sorted(self, parser: ColumnParser) -> ParsedColumn:
        return ParsedColumn(self.sorted_numbers, NO_STRINGS)


type ColumnValues = StringColumn | NumberColumn
