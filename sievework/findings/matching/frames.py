"""Matches the rows of a pandas, polars, Arrow or Spark frame."""

import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.errors import InputError
from sievework.execution.executor import Batches, map_partitions, take_first_rows, to_spark_frame
from sievework.findings.matching.matcher import FindingMatcher, Matches, resolve_names
from sievework.frames.column_types import get_spark_schema
from sievework.frames.conversion import is_lazy_frame, is_spark_frame, to_arrow_table
from sievework.frames.raw_rows import is_quantity_type, to_baskets
from sievework.utils.arrow_text import is_list_type, is_number_type, to_field_strings
from sievework.utils.formatting import format_names

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_BATCH_ROWS = 100_000  # keeps the strings of a batch within Arrow's 32-bit offsets
_PACKAGE_DIRECTORY = f"{Path(__file__).parents[2]}{os.sep}"


def match_frame(matcher: FindingMatcher, frame: Any, keep: Sequence[str] | str = ()) -> pd.DataFrame | DataFrame:
    keep = [keep] if isinstance(keep, str) else list(map(str, keep))
    if conflicts := [name for name in keep if name in matcher.output_names]:
        raise InputError(f"keep names {conflicts[0]!r}, which is also the name of a finding's column.")
    if is_spark_frame(frame):
        return _match_spark_frame(matcher, frame, keep)
    if is_lazy_frame(frame) and not keep:
        raise InputError(
            "The rows of a LazyFrame have no fixed order, so the result could not be aligned with them. "
            "Collect the frame first, or name its key column in keep."
        )
    index = frame.index if isinstance(frame, pd.DataFrame | pd.Series) else None
    if matcher.kind == "baskets" and isinstance(frame, list | tuple):
        frame = pd.Series(frame, dtype=object)
    table = to_arrow_table(frame, allow_empty=True)
    positions, kept_positions = _select_columns(matcher, table.schema), _find_kept_columns(keep, table.column_names)
    parts = _match_table(matcher, table.select(list(positions.values())).rename_columns(list(positions)))
    result = pd.DataFrame(index=pd.RangeIndex(len(table) if index is None else len(index)))
    for name, position in zip(keep, kept_positions, strict=True):
        result[name] = table.column(position).to_pandas()
    columns = {
        name: np.concatenate([np.zeros(0, bool), *(part.columns[finding] for part in parts)])
        for finding, name in enumerate(matcher.output_names)
    }
    result = pd.concat([result, pd.DataFrame(columns, result.index)], axis=1) if columns else result
    return result if index is None else result.set_axis(index)


def _match_table(matcher: FindingMatcher, table: pa.Table) -> list[Matches]:
    """The matches of each batch. Warns of unparsable and unseen values."""
    parts = [_match_batch(matcher, batch) for batch in table.to_batches(_BATCH_ROWS) if len(batch) and matcher.findings]
    for message in matcher.list_warnings([part.value_counts for part in parts]):
        warnings.warn(message, skip_file_prefixes=(_PACKAGE_DIRECTORY,))
    return parts


def _match_spark_frame(matcher: FindingMatcher, frame: DataFrame, keep: list[str]) -> DataFrame:
    names = frame.columns
    # Spark would parse a dot or a backtick in a column name.
    renamed = frame.toDF(*(f"column_{position}" for position in range(len(names))))
    kept_positions = _find_kept_columns(keep, names)
    is_table = matcher.kind == "table"
    positions = matcher.resolve_columns(names) if is_table else _select_columns(matcher, get_spark_schema(frame))
    selected = renamed.select([f"column_{position}" for position in (*kept_positions, *positions.values())])
    schema = get_spark_schema(selected.toDF(*keep, *positions))
    selected = selected.toDF(*(f"column_{position}" for position in range(len(selected.columns))))
    if not matcher.findings:
        return selected.select(selected.columns[: len(keep)]).toDF(*keep)
    fields = list(schema)
    _select_columns(matcher, pa.schema(fields[len(keep) :]))  # validates the types before any task runs
    if not frame.isStreaming:  # the result is lazy, so its rows cannot give the warnings
        first_rows = take_first_rows(selected, _BATCH_ROWS, selected.columns[len(keep) :])
        _match_table(matcher, first_rows.rename_columns(list(positions)))
    output_schema = pa.schema([*fields[: len(keep)], *((name, pa.bool_()) for name in matcher.output_names)])
    match_partition = partial(_match_partition, matcher=matcher, names=list(positions), schema=output_schema)
    return to_spark_frame(map_partitions(selected, match_partition, output_schema))


def _match_partition(batches: Batches, matcher: FindingMatcher, names: list[str], schema: pa.Schema) -> Batches:
    """The last columns of each batch are `names`, and the others are passed through."""
    for batch in batches:
        kept, used = batch.columns[: -len(names)], batch.columns[-len(names) :]
        yield pa.record_batch([*kept, *_match_batch(matcher, pa.record_batch(used, names)).columns], schema.names)


def _find_kept_columns(keep: Sequence[str], names: Sequence[str]) -> list[int]:
    if missing := [name for name in keep if name not in names]:
        raise InputError(f"keep names {missing[0]!r}, which is not among the columns: {format_names(names)}.")
    return [names.index(name) for name in keep]


def _select_columns(matcher: FindingMatcher, schema: pa.Schema) -> dict[str, int]:
    """The position of each column to read, by name. Baskets are one column of lists, or a column for each item."""
    if not matcher.findings:
        return {}
    if matcher.kind == "table":
        positions = matcher.resolve_columns(schema.names)
    elif lists := {field.name: position for position, field in enumerate(schema) if is_list_type(field.type)}:
        if len(lists) > 1:
            raise InputError(f"Several columns hold lists: {format_names(list(lists))}. Pass the one with the baskets.")
        return lists
    else:
        items = dict.fromkeys(str(condition.value) for conditions in matcher.findings for condition in conditions)
        try:
            positions = resolve_names(list(items), schema.names)
        except InputError as error:
            raise InputError(f"Baskets need a column of lists, or a column for each item. {error}") from None
    for name, position in positions.items():
        data_type = schema.field(position).type
        if pa.types.is_nested(data_type) or (matcher.kind == "baskets" and not is_quantity_type(data_type)):
            expected = "flags or quantities" if matcher.kind == "baskets" else "single values"
            raise InputError(f"Column {name!r} must hold {expected}, but its type is {data_type}.")
    return positions


def _match_batch(matcher: FindingMatcher, batch: pa.RecordBatch) -> Matches:
    columns = dict(zip(batch.column_names, batch.columns, strict=True))
    if matcher.kind == "baskets":
        has_typed_items = any(is_list_type(field.type) and _is_typed(field.type.value_type) for field in batch.schema)
        return matcher.match_baskets(to_baskets(columns), has_typed_items)
    for column in matcher.columns:
        if column.is_widened and pa.types.is_float32(columns[column.name].type):
            columns[column.name] = columns[column.name].cast(pa.float64())
    typed_names = [name for name, column in columns.items() if _is_typed(column.type)]
    return matcher.match_table({name: to_field_strings(column) for name, column in columns.items()}, typed_names)


def _is_typed(data_type: pa.DataType) -> bool:
    """Whether the values are numbers or booleans, which have no spelling of their own."""
    if pa.types.is_dictionary(data_type):
        return _is_typed(data_type.value_type)
    return is_number_type(data_type) or pa.types.is_boolean(data_type)
