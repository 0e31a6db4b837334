"""A results directory as it was at one moment, whatever a run publishes there afterwards."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sievework.errors import InputError
from sievework.report.published_table import PublishedTable

FORMAT = 1


@dataclass(frozen=True)
class Snapshot:
    summary: dict[str, Any]
    tables: dict[str, PublishedTable]
    charts: dict[str, str]
    files: dict[str, bytes]  # the other files, by relative path


def take_snapshot(directory: Path) -> Snapshot:
    """A run swaps the whole directory, so an unchanged summary shows that all the files are of one set."""
    while True:
        summary = read_summary(directory)
        try:
            tables = {path.stem: PublishedTable(path) for path in sorted(directory.glob("*.parquet"))}
            charts = {path.stem: path.read_text("utf-8") for path in sorted(directory.glob("*.svg"))}
            paths = [path for path in directory.glob("[!.]*.*") if path.suffix not in (".parquet", ".svg")]
            paths += directory.glob("tree_model/**/*")
            files = {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths if path.is_file()}
        except FileNotFoundError:
            if read_summary(directory) == summary:
                raise
        else:
            if read_summary(directory) == summary:
                return Snapshot(summary, tables, charts, files)


def encode_summary(summary: Mapping[str, Any]) -> bytes:
    return f"{json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)}\n".encode()


def read_summary(directory: Path) -> dict[str, Any]:
    try:
        summary = json.loads((directory / "summary.json").read_bytes())
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{directory} holds no results. `sievework run` makes them.") from None
    except ValueError:
        raise InputError(f"{directory / 'summary.json'} is damaged. Run the data set again.") from None
    if (stored_format := summary.get("format") if isinstance(summary, dict) else None) != FORMAT:
        raise InputError(
            f"The results in {directory} have format {stored_format}, and this Sievework reads format {FORMAT}. "
            "Run the data set again."
        )
    return summary


def find_summary(directory: Path) -> dict[str, Any] | None:
    """None, too, for one that is damaged or of another format, which a run replaces."""
    try:
        return read_summary(directory)
    except InputError:
        return None


def list_published_names(results_directory: Path) -> list[str]:
    """The studies' directory among them. One that starts with a dot is still being written."""
    names = (path.parent.name for path in results_directory.glob("*/summary.json"))
    return sorted((name for name in names if not name.startswith(".")), key=str.casefold)
