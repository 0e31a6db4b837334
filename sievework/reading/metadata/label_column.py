"""Finding a column by name or position, and the label column that a source declares."""

from sievework.errors import InputError, MissingLabelError
from sievework.reading.options import CONVENTIONAL_LABEL_NAMES, ReadOptions
from sievework.reading.records import FileDescription
from sievework.utils.formatting import format_names, truncate_text
from sievework.utils.value_syntax import fold_width

_UNNAMED_HINT = "unnamed, so give a position or last, or --set reading.header=true if the first row names them"


def find_column(reference: str, description: FileDescription, purpose: str) -> int:
    """The index of the column that `reference` specifies by name, by one-based position, or as `last`."""
    names, file_name = description.names, description.file.name
    for normalize in (str, lambda name: " ".join(fold_width(name).split()).casefold()):
        for header in (names, *description.aliases):
            indices = [index for index, name in enumerate(header) if normalize(name) == normalize(reference)]
            if len(indices) > 1:
                positions = format_names([str(index + 1) for index in indices])
                raise InputError(f"Columns {positions} of {file_name} are all named {reference!r}. Give a position.")
            if indices:
                return indices[0]
    if reference == "last" and names:
        return len(names) - 1
    if reference.isascii() and reference.isdigit() and len(reference) < 9 and 1 <= int(reference) <= len(names):
        return int(reference) - 1
    listing = format_names([name for name in names if name]) or _UNNAMED_HINT
    raise InputError(
        f"{file_name} has no column {reference!r} to use as {purpose}. Its {len(names)} columns are: {listing}."
    )


def find_label_column(description: FileDescription, options: ReadOptions) -> int | None:
    """The column that `options.label` specifies or, without that option, the one that the source declares."""
    if options.label is not None:
        return None if options.label_column is None else find_column(options.label_column, description, "the label")
    names = description.names
    if len(description.targets) > 1:
        targets = [names[index] for index in description.targets]
        raise MissingLabelError(
            f"{description.file.name} has several targets: {format_names(targets)}. Choose one with --label NAME.",
            targets,
        )
    if description.targets:
        return description.targets[0]
    indices = [index for index, name in enumerate(names) if name.lower() in CONVENTIONAL_LABEL_NAMES]
    if "x" in map(str.lower, names) and len(names) > 2:  # then y is a coordinate
        indices = [index for index in indices if names[index].lower() != "y"]
    return indices[0] if description.has_header and len(indices) == 1 else None


def build_missing_label_error(description: FileDescription) -> MissingLabelError:
    """The error suggests the columns with few distinct values, from both ends inwards."""
    columns = [
        f"column {position}" + (f" ({truncate_text(name)})" if name else "")
        for position, name in enumerate(description.names, 1)
    ]
    candidates = {}
    for index in sorted(range(len(columns)), key=lambda index: min(index + 0.5, len(columns) - 1 - index)):
        values = sorted({fields[index] for fields in description.sample} - {""})
        if 2 <= len(values) <= 30:
            candidates[index] = f"{columns[index]} with {format_names(values, 3)}"
    return MissingLabelError(
        f"{description.file.name} does not say which column is the label. "
        f"Candidates: {'; '.join((list(candidates.values()) or columns)[:12])}. "
        "Choose with --label NAME, a position or last, or use --label none for unlabelled data. "
        "If the file holds baskets, specify --format baskets or --format long.",
        [description.names[index] or str(index + 1) for index in candidates or range(len(columns))],
    )
