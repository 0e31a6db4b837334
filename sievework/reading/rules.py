"""Ordered, named rules, by which the layout of a file is detected."""

from collections.abc import Callable, Iterable
from typing import NamedTuple


class Rule[Evidence, Outcome](NamedTuple):
    name: str
    outcome: Outcome
    matches: Callable[[Evidence], bool]


def select_rule[T, U](rules: Iterable[Rule[T, U]], evidence: T) -> Rule[T, U]:
    """The first rule that matches. The last of `rules` must match any evidence."""
    return next(rule for rule in rules if rule.matches(evidence))
