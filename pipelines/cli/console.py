"""What the command line prints."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sievework.stages import STAGES

_PACKAGES = ("sievework", "resources", "assets", "pipelines")


def echo(text: str = "", *, err: bool = False, bold: bool = False) -> None:
    """Control characters in users' data must not reach the terminal as commands."""
    click.secho(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "�", text), err=err, bold=bold or None)


class _ProgressHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        echo(f"  {'Warning: ' * (record.levelno >= logging.WARNING)}{record.getMessage()}", err=True)


@contextmanager
def show_progress(verbose: bool = False) -> Iterator[None]:
    """Print our own log lines while the block runs."""
    handler, loggers = _ProgressHandler(), [logging.getLogger(package) for package in _PACKAGES]
    for logger in loggers:
        logger.setLevel(logging.DEBUG if verbose else logging.INFO)
        logger.addHandler(handler)
    # With no handler at the root, Python prints libraries' logs and warnings, such as stack traces on Ctrl-C.
    null_handler = logging.NullHandler()
    if not verbose:
        logging.getLogger().addHandler(null_handler)
        logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.getLogger().removeHandler(null_handler)
        for logger in loggers:
            logger.removeHandler(handler)


def show_messages(summary: Mapping[str, Any], directory: Path) -> None:
    from sievework.report.disagreements import explain_disagreements

    disagreements = explain_disagreements(summary)
    for stage, title in STAGES.items():
        skipped = [f"Skipped. {reason}"] if (reason := summary["skipped"].get(stage)) else []
        if lines := summary["findings"].get(stage, []) + disagreements.get(stage, []) + skipped:
            echo(f"\n{title}", bold=True)
            echo("\n".join(f"  {line}" for line in lines))
    if changes := summary.get("significance", {}).get("changes"):
        echo("\nChanges since the previous version", bold=True)
        echo("\n".join(f"  {line}" for line in changes["messages"]))
    if failed := [check for check in summary.get("checks", []) if not check["passed"]]:
        echo("\nChecks that did not pass", bold=True)
        echo("\n".join(f"  {check['check']} ({check['severity']}): {check['description']}" for check in failed))
    echo(f"\nResults: {directory}")
    if (report := directory / "report.html").exists():
        echo(f"Report:  {report}")


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for index, row in enumerate([header, *rows]):
        echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), bold=index == 0)
