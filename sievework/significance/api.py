"""The public call `find_significant`."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from sievework.cleaning import declarations as cleaning_declarations
from sievework.cleaning.call_input import load_baskets, parse_call_settings, select_arguments
from sievework.errors import InputError
from sievework.findings.basket_input import search_call_input
from sievework.frames.basket_formats import BasketFormat
from sievework.patterns.data.encoding import to_name_lists
from sievework.settings.significance import Method
from sievework.significance import declarations, messages, steps
from sievework.significance.discoveries.table import Discoveries, list_discoveries
from sievework.significance.result import MultipleTestingResult, compute_null_curve


@dataclass(frozen=True)
class SignificantPatterns:
    """The result of `find_significant`. Each table is built in this process on first access."""

    summary: dict[str, Any]
    _result: MultipleTestingResult = field(repr=False)
    _item_names: np.ndarray = field(repr=False)
    _classes: np.ndarray = field(repr=False)
    _notes: tuple[str, ...] = field(repr=False)  # on how the input was read
    _search_findings: Callable[[], tuple[pd.DataFrame, list[str]]] = field(repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The discoveries, strongest first."""
        return self._build_frame(self._discoveries)

    @cached_property
    def leading(self) -> pd.DataFrame:
        """The leading findings, from their own search. In `items`, the absence of an item is the text "no ITEM"."""
        return self._leading[0]

    @cached_property
    def corrections(self) -> pd.DataFrame:
        """Every method's threshold and discoveries."""
        return pd.DataFrame(self._result.list_corrections())

    @cached_property
    def null(self) -> pd.DataFrame:
        """The number of p-values up to each threshold, under the observed and the permuted labels."""
        return pd.DataFrame(compute_null_curve(self._result.statistics.histograms))

    @cached_property
    def findings(self) -> tuple[str, ...]:
        """The leading findings and then the discoveries, as sentences, with the reason if there are none."""
        sentences = messages.format_messages(self._result, self._discoveries, list(self._classes))
        return (*self._leading[1], *sentences, *self._notes)

    @cached_property
    def _discoveries(self) -> Discoveries:
        return list_discoveries(self._result)

    @cached_property
    def _leading(self) -> tuple[pd.DataFrame, list[str]]:
        return self._search_findings()

    def _build_frame(self, discoveries: Discoveries) -> pd.DataFrame:
        columns = discoveries.build_columns(
            partial(to_name_lists, names=self._item_names), pd.Index(self._classes, tupleize_cols=False).infer_objects()
        )
        return pd.DataFrame(columns)


def find_significant(
    baskets: Any,
    labels: Any,
    *,
    min_count: int | Literal["auto", "testable"] = "auto",
    min_support: float | None = None,
    family: Literal["closed", "representative"] = "closed",
    tolerance: float = 0.05,
    max_length: int | None = None,
    required: Iterable[Hashable] = (),
    excluded: Iterable[Hashable] = (),
    adjust_for: Iterable[str] = (),
    permutations: int = 1000,
    alpha: float = 0.05,
    method: Method = "yb",
    seed: int = 0,
    format: BasketFormat | None = None,
    spark: SparkSession | None = None,
    min_length: int = 1,
    budget: int = 50_000,
    max_patterns: int = 5_000_000,
    broadcast_items: int = 25_000_000,
    workers: int | None = None,
    leading: int = 5,
    max_reported: int = 1_000_000,
    max_tested: int = 200_000_000,
    settings: Mapping[str, Any] | None = None,
) -> SignificantPatterns:
    """Find the patterns that are associated with a class, with the error rate controlled at `alpha`.

    Parameters
    ----------
    baskets : lists of items, matrix, DataFrame or path
        Baskets, a matrix of flags or quantities, or a table, whose numbers are binned as in cleaning. An item that is
        repeated in a basket counts once.
    labels : str, sequence, pandas.Series, dict or path
        The name of the label column, one class for each row, or a file with one class on each line. A Series or a
        dict is matched by index.
    min_count : int, "auto" or "testable"
        Minimum number of baskets that contain a pattern. "auto" takes the lowest count within `budget`; "testable"
        lowers it until no rarer pattern could be significant.
    min_support : float, optional
        The minimum count as a fraction of the baskets, instead of `min_count`.
    family : {"closed", "representative"}
        Test all closed patterns, or only their representatives.
    tolerance : float
        Maximum relative difference between the counts of a pattern and its representative.
    min_length, max_length : int
        Bounds on the number of items in a pattern.
    required, excluded : iterable of items
        Items that every pattern must contain, and items removed before mining.
    adjust_for : iterable of str
        Columns of a table, or items of baskets, to condition on. The tests are made within their strata.
    permutations : int
        Number of label permutations. The permutation methods need at least `1 / alpha`.
    alpha : float
        The false discovery rate or the family-wise error rate, depending on `method`.
    method : {"yb", "dpfdr", "westfall_young", "bh", "by", "holm", "bonferroni", "lamp"}
        The correction that selects the discoveries. `.corrections` compares all of them.
    seed : int
        Seed of the permutations.
    format : {"baskets", "matrix", "table", "long"}, optional
        How to read `baskets`. It is required where the shape alone is ambiguous.
    spark : SparkSession, optional
        Distributes the mining and the permutations. Results do not depend on it.
    budget : int
        Maximum number of closed patterns with `min_count="auto"`.
    max_patterns : int
        A minimum count that yields more patterns raises InputError.
    broadcast_items : int
        A Spark DataFrame with more rows plus item occurrences is mined and tested on its partitions.
    workers : int, optional
        Number of tasks; by default Spark's parallelism, or 1 without Spark.
    leading : int
        Maximum number of rows per class in `.leading`.
    max_reported : int
        Maximum number of rows in `.table`. The summary still counts all discoveries.
    max_tested : int
        With `min_count="testable"`, needing more tests raises InputError.
    settings : dict, optional
        Any other settings, by the keys of `--set`, such as `{"dependence.group_column": "patient"}`.

    Returns
    -------
    SignificantPatterns
        The dict `summary`, the sentences `findings`, and the frames `table`, `leading`, `corrections` and `null`.

    Examples
    --------
    >>> result = find_significant([["a"]] * 20 + [["b"]] * 20, ["yes"] * 20 + ["no"] * 20, min_count=5)
    >>> result.summary["discoveries"]
    2
    >>> result.leading[["items", "class"]].to_numpy().tolist()
    [[['a'], 'yes']]
    """
    arguments = select_arguments(locals(), "patterns") | select_arguments(locals(), "significance") | {"seed": seed}
    is_list = isinstance(adjust_for, Iterable) and not isinstance(adjust_for, str)
    arguments["significance.adjust_for"] = tuple(map(str, adjust_for if is_list else [adjust_for]))
    if labels is None:
        raise InputError("labels is required: give the name of the label column, or one class for each row.")
    data = load_baskets(baskets, labels, spark, parse_call_settings(settings, arguments), format)
    arguments |= {"patterns.required": data.name_items(required), "patterns.excluded": data.name_items(excluded)}
    runner = data.create_runner(parsed := parse_call_settings(settings, arguments))
    transactions = runner.compute(cleaning_declarations.transactions).transactions
    dataset = steps.get_labeled_dataset(transactions, parsed.patterns.broadcast_items, runner.arguments["cache"])
    null = runner.compute(declarations.permutation_null)
    # The step `significant_patterns` would also build the tables, which the result builds on access.
    result = steps.apply_corrections(dataset, null, parsed.patterns, parsed.significance, parsed.seed, data.executor)
    summary = result.build_summary() | {"explanations": messages.format_explanations(result, list(data.classes))}
    search = partial(search_call_input, data, runner)
    return SignificantPatterns(summary, result, data.items, data.classes, data.list_messages(runner), search)
