"""The multiple-testing corrections, all computed from one `FamilyPValues`.

Each method assigns non-decreasing q-values to ascending candidate thresholds, and selects the last threshold whose
q-value is at most alpha. As in the papers, m is the number of tests, R(t) the number of observed p-values up to t
(the rejections), and V(t) that number under one permutation.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from sievework.settings.significance import Method
from sievework.statistics.margins import ClassMargins
from sievework.statistics.p_values import FamilyPValues, PValueHistograms
from sievework.statistics.threshold_tables import BIN_COUNT, LOG_THRESHOLDS, THRESHOLDS, find_bins

METHODS: tuple[Method, ...] = get_args(Method)
PERMUTATION_METHODS = ("yb", "dpfdr", "westfall_young")
FAMILY_WISE_METHODS: tuple[Method, ...] = ("westfall_young", "holm", "bonferroni", "lamp")
# A family without permutations has weighted p-values. These methods control the same error rates for them.
# `bh` is the substitute because `by` loses effects between few subjects.
_WEIGHTED_SUBSTITUTES: dict[Method, Method] = {
    method: "bonferroni" if method in FAMILY_WISE_METHODS else "bh" for method in METHODS if method != "by"
}
_CONFIDENCE = 0.95  # of Yekutieli and Benjamini's upper limit on V
_ROUNDING = 1 + 1e-9  # thresholds are inclusive, but a p-value of exactly 1/20 may be rounded up


class CandidateThresholds(NamedTuple):
    log_p: np.ndarray  # ascending
    rejections: np.ndarray  # R(t)


@dataclass(frozen=True)
class CorrectionDecision:
    method: Method
    threshold: float  # p-values up to this are discoveries; 0 if no threshold controls the error rate
    discoveries: int
    estimated_fdr: float
    log_thresholds: np.ndarray  # the candidates that passed
    q_values: np.ndarray

    @property
    def log_cutoff(self) -> float:
        return float(self.log_thresholds[-1]) if len(self.log_thresholds) else -math.inf

    def get_q_values(self, log_p: np.ndarray) -> np.ndarray:
        return self.q_values[np.searchsorted(self.log_thresholds, log_p)]


def compute_min_permutations(alpha: float) -> int:
    return math.ceil(1 / alpha / _ROUNDING)


def resolve_method(method: Method, histograms: PValueHistograms) -> Method:
    """Return `method`, or its substitute if `histograms` has no permutations."""
    return method if histograms.permutations else _WEIGHTED_SUBSTITUTES.get(method, method)


def compute_decisions(
    family: FamilyPValues, margins: ClassMargins, alpha: float, methods: tuple[Method, ...] = METHODS
) -> dict[Method, CorrectionDecision]:
    """Apply those of `methods` that `family` supports."""
    candidates = _list_candidates(family)
    return {
        method: _decide_by_permutation(method, family.histograms, candidates, alpha)
        if method in PERMUTATION_METHODS
        else _decide_by_formula(method, family, margins, candidates, alpha)
        for method in methods
        if resolve_method(method, family.histograms) == method
    }


def _list_candidates(family: FamilyPValues) -> CandidateThresholds:
    """Return the p-value of each listed test, followed by the grid thresholds above them."""
    log_p = np.sort(family.log_p)
    is_unlisted = family.log_p_limit <= LOG_THRESHOLDS
    grid_rejections = family.histograms.observed[:BIN_COUNT].cumsum()
    rejections = np.concatenate([np.arange(1, len(log_p) + 1), grid_rejections[is_unlisted]])
    return CandidateThresholds(np.concatenate([log_p, LOG_THRESHOLDS[is_unlisted]]), rejections)


def _decide_by_formula(
    method: Method,
    family: FamilyPValues,
    margins: ClassMargins,
    candidates: CandidateThresholds,
    alpha: float,
) -> CorrectionDecision:
    """Apply a closed-form method. Each compares a p-value with alpha divided by a correction factor."""
    test_count = max(family.histograms.test_count, 1)
    factors = np.full(len(candidates.rejections) + 1, float(test_count))  # index 0 applies without rejections
    if method in ("bh", "by"):
        factors[1:] /= np.maximum(candidates.rejections, 1)
    if method == "by":
        factors *= _compute_harmonic_number(test_count)
    if method == "holm":
        factors[2:] = np.maximum(test_count - candidates.rejections[:-1], 1)
    if method == "lamp":
        factors[:] = _compute_tarone_factor(family, margins, alpha)
    adjusted = np.exp(candidates.log_p) * factors[1:]
    q_values = _compute_suffix_minima(adjusted) if method in ("bh", "by") else np.maximum.accumulate(adjusted)
    stop = int(np.searchsorted(q_values, alpha * _ROUNDING, side="right"))
    threshold = alpha / factors[stop]
    discoveries = int(candidates.rejections[stop - 1]) if stop else 0
    if stop > len(family.log_p):
        threshold = math.exp(candidates.log_p[stop - 1])
    fdr = _estimate_mean_fdr(family.histograms, candidates.log_p[stop - 1]) if discoveries else 0.0
    log_thresholds = candidates.log_p[:stop]
    return CorrectionDecision(method, threshold, discoveries, fdr, log_thresholds, np.minimum(q_values[:stop], alpha))


def _compute_harmonic_number(number: int) -> float:
    exact = min(number, 1_000_000)
    return float(np.sum(1 / np.arange(1, exact + 1))) + math.log((number + 0.5) / (exact + 0.5))


def _compute_tarone_factor(family: FamilyPValues, margins: ClassMargins, alpha: float) -> int:
    """Return the smallest k such that at most k tests can attain a p-value of alpha / k."""
    labels = margins.tested_classes
    min_log_p = np.concatenate([margins.compute_min_log_p(label, family.counts) for label in labels])
    frequencies = np.tile(family.count_frequencies, len(labels))
    low, high = 1, max(family.histograms.test_count, 1)
    while low < high:
        middle = (low + high) // 2
        testable = frequencies[min_log_p <= math.log(alpha * _ROUNDING / middle)].sum()
        low, high = (low, middle) if testable <= middle else (middle + 1, high)
    return low


def _decide_by_permutation(
    method: Method, histograms: PValueHistograms, candidates: CandidateThresholds, alpha: float
) -> CorrectionDecision:
    rejections = histograms.observed[:BIN_COUNT].cumsum()
    if method == "dpfdr":
        estimates = histograms.compute_null_mean() / np.maximum(rejections, 1)
        q_values = _compute_suffix_minima(estimates)
    else:
        estimates = _estimate_yb_fdr(histograms) if method == "yb" else _estimate_fwer(histograms)
        q_values = np.maximum.accumulate(estimates)
    stop = int(np.searchsorted(q_values, alpha * _ROUNDING, side="right"))
    if not stop or histograms.permutations < compute_min_permutations(alpha):
        return CorrectionDecision(method, 0.0, 0, 0.0, np.zeros(0), np.zeros(0))
    last, discoveries = stop - 1, int(rejections[stop - 1])
    fdr = _estimate_mean_fdr(histograms, LOG_THRESHOLDS[last]) if method in FAMILY_WISE_METHODS else estimates[last]
    refined = _refine_zero_q_values(histograms.test_count, candidates, np.minimum(q_values[:stop], alpha), alpha)
    threshold = float(THRESHOLDS[last])
    return CorrectionDecision(method, threshold, discoveries, float(fdr) if discoveries else 0.0, *refined)


def _refine_zero_q_values(
    test_count: int, candidates: CandidateThresholds, q_values: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Below the smallest permuted p-value the estimate is 0. Replace these q-values with the bound m·p/R."""
    zero_count = int(np.count_nonzero(q_values == 0))
    log_thresholds = LOG_THRESHOLDS[: len(q_values)]
    if not zero_count:
        return log_thresholds, q_values
    fine_count = int(np.searchsorted(candidates.log_p, log_thresholds[zero_count - 1], side="right"))
    fine_thresholds = np.append(candidates.log_p[:fine_count], log_thresholds[zero_count - 1])
    rejections = candidates.rejections[:fine_count]
    rejections = np.append(rejections, rejections[-1] if fine_count else 1)
    bounds = _compute_suffix_minima(test_count * np.exp(fine_thresholds) / np.maximum(rejections, 1))
    bounds = np.minimum(bounds, q_values[zero_count:].min(initial=alpha))
    return np.append(fine_thresholds, log_thresholds[zero_count:]), np.append(bounds, q_values[zero_count:])


def _estimate_yb_fdr(histograms: PValueHistograms) -> np.ndarray:
    """Return the larger of the point and upper estimates of Yekutieli and Benjamini (1999), per threshold."""
    estimates, rejections = np.zeros(BIN_COUNT), histograms.observed.cumsum()
    null = np.zeros(histograms.permutations)
    for bin_index in range(BIN_COUNT):
        null += histograms.null[bin_index]
        min_true = rejections[bin_index] - compute_v95(null)
        expected_false = histograms.test_count * THRESHOLDS[bin_index]
        point = rejections[bin_index] - expected_false if min_true >= expected_false else 0
        # Q(s) = mean of V / (V + s) decreases in s, and Q(0) is the fraction of permutations with V > 0.
        true_count = max(min(min_true, point), 0)
        false_counts = null[null > 0]
        estimates[bin_index] = (false_counts / (false_counts + true_count)).sum()
    return estimates / histograms.permutations / _CONFIDENCE


def compute_v95(null: np.ndarray) -> float:
    """Return the 95th percentile of V over the permutations."""
    index = int(_CONFIDENCE * len(null))
    return float(np.partition(null, index)[index])


def _estimate_fwer(histograms: PValueHistograms) -> np.ndarray:
    """Westfall-Young: the fraction of labelings with a rejection. Including the observed labeling makes it exact."""
    return (1 + count_rejecting_permutations(histograms)) / (1 + histograms.permutations)


def count_rejecting_permutations(histograms: PValueHistograms) -> np.ndarray:
    """Count the permutations with V > 0, per threshold."""
    has_rejection, counts = np.zeros(histograms.permutations, bool), np.empty(BIN_COUNT, np.int64)
    for bin_index in range(BIN_COUNT):
        has_rejection |= histograms.null[bin_index] > 0
        counts[bin_index] = np.count_nonzero(has_rejection)
    return counts


def _estimate_mean_fdr(histograms: PValueHistograms, log_threshold: float) -> float:
    """Return mean V / R at the first grid threshold from `log_threshold` up. Above the grid, m·t bounds mean V."""
    bin_index = int(find_bins(np.array(log_threshold)))
    bound = histograms.test_count * math.exp(log_threshold)
    mean_false = histograms.compute_null_mean()[bin_index] if bin_index < BIN_COUNT else bound
    return min(float(mean_false / max(histograms.observed[: bin_index + 1].sum(), 1)), 1.0)


def _compute_suffix_minima(values: np.ndarray) -> np.ndarray:
    return np.minimum.accumulate(values[::-1])[::-1]
