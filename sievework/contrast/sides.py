"""The two sides of a contrast, and the columns that only restate them."""

import calendar
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sievework.cleaning.inference.cleaning_plan import CleaningPlan
from sievework.cleaning.inference.column_decisions import describe_unknown_column
from sievework.cleaning.parsing.category_index import resolve_setting_value
from sievework.dataset import Schema, format_number
from sievework.errors import InputError
from sievework.findings.conditions import Operator
from sievework.findings.selectors import Selector
from sievework.findings.source import ColumnBatch
from sievework.utils.column_names import normalize_name
from sievework.utils.formatting import format_count, format_names

MAX_MISCLASSIFIED_SHARE = (
    0.05  # of the smaller side's rows; a column that separates the sides that well determines them
)
MAX_LEVELS = 32  # a number with more values is tested at one threshold; its values may be those of single subjects
_BASELINE_WORD = re.compile(
    r"\b(control|ctrl|placebo|base(line)?|holdout|untreated|no(ne|t)?|standard|default|original|before|pre|old|previous)\b"
)
_MONTHS = {
    name.lower(): index for names in (calendar.month_name, calendar.month_abbr) for index, name in enumerate(names)
}


class Side(NamedTuple):
    name: str
    selector: Selector


def find_contrast_column(name: str, schema: Schema, plan: CleaningPlan) -> int:
    names = [feature.name for feature in schema.features]
    if name in names:
        return names.index(name)
    if name == schema.label:
        raise InputError(f"findings.contrast names the label, {name!r}. Name the column of the arms or periods.")
    if reason := next((column.drop_reason for column in plan.columns if column.name == name), None):
        problem = "has only one value" if reason == "constant" else f"was dropped by cleaning ({reason})"
        problem = "is the subject key, dependence.group_column" if name in plan.sampling.key_columns else problem
        raise InputError(f"findings.contrast needs a column with two values, but {name!r} {problem}.")
    raise InputError(f"findings.contrast names {describe_unknown_column(name, names)}")


def list_sides(column: int, schema: Schema, sample: ColumnBatch, baseline: str | None) -> list[Side]:
    """The baseline is first. By default it is the one named like a control, or else the lower or earlier value."""
    feature = schema.features[column]
    values = sample.get_column(column)
    sides = []
    for value in np.unique(values[~np.isnan(values)]).tolist():
        name = format_number(value, feature.unit) if feature.kind == "number" else feature.categories[int(value)]
        sides.append(Side(name, Selector(column, Operator.EQUAL, (value,), 0.0)))
    names = [side.name for side in sides]
    if len(sides) != 2:
        raise InputError(
            f"findings.contrast needs a column with two values, but {feature.name!r} has "
            f"{format_count(len(sides), 'value')}: {format_names(names, 6)}."
        )
    if baseline is not None:
        match = resolve_setting_value("findings.baseline", baseline, names)
        return sorted(sides, key=lambda side: side.name != match)
    return sides if feature.is_ordered or feature.kind == "number" else sorted(sides, key=_rank_side)


def _rank_side(side: Side) -> tuple[bool, list[int], list[int], list[int]]:
    name = normalize_name(side.name)
    numbers = [int(digits) for digits in re.findall(r"\d{1,18}", name)]
    months = [_MONTHS[word] for word in name.split() if word in _MONTHS]
    return not _BASELINE_WORD.search(name), [number for number in numbers if 1900 < number < 2100], months, numbers


def find_determining_columns(schema: Schema, sample: ColumnBatch, is_comparison: np.ndarray) -> Sequence[int]:
    """The columns whose categories, or one of whose thresholds, separate the sides."""
    columns = []
    for column, feature in enumerate(schema.features):
        levels, indices = np.unique(sample.get_column(column), return_inverse=True)
        counts = np.bincount(2 * indices + is_comparison, minlength=2 * len(levels)).reshape(-1, 2)
        if feature.kind == "number" and len(levels) > MAX_LEVELS:
            below = counts.cumsum(axis=0)
            misclassified_count = (below.min(axis=1) + (below[-1] - below).min(axis=1)).min()
        else:
            misclassified_count = counts.min(axis=1).sum()
        if misclassified_count <= MAX_MISCLASSIFIED_SHARE * counts.sum(axis=0).min():
            columns.append(column)
    return columns
