"""Format detection: dispatches each staged file to its format, and applies column names from other sources."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import pyarrow as pa

from sievework.errors import InputError
from sievework.reading.formats import arff, delimited_table, libsvm, parquet, partitions, spmf
from sievework.reading.formats.item_columns import derive_baskets
from sievework.reading.io.files import InputFile
from sievework.reading.io.line_reader import HEAD_BYTES, read_lines, search_pattern
from sievework.reading.io.staging import StagedFile
from sievework.reading.metadata.c45_names import parse_c45_names
from sievework.reading.metadata.uci_names import parse_uci_names
from sievework.reading.options import ReadOptions
from sievework.reading.records import FileDescription, validate_column_count
from sievework.reading.schema import SourceColumn
from sievework.settings.reading import ReadingSettings

_UNSUPPORTED_FORMATS = {
    "a web page or XML": r"(?i)^\s*<(?:!doctype|html|\?xml)",
    "JSON": r'^\s*(?:\[\s*)?(?:\{\s*"[^"]*"\s*:|[\[{]\s*$|\[\s*\[)',
    "a PDF document": r"^%PDF-",
    "a Git LFS pointer, not the data itself": r"^version https://git-lfs",
}


def describe_files(staged_files: Sequence[StagedFile], options: ReadOptions) -> list[FileDescription]:
    can_be_libsvm = staged_files[0].format == "text" and options.settings.delimiter is None
    if can_be_libsvm and libsvm.is_libsvm(read_lines(staged_files[0].file, 0, HEAD_BYTES)):
        descriptions = libsvm.describe_files([staged.file for staged in staged_files], options)
        return list(map(partitions.add_partition_columns, descriptions, staged_files, strict=True))
    descriptions = []
    for _, group in groupby(staged_files, lambda staged: staged.dataset_name or id(staged)):
        for staged, description in partitions.describe_parts(list(group), partial(_describe_file, options=options)):
            description = partitions.add_partition_columns(description, staged)
            descriptions.append(description if description.has_items else derive_baskets(description, options))
        # The first file determines the layout of the others.
        if options.format is None and not options.is_long_format:
            options = replace(options, format="baskets" if descriptions[0].has_items else "table")
    return descriptions


def apply_metadata(
    description: FileDescription, columns: Sequence[SourceColumn], targets: Sequence[str]
) -> FileDescription:
    """Apply a catalog's roles and types by column name. Cleaning checks the types against the data."""
    declared = {column.name.strip(): column for column in columns}
    merged = [
        old.model_copy(update={"kind": new.kind, "role": new.role, "is_from_catalog": True})
        if (new := declared.get(old.name))
        else old
        for old in description.columns
    ]
    target_indices = tuple(index for index, column in enumerate(merged) if column.name in map(str.strip, targets))
    return replace(description, columns=tuple(merged), targets=target_indices or description.targets)


def _describe_file(staged: StagedFile, lines: pa.StringArray | None, options: ReadOptions) -> FileDescription:
    """`lines` replaces the first lines of a text file as the sample."""
    if staged.format == "parquet":
        description = parquet.describe_file(staged.file)
    else:
        description = _describe_text(staged, lines or read_lines(staged.file, 0, HEAD_BYTES), options)
    validate_column_count(len(description.columns), staged.file.name)
    return _apply_names(description, staged.names_file, options.settings)


def _describe_text(staged: StagedFile, lines: pa.StringArray, options: ReadOptions) -> FileDescription:
    first_line = lines.filter(search_pattern(lines, r"\S"))[:1]
    if not len(first_line):
        raise InputError(f"{staged.file.name} is empty.")
    for format_name, pattern in _UNSUPPORTED_FORMATS.items():
        if search_pattern(first_line, pattern).any():
            raise InputError(f"{staged.file.name} is {format_name}. Provide a table or baskets, such as a CSV file.")
    if arff.is_arff(lines):
        return arff.describe_file(staged.file, lines, options.settings)
    if options.line_layout != "table" and (description := spmf.describe_file(staged.file, lines)):
        return description
    return delimited_table.describe_file(staged, lines, options)


def _apply_names(
    description: FileDescription, names_file: InputFile | None, settings: ReadingSettings
) -> FileDescription:
    """Name the columns from `settings.names`, or from `names_file` if the file has no header."""
    columns = description.columns
    if names := settings.names:
        if len(names) != len(columns):
            raise InputError(
                f"reading.names has {len(names)} names, but {description.file.name} has {len(columns)} columns."
            )
        columns = tuple(column.model_copy(update={"name": name}) for column, name in zip(columns, names, strict=True))
        return replace(description, columns=columns, has_header=True)
    if description.has_header or description.has_items or not description.sample or names_file is None:
        return description
    text = names_file.read(0, HEAD_BYTES).decode(settings.encoding or "utf-8-sig", errors="replace")
    samples = list(zip(*description.sample, strict=True))
    if declared := parse_c45_names(text, samples) or parse_uci_names(text, samples):
        columns, note = declared, f"{names_file.name} names the columns."
    else:
        note = f"{names_file.name} has no list of names that unambiguously matches the columns; set reading.names."
    return replace(description, columns=columns, notes=(*description.notes, note))
