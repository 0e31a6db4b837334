"""Any supported input as a Dataset, for the single-stage library calls."""

from typing import Any

from pyspark.sql import SparkSession

from sievework.cleaning.cleaning_plan import CleaningPlan
from sievework.cleaning.result import CleanDataset
from sievework.cleaning.steps import clean_raw_dataset
from sievework.dataset import Dataset
from sievework.execution.executor import distribute_table
from sievework.frames.conversion import is_spark_frame
from sievework.frames.labels import split_label
from sievework.frames.raw_rows import get_executor, is_path, read_data, read_table
from sievework.frames.typed_encoding import encode_typed_table
from sievework.settings.cleaning import MAX_STATES, CleaningSettings
from sievework.utils.formatting import format_count

DEFAULT_SETTINGS = CleaningSettings(max_classes=MAX_STATES)


def prepare(
    features: Any,
    labels: Any = None,
    *,
    spark: SparkSession | None = None,
    settings: CleaningSettings = DEFAULT_SETTINGS,
) -> Dataset:
    """Encode a table and its labels, with the type inference of the pipeline.

    Rows without a label are dropped, and so are empty, constant and identifier columns.

    Parameters
    ----------
    features : pandas, polars, Arrow or Spark DataFrame, array of shape (rows, columns), or path
        The columns of an array are named x1, x2 and so on.
    labels : str, sequence, pandas.Series or dict, optional
        The name of the label column, or one value for each row. A Series or a dict is matched by index.
    spark : SparkSession, optional
        Distribute the encoded rows on this session. By default they stay where they are.
    settings : CleaningSettings, optional
        The bins and the limits on categories and classes. By default up to 1,000 classes are allowed.

    Returns
    -------
    Dataset
        `schema` describes the features and classes, and `rows` holds the encoded rows.

    Examples
    --------
    >>> dataset = prepare({"age": range(20, 60), "planet": "Earth"}, ["yes", "no"] * 20)
    >>> [feature.name for feature in dataset.schema.features], dataset.schema.classes
    (['age'], ('no', 'yes'))
    >>> dataset.schema.features[0].describe(0)
    'age in [20, 30)'
    """
    return load_dataset(features, labels, spark, settings)[0]


def load_dataset(
    data: Any, label: Any, spark: SparkSession | None, settings: CleaningSettings = DEFAULT_SETTINGS
) -> tuple[Dataset, tuple[str, ...]]:
    """The encoded data, and sentences on what cleaning dropped, could not read or decided."""
    executor = get_executor(data, spark)
    if is_path(data) or is_spark_frame(data):
        clean_dataset = clean_raw_dataset(read_data(data, label, executor), settings, executor)
        return clean_dataset.dataset, list_cleaning_notes(clean_dataset)
    columns = split_label(data, label)
    if encoded := encode_typed_table(*columns, settings):
        return _distribute_dataset(encoded.dataset, spark), _list_notes(*encoded)
    clean_dataset = clean_raw_dataset(read_table(*columns, executor), settings, executor)
    return clean_dataset.dataset, list_cleaning_notes(clean_dataset)


def list_cleaning_notes(clean_dataset: CleanDataset) -> tuple[str, ...]:
    """Unlike the stage's messages, these name every dropped column: a single stage has no `column_decisions`."""
    return _list_notes(
        clean_dataset.dataset, clean_dataset.plan, clean_dataset.unlabelled_row_count, clean_dataset.notes
    )


def _distribute_dataset(dataset: Dataset, spark: SparkSession | None) -> Dataset:
    unit_sample = dataset.unit_sample and _distribute_dataset(dataset.unit_sample, spark)
    return Dataset(dataset.schema, distribute_table(dataset.rows, spark), unit_sample)


def _list_notes(
    dataset: Dataset, plan: CleaningPlan, unlabelled_count: int, basket_notes: tuple[str, ...] = ()
) -> tuple[str, ...]:
    columns = plan.columns
    dropped = [f"{column.name!r} ({column.drop_reason})" for column in columns if column.drop_reason]
    return (
        *([f"Dropped {', '.join(dropped)}."] if dropped else []),
        *([f"Dropped {format_count(unlabelled_count, 'row')} without a label."] if unlabelled_count else []),
        *(f"Label: {note}" for note in (plan.label.notes if plan.label else ())),
        *plan.sampling.describe(dataset.independent.schema.row_count),
        *basket_notes,
        *(f"Column {column.name!r}: {warning}" for column in columns for warning in column.warnings),
    )
