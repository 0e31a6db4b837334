"""The library call that runs every stage."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from sievework.analysis.background_compilation import compile_in_background
from sievework.execution import progress
from sievework.frames.labels import is_column_name
from sievework.frames.raw_rows import SourceFormat, build_source, get_executor, is_path, read_data
from sievework.report.declarations import dataset_report
from sievework.report.results import Results
from sievework.report.summary import build_summary, get_software_versions
from sievework.settings import Settings
from sievework.stages import get_step, list_assets, parse_stages
from sievework.step_runner import StepRunner
from sievework.utils.uris import remove_query


def analyze(
    data: Any,
    label: Any = None,
    stages: Iterable[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    spark: SparkSession | None = None,
    *,
    format: SourceFormat | None = None,
    name: str | None = None,
) -> Results:
    """Clean a data set and run every stage on it, with the steps and checks of the pipeline. Nothing is written.

    Parameters
    ----------
    data : pandas, polars, Arrow or Spark DataFrame, or path
        A table, or baskets if one column holds lists. A Spark frame stays distributed.
    label : str, sequence, pandas.Series or dict, optional
        The name of the label column, or one value for each row. A Series or a dict is matched by index. Without a
        label, the stages that need one are skipped.
    stages : iterable of str, optional
        The stages to run, with those that they need, as for `--only`. By default all.
    settings : dict, optional
        Settings by the keys of `--set`, such as `{"significance.alpha": 0.01}`.
    spark : SparkSession, optional
        Distributes the work on data that is not a Spark frame. The results do not depend on it.
    format : {"table", "baskets", "long"}, optional
        "baskets" reads a frame of flags or quantities as one item for each column. "long" groups rows into baskets.
    name : str, optional
        The title of the report. By default the file's stem, or "data".

    Returns
    -------
    Results
        The `summary`, `tables` and `charts` of a pipeline run. It displays in a notebook, and `save_report` writes
        the report.

    Examples
    --------
    >>> frame = {"colour": ["red", "green"] * 30, "size": [1, 1, 2] * 20, "ripe": ["yes", "no"] * 30}
    >>> results = analyze(frame, label="ripe", stages=["clean"])
    >>> results.summary["dataset"]["classes"]
    {'no': 30, 'yes': 30}
    """
    selected_stages, parsed_settings = parse_stages(stages), Settings.from_dotted_keys(settings or {})
    runner = StepRunner(
        parsed_settings,
        get_executor(data, spark),
        read_source=lambda executor: read_data(data, label, executor, format, parsed_settings.reading),
        run_trial=True,
    )
    assets = [asset for asset in list_assets(["clean", *selected_stages]) if asset != dataset_report.name]
    with _show_progress(), compile_in_background(assets):
        for asset in assets:
            runner.record(get_step(asset))
    frame_source: dict[str, Any] = {
        "locations": [],
        "label": str(label) if is_column_name(label) else None,
        "format": format,
    }
    provenance = {
        "name": name or (Path(remove_query(os.fspath(data))).stem if is_path(data) else "data"),
        "source": build_source(data, label, format).model_dump(mode="json") if is_path(data) else frame_source,
        "fingerprint": None,
        "settings": parsed_settings.model_dump(mode="json"),
        "software": get_software_versions(),
        "data_versions": {},
    }
    records = runner.records
    if "report" in selected_stages:
        runner.arguments |= {"summary": build_summary(records, provenance), "records": records}
        runner.record(dataset_report)
    return Results.from_records(build_summary(records, provenance), records)


@contextmanager
def _show_progress() -> Iterator[None]:
    """Print the progress of long steps, unless the application's own logging configuration already shows it."""
    logger, handler, level = progress.log, logging.StreamHandler(), progress.log.level
    if not (logger.isEnabledFor(logging.INFO) and logger.hasHandlers()):
        logger.setLevel(logging.INFO)
        if not logger.hasHandlers():
            logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
