"""Describing a delimited text file: its dialect and, if it is a table, its header and footer."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import pyarrow as pa

from sievework.errors import InputError
from sievework.reading.delimited.dialect_detection import SampleRow, compute_mode, detect_dialect, sample_rows
from sievework.reading.delimited.footer import Footer, detect_footer, skip_last_lines
from sievework.reading.delimited.header import TableHeader, detect_header
from sievework.reading.delimited.header_groups import absorb_subheader, combine_names, get_names
from sievework.reading.delimited.scanners import TableScanner
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect
from sievework.reading.formats import baskets, orange
from sievework.reading.formats.basket_detection import has_baskets
from sievework.reading.io.line_reader import HEAD_BYTES, read_lines
from sievework.reading.io.staging import StagedFile
from sievework.reading.options import ReadOptions
from sievework.reading.records import FileDescription, validate_column_count
from sievework.reading.schema import SourceColumn
from sievework.utils.formatting import truncate_text
from sievework.utils.value_syntax import is_number, is_numeric

_UNUSUAL_DELIMITER = r"(?<=\w)[:~^#@!*&¦§\x01\x1f]+(?=[-\w])"
_DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", WHITESPACE: "blanks"}


def describe_file(staged: StagedFile, lines: pa.StringArray, options: ReadOptions) -> FileDescription:
    """`lines` are the first lines of the file."""
    file = staged.file
    is_sheet = staged.format == "sheet"
    if excel_hint := re.fullmatch(r'"?sep=([,;|\t])"?\W*', lines[0].as_py()):
        options = options.update_settings(
            skip_lines=max(options.settings.skip_lines, 1), delimiter=options.settings.delimiter or excel_hint[1]
        )
    settings = options.settings
    dialect = Dialect(",") if is_sheet else detect_dialect(lines[settings.skip_lines :], settings.delimiter)
    rows = sample_rows(file.name, lines, dialect, settings.skip_lines)
    if not is_sheet and settings.delimiter is None:
        _validate_no_unusual_delimiter(rows, file.name)
    description = orange.describe_file(file, dialect, rows, lines, settings)
    if description is None and has_baskets(staged, dialect, rows, options):
        if (has_header := baskets.detect_item_columns(rows, settings.header)) is None:
            description = baskets.describe_file(file, dialect, rows, settings.skip_lines, settings.header)
        options = options.update_settings(header=has_header)
    description = description or _describe_table(staged, dialect, rows, lines, options)
    kind = "baskets" if description.has_items else "a table"
    if is_sheet:
        return description
    delimiter_name = _DELIMITER_NAMES.get(dialect.delimiter, repr(dialect.delimiter))
    note = f"{file.name} was read as {kind}, separated by {delimiter_name}."
    return replace(description, delimiter=dialect.delimiter, notes=(note, *description.notes))


def _validate_no_unusual_delimiter(rows: Sequence[SampleRow], file_name: str) -> None:
    """Lines with an undetected delimiter would be misread as baskets of one item each."""
    if any(len(row.fields) > 1 or "," in row.text for row in rows):
        return
    row_counts = Counter(match for row in rows for match in set(re.findall(_UNUSUAL_DELIMITER, row.text)))
    for delimiter, row_count in row_counts.most_common(1):
        if 2 * row_count > len(rows):
            remedy = f"use --set 'reading.delimiter={delimiter}'" if len(delimiter) == 1 else "replace it with a tab"
            raise InputError(
                f"Each line of {file_name} is one field, and most contain {delimiter!r}. If that is the delimiter, "
                f"{remedy}. If not, use --set reading.delimiter=tab."
            )


def _describe_table(
    staged: StagedFile, dialect: Dialect, rows: list[SampleRow], lines: pa.StringArray, options: ReadOptions
) -> FileDescription:
    file, settings = staged.file, options.settings
    footer = skip_last_lines(file, settings.skip_footer) if settings.skip_footer else None
    if settings.skip_footer is None and staged.dataset_name is None:
        column_count, header = _detect_columns(rows, options, file.name)
        footer = detect_footer(file, dialect, rows, header, column_count)
    if footer and footer.offset < HEAD_BYTES:
        rows = sample_rows(file.name, read_lines(file, 0, footer.offset), dialect, settings.skip_lines)
    if footer or settings.skip_footer is not None or staged.dataset_name is not None:
        column_count, header = _detect_columns(rows, options, file.name)
    if not header.data_start and (commented_row := _find_commented_header(rows[0], lines, dialect, options)):
        rows, header = [commented_row, *rows], TableHeader(1, commented_row)
    rows = _pad_rows(rows, column_count, options)
    body = rows[header.data_start :]
    if not body:
        raise InputError(f"{file.name} has a header but no data rows.")
    sample = tuple(row.fields[:column_count] for row in body if row.trimmed_length <= column_count <= len(row.fields))
    names_row = None if options.settings.names else header.row
    if names_row:
        _validate_header(names_row, column_count, sample, file.name)
    above = rows[header.data_start - 1]
    skip_lines = above.line + above.text.count("\n") + 1 if header.data_start else rows[0].line
    columns = list(zip(*sample, strict=True))
    # Columns of one value or none record presence, so an empty row is an observation.
    is_presence = min(column_count, len(sample)) > 1 and all(len({*column} - {""}) <= 1 for column in columns)
    header_line = header.row.text if header.row and not _can_be_data(header.row, sample) else None
    dialect = _adapt_comment_pattern(dialect, [row.fields[0] for row in body])
    notes = _format_notes(rows, header, footer, file.name)
    if compute_mode([len(row.fields) for row in rows])[0] > column_count:
        notes.append(f"The fields of {file.name} after the first {column_count} are empty, and were ignored.")
    return FileDescription(
        file,
        TableScanner(
            dialect,
            skip_lines,
            column_count,
            header_line,
            keeps_empty_rows=is_presence,
            pads_short_rows=settings.pad_short_rows,
            stop_offset=footer.offset if footer else None,
        ),
        _build_columns(combine_names(rows, header, column_count) if names_row else ("",) * column_count, sample),
        has_header=header.row is not None,
        aliases=tuple(get_names(row, column_count) for row in (*header.extra_rows, names_row) if row),
        sample=sample,
        notes=tuple(notes),
        guesses=(footer.message,) if footer and footer.is_guess else (),
    )


def _detect_columns(rows: list[SampleRow], options: ReadOptions, file_name: str) -> tuple[int, TableHeader]:
    if options.settings.pad_short_rows:
        column_count = max(row.trimmed_length for row in rows)
    else:
        field_count = compute_mode([len(row.fields) for row in rows])[0]
        column_count = max(1, *(row.trimmed_length for row in rows if len(row.fields) == field_count))
        records = [row for row in rows if row.text[0] not in "#%|/;+"]
        fits = [row.trimmed_length <= column_count <= len(row.fields) for row in records]
        # Changes are counted, not misfits, because a title or a second table is one block of other widths.
        change_count = sum(left != right for left, right in pairwise(fits))
        if change_count > max(5, len(fits) * max(0.15, 2 * options.settings.max_rejected_share)):
            widths = sorted(Counter(len(row.fields) for row in rows).most_common(5))
            listing = ", ".join(f"{width} fields in {count:,}" for width, count in widths)
            line, text, fields = records[fits.index(False, fits.index(True))]
            raise InputError(
                f"The rows of {file_name} have different widths: {listing} of {len(rows):,} sampled lines. Line "
                f"{line + 1:,} has {len(fields)} fields, not {column_count}: {truncate_text(text)}. "
                "If it is a table whose short rows lack their last values, specify --set reading.pad_short_rows=true. "
                "If the lines are baskets, specify --format baskets. Otherwise look for unquoted delimiters."
            )
    validate_column_count(column_count, file_name)
    rows = _pad_rows(rows, column_count, options)
    header = detect_header(rows, column_count, options, file_name)
    return column_count, header if options.settings.header else absorb_subheader(rows, header, column_count)


def _pad_rows(rows: list[SampleRow], column_count: int, options: ReadOptions) -> list[SampleRow]:
    if not options.settings.pad_short_rows:
        return rows
    return [row._replace(fields=row.fields + [""] * (column_count - len(row.fields))) for row in rows]


def _can_be_data(header: SampleRow, sample: Sequence[list[str]]) -> bool:
    """Whether each name also occurs in its column, in a row that is not a copy of the header."""
    others = [fields for fields in sample if fields != header.fields]
    return all(
        any(fields[index : index + 1] == [name] for fields in others) for index, name in enumerate(header.fields)
    )


def _find_commented_header(
    first_row: SampleRow, lines: pa.StringArray, dialect: Dialect, options: ReadOptions
) -> SampleRow | None:
    """A header that looks like a comment directly above the data: numpy writes one, and "% fat" is a name."""
    if options.settings.header is False or (line := first_row.line - 1) < options.settings.skip_lines:
        return None
    text = lines[line].as_py()
    fields = dialect.parse_line(re.sub(r"^#\s*+(?!of\b)", "", text))
    is_header = len(fields) == len(first_row.fields) and any(fields) and not any(map(is_number, fields))
    return SampleRow(line, text, fields) if is_header else None


def _adapt_comment_pattern(dialect: Dialect, first_column: Sequence[str]) -> Dialect:
    """A line with the table's field count is a comment only if it is a commented-out row: "# 1" may be a value."""
    if dialect.comment_pattern is None:
        return dialect
    if is_numeric(first_column):
        return replace(dialect, comment_pattern=dialect.comment_pattern + r"|^\s*(?:#|//)[-+.\d]")
    if dialect.delimiter == WHITESPACE:
        return dialect
    values = "|".join(sorted({value for value in first_column if re.fullmatch(r"[\w -]{1,30}", value)})[:100])
    return replace(dialect, comment_pattern=rf"^\s*[#%]\s+(?:{values})\s*{dialect.delimiter_pattern}")


def _build_columns(names: Sequence[str], sample: Sequence[list[str]]) -> tuple[SourceColumn, ...]:
    """An unnamed first column of integers is the index of pandas or R, even if sampling left it out of order."""
    first_name, *other_names = names
    values = {fields[0] for fields in sample}
    is_index = (
        not first_name and all(other_names) and len(names) > 1 and len(values) > 10 and all(map(str.isdigit, values))
    )
    first_column = SourceColumn(name=first_name, role="id" if is_index else "feature")
    return (first_column, *(SourceColumn(name=name) for name in other_names))


def _validate_header(header: SampleRow, column_count: int, sample: Sequence[list[str]], file_name: str) -> None:
    """The header may be one name short, as R writes it, provided that the first column can hold row names."""
    values = [fields[0] for fields in sample]
    has_row_names = not is_numeric(values) or (len(set(values)) == len(values) and all(map(str.isdigit, values)))
    if header.trimmed_length > column_count or len(header.fields) < column_count - has_row_names:
        raise InputError(
            f"Line {header.line + 1} of {file_name} has {header.trimmed_length} names, but the rows have "
            f"{column_count} fields. Look for unquoted delimiters, such as decimal commas, or set reading.names."
        )


def _format_notes(rows: Sequence[SampleRow], header: TableHeader, footer: Footer | None, name: str) -> list[str]:
    notes = [f"Line {header.row.line + 1} of {name} names the columns." if header.row else f"{name} has no header."]
    notes += [
        f"Line {row.line + 1} of {name} was skipped as a title or a further header: {truncate_text(row.text)}"
        for row in rows[: header.data_start]
        if row != header.row
    ]
    return notes + ([footer.message] if footer else [])
