"""Tables that hold baskets: in one column of lists, or in one column of flags for each item."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect
from sievework.reading.io.line_reader import search_pattern
from sievework.reading.metadata.label_column import find_label_column
from sievework.reading.options import ReadOptions
from sievework.reading.records import DerivedScanner, FileDescription, Scanner
from sievework.utils import arrow_lists
from sievework.utils.formatting import format_names
from sievework.utils.value_syntax import (
    FALSE_WORDS,
    MISSING_MARKERS,
    NOT_POSITIVE,
    PLACEHOLDERS,
    TRUE_WORDS,
    is_missing,
    is_number,
    is_numeric,
)

_BRACKETED = re.compile(r"\[.*\]|\{.*\}|(?:c|set|frozenset)?\((?:[{'\"].*)?\)", re.DOTALL)
_BRACKETS = r"^(?:(?:c|set|frozenset)?\((.*)\))$"
_FLAGS = {*TRUE_WORDS, *FALSE_WORDS, "0", "1", "0.0", "1.0"}
_ABSENT_VALUES = pa.array(["", *FALSE_WORDS, *MISSING_MARKERS, *PLACEHOLDERS])


class ListSyntax(NamedTuple):
    """How one field holds a list: `milk,jam`, `milk|jam`, `{milk,jam}` or `['milk', 'jam']`."""

    separator: str
    is_bracketed: bool

    def split_items(self, fields: pa.StringArray) -> pa.ListArray:
        dialect = Dialect(self.separator, "\"'" if self.is_bracketed else '"')
        if self.is_bracketed:
            fields = pc.utf8_trim(pc.replace_substring_regex(fields, _BRACKETS, r"\1"), "[]{}")
        items = dialect.split_fields(fields.fill_null(""))
        return arrow_lists.replace_values(items, dialect.unquote_fields(items.flatten()))


def detect_list_syntax(values: Sequence[str], separators: str = ",;|") -> ListSyntax | None:
    """Without brackets, lists must differ in length and share items, unlike `Smith, John` and sentences."""
    if not (values := [value for value in values if not is_missing(value)]):
        return None
    separator = max(separators, key=lambda character: sum(character in value for value in values))
    separated_count = sum(separator in value for value in values)
    if all(map(_BRACKETED.fullmatch, values)):
        has_letters = re.search(r"[^\W\d]", "".join(values))
        is_numpy = any("' '" in value for value in values) or not (separated_count or has_letters)
        return ListSyntax(WHITESPACE if is_numpy else separator, True)
    if 5 * separated_count < len(values) or all(map(is_number, values)):
        return None
    lists = [[item.strip() for item in value.split(separator)] for value in values]
    first_items, later_items = {items[0] for items in lists}, {item for items in lists for item in items[1:]}
    has_shared_items = 4 * len(first_items & later_items) >= min(len(first_items), len(later_items))
    return ListSyntax(separator, False) if len(set(map(len, lists))) > 1 and has_shared_items else None


def is_flag(value: str) -> bool:
    return value.lower() in _FLAGS or is_missing(value)


def find_flag_columns(names: Sequence[str], sample: Sequence[Sequence[str]]) -> list[int]:
    """The columns of flags, of their own name, or of quantities with zeros, provided that most columns are such."""
    indices = []
    for index, (name, column) in enumerate(zip(names, zip(*sample, strict=True), strict=False)):
        others = {value for value in set(column) if not is_flag(value)}
        absent_count = sum(value in ("", "0", "0.0") for value in column)
        is_quantity = not is_number(name) and absent_count >= max(2, len(column) / 10) and is_numeric(others)
        if not others or is_quantity or (others == {name} and absent_count):
            indices.append(index)
    return indices if len(indices) > 1 and 2 * len(indices) >= len(names) else []


def find_list_columns(sample: Sequence[Sequence[str]], *, is_required: bool = False) -> dict[int, ListSyntax]:
    """Spaces separate items only if baskets are required of a key and one column, since any text has spaces."""
    columns = list(zip(*sample, strict=True))
    candidates = [index for index, column in enumerate(columns) if re.search(r"[,;|\[{]", "".join(column))]
    lists = {index: syntax for index in candidates if (syntax := detect_list_syntax(columns[index]))}
    if is_required and not lists and len(columns) == 2 and len(set(columns[0])) == len(sample):
        return {1: syntax} if (syntax := detect_list_syntax(columns[1], WHITESPACE)) else {}
    return lists


def derive_baskets(table: FileDescription, options: ReadOptions) -> FileDescription:
    """The baskets of `table` if `options` ask for them, or if it has only a column of lists, a key and the label."""
    is_required, file_name = options.line_layout == "baskets", table.file.name
    if options.format == "table" or options.is_long_format:
        return table
    lists = find_list_columns(table.sample, is_required=is_required)
    if not (lists or is_required):
        return table
    label_index = find_label_column(table, options)
    label_indices = [] if label_index is None else [label_index]
    lists = {index: syntax for index, syntax in lists.items() if index != label_index}
    names = [name or f"column {position}" for position, name in enumerate(table.names, 1)]
    indices = list(lists) or (find_flag_columns(table.names, table.sample) if is_required else [])
    indices = [index for index in indices if index != label_index and table.columns[index].role == "feature"]
    unused = [index for index in range(len(names)) if index not in (*indices, label_index)]
    if not indices or len(lists) > 1:
        if is_required:
            raise InputError(
                f"{file_name} is a table without flags or a single column of lists, so it cannot be read as baskets or "
                "labelled by an item. If a row is one item of a basket, specify --format long."
            )
        return table
    first_name = names[indices[0]]
    distinct_counts = [len({fields[index] for fields in table.sample}) for index in unused]
    if not is_required and [count for count in distinct_counts if count > 1] not in ([], [len(table.sample)]):
        guess = f"Column {first_name!r} holds lists, and each is one category. --format baskets reads their items."
        return replace(table, guesses=(*table.guesses, guess))
    if lists:
        extract_items = partial(_split_lists, indices, lists[indices[0]])
        note = f"The baskets are the lists in column {first_name!r}."
    else:
        extract_items = partial(_select_flagged_items, indices, [names[index] for index in indices])
        note = f"Each of {len(indices):,} columns is an item, present where its field is true or positive."
    guess = f"These columns are not items, and are not used: {format_names([names[index] for index in unused])}."
    return replace(
        table,
        scanner=DerivedScanner(table.scanner, partial(_to_baskets, table.scanner, label_indices, extract_items)),
        columns=tuple(table.columns[index] for index in label_indices),
        has_items=True,
        targets=(0,) if label_indices else (),
        aliases=((options.label_column,),)
        if options.label_column
        else (),  # a position refers to the columns of the table
        sample=(),
        notes=(*table.notes, note),
        guesses=(*table.guesses, *([guess] if unused else [])),
    )


def _to_baskets(
    scanner: Scanner, label_indices: list[int], extract_items: Callable[..., pa.ListArray], fields: pa.ListArray
) -> pa.ListArray:
    labels = scanner.decode_fields(arrow_lists.take_positions(fields, label_indices))
    label_lists = arrow_lists.from_lengths(np.full(len(fields), len(label_indices)), labels)
    return arrow_lists.concatenate_rows(label_lists, extract_items(scanner, fields))


def _split_lists(indices: list[int], syntax: ListSyntax, scanner: Scanner, fields: pa.ListArray) -> pa.ListArray:
    return syntax.split_items(scanner.decode_fields(arrow_lists.take_positions(fields, indices)))


def _select_flagged_items(indices: list[int], names: list[str], scanner: Scanner, fields: pa.ListArray) -> pa.ListArray:
    encoded = arrow_lists.take_positions(fields, indices).fill_null("").dictionary_encode()
    values = pc.utf8_lower(scanner.decode_fields(encoded.dictionary).fill_null(""))
    is_absent = arrow_lists.to_mask(pc.is_in(values, _ABSENT_VALUES)) | search_pattern(values, f"^(?:{NOT_POSITIVE})$")
    is_present = ~is_absent[encoded.indices.to_numpy()].reshape(len(fields), len(names))
    return arrow_lists.from_lengths(is_present.sum(axis=1), pa.array(names).take(is_present.nonzero()[1]))
