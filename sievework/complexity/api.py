"""The library call."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyspark.sql import SparkSession

from sievework.cleaning.call_input import load_table, parse_call_settings, select_arguments
from sievework.complexity import declarations
from sievework.complexity.result import Complexity
from sievework.settings.complexity import ComplexitySettings

_DEFAULTS = ComplexitySettings()


def measure_complexity(
    features: Any,
    labels: Any,
    *,
    sample_rows: int = _DEFAULTS.sample_rows,
    max_columns: int | None = None,
    local_budget: int = _DEFAULTS.local_budget,
    seed: int = 0,
    spark: SparkSession | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Complexity:
    """Measure how much the classes overlap.

    Parameters
    ----------
    features : pandas, polars, Arrow or Spark DataFrame, array of shape (rows, columns), or path
        The table. Its types are inferred as in the pipeline, and the result's notes name every dropped column.
    labels : str, sequence, pandas.Series or dict
        The name of the label column, or one value for each row. A Series or a dict is matched by index.
    sample_rows : int, default 4000
        With more rows than this, overlap, the AUC, ONB, N1 and N3 use stratified samples. From 100 to 10,000.
    max_columns : int, optional
        The maximum number of columns after one-hot encoding. By default 300 to 2,500, lower for more rows.
    local_budget : int, default 30000000
        Above this many rows × features, local DMOI uses only some of the subspaces, at least 16.
    seed : int, default 0
        Seeds the sample and its folds.
    spark : pyspark.sql.SparkSession, optional
        Distributes the passes over the rows. The result is the same.
    settings : dict, optional
        Any other settings, by the keys of `--set`, such as `{"dependence.group_column": "patient"}`.

    Returns
    -------
    Complexity
        `summary` has `overlap` (0 is separable, 1 is chance), the four DMOI measures, a cross-validated `auc` and the
        `verdict`. The attributes `overlap` and `scores` give the first two without fitting the AUC's models.
        `baselines` has ONB_avg, N1, N3, F1 and the imbalance ratio, `table` the measures by class, and `findings`
        sentences.

    Raises
    ------
    InputError
        If the data or a parameter is invalid, or no feature varies.

    Examples
    --------
    >>> import sievework
    >>> features = [[value] for value in [*range(20), *range(100, 120)]]
    >>> result = sievework.measure_complexity(features, ["low"] * 20 + ["high"] * 20)
    >>> result.summary["overlap"], result.summary["verdict"]
    (0.0, 'separable')
    """
    parsed = parse_call_settings(settings, select_arguments(locals(), "complexity") | {"seed": seed})
    data = load_table(features, labels, spark, parsed)
    result: Complexity = data.create_runner(parsed).compute(declarations.complexity_scores)
    return replace(result, notes=[*result.notes, *data.messages])
