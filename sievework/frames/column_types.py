"""Converts the column types that Arrow's kernels lack to ones that they have, and refuses the others by name."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.utils.arrow_text import is_list_type, to_field_strings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def convert_polars(frame: Any) -> pa.Table:
    """`to_arrow` avoids the view types of polars' Arrow stream."""
    import polars as pl

    for name, data_type in frame.schema.items():
        if data_type == pl.Object:
            raise _build_type_error(name, data_type)
    wide_integers = (pl.Int128, pl.UInt128)  # Arrow has neither; as text they are read as in a file
    casts = [pl.col(wide_integers).cast(pl.String), pl.col(*map(pl.List, wide_integers)).cast(pl.List(pl.String))]
    return frame.with_columns(casts).to_arrow()


def normalize_columns(table: pa.Table) -> pa.Table:
    for index, field in enumerate(table.schema):
        column = table.column(index)
        if pa.types.is_run_end_encoded(field.type):
            column = pc.run_end_decode(column)
        if pa.types.is_list_view(field.type) or pa.types.is_large_list_view(field.type):
            column = pa.chunked_array([column.to_pylist()], pa.large_list(field.type.value_type))
        if column.type in (pa.string_view(), pa.binary_view()):
            column = column.cast(pa.large_string() if column.type == pa.string_view() else pa.large_binary())
        if column.type != field.type:
            table = table.set_column(index, field.name, column)
    return table


def get_spark_schema(frame: DataFrame) -> pa.Schema:
    """The Arrow schema of a user's frame. A TIMESTAMP has the session's time zone."""
    from pyspark.sql.pandas.types import to_arrow_type

    time_zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    fields = []
    for field in frame.schema:
        try:
            fields.append(pa.field(field.name, to_arrow_type(field.dataType, timezone=time_zone)))
        except TypeError:
            raise _build_type_error(field.name, field.dataType.simpleString()) from None
    return pa.schema(fields)


def validate_column_types(schema: pa.Schema) -> None:
    """Raise InputError unless every column can be written as text. Whether it may be nested depends on the format."""
    for data_type, name in {field.type: field.name for field in schema}.items():
        value_type = data_type.value_type if is_list_type(data_type) else data_type
        try:
            if not pa.types.is_nested(value_type):
                to_field_strings(pa.nulls(1, value_type))
        except pa.ArrowException:
            raise _build_type_error(name, data_type) from None


def _build_type_error(name: str, data_type: object) -> InputError:
    return InputError(f"Column {name!r} has the type {data_type}, which is not supported. Cast it, or drop it.")
