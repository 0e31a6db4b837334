"""Evaluates `checks.expectations` on the typed values of every column, including dropped columns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from sievework.cleaning.checks.gx_adapter import ExpectationResult, run_expectations
from sievework.cleaning.inference.column_decisions import describe_unknown_column
from sievework.errors import InputError
from sievework.execution.executor import Rows, is_local, to_spark_frame
from sievework.settings.cleaning import Expectation
from sievework.utils.formatting import quote_examples

COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list", "column_set")


def find_failed_expectations(rows: Rows, expectations: Sequence[Expectation]) -> list[str]:
    """A message for each failed expectation. The first column of `rows`, the row position, is hidden from them."""
    table = rows if is_local(rows) else to_spark_frame(rows)
    names = table.schema.names[1:]
    # Spark reads dots and backticks in a name as syntax, and Great Expectations matches names case-insensitively.
    lowercase_names = [name.lower() for name in names]
    safe_names = {
        name: name
        if re.fullmatch(r"[\w -]+", name) and lowercase_names.count(name.lower()) == 1
        else f"column {index} renamed"
        for index, name in enumerate(names)
    }
    suite = [_rename_columns(expectation, safe_names) for expectation in expectations]
    if isinstance(table, pa.Table):
        results = run_expectations(table.remove_column(0).rename_columns(list(safe_names.values())), suite)
    else:
        frame = table.toDF("row position", *safe_names.values()).drop("row position").cache()
        try:
            results = run_expectations(frame, suite)
        finally:
            frame.unpersist()
    original_names = {safe_name: name for name, safe_name in safe_names.items()}
    return [
        _describe_failure(expectation, result, original_names)
        for expectation, result in zip(expectations, results, strict=True)
        if not result.passed
    ]


def _get_column_arguments(expectation: Expectation) -> dict[str, Any]:
    return {key: value for key, value in expectation.kwargs.items() if key in COLUMN_ARGUMENTS and value is not None}


def _rename_columns(expectation: Expectation, safe_names: Mapping[str, str]) -> Expectation:
    allows_unknown_columns = expectation.type.startswith(("expect_table_columns", "expect_column_to_exist"))

    def get_safe_name(name: Any) -> Any:
        if isinstance(name, list):
            return [get_safe_name(element) for element in name]
        if str(name) not in safe_names and not allows_unknown_columns:
            raise InputError(
                f"checks.expectations: {expectation.type} names {describe_unknown_column(str(name), list(safe_names))}"
            )
        return safe_names.get(str(name), str(name))

    arguments = {key: get_safe_name(value) for key, value in _get_column_arguments(expectation).items()}
    return expectation.model_copy(update={"kwargs": expectation.kwargs | arguments})


def _describe_failure(expectation: Expectation, result: ExpectationResult, original_names: Mapping[str, str]) -> str:
    columns = _get_column_arguments(expectation)
    arguments = [f"{key}={value!r}" for key, value in (columns | expectation.kwargs).items()]
    subject = f"{expectation.type}({', '.join(arguments)[:200]})"
    if result.error:
        raise InputError(f"checks.expectations: {subject} cannot be evaluated: {result.error.splitlines()[0][:300]}")
    if "unexpected_count" in result.details:
        values = sorted(set(map(str, result.details.get("partial_unexpected_list", ()))))
        return f"{subject} fails in {result.details['unexpected_count']:,} of the rows: {quote_examples(values, 5)}."
    observed = result.details.get("observed_value")
    if isinstance(observed, list):
        observed = quote_examples([original_names.get(str(value), str(value)) for value in observed], 20)
    return f"{subject} fails." if observed is None else f"{subject} fails: found {observed}."
