"""Writing a results directory, and detecting that its files were damaged afterwards."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from resources.storage.file_manifest import are_files_intact, build_file_manifest
from sievework.execution.parquet_table import ParquetTable
from sievework.report.results_directory import write_results
from sievework.step_result import Presentation
from sievework.utils.storage_path import StoragePath

_MANIFEST_ERRORS = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Publication:
    directory: Path
    store_directory: StoragePath

    @property
    def manifest_file(self) -> StoragePath:
        """In the store, so that equal results have equal files."""
        return self.store_directory / "published.json"

    def list_damaged_files(self) -> list[str]:
        """The files that have changed since they were published. Empty without a manifest of these results."""
        root = StoragePath.parse(self.directory)
        with suppress(*_MANIFEST_ERRORS):
            files = json.loads(self.manifest_file.read_bytes() or "")["files"]
            damaged = [path for path, entry in files.items() if not are_files_intact(root, {path: entry})]
            if are_files_intact(root, {"summary.json": files["summary.json"]}):  # last, as a run may be publishing
                return damaged
        return []

    def is_intact(self) -> bool:
        return self._find_table_sources() is not None

    def write(self, presentations: Sequence[Presentation], summary: Mapping[str, Any]) -> None:
        """Replace the directory atomically. The caller holds the lock."""
        previous_sources = self._find_table_sources() or {}
        table_sources = {}
        writers = {}
        for key, table in (entry for presentation in presentations for entry in presentation.tables.items()):
            assert isinstance(table, ParquetTable)
            name = f"{key}.parquet"
            table_sources[name] = Path(table.directory.path).name  # unique to one write of the table
            is_unchanged = previous_sources.get(name) == table_sources[name]
            writers[key] = partial(_link_or_export, table, self.directory / name if is_unchanged else None)
        charts = {key: svg for presentation in presentations for key, svg in presentation.charts.items()}
        files = {path: content for presentation in presentations for path, content in presentation.files.items()}
        paths = write_results(self.directory, summary, writers, charts, files)
        manifest = build_file_manifest(StoragePath.parse(self.directory), paths)
        self.manifest_file.write_bytes(json.dumps({"tables": table_sources, "files": manifest}).encode())

    def _find_table_sources(self) -> dict[str, str] | None:
        """The stored table behind each published one, or None if any published file has changed."""
        with suppress(*_MANIFEST_ERRORS):
            manifest = json.loads(self.manifest_file.read_bytes() or "")
            if are_files_intact(StoragePath.parse(self.directory), manifest["files"]):
                return manifest["tables"]
        return None


def _link_or_export(table: ParquetTable, published_file: Path | None, target: Path) -> None:
    """An edit through a hard link also changes the stored file. Its manifest detects that, and it is computed again."""
    if source := published_file or table.find_local_file():
        with suppress(OSError):  # another file system, or one without hard links
            return target.hardlink_to(source)
    return table.export(target)
