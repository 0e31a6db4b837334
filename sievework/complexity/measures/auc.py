"""The cross-validated AUC of small gradient-boosted tree models, one class against the rest, at a bounded cost."""

from typing import NamedTuple

import numpy as np

from sievework.complexity.measures.relevance import compute_relevance
from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.settings.complexity import FOLD_COUNT

MAX_CLASSES = 10
MAX_COLUMNS = 48
MAX_ITERATIONS = 30
TREES_PER_FOLD = 50  # a model of more than two classes grows one tree for each class in each iteration


class AucEstimate(NamedTuple):
    value: float | None  # None if no class can be scored
    labels: np.ndarray  # the classes that `value` averages
    notes: list[str]


def estimate_auc(sample: StratifiedSample, class_counts: np.ndarray, seed: int) -> AucEstimate:
    """`class_counts` are those of the data set: the rest of a class is weighted as in the data, not the sample."""
    labels, notes = sample.scorable_labels, []
    if len(labels) < 2:
        return AucEstimate(None, labels, ["There is no AUC, because fewer than two classes have five rows."])
    if len(labels) > MAX_CLASSES:
        notes.append(f"The AUC averages {MAX_CLASSES} random classes of the {len(class_counts):,}.")
        labels = np.sort(np.random.default_rng(seed).choice(labels, MAX_CLASSES, replace=False))
    if sample.points.shape[1] > MAX_COLUMNS:
        notes.append(
            f"The AUC's models use the {MAX_COLUMNS} most relevant of {sample.points.shape[1]:,} columns, "
            "selected within each training fold."
        )
    weights = (class_counts / np.bincount(sample.labels))[sample.labels]
    scores = _predict_out_of_fold(sample, labels)
    folds = sample.folds.test_fold
    by_class = np.array(
        [_compute_auc(scores[:, index], sample.labels == label, weights, folds) for index, label in enumerate(labels)]
    )
    if np.isnan(by_class).all():
        return AucEstimate(None, labels, ["There is no AUC, because there are too few sampling units to hold out."])
    return AucEstimate(float(np.nanmean(by_class)), labels[~np.isnan(by_class)], notes)


def _predict_out_of_fold(sample: StratifiedSample, labels: np.ndarray) -> np.ndarray:
    """(rows, labels): each class's probability, or NaN if the training rows lack it. Other classes are pooled."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    targets = np.where(np.isin(sample.labels, labels), labels.searchsorted(sample.labels), len(labels))
    target_count = targets.max() + 1
    iteration_count = min(MAX_ITERATIONS, TREES_PER_FOLD // (1 if target_count == 2 else target_count))
    scores = np.full((len(targets), target_count), np.nan)
    with threadpool_limits(1, "openmp"):  # threads slow such small fits, and would compete with other stages
        for (training, test), relevance in zip(sample.iterate_splits(), compute_relevance(sample), strict=True):
            if not len(test) or len(np.unique(targets[training])) < 2:
                continue
            points = sample.points[:, np.sort(np.argsort(-relevance, kind="stable")[:MAX_COLUMNS])]
            model = HistGradientBoostingClassifier(
                learning_rate=0.4,
                max_iter=iteration_count,
                max_leaf_nodes=12,
                min_samples_leaf=min(max(len(targets) // 100, 2), 10),
                l2_regularization=target_count / 2,  # Newton steps overshoot for classes of low probability
                max_bins=63,
                early_stopping=False,
                random_state=0,
            ).fit(points[training], targets[training])
            scores[np.ix_(test, model.classes_)] = model.predict_proba(points[test])
    return scores[:, : len(labels)]


def _compute_auc(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> float:
    """The weighted fraction of concordant pairs within folds, because the folds' models are calibrated differently."""
    concordant = total = 0.0
    for fold in range(FOLD_COUNT):
        is_scored = (folds == fold) & ~np.isnan(scores)
        _, ranks = np.unique(scores[is_scored], return_inverse=True)
        positives, negatives = (np.bincount(ranks, (weights * mask)[is_scored]) for mask in (is_positive, ~is_positive))
        concordant += positives @ (negatives.cumsum() - negatives / 2)
        total += positives.sum() * negatives.sum()
    return concordant / total if total else np.nan
