"""`sievework evaluate`: whether a data set's leading findings hold on the labelled rows of another file."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from pipelines.cli import console
from pipelines.cli.published import list_status_warnings, override_reading_settings, validate_undamaged
from pipelines.definitions import create_io_manager
from pipelines.deployment import Deployment
from sievework.execution.executor import Executor
from sievework.findings.evaluation.evaluate import describe_statuses, evaluate_rows
from sievework.findings.evaluation.plan import PLAN_FILE
from sievework.findings.evaluation.sources import open_labeled_file, read_labeled_file
from sievework.report.results import load_results
from sievework.settings import Source
from sievework.utils.formatting import format_count, truncate_text


def evaluate_file(deployment: Deployment, name: str, file: str, label: str | None, assignments: Sequence[str]) -> None:
    results = load_results(name, deployment.home.root)
    validate_undamaged(deployment, name, PLAN_FILE)
    plan = results.load_evaluation_plan()
    provenance = results.summary["provenance"]
    settings = override_reading_settings(provenance, assignments, "evaluate")
    source = Source.parse(**provenance["source"] | {"locations": [file]})
    executor = Executor(create_io_manager(deployment).get_store(name).start_spark)
    with tempfile.TemporaryDirectory() as cache_directory:
        reader = open_labeled_file(source, label, settings, plan, Path(cache_directory))
        new_rows, rejected_count = read_labeled_file(reader, plan, executor)
        evaluation = evaluate_rows(new_rows, plan)
    for row in evaluation.rows:
        console.echo(f"{row['status']:<9}  {truncate_text(row['segment'], 200)}", bold=True)
        console.echo(f"{'':<9}  {row['evidence']}")
    warnings = [f"Skipped {format_count(rejected_count, 'malformed record')}."] if rejected_count else []
    for warning in [*warnings, *evaluation.warnings, *list_status_warnings(deployment, name)]:
        console.echo(warning, err=True)
    console.echo(describe_statuses(evaluation))
