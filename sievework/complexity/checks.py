"""The checks of the asset `complexity_scores`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sievework.complexity.measures.names import MEASURES
from sievework.dataset import Schema
from sievework.step_result import CheckResult, CheckResults

if TYPE_CHECKING:
    from sievework.complexity.result import Complexity

MAX_LISTED_ERRORS = 5


def check_complexity_scores(complexity_scores: Complexity, schema: Schema) -> CheckResults:
    range_errors = find_out_of_range_scores(complexity_scores.table.to_dict("records"))
    if (auc := complexity_scores.summary["auc"]) is not None and not 0 <= auc <= 1:
        range_errors.append(f"auc is {auc}, outside [0, 1]")
    sorted_row_counts = complexity_scores.sorted_row_counts.T
    count_errors = [
        f"class {name} has {expected:,} rows, but the sorts counted {counts.min()} to {counts.max()}"
        for name, expected, counts in zip(schema.classes, schema.class_counts, sorted_row_counts, strict=True)
        if (counts != expected).any()
    ]
    return {
        "scores_are_in_range": _to_check_result(range_errors, "Every measure is within its bounds."),
        "every_row_is_sorted_once": _to_check_result(
            count_errors, f"Every sort counted all {schema.row_count:,} rows."
        ),
    }


def find_out_of_range_scores(table: Sequence[Mapping[Any, Any]]) -> list[str]:
    """Describe each score outside the bounds of its definition. A class has at least one run and one ball."""
    errors = []
    for row in table:
        for measure in MEASURES:
            minimum = 1 / row["rows"] if measure.startswith(("dmoi", "onb")) else 0
            low, high = (1, table[0]["rows"]) if measure == "imbalance_ratio" else (minimum, 1)
            if not low - 1e-9 <= row[measure] <= high:
                errors.append(f"{measure} of {row['class']} is {row[measure]}, outside [{low:g}, {high:g}]")
    return errors


def _to_check_result(errors: list[str], success_description: str) -> CheckResult:
    if not errors:
        return CheckResult(True, success_description)
    description = f"Do not rely on these scores: {'; '.join(errors[:MAX_LISTED_ERRORS])}."
    return CheckResult(False, description, {"problems": len(errors)})
