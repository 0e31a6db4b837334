"""The command line. Each command imports what it needs, so that `--help` loads neither Dagster nor Spark."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

from pipelines.cli import console
from pipelines.deployment import Deployment
from sievework import __version__
from sievework.errors import InputError, ServiceError
from sievework.stages import STAGES, parse_stages

Command = Callable[..., None]
_READ_ONLY_COMMANDS = ("list_", "export", "apply", "evaluate", "compile_")  # they work on a read-only home


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="sievework")
def main() -> None:
    """Analyse a labelled data set: significant patterns, class overlap, tree criteria and a network."""


def register_command(function: Command) -> click.Command:
    """A command that takes the deployment first, and reports expected errors without a traceback."""

    @main.command(function.__name__.rstrip("_"))
    @click.option("--home", type=click.Path(path_type=Path), help="[default: $SIEVEWORK_HOME, or ~/sievework-home]")
    @click.option("--verbose", is_flag=True, help="Print the stack trace of a failed step.")
    @functools.wraps(function)
    def wrapped(home: Path | None, verbose: bool, **options: Any) -> None:
        try:
            with console.show_progress(verbose):
                deployment = Deployment.from_environment(home)
                function(deployment if function.__name__ in _READ_ONLY_COMMANDS else deployment.prepare(), **options)
        except (InputError, ServiceError, OSError) as error:
            console.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)

    return wrapped


def add_source_options(function: Command) -> Command:
    for option in (
        click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A setting. May be repeated."),
        click.option("--format", type=click.Choice(["table", "baskets", "long"]), help="If it could be several."),
        click.option("--label", metavar="COLUMN", help="A name, a position, last, item:ITEM, file:PATH or none."),
        click.option("--name", help="The data set's name. [default: the file's]"),
        click.argument("sources", metavar="SOURCE...", nargs=-1, required=True),
    ):
        function = option(function)
    return function


only_option = click.option("--only", metavar="STAGE,...", help=f"These and what they need: {', '.join(STAGES)}.")
reading_option = click.option(
    "--set", "assignments", multiple=True, metavar="reading.KEY=VALUE", help="Where FILE differs in format."
)


@register_command
@add_source_options
@only_option
def run(deployment: Deployment, only: str | None, **request: Any) -> None:
    """Analyse a data set, skipping what is up to date.

    SOURCE is a path, a URI that Spark reads, uci:ID, or the name of a registered data set. Several files are read
    as one data set.
    """
    from pipelines.cli.preload import pause_garbage_collection, start_spark_for_new_files
    from resources.catalog.registry import DatasetRequest

    stages = parse_stages(only)
    start_spark_for_new_files(deployment, DatasetRequest(**request))
    with pause_garbage_collection():
        from pipelines.cli import commands

    commands.run_command(deployment, DatasetRequest(**request), stages)


@register_command
@add_source_options
def add(deployment: Deployment, sources: tuple[str, ...], **request: Any) -> None:
    """Register each SOURCE as a data set, without running it."""
    from pipelines.cli import commands
    from resources.catalog.registry import DatasetRequest

    if request["name"] and len(sources) > 1:
        raise InputError("--name names one data set: add the sources one at a time.")
    commands.add_datasets(deployment, [DatasetRequest([source], **request) for source in sources])


@register_command
@click.argument("names", nargs=-1)
@only_option
@click.option("--jobs", type=click.IntRange(1, 64), default=1, show_default=True, help="Data sets to run at once.")
def backfill(deployment: Deployment, names: tuple[str, ...], only: str | None, jobs: int) -> None:
    """Bring the named data sets, or all, up to date. One failure stops no other."""
    from pipelines.cli.backfill import run_backfill

    sys.exit(run_backfill(deployment, names, parse_stages(only), jobs))


@register_command
def compare(deployment: Deployment) -> None:
    """Run the complexity and tree studies across all data sets that have results."""
    from pipelines.cli import commands

    commands.compare_results(deployment)


@register_command
def list_(deployment: Deployment) -> None:
    """Show the registered data sets and the state of their results."""
    from pipelines.cli import commands

    commands.list_datasets(deployment)


@register_command
@click.argument("names", nargs=-1, required=True)
def remove(deployment: Deployment, names: tuple[str, ...]) -> None:
    """Delete data sets: their settings and results. The source files stay."""
    from pipelines.cli import commands

    commands.remove_datasets(deployment, names)


@register_command
@click.argument("name")
@click.option("--format", type=click.Choice(["csv", "json", "sql"]), default="csv", show_default=True)
@click.option("--dialect", help="Of SQL: duckdb, postgres, spark, bigquery or snowflake. [default: duckdb]")
@click.option("--output", type=click.Path(path_type=Path), help="A new directory. [default: ./NAME-FORMAT]")
def export(
    deployment: Deployment, name: str, format: Literal["csv", "json", "sql"], dialect: str | None, output: Path | None
) -> None:
    """Write a data set's result tables as CSV or JSON files, or its leading findings as SQL."""
    from pipelines.cli.published import validate_undamaged
    from sievework.report.export import export_results, export_sql
    from sievework.report.results import find_results

    if dialect and format != "sql":
        raise click.UsageError("--dialect needs --format sql.")
    directory = find_results(name, deployment.home.root)
    target = output or Path(f"{name}-{format}")
    validate_undamaged(deployment, name, "findings.json" if format == "sql" else "*.parquet")
    if format == "sql":
        files, warnings = export_sql(directory, dialect or "duckdb", target)
        for warning in warnings:
            console.echo(f"Warning: {warning}", err=True)
    else:
        files = export_results(directory, format, target)
    for file in files:
        console.echo(str(file))


@register_command
@click.argument("name")
@click.argument("file")
@click.option(
    "--output", type=click.Path(path_type=Path), help="A .csv or .parquet file. [default: ./FILE-findings.csv]"
)
@click.option("--force", is_flag=True, help="Replace the output if it exists.")
@reading_option
def apply(deployment: Deployment, **request: Any) -> None:
    """Write the rows of FILE with a true or false column for each leading finding of the data set NAME.

    FILE is read with the data set's reading settings. It need not have the label.
    """
    from pipelines.cli.apply import apply_findings

    apply_findings(deployment, **request)


@register_command
@click.argument("name")
@click.argument("file")
@click.option("--label", metavar="COLUMN", help="As for run. [default: the data set's label]")
@reading_option
def evaluate(deployment: Deployment, **request: Any) -> None:
    """Test whether each leading finding of the data set NAME holds on the labelled rows of FILE.

    FILE is read with the data set's reading settings. It should hold only rows that were not analysed.
    """
    from pipelines.cli.evaluate import evaluate_file

    evaluate_file(deployment, **request)


@register_command
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(deployment: Deployment, port: int) -> None:
    """Serve the Dagster UI and the reports on 127.0.0.1, with the daemon for sensors, schedules and backfills."""
    from pipelines.ui.server import serve_ui

    serve_ui(deployment, port, console.echo)


@register_command
def demo(deployment: Deployment) -> None:
    """Analyse three UCI data sets that scikit-learn ships. Needs no network."""
    from pipelines.cli.demo import run_demo

    run_demo(deployment)


@register_command
def compile_(deployment: Deployment) -> None:
    """Compile the kernels ahead of the first run, as when building an image."""
    from pipelines.cli.compile import compile_kernels

    compile_kernels()
