"""findings.json: the findings' conditions, and how cleaning parsed the columns that they use."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from sievework.base_model import Model
from sievework.cleaning.features import OTHER
from sievework.cleaning.inference.column_decisions import MAX_CODED_CATEGORIES
from sievework.cleaning.parsing.category_index import fold_number
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.cleaning.parsing.value_counts import select_most_frequent
from sievework.cleaning.result import CleanDataset
from sievework.dataset import Feature
from sievework.errors import InputError
from sievework.findings.conditions import ITEMS_COLUMN, Condition, match_conditions
from sievework.findings.matching.columns import MatchedColumn, ValueCounts
from sievework.findings.matching.float32 import find_float32_thresholds
from sievework.settings.cleaning import CleaningSettings
from sievework.utils import arrow_lists
from sievework.utils.formatting import format_count, format_names

MATCHER_FILE = "findings.json"
FORMAT = 2
_READABLE_FORMATS = (1, 2)
_MAX_LISTED_ITEMS = 200

type CountsByColumn = dict[str, ValueCounts]


class Matches(NamedTuple):
    columns: list[np.ndarray]  # one boolean array for each finding
    value_counts: CountsByColumn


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
        conditions = [condition for conditions in findings for condition in conditions]
        if clean_dataset.baskets is None:
            columns = _build_table_columns(conditions, clean_dataset, settings)
        else:
            columns = [_build_items_column(conditions, clean_dataset.item_counts, settings)]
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
            if values["format"] in _READABLE_FORMATS:
                return cls.model_validate(values)
        except ValueError, KeyError, TypeError:
            raise InputError(f"{MATCHER_FILE} is damaged or from another release. Run the data set again.") from None
        raise InputError(
            f"{MATCHER_FILE} has format {values['format']}, and this Sievework reads formats up to {FORMAT}. "
            "Run the data set again."
        )

    @property
    def output_names(self) -> list[str]:
        return [f"finding_{index}" for index in range(len(self.findings))]

    def resolve_columns(self, names: Sequence[str]) -> dict[str, int]:
        """The index in `names` of each column that a finding uses."""
        return resolve_names(list(dict.fromkeys(column.source_name for column in self.columns)), names)

    def match_table(self, fields: Mapping[str, pa.Array], typed_names: Collection[str] = ()) -> Matches:
        """`fields` are raw strings. The columns in `typed_names` were numbers or booleans."""
        typed = {}
        counts = {}
        for column in self.columns:
            strings = fields[column.source_name]
            typed[column.name], counts[column.name] = column.parse_values(strings, column.source_name in typed_names)
        return Matches(self._match_typed(pa.table(typed)), counts)

    def match_baskets(self, baskets: pa.ListArray, is_typed: bool = False) -> Matches:
        items, counts = self.columns[0].parse_values(baskets.flatten(), is_typed)
        table = pa.table({ITEMS_COLUMN: arrow_lists.replace_values(baskets, items)})
        return Matches(self._match_typed(table), {ITEMS_COLUMN: counts})

    def list_warnings(self, batch_counts: Sequence[CountsByColumn]) -> list[str]:
        """On the values that could not be parsed, or that the analyzed data did not have."""
        warnings = (
            warning
            for column in self.columns
            for warning in column.list_warnings(sum((counts[column.name] for counts in batch_counts), ValueCounts()))
        )
        return list(dict.fromkeys(warnings))  # a date and its calendar features give the same one

    def _match_typed(self, table: pa.Table) -> list[np.ndarray]:
        return [match_conditions(table, conditions) for conditions in self.findings]


def match_names(requested: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The index in `names` of each requested name that has an equal one, or only one that differs in case or spaces."""
    indices_by_key = defaultdict(list)
    for index, name in enumerate(names):
        indices_by_key[tuple(name.casefold().split())].append(index)
    indices = {}
    for name in requested:
        candidates = indices_by_key[tuple(name.casefold().split())]
        matches = [index for index in candidates if names[index] == name] or candidates
        if len(matches) == 1:
            indices[name] = matches[0]
    return indices


def resolve_names(required: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """As `match_names`, but each of the `required` names must match."""
    indices = match_names(required, names)
    if missing := [name for name in required if name not in indices]:
        raise InputError(
            f"The findings use {format_count(len(missing), 'column')} that the data lacks or repeats: "
            f"{format_names(missing)}. Its columns are: {format_names(names) or 'none'}."
        )
    return indices


def _build_table_columns(
    conditions: Sequence[Condition], clean_dataset: CleanDataset, settings: CleaningSettings
) -> list[MatchedColumn]:
    is_rounded_present = find_float32_thresholds(conditions, clean_dataset.dataset)
    columns = []
    for column in clean_dataset.plan.feature_columns:
        if not (column.feature and any(condition.column == column.name for condition in conditions)):
            continue
        thresholds = {
            value: is_present for (name, value), is_present in is_rounded_present.items() if name == column.name
        }
        is_category = column.feature.kind == "category"
        categories = [state for state in column.feature.categories if state != OTHER]
        columns.append(
            MatchedColumn(
                name=column.name,
                parser=column.parser,
                replacements=column.replacements,
                categories=tuple(categories) if is_category else (),
                merge_spellings=settings.is_merging_spellings(column.name),
                known_share=_compute_known_share(column.feature, clean_dataset) if is_category else 0,
                is_binary=not is_category and set(categories) <= {"0", "1"},
                float32_thresholds=tuple(value for value, is_present in thresholds.items() if not is_present),
                is_widened=any(thresholds.values()),
                source=column.feature.source,
                shapes=clean_dataset.plan.columns[column.index].shapes,
            )
        )
    return columns


def _compute_known_share(feature: Feature, clean_dataset: CleanDataset) -> float:
    """A lower bound, if the feature has more categories than cleaning lists."""
    if feature.states[-1] != OTHER or 0 < len(feature.rare_categories) < MAX_CODED_CATEGORIES - len(feature.states):
        return 1
    value_count = clean_dataset.dataset.schema.row_count - feature.missing
    return 1 - min(clean_dataset.item_counts[feature.describe(len(feature.states) - 1)] / value_count, 1)


def _build_items_column(
    conditions: Sequence[Condition], item_counts: Mapping[str, int], settings: CleaningSettings
) -> MatchedColumn:
    """It lists every item that could be confused with one that a condition names."""
    named = {fold_number(str(condition.value)) for condition in conditions}
    frequent = set(select_most_frequent(item_counts, _MAX_LISTED_ITEMS))
    items = tuple(item for item in item_counts if item in frequent or fold_number(item) in named)
    return MatchedColumn(
        name=ITEMS_COLUMN,
        parser=ColumnParser(type="category", missing_markers=()),
        categories=items,
        merge_spellings=settings.merge_spellings,
        known_share=sum(item_counts[item] for item in items) / max(sum(item_counts.values()), 1),
    )
