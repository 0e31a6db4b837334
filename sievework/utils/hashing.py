"""Random choices that depend on a row and the seed alone, so that partitioning cannot change them."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from sievework.utils import arrow_lists

BLOCK_VALUES = 2**15  # so that the temporaries stay in the CPU cache


def hash_integers(identifiers: np.ndarray, seed: int) -> np.ndarray:
    """A distinct, well-mixed uint64 for each distinct integer (SplitMix64). The k smallest are a uniform sample."""
    keys = identifiers.astype(np.uint64)
    keys *= np.uint64(0x9E3779B97F4A7C15)
    keys += _compute_offset(seed)
    shifted = np.empty_like(keys)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= np.right_shift(keys, np.uint64(shift), out=shifted)
        keys *= np.uint64(multiplier)
    keys ^= np.right_shift(keys, np.uint64(31), out=shifted)
    return keys


def is_sampled(identifiers: np.ndarray, seed: int, fraction: float | np.ndarray) -> np.ndarray:
    """A mask that selects about `fraction` of the identifiers."""
    return hash_integers(identifiers, seed) / 2.0**64 <= fraction


def hash_rows(rows: np.ndarray | pa.ListArray) -> np.ndarray:
    """A uint64 for each row of an integer matrix or list array: a multilinear hash, mixed by `hash_integers`.

    Values that differ only in their high bits (the bits of floats, packed bytes) collide often, and trailing zeros
    of a list are ignored. Pass such values through `hash_integers` first.
    """
    if isinstance(rows, np.ndarray):
        words = rows.view(np.uint64) if rows.itemsize == 8 else rows.astype(np.uint64)
        return hash_integers(words @ _generate_multipliers(rows.shape[1]), 0)
    lengths = arrow_lists.get_lengths(rows)
    multipliers = _generate_multipliers(lengths.max(initial=0))[arrow_lists.get_positions(rows)]
    prefix_sums = np.append(np.uint64(0), np.cumsum(rows.flatten().to_numpy().astype(np.uint64) * multipliers))
    stops = np.cumsum(lengths)
    return hash_integers(prefix_sums[stops] - prefix_sums[stops - lengths], 0)


def hash_strings(values: pa.Array) -> np.ndarray:
    """A uint64 for the text of each value. Null is the empty string."""
    strings = values.cast(pa.string()).fill_null("")
    _, offsets, data = strings.buffers()
    offsets = pa.Array.from_buffers(pa.int32(), len(strings) + 1, [None, offsets], offset=strings.offset)
    return hash_rows(pa.ListArray.from_arrays(offsets, np.frombuffer(data or b"", np.uint8)))


def hash_float_rows(matrix: np.ndarray) -> np.ndarray:
    """As `hash_rows` for float64, whose high bits are first folded into the low ones."""
    bits = matrix.view(np.uint64)
    multipliers, block_rows = _generate_multipliers(bits.shape[1]), BLOCK_VALUES // (bits.shape[1] + 1) + 1
    sums = np.empty(len(bits), np.uint64)
    for start in range(0, len(bits), block_rows):
        block = bits[start : start + block_rows]
        sums[start : start + block_rows] = np.einsum("ij,j->i", block ^ (block >> np.uint64(32)), multipliers)
    return hash_integers(sums, 0)


@lru_cache
def _compute_offset(seed: int) -> np.uint64:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]


def _generate_multipliers(column_count: int) -> np.ndarray:
    return hash_integers(np.arange(column_count), 0) | np.uint64(1)
