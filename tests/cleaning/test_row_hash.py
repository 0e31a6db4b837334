import numpy as np
import pyarrow as pa
import pytest

from sievework.utils.hashing import hash_rows


@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
def test_row_hashes_are_equal_exactly_for_equal_rows(dtype):
    matrix = np.random.default_rng(0).integers(0, 4, (2_000, 5)).astype(dtype)
    hashes = hash_rows(matrix)
    pair_count = len(set(zip(map(bytes, matrix), hashes, strict=True)))
    assert len(set(hashes)) == pair_count == len(np.unique(matrix, axis=0))


def test_a_list_has_the_hash_of_its_zero_padded_matrix_row():
    lists = pa.array([[9], [1, -2, 3], [], [4]]).slice(1)
    np.testing.assert_array_equal(hash_rows(lists), hash_rows(np.array([[1, -2, 3], [0, 0, 0], [4, 0, 0]])))
