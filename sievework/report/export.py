"""A results directory as CSV for spreadsheets, or as strict JSON. Tables pass through a batch at a time."""

from pathlib import Path
from typing import Literal

from sievework.errors import InputError
from sievework.report.snapshot import Snapshot, encode_summary, read_summary, take_snapshot
from sievework.utils.output_file import create_output_file
from sievework.utils.table_writers import write_csv, write_json


def export_results(results_directory: Path, format: Literal["csv", "json"], target: Path) -> list[Path]:
    """Write summary.json and a file for each table of `results_directory` into `target`, and return their paths."""
    if target.resolve().is_relative_to(results_directory.resolve().parent):
        raise InputError(f"{target} is among the results, which runs replace. Export to another directory.")
    snapshot = take_snapshot(results_directory)
    summary = target / "summary.json"
    write_table = {"csv": write_csv, "json": write_json}[format]
    paths = {key: target / f"{key}.{format}" for key in snapshot.tables}
    existing_paths = [path for path in (summary, *paths.values()) if path.exists()]
    if existing_paths and not _is_earlier_export(target, snapshot):
        raise InputError(
            f"{existing_paths[0]} exists, and is not from an export of this data set. Export to another directory."
        )
    try:
        with create_output_file(summary) as file:  # first, so that an interrupted export can be repeated
            file.write(encode_summary(snapshot.summary))
        for key, table in snapshot.tables.items():
            with create_output_file(paths[key]) as file:
                write_table(table.read_schema(), table.iterate_batches(), file)
    except (PermissionError, NotADirectoryError, FileExistsError, IsADirectoryError) as error:
        raise InputError(f"Cannot export to {target}: {error.strerror}.") from None
    return [summary, *paths.values()]


def _is_earlier_export(target: Path, snapshot: Snapshot) -> bool:
    try:
        return read_summary(target)["provenance"].get("name") == snapshot.summary["provenance"].get("name")
    except InputError, KeyError:
        return False
