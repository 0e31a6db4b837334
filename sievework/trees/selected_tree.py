"""The selected tree in the user's feature names: its rules, feature importances and outline."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from sievework.dataset import Feature, format_number
from sievework.trees.binning import MAX_FLOAT, BinnedColumn, CategoricalColumn, NumericColumn
from sievework.trees.histogram.splits import compute_impurity
from sievework.trees.tree import LEAF, Tree, get_left_mask

RULE_SCHEMA = pa.schema(
    [
        ("conditions", pa.list_(pa.string())),
        ("class", pa.string()),
        ("count", pa.int64()),
        ("class_count", pa.int64()),
        ("confidence", pa.float64()),
    ]
)
IMPORTANCE_SCHEMA = pa.schema([("feature", pa.string()), ("importance", pa.float64())])

Branch = tuple[BinnedColumn, np.ndarray]  # a split's column, and a mask of the codes that take this branch


@dataclass(frozen=True)
class SelectedTree:
    criterion: str
    depth: int
    tree: Tree
    counts: np.ndarray  # (nodes, classes) of rows, unweighted
    class_weights: np.ndarray
    columns: Sequence[BinnedColumn]
    classes: Sequence[str]

    @property
    def leaf_count(self) -> int:
        return int(np.count_nonzero(self.tree.column == LEAF))

    @cached_property
    def impurity(self) -> np.ndarray:
        return np.array(
            [compute_impurity(counts, self.class_weights, self.criterion == "entropy") for counts in self.counts]
        )

    @cached_property
    def impurity_decrease(self) -> np.ndarray:
        """Each split's gain times its weight. The values of leaves are undefined."""
        total, left = self.impurity * (self.counts @ self.class_weights), self.tree.left_child
        return total - total[left] - total.take(left + 1, mode="clip")

    def list_rules(self) -> pa.Table:
        """One rule for each leaf, by descending row count. Every row matches exactly one."""
        rules = [
            {"conditions": conditions, "class_count": self.counts[leaf, self.tree.prediction[leaf]]}
            | self._describe_node(leaf)
            for leaf, conditions in self._iterate_leaves(0, (), {})
        ]
        return pa.Table.from_pylist(rules, RULE_SCHEMA).sort_by([("count", "descending")])

    def compute_importances(self) -> pa.Table:
        """Each feature's fraction of the total impurity decrease, as in MLlib. Unused features are omitted."""
        tree, decreases = self.tree, dict[str, float]()
        for node in np.flatnonzero(tree.column != LEAF):
            name = self.columns[tree.column[node]].feature.name
            decreases[name] = decreases.get(name, 0.0) + self.impurity_decrease[node]
        fractions = np.array(list(decreases.values())) / sum(decreases.values())
        return pa.table([list(decreases), fractions], schema=IMPORTANCE_SCHEMA).sort_by([("importance", "descending")])

    def build_outline(self, levels: int, node: int = 0, condition: str | None = None) -> dict[str, Any]:
        """The top `levels` as nested dicts. `children` is empty at a leaf, and None where the tree is truncated."""
        child_branches = self._get_children(node)
        children = [
            self.build_outline(levels - 1, child, _format_condition([branch]))
            for child, branch in child_branches
            if levels
        ]
        return {
            "condition": condition,
            **self._describe_node(node),
            "children": None if child_branches and not levels else children,
        }

    def _describe_node(self, node: int) -> dict[str, Any]:
        counts, prediction = self.counts[node], self.tree.prediction[node]
        count = int(counts.sum())
        return {"class": self.classes[prediction], "count": count, "confidence": int(counts[prediction]) / count}

    def _iterate_leaves(
        self, node: int, path: tuple[Branch, ...], conditions: Mapping[int, str]
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield each leaf under `node` with its conditions. `conditions` are those of `path`, by feature index."""
        child_branches = self._get_children(node)
        if not child_branches:
            yield node, list(conditions.values())
        for child, branch in child_branches:
            child_path, feature_index = (*path, branch), branch[0].feature_index
            condition = _format_condition([step for step in child_path if step[0].feature_index == feature_index])
            yield from self._iterate_leaves(child, child_path, {**conditions, feature_index: condition})

    def _get_children(self, node: int) -> list[tuple[int, Branch]]:
        if self.tree.column[node] == LEAF:
            return []
        column, left = self.columns[self.tree.column[node]], self.tree.left_child[node]
        goes_left = get_left_mask(self.tree, node, column.code_count)
        return [(left, (column, goes_left)), (left + 1, (column, ~goes_left))]


def _format_condition(path: Sequence[Branch]) -> str:
    """Combine a path's branches on one feature into one condition, such as `3 < age ≤ 7`."""
    feature = path[0][0].feature
    if feature.kind == "number":
        numeric_path = [(column, codes) for column, codes in path if isinstance(column, NumericColumn)]
        return _format_numeric_condition(feature, numeric_path)
    return _format_category_condition(
        feature, [(column, codes) for column, codes in path if isinstance(column, CategoricalColumn)]
    )


def _format_category_condition(feature: Feature, path: Sequence[tuple[CategoricalColumn, np.ndarray]]) -> str:
    states = np.array(feature.state_names, object)
    is_included = np.all([codes[column.codes[: len(states)]] for column, codes in path], axis=0)
    included, excluded = states[is_included], states[~is_included]
    values, operators = (included, ("=", "in")) if len(included) <= len(excluded) else (excluded, ("≠", "not in"))
    if len(values) == 1:
        return f"{feature.name} {operators[0]} {values[0]}"
    return f"{feature.name} {operators[1]} {{{', '.join(values)}}}"


def _format_numeric_condition(feature: Feature, path: Sequence[tuple[NumericColumn, np.ndarray]]) -> str:
    lower, upper, includes_missing = -MAX_FLOAT, MAX_FLOAT, feature.missing > 0
    for column, codes in path:
        edges, included = [-math.inf, *column.thresholds, math.inf], np.flatnonzero(codes)
        lower, upper = max(lower, edges[included[0]]), min(upper, edges[included[-1] + 1])
        includes_missing &= bool(codes[column.thresholds.searchsorted(column.missing_value)])
    if lower >= upper:
        return f"{feature.name} is missing"
    if (lower, upper) == (-MAX_FLOAT, MAX_FLOAT):
        return f"{feature.name} is not missing"
    if upper == MAX_FLOAT:
        text = f"{feature.name} > {format_number(lower, feature.unit)}"
    else:
        text = f"{feature.name} ≤ {format_number(upper, feature.unit)}"
        text = text if lower == -MAX_FLOAT else f"{format_number(lower, feature.unit)} < {text}"
    return f"{text} or missing" if includes_missing else text
