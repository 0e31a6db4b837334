"""The kernel that converts values to bin codes."""

import math

import numpy as np

from sievework.kernels.intrinsics import unsigned_range
from sievework.kernels.jit import njit

BLOCK_ROWS = 256  # rows that stay in the cache while each of their columns is encoded


@njit
def look_up_codes(
    values: np.ndarray,
    feature_indices: np.ndarray,
    is_numeric: np.ndarray,
    tables: np.ndarray,
    missing_values: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Fill in `codes` (rows, columns) from `values` (rows, features), after replacing NaN with `missing_values`.

    A numeric column's row of `tables` holds its thresholds, padded with infinity to `tables.shape[1]`, a power of two.
    A categorical column's holds the code of each state.
    """
    block, positions = np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS, np.uint32)
    for start in range(0, len(values), BLOCK_ROWS):
        block_values, block_codes = values[start : start + BLOCK_ROWS], codes[start : start + BLOCK_ROWS]
        row_count = len(block_values)
        for column in unsigned_range(0, len(tables)):
            table, feature_index, missing_value = (
                tables[column],
                np.uint32(feature_indices[column]),
                missing_values[column],
            )
            for row in unsigned_range(0, row_count):
                value = block_values[row, feature_index]
                block[row], positions[row] = missing_value if math.isnan(value) else value, 0
            if not is_numeric[column]:
                for row in unsigned_range(0, row_count):
                    block_codes[row, column] = table[np.uint32(block[row])]
                continue
            step = len(table) // 2
            while step:  # a binary search without branches, one step for all rows
                shifted = table[step - 1 :]
                if shifted[0] < np.inf:
                    for row in unsigned_range(0, row_count):
                        positions[row] += step * (shifted[positions[row]] < block[row])
                step //= 2
            for row in unsigned_range(0, row_count):
                block_codes[row, column] = positions[row]
