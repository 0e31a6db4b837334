"""The interface between reading and cleaning: the same rows of strings for every format."""

from typing import Literal

import pyarrow as pa

from sievework.base_model import Model
from sievework.utils.arrow_text import is_number_type, to_field_strings

RAW_SCHEMA = pa.schema(
    [
        # The record's position among the data records, from 0: the same whatever the partitioning, and
        # whatever title, comment or empty lines the file has.
        ("row", pa.int64()),
        ("label", pa.string()),  # null in unlabelled data, and where the field is empty
        # A table's fields without the label, one for each of `SourceLayout.columns`, or a basket's items.
        # They are trimmed and unquoted and otherwise as written; an empty field is null.
        # A frame's fields are instead a struct of typed columns, and see ITEM_ID_SCHEMA.
        ("fields", pa.list_(pa.string())),
    ]
)
ITEM_ID_SCHEMA = RAW_SCHEMA.set(2, pa.field("fields", pa.list_(pa.int32())))
REJECTED_SCHEMA = pa.schema(
    [("file", pa.string()), ("line", pa.int64()), ("reason", pa.string()), ("text", pa.string())]
)


class SourceColumn(Model):
    """What the source itself declares about a column."""

    name: str  # the user's name, made unique
    kind: Literal["number", "category"] | None = None
    role: Literal["feature", "id", "other"] = "feature"
    value_names: dict[str, str] = {}  # code → meaning, if the source declares them
    categories: tuple[str, ...] = ()  # declared values, which are neither missing markers nor spelling variants
    has_missing_markers: bool = True  # False if the format has its own marker, which the reader turns into null
    date_format: str | None = None  # for strptime
    has_typed_numbers: bool = False  # the fields were formatted from numbers, so a point is the decimal mark
    time_zone: str | None = None  # of typed timestamps
    category_order: tuple[str, ...] = ()  # the values of an ordered categorical type, ascending
    is_from_catalog: bool = False  # a service declared `kind`, and the data overrules it


def describe_field(field: pa.Field, *, is_category: bool, dictionary: pa.Array | None = None) -> SourceColumn:
    """The column of a typed source, such as Parquet or a DataFrame. `dictionary` is that of a categorical type."""
    is_ordered = is_category and dictionary is not None and field.type.ordered
    return SourceColumn(
        name=field.name,
        kind="category" if is_category else None,
        has_typed_numbers=is_number_type(field.type) or pa.types.is_duration(field.type),
        time_zone=field.type.tz if pa.types.is_timestamp(field.type) else None,
        category_order=tuple(to_field_strings(dictionary).drop_null().to_pylist()) if is_ordered else (),
    )


class SourceLayout(Model):
    kind: Literal["table", "baskets"]
    columns: tuple[SourceColumn, ...] = ()  # none for baskets
    items: tuple[str, ...] | None = None  # by id, if the rows are in ITEM_ID_SCHEMA, with ascending, distinct ids
    label: SourceColumn | None = None
    delimiter: str | None = None  # of a text table; used to infer the decimal separator
    notes: tuple[str, ...] = ()  # the reader's decisions, as sentences
    guesses: tuple[str, ...] = ()  # decisions that the user should verify


class RecordCounts(Model):
    """Records counted while reading, before and independently of the rows that were stored."""

    read: int
    rejected: int
