"""The checks of the asset `complexity_scores`."""

from typing import TYPE_CHECKING

from sievework.complexity.verification import find_miscounted_classes, find_out_of_range_scores
from sievework.dataset import Schema
from sievework.step_result import CheckResult, CheckResults

if TYPE_CHECKING:
    from sievework.complexity.result import Complexity

MAX_LISTED_ERRORS = 5


def check_complexity_scores(complexity_scores: Complexity, schema: Schema) -> CheckResults:
    range_errors = find_out_of_range_scores(complexity_scores.table.to_dict("records"))
    if (auc := complexity_scores.summary["auc"]) is not None and not 0 <= auc <= 1:
        range_errors.append(f"auc is {auc}, outside [0, 1]")
    return {
        "scores_are_in_range": _to_check_result(range_errors, "Every measure is within its bounds."),
        "every_row_is_sorted_once": _to_check_result(
            find_miscounted_classes(complexity_scores.sorted_row_counts, schema),
            f"Every sort counted all {schema.row_count:,} rows.",
        ),
    }


def _to_check_result(errors: list[str], success_description: str) -> CheckResult:
    if not errors:
        return CheckResult(True, success_description)
    description = f"Do not rely on these scores: {'; '.join(errors[:MAX_LISTED_ERRORS])}."
    return CheckResult(False, description, {"problems": len(errors)})
