"""A results directory as CSV for spreadsheets, as strict JSON or as SQL. Tables pass through a batch at a time."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal

from sievework.errors import InputError
from sievework.report.published_table import PublishedTable
from sievework.report.results import load_results
from sievework.report.snapshot import encode_summary, read_summary, take_snapshot
from sievework.utils.output_file import create_output_file
from sievework.utils.table_writers import write_csv, write_json

type FileWriter = Callable[[BinaryIO], object]


def export_results(results_directory: Path, format: Literal["csv", "json"], target: Path) -> list[Path]:
    """Write summary.json and a file for each table of `results_directory` into `target`, and return their paths."""
    snapshot = take_snapshot(results_directory)

    def write_table(table: PublishedTable, file: BinaryIO) -> None:
        {"csv": write_csv, "json": write_json}[format](table.read_schema(), table.iterate_batches(), file)

    writers = {f"{key}.{format}": partial(write_table, table) for key, table in snapshot.tables.items()}
    return _write_files(results_directory, snapshot.summary, writers, target)


def export_sql(results_directory: Path, dialect: str, target: Path) -> tuple[list[Path], list[str]]:
    """Write summary.json and findings.sql. Returns their paths, and warnings on what SQL cannot repeat."""
    from sievework.findings.sql.dialects import get_dialect
    from sievework.findings.sql.predicates import SqlTranslator

    results = load_results(path=results_directory)
    translator = SqlTranslator(results.load_matcher(), get_dialect(dialect))
    query = translator.render_query(results_directory.name).encode()
    paths = _write_files(results_directory, results.summary, {"findings.sql": lambda file: file.write(query)}, target)
    return paths, translator.list_warnings()


def _write_files(
    results_directory: Path, summary: Mapping[str, Any], writers: Mapping[str, FileWriter], target: Path
) -> list[Path]:
    if target.resolve().is_relative_to(results_directory.resolve().parent):
        raise InputError(f"{target} is among the results, which runs replace. Export to another directory.")
    # The summary is first, so that an interrupted export can be repeated.
    writers = {"summary.json": lambda file: file.write(encode_summary(summary)), **writers}
    existing_paths = [target / name for name in writers if (target / name).exists()]
    if existing_paths and not _is_earlier_export(target, summary):
        raise InputError(
            f"{existing_paths[0]} exists, and is not from an export of this data set. Export to another directory."
        )
    try:
        for name, write_file in writers.items():
            with create_output_file(target / name) as file:
                write_file(file)
    except (PermissionError, NotADirectoryError, FileExistsError, IsADirectoryError) as error:
        raise InputError(f"Cannot export to {target}: {error.strerror}.") from None
    return [target / name for name in writers]


def _is_earlier_export(target: Path, summary: Mapping[str, Any]) -> bool:
    try:
        return read_summary(target)["provenance"].get("name") == summary["provenance"].get("name")
    except InputError, KeyError:
        return False
