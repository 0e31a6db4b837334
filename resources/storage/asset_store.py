"""One data set's stored asset outputs, each in the directory ASSET/VERSION.

tables/ID/       Parquet parts
result.pickle    the typed result, for downstream assets
record.pickle    its presentation and check results
manifest.json    the file manifest of all above. It is written last, so writing it is the commit
"""

import io
import json
import pickle
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from resources.storage.file_manifest import are_files_intact, build_file_manifest
from sievework.execution.arrow_partitions import ArrowPartitions
from sievework.execution.executor import Rows, write_parquet
from sievework.execution.parquet_table import ParquetTable
from sievework.step_record import StepRecord
from sievework.step_result import StepResult
from sievework.utils.storage_path import StoragePath

FORMAT = 2


@dataclass(frozen=True)
class StoredOutput:
    store: AssetStore
    directory: StoragePath
    version: str
    code_version: str

    @cached_property
    def record(self) -> StepRecord:
        return self._unpickle("record.pickle")

    def load_result(self) -> Any:
        return self._unpickle("result.pickle")

    def _unpickle(self, name: str) -> Any:
        unpickler: Any = pickle.Unpickler(io.BytesIO((self.directory / name).read_bytes() or b""))
        unpickler.persistent_load = lambda path: ParquetTable(self.store.root / path, self.store.start_spark)
        return unpickler.load()


@dataclass(frozen=True)
class AssetStore:
    root: StoragePath
    start_spark: Callable[[], SparkSession]

    def find(self, asset: str, version: str) -> StoredOutput | None:
        """None also for an output that is damaged or in another format: everything here can be computed again."""
        directory = self.root / asset / version
        try:
            manifest = json.loads((directory / "manifest.json").read_bytes() or "")
            if manifest["format"] == FORMAT and are_files_intact(self.root, manifest["files"]):
                return StoredOutput(self, directory, version, manifest["code_version"])
        except ValueError, LookupError, TypeError, AttributeError:
            pass
        return None

    def write_table(self, asset: str, version: str, rows: Rows) -> ParquetTable:
        if isinstance(rows, ParquetTable):
            return rows
        return write_parquet(rows, self.root / asset / version / "tables" / uuid.uuid4().hex[:16], self.start_spark)

    def write_tables(self, asset: str, version: str, record: StepRecord) -> StepRecord:
        """`record` with its presented tables stored."""
        tables = {key: self.write_table(asset, version, rows) for key, rows in record.presentation.tables.items()}
        return replace(record, presentation=replace(record.presentation, tables=tables))

    def commit(
        self, asset: str, version: str, code_version: str, result: StepResult | None, record: StepRecord
    ) -> None:
        paths: list[str] = []

        def store_rows(value: object) -> str | None:
            if not isinstance(value, ArrowPartitions | DataFrame):
                return None
            directory = self.write_table(asset, version, value).directory
            path = directory.path.removeprefix(f"{self.root.path}/")
            paths.extend(f"{path}/{name}" for name in directory.list_children() if name.startswith("part-"))
            return path

        for name, value in (("result.pickle", result), ("record.pickle", record)):
            pickler: Any = pickle.Pickler(content := io.BytesIO())
            pickler.persistent_id = store_rows
            pickler.dump(value)
            paths.append(f"{asset}/{version}/{name}")
            (self.root / paths[-1]).write_bytes(content.getvalue())
        manifest = {"format": FORMAT, "code_version": code_version, "files": build_file_manifest(self.root, set(paths))}
        (self.root / asset / version / "manifest.json").write_bytes(json.dumps(manifest).encode())

    def delete_versions(self, asset: str, keep: Collection[str | None]) -> None:
        for name in set((self.root / asset).list_children()).difference(keep):
            (self.root / asset / name).delete()
