"""Headers of several rows, in which `before,,after,` above `pulse,weight,pulse,weight` names four columns."""

from collections import Counter
from collections.abc import Sequence

from sievework.reading.delimited.dialect_detection import SampleRow
from sievework.reading.delimited.header import TableHeader
from sievework.reading.delimited.row_votes import RowClassifier


def absorb_subheader(rows: Sequence[SampleRow], header: TableHeader, column_count: int) -> TableHeader:
    """Add the first data row to `header` if it names the columns that have no name, with any kind of value."""
    if header.row is None or len(body := rows[header.data_start :]) < 3:
        return header
    stack = [get_names(row, column_count) for row in (header.row, *header.extra_rows)]
    unnamed = [index for index in range(1, column_count) if not any(names[index] for names in stack)]
    fields, *others = (get_names(row, column_count) for row in body)
    if not unnamed or not all(fields[index] for index in unnamed):
        return header
    ungrouped = [index for index in range(column_count) if index not in unnamed and index + 1 not in unnamed]
    is_gap = [not fields[index] and all(other[index] for other in others) for index in ungrouped]
    votes = RowClassifier(rows, column_count, ()).count_votes(body[0])
    if (any(is_gap) and not any(fields[index] for index in ungrouped)) or (votes.name_votes and not votes.value_votes):
        return header._replace(data_start=header.data_start + 1, extra_rows=(*header.extra_rows, body[0]))
    return header


def combine_names(rows: Sequence[SampleRow], header: TableHeader, column_count: int) -> tuple[str, ...]:
    """The names in `header.row`. An empty or repeated one is joined with the adjacent header rows."""
    assert header.row
    above = rows[: header.data_start]
    # A row with only its first field is a title, unless it is below the names, as pandas writes an index name.
    is_adjacent = [row.line - index >= header.row.line - above.index(header.row) for index, row in enumerate(above)]
    stack = [
        row
        for row, is_in_block in zip(above, is_adjacent, strict=True)
        if is_in_block and (row.line >= header.row.line or (row.trimmed_length > 1 and len(row.fields) >= column_count))
    ]
    levels = [get_names(row, column_count) for row in stack]
    for depth, names in enumerate(levels[:-1]):
        # A group extends over the empty fields to its right that have a name below them.
        filled = list(names)
        for index in range(1, column_count):
            if not names[index] and any(lower[index] for lower in levels[depth + 1 :]):
                filled[index] = filled[index - 1]
        levels[depth] = tuple(filled)
    names = levels[stack.index(header.row)]
    counts = Counter(names)
    return tuple(
        name if name and counts[name] == 1 else " ".join(dict.fromkeys(filter(None, parts)))
        for name, parts in zip(names, zip(*levels, strict=True), strict=True)
    )


def get_names(row: SampleRow, column_count: int) -> tuple[str, ...]:
    fields = [""] * (column_count - len(row.fields)) + row.fields[:column_count]
    return tuple(" ".join(field.split()) for field in fields)
