"""Parses one value that a user writes in a question, as cleaning parsed its column."""

import math
import re

import pyarrow as pa
from pydantic import Field

from sievework.base_model import Model
from sievework.cleaning.inference.cleaning_plan import CleaningPlan
from sievework.cleaning.parsing.category_index import CategoryIndex, fold_boolean, fold_number, fold_spelling
from sievework.cleaning.parsing.numbers import convert_digits, match_numbers
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.dataset import Feature
from sievework.utils.value_syntax import CURRENCY, MISSING_MARKERS

_FLAG_VALUES = {"true": 1.0, "false": 0.0}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class ValueParser(Model):
    """The defaults are for a feature without a column of its own: an item, or a part of a date."""

    parser: ColumnParser = ColumnParser(type="number", missing_markers=MISSING_MARKERS)
    replacements: dict[str, str] = Field(default_factory=dict)  # raw string → category, where they differ
    has_marked_numbers: bool = False  # whether the column has values such as <0.5 or 90+

    def parse_number(self, text: str, feature: Feature, is_typed: bool = False) -> float:
        """A number, or days or seconds since 1970; NaN if unparsable. If `is_typed`, `text` has the standard form."""
        text = text.strip()
        if set(feature.states) <= {"0", "1"} and fold_boolean(text) in _FLAG_VALUES:
            return _FLAG_VALUES[fold_boolean(text)]
        parser = self.parser.model_copy(update={"missing_markers": ()} | ({"decimal": "."} if is_typed else {}))
        if is_typed and _ISO_DATE.match(text):
            parser = parser.model_copy(update={"date_format": None})
        strings = pa.array([text])
        matches = match_numbers(strings, parser.prefix)
        if matches.is_marked[0] and not self.has_marked_numbers:
            return math.nan  # the user means a range, and cleaning would parse its bound
        number = float(parser.parse_numeric(strings).numbers[0])
        # The column's own parser refuses a number without its unit, and a currency sign that its values lack.
        if math.isnan(number) and not feature.unit and re.fullmatch(f"{CURRENCY}?", matches.units[0].as_py()):
            return float(convert_digits(matches, parser.decimal)[0])
        return number

    def find_code(self, text: str, feature: Feature) -> int | None:
        """The index in `feature.categories`, or None if `text` spells none of them, or several."""
        index = CategoryIndex({category: category for category in feature.categories} | self.replacements)
        category = text if text in feature.categories else index.find_category(text, [fold_spelling, fold_number])
        return feature.categories.index(category) if category in feature.categories else None


def build_value_parsers(plan: CleaningPlan) -> dict[str, ValueParser]:
    """By the name of each feature that is a column of the source, and of the label."""
    parsers = {
        column.name: ValueParser(
            parser=column.parser,
            replacements=column.replacements,
            has_marked_numbers=bool(column.shapes and match_numbers(pa.array(column.shapes)).is_marked.any()),
        )
        for column in plan.columns
        if column.feature
    }
    if label := plan.label:
        parsers[label.name] = ValueParser(parser=label.parser or ValueParser().parser, replacements=label.variants)
    return parsers
