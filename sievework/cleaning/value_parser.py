"""Parses one value that a user writes in a question, as cleaning parsed its column."""

import math

import pyarrow as pa
from pydantic import Field

from sievework.base_model import Model
from sievework.cleaning.inference.cleaning_plan import CleaningPlan
from sievework.cleaning.parsing.category_index import CategoryIndex, fold_number, fold_spelling
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.dataset import Feature
from sievework.utils.value_syntax import MISSING_MARKERS


class ValueParser(Model):
    """The defaults are for a feature without a column of its own: an item, or a part of a date."""

    parser: ColumnParser = ColumnParser(type="number", missing_markers=MISSING_MARKERS)
    replacements: dict[str, str] = Field(default_factory=dict)  # raw string → category, where they differ

    def parse_number(self, text: str) -> float:
        """A number, or days or seconds since 1970. NaN if `text` is missing or unparsable."""
        return float(self.parser.parse_numeric(pa.array([text.strip()])).numbers[0]) if text.strip() else math.nan

    def find_code(self, text: str, feature: Feature) -> int | None:
        """The index in `feature.categories`, or None if `text` spells none of them, or several."""
        index = CategoryIndex({category: category for category in feature.categories} | self.replacements)
        category = text if text in feature.categories else index.find_category(text, [fold_spelling, fold_number])
        return feature.categories.index(category) if category in feature.categories else None


def build_value_parsers(plan: CleaningPlan) -> dict[str, ValueParser]:
    """By the name of each feature that is a column of the source, and of the label."""
    parsers = {
        column.name: ValueParser(parser=column.parser, replacements=column.replacements)
        for column in plan.columns
        if column.feature
    }
    if label := plan.label:
        parsers[label.name] = ValueParser(parser=label.parser or ValueParser().parser, replacements=label.variants)
    return parsers
