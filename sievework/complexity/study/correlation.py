"""Correlations across data sets: of each measure with the classifiers' scores, and with the other measures."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from sievework.complexity.measures.names import MEASURES
from sievework.complexity.study.classifiers import CLASSIFIERS, METRICS, ClassifierScores

PANEL = "panel"  # the mean of the classifiers' scores
MIN_RELIABLE_DATASETS = 20


@dataclass(frozen=True, eq=False)
class MeasureCorrelations:
    measures: pd.DataFrame  # by data set: a column for each measure
    scores: pd.DataFrame  # by classifier and data set: a column for each metric
    with_scores: pd.DataFrame  # measure, classifier, metric, and their correlation
    between_measures: pd.DataFrame  # measure, other, and their correlation

    @property
    def mean_r(self) -> pd.DataFrame:
        """By measure, a column for each classifier: r averaged over the metrics. NaN where nothing varies."""
        means = self.with_scores.groupby(["measure", "classifier"])["r"].mean().unstack()
        return means.reindex(index=list(MEASURES), columns=[PANEL, *CLASSIFIERS])

    @property
    def summary(self) -> dict[str, Any]:
        mean_r = self.mean_r[PANEL].dropna().round(6)
        best = mean_r.idxmin() if (mean_r < 0).any() else None
        return {"datasets": len(self.measures), "best_measure": best, "mean_r": mean_r.to_dict()}

    @property
    def messages(self) -> tuple[str, ...]:
        count, best, mean_r = (self.summary[key] for key in ("datasets", "best_measure", "mean_r"))
        if best is None:
            return (f"Across {count} data sets, no measure correlates negatively with the classifiers' scores.",)
        sentences = [
            f"Across {count} data sets, the measure most strongly correlated with the classifiers' scores is "
            f"{MEASURES[best]}, with a mean r of {mean_r[best]:.2f} (-1 would be perfect)."
        ]
        if others := [
            name for name in ("overlap", "onb_avg", "dmoi_global_euclidean") if name in mean_r.keys() - {best}
        ]:
            sentences.append(f"For comparison: {'; '.join(f'{MEASURES[name]} {mean_r[name]:.2f}' for name in others)}.")
        if count < MIN_RELIABLE_DATASETS:
            sentences.append("With so few data sets the intervals are wide, and the ranking is unreliable.")
        return tuple(sentences)


def correlate_measures(
    measures: Mapping[str, Mapping[str, float]], scores: Mapping[str, ClassifierScores]
) -> MeasureCorrelations:
    """Both mappings are keyed by data set name. Only the data sets in `scores` are used."""
    names = pd.Index(sorted(scores), name="dataset")
    measure_frame = pd.DataFrame([measures[name] for name in names], names, list(MEASURES))
    by_classifier = {
        classifier: pd.DataFrame([scores[name][classifier] for name in names], names) for classifier in CLASSIFIERS
    }
    by_classifier = {PANEL: pd.concat(by_classifier).groupby("dataset").mean()} | by_classifier
    with_scores = [
        {"measure": measure, "classifier": classifier, "metric": metric}
        | _compute_pearson(measure_frame[measure], by_classifier[classifier][metric])
        for classifier, measure, metric in product(by_classifier, MEASURES, METRICS)
    ]
    between_measures = [
        {"measure": measure, "other": other} | _compute_pearson(measure_frame[measure], measure_frame[other])
        for measure, other in combinations(MEASURES, 2)
    ]
    all_scores = pd.concat(by_classifier, names=["classifier"])
    return MeasureCorrelations(measure_frame, all_scores, pd.DataFrame(with_scores), pd.DataFrame(between_measures))


def _compute_pearson(first: pd.Series, second: pd.Series) -> dict[str, Any]:
    """Pearson's r with Fisher's 95% interval."""
    if min(np.ptp(first), np.ptp(second)) < 1e-9:
        return dict.fromkeys(("r", "low", "high", "p_value"), np.nan) | {"note": "the same in every data set"}
    result = pearsonr(first, second)
    with np.errstate(invalid="ignore"):  # three points on a line: the interval is all of -1 to 1
        low, high = result.confidence_interval()
    return {"r": result.statistic, "low": low, "high": high, "p_value": result.pvalue, "note": ""}
