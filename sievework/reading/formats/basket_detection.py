"""Deciding whether the lines of a delimited file are baskets or the rows of a table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from sievework.errors import InputError
from sievework.reading.delimited.dialect_detection import MIN_ROWS, SampleRow, compute_mode
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect
from sievework.reading.formats.item_columns import find_list_columns
from sievework.reading.io.staging import StagedFile
from sievework.reading.options import CONVENTIONAL_LABEL_NAMES, ReadOptions
from sievework.reading.rules import Rule, select_rule
from sievework.utils.value_syntax import is_missing, is_number, is_numeric

MIN_REGULARITY = 0.9  # the share of rows in which a regularity, such as the field count, must hold
_MIN_POSITIONS_PER_ITEM = 1.5
_MIN_CATEGORY_COUNT = 3


@dataclass(frozen=True)
class LayoutEvidence:
    """Except for the header, this describes the rows below the first."""

    field_count: int  # the most frequent
    is_bracketed: bool
    is_ragged: bool  # disregarding trailing empty fields
    is_ragged_table: bool  # several indices hold one variable each
    is_fimi: bool  # ascending integers, separated by whitespace
    has_variable_positions: bool
    has_padded_items: bool
    has_table_values: bool
    has_header: bool
    has_columns: bool  # a .names file describes them, or one holds lists
    has_label_option: bool
    has_label_file: bool


LAYOUT_RULES: tuple[Rule[LayoutEvidence, Literal["table", "baskets", "ambiguous"]], ...] = (
    Rule("bracketed lists", "baskets", lambda file: file.is_bracketed),
    Rule("header", "table", lambda file: file.has_header),
    Rule("ragged table", "table", lambda file: file.is_ragged_table),
    Rule("FIMI", "baskets", lambda file: file.is_fimi),
    Rule("values of a table", "table", lambda file: file.has_table_values),
    Rule("padded items", "baskets", lambda file: file.has_padded_items),
    Rule("different lengths or one field", "baskets", lambda file: file.is_ragged or file.field_count == 1),
    Rule("columns", "table", lambda file: file.has_columns),
    Rule("label file", "baskets", lambda file: file.has_label_file and not file.has_label_option),
    Rule("no label", "table", lambda file: not file.has_label_option),  # the error for that mentions baskets too
    Rule("items at variable positions", "baskets", lambda file: file.has_variable_positions),
    Rule("equal lengths", "ambiguous", lambda _: True),
)


def has_baskets(staged: StagedFile, dialect: Dialect, rows: Sequence[SampleRow], options: ReadOptions) -> bool:
    if options.line_layout or options.settings.header or options.settings.names:
        return options.line_layout == "baskets"
    evidence = measure_layout(staged, dialect, rows, options)
    if (layout := select_rule(LAYOUT_RULES, evidence).outcome) == "ambiguous":
        raise InputError(
            f"{staged.file.name} could be a table of {evidence.field_count} columns, or baskets of "
            f"{evidence.field_count} items each. Specify --format table or --format baskets."
        )
    return layout == "baskets"


def measure_layout(
    staged: StagedFile, dialect: Dialect, rows: Sequence[SampleRow], options: ReadOptions
) -> LayoutEvidence:
    body = rows[1:] or rows
    field_count, regularity = compute_mode([len(row.fields) for row in body])
    is_ragged = compute_mode([row.trimmed_length for row in body])[1] < MIN_REGULARITY
    has_label_name = any(field.lower() in CONVENTIONAL_LABEL_NAMES for field in rows[0].fields)
    can_be_columns = field_count > 1 or is_numeric(row.text for row in body)
    has_all_names = can_be_columns and regularity >= MIN_REGULARITY and len(rows[0].values) == field_count
    word_counts = _count_word_positions(body)
    has_variable_positions = _has_variable_positions(body, word_counts)
    has_items = has_variable_positions and len(body) >= MIN_ROWS
    full_rows = [row.fields for row in body if len(row.fields) == field_count]
    return LayoutEvidence(
        field_count,
        is_bracketed=all(row.is_bracketed for row in body),
        is_ragged=is_ragged,
        is_ragged_table=is_ragged and _count_variable_columns(body, word_counts) > 1,
        is_fimi=dialect.delimiter == WHITESPACE and all(map(_is_ascending, body)),
        has_variable_positions=has_variable_positions,
        has_padded_items=has_items and any(is_padding(row.fields[-1]) for row in body),
        has_table_values=not has_items and _has_table_values(body, regularity),
        has_header=(has_label_name or has_all_names) and is_first_row_distinct(rows),
        has_columns=bool(staged.names_file or find_list_columns(full_rows)),
        has_label_option=options.label is not None,
        has_label_file=staged.label_file is not None,
    )


def is_first_row_distinct(rows: Sequence[SampleRow]) -> bool:
    """Whether the first row is non-numeric and shares no value with the other rows, as a header does."""
    other_values = {value for row in rows[1:] for value in row.fields}
    return len(rows) > 1 and other_values.isdisjoint(rows[0].values) and not is_numeric(rows[0].values)


def is_padding(value: str) -> bool:
    return is_missing(value) or value == "None"


def _has_table_values(rows: Sequence[SampleRow], regularity: float) -> bool:
    """Empty fields between values, decimals, and repeated values in rows of equal length all indicate a table."""
    is_ragged = regularity < 0.6
    tabular_count = sum(
        len(row.values) < row.trimmed_length
        or (not is_ragged and len(set(row.values)) < len(row.values))
        or any(re.fullmatch(r"[-+]?\d*[.,]\d+", field) for field in row.fields)
        for row in rows
    )
    return len(rows) - tabular_count < (0.5 if is_ragged else MIN_REGULARITY) * len(rows)


def _is_ascending(row: SampleRow) -> bool:
    keys = [(len(value), value) for value in row.values]  # these sort as the integers do, whatever their size
    return row.has_only_integers and keys == sorted(set(keys))


def _count_word_positions(rows: Sequence[SampleRow]) -> Counter[tuple[int, str]]:
    counts = Counter(chain.from_iterable(enumerate(row.fields) for row in rows if not row.has_only_integers))
    words = {field for field in {field for _, field in counts} if not (is_missing(field) or is_number(field))}
    return Counter({position: count for position, count in counts.items() if position[1] in words})


def _has_variable_positions(rows: Sequence[SampleRow], word_counts: Counter[tuple[int, str]]) -> bool:
    """Whether words occur at several indices, but seldom twice in a row. Numbers do so in tables too."""
    if len(word_counts) <= _MIN_POSITIONS_PER_ITEM * len({word for _, word in word_counts}):
        return False
    baskets = [[field for field in row.fields if not is_padding(field)] for row in rows]
    has_distinct_items = sum(len(set(items)) == len(items) for items in baskets) >= MIN_REGULARITY * len(rows)
    return has_distinct_items and 2 * word_counts.total() > sum(map(len, baskets))


def _count_variable_columns(rows: Sequence[SampleRow], word_counts: Counter[tuple[int, str]]) -> int:
    """Count the indices that hold one variable: recurring words that no other index has, or numbers among words."""
    if len(rows) < MIN_ROWS or not word_counts:
        return 0
    totals = Counter(field for row in rows for field in row.fields)
    count = 0
    for index in range(min(len(row.fields) for row in rows[len(rows) // 2 :])):
        column = [row.fields[index] for row in rows if index < len(row.fields)]
        categories = [value for value in column if word_counts[index, value] >= _MIN_CATEGORY_COUNT]
        own_count = sum(word_counts[index, value] >= MIN_REGULARITY * totals[value] for value in categories)
        count += own_count >= MIN_REGULARITY * len(column) or (is_numeric(column) and word_counts.total() >= len(rows))
    return count
