"""The search's selectors as published conditions, and as the text that a reader sees."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sievework.dataset import Feature, format_number
from sievework.findings.conditions import ITEMS_COLUMN, Condition, Operator, format_conditions
from sievework.findings.selectors import Conjunction, Selector
from sievework.findings.source import ColumnBatch, ColumnLayout
from sievework.utils.column_names import normalize_name

# In such a column 0 and 1 stand for two groups, and neither means "yes".
_CODE_NAME = re.compile(r".*\b(sex|gender|year|yr|group|arm|variant|type|class|category|code|level|side)\b.*")


class Wording(NamedTuple):
    conditions: tuple[Condition, ...]
    texts: tuple[str, ...]  # one for each column


def word_conjunction(conjunction: Conjunction, layout: ColumnLayout, sample: ColumnBatch) -> Wording:
    conditions: list[Condition] = []
    texts: list[str] = []
    for column, selectors in groupby(sorted(conjunction), attrgetter("column")):
        if layout.features is None:
            wording = _word_item(layout.names[column], next(selectors))
        else:
            wording = _word_feature(layout.features[column], sorted(selectors, key=attrgetter("values")), sample)
        conditions += wording.conditions
        texts += wording.texts
    return Wording(tuple(conditions), tuple(texts))


def _word_item(item: str, selector: Selector) -> Wording:
    operator = Operator.CONTAINS if selector.values[0] else Operator.NOT_CONTAINS
    return _word_literally(Condition(ITEMS_COLUMN, operator.value, item))


def _word_feature(feature: Feature, selectors: Sequence[Selector], sample: ColumnBatch) -> Wording:
    """`selectors` are one condition, or the two ends of a range."""
    operator, values = selectors[0].operator, selectors[0].values
    if operator in (Operator.MISSING, Operator.NOT_MISSING):
        return _word_literally(Condition(feature.name, operator.value))
    if feature.kind == "category" and feature.is_ordered:
        return _word_ordered_categories(feature, selectors)
    if feature.kind == "category":
        categories = [feature.categories[int(code)] for code in values]
        is_negated = operator in (Operator.NOT_EQUAL, Operator.NOT_IN)
        return _word_literally(Condition.from_categories(feature.name, categories, is_negated))
    if feature.states == ("0", "1"):
        return _word_flag(feature.name, operator == Operator.AT_LEAST)
    thresholds = ((selector.operator.value, format_number(selector.values[0], feature.unit)) for selector in selectors)
    wording = _word_literally(*(Condition(feature.name, *threshold) for threshold in thresholds))
    if len(selectors) == 2 and np.all(sample.get_column(selectors[0].column)[sample.match_rows(selectors)] == values):
        return wording._replace(texts=(f"{feature.name} = {wording.conditions[0].value}",))
    return wording


def _word_literally(*conditions: Condition) -> Wording:
    return Wording(conditions, tuple(format_conditions(conditions)))


def _word_flag(name: str, is_set: bool) -> Wording:
    condition = Condition(name, Operator.EQUAL.value, str(int(is_set)))
    if _CODE_NAME.fullmatch(normalize_name(name)):
        return _word_literally(condition)
    return Wording((condition,), (f"{name} = {'yes' if is_set else 'no'}",))


def _word_ordered_categories(feature: Feature, selectors: Sequence[Selector]) -> Wording:
    """Read as thresholds, but published as a set, which can be evaluated without knowing the order."""
    codes = np.arange(len(feature.categories))
    is_member = np.all([selector.match_values(codes) for selector in selectors], axis=0)
    categories = [feature.categories[code] for code in codes[is_member]]
    condition = Condition.from_categories(feature.name, categories)
    if len(categories) == 1:
        return _word_literally(condition)
    if len(selectors) == 2:
        return Wording((condition,), (f"{feature.name} in [{categories[0]}, {categories[-1]}]",))
    bound = f"<= {categories[-1]}" if is_member[0] else f">= {categories[0]}"
    return Wording((condition,), (f"{feature.name} {bound}",))
