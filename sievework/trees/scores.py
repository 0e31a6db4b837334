"""Cross-validation counts, the metrics derived from them, and the tests of their differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtr, ndtr, stdtr, stdtrit

from sievework.dependence.folds import compute_design_effects, compute_serial_inflation

CRITERIA = ("gini", "entropy")
NO_DIFFERENCE = "no difference found"
MAX_BALANCED_RATIO = 4  # of the largest class to the smallest
MAX_SELECTED_COUNTS = 2**23  # the selected tree and its saved model have a count for each node and class
WEIGHT_STEP = 2.0**-10  # multiples of it add without rounding error, so MLlib's sums do not depend on their order

type Metric = Literal["accuracy", "balanced_accuracy"]


def select_metric(class_counts: Sequence[int], fold_count: int) -> Metric:
    """A class with fewer rows than folds does not make the data imbalanced, since its recall cannot be estimated."""
    counts = [count for count in class_counts if count >= fold_count]
    return "balanced_accuracy" if counts and max(counts) > MAX_BALANCED_RATIO * min(counts) else "accuracy"


def compute_class_weights(class_counts: Sequence[int], metric: Metric) -> np.ndarray:
    if metric == "accuracy":
        return np.ones(len(class_counts))
    return np.rint(max(class_counts) / np.maximum(class_counts, 1) / WEIGHT_STEP) * WEIGHT_STEP


class AccuracyDifference(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class FoldScores:
    """Counts of rows. Index 0 of a depth axis is depth 1."""

    trained: np.ndarray  # (folds, classes), as the engine counted them
    tested: np.ndarray  # (folds, classes)
    predicted: np.ndarray  # (criteria, depths, folds, classes)
    correct: np.ndarray  # (criteria, depths, folds, classes)
    leaves: np.ndarray  # (criteria, depths, folds)
    seconds: np.ndarray  # (criteria,) to grow one tree

    @cached_property
    def accuracy(self) -> np.ndarray:
        """(criteria, depths, folds)"""
        return self.correct.sum(axis=-1) / self.tested.sum(axis=-1)

    @cached_property
    def balanced_accuracy(self) -> np.ndarray:
        """(criteria, depths, folds): the pooled balanced accuracy, plus each fold's linearised deviation from it.

        That is the fold's own balanced accuracy if it has an equal share of each class, and is defined if it lacks one.
        """
        is_present = self.tested.any(axis=0)
        tested, correct = self.tested[:, is_present], self.correct[..., is_present]
        recall = correct.sum(axis=2, keepdims=True) / tested.sum(axis=0)
        return (recall + (correct - recall * tested) / tested.mean(axis=0)).mean(axis=-1)

    @property
    def majority_accuracy(self) -> np.ndarray:
        """The accuracy (folds,) of always predicting the largest class."""
        return self.tested[:, self.tested.sum(axis=0).argmax()] / self.tested.sum(axis=1)

    @property
    def max_selectable_depth(self) -> int:
        counts = 2 * self.leaves.max(axis=(0, 2)) * self.tested.shape[1]
        return max(int(np.count_nonzero(counts <= MAX_SELECTED_COUNTS)), 1)

    def get_fold_scores(self, metric: Metric) -> np.ndarray:
        return self.accuracy if metric == "accuracy" else self.balanced_accuracy

    def compute_pooled_metrics(self) -> dict[str, np.ndarray]:
        """Metrics (criteria, depths) over the pooled predictions of all folds, since a fold may lack a rare class."""
        actual = self.tested.sum(axis=0).astype(float)
        predicted, correct = self.predicted.sum(axis=2).astype(float), self.correct.sum(axis=2)
        row_count, is_present = actual.sum(), actual > 0
        covariance = correct.sum(axis=-1) * row_count - (predicted * actual).sum(axis=-1)
        denominator = np.sqrt((row_count**2 - (predicted**2).sum(axis=-1)) * (row_count**2 - (actual**2).sum()))
        return {
            "balanced_accuracy": self.balanced_accuracy.mean(axis=-1),
            "macro_f1": (2 * correct[..., is_present] / (actual + predicted)[..., is_present]).mean(axis=-1),
            "mcc": np.divide(covariance, denominator, out=np.zeros_like(denominator), where=denominator > 0),
        }

    def select_criterion_and_depth(self, metric: Metric) -> tuple[str, int]:
        """The criterion with the higher score at full depth, and its depth by the one-standard-error rule."""
        scores = self.get_fold_scores(metric)
        gini, entropy = scores[:, -1].mean(axis=1)
        criterion_index = int(entropy > gini + 1e-12)
        by_fold = scores[criterion_index, : self.max_selectable_depth]
        means = by_fold.mean(axis=1)
        standard_error = by_fold[means.argmax()].std(ddof=1) / np.sqrt(by_fold.shape[1])
        return CRITERIA[criterion_index], int(np.argmax(means >= means.max() - standard_error)) + 1

    def test_difference(self, metric: Metric, depth: int, unit_count: int, alpha: float) -> AccuracyDifference:
        """Test entropy's score minus gini's."""
        gini, entropy = self.get_fold_scores(metric)[:, depth - 1]
        return run_corrected_t_test(entropy - gini, unit_count, alpha)


@dataclass(frozen=True)
class SelectedScores:
    """The held-out predictions at the selected criterion and depth, as counts of rows."""

    confusion: np.ndarray  # (actual classes, predicted classes)
    tested: np.ndarray  # (clusters, classes); there is one cluster if the sampling unit is the row
    correct: np.ndarray  # (clusters, classes)

    def compute_baseline_p_value(self, metric: Metric, is_time_ordered: bool = False) -> float:
        """A one-sided test of the advantage over the majority-class baseline, on independent rows or clusters.

        Each row has an advantage whose total is the score's excess over the baseline. With d the advantages of the
        independent units, z = Σd / √Σd². For the accuracy of independent rows, the exact sign test is used.
        """
        class_counts = self.confusion.sum(axis=1)
        if metric == "accuracy":
            weights, expected = np.ones(len(class_counts)), np.arange(len(class_counts)) == class_counts.argmax()
        else:
            # If predictions are independent of the label, a class's recall is the fraction of rows predicted as it.
            weights, expected = 1 / class_counts.clip(1), self.confusion.sum(axis=0) / class_counts.sum()
        null_variances = weights**2 * expected * (1 - expected)
        if len(self.tested) > 1:
            null_variance = class_counts * compute_design_effects(self.tested, is_time_ordered) @ null_variances
            advantages = (self.correct - expected * self.tested) @ weights
            total, squares = advantages.sum(), advantages @ advantages
            if is_time_ordered:
                squares *= np.average(compute_serial_inflation(self.tested), weights=class_counts)
        else:
            null_variance = self.tested[0] @ null_variances
            correct, incorrect = self.correct[0], self.tested[0] - self.correct[0]
            gains, losses = weights * (1 - expected), weights * expected
            total, squares = correct @ gains - incorrect @ losses, correct @ gains**2 + incorrect @ losses**2
            if metric == "accuracy" and squares:
                return float(bdtr(int(incorrect @ losses), int(squares), 0.5))
        # Σd² is too small if the few units of a rare class are all correct by chance.
        variance = max(squares, null_variance)
        return float(ndtr(-total / np.sqrt(variance))) if variance else 1.0


def run_corrected_t_test(differences: np.ndarray, unit_count: int, alpha: float) -> AccuracyDifference:
    """Nadeau and Bengio's two-sided test of paired accuracies, whose training sets overlap.

    t = mean(d) / √((1/J + n_test/n_train)·s²), and for J folds n_test/n_train is 1/(J − 1).
    """
    # Rounding error must not turn a tie into a difference.
    fold_count, mean = len(differences), round(float(differences.mean()), 14) + 0.0
    variance = float(differences.var(ddof=1))
    if np.ptp(differences) < 1e-12:
        # Identical differences give zero sample variance, so use the binomial variance of the units that differ.
        rate = np.clip(abs(mean), 1 / unit_count, 1 - 1 / unit_count)
        variance = rate * (1 - rate) * fold_count / unit_count
    standard_error = np.sqrt((1 / fold_count + 1 / (fold_count - 1)) * variance)
    margin = float(-stdtrit(fold_count - 1, alpha / 2) * standard_error)
    p_value = float(2 * stdtr(fold_count - 1, -abs(mean) / standard_error))
    return AccuracyDifference(mean, max(mean - margin, -1.0), min(mean + margin, 1.0), p_value)


def get_criterion_verdict(difference: float, p_value: float | None, alpha: float) -> str:
    return NO_DIFFERENCE if p_value is None or p_value > alpha else CRITERIA[difference > 0]
