"""Parses a segment from the text in which findings are printed. The text is never evaluated.

Names and values are printed without quotes, and may contain "and" or an operator. So every way to divide the text is
tried against the data's own columns and categories, and exactly one must be valid.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property

from sievework.cleaning.features import OTHER
from sievework.cleaning.parsing.category_index import CategoryIndex, fold_spelling
from sievework.cleaning.value_parser import ValueParser
from sievework.dataset import Feature
from sievework.errors import InputError
from sievework.findings.conditions import Operator
from sievework.findings.selectors import Conjunction, Selector
from sievework.findings.source import ColumnLayout
from sievework.utils.formatting import format_names

# Lookaheads, because the matches may overlap, as beside a column named "and" or "in".
_SEPARATOR = re.compile(r"(?=\sand\s)", re.IGNORECASE)
_OPERATOR = re.compile(
    r"(?=(\s?(?<![<>!=])(?:[<>!=]=|<>|[<>=≤≥≠])\s?|\s(?:not\s+)?in\s*(?=[{\[(])|\sis\s+(?:not\s+)?missing\s*$))",
    re.IGNORECASE,
)
_SEPARATOR_LENGTH = len(" and ")
_OPERATOR_ALIASES = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_SET_MEMBER = re.compile(r'(?:^|,) ?(\s*"(?:[^"\\]|\\.)*"\s*(?=,|$)|[^,]*)')
_PRINTED_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?")
_PRINTED_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
_OTHER_CONNECTIVE = re.compile(r"\s(or|&&?|\|\|?)\s", re.IGNORECASE)
_EXAMPLES = "`age >= 60`, `age in [30, 40)`, `sex = f`, `site in {a, b}` or `income is missing`"


class _InvalidTextError(Exception):
    """A text that is not a condition. The message is built only if it is shown, because a search for names is slow."""

    def __init__(self, message: str, text: str = "", choices: Sequence[str] = ()) -> None:
        self.message = message
        self.text = text
        self.choices = choices

    def __str__(self) -> str:
        if not self.choices:
            return self.message
        by_spelling = {choice.casefold(): choice for choice in self.choices}
        spelling = _unquote(self.text).casefold()
        nearest = get_close_matches(spelling, by_spelling, 1) or [key for key in by_spelling if spelling in key]
        if nearest and spelling:
            return f"{self.message} Did you mean {by_spelling[nearest[0]]!r}?"
        return f"{self.message} Choose among: {format_names(self.choices)}."


@dataclass(frozen=True)
class SegmentParser:
    layout: ColumnLayout
    value_parsers: Mapping[str, ValueParser]  # by column name
    unusable_columns: Mapping[str, str]  # name → why no condition can use it

    def parse_segment(self, text: str) -> Conjunction:
        starts = [0, *(match.start() + _SEPARATOR_LENGTH for match in _SEPARATOR.finditer(text))]
        ends = [*(start - _SEPARATOR_LENGTH for start in starts[1:]), len(text)]
        errors: dict[int, _InvalidTextError] = {}

        @cache
        def list_readings(first: int) -> list[frozenset[Selector]]:
            """Of the parts from `first` on. Two are enough to show an ambiguity."""
            if first == len(starts):
                return [frozenset()]
            readings = []
            for last in range(first, len(starts)):
                try:
                    terms = self._parse_term(text[starts[first] : ends[last]])
                    readings += [rest.union(term) for term in terms for rest in list_readings(last + 1)]
                except _InvalidTextError as error:
                    errors.setdefault(first, error)
            return list(dict.fromkeys(readings))[:2]

        readings = list_readings(0)
        if len(readings) == 1:
            return tuple(sorted(readings[0]))
        if readings:
            reason = "It has more than one meaning. Put each name and value in double quotes."
        elif re.fullmatch(r"\[.*,.*\]", text):
            reason = 'To list several hypotheses, put each in quotes: ["rx = placebo", "site in {a, b}"].'
        else:
            reason = str(errors[max(errors)])
            if _OTHER_CONNECTIVE.search(text):
                reason += " Only `and` joins conditions. Alternative values are a set, as in `site in {a, b}`."
        raise InputError(f"findings.hypotheses has {text!r}. {reason}")

    def _parse_term(self, text: str) -> list[Conjunction]:
        """Every meaning of the text of one condition or range. There is at least one."""
        if self.layout.features is None:
            return self._parse_item(text)
        splits = [(text[: match.start(1)], match[1], text[match.end(1) :]) for match in _OPERATOR.finditer(text)]
        terms = []
        errors = []
        for name, operator, value in splits:
            if (column := self._find_column(name)) is not None:
                feature = self.layout.features[column]
                parser = _FeatureConditionParser(column, feature, self.value_parsers.get(feature.name, ValueParser()))
                try:
                    terms.append(parser.parse_condition(" ".join(operator.lower().split()), value))
                except _InvalidTextError as error:
                    errors.append(error)
        if terms:
            return terms
        if not splits:
            raise _InvalidTextError(f"{text.strip()!r} is not a condition such as {_EXAMPLES}.")
        raise errors[0] if errors else self._build_name_error(splits[0][0], "a column")

    def _parse_item(self, text: str) -> list[Conjunction]:
        absence = re.fullmatch(r"\s*no\s(.*)", text, re.IGNORECASE | re.DOTALL)
        candidates = [(text, 1.0), *([(absence[1], 0.0)] if absence else [])]
        terms: list[Conjunction] = [
            (Selector(item, Operator.EQUAL, (presence,), 0),)
            for name, presence in candidates
            if (item := self._find_column(name)) is not None
        ]
        if not terms:
            raise self._build_name_error(candidates[-1][0], "an item")
        return terms

    def _find_column(self, text: str) -> int | None:
        names = (self._name_index.find_category(name, [fold_spelling]) for name in (text, _unquote(text)))
        return next((self._column_indices.get(name) for name in names if name is not None), None)

    def _build_name_error(self, text: str, noun: str) -> _InvalidTextError:
        name = self._name_index.find_category(_unquote(text), [fold_spelling])
        if name is not None and name in self.unusable_columns:
            return _InvalidTextError(f"{name!r} cannot be used: {self.unusable_columns[name]}.")
        return _InvalidTextError(f"{text.strip()!r} is not {noun} of the clean data.", text, self.layout.names)

    @cached_property
    def _column_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.layout.names) if name not in self.unusable_columns}

    @cached_property
    def _name_index(self) -> CategoryIndex:
        return CategoryIndex({name: name for name in (*self.layout.names, *self.unusable_columns)})


@dataclass(frozen=True)
class _FeatureConditionParser:
    column: int
    feature: Feature
    value_parser: ValueParser

    def parse_condition(self, operator: str, text: str) -> Conjunction:
        operator = _OPERATOR_ALIASES.get(operator, operator)
        brackets = text.strip()[:1] + text.strip()[-1:]
        content = text.strip()[1:-1]
        match operator:
            case "is missing" | "is not missing":
                return (self._build_selector(Operator(operator), [0]),)
            case "=" | "!=":
                membership = Operator.IN if operator == "=" else Operator.NOT_IN
                return (self._build_selector(membership, [self._parse_value(text)]),)
            case "in" | "not in" if brackets == "{}":
                members = (self._parse_value(member, is_member=True) for member in _SET_MEMBER.findall(content))
                return (self._build_selector(Operator(operator), members),)
            case "in" if brackets in ("[)", "[]", "(]"):  # (1, 3) is refused, because in SQL it is a set
                return self._parse_range(content, ">=" if "[" in brackets else ">", "<=" if "]" in brackets else "<")
            case "in" | "not in":
                raise _InvalidTextError(f"{text.strip()!r} is not a set such as {{a, b}}, or a range such as [1, 5).")
        return (self._parse_bound(operator, text),)

    def _parse_range(self, text: str, lower_operator: str, upper_operator: str) -> Conjunction:
        error = _InvalidTextError("A range has two bounds, as in [30, 40).")
        for lower, upper in _split_bounds(text):
            try:
                return self._parse_bound(lower_operator, lower), self._parse_bound(upper_operator, upper)
            except _InvalidTextError as bound_error:
                error = bound_error
        raise error

    def _parse_bound(self, operator: str, text: str) -> Selector:
        if self.feature.kind == "category" and not self.feature.is_ordered:
            raise _InvalidTextError(
                f"The categories of {self.feature.name!r} have no order. Name a set of them, as in {{a, b}}.",
                choices=self.feature.categories,
            )
        value = self._parse_value(text)
        threshold = math.nextafter(value, math.inf) if operator in (">", "<=") else value
        return self._build_selector(Operator.AT_LEAST if ">" in operator else Operator.LESS_THAN, [threshold])

    def _parse_value(self, text: str, is_member: bool = False) -> float:
        """The encoded value. A set's member is printed in quotes if it has any, and another value never is."""
        if self.feature.kind == "number":
            return self._parse_number(_unquote(text))
        unquoted = _unquote(text)
        for spelling in (unquoted,) if is_member and text.startswith('"') else (text, unquoted):
            code = self.value_parser.find_code(spelling, self.feature)
            if code is not None and not (self.feature.rare_categories and self.feature.categories[code] == OTHER):
                return code
        categories = [category for category in self.feature.categories if category != OTHER]
        raise _InvalidTextError(f"{text.strip()!r} is not a value of {self.feature.name!r}.", text, categories)

    def _parse_number(self, text: str) -> float:
        """The printed form comes before the column's own, so 1.385 is not a thousand beside decimal commas."""
        unit = self.feature.unit
        if unit is None and _PRINTED_NUMBER.fullmatch(text):
            return float(text)
        number = self.value_parser.parse_number(text, self.feature, is_typed=bool(_PRINTED_DATE.fullmatch(text)))
        if math.isnan(number):
            raise _InvalidTextError(f"{self.feature.name!r} holds {unit or 'number'}s, and {text!r} is not one.")
        return number

    def _build_selector(self, operator: Operator, values: Iterable[float]) -> Selector:
        return Selector(self.column, operator, tuple(sorted(set(map(float, values)))), 0)


def _split_bounds(text: str) -> Iterator[tuple[str, str]]:
    """At each comma. Those before a space come first, because the others may belong to a number."""
    for pattern in (", ", ",(?! )"):
        yield from ((text[: match.start()], text[match.end() :]) for match in re.finditer(pattern, text))


def _unquote(text: str) -> str:
    text = text.strip()
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "\"'":
        return text
    with suppress(ValueError):
        return json.loads(text)
    return text if text[0] in text[1:-1] else text[1:-1]
