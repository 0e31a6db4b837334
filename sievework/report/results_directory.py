"""Writing a results directory, for a run and for `Results.save`."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sievework.errors import InputError
from sievework.execution.executor import Batches, Rows, get_arrow_schema, is_local, map_partitions, to_spark_frame
from sievework.report.snapshot import encode_summary
from sievework.utils.atomic_directory import replace_directory
from sievework.utils.formatting import format_names

SAVED_FILE_LIST = ".saved.json"  # the files that `save_results` wrote, and so may replace

type FileWriter = Callable[[Path], object]


def write_results(
    directory: Path,
    summary: Mapping[str, Any],
    tables: Mapping[str, FileWriter],
    charts: Mapping[str, str],
    files: Mapping[str, bytes],
) -> list[str]:
    """Replace `directory` atomically, and return the relative paths of its files."""
    writers = _list_writers(summary, tables, charts, files)
    _write_files(directory, writers)
    return list(writers)


def save_results(
    directory: Path,
    summary: Mapping[str, Any],
    tables: Mapping[str, Callable[[], Rows]],
    charts: Mapping[str, str],
    files: Mapping[str, bytes],
) -> None:
    """As `write_results`, at a path that the user chose."""
    _validate_destination(directory)
    writers = _list_writers(summary, {key: partial(_write_rows, load) for key, load in tables.items()}, charts, files)
    file_list = json.dumps([*writers, SAVED_FILE_LIST]).encode()
    _write_files(directory, writers | {SAVED_FILE_LIST: partial(Path.write_bytes, data=file_list)})


def _list_writers(
    summary: Mapping[str, Any], tables: Mapping[str, FileWriter], charts: Mapping[str, str], files: Mapping[str, bytes]
) -> dict[str, FileWriter]:
    contents = {**files, **{f"{key}.svg": svg.encode() for key, svg in charts.items()}}
    contents["summary.json"] = encode_summary(summary)
    writers = {f"{key}.parquet": write for key, write in tables.items()}
    return writers | {path: partial(Path.write_bytes, data=content) for path, content in contents.items()}


def _write_files(directory: Path, writers: Mapping[str, FileWriter]) -> None:
    with replace_directory(directory) as staging_directory:
        for path, write in writers.items():
            (staging_directory / path).parent.mkdir(parents=True, exist_ok=True)
            write(staging_directory / path)


def _validate_destination(directory: Path) -> None:
    if not directory.exists():
        return
    if not directory.is_dir() or Path.cwd().is_relative_to(directory):
        reason = "holds the working directory" if directory.is_dir() else "is a file"
        raise InputError(f"{directory} {reason}. Save the results to a new directory.")
    saved = set()
    with suppress(FileNotFoundError, ValueError, TypeError):
        saved = set(json.loads((directory / SAVED_FILE_LIST).read_bytes()))
    files = (path for path in directory.rglob("*") if not path.is_dir(follow_symlinks=False))
    paths = (path.relative_to(directory).as_posix() for path in files)
    if others := list(islice((path for path in paths if path not in saved), 3)):
        raise InputError(
            f"{directory} holds files that `save` did not write, such as {format_names(others)}. "
            "Save the results to a new directory."
        )


def _write_rows(load_rows: Callable[[], Rows], path: Path) -> None:
    """Distributed rows pass through the driver one partition at a time."""
    if is_local(rows := load_rows()):
        pq.write_table(rows, path)
        return
    schema = get_arrow_schema(rows)

    def serialize_batches(batches: Batches) -> Batches:
        for batch in batches:
            yield pa.record_batch({"batch": [batch.cast(schema).serialize().to_pybytes()]})

    serialized = to_spark_frame(map_partitions(rows, serialize_batches, pa.schema({"batch": pa.binary()})))
    with pq.ParquetWriter(path, schema) as writer:
        for (content,) in serialized.toLocalIterator():
            writer.write_batch(pa.ipc.read_record_batch(pa.py_buffer(content), schema))
