"""findings.json: the findings' conditions, and how cleaning parsed the columns that they use."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from sievework.base_model import Model
from sievework.cleaning.parsing.normalization import normalize_spelling
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.cleaning.result import CleanDataset
from sievework.errors import InputError
from sievework.findings.conditions import ITEMS_COLUMN, Condition, match_conditions, to_typed_numbers
from sievework.settings.cleaning import CleaningSettings
from sievework.utils import arrow_lists
from sievework.utils.formatting import format_count, format_names

MATCHER_FILE = "findings.json"
FORMAT = 1


class MatchedColumn(Model):
    name: str
    parser: ColumnParser
    replacements: dict[str, str] = Field(default_factory=dict)  # raw string → category, where they differ
    categories: tuple[str, ...] = ()  # those that a condition names, and any that differ from them only in spelling
    merge_spellings: bool = False

    def parse_categories(self, strings: pa.Array) -> pa.Array:
        """As cleaning does. A spelling that it did not see is merged too, if it has exactly one known counterpart."""
        known = {category: category for category in self.categories} | self.replacements
        counterparts: dict[str, set[str]] = {}
        for spelling, category in known.items() if self.merge_spellings else ():
            counterparts.setdefault(fold_spelling(spelling), set()).add(category)

        def find_category(value: str) -> str:
            candidates = {known[value]} if value in known else counterparts.get(fold_spelling(value), set())
            return next(iter(candidates)) if len(candidates) == 1 else value

        encoded = strings.dictionary_encode()
        values = self.parser.parse_categories(encoded.dictionary).to_pylist()
        return pa.array([value and find_category(value) for value in values], pa.string()).take(encoded.indices)


class Matches(NamedTuple):
    columns: list[np.ndarray]  # one boolean array for each finding
    unparsable_counts: Counter[str]  # by column; those values count as missing


class FindingMatcher(Model):
    format: int = FORMAT
    kind: Literal["table", "baskets"]
    findings: tuple[tuple[Condition, ...], ...]  # in the order of the rows of `leading_findings`
    columns: tuple[MatchedColumn, ...]  # those that a condition uses; for baskets, `items`
    source_columns: tuple[str, ...]  # all but the label, in order: they name the columns of a file without a header
    label: str
    classes: tuple[str, ...]

    @classmethod
    def from_findings(
        cls, findings: Sequence[tuple[Condition, ...]], clean_dataset: CleanDataset, settings: CleaningSettings
    ) -> Self:
        schema, plan = clean_dataset.dataset.schema, clean_dataset.plan
        values: dict[str, set[str]] = {}
        for condition in (condition for conditions in findings for condition in conditions):
            values.setdefault(condition.column, set()).add(fold_spelling(condition.value or ""))

        def select_categories(name: str, categories: Collection[str]) -> tuple[str, ...]:
            return tuple(category for category in categories if fold_spelling(category) in values.get(name, ()))

        columns = [
            MatchedColumn(
                name=column.name,
                parser=column.parser,
                replacements=column.replacements,
                categories=select_categories(column.name, column.feature.states),
                merge_spellings=settings.is_merging_spellings(column.name),
            )
            for column in plan.columns
            if column.feature and column.name in values
        ]
        if clean_dataset.baskets is not None:
            items = MatchedColumn(
                name=ITEMS_COLUMN,
                parser=ColumnParser(type="category", missing_markers=()),
                categories=select_categories(ITEMS_COLUMN, clean_dataset.item_counts),
                merge_spellings=settings.merge_spellings,
            )
            columns = [items]
        return cls(
            kind="table" if clean_dataset.baskets is None else "baskets",
            findings=tuple(findings),
            columns=tuple(columns),
            source_columns=tuple(column.name for column in plan.columns),
            label=str(schema.label),
            classes=schema.classes,
        )

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        try:
            values = json.loads(content)
            if values["format"] == FORMAT:
                return cls.model_validate(values)
        except ValueError, KeyError, TypeError:
            raise InputError(f"{MATCHER_FILE} is damaged or from another release. Run the data set again.") from None
        raise InputError(
            f"{MATCHER_FILE} has format {values['format']}, and this Sievework reads format {FORMAT}. "
            "Run the data set again."
        )

    @property
    def output_names(self) -> list[str]:
        return [f"finding_{index}" for index in range(len(self.findings))]

    def resolve_columns(self, names: Sequence[str]) -> dict[str, int]:
        """The index in `names` of each column that a finding uses."""
        return resolve_names([column.name for column in self.columns], names)

    def match_table(self, fields: Mapping[str, pa.Array], typed_numbers: Collection[str] = ()) -> Matches:
        """`fields` are raw strings. The columns in `typed_numbers` were numbers, so their decimal mark is a point."""
        typed, unparsable_counts = {}, Counter[str]()
        for column in self.columns:
            parser, strings = column.parser, fields[column.name]
            if parser.type == "category":
                typed[column.name] = column.parse_categories(strings)
                continue
            if column.name in typed_numbers:
                parser = parser.model_copy(update={"decimal": "."})
            numbers, unparsable = parser.parse_numeric(strings)
            typed[column.name] = to_typed_numbers(numbers, None if parser.type == "number" else parser.type)
            unparsable_counts[column.name] = len(unparsable)
        return Matches(self._match_typed(pa.table(typed)), +unparsable_counts)

    def match_baskets(self, baskets: pa.ListArray) -> Matches:
        items = arrow_lists.replace_values(baskets, self.columns[0].parse_categories(baskets.flatten()))
        return Matches(self._match_typed(pa.table({ITEMS_COLUMN: items})), Counter())

    def _match_typed(self, table: pa.Table) -> list[np.ndarray]:
        return [match_conditions(table, conditions) for conditions in self.findings]


def resolve_names(required: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The index in `names` of each required name: an equal name, or the only one that differs in case or spaces."""
    indices = {}
    for name in required:
        matches = [index for index, other in enumerate(names) if other == name] or [
            index for index, other in enumerate(names) if other.casefold().split() == name.casefold().split()
        ]
        if len(matches) == 1:
            indices[name] = matches[0]
    if missing := [name for name in required if name not in indices]:
        raise InputError(
            f"The findings use {format_count(len(missing), 'column')} that the data lacks or repeats: "
            f"{format_names(missing)}. Its columns are: {format_names(names) or 'none'}."
        )
    return indices


def describe_unparsable(counts: Mapping[str, int]) -> list[str]:
    return [
        f"Column {name!r}: {format_count(count, 'value')} could not be parsed, and counted as missing."
        for name, count in counts.items()
    ]


def fold_spelling(value: str) -> str:
    return normalize_spelling(value).casefold()
