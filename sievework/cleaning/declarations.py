"""The steps of the stage `clean`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.step import CheckSpec, declare_step
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset, TransactionsResult
    from sievework.reading.steps import RawDataset


@declare_step(["reading"])
def raw_dataset(read_source: Callable[[Executor], RawDataset], executor: Executor) -> RawDataset:
    return read_source(executor)


@declare_step(
    ["cleaning", "dependence", "checks"],
    CheckSpec(
        "rows_match_the_schema", "blocking", "Every stored row has one finite or missing value for each feature."
    ),
    CheckSpec(
        "labels_match_the_classes",
        "blocking",
        "Every stored row has one of the classes, and they add up to the classes' sizes.",
    ),
    CheckSpec(
        "every_row_is_accounted_for",
        "blocking",
        "The rows read are those kept, those rejected and those without a label.",
    ),
    CheckSpec(
        "own_expectations_hold", "blocking", "The data meets the blocking expectations under `checks.expectations`."
    ),
    CheckSpec(
        "own_warning_expectations_hold",
        "warn",
        "The data meets the expectations under `checks.expectations` whose severity is warn.",
    ),
    CheckSpec(
        "every_value_was_understood",
        "warn",
        "No column of numbers or dates holds other text, or mixes decimal marks or units.",
    ),
    CheckSpec(
        "few_values_are_missing", "warn", "No feature is missing in more than `checks.max_missing_share` of the rows."
    ),
    CheckSpec(
        "classes_are_balanced", "warn", "The largest class is at most `checks.max_imbalance` times the smallest."
    ),
    CheckSpec(
        "no_feature_leaks_the_label",
        "warn",
        "No feature determines the label by itself, or has a value that always means a rare class.",
    ),
    CheckSpec(
        "data_resembles_the_previous_version",
        "warn",
        "No column came, went, or moved further than `checks.max_drift` since the results were last published.",
    ),
)
def clean_dataset(
    raw_dataset: RawDataset, settings: Settings, executor: Executor, previous: CleanDataset | None = None
) -> Checked[CleanDataset]:
    from sievework.cleaning.checks.suite import check_clean_dataset
    from sievework.cleaning.steps import clean_raw_dataset

    result = clean_raw_dataset(raw_dataset, settings.cleaning, executor, settings.dependence)
    return result, partial(check_clean_dataset, result, raw_dataset, previous, settings.checks, executor)


@declare_step(["cleaning.keep_common_items", "significance.adjust_for"])
def transactions(clean_dataset: CleanDataset, settings: Settings, executor: Executor) -> TransactionsResult:
    from sievework.cleaning.steps import build_transactions

    return build_transactions(
        clean_dataset, settings.cleaning.keep_common_items, executor, settings.significance.adjust_for
    )
