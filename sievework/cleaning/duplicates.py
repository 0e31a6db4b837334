"""Counts the rows of a table's source that are equal in every column, dropped ones included."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.cleaning.encoding.item_counts import count_repeated_hashes, get_hash_fraction, sample_hashes
from sievework.cleaning.inference.cleaning_plan import CleaningPlan
from sievework.cleaning.inference.labels import select_labeled_rows
from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.reading.raw_columns import RawColumns
from sievework.utils.hashing import hash_integers


def count_source_duplicates(raw_rows: Rows, plan: CleaningPlan, row_count: int, encoded_duplicate_count: int) -> int:
    """Equal rows have equal encodings, so the source is read only if cleaning may have made other rows equal."""
    has_lost_differences = any(
        column.drop_reason not in (None, "empty", "constant") or column.replacements or column.unparsable_count
        for column in plan.columns
    )
    if not (encoded_duplicate_count and has_lost_differences):
        return encoded_duplicate_count
    fraction = get_hash_fraction(row_count)
    return count_repeated_hashes(
        collect_partitions(raw_rows, partial(_hash_rows, plan=plan, fraction=fraction)), fraction
    )


def _hash_rows(batches: Batches, plan: CleaningPlan, fraction: float) -> np.ndarray:
    sampled = [np.empty(0, np.uint64)]
    for batch in batches:
        rows = select_labeled_rows(batch, plan.label)[0]
        columns = RawColumns(rows, len(plan.columns))
        hashes = _hash_values(rows["label"])
        for index in range(len(plan.columns)):
            hashes = hash_integers(hashes, 0) + _hash_values(columns.get_values(index))
        sampled.append(sample_hashes(hashes, fraction))
    return np.concatenate(sampled)


def _hash_values(values: pa.Array) -> np.ndarray:
    encoded = values.dictionary_encode()
    hashes = pd.util.hash_array(encoded.dictionary.to_numpy(zero_copy_only=False), categorize=False)
    return np.append(hashes, np.uint64(1)).take(encoded.indices.fill_null(-1).to_numpy())
