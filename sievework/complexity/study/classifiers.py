"""The reference classifiers of the study, and their cross-validated scores."""

import numpy as np
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from sklearn.metrics import cohen_kappa_score, matthews_corrcoef, recall_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sievework.complexity.measures.sample import StratifiedSample
from sievework.settings.complexity import FOLD_COUNT

CLASSIFIERS = ("knn", "svm", "naive_bayes", "tree")
METRICS = ("g_mean", "kappa", "auc", "mcc")

ClassifierScores = dict[str, dict[str, float]]  # classifier → metric → score


def score_classifiers(sample: StratifiedSample) -> ClassifierScores:
    return {classifier: _cross_validate(classifier, sample) for classifier in CLASSIFIERS}


def _cross_validate(classifier: str, sample: StratifiedSample) -> dict[str, float]:
    """Each metric, on the pooled predictions of stratified folds."""
    (points, labels), folds = sample, sample.folds
    predicted = np.empty_like(labels)
    class_scores = np.zeros((len(labels), labels.max() + 1))
    for fold in range(FOLD_COUNT):
        is_test = folds == fold
        model = _create_classifier(classifier).fit(points[~is_test], labels[~is_test])
        class_scores[np.ix_(is_test, model.classes_)] = fold_scores = _predict_class_scores(model, points[is_test])
        predicted[is_test] = model.classes_[fold_scores.argmax(axis=1)]
    classes = sample.scorable_labels  # a smaller class would make G-mean 0 for every classifier
    recalls = recall_score(labels, predicted, labels=classes, average=None)
    return {
        "g_mean": float(gmean(recalls)) if recalls.all() else 0.0,
        "kappa": float(cohen_kappa_score(labels, predicted)),
        "auc": float(np.mean([roc_auc_score(labels == label, class_scores[:, label]) for label in classes])),
        "mcc": float(matthews_corrcoef(labels, predicted)),
    }


def _create_classifier(classifier: str) -> BaseEstimator:
    return {
        "knn": KNeighborsClassifier(),
        "svm": SVC(),
        "naive_bayes": GaussianNB(),
        "tree": DecisionTreeClassifier(random_state=0),
    }[classifier]


def _predict_class_scores(model: BaseEstimator, points: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes), or the decision function of an SVM."""
    if not isinstance(model, SVC):
        with np.errstate(all="ignore"):  # naive Bayes gives NaN if its training rows are constant
            return np.nan_to_num(model.predict_proba(points))
    margins = model.decision_function(points)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins])
