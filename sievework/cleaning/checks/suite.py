"""The ten checks of the asset `clean_dataset`."""

from collections.abc import Sequence

from sievework.cleaning.checks.integrity import find_integrity_problems
from sievework.cleaning.checks.quality_metrics import ColumnMeasurement, measure_quality
from sievework.cleaning.checks.user_expectations import find_failed_expectations
from sievework.cleaning.encoding.rows import parse_rows
from sievework.cleaning.result import CleanDataset
from sievework.execution.executor import Executor
from sievework.reading.steps import RawDataset
from sievework.settings.cleaning import CheckSettings
from sievework.step_result import CheckResult, CheckResults

MAX_PROBLEMS_SHOWN = 5
IMBALANCE_ADVICE = "Accuracy is a poor metric for classes this imbalanced."
LEAKAGE_ADVICE = (
    "This is possible target leakage: if the column is not available at prediction time, "
    "set cleaning.columns.NAME.keep=false."
)


def check_clean_dataset(
    clean_dataset: CleanDataset,
    raw_dataset: RawDataset,
    previous: CleanDataset | None,
    settings: CheckSettings,
    executor: Executor,
) -> CheckResults:
    """Run every check, on Spark if the rows are distributed. Drift is measured against `previous`."""
    return {
        **_check_integrity(clean_dataset, raw_dataset),
        "own_expectations_hold": _check_expectations(clean_dataset, raw_dataset, settings, "blocking"),
        "own_warning_expectations_hold": _check_expectations(clean_dataset, raw_dataset, settings, "warn"),
        **_check_quality_metrics(clean_dataset, previous, settings),
    }


def _check_integrity(clean_dataset: CleanDataset, raw_dataset: RawDataset) -> CheckResults:
    dataset = clean_dataset.dataset
    counts = raw_dataset.record_counts.model_dump() | {"unlabeled": clean_dataset.unlabeled_row_count}
    expected_row_count = counts["read"] - counts["rejected"] - counts["unlabeled"]
    expected_row_count += clean_dataset.added_row_count
    problems = find_integrity_problems(dataset.rows, dataset.schema, expected_row_count)
    totals = "Of {read:,} rows read, {rejected:,} were rejected and {unlabeled:,} had no label.".format(**counts)
    return {
        "rows_match_the_schema": _build_result(problems["schema"], "Every row has one value for each feature."),
        "labels_match_the_classes": _build_result(
            problems["label"], "Every row has one of the classes." if dataset.schema.classes else "There is no label."
        ),
        "every_row_is_accounted_for": CheckResult(
            not problems["row_count"], " ".join([totals, *(problems["row_count"] or ["The rest were kept."])]), counts
        ),
    }


def _check_expectations(
    clean_dataset: CleanDataset, raw_dataset: RawDataset, settings: CheckSettings, severity: str
) -> CheckResult:
    expectations = [expectation for expectation in settings.expectations if expectation.severity == severity]
    if not expectations:
        return CheckResult(True, "None are set.")
    plan = clean_dataset.plan
    # Expectations may name dropped columns, which `clean_dataset.typed_rows` does not have.
    rows = parse_rows(raw_dataset.rows, plan, plan.columns) if plan.columns else clean_dataset.typed_rows
    assert rows is not None
    return _build_result(
        find_failed_expectations(rows, expectations), f"{len(expectations)} of {len(expectations)} hold."
    )


def _check_quality_metrics(
    clean_dataset: CleanDataset, previous: CleanDataset | None, settings: CheckSettings
) -> CheckResults:
    metrics = measure_quality(clean_dataset, previous)
    max_missing = settings.max_missing_share
    class_sizes = metrics["imbalance"][0].description if metrics["imbalance"] else "There is no label."
    return {
        "every_value_was_understood": _check_limit(metrics["parse_warnings"], 0, "No column has unparsable values."),
        "few_values_are_missing": _check_limit(
            metrics["missing"], max_missing, f"No feature is missing in more than {max_missing:.0%} of the rows."
        ),
        "classes_are_balanced": _check_limit(
            metrics["imbalance"], settings.max_imbalance, class_sizes, IMBALANCE_ADVICE
        ),
        "no_feature_leaks_the_label": _check_limit(
            metrics["leakage"], settings.max_label_share, "No feature indicates target leakage.", LEAKAGE_ADVICE
        ),
        "data_resembles_the_previous_version": _check_limit(
            metrics["drift"], settings.max_drift, "No column drifted." if previous else "There is no earlier version."
        ),
    }


def _check_limit(
    measurements: list[ColumnMeasurement], limit: float, success_description: str, advice: str = ""
) -> CheckResult:
    descending = sorted(measurements, key=lambda measurement: -measurement.value)
    metadata = {"greatest": descending[0].value if descending else 0, "limit": limit}
    if not (violations := [measurement for measurement in descending if measurement.value > limit]):
        return CheckResult(True, success_description, metadata)
    description = f"{_format_problems([violation.description for violation in violations])} {advice}".strip()
    return CheckResult(False, description, {**metadata, "columns": [violation._asdict() for violation in violations]})


def _build_result(problems: Sequence[str], success_description: str) -> CheckResult:
    return CheckResult(not problems, _format_problems(problems) or success_description)


def _format_problems(problems: Sequence[str]) -> str:
    omitted_count = len(problems) - MAX_PROBLEMS_SHOWN
    return " ".join([*problems[:MAX_PROBLEMS_SHOWN], *([f"And {omitted_count:,} more."] if omitted_count > 0 else [])])
