"""Hashes of raw rows that do not change when a file is exported again, with 1.0 for 1, TRUE for true or NA for null."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.reading.raw_columns import RawColumns
from sievework.utils import arrow_lists
from sievework.utils.hashing import hash_integers, hash_strings

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"  # what Arrow casts to a float, in lower case
_WORDS = {"true": "1", "false": "0", "na": "nan", "n/a": "nan", "null": "nan", "none": "nan"}


def hash_fields(batch: pa.RecordBatch, column_count: int, indices: Iterable[int]) -> np.ndarray:
    """A uint64 for each raw row: of the columns in `indices`, or of a basket's items if `column_count` is 0."""
    hashes = np.zeros(len(batch), np.uint64)
    if not column_count:
        np.add.at(hashes, arrow_lists.get_parent_indices(batch["fields"]), hash_values(batch["fields"].flatten()))
        return hashes
    columns = RawColumns(batch, column_count)
    for index in indices:
        hashes = hash_integers(hashes, 0) + hash_values(columns[index])
    return hashes


def hash_values(strings: pa.Array) -> np.ndarray:
    encoded = strings.dictionary_encode(null_encoding="encode")
    distinct = encoded.dictionary.fill_null("nan")
    try:
        hashes = _hash_numbers(distinct)
    except pa.ArrowInvalid:
        distinct = pc.utf8_lower(distinct)
        distinct = pc.coalesce(pa.array(_WORDS.values()).take(pc.index_in(distinct, pa.array(_WORDS.keys()))), distinct)
        is_number = pc.match_substring_regex(distinct, _NUMBER)
        hashes = hash_strings(distinct)
        hashes[arrow_lists.to_mask(is_number)] = _hash_numbers(distinct.filter(is_number))
    return hashes[encoded.indices.to_numpy()]


def _hash_numbers(strings: pa.Array) -> np.ndarray:
    return hash_integers((strings.cast(pa.float64()).to_numpy() + 0.0).view(np.uint64), 0)
