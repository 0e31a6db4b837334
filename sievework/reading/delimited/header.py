"""Header detection: where a table's data begins, and which row above it names the columns."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sievework.errors import InputError
from sievework.reading.delimited.dialect_detection import LEADING_ROWS, SampleRow
from sievework.reading.delimited.row_votes import RowClassifier, RowVotes
from sievework.reading.options import ReadOptions
from sievework.reading.rules import Rule, select_rule
from sievework.utils.formatting import truncate_text


class TableHeader(NamedTuple):
    data_start: int  # the index of the first data row in the sample
    row: SampleRow | None = None
    extra_rows: tuple[SampleRow, ...] = ()  # additional rows of names, or of units


@dataclass(frozen=True)
class HeaderEvidence:
    votes: list[RowVotes]  # of the leading rows
    names_own_values: bool  # the first row could name each column after one of its values
    name_indices: range  # the block of full rows of names, if any
    data_start: int  # the first row below any titles, disregarding `name_indices`
    has_sparse_names: bool  # the line directly above `data_start` has several values, and is not a comment


HEADER_RULES: tuple[Rule[HeaderEvidence, Literal["block", "sparse row", "none", "ambiguous"]], ...] = (
    Rule("columns named after their values", "ambiguous", lambda table: table.names_own_values),
    Rule("split votes", "ambiguous", lambda table: table.votes[0].is_full and table.votes[0].is_ambiguous),
    Rule("rows of names", "block", lambda table: bool(table.name_indices)),
    Rule("no value votes", "ambiguous", lambda table: not any(votes.value_votes for votes in table.votes)),
    Rule("mostly empty names", "sparse row", lambda table: table.has_sparse_names),
    Rule("only data", "none", lambda _: True),
)


def detect_header(rows: Sequence[SampleRow], column_count: int, options: ReadOptions, file_name: str) -> TableHeader:
    if options.settings.header is not None:
        return TableHeader(1, rows[0]) if options.settings.header else TableHeader(0)
    evidence = measure_header(rows, column_count, options.expected_names)
    match select_rule(HEADER_RULES, evidence).outcome:
        case "block":
            indices = evidence.name_indices
            votes = evidence.votes
            best = max(
                (index for index in indices if votes[index].is_header),
                key=lambda index: (
                    len(set(rows[index].values)),
                    votes[index].name_votes,
                    len(rows[index].text),
                ),
            )
            return TableHeader(indices.stop, rows[best], tuple(rows[index] for index in indices if index != best))
        case "sparse row":
            names = rows[evidence.data_start - 1]
            if names.trimmed_length == column_count:
                return TableHeader(evidence.data_start, names)
            raise InputError(
                f"Line {names.line + 1} of {file_name} has {names.trimmed_length} fields, but the rows have "
                f"{column_count}: {truncate_text(names.text)}. If it is a title, skip it with --set "
                f"reading.skip_lines={names.line + 1}. If it is the header, look for unquoted delimiters in the rows, "
                "such as decimal commas."
            )
        case "none":
            return TableHeader(evidence.data_start)
    raise InputError(
        f"Line {rows[0].line + 1} of {file_name} could be names or data: {truncate_text(rows[0].text)}. "
        "Specify --set reading.header=true or false."
    )


def measure_header(rows: Sequence[SampleRow], column_count: int, expected_names: Collection[str]) -> HeaderEvidence:
    classifier = RowClassifier(rows, column_count, expected_names)
    votes = list(map(classifier.count_votes, rows[:LEADING_ROWS]))
    is_data = [row.is_full and row.value_votes > row.name_votes for row in votes]
    first_data = [*is_data, True].index(True)
    start = first_data if any(is_data) else 0
    # A sparse or malformed row with more values than names is data, to be accepted or rejected later.
    while start and (votes[start - 1].is_full or votes[start - 1].value_votes > votes[start - 1].name_votes):
        start -= 1
    above = rows[start - 1]
    return HeaderEvidence(
        votes,
        names_own_values=not votes[0].is_header and classifier.can_name_own_values(rows[0]),
        name_indices=_find_name_rows(rows, votes[:first_data]),
        data_start=start,
        has_sparse_names=above.line + 1 == rows[start].line and len(above.values) > 1 and above.text[0] not in "#%|;/",
    )


def _find_name_rows(rows: Sequence[SampleRow], votes: Sequence[RowVotes]) -> range:
    """The last block of rows of names. One that starts with an expected name takes precedence."""
    starts: list[int] = []
    for index, row in enumerate(votes):
        is_below_title = index == 0 or not votes[index - 1].is_full
        is_new_block = is_below_title or not votes[index - 1].is_header or rows[index].line > rows[index - 1].line + 1
        if row.is_header and (is_new_block if row.can_extend_header else is_below_title and not starts):
            starts.append(index)
    if not starts:
        return range(0)
    start = max(starts, key=lambda index: (votes[index].name_votes == math.inf, index))
    return range(start, [*(row.can_extend_header for row in votes), False].index(False, start + 1))
