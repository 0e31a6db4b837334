"""Parsing and normalizing a source's locations, without any I/O."""

import os
import re
from pathlib import Path

from sievework.errors import InputError
from sievework.settings import Source
from sievework.utils.uris import is_uri

_SIDE_FILE = re.compile(
    r"""
    ^[.~] | ^_(success|metadata|common_metadata|started_.*|committed_.*)$
    | ^(index|warning|readme.*|license|licence|citation)(\.txt)?$
    | [._-](names|labels|info|readme|description|documentation)\.txt$
    | \.(names|c45-names|labels|info|readme|documentation|docx?|md|pdf|html?|rtf|png|jpe?g|gif|py|r|ipynb)$
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_side_file(name: str) -> bool:
    """Whether `name` is documentation, labels or a temporary file rather than a data set."""
    return bool(_SIDE_FILE.search(Path(name).name))


def parse_uci_id(location: str) -> int | None:
    if not location.lower().startswith("uci:"):
        return None
    if not re.fullmatch(r"[0-9]{1,9}", location[4:]):
        raise InputError(f"{location} is not a UCI id. Give the number in the data set's URL, as in uci:53.")
    return int(location[4:])


def to_absolute_source(source: Source, base: Path = Path()) -> Source:
    """`source` with its relative paths resolved against `base`."""
    label = source.label
    if label is not None and label.startswith("file:"):
        label = f"file:{_to_absolute_location(label.removeprefix('file:'), base)}"
    locations = tuple(_to_absolute_location(location, base) for location in source.locations)
    return source.model_copy(update={"locations": locations, "label": label})


def _to_absolute_location(location: str, base: Path) -> str:
    if is_uri(location) or location.lower().startswith("uci:"):
        return location
    # Symlinks are not resolved: side files are siblings of the link, and its target may change.
    return os.path.abspath(base / os.path.expanduser(location))  # noqa: PTH100, PTH111
