"""The IO manager: it writes each asset's output under its data version, and loads only the expected version."""

import logging
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import dagster as dg
from pydantic import Field, PrivateAttr

from resources.catalog.dataset_config import DatasetConfig
from resources.catalog.home_directory import validate_name
from resources.catalog.resource import CatalogResource, lock_dataset
from resources.failures import explain_failures
from resources.sources import SourceReader
from resources.spark import SparkResource
from resources.spark_session import is_small_source
from resources.storage.asset_store import AssetStore, StoredOutput
from resources.storage.metadata import build_output_metadata
from resources.storage.versioning import DatasetOutputs, VersionedOutputs, compute_versions, hash_json
from sievework.errors import InputError
from sievework.execution.progress import log_progress
from sievework.stages import STUDIES, STUDY_STAGES
from sievework.step_record import StepRecord
from sievework.step_result import StepResult
from sievework.utils.storage_path import StoragePath

log = logging.getLogger(__name__)

IO_MANAGER_KEY = "sievework_io"


class VersionedIOManager(dg.ConfigurableIOManager):
    """Stores tables as Parquet and results as pickles under `storage`, a directory or a URI."""

    storage: str
    unsaved_config: str | None = Field(
        default=None, description="YAML to use in place of the data set's file, for one run."
    )
    catalog: CatalogResource
    sources: SourceReader
    pyspark: SparkResource
    graph: dg.ResourceDependency[Any]  # an AssetGraph

    _locks: ExitStack = PrivateAttr(default_factory=ExitStack)
    _opened: dict[str, Any] = PrivateAttr(default_factory=dict)

    def handle_output(
        self, context: dg.OutputContext, obj: tuple[StepResult | None, StepRecord] | StoredOutput
    ) -> None:
        """A `StoredOutput` is already up to date, and is not written again."""
        name, asset = (
            context.asset_partition_key if context.has_asset_partitions else STUDIES,
            context.asset_key.path[-1],
        )
        if isinstance(obj, StoredOutput):
            context.add_output_metadata(build_output_metadata(name, obj.record, is_reused=True))
            log.info("%s: reused", asset)
            return
        outputs, (result, record), start_time = self.open_outputs(name), obj, time.perf_counter()
        version = outputs.versions[asset]
        with explain_failures(name), log_progress(asset):
            record = outputs.store.write_tables(asset, version, record)  # lazy tables are computed here
            record = replace(record, seconds=round(record.seconds + time.perf_counter() - start_time, 3))
            if asset == "raw_dataset":
                self._verify_source_unchanged(self.open_dataset(name))
            outputs.store.commit(asset, version, self.graph[asset].code_version, result, record)
        context.add_output_metadata(build_output_metadata(name, record, is_reused=False))
        status = f"skipped. {record.skip_reason}" if record.skip_reason else f"done in {record.seconds:.1f} s"
        log.info("%s: %s", asset, status)

    def load_input(self, context: dg.InputContext) -> StepResult:
        with explain_failures(name := context.asset_partition_key):
            return self.open_outputs(name).load_result(context.asset_key.path[-1])

    def open_outputs(self, name: str) -> VersionedOutputs:
        """Lock `name` until the run ends, and fix its expected versions, so that an edit cannot mix two versions."""
        if name not in self._opened:
            self._locks.enter_context(lock_dataset(self.catalog.home, name if name == STUDIES else validate_name(name)))
            if name == STUDIES:
                self._opened[name] = self.resolve_studies()
            elif self.unsaved_config:
                self._opened[name] = self.resolve_dataset(
                    DatasetConfig.parse(name, self.unsaved_config, self.catalog.home.root)
                )
            else:
                self._opened[name] = self.resolve_dataset(self.catalog.datasets.load(name))
        return self._opened[name]

    def open_dataset(self, name: str) -> DatasetOutputs:
        outputs = self.open_outputs(name)
        assert isinstance(outputs, DatasetOutputs)
        return outputs

    def resolve_dataset(self, config: DatasetConfig, *, quick: bool = False) -> DatasetOutputs:
        """The outputs that `config` expects. It takes no lock. `quick` is as in `SourceReader.fingerprint`."""
        fingerprint = self.sources.fingerprint(config.source, config.settings.reading, config.name, quick=quick)
        store = self.get_store(config.name, is_small_source(config.source))
        versions = compute_versions(self.graph, config, fingerprint)
        return DatasetOutputs(self.graph, store, self.catalog.home.results / config.name, versions, config, fingerprint)

    def resolve_studies(self) -> VersionedOutputs:
        versions = {}
        for study in STUDY_STAGES:
            input_versions = {name: stored.version for name, stored in self.list_study_inputs(study).items()}
            versions[study] = hash_json(study, self.graph[study].code_version, input_versions)
        return VersionedOutputs(self.graph, self.get_store(STUDIES), self.catalog.home.results / STUDIES, versions)

    def list_outdated_studies(self) -> dict[str, str]:
        """The expected version of each study whose published result differs or is damaged. No results need no study."""
        studies = self.resolve_studies()
        is_intact = studies.publication.is_intact()
        return {
            study: version
            for study, version in studies.versions.items()
            if not (is_intact and studies.published_versions.get(study) == version)
            and (studies.results_directory.exists() or self.list_study_inputs(study))
        }

    def list_study_inputs(self, study: str) -> dict[str, StoredOutput]:
        """Each data set's published output of the asset that `study` reads."""
        (asset,), results = self.graph[study].inputs, self.catalog.home.results
        published = {
            name: VersionedOutputs(self.graph, self.get_store(name), results / name, {}).find_published(asset)
            for name in self.catalog.datasets.list_names()
            if (results / name).is_dir()
        }
        return {name: stored for name, stored in published.items() if stored and not stored.record.skip_reason}

    def get_store(self, name: str, is_small: bool = False) -> AssetStore:
        root = StoragePath.parse(self.storage) / (name if name == STUDIES else validate_name(name))
        return AssetStore(root, partial(self.pyspark.start_session, small=is_small))

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._opened.clear()
        self._locks.close()

    def _verify_source_unchanged(self, outputs: DatasetOutputs) -> None:
        config = outputs.config
        if self.sources.fingerprint(config.source, config.settings.reading, config.name) != outputs.fingerprint:
            raise InputError(
                f"The source of {config.name} changed while it was being read. Run again once it is complete."
            )
