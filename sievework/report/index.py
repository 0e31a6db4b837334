"""The page that compares all data sets and shows the studies across them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sievework.report.rendering import render_template
from sievework.report.snapshot import list_published_names, read_summary, take_snapshot
from sievework.report.table_views import get_tree_scores
from sievework.stages import STUDIES
from sievework.utils.formatting import format_count
from sievework.utils.storage_path import StoragePath

_STUDY_TABLES = ("criterion_study", "dataset_measures")  # each has a row for each data set


def write_index(results_directory: Path, list_failures: Callable[[], Mapping[str, str]] = dict) -> None:
    """Write index.html from what the directory holds, and from the error of each data set's last run if it failed."""
    previous_page = None
    # Rendering again after each write ensures that the last of several concurrent writers leaves no stale page.
    while (page := render_template("index.html", **_load_context(results_directory, list_failures()))) != previous_page:
        StoragePath.parse(results_directory / "index.html").write_bytes(page.encode())
        previous_page = page


def _load_context(results_directory: Path, failures: Mapping[str, str]) -> dict[str, Any]:
    datasets, unreadable, studies = [], [], None
    for name in list_published_names(results_directory):
        directory = results_directory / name
        try:
            if name == STUDIES:
                studies = _load_studies(directory)
            else:
                datasets.append(_load_dataset_row(directory) | {"last_run_error": failures.get(name)})
        except ValueError, OSError, KeyError:  # InputError and pyarrow's ArrowInvalid are ValueErrors
            if directory.exists():  # else it was removed meanwhile
                unreadable.append(name)
    return {"datasets": datasets, "unreadable": unreadable, "studies": studies, "failures": failures}


def _load_dataset_row(directory: Path) -> dict[str, Any]:
    """The figures of the report's first screen."""
    summary = read_summary(directory)
    dataset = summary["dataset"]
    trees = summary.get("trees", {})
    arcs = summary.get("network", {}).get("arcs")
    return {
        "name": directory.name,
        "has_report": (directory / "report.html").exists(),
        "rows": dataset["rows"],
        "features": len(dataset["features"]) if dataset["kind"] == "table" else dataset["items"],
        "label": _describe_label(dataset),
        "findings": summary.get("significance", {}).get("leading", {}).get("count"),
        "changes": summary.get("significance", {}).get("changes"),
        "rules": summary.get("rules", {}).get("productive"),
        "overlap": summary.get("complexity", {}).get("overlap"),
        **(get_tree_scores(trees) if trees else {}),
        "verdict": trees.get("verdict"),
        "arcs": None if arcs is None else len(arcs),
        "failed": sum(not check["passed"] for check in summary["checks"]),
    }


def _describe_label(dataset: dict[str, Any]) -> str | None:
    if dataset.get("target_type") == "number":
        return "numeric"
    return format_count(len(dataset["classes"]), "class", "classes") if dataset["classes"] else None


def _load_studies(directory: Path) -> dict[str, Any]:
    snapshot = take_snapshot(directory)
    tables = {key: snapshot.tables[key].read().to_pylist() for key in _STUDY_TABLES if key in snapshot.tables}
    return {"summary": snapshot.summary, "charts": snapshot.charts, "tables": tables}
