"""Which data sets the complexity study can use."""

from collections.abc import Mapping, Sequence

from sievework.errors import NotApplicable
from sievework.settings.complexity import FOLD_COUNT

MAX_CLASSES = 100  # the SVM fits a model for each pair
MIN_DATASETS = 3


def find_ineligible_datasets(class_counts: Mapping[str, Sequence[int]]) -> dict[str, str]:
    """Map each data set that cannot be cross-validated to the reason. Raise NotApplicable if too few remain."""
    excluded = {}
    for name, counts in class_counts.items():
        if sum(count >= FOLD_COUNT for count in counts) < 2:
            excluded[name] = f"fewer than two classes have the {FOLD_COUNT} rows that cross-validation needs"
        elif len(counts) > MAX_CLASSES:
            excluded[name] = f"it has more than {MAX_CLASSES} classes"
    if (eligible_count := len(class_counts) - len(excluded)) < MIN_DATASETS:
        raise NotApplicable(
            f"The study needs at least {MIN_DATASETS} labelled data sets that classifiers can be scored on, "
            f"and has {eligible_count}. Run more data sets."
        )
    return excluded
