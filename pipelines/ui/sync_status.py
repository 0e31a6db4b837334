"""The UI's "Unsynced" labels, from the same status as `sievework list`.

Dagster compares only what runs have recorded. It cannot see an edit of a source or of the settings, and it shows no
status for a partitioned asset as a whole.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import dagster as dg
from dagster._core.definitions.data_version import (
    CachingStaleStatusResolver,
    StaleCause,
    StaleCauseCategory,
    StaleStatus,
)
from dagster._core.definitions.events import AssetKeyPartitionKey
from dagster._core.workspace.context import WorkspaceProcessContext, WorkspaceRequestContext

from pipelines.status import get_quick_statuses
from resources.io_manager import VersionedIOManager
from sievework.stages import ASSET_STAGES

_TIMEOUT_SECONDS = 10
_CACHE_SECONDS = 1  # the UI asks for a page's assets in several requests

type StaleReasons = Mapping[str, Mapping[str | None, str]]  # asset → partition → reason


class StatusWorkspace(WorkspaceProcessContext):
    def __init__(self, io_manager: VersionedIOManager, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._get_reasons = lru_cache(1)(lambda _: collect_stale_reasons(io_manager))

    def create_request_context(self, source: object | None = None) -> WorkspaceRequestContext:
        context, period = super().create_request_context(source), time.monotonic() // _CACHE_SECONDS
        context.stale_status_loader = _StaleStatusResolver(context, lambda: self._get_reasons(period))
        return context


class _StaleStatusResolver(CachingStaleStatusResolver):
    def __init__(self, context: WorkspaceRequestContext, get_reasons: Callable[[], StaleReasons]) -> None:
        super().__init__(context.instance, lambda: context.asset_graph, context)
        self._get_reasons = lru_cache(get_reasons)

    def get_status(self, key: dg.AssetKey, partition_key: str | None = None) -> StaleStatus:
        if super().get_status(key, partition_key) == StaleStatus.MISSING:
            return StaleStatus.MISSING
        return StaleStatus.STALE if self.get_stale_root_causes(key, partition_key) else StaleStatus.FRESH

    def get_stale_root_causes(self, key: dg.AssetKey, partition_key: str | None = None) -> Sequence[StaleCause]:
        """Without `partition_key`, the causes of every partition that has been materialized."""
        reasons = self._get_reasons().get(key.path[-1], {})
        materialized = {None, *self._instance.get_materialized_partitions(key)} if reasons else set()
        return [
            StaleCause(AssetKeyPartitionKey(key, partition), StaleCauseCategory.DATA, reason)
            for partition, reason in reasons.items()
            if partition in materialized and partition_key in (None, partition)
        ]


def collect_stale_reasons(io_manager: VersionedIOManager) -> StaleReasons:
    reasons: dict[str, dict[str | None, str]] = {}
    statuses = get_quick_statuses(io_manager, io_manager.catalog.datasets.list_names(), _TIMEOUT_SECONDS)
    for name, status in statuses.items():
        if status.outdated_assets is None:
            assets, reason = [*ASSET_STAGES, "published_results"], f"of {name}: {status.description}"
        else:
            assets = [asset for asset in status.outdated_assets if asset in ASSET_STAGES or not status.is_published]
            reason = f"of {name} is outdated: its source, settings, code or stored files have changed"
        for asset in assets:
            reasons.setdefault(asset, {})[name] = reason
    outdated_studies = io_manager.list_outdated_studies()
    for asset in (*outdated_studies, "index_page") if outdated_studies else ():
        reasons[asset] = {None: "is outdated: the results of the data sets have changed"}
    return reasons
