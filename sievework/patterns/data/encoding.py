"""Encodes the user's items as ids, and back. Ids follow the order of the names, not of the rows."""

import gc
import operator
import struct
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sievework.errors import InputError
from sievework.kernels.intrinsics import unsigned_range
from sievework.kernels.jit import njit
from sievework.kernels.sorting import sort_sets
from sievework.patterns.data.itemsets import Baskets, Patterns, to_offsets

_BLOCK_ROWS, _BLOCK_PATTERNS = 1024, 16_384  # block sizes whose temporaries fit in the CPU cache
_SEQUENCE_TYPES = {list, tuple, set, frozenset}
_SHAPE_MESSAGE = "baskets must be a sequence of sequences of items, such as [['a', 'b'], ['b']]"


class EncodedBaskets(NamedTuple):
    """Baskets in memory. The properties mirror `Transactions`, so that the steps accept either."""

    baskets: Baskets
    names: np.ndarray  # objects: the user's item for each id

    @property
    def rows(self) -> pa.Table:
        return self.baskets.to_arrow()

    @property
    def row_count(self) -> int:
        return self.baskets.row_count

    @property
    def item_names(self) -> np.ndarray:
        return self.names

    @property
    def item_counts(self) -> np.ndarray:
        return count_ids(self.baskets.items, self.baskets.item_count)


def encode_baskets(baskets: Iterable[Iterable[Hashable]]) -> EncodedBaskets:
    """Encode any hashable items. A repeated item counts once, and an empty basket is still a row."""
    rows = _to_basket_list(baskets)
    try:
        return encode_integers(*_flatten_baskets(rows, _pack_integers))
    except struct.error, TypeError:
        return _encode_objects(_to_sequences(rows))


def encode_integers(offsets: np.ndarray, values: np.ndarray) -> EncodedBaskets:
    """Encode baskets whose items are the int64 `values`."""
    max_value = int(values.view(np.uint64).max(initial=0))  # as uint64, a negative value exceeds the limit below
    if max_value <= min(4 * len(values), 2**30):
        is_present = count_ids(items := values.astype(np.int32), max_value + 1) > 0
        names = np.flatnonzero(is_present)
        _remap_ids(items, np.cumsum(is_present, dtype=np.int32) - 1)
    else:
        names, inverse = np.unique(values, return_inverse=True)
        items = inverse.astype(np.int32)
    return EncodedBaskets(Baskets(*sort_sets(offsets, items), len(names)), names.astype(object))


@njit
def count_ids(ids: np.ndarray, id_count: int) -> np.ndarray:
    """As `np.bincount`, which would first copy `ids` to int64."""
    counts = np.zeros(id_count, np.int64)
    for position in range(len(ids)):
        counts[np.uint32(ids[position])] += 1
    return counts


@njit
def _remap_ids(ids: np.ndarray, new_ids: np.ndarray) -> None:
    for position in range(len(ids)):
        ids[position] = new_ids[np.uint32(ids[position])]


def _to_basket_list(baskets: Any) -> list[Any]:
    if isinstance(baskets, str | bytes | Mapping) or not isinstance(baskets, Iterable) or hasattr(baskets, "columns"):
        raise InputError(f"{_SHAPE_MESSAGE}; got a {type(baskets).__name__}")
    rows = baskets.tolist() if isinstance(baskets, np.ndarray) else baskets if type(baskets) is list else list(baskets)
    if not rows:
        raise InputError("baskets is empty: pass at least one basket")
    # Only `_encode_objects` validates the type of every basket; any non-integer input falls back to it.
    return rows if type(rows[0]) in _SEQUENCE_TYPES else _to_sequences(rows)


def _to_sequences(rows: list[Any]) -> list[Any]:
    row_types = set(map(type, rows))
    for row_type in row_types:
        if issubclass(row_type, str | bytes | Mapping) or not issubclass(row_type, Iterable):
            raise InputError(f"{_SHAPE_MESSAGE}; got a basket of type {row_type.__name__}")
    if row_types <= _SEQUENCE_TYPES:
        return rows
    return [row.tolist() if isinstance(row, np.ndarray) else list(row) for row in rows]


def _flatten_baskets(rows: list[Any], convert: Callable[[list[Any]], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The offset of each basket, and all items as `convert` returns them."""
    lengths, values = [], []
    for block_start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[block_start : block_start + _BLOCK_ROWS]
        lengths.append(_pack_integers(list(map(len, block))))
        items: list[Any] = []
        deque(map(items.extend, block), maxlen=0)
        values.append(convert(items))
    return to_offsets(np.concatenate(lengths)), np.concatenate(values)


def _pack_integers(values: Any) -> np.ndarray:
    # struct converts Python integers over twice as fast as numpy or Arrow, and rejects other types.
    return np.frombuffer(struct.Struct(f"{len(values)}q").pack(*values), np.int64)


def _encode_objects(rows: list[Any]) -> EncodedBaskets:
    provisional_ids: dict[Any, int] = defaultdict(count().__next__)

    def encode_items(items: list[Any]) -> np.ndarray:
        # itemgetter is the fastest lookup, but returns no tuple for a single key.
        return _pack_integers(
            operator.itemgetter(*items)(provisional_ids)
            if len(items) > 1
            else [provisional_ids[item] for item in items]
        )

    try:
        offsets, values = _flatten_baskets(rows, encode_items)
    except TypeError as error:
        raise InputError(f"items must be hashable, such as strings or integers: {error}") from None
    if any(_is_missing(name) for name in provisional_ids):
        raise InputError("baskets contains a missing value (None or NaN); remove it from its basket")
    names = sorted(
        provisional_ids, key=lambda name: (0, name) if isinstance(name, Real) else (1, str(name), repr(name))
    )
    ids = np.argsort([provisional_ids[name] for name in names]).astype(np.int32)
    baskets = Baskets(*sort_sets(offsets, ids.take(values)), len(names))
    return EncodedBaskets(baskets, np.fromiter(names, object, len(names)))


def _is_missing(name: Any) -> bool:
    import pandas as pd

    return pd.isna(name) is True


def format_item_names(names: Iterable[Hashable]) -> list[str]:
    """Each item as settings name it: `str(item)`, or "'1'" for a string that would collide with the integer 1."""
    names = list(names)
    non_strings = {str(name) for name in names if not isinstance(name, str)}
    return [repr(name) if name in non_strings else str(name) for name in names]


def to_name_lists(patterns: Patterns, names: np.ndarray) -> np.ndarray:
    """An object array with one Python list of item names for each pattern."""
    lists, lengths = np.empty(patterns.size, object), patterns.lengths
    with _pause_garbage_collection():
        for block_start in range(0, patterns.size, _BLOCK_PATTERNS):
            block = lengths[block_start : block_start + _BLOCK_PATTERNS]
            # `tolist` on a matrix of equal-length patterns is several times faster than slicing.
            for length in np.flatnonzero(np.bincount(block)).tolist():
                indices = block_start + (block == length).nonzero()[0]
                matrix = names.take(_gather_matrix(patterns.offsets, patterns.items, indices, length), mode="clip")
                lists[indices] = np.fromiter(matrix.tolist(), object, len(indices))
    return lists


@njit
def _gather_matrix(offsets: np.ndarray, items: np.ndarray, indices: np.ndarray, length: int) -> np.ndarray:
    matrix = np.empty((len(indices), length), np.int64)
    for row, pattern in enumerate(indices):
        for column in unsigned_range(0, length):
            matrix[row, column] = items[np.uint64(offsets[pattern]) + column]
    return matrix


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """The new lists contain no cycles, but the garbage collector would scan them repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if not gc.get_freeze_count():  # freeze and unfreeze move them to the oldest generation without a scan
                gc.freeze()
                gc.unfreeze()
            gc.enable()
