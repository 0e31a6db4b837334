"""Running a declared step as an asset, unless its output is stored. Dagster runs every selected step, however fresh."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import dagster as dg

from resources.failures import explain_failures
from resources.io_manager import IO_MANAGER_KEY
from resources.storage.metadata import escape_markdown, to_metadata
from resources.storage.versioning import DatasetOutputs, VersionedOutputs
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.stages import STUDIES, get_step
from sievework.step import Step
from sievework.step_record import StepRecord, run_step
from sievework.step_result import CheckResult, StepResult

AssetEvents = Iterator[dg.Output | dg.AssetCheckResult]


def materialize(
    context: dg.AssetExecutionContext, build_arguments: Callable[[Any], Mapping[str, Any]] = lambda _: {}
) -> AssetEvents:
    """Run the asset's step if no output has its expected data version, and otherwise replay the stored one.

    `build_arguments` takes the stored outputs and returns the step's arguments other than its inputs and executor.
    """
    step = get_step(context.asset_key.path[-1])
    dataset = context.partition_key if context.has_partition_key else None
    with explain_failures(dataset):
        outputs = getattr(context.resources, IO_MANAGER_KEY).open_outputs(dataset or STUDIES)
        outputs.require_inputs(step.name)
        output = outputs.find(step.name) or _run_step(step, outputs, build_arguments(outputs))
    yield dg.Output(output, data_version=dg.DataVersion(outputs.versions[step.name]))
    yield from _report_checks(context, step, output[1] if isinstance(output, tuple) else output.record)


def _run_step(
    step: Step, outputs: VersionedOutputs, arguments: Mapping[str, Any]
) -> tuple[StepResult | None, StepRecord]:
    version = outputs.versions[step.name]
    outputs.store.delete_versions(step.name, keep={outputs.published_versions.get(step.name)} - {version})
    executor = Executor(outputs.store.start_spark, partial(outputs.store.write_table, step.name, version))
    settings = outputs.config.settings if isinstance(outputs, DatasetOutputs) else Settings()
    arguments = {"executor": executor, "cache": {}, **arguments}
    return run_step(step.name, partial(step.call, settings, arguments, outputs.load_result))


def _report_checks(context: dg.AssetExecutionContext, step: Step, record: StepRecord) -> Iterator[dg.AssetCheckResult]:
    for spec in step.checks:
        check = (
            CheckResult(True, f"Nothing to check. {record.skip_reason}")
            if record.skip_reason
            else record.checks[spec.name]
        )
        if spec.severity == "blocking" and not check.passed:
            context.log.error("%s failed its check %s. %s", step.name, spec.name, check.description)
        yield dg.AssetCheckResult(
            check_name=spec.name,
            passed=check.passed,
            description=escape_markdown(check.description),
            metadata=to_metadata(check.metadata),
            severity=dg.AssetCheckSeverity.WARN if spec.severity == "warn" else dg.AssetCheckSeverity.ERROR,
        )
