"""The verdict in words, from the overlap and the AUC."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sievework.complexity.measures.auc import AucEstimate
from sievework.complexity.measures.sample import StratifiedSample

VERDICTS = ("separable", "little overlap", "moderate overlap", "heavy overlap", "close to chance")
CHANCE_LEVEL = len(VERDICTS) - 1
OVERLAP_UPPER_BOUNDS = (0.1, 0.35, 0.65, 0.9)  # exclusive
AUC_LOWER_BOUNDS = (0.99, 0.95, 0.8, 0.6)  # inclusive
CONFIDENCE_LEVEL = 0.995  # one-sided
# On noise, a measure's standard deviation is about this times sqrt(1 / rows of the class + 1 / rows of the rest).
AUC_NULL_SCALE = 12**-0.5  # Mann and Whitney's
OVERLAP_NULL_SCALE = 0.4  # by simulation: benchmark `complexity.noise`


class OverlapVerdict(NamedTuple):
    text: str
    explanations: list[str]  # why it differs from the verdict that the values suggest


def choose_verdict(overlap: float, auc: AucEstimate, independent_sample: StratifiedSample) -> OverlapVerdict:
    """The more separable verdict of those measures that are significantly better than chance. Both are out of fold."""
    counts, labels = np.bincount(independent_sample.labels), independent_sample.averaged_labels
    overlap_level = sum(overlap >= bound for bound in OVERLAP_UPPER_BOUNDS)
    level = overlap_level if _is_significant((1 - overlap) / OVERLAP_NULL_SCALE, counts, labels) else CHANCE_LEVEL
    auc_level = CHANCE_LEVEL
    if auc.value is not None:
        auc_level = sum(auc.value < bound for bound in AUC_LOWER_BOUNDS)
        if _is_significant((auc.value - 0.5) / AUC_NULL_SCALE, counts, auc.labels):
            level = min(level, auc_level)
    explanations = []
    if level < overlap_level:
        explanations.append("The verdict follows the AUC: trees separate the classes better than nearest neighbours.")
    if level > min(overlap_level, auc_level):
        explanations.append(
            f"The verdict ignores a value that is not significantly better than chance on {counts.sum():,} "
            "independent rows."
        )
    return OverlapVerdict(VERDICTS[level], explanations)


def _is_significant(scaled_gain: float, class_counts: np.ndarray, labels: np.ndarray) -> bool:
    """Whether `scaled_gain`, a mean over `labels` in units of its null scale, is significant at CONFIDENCE_LEVEL."""
    # Student's quantile, because the normal one is too generous for a dozen subjects or time blocks.
    critical_value = stdtrit(max(class_counts.sum() - 2, 1), CONFIDENCE_LEVEL)
    variances = 1 / class_counts[labels] + 1 / (class_counts.sum() - class_counts[labels])
    return bool(scaled_gain > critical_value * np.sqrt(variances.mean() / max(len(labels) - 1, 1)))
