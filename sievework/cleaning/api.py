"""The library call that only cleans."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import SparkSession

from sievework.cleaning.call_input import load_table, parse_call_settings
from sievework.dataset import Dataset
from sievework.settings import Settings
from sievework.settings.cleaning import CleaningSettings


def prepare(
    features: Any,
    labels: Any = None,
    *,
    spark: SparkSession | None = None,
    settings: Mapping[str, Any] | CleaningSettings | None = None,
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
    settings : dict or CleaningSettings, optional
        Settings by the keys of `--set`, or the section `cleaning`. By default up to 1,000 classes are allowed.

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
    parsed = (
        Settings(cleaning=settings) if isinstance(settings, CleaningSettings) else parse_call_settings(settings, {})
    )
    return load_table(features, labels, spark, parsed).clean_dataset.dataset
