"""How one column of new rows is converted to the values that the analyzed data had."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from sievework.base_model import Model
from sievework.cleaning.parsing.category_index import (
    CategoryIndex,
    Fold,
    fold_boolean,
    fold_integer,
    fold_number,
    fold_spelling,
)
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.findings.conditions import to_typed_numbers
from sievework.findings.matching.float32 import round_to_float32
from sievework.utils.formatting import format_count, quote_examples

_MIN_RELATIVE_KNOWN_SHARE = 0.8  # a warning is given below this multiple of the analyzed data's `known_share`
_MAX_DEVIATIONS = 3  # the allowance for sampling error, in standard deviations


@dataclass(frozen=True)
class ValueCounts:
    unparsable: int = 0  # they count as missing
    known: int = 0
    unknown: int = 0  # categories that are neither missing nor among `MatchedColumn.categories`

    def __add__(self, other: Self) -> ValueCounts:
        return ValueCounts(self.unparsable + other.unparsable, self.known + other.known, self.unknown + other.unknown)


class MatchedColumn(Model):
    """The defaults of the fields after `merge_spellings` give the behaviour of format 1, which lacks them."""

    name: str
    parser: ColumnParser
    replacements: dict[str, str] = Field(default_factory=dict)  # raw string → category, where they differ
    categories: tuple[str, ...] = ()  # of baskets, only the frequent items and those that a condition could mean
    merge_spellings: bool = False
    known_share: float = 0  # of the analyzed data's values that are among `categories`
    is_binary: bool = False  # whether the numbers were 0 and 1, so that False and True mean those
    float32_thresholds: tuple[float, ...] = ()  # a value that equals one's float32 rounding is read as that threshold
    is_widened: bool = False  # whether the analyzed numbers had been cast from float32, and held such a rounded value
    source: str | None = None  # the date column that a calendar feature reads
    shapes: tuple[str, ...] | None = None  # how its numbers or dates were written, with 1 for each digit

    @property
    def source_name(self) -> str:
        return self.source or self.name

    def parse_values(self, strings: pa.Array, is_typed: bool = False) -> tuple[pa.Array, ValueCounts]:
        """The values as `match_conditions` takes them. If `is_typed`, the strings were numbers or booleans."""
        if self.parser.type == "category":
            return self._parse_categories(strings, is_typed)
        parser = self.parser.model_copy(update={"decimal": "."}) if is_typed else self.parser
        numbers, unparsable = parser.parse_numeric(strings)
        if self.is_binary and len(unparsable):
            lowercase = pc.utf8_lower(strings)
            flags = pc.index_in(lowercase, pa.array(["false", "true"])).cast(pa.string())
            numbers, unparsable = parser.parse_numeric(pc.coalesce(flags, strings))
        for threshold in self.float32_thresholds:
            numbers = np.where(numbers == round_to_float32(threshold), threshold, numbers)
        return to_typed_numbers(numbers, None if parser.type == "number" else parser.type), ValueCounts(len(unparsable))

    def _parse_categories(self, strings: pa.Array, is_typed: bool) -> tuple[pa.Array, ValueCounts]:
        if self.parser.calendar_part:
            return self.parser.parse_categories(strings), ValueCounts(
                len(self.parser.parse_numeric(strings).unparsable)
            )
        encoded = strings.dictionary_encode()
        values = self.parser.parse_categories(encoded.dictionary)
        categories = pa.array(
            [
                value and self._index.find_category(value, self._list_folds(value, is_typed))
                for value in values.to_pylist()
            ],
            pa.string(),
        )
        parsed = pc.coalesce(categories, values).take(encoded.indices)
        known_count = pc.count(categories.take(encoded.indices)).as_py()
        return parsed, ValueCounts(known=known_count, unknown=len(parsed) - parsed.null_count - known_count)

    @cached_property
    def _index(self) -> CategoryIndex:
        return CategoryIndex({category: category for category in self.categories} | self.replacements)

    def _list_folds(self, value: str, is_typed: bool) -> list[Fold]:
        if is_typed:
            is_boolean = value.lower() in ("true", "false")
            return [fold_spelling, fold_number, fold_boolean] if is_boolean else [fold_spelling, fold_number]
        if not self.merge_spellings:
            return []
        # Format 1 lists only the categories that a condition names, so 1 may be another category than its 001.
        return [fold_spelling, fold_integer] if self.known_share else [fold_spelling]

    def list_warnings(self, counts: ValueCounts) -> list[str]:
        prefix = f"Column {self.source_name!r}:"
        if counts.unparsable:
            return [f"{prefix} {format_count(counts.unparsable, 'value')} could not be parsed, and counted as missing."]
        total = counts.known + counts.unknown
        expected = total * self.known_share
        allowance = _MAX_DEVIATIONS * math.sqrt(expected * (1 - self.known_share))
        if counts.known >= _MIN_RELATIVE_KNOWN_SHARE * expected - allowance:
            return []
        status = "never seen" if self.known_share == 1 else "rare or never seen"
        return [
            f"{prefix} {counts.unknown:,} of {format_count(total, 'value')} were {status} in the analyzed data, "
            f"which had {quote_examples(self.categories)}."
        ]
