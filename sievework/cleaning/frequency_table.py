"""Frequency tables, in which each row stands for a number of independent cases."""

import math
import re
from functools import partial

import numpy as np
import pyarrow as pa

from sievework.cleaning.inference.column_values import StringColumn
from sievework.cleaning.inference.parser_inference import infer_parsers
from sievework.errors import InputError
from sievework.execution.executor import (
    BATCH_ROWS,
    Batches,
    Broadcast,
    Rows,
    broadcast_value,
    collect_table,
    get_arrow_schema,
    get_spark,
    map_partitions,
)
from sievework.reading.raw_columns import RawColumns
from sievework.reading.schema import SourceLayout
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.arrow_text import match_pattern
from sievework.utils.column_names import normalize_name
from sievework.utils.formatting import quote_examples
from sievework.utils.hashing import hash_rows

MAX_FIELDS = 200_000_000  # after each row is repeated
COUNT_NAME = re.compile(
    r"(.* )?(counts?|cnt|freq|frequency)|(count|n|num|number) .*|n|nb|num|number|size|total|cases|weight"
    r"|anzahl|effectif|人数|频数|件数"
)
MIN_SHARED_FRACTION = 0.1  # of the rows repeat the features of another row, with another label
MIN_EXPECTED_COLLISIONS = 2
MAX_FRACTIONAL_VALUES = 10  # a column with more is a measurement, by which no one groups
_COUNT_SCHEMA = pa.schema([("row", pa.int64()), ("count", pa.string())])


def repeat_rows(raw_rows: Rows, layout: SourceLayout, settings: CleaningSettings) -> tuple[Rows, int]:
    """One raw row for each case that `settings.count_column` counts, numbered from 0, and the number of cases."""
    names = [column.name for column in layout.columns]
    if (name := settings.count_column) not in names:
        choices = quote_examples(names, 20) or "none"
        raise InputError(f"cleaning.count_column names {name!r}, but the columns other than the label are {choices}.")
    index = names.index(name)
    table = collect_table(map_partitions(raw_rows, partial(_select_counts, index, len(names)), _COUNT_SCHEMA))
    rows, strings = (column.combine_chunks() for column in table.sort_by("row").columns)
    count_layout = layout.model_copy(update={"columns": (layout.columns[index],)})
    [(parser, _, _)] = infer_parsers(count_layout, [StringColumn.from_strings(strings)], settings)
    counts = parser.model_copy(update={"type": "number"}).parse_numeric(strings).numbers
    if (is_invalid := ~((counts >= 0) & (counts % 1 == 0))).any():
        examples = quote_examples(strings.filter(is_invalid).fill_null("").unique().to_pylist())
        raise InputError(f"cleaning.count_column {name!r} must hold whole numbers of 0 or more, but has {examples}.")
    if counts.sum() * len(names) > MAX_FIELDS:
        raise InputError(
            f"cleaning.count_column {name!r} adds up to {counts.sum():,.0f} cases, past the limit of "
            f"{MAX_FIELDS // len(names):,} for {len(names)} columns. Analyze a random sample of the cases."
        )
    offsets = np.append(0, counts.astype(np.int64).cumsum())
    cases = broadcast_value((rows.to_numpy(), offsets), get_spark(raw_rows))
    return map_partitions(raw_rows, partial(_repeat_batches, cases), get_arrow_schema(raw_rows)), int(offsets[-1])


def reject_frequency_table(sample: pa.RecordBatch, layout: SourceLayout, settings: CleaningSettings) -> None:
    """Raise InputError if a column is named as a count, and each combination of the others occurs only once."""
    for index, column in enumerate(layout.columns):
        is_undecided = settings.count_column is None and column.name not in settings.columns
        if is_undecided and COUNT_NAME.fullmatch(normalize_name(column.name)) and _is_count(sample, layout, index):
            raise InputError(
                f"The data looks like a frequency table: each combination of the other columns occurs once, beside "
                f"{column.name!r}. If that is each row's number of cases, use --set "
                f"'cleaning.count_column={column.name}'. If it is a feature, use --set cleaning.count_column=none."
            )


def _is_count(sample: pa.RecordBatch, layout: SourceLayout, count_index: int) -> bool:
    columns = RawColumns(sample, len(layout.columns))
    counts = columns[count_index].unique()
    if layout.label is None or len(counts) < 2 or not match_pattern(counts, r"\d+(?:[,. ]\d{3})*(?:\.0)?").all():
        return False
    codes = [StringColumn.from_strings(sample["label"]).codes]
    for index in sorted({*range(len(layout.columns))} - {count_index}):
        values = StringColumn.from_strings(columns.get_values(index))
        if match_pattern(values.values, r"-?\d*[.,]\d+").sum() > MAX_FRACTIONAL_VALUES:
            return False
        codes.append(values.codes)
        # With more possible combinations than this, distinct rows are no evidence of grouping.
        if math.prod(int(column.max()) + 1 for column in codes) > len(sample) ** 2 / 2 / MIN_EXPECTED_COLLISIONS:
            return False
    matrix = np.column_stack(codes)
    row_count, feature_count = (len(np.unique(hash_rows(part))) for part in (matrix, matrix[:, 1:]))
    return row_count == len(sample) and feature_count <= (1 - MIN_SHARED_FRACTION) * len(sample)


def _select_counts(index: int, column_count: int, batches: Batches) -> Batches:
    for batch in batches:
        yield pa.record_batch([batch["row"], RawColumns(batch, column_count)[index]], schema=_COUNT_SCHEMA)


def _repeat_batches(cases: Broadcast[tuple[np.ndarray, np.ndarray]], batches: Batches) -> Batches:
    rows, offsets = cases.value
    for batch in batches:
        positions = rows.searchsorted(batch["row"].to_numpy())
        stops = np.cumsum(offsets[positions + 1] - offsets[positions])
        for start in range(0, stops.max(initial=0), BATCH_ROWS):
            output_indices = np.arange(start, min(start + BATCH_ROWS, stops[-1]))
            indices = stops.searchsorted(output_indices, "right")
            case_numbers = offsets[positions[indices] + 1] - stops[indices] + output_indices
            yield batch.take(indices).set_column(0, "row", pa.array(case_numbers))
