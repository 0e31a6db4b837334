"""Runs a Great Expectations suite: on its Spark engine for a DataFrame, on its pandas engine for an Arrow table."""

import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from sievework.errors import InputError
from sievework.settings.cleaning import Expectation
from sievework.utils.process_state import isolate_process_state

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame


class ExpectationResult(NamedTuple):
    passed: bool
    details: dict[str, Any]  # as Great Expectations reports it: observed_value, unexpected_count, ...
    error: str | None  # why it could not be evaluated


def build_expectation(name: str, **arguments: Any) -> Expectation:
    return Expectation(type=f"expect_{name}", kwargs=arguments)


@isolate_process_state()
def import_great_expectations() -> ModuleType:
    """Import Great Expectations without its optional Spark Connect support.

    Importing `pyspark.sql.connect` calls `sys.exit(0)` when `__main__` has no file, as under `python -c`.
    Great Expectations redirects all warnings to logging on import, which would silence the caller's.
    """
    original_handler = warnings.showwarning
    is_blocked = sys.modules.setdefault("pyspark.sql.connect", None) is None  # type: ignore[arg-type]
    try:
        return import_module("great_expectations")
    finally:
        if is_blocked:
            del sys.modules["pyspark.sql.connect"]
        if warnings.showwarning is not original_handler:
            logging.captureWarnings(False)


@contextmanager
def _open_context() -> Iterator[Any]:
    """An in-memory data context. Great Expectations has one current context for the process, which is restored."""
    gx = import_great_expectations()
    from great_expectations.data_context import project_manager
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    with isolate_process_state():
        try:
            original_context = project_manager.get_current_project()
        except gx.exceptions.DataContextRequiredError:
            original_context = None
        try:
            yield gx.get_context(config, mode="ephemeral")
        finally:
            project_manager.set_project(original_context)


def run_expectations(frame: pa.Table | DataFrame, expectations: Sequence[Expectation]) -> list[ExpectationResult]:
    """The result of each expectation, in order."""
    with _open_context() as context:
        suite = import_great_expectations().ExpectationSuite(
            "suite", [_convert_expectation(expectation, index) for index, expectation in enumerate(expectations)]
        )
        if isinstance(frame, pa.Table):
            source = context.data_sources.add_pandas("pandas")
            frame = _convert_to_pandas(frame)
        else:
            # With persist=True, Spark would serve cached rows after the files had changed.
            source = context.data_sources.add_spark("spark", persist=False)
        definition = source.add_dataframe_asset("rows").add_batch_definition_whole_dataframe("all")
        results = definition.get_batch({"dataframe": frame}).validate(suite, result_format="BASIC").results
    by_index = {result.expectation_config.meta["index"]: result for result in results}
    return [_convert_result(by_index[index]) for index in range(len(expectations))]


def _convert_to_pandas(table: pa.Table) -> pd.DataFrame:
    """Give the values the types that the Spark engine sees: nullable integers and dates, and naive timestamps."""
    import pandas as pd

    fields = [
        field.with_type(pa.timestamp("us")) if pa.types.is_timestamp(field.type) else field for field in table.schema
    ]
    nullable_types = {pa.int64(): pd.Int64Dtype(), pa.date32(): pd.ArrowDtype(pa.date32())}
    return table.cast(pa.schema(fields)).to_pandas(types_mapper=nullable_types.get)


def _convert_expectation(expectation: Expectation, index: int) -> Any:
    from great_expectations.compatibility.pydantic import ValidationError
    from great_expectations.expectations import registry

    known_types = registry.list_registered_expectation_implementations()
    if expectation.type not in known_types:
        hint = "".join(f" Did you mean {name}?" for name in get_close_matches(expectation.type, known_types, 1))
        raise InputError(f"checks.expectations: Great Expectations has no {expectation.type}.{hint}")
    arguments: dict[str, Any] = expectation.kwargs | {"meta": {"index": index}}
    try:
        return registry.get_expectation_impl(expectation.type)(**arguments)
    except ValidationError as error:
        problems = "; ".join(
            f"{problem['loc'][0]}: {problem['msg']}".removeprefix("__root__: ") for problem in error.errors()
        )
        raise InputError(f"checks.expectations: invalid kwargs for {expectation.type} ({problems}).") from None


def _convert_result(result: Any) -> ExpectationResult:
    # exception_info is either one report, or a mapping from each metric to its report.
    info = result.exception_info or {}
    reports = [info] if "raised_exception" in info else info.values()
    errors = (str(report["exception_message"]) for report in reports if report["raised_exception"])
    return ExpectationResult(bool(result.success), dict(result.result), next(errors, None))
