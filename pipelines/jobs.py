"""The asset jobs: analyse one data set, and compare them all."""

from collections.abc import Sequence

import dagster as dg

import assets
from sievework.stages import ASSET_STAGES, STUDY_STAGES, get_step

ASSETS = [asset for asset in dg.load_assets_from_package_module(assets) if isinstance(asset, dg.AssetsDefinition)]
# Selected by key, because these definitions may be merged with another project's.
_DATASET_ASSET_NAMES = (*ASSET_STAGES, "published_results")
_DATASET_ASSETS = dg.AssetSelection.assets(*_DATASET_ASSET_NAMES)
_STUDIES = dg.AssetSelection.assets(*STUDY_STAGES, "index_page")

analyse_dataset = dg.define_asset_job("analyse_dataset", _DATASET_ASSETS, description="Every stage, for one data set.")
compare_datasets = dg.define_asset_job(
    "compare_datasets", _STUDIES, description="The studies across all data sets that have results, and their index."
)


def request_run(
    name: str, asset_names: Sequence[str] = _DATASET_ASSET_NAMES, run_key: str | None = None
) -> dg.RunRequest:
    """A run of `analyse_dataset`, or of some of its assets. The UI launches only the checks that a request names."""
    return dg.RunRequest(
        run_key,
        partition_key=name,
        asset_selection=[dg.AssetKey(asset) for asset in asset_names],
        asset_check_keys=[
            dg.AssetCheckKey(dg.AssetKey(asset), spec.name)
            for asset in asset_names
            if asset in ASSET_STAGES
            for spec in get_step(asset).checks
        ],
    )
