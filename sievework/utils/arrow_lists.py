"""Arrow lists, one for each row, worked on without a Python loop."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def from_lengths(lengths: np.ndarray, values: pa.Array | np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32), values)


def from_matrix(matrix: np.ndarray) -> pa.ListArray:
    return from_lengths(np.full(len(matrix), matrix.shape[1]), matrix.ravel())


def replace_values(lists: pa.ListArray, values: pa.Array) -> pa.ListArray:
    """Lists of the same lengths, with other values."""
    return from_lengths(get_lengths(lists), values)


def concatenate_rows(*parts: pa.ListArray) -> pa.ListArray:
    """For each row, the values of its lists in all `parts`."""
    order = np.argsort(np.concatenate([get_parent_indices(part) for part in parts]), kind="stable")
    values = pa.concat_arrays([part.flatten() for part in parts]).take(order)
    return from_lengths(np.sum([get_lengths(part) for part in parts], axis=0), values)


def get_lengths(lists: pa.ListArray) -> np.ndarray:
    return np.diff(lists.offsets.to_numpy())


def get_parent_indices(lists: pa.ListArray) -> np.ndarray:
    """For each value, the list that it is in."""
    return np.repeat(np.arange(len(lists), dtype=np.int32), get_lengths(lists))


def get_positions(lists: pa.ListArray) -> np.ndarray:
    """For each value, its position in its list."""
    offsets = lists.offsets.to_numpy()
    return np.arange(offsets[0], offsets[-1], dtype=np.int32) - np.repeat(offsets[:-1], np.diff(offsets))


def count_true(lists: pa.ListArray, mask: np.ndarray) -> np.ndarray:
    """For each list, how many of its values are true in `mask`."""
    return np.bincount(get_parent_indices(lists)[mask], minlength=len(lists))


def filter_values(lists: pa.ListArray, mask: np.ndarray) -> pa.ListArray:
    """The same lists, with only the values that are true in `mask`."""
    return lists if mask.all() else from_lengths(count_true(lists, mask), lists.flatten().filter(mask))


def take_positions(lists: pa.ListArray, positions: np.ndarray | list[int]) -> pa.Array:
    """The values at `positions` of each list, list after list. Every list is long enough."""
    return lists.values.take((lists.offsets.to_numpy()[:-1, None] + np.asarray(positions, np.int32)).ravel())


def is_nonempty(values: pa.Array) -> np.ndarray:
    return to_mask(pc.greater(pc.binary_length(values), 0))


def to_mask(booleans: pa.BooleanArray) -> np.ndarray:
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)
