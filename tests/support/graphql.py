"""The GraphQL API of `sievework ui` in the test process, with the requests that the UI sends. Runs are synchronous."""

from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.test_utils import InProcessTestWorkspaceLoadTarget
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster_graphql.test.utils import execute_dagster_graphql

from pipelines.definitions import create_io_manager
from pipelines.ui.sync_status import StatusWorkspace

_REPOSITORY = {"repositoryLocationName": "sievework", "repositoryName": "__repository__"}
_OVERRIDES = {
    "run_launcher": {
        "module": "dagster._core.launcher.sync_in_memory_run_launcher",
        "class": "SyncInMemoryRunLauncher",
    },
    "run_coordinator": {"module": "dagster._core.run_coordinator", "class": "DefaultRunCoordinator"},
    "concurrency": {},
    "run_monitoring": {"enabled": False},
}
_CODE_LOCATION = """
from pathlib import Path
from pipelines.definitions import build_definitions
from pipelines.deployment import Deployment
definitions = build_definitions(Deployment.from_environment(Path({home!r})))
"""


@dataclass
class GraphqlClient:
    workspace: StatusWorkspace

    @property
    def instance(self):
        return self.workspace.instance

    def query(self, text, **variables):
        result = execute_dagster_graphql(self.workspace.create_request_context(), text, variables)
        return next(iter(result.data.values()))

    def launch_run(self, job, config=None, tags=(), **selection):
        parameters = {
            "selector": _REPOSITORY | {"jobName": job} | selection,
            "runConfigData": config or {},
            "executionMetadata": {"tags": list(tags)},
        }
        result = self.query(
            """mutation($parameters: ExecutionParams!) { launchRun(executionParams: $parameters) {
                ... on LaunchRunSuccess { run { id } }
                ... on RunConfigValidationInvalid { errors { message } }
                ... on Error { message } } }""",
            parameters=parameters,
        )
        assert "run" in result, result
        return self.instance.get_run_by_id(result["run"]["id"])

    def launch_op(self, job, op, **config):
        return self.launch_run(job, {"ops": {op: {"config": config}}})

    def materialize(self, name, *assets):
        tags = [{"key": "dagster/partition", "value": name}]
        return self.launch_run("__ASSET_JOB", None, tags, assetSelection=[{"path": [key]} for key in assets])

    def launch_schedule_preview(self):
        """Automation → nightly → Preview tick result → Launch all."""
        result = self.query(
            """mutation($selector: ScheduleSelector!) { scheduleDryRun(selectorData: $selector, timestamp: 1800000000) {
                ... on DryRunInstigationTick { evaluationResult { error { message } runRequests {
                    tags { key value } assetSelection { path } assetChecks { name assetKey { path } } } } } } }""",
            selector=_REPOSITORY | {"scheduleName": "nightly"},
        )["evaluationResult"]
        assert not result["error"], result
        return [
            self.launch_run(
                "analyse_dataset",
                tags=request["tags"],
                assetSelection=request["assetSelection"] or [],
                assetCheckSelection=request["assetChecks"] or [],
            )
            for request in result["runRequests"]
        ]

    def list_unsynced_assets(self, partition=None):
        """With `partition`, as on an asset's page. Without, as in the lineage graph."""
        nodes = self.query(
            """query($job: PipelineSelector, $partition: String) { assetNodes(pipeline: $job) { assetKey { path }
                staleStatus(partition: $partition) staleCauses(partition: $partition) { reason } } }""",
            job=partition and _REPOSITORY | {"pipelineName": "analyse_dataset"},
            partition=partition,
        )
        assert all(bool(node["staleCauses"]) for node in nodes if node["staleStatus"] == "STALE")
        return {node["assetKey"]["path"][-1] for node in nodes if node["staleStatus"] == "STALE"}

    def list_errors(self, run):
        """The message and the stack trace of each line that the run's page shows as an error."""
        events = self.query(
            """query($id: ID!) { logsForRun(runId: $id) { ... on EventConnection { events {
                ... on MessageEvent { level message }
                ... on ExecutionStepFailureEvent { error { message stack } }
                ... on RunFailureEvent { error { message stack } } } } } }""",
            id=run.run_id,
        )["events"]
        return [event.get("error") or event | {"stack": []} for event in events if event["level"] == "ERROR"]


@contextmanager
def open_graphql_client(deployment):
    home = deployment.home.root
    (file := home.parent / f"code_location_{abs(hash(home))}.py").write_text(_CODE_LOCATION.format(home=str(home)))
    target = InProcessTestWorkspaceLoadTarget(
        InProcessCodeLocationOrigin(
            LoadableTargetOrigin(python_file=str(file), attribute="definitions"), location_name="sievework"
        )
    )
    with (
        dg.DagsterInstance.local_temp(str(deployment.get_instance_directory()), _OVERRIDES) as instance,
        StatusWorkspace(create_io_manager(deployment), instance, target) as workspace,
    ):
        yield GraphqlClient(workspace)
