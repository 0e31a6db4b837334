"""The reference classifiers of the study, and their cross-validated scores."""

import numpy as np
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from sklearn.metrics import cohen_kappa_score, matthews_corrcoef, recall_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sievework.complexity.measures.stratified_sample import StratifiedSample

CLASSIFIERS = ("knn", "svm", "naive_bayes", "tree")
METRICS = ("g_mean", "kappa", "auc", "mcc")

ClassifierScores = dict[str, dict[str, float]]  # classifier → metric → score


def score_classifiers(sample: StratifiedSample) -> ClassifierScores:
    return {classifier: _cross_validate(classifier, sample) for classifier in CLASSIFIERS}


def _cross_validate(classifier: str, sample: StratifiedSample) -> dict[str, float]:
    """Each metric, on the pooled predictions of stratified folds."""
    points = sample.points
    predicted = np.full(len(points), -1)
    class_scores = np.zeros((len(points), sample.labels.max() + 1))
    for training, test in sample.iterate_splits():
        model = _create_classifier(classifier).fit(points[training], sample.labels[training])
        class_scores[np.ix_(test, model.classes_)] = fold_scores = _predict_class_scores(model, points[test])
        predicted[test] = model.classes_[fold_scores.argmax(axis=1)]
    labels, predicted, class_scores = (array[predicted >= 0] for array in (sample.labels, predicted, class_scores))
    classes = np.intersect1d(sample.scorable_labels, labels)  # a smaller class would make G-mean 0 for every classifier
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
