"""The verdict in words, from the overlap and the AUC."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sievework.complexity.measures.auc import AucEstimate
from sievework.complexity.measures.stratified_sample import StratifiedSample

VERDICTS = ("separable", "little overlap", "moderate overlap", "heavy overlap", "close to chance")
CHANCE_LEVEL = len(VERDICTS) - 1
OVERLAP_UPPER_BOUNDS = (0.1, 0.35, 0.65, 0.9)  # exclusive
AUC_LOWER_BOUNDS = (0.99, 0.95, 0.8, 0.6)  # inclusive
# Instead of "close to chance", if a value is this far from chance and yet not significant.
UNDECIDED = "too few units to tell"
MAX_UNDECIDED_OVERLAP = 0.7
MIN_UNDECIDED_AUC = 0.7
MIN_EFFECTIVE_ROWS = 10  # dependent rows that amount to fewer are undecided at any insignificant value
CONFIDENCE_LEVEL = 0.995  # one-sided
# On noise, a measure's standard deviation is about this times sqrt(1 / rows of the class + 1 / rows of the rest).
AUC_NULL_SCALE = 12**-0.5  # Mann and Whitney's
OVERLAP_NULL_SCALE = 0.4  # by simulation: benchmark `complexity.noise`


class OverlapVerdict(NamedTuple):
    text: str
    explanations: list[str]  # why it differs from the verdict that the values suggest


def choose_verdict(overlap: float, auc: AucEstimate, sample: StratifiedSample) -> OverlapVerdict:
    """The more separable verdict of those measures that are significantly better than chance. Both are out of fold."""
    counts = np.bincount(sample.labels)
    effects = sample.compute_design_effects()
    effective_count = len(sample.labels) / effects[sample.averaged_labels].mean()
    unit_count = min((len(clusters.counts) for clusters in sample.clusters), default=len(sample.labels))
    if unit_count == 1:
        return OverlapVerdict(UNDECIDED, ["All rows are in one sampling unit, so none can be held out."])

    def is_significant(scaled_gain: float, labels: np.ndarray) -> bool:
        """`scaled_gain` is a mean over `labels`, in units of its null scale."""
        # Student's quantile, because the normal one is too generous for a dozen subjects or time blocks.
        critical_value = stdtrit(max(unit_count - 2, 1), CONFIDENCE_LEVEL)
        variances = effects[labels] * (1 / counts[labels] + 1 / (counts.sum() - counts[labels]))
        return bool(scaled_gain > critical_value * np.sqrt(variances.mean() / max(len(labels) - 1, 1)))

    overlap_level = sum(overlap >= bound for bound in OVERLAP_UPPER_BOUNDS)
    is_overlap_significant = is_significant((1 - overlap) / OVERLAP_NULL_SCALE, sample.averaged_labels)
    level = overlap_level if is_overlap_significant else CHANCE_LEVEL
    auc_level = CHANCE_LEVEL
    if auc.value is not None:
        auc_level = sum(auc.value < bound for bound in AUC_LOWER_BOUNDS)
        if is_significant((auc.value - 0.5) / AUC_NULL_SCALE, auc.labels):
            level = min(level, auc_level)
    evidence = f"not significantly better than chance on {effective_count:,.0f} independent rows"
    if sample.clusters:
        evidence += f", which is what the {len(sample.labels):,} dependent rows amount to"
    is_far_from_chance = overlap <= MAX_UNDECIDED_OVERLAP or (auc.value or 0) >= MIN_UNDECIDED_AUC
    if level == CHANCE_LEVEL and (is_far_from_chance or (sample.clusters and effective_count < MIN_EFFECTIVE_ROWS)):
        return OverlapVerdict(UNDECIDED, [f"These values are {evidence}."])
    explanations = []
    if level < overlap_level:
        explanations.append("The verdict follows the AUC: trees separate the classes better than nearest neighbours.")
    if level > min(overlap_level, auc_level):
        explanations.append(f"The verdict ignores a value that is {evidence}.")
    return OverlapVerdict(VERDICTS[level], explanations)
