"""The arguments of `@dg.asset` that Sievework's assets share."""

import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

import dagster as dg

from resources.io_manager import IO_MANAGER_KEY
from resources.storage.versioning import AssetGraph, AssetNode, hash_json
from sievework.report.summary import get_software_versions
from sievework.stages import ASSET_STAGES, STUDY_STAGES, get_section, list_inputs
from sievework.step import Step
from sievework.utils.source_hash import PROJECT_ROOT, hash_import_closure

# Partitioned checks and data versions are not yet stable features, which is why Dagster is pinned.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)

DATASETS = dg.DynamicPartitionsDefinition(name="datasets")


def build_options(step: Step, *kinds: str) -> dict[str, Any]:
    is_study = step.name in STUDY_STAGES
    stage = (ASSET_STAGES | STUDY_STAGES)[step.name]
    return {
        "deps": list_inputs(step.name),
        "group_name": "studies" if is_study else get_section(stage),
        "partitions_def": None if is_study else DATASETS,
        "io_manager_key": IO_MANAGER_KEY,
        "code_version": compute_code_version(stage),
        "kinds": {"spark", "parquet", *kinds},
        "metadata": {"settings": list(step.settings)},
        "check_specs": [
            dg.AssetCheckSpec(
                spec.name,
                asset=step.name,
                description=spec.description,
                blocking=spec.severity == "blocking",
                partitions_def=DATASETS,
            )
            for spec in step.checks
        ],
    }


@cache
def compute_code_version(stage: str) -> str:
    """A hash of assets/STAGE.py, the source that it imports and the libraries' versions."""
    templates = sorted((PROJECT_ROOT / "sievework" / stage / "templates").rglob("*.*"))
    contents = [file.read_text("utf-8") for file in templates]
    return hash_json(hash_import_closure(f"assets.{stage}"), contents, get_software_versions())[:12]


def build_asset_graph(assets: Iterable[dg.AssetsDefinition]) -> AssetGraph:
    specs = sorted((spec for asset in assets for spec in asset.specs if spec.code_version), key=lambda spec: spec.key)
    return {
        spec.key.path[-1]: AssetNode(
            tuple(sorted(dependency.asset_key.path[-1] for dependency in spec.deps)),
            tuple(spec.metadata["settings"]),
            str(spec.code_version),
        )
        for spec in specs
    }
