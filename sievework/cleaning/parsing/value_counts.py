"""Operations on arrays of strings, and value counts in bounded memory."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc


def count_values(strings: pa.Array) -> Counter[str]:
    values, counts = pc.value_counts(strings.drop_null()).flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def to_string_array(strings: Collection[str]) -> pa.Array:
    return pa.array(list(strings), pa.string())


class StringLookup:
    """A mapping that is applied to an array of strings. An unknown key gives null."""

    def __init__(self, mapping: Mapping[str, object], value_type: pa.DataType) -> None:
        self._keys, self._values = to_string_array(mapping), pa.array(list(mapping.values()), value_type)

    def __call__(self, strings: pa.Array) -> pa.Array:
        return self._values.take(pc.index_in(strings, self._keys))


def substitute_values(strings: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    return pc.coalesce(StringLookup(replacements, pa.string())(strings), strings) if replacements else strings


@dataclass
class ValueCounts:
    """Exact counts of the `tracked` values, and of the other values unless more than `limit` of those are distinct.

    Either all of the other values are counted or none is, so the result does not depend on the partitioning.
    """

    limit: int
    tracked: frozenset[str] = frozenset()
    counts: Counter[str] = field(default_factory=Counter)
    total: int = 0  # non-null values, counted or not
    overflowed: bool = False

    @property
    def overflow_count(self) -> int:
        return self.total - self.counts.total()

    def add(self, strings: pa.Array) -> None:
        total = len(strings) - strings.null_count
        overflowed = self.overflowed or len(strings.unique()) > self.limit + len(self.tracked) + 1
        if overflowed:
            strings = strings.filter(pc.is_in(strings, to_string_array(self.tracked)))
        self.merge(ValueCounts(self.limit, self.tracked, count_values(strings), total, overflowed))

    def merge(self, other: ValueCounts) -> None:
        self.counts.update(other.counts)
        self.total += other.total
        untracked = self.counts.keys() - self.tracked
        self.overflowed = self.overflowed or other.overflowed or len(untracked) > self.limit
        if self.overflowed:
            for value in untracked:
                del self.counts[value]


def select_most_frequent(counts: Mapping[str, int], limit: int) -> list[str]:
    """Ties are broken by value, not by insertion order."""
    return sorted(counts, key=lambda value: (-counts[value], value))[:limit]
