"""The public call `find_significant`."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from sievework.cleaning.encoding.stratified_items import stratify_baskets
from sievework.dataset import Transactions
from sievework.errors import InputError
from sievework.execution.executor import get_worker_count
from sievework.findings.basket_input import search_basket_input
from sievework.frames.basket_formats import BasketFormat
from sievework.frames.baskets import BasketInput, load_baskets
from sievework.frames.conversion import is_frame
from sievework.frames.raw_rows import get_executor
from sievework.patterns.data.encoding import format_item_names, to_name_lists
from sievework.patterns.data.itemsets import Baskets
from sievework.patterns.index.representatives import assign_representatives
from sievework.patterns.mining.driver import TransactionSource
from sievework.patterns.mining.local import to_strings
from sievework.patterns.steps import mine_closed_patterns
from sievework.settings import Settings
from sievework.settings.patterns import PatternSettings
from sievework.settings.significance import Method, SignificanceSettings
from sievework.significance import messages, steps
from sievework.significance.discoveries.table import Discoveries, list_discoveries
from sievework.significance.permutation.labeled_transactions import LabeledTransactions, attach_labels, get_strata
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
        import pandas as pd

        return pd.DataFrame(self._result.list_corrections())

    @cached_property
    def null(self) -> pd.DataFrame:
        """The number of p-values up to each threshold, under the observed and the permuted labels."""
        import pandas as pd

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
        import pandas as pd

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
    format : {"baskets", "matrix", "table"}, optional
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
    settings = SignificanceSettings.parse(
        permutations=permutations,
        alpha=alpha,
        method=method,
        family=family,
        adjust_for=to_strings(adjust_for),
        workers=workers,
        leading=leading,
        max_reported=max_reported,
        max_tested=max_tested,
    )
    seed = Settings.parse(seed=seed).seed
    if labels is None:
        raise InputError("labels is required: give the name of the label column, or one class for each row.")
    format = format or ("table" if settings.adjust_for and is_frame(baskets) else None)
    data = load_baskets(baskets, labels, format, spark, Settings(seed=seed, significance=settings))
    pattern_settings = PatternSettings.parse(
        min_count=min_count,
        min_support=min_support,
        tolerance=tolerance,
        max_length=max_length,
        required=data.name_items(required),
        excluded=data.name_items(excluded),
        min_length=min_length,
        budget=budget,
        max_patterns=max_patterns,
        broadcast_items=broadcast_items,
    )
    source, dataset = _build_tested_rows(data, settings.adjust_for, pattern_settings.broadcast_items)
    executor = get_executor(baskets, spark)
    if pattern_settings.min_count == "testable":
        null = steps.count_testable_null(dataset, settings.workers, pattern_settings, settings, seed, executor)
    else:
        mined = mine_closed_patterns(source, pattern_settings, executor)
        closed, mined_count = mined.to_patterns(), mined.min_count
        # A single task over the closed family needs neither the representatives nor their cost estimates.
        needs_cover = tolerance and (
            family == "representative" or (settings.workers or get_worker_count(executor.spark)) > 1
        )
        assignment = assign_representatives(closed, pattern_settings.tolerance) if needs_cover else None
        plan = steps.plan_work(dataset, closed, assignment, pattern_settings, settings, executor, run_trial=False)
        null = steps.count_permutation_null(dataset, plan, mined_count, pattern_settings, settings, seed, executor)
    result = steps.apply_corrections(dataset, null, pattern_settings, settings, seed, executor)
    summary = result.build_summary() | {"explanations": messages.format_explanations(result, list(dataset.classes))}
    all_settings = Settings(seed=seed, patterns=pattern_settings, significance=settings)
    labels = dataset.data.labels if isinstance(dataset.data, LabeledTransactions) else np.zeros(0)  # or in `data`
    search = partial(search_basket_input, data, labels, dataset.classes, all_settings)
    return SignificantPatterns(summary, result, data.item_names, dataset.classes, data.notes, search)


def _build_tested_rows(
    data: BasketInput, adjust_for: Sequence[str], broadcast_items: int
) -> tuple[TransactionSource, steps.LabeledDataset]:
    """The rows to mine, and the same rows with their labels and strata. Cleaning has already stratified its rows."""
    source, strata = data.transactions, None
    if isinstance(source, Transactions):
        return source, steps.load_labeled_dataset(source, broadcast_items)
    assert data.labels is not None
    if adjust_for:
        rows = stratify_baskets(source.baskets.to_arrow(), format_item_names(data.item_names), adjust_for)
        source, strata = source._replace(baskets=Baskets.from_arrow(rows, len(data.item_names))), get_strata(rows)
    labeled, classes = attach_labels(source.baskets, data.labels, strata)
    return source, steps.LabeledDataset(labeled, data.item_names, classes)
