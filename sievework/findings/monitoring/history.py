"""What monitoring retains of the version of a data set whose findings were last published."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from sievework.base_model import Model
from sievework.errors import InputError
from sievework.findings.evaluation.plan import EvaluationPlan
from sievework.utils.storage_path import StoragePath

FORMAT = 1
_METADATA_KEY = b"sievework"


class Comparison(Model):
    """The outcome of one change of the source."""

    data_version: str  # of the asset that made it; a later version only retains it
    headline: str
    rows: tuple[dict[str, Any], ...] = ()  # of `finding_changes`
    new_row_count: int = 0
    is_numeric: bool = False
    warnings: tuple[str, ...] = ()


class SourceVersion(Model):
    format: int = FORMAT
    fingerprint: str
    label: str  # as `MonitoredRun.identify_label` gives it
    column_names: tuple[str, ...]  # those in the hash `fields`
    plan: EvaluationPlan
    comparison: Comparison | None  # the latest


@dataclass(frozen=True)
class History:
    """One Parquet file: hashes of the rows, with the version as JSON in its metadata."""

    version: SourceVersion
    hashes: pa.Table

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                values = json.loads(file.schema_arrow.metadata[_METADATA_KEY])
                if values["format"] == FORMAT:
                    return cls(SourceVersion.model_validate(values), file.read())
        except FileNotFoundError:
            return None
        except OSError, ValueError, KeyError, TypeError:
            pass
        raise InputError(f"history/{path.name} is damaged or does not have format {FORMAT}.")

    def write(self, path: Path) -> None:
        table = self.hashes.replace_schema_metadata({_METADATA_KEY: self.version.model_dump_json()})
        with StoragePath.parse(path).replace() as stream:
            pq.write_table(table, stream, use_dictionary=["label"], write_page_checksum=True)
