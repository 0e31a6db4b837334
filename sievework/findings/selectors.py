"""Conditions on encoded rows, as the search handles them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sievework.findings.conditions import Operator

LENGTH_WEIGHTS = (0.4, 0.3, 0.2, 0.1)  # the share of alpha for conjunctions of 1, 2, 3 and 4 conditions
THRESHOLD_OPERATORS = (Operator.AT_LEAST, Operator.LESS_THAN)
SET_OPERATORS = (Operator.IN, Operator.NOT_IN)


class Selector(NamedTuple):
    """For baskets, `column` is an item id and the column holds 0 or 1."""

    column: int
    operator: Operator
    values: tuple[float, ...]  # a threshold, or the codes of categories; 0 for the two tests of missing values
    cost: float  # -log of the condition's weight; the weights of all conditions sum to at most 1

    def match_values(self, column: np.ndarray) -> np.ndarray:
        match self.operator:
            case Operator.AT_LEAST:
                return column >= self.values[0]
            case Operator.LESS_THAN:
                return column < self.values[0]
            case Operator.EQUAL | Operator.IN:
                return self._match_members(column)
            case Operator.NOT_EQUAL | Operator.NOT_IN:
                return ~(self._match_members(column) | np.isnan(column))
        return np.isnan(column) == (self.operator == Operator.MISSING)

    def can_extend(self, conjunction: Conjunction) -> bool:
        """Two conditions on one column must form a range. Any other pair is one condition in disguise."""
        operators = [selector.operator for selector in (*conjunction, self) if selector.column == self.column]
        return len(operators) == 1 or sorted(operators) == sorted(THRESHOLD_OPERATORS)

    def _match_members(self, column: np.ndarray) -> np.ndarray:
        is_member = column == self.values[0]
        for value in self.values[1:]:
            is_member |= column == value
        return is_member


type Conjunction = tuple[Selector, ...]


def compute_conjunction_cost(conjunction: Conjunction) -> float:
    """-log of the conjunction's weight. Over all sets of d conditions, d! times the product of weights sums to <= 1."""
    length = len(conjunction)
    length_cost = -math.log(LENGTH_WEIGHTS[length - 1] * math.factorial(length))
    return sum(selector.cost for selector in conjunction) + length_cost


def list_parents(conjunction: Conjunction) -> Iterable[tuple[Selector, Conjunction]]:
    """Each condition, with the conjunction of the others."""
    return ((selector, conjunction[:index] + conjunction[index + 1 :]) for index, selector in enumerate(conjunction))
