"""Encodes the caller's own items as ids. Ids follow the order of the names, not of the rows."""

import operator
import struct
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sievework.errors import InputError
from sievework.kernels.jit import njit
from sievework.kernels.sorting import sort_sets
from sievework.utils.unique_names import deduplicate_names

_BLOCK_ROWS = 1024  # so that the temporaries fit in the CPU cache
_SEQUENCE_TYPES = {list, tuple, set, frozenset}
_SHAPE_MESSAGE = "baskets must be a sequence of sequences of items, such as [['a', 'b'], ['b']]"


class ItemLists(NamedTuple):
    offsets: np.ndarray  # int64 (baskets + 1,), from 0
    ids: np.ndarray  # int32, ascending and distinct in each basket
    items: np.ndarray  # objects: the caller's item for each id


def encode_baskets(baskets: Iterable[Iterable[Hashable]]) -> ItemLists:
    """Encode any hashable items. A repeated item counts once, and an empty basket is still a row."""
    rows = _to_basket_list(baskets)
    try:
        return encode_integers(*_flatten_baskets(rows, _pack_integers))
    except struct.error, TypeError:
        return _encode_objects(_to_sequences(rows))


def encode_matrix(matrix: Any) -> ItemLists:
    """The items are the indices of the columns whose value is above 0."""
    if hasattr(matrix, "tocsr"):
        present = (matrix > 0).tocsr()
        return encode_integers(present.indptr.astype(np.int64), present.indices.astype(np.int64))
    try:
        is_numeric = isinstance(matrix, np.ndarray) and matrix.dtype.kind in "biuf"
        is_present = (matrix if is_numeric else np.array(matrix, np.float32)) > 0
        lengths = is_present.sum(axis=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"A matrix of items has rows of one length, with flags or quantities: {error}") from None
    return encode_integers(np.append(0, lengths).cumsum(), is_present.nonzero()[1].astype(np.int64))


def encode_integers(offsets: np.ndarray, values: np.ndarray) -> ItemLists:
    """Encode baskets whose items are the int64 `values`."""
    max_value = int(values.view(np.uint64).max(initial=0))  # as uint64, a negative value exceeds the limit below
    if max_value <= min(4 * len(values), 2**30):
        items = values.astype(np.int32)
        is_present = _mark_ids(items, max_value + 1)
        names = np.flatnonzero(is_present)
        _remap_ids(items, np.cumsum(is_present, dtype=np.int32) - 1)
    else:
        names, inverse = np.unique(values, return_inverse=True)
        items = inverse.astype(np.int32)
    return ItemLists(*sort_sets(offsets, items), names.astype(object))


@njit
def _mark_ids(ids: np.ndarray, id_count: int) -> np.ndarray:
    is_present = np.zeros(id_count, np.bool_)
    for position in range(len(ids)):
        is_present[np.uint32(ids[position])] = True
    return is_present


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
    return np.concatenate([[0], *lengths]).cumsum(), np.concatenate(values)


def _pack_integers(values: Any) -> np.ndarray:
    # struct converts Python integers over twice as fast as numpy or Arrow, and rejects other types.
    return np.frombuffer(struct.Struct(f"{len(values)}q").pack(*values), np.int64)


def _encode_objects(rows: list[Any]) -> ItemLists:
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
    if any(pd.isna(name) is True for name in provisional_ids):
        raise InputError("baskets contains a missing value (None or NaN); remove it from its basket")
    names = sorted(
        provisional_ids, key=lambda name: (0, name) if isinstance(name, Real) else (1, str(name), repr(name))
    )
    ids = np.argsort([provisional_ids[name] for name in names]).astype(np.int32)
    return ItemLists(*sort_sets(offsets, ids.take(values)), np.fromiter(names, object, len(names)))


def format_item_names(names: Iterable[Hashable]) -> list[str]:
    """Each item as settings name it: `str(item)`, or "'1'" for a string that would collide with the integer 1."""
    names = list(names)
    strings = list(map(str, names))
    if len(set(strings)) == len(strings):
        return strings
    non_strings = {str(name) for name in names if not isinstance(name, str)}
    return deduplicate_names(repr(name) if name in non_strings else str(name) for name in names)
