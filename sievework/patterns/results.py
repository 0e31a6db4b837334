"""The results of `mine_patterns` and `mine_rules`."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sievework.errors import InputError
from sievework.patterns.data.encoding import to_name_lists
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.index.queries import PatternIndex
from sievework.patterns.rules.association_rules import RuleSet


@dataclass(frozen=True)
class PatternResult:
    """Mined patterns, with a JSON `summary`, `findings` as sentences, and a `table` that is built on first use."""

    summary: dict[str, Any]
    findings: tuple[str, ...]
    _load_patterns: Callable[[], Patterns] = field(repr=False)
    _names: np.ndarray = field(repr=False)
    _is_lossless: bool = field(repr=False)  # whether the count of every frequent itemset follows from the patterns

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each pattern: `items` and `count`."""
        return self._build_table(self._patterns)

    def support(self, items: Iterable[Hashable]) -> int | None:
        """Look up the count of an itemset, without reading the baskets.

        Parameters
        ----------
        items : iterable of hashable
            The itemset to look up.

        Returns
        -------
        int or None
            The number of baskets that contain `items`, or None if that is below `min_count`.

        Examples
        --------
        >>> from sievework import mine_patterns
        >>> result = mine_patterns([["a", "b"], ["a", "b"], ["a"]], 2)
        >>> result.support(["b"])
        2
        """
        if not self._is_lossless:
            raise InputError("support needs closed or frequent patterns, mined without limits on length or items")
        itemset = [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)
        counts = self._patterns.counts[self._index.find_supersets(itemset, best_only=True)]
        return (int(counts.max()) if len(counts) else None) if itemset else self.summary["rows"]

    def subsets(self, items: Iterable[Hashable]) -> pd.DataFrame:
        """Select the patterns that are subsets of an itemset.

        Parameters
        ----------
        items : iterable of hashable
            The itemset to look up.

        Returns
        -------
        pandas.DataFrame
            The matching rows of `table`.

        Examples
        --------
        >>> from sievework import mine_patterns
        >>> result = mine_patterns([["a", "b"], ["a", "b"], ["a"]], 2)
        >>> result.subsets(["a", "c"])["items"].tolist()
        [['a']]
        """
        return self._select_rows(self._index.find_subsets(items))

    def supersets(self, items: Iterable[Hashable]) -> pd.DataFrame:
        """Select the patterns that are supersets of an itemset.

        Parameters
        ----------
        items : iterable of hashable
            The itemset to look up.

        Returns
        -------
        pandas.DataFrame
            The matching rows of `table`.

        Examples
        --------
        >>> from sievework import mine_patterns
        >>> result = mine_patterns([["a", "b"], ["a", "b"], ["a"]], 2)
        >>> result.supersets(["b"])["items"].tolist()
        [['a', 'b']]
        """
        return self._select_rows(self._index.find_supersets(items))

    @cached_property
    def _patterns(self) -> Patterns:
        return self._load_patterns()

    @cached_property
    def _index(self) -> PatternIndex:
        return PatternIndex(self._patterns, self._names)

    def _select_rows(self, indices: np.ndarray) -> pd.DataFrame:
        return self._build_table(self._patterns.take(indices)).set_axis(indices)

    def _build_table(self, patterns: Patterns) -> pd.DataFrame:
        return pd.DataFrame(
            {"items": to_name_lists(patterns, self._names), "count": patterns.counts.copy()}, copy=False
        )


@dataclass(frozen=True)
class RuleResult:
    """Association rules, with a JSON `summary`, `findings` as sentences, and a `table` that is built on first use."""

    summary: dict[str, Any]
    findings: tuple[str, ...]
    _rules: RuleSet = field(repr=False)
    _columns: dict[str, np.ndarray] = field(repr=False)
    _names: np.ndarray = field(repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each rule, by descending leverage: `antecedent`, `consequent`, the measures and the tests."""
        sides = {"antecedent": self._rules.antecedents, "consequent": self._rules.consequents}
        return pd.DataFrame({key: to_name_lists(side, self._names) for key, side in sides.items()} | self._columns)
