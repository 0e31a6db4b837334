import pyarrow as pa

from sievework.cleaning.clean import clean_rows
from sievework.reading.schema import RAW_SCHEMA, REJECTED_SCHEMA, RecordCounts, SourceColumn, SourceLayout
from sievework.reading.steps import RawDataset
from sievework.settings.cleaning import CleaningSettings


def build_raw_rows(fields, labels):
    labels = [None] * len(fields) if labels is None else list(labels)
    return pa.table([list(range(len(fields))), labels, fields], schema=RAW_SCHEMA)


def build_raw_table(columns, labels=None, delimiter=",", declared=(), label_name="class"):
    """Raw rows and their layout, from lists of values by column name."""
    fields = [[None if value is None else str(value) for value in row] for row in zip(*columns.values(), strict=True)]
    declared_by_name = {column.name: column for column in declared}
    layout = SourceLayout(
        kind="table",
        columns=[declared_by_name.get(name, SourceColumn(name=name)) for name in columns],
        label=None if labels is None else SourceColumn(name=label_name),
        delimiter=delimiter,
    )
    return build_raw_rows(fields, labels), layout


def build_raw_dataset(rows, layout):
    counts = RecordCounts(read=rows.num_rows, rejected=0)
    return RawDataset(rows, layout, counts, REJECTED_SCHEMA.empty_table(), rows.num_rows)


def clean_table(table, labels=None, delimiter=",", declared=(), label_name="class", **settings):
    raw, layout = build_raw_table(table, labels, delimiter, declared, label_name)
    return clean_rows(raw, layout, raw.num_rows, CleaningSettings.parse(**settings))


def clean_baskets(baskets, labels=None, **settings):
    layout = SourceLayout(kind="baskets", label=None if labels is None else SourceColumn(name="class"))
    return clean_rows(build_raw_rows(baskets, labels), layout, len(baskets), CleaningSettings.parse(**settings))


def read_column(strings, delimiter=",", **settings):
    """The typed values of one column, and the decision on it."""
    cleaned = clean_table(
        {"x": strings, "other": [index % 2 for index in range(len(strings))]}, None, delimiter, **settings
    )
    values = cleaned.typed_rows["x"].to_pylist() if "x" in cleaned.typed_rows.column_names else None
    return values, cleaned.plan.columns[0]
