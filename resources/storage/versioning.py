"""The data version that each asset should have, and which stored outputs have it. Nothing here starts Spark."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

from resources.catalog.dataset_config import DatasetConfig
from resources.storage.asset_store import AssetStore, StoredOutput
from resources.storage.publication import Publication
from sievework.errors import NotApplicable, ServiceError
from sievework.report.snapshot import find_summary
from sievework.report.summary import build_summary, get_software_versions
from sievework.stages import ASSET_STAGES, STAGES, get_check_error_type, get_step, list_assets


class AssetNode(NamedTuple):
    """What an asset's data version depends on, as its Dagster spec declares it."""

    inputs: tuple[str, ...]
    settings: tuple[str, ...]  # sections or dotted keys
    code_version: str


type AssetGraph = Mapping[str, AssetNode]


def hash_json(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class VersionedOutputs:
    """The outputs stored under one name: a data set, or the studies."""

    graph: AssetGraph
    store: AssetStore
    results_directory: Path
    versions: Mapping[str, str]  # the expected version of each asset, each after its inputs

    def find(self, asset: str) -> StoredOutput | None:
        return self.store.find(asset, self.versions[asset])

    def require(self, asset: str) -> StoredOutput:
        """Dagster's blocking checks stop only their own run. This stops every later run too."""
        if (stored := self.find(asset)) is None:
            raise ServiceError(
                f"Input asset {asset!r} is missing or stale for {self.results_directory.name!r}: no output has the "
                f"expected data version {self.versions[asset]}. Materialize it and its upstream assets."
            )
        if failure := get_step(asset).describe_blocking_failure(stored.record.checks):
            raise get_check_error_type(asset)(failure)
        return stored

    def require_inputs(self, asset: str) -> dict[str, StoredOutput]:
        """A study's inputs are stored under other names, and are not among them."""
        return {name: self.require(name) for name in self.versions if name in self.graph[asset].inputs}

    def load_result(self, asset: str) -> Any:
        """A step that reads a skipped asset is skipped for the same reason."""
        stored = self.require(asset)
        if stored.record.skip_reason:
            raise NotApplicable(stored.record.skip_reason)
        return stored.load_result()

    def list_usable(self) -> dict[str, StoredOutput]:
        """The up-to-date outputs that passed their blocking checks, and whose inputs are usable too."""
        usable: dict[str, StoredOutput] = {}
        for asset in self.versions:
            has_inputs = all(name in usable for name in self.graph[asset].inputs if name in self.versions)
            if (
                has_inputs
                and (stored := self.find(asset))
                and not get_step(asset).describe_blocking_failure(stored.record.checks)
            ):
                usable[asset] = stored
        return usable

    @cached_property
    def published_versions(self) -> dict[str, str]:
        return (find_summary(self.results_directory) or {}).get("provenance", {}).get("data_versions", {})

    def find_published(self, asset: str) -> StoredOutput | None:
        """The output that the results were last published from, if the present code can unpickle it."""
        stored = self.store.find(asset, self.published_versions[asset]) if asset in self.published_versions else None
        return stored if stored and stored.code_version == self.graph[asset].code_version else None

    def load_published(self, asset: str) -> Any:
        stored = self.find_published(asset)
        return stored.load_result() if stored else None

    def build_summary(self, outputs: Mapping[str, StoredOutput]) -> dict[str, Any]:
        provenance = self.provenance | {"data_versions": {asset: stored.version for asset, stored in outputs.items()}}
        return build_summary({asset: stored.record for asset, stored in outputs.items()}, provenance)

    def is_published(self) -> bool:
        """Whether the results hold exactly the usable outputs, undamaged."""
        is_current = find_summary(self.results_directory) == self.build_summary(self.list_usable())
        return is_current and self.publication.is_intact()

    @property
    def publication(self) -> Publication:
        return Publication(self.results_directory, self.store.root)

    @property
    def provenance(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class DatasetOutputs(VersionedOutputs):
    config: DatasetConfig
    fingerprint: str  # of the source's content

    @property
    def provenance(self) -> dict[str, Any]:
        code_version = hash_json([node.code_version for node in self.graph.values()])
        return {
            "name": self.config.name,
            "source": self.config.source.model_dump(mode="json"),
            "fingerprint": self.fingerprint,
            "settings": self.config.settings.model_dump(mode="json"),
            "software": get_software_versions() | {"code": code_version},
        }

    def list_outdated(self, stages: Iterable[str] = ()) -> list[str]:
        """The assets that a run must materialize for the published results to hold `stages` (all, by default)."""
        usable = self.list_usable()
        outdated = [asset for asset in list_assets(stages or STAGES) if asset not in usable]
        return [*outdated, "published_results"] if outdated or not self.is_published() else []


def compute_versions(graph: AssetGraph, config: DatasetConfig, fingerprint: str) -> dict[str, str]:
    source, settings = config.source, config.settings.model_dump(mode="json")
    label = "file:" if (source.label or "").startswith("file:") else source.label  # its content is in the fingerprint
    versions: dict[str, str] = {}
    for asset in ASSET_STAGES:
        node = graph[asset]
        inputs = [versions[name] for name in node.inputs] or [fingerprint, repr((label, source.format))]
        if asset == "dataset_report":  # it also shows the name and the source's location
            inputs += [config.name, source.model_dump_json()]
        values = [reduce(getitem, key.split("."), settings) for key in node.settings]
        versions[asset] = hash_json(asset, node.code_version, inputs, values)
    return versions
