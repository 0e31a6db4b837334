"""The tree comparison as a library call."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyspark.sql import SparkSession

from sievework.cleaning.call_input import load_table, parse_call_settings, select_arguments
from sievework.frames.raw_rows import get_executor
from sievework.settings.cleaning import MAX_STATES
from sievework.settings.trees import TreeSettings
from sievework.trees import declarations
from sievework.trees.results import CriterionComparison

_DEFAULTS = TreeSettings()


def compare_criteria(
    features: Any,
    labels: Any,
    *,
    depth: int = _DEFAULTS.depth,
    bins: int = _DEFAULTS.bins,
    folds: int = _DEFAULTS.folds,
    alpha: float = _DEFAULTS.alpha,
    metric: str = _DEFAULTS.metric,
    engine: str = _DEFAULTS.engine,
    subsamples: int = _DEFAULTS.subsamples,
    max_features: int | None = None,
    seed: int = 0,
    spark: SparkSession | None = None,
    settings: Mapping[str, Any] | None = None,
) -> CriterionComparison:
    """Test whether gini or entropy grows the more accurate decision tree.

    Parameters
    ----------
    features : pandas, polars, Arrow or Spark DataFrame, array of shape (rows, columns), or path
        The table. Its types are inferred as in the pipeline, and the result's notes name every dropped column.
    labels : str, sequence, pandas.Series or dict
        The name of the label column, or one value for each row. A Series or a dict is matched by index.
    depth : int, default 8
        The depth at which the criteria are compared, from 1 to 30.
    bins : int, default 32
        The maximum number of bins of a feature. Rarer categories are pooled.
    folds : int, default 5
        The number of stratified cross-validation folds.
    alpha : float, default 0.05
        The significance level of the verdict and of its interval.
    metric : {"auto", "accuracy", "balanced_accuracy"}, default "auto"
        The score that compares and selects trees. Balanced accuracy also trains with class weights, and "auto" uses it
        if one class has over 4 times the rows of another.
    engine : {"histogram", "mllib"}, default "histogram"
        "mllib" fits and times each tree with MLlib's `DecisionTreeClassifier`.
    subsamples : int, default 0
        Also compare on this many successive halvings of the training rows.
    max_features : int, optional
        Wider data is reduced to this many features. By default 100, or fewer with many classes.
    seed : int, default 0
        Seeds the folds and the samples.
    spark : pyspark.sql.SparkSession, optional
        The session of the engine "mllib". By default the process's session; a local one is started if there is none.
    settings : dict, optional
        Any other settings, by the keys of `--set`, such as `{"dependence.group_column": "patient"}`.

    Returns
    -------
    CriterionComparison
        `summary` has both accuracies, the `difference` in `metric`, its `p_value` and the `verdict`. `table` has the
        metrics by criterion and depth. `rules`, `importances`, `class_scores`, `confusion_matrix` and `save_model`
        describe the selected tree.

    Raises
    ------
    InputError
        If the data or a parameter is invalid, no feature varies, or there are fewer than two rows per fold.

    Examples
    --------
    >>> import sievework
    >>> result = sievework.compare_criteria({"size": [1, 9] * 10}, ["small", "large"] * 10, depth=1, folds=2)
    >>> result.summary["gini"], result.summary["entropy"], result.summary["verdict"]
    (1.0, 1.0, 'no difference found')
    """
    arguments = select_arguments(locals(), "trees") | {"seed": seed}
    parsed = parse_call_settings(settings, arguments)
    # The trees pool rare categories themselves, according to `bins`.
    data = load_table(features, labels, None, parsed, max_categories=MAX_STATES)
    runner = replace(data, executor=get_executor(features, spark)).create_runner(parsed)
    result: CriterionComparison = runner.compute(declarations.criterion_comparison)
    return replace(result, notes=(*result.notes, *data.messages))
