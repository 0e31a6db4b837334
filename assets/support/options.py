"""The arguments of `@dg.asset` that Sievework's assets share."""

import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

import dagster as dg

from resources.io_manager import IO_MANAGER_KEY
from resources.storage.versioning import AssetGraph, AssetNode, hash_json
from sievework.report.summary import get_software_versions
from sievework.stages import ASSET_STAGES, STUDY_STAGES, get_declaring_module, get_section, get_step, list_inputs
from sievework.utils.source_hash import PROJECT_ROOT, hash_import_closure

# Partitioned checks and data versions are not yet stable features, which is why Dagster is pinned.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)

DATASETS = dg.DynamicPartitionsDefinition(name="datasets")


def build_options(asset: str, *kinds: str) -> dict[str, Any]:
    step = get_step(asset)
    is_study = asset in STUDY_STAGES
    stage = (ASSET_STAGES | STUDY_STAGES)[asset]
    return {
        "deps": list_inputs(asset),
        "group_name": "studies" if is_study else get_section(stage),
        "partitions_def": None if is_study else DATASETS,
        "io_manager_key": IO_MANAGER_KEY,
        "code_version": compute_code_version(stage),
        "kinds": {"spark", "parquet", *kinds},
        "metadata": {"settings": list(step.settings)},
        "check_specs": [
            dg.AssetCheckSpec(
                spec.name,
                asset=asset,
                description=spec.description,
                blocking=spec.severity == "blocking",
                partitions_def=DATASETS,
            )
            for spec in step.checks
        ],
    }


@cache
def compute_code_version(stage: str) -> str:
    """A hash of the stage's declarations and templates, the source that they import and the libraries' versions."""
    templates = sorted((PROJECT_ROOT / "sievework" / stage / "templates").rglob("*.*"))
    contents = [file.read_text("utf-8") for file in templates]
    modules = [get_declaring_module(stage), *(["resources.sources"] if stage == "clean" else [])]
    return hash_json(list(map(hash_import_closure, modules)), contents, get_software_versions())[:12]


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
