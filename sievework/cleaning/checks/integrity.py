"""The blocking suite: the encoded rows match their schema, and no row was lost."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.checks.gx_adapter import build_expectation, run_expectations
from sievework.dataset import Dataset, Schema, collect_small_dataset
from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.utils.formatting import quote_examples


def find_integrity_problems(encoded_rows: Rows, schema: Schema, expected_row_count: int) -> dict[str, list[str]]:
    """Error messages under the keys "schema", "label" and "row_count", from one pass over `encoded_rows`."""
    first, last = (0, len(schema.classes) - 1) if schema.classes else (-1, -1)
    checksum = sum(index * count for index, count in enumerate(schema.class_counts or [schema.row_count], first))
    label = f"Column {schema.label!r} has the classes {quote_examples(schema.classes)}"
    aggregates = [
        ("schema", "min", "value_count", len(schema.features), "The minimum number of values per row"),
        ("schema", "max", "value_count", len(schema.features), "The maximum number of values per row"),
        ("schema", "sum", "infinite", 0, "The number of rows with an infinite value"),
        ("label", "sum", "unlabeled", 0, f"{label}. The number of rows without a class"),
        ("label", "min", "label", first, f"{label}. The minimum class index"),
        ("label", "max", "label", last, f"{label}. The maximum class index"),
        ("label", "sum", "label", checksum, f"{label}. The sum of the class indices"),
        ("row_count", "sum", "rows", expected_row_count, "The number of stored rows"),
    ]
    columns = [f"{statistic}_{quantity}" for _, statistic, quantity, _, _ in aggregates]
    suite = [
        build_expectation(f"column_{statistic}_to_be_between", column=column, min_value=expected, max_value=expected)
        for column, (_, statistic, _, expected, _) in zip(columns, aggregates, strict=True)
    ]
    rows = collect_small_dataset(Dataset(schema, encoded_rows)).rows
    summaries = list(chain.from_iterable(collect_partitions(rows, _summarize_batches)))
    results = run_expectations(pa.Table.from_pylist(summaries, pa.schema(dict.fromkeys(columns, pa.int64()))), suite)
    problems: dict[str, list[str]] = {"schema": [], "label": [], "row_count": []}
    for (topic, _, _, expected, subject), result in zip(aggregates, results, strict=True):
        if result.error:
            raise RuntimeError(f"The integrity suite could not be evaluated: {result.error}")
        if not result.passed:
            observed = result.details["observed_value"]
            text = "undefined" if observed is None or np.isnan(observed) else f"{observed:,.0f}"
            problems[topic].append(f"{subject} is {text}, expected {expected:,}.")
    return problems


def _summarize_batches(batches: Batches) -> list[dict[str, int | None]]:
    """The suite aggregates these summaries, so that Spark need not convert every value of the rows."""
    summaries = []
    for batch in filter(len, batches):
        labels, values = batch["label"], batch["values"]
        is_infinite = pc.is_inf(values.flatten())
        infinite_rows = values.value_parent_indices().filter(is_infinite).unique() if is_infinite.true_count else ()
        value_counts = values.value_lengths().fill_null(-1).to_numpy()
        summaries.append(
            {
                "min_value_count": int(value_counts.min()),
                "max_value_count": int(value_counts.max()),
                "sum_infinite": len(infinite_rows),
                "sum_unlabeled": labels.null_count,
                "min_label": pc.min(labels).as_py(),
                "max_label": pc.max(labels).as_py(),
                "sum_label": pc.sum(labels).as_py(),
                "sum_rows": len(batch),
            }
        )
    return summaries
