"""A table in which each column is an item, present where its value is above 0."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.execution.executor import Batches, Executor, collect_partitions, map_partitions
from sievework.reading.raw_columns import RawColumns
from sievework.reading.schema import ITEM_ID_SCHEMA, SourceLayout
from sievework.reading.steps import RawDataset
from sievework.utils import arrow_lists
from sievework.utils.value_syntax import MISSING_MARKERS

MIN_ZERO_FRACTION, MIN_COLUMN_ZERO_FRACTION = 0.5, 0.1  # of counts: in the table, and in each column
_NOTE = "Each column is an item, present where its value is above 0. format='table' bins the columns instead."
_WORDS = {"true": "1", "false": "0"} | dict.fromkeys(MISSING_MARKERS, "0")


def is_item_matrix(raw: RawDataset, indices: list[int]) -> bool:
    """Whether the columns at `indices` are flags, or counts that are mostly zero. A missing value counts as zero."""
    if any(raw.layout.columns[index].kind == "category" for index in indices):
        return False
    column_count = len(raw.layout.columns)

    def measure_partition(batches: Batches) -> np.ndarray | None:
        """For each column, the counts of zeros and of values above 1."""
        totals = np.zeros((len(indices), 2), np.int64)
        for batch in batches:
            columns = RawColumns(batch, column_count)
            for position, index in enumerate(indices):
                values = _to_quantities(columns.get_values(index))
                if values is None or (values < 0).any() or (values != np.rint(values)).any():
                    return None
                totals[position] += np.count_nonzero(values == 0), np.count_nonzero(values > 1)
        return totals

    partitions = collect_partitions(raw.rows, measure_partition)
    if any(totals is None for totals in partitions):
        return False
    zero_fractions, count_fractions = np.array(partitions).sum(axis=0).T / max(raw.record_counts.read, 1)
    is_count = count_fractions > 0
    return not is_count.any() or bool(
        zero_fractions.mean() >= MIN_ZERO_FRACTION and zero_fractions[is_count].min() >= MIN_COLUMN_ZERO_FRACTION
    )


def convert_item_matrix(raw: RawDataset, indices: list[int], executor: Executor) -> RawDataset:
    """The baskets whose items are the columns at `indices`."""
    convert = partial(_convert_batches, layout=raw.layout, indices=indices)
    names = tuple(raw.layout.columns[index].name for index in indices)
    updates = {"kind": "baskets", "columns": (), "items": names, "guesses": (*raw.layout.guesses, _NOTE)}
    rows = executor.persist(map_partitions(raw.rows, convert, ITEM_ID_SCHEMA))
    return replace(raw, rows=rows, layout=raw.layout.model_copy(update=updates))


def _convert_batches(batches: Batches, layout: SourceLayout, indices: list[int]) -> Batches:
    for batch in batches:
        columns = RawColumns(batch, len(layout.columns))
        is_present = np.empty((len(indices), len(batch)), bool)
        for item, index in enumerate(indices):
            if (values := _to_quantities(columns.get_values(index))) is None:
                name = layout.columns[index].name
                raise InputError(f"A matrix of items holds flags or quantities, but column {name!r} has other values.")
            is_present[item] = values > 0
        baskets = arrow_lists.from_lengths(is_present.sum(axis=0), is_present.T.nonzero()[1].astype(np.int32))
        yield pa.record_batch([batch["row"], batch["label"], baskets], ITEM_ID_SCHEMA)


def _to_quantities(values: pa.Array) -> np.ndarray | None:
    """A raw column as numbers, with 0 for a missing value, or None if it has other text."""
    if pa.types.is_boolean(values.type):
        return arrow_lists.to_mask(values).view(np.uint8)
    if values.type == pa.string() or pa.types.is_dictionary(values.type):
        encoded = values.dictionary_encode()
        words = pa.array(_WORDS.values()).take(pc.index_in(pc.utf8_lower(encoded.dictionary), pa.array(_WORDS.keys())))
        try:
            values = pc.coalesce(words, encoded.dictionary).cast(pa.float64()).take(encoded.indices)
        except pa.ArrowInvalid:
            return None
    return (values.fill_null(0) if values.null_count else values).to_numpy()
