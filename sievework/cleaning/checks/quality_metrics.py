"""The measurements behind the warning checks. They are computed from summaries, without reading the rows."""

from typing import NamedTuple

from sievework.cleaning.drift import measure_drift
from sievework.cleaning.result import CleanDataset
from sievework.dataset import Schema


class ColumnMeasurement(NamedTuple):
    column: str
    value: float
    description: str


def measure_quality(clean_dataset: CleanDataset, previous: CleanDataset | None) -> dict[str, list[ColumnMeasurement]]:
    """The measurements of each metric. A greater value is worse."""
    schema = clean_dataset.dataset.schema
    drift = measure_drift(previous.profile, clean_dataset.profile) if previous else {}
    return {
        "parse_warnings": [
            ColumnMeasurement(column.name, 1, f"Column {column.name!r}: {warning}")
            for column in clean_dataset.plan.columns
            for warning in column.warnings
        ],
        "missing": [
            ColumnMeasurement(
                feature.name, fraction, f"Column {feature.name!r} is missing in {fraction:.0%} of the rows."
            )
            for feature in schema.features
            if (fraction := feature.missing / schema.row_count)
        ],
        "imbalance": _measure_imbalance(schema),
        "leakage": [
            ColumnMeasurement(name, score, f"{text}.") for name, (score, text) in clean_dataset.leakage.items()
        ],
        "drift": [ColumnMeasurement(name, value, f"Column {name!r} {text}.") for name, (value, text) in drift.items()],
    }


def _measure_imbalance(schema: Schema) -> list[ColumnMeasurement]:
    if schema.label is None:
        return []
    counts = list(zip(schema.class_counts, schema.classes, strict=True))
    (max_count, largest), (min_count, smallest) = max(counts), min(counts)
    sizes = f"class {largest!r} has {max_count:,} rows and class {smallest!r} has {min_count:,}"
    return [ColumnMeasurement(schema.label, max_count / min_count, f"In column {schema.label!r}, {sizes}.")]
