"""The read plan: the files to read, the fields to select from their records, and the source of the label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sievework.errors import InputError
from sievework.reading.formats.detection import apply_metadata, describe_files
from sievework.reading.formats.long_format import LongFormat
from sievework.reading.formats.partitions import append_constants
from sievework.reading.io.files import InputFile
from sievework.reading.io.staging import StagedFile, Stager
from sievework.reading.metadata.label_column import build_missing_label_error, find_column, find_label_column
from sievework.reading.options import ReadOptions
from sievework.reading.records import FileDescription
from sievework.reading.schema import SourceColumn, SourceLayout
from sievework.utils.formatting import format_names
from sievework.utils.unique_names import deduplicate_names
from sievework.utils.value_syntax import select_default_markers

LAST_ITEM = -1  # as a label index: the last field of each basket
_QUANTITY_COLUMN_NAME = re.compile(
    r"(?:\w+[ _])?(?:quantity|qty)(?:[ _]?(?:ordered|sold))?|count|units|menge|cantidad|数量", re.IGNORECASE
)
_ITEM_COLUMN_NAME = re.compile(r"(?:item|product|article|sku).*", re.IGNORECASE)


class SourceMetadata(NamedTuple):
    """What a catalog such as UCI declares about a file."""

    columns: tuple[SourceColumn, ...] = ()
    targets: tuple[str, ...] = ()


class FieldSelection(NamedTuple):
    """The fields to select from one file's records."""

    description: FileDescription
    label_index: int | None
    column_indices: tuple[int, ...]  # a table's columns; in long format the item, any quantity, and the basket's keys


@dataclass(frozen=True)
class ReadPlan:
    selections: tuple[FieldSelection, ...]
    layout: SourceLayout
    max_rejected_share: float
    long_format: LongFormat | None
    label_items: tuple[str, ...]
    label_files: tuple[InputFile, ...]  # one for the whole source, or one per file
    unused_settings: tuple[str, ...]  # keys of `reading` that are set, and that no file's format reads

    @property
    def files(self) -> list[InputFile]:
        return [selection.description.file for selection in self.selections]


def build_read_plan(
    files: Sequence[InputFile], options: ReadOptions, stager: Stager, metadata: SourceMetadata | None
) -> ReadPlan:
    staged_files = stager.stage_files(files)
    descriptions = describe_files(staged_files, options)
    if metadata is not None:
        descriptions = [apply_metadata(description, *metadata) for description in descriptions]
    # The first file that names its columns defines the column order of all files.
    primary = next((description for description in descriptions if any(description.names)), descriptions[0])
    is_table = not (primary.has_items or options.is_long_format)
    if options.label_items is not None and is_table:
        raise InputError(f"--label item:… requires baskets, but {primary.file.name} is read as a table.")
    label_files = tuple(map(stager.stage_label_file, _find_label_files(staged_files, options, primary)))
    label_index = None if label_files else _find_label_index(primary, options)
    columns = _finalize_columns(primary, label_index)
    notes = list(dict.fromkeys(note for description in descriptions for note in description.notes))
    notes += [f"The labels come from {file.name}." for file in label_files]
    guesses = [guess for staged in staged_files for guess in staged.guesses]
    guesses += [guess for description in descriptions for guess in description.guesses]
    long_format = None
    if options.is_long_format:
        indices, long_format = select_long_columns(primary, options, label_index)
        if long_format.has_quantity:
            notes.append(f"A row whose {columns[indices[1]].name} is 0 or negative adds no item to its basket.")
    else:
        indices = _select_columns(primary, label_index)
    label_items = _parse_label_items(options.label_items, primary)
    default_label = SourceColumn(name="class") if label_index is not None or label_files or label_items else None
    layout = SourceLayout(
        kind="table" if is_table else "baskets",
        columns=tuple(columns[index] for index in indices) if is_table else (),
        label=columns[label_index] if label_index is not None and columns else default_label,
        delimiter=primary.delimiter,
        notes=tuple(notes),
        guesses=tuple(dict.fromkeys(guesses)),
    )
    selections = tuple(_align_columns(description, primary, label_index, indices) for description in descriptions)
    if is_table and (name := options.settings.source_column):
        layout, selections = _add_source_column(name, layout, selections, staged_files)
    max_share = options.settings.max_rejected_share
    unused = _list_unused_settings(staged_files, options, is_table)
    return ReadPlan(selections, layout, max_share, long_format, label_items, label_files, unused)


def _add_source_column(
    name: str, layout: SourceLayout, selections: Sequence[FieldSelection], staged_files: Sequence[StagedFile]
) -> tuple[SourceLayout, tuple[FieldSelection, ...]]:
    """The files' names are ordered categories. The part files of one data set share its name."""
    if name in (column.name for column in (*layout.columns, layout.label) if column):
        raise InputError(f"reading.source_column is {name!r}, but the data has a column of that name. Choose another.")
    sources = {
        (staged.file.name, staged.file.path): (staged.dataset_name or staged.file.name, staged.dataset_name or index)
        for index, staged in enumerate(staged_files)
    }
    distinct = dict.fromkeys(sources.values())
    names = tuple(deduplicate_names(source_name for source_name, _ in distinct))
    name_by_source = dict(zip(distinct, names, strict=True))
    extended = []
    for description, label_index, indices in selections:
        scanner = append_constants(description, [name_by_source[sources[description.file.name, description.file.path]]])
        indices = (*indices, len(description.columns))
        extended.append(FieldSelection(replace(description, scanner=scanner), label_index, indices))
    column = SourceColumn(name=name, kind="category", categories=names, category_order=names)
    return layout.model_copy(update={"columns": (*layout.columns, column)}), tuple(extended)


def _list_unused_settings(staged_files: Sequence[StagedFile], options: ReadOptions, is_table: bool) -> tuple[str, ...]:
    formats = {staged.format for staged in staged_files}
    unused = [] if options.is_long_format else ["basket_columns", "item_column", "quantity_column"]
    unused += [] if any(staged.is_member for staged in staged_files) else ["member"]
    unused += [] if is_table else ["source_column"]
    unused += [] if "sheet" in formats else ["sheet"]
    unused += [] if "text" in formats else ["encoding", "delimiter"]
    unused += ["header", "skip_lines", "skip_footer", "pad_short_rows"] if formats == {"parquet"} else []
    return tuple(key for key in options.settings.model_dump(exclude_defaults=True) if key in unused)


def _find_label_files(staged: Sequence[StagedFile], options: ReadOptions, primary: FileDescription) -> list[InputFile]:
    if options.label_file is not None:
        file = InputFile.from_location(options.label_file)
        if file.is_directory:
            raise InputError(f"--label file:{options.label_file} is a directory, not a file of one label per line.")
        return [file]
    if options.label is not None or primary.targets:
        return []
    files = [staged_file.label_file for staged_file in staged]
    if any(files) and not all(files):
        raise InputError(f"{staged[files.index(None)].file.name} has no .labels file, but other source files do.")
    return [file for file in files if file]


def _find_label_index(primary: FileDescription, options: ReadOptions) -> int | None:
    if (column := options.label_column) is not None and not primary.columns:
        if column not in ("1", "last"):
            raise InputError(f"Baskets have no column {column!r}. Use --label 1, last, item:ITEM or file:PATH.")
        return 0 if column == "1" else LAST_ITEM
    label_index = find_label_column(primary, options)
    if label_index is None and options.label is None and not (primary.has_items or options.is_long_format):
        raise build_missing_label_error(primary)
    return label_index


def _parse_label_items(argument: str | None, primary: FileDescription) -> tuple[str, ...]:
    """Split `argument` at commas, unless it occurs in the sample as one item."""
    if argument is None:
        return ()
    if any(argument in fields for fields in primary.sample):
        return (argument,)
    return tuple(dict.fromkeys(item.strip() for item in argument.split(",")))


def _select_columns(primary: FileDescription, label_index: int | None) -> tuple[int, ...]:
    if primary.has_items:
        return ()
    if len(primary.columns) == 1 and label_index is not None:
        raise InputError(
            f"{primary.file.name} has only one column, the label. If the delimiter was not detected, "
            "specify it with --set reading.delimiter=CHARACTER. "
            "If a spreadsheet saved each row as one quoted cell, split the cells there (Text to Columns)."
        )
    return tuple(index for index in range(len(primary.columns)) if index != label_index)


def select_long_columns(
    primary: FileDescription, options: ReadOptions, label_index: int | None
) -> tuple[tuple[int, ...], LongFormat]:
    if primary.has_items:
        raise InputError(f"{primary.file.name} already holds one basket per row, so it is not in long format.")
    settings = options.settings
    keys = [find_column(name, primary, "a basket's key") for name in settings.basket_columns]
    items = [] if settings.item_column is None else [find_column(settings.item_column, primary, "the item")]
    unassigned = [index for index in range(len(primary.columns)) if index not in (label_index, *keys, *items)]
    quantities = []
    if settings.quantity_column is None:
        quantities = [index for index in unassigned if _QUANTITY_COLUMN_NAME.fullmatch(primary.columns[index].name)][:1]
    elif settings.quantity_column != "none":
        quantities = [find_column(settings.quantity_column, primary, "the quantity")]
    unassigned = [index for index in unassigned if index not in quantities]
    if len(unassigned) == (not keys) + (not items):
        unassigned.sort(key=lambda index: bool(_ITEM_COLUMN_NAME.fullmatch(primary.columns[index].name)))
        keys, items = keys or unassigned[:1], items or unassigned[-1:]
    if not keys or not items or len({label_index, *keys, *items}) < len(keys) + 2:
        names = format_names([name or str(position) for position, name in enumerate(primary.names, 1)])
        raise InputError(
            "Long format requires --set reading.basket_columns=NAME[,NAME] and --set reading.item_column=NAME, "
            f"different from each other and from the label. The columns of {primary.file.name} are: {names}."
        )
    key_markers = tuple(select_default_markers({fields[index] for fields in primary.sample}) for index in keys)
    return (*items, *quantities, *keys), LongFormat(bool(quantities), key_markers)


def _finalize_columns(primary: FileDescription, label_index: int | None) -> list[SourceColumn]:
    """Make the names unique, drop the label's value names, and exclude unselected targets from the features."""
    # The generated names come last, so that they get the suffix if the file has the same name.
    names = {index: name for index, name in enumerate(primary.names) if name}
    for index in range(len(primary.columns)):
        names.setdefault(index, "class" if index == label_index else f"column {index + 1}")
    columns = list(primary.columns)
    for index, name in zip(names, deduplicate_names(names.values()), strict=True):
        changes: dict[str, object] = {"name": name}
        if index == label_index:
            changes |= {"value_names": {}, "role": "feature"}
        elif index in primary.targets and len(primary.targets) > 1 and label_index is not None:
            changes["role"] = "other"
        columns[index] = columns[index].model_copy(update=changes)
    return columns


def _align_columns(
    description: FileDescription, primary: FileDescription, label_index: int | None, indices: tuple[int, ...]
) -> FieldSelection:
    """Translate `label_index` and `indices` from the column order of `primary` to that of `description`."""
    names, primary_names = list(map(str.casefold, description.names)), list(map(str.casefold, primary.names))
    if len(names) != len(primary_names) or description.has_items != primary.has_items:
        raise InputError(
            f"{description.file.name} has {len(names)} columns and {primary.file.name} has {len(primary_names)}, "
            "so they are not one data set."
        )
    # Every task receives the description, and needs only the last column of the sample.
    compact = replace(description, sample=tuple(fields[-1:] for fields in description.sample), aliases=())
    if names == primary_names or not (description.has_header and primary.has_header):
        return FieldSelection(compact, label_index, indices)
    if sorted(names) != sorted(primary_names) or len(set(names)) < len(names):
        difference = format_names(sorted(set(names) ^ set(primary_names))) or "duplicate names in another order"
        raise InputError(f"{description.file.name} and {primary.file.name} have different columns: {difference}.")
    index_by_name = {name: index for index, name in enumerate(names)}
    label_index = None if label_index is None else index_by_name[primary_names[label_index]]
    return FieldSelection(compact, label_index, tuple(index_by_name[primary_names[index]] for index in indices))
