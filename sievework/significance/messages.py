"""The sentences that describe a significance result."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sievework.significance.discoveries.table import Discoveries
from sievework.significance.result import MultipleTestingResult
from sievework.statistics import corrections
from sievework.statistics.threshold_tables import BIN_COUNT, THRESHOLDS
from sievework.utils.formatting import format_count, format_list


def format_headline(result: MultipleTestingResult) -> str:
    settings, pattern_count = result.settings, result.statistics.family_size
    discovery_count = result.decision.discoveries
    error_rate = "family-wise error" if settings.method in corrections.FAMILY_WISE_METHODS else "false discovery"
    control = f"the {error_rate} rate controlled at {100 * settings.alpha:g}%"
    if not pattern_count:
        return f"Nothing is significant, because no pattern is in at least {result.min_count:,} rows."
    if not discovery_count:
        ending = "" if result.dependence_warning else f", with {control}"
        units = (
            result.transactions.design.describe_units()
            if result.is_clustered
            else format_count(result.unit_count, "row")
        )
        return f"Nothing is significant among {format_count(pattern_count, 'pattern')} tested on {units}{ending}."
    if result.dependence_warning:
        return (
            f"{discovery_count:,} of {format_count(result.statistics.histograms.test_count, 'test')} would be "
            "significant if the rows were independent. No error rate is guaranteed, and all may be false discoveries."
        )
    verb = "is" if discovery_count == 1 else "are"
    noun = result.transactions.class_noun.singular
    if len(result.data.margins.class_counts) == 2:
        claim = f"{format_count(pattern_count, 'pattern')} tested {verb} associated with a {noun}"
    else:
        claim = f"{result.statistics.histograms.test_count:,} pattern-{noun} pairs {verb} significant"
    return f"{discovery_count:,} of {claim}, with {control}."


def format_explanations(result: MultipleTestingResult, classes: Sequence[Any]) -> list[str]:
    """Explain what prevented discoveries, with the remedy if there is one."""
    settings = result.settings
    if not result.statistics.family_size:
        return ["Lower patterns.min_count, or loosen the limits on the patterns."]
    margins = result.data.margins
    if margins.stratum_count > 1 and np.count_nonzero(margins.counts, axis=1).max() < 2:
        noun = result.transactions.class_noun.singular
        return [f"Each stratum has a single {noun}, so no rows can be compared. Adjust for fewer or coarser columns."]
    if result.is_clustered:
        return [] if result.decision.discoveries else [_explain_no_discoveries(result)]
    if settings.permutations < (min_permutations := corrections.compute_min_permutations(settings.alpha)):
        warning = (
            f"{format_count(settings.permutations, 'permutation')} cannot resolve alpha = {settings.alpha:g}: that is "
            "too few for yb, dpfdr and westfall_young to find anything. Set significance.permutations to at least "
            f"{min_permutations:,}, or use a method such as by, which needs none."
        )
        if settings.method in corrections.PERMUTATION_METHODS:
            return [warning]
        return [warning, *_explain_untestable_classes(result, classes)]
    return _explain_untestable_classes(result, classes) or (
        [] if result.decision.discoveries else [_explain_no_discoveries(result)]
    )


def format_messages(result: MultipleTestingResult, discoveries: Discoveries, classes: Sequence[Any]) -> tuple[str, ...]:
    """Return the headline, what was tested, and the explanations.

    No sentence names a pattern: the error rate is pooled over the classes, and does not hold for any one of them.
    """
    lines = [format_headline(result), *_describe_tested_rows(result)]
    if listed_count := len(discoveries.label):
        redundant_count = np.count_nonzero(discoveries.measures["redundant"])
        lines.append(
            f"{redundant_count:,} of {format_count(listed_count, 'listed discovery', 'listed discoveries')} "
            f"{'is' if redundant_count == 1 else 'are'} redundant, that is, no stronger than a shorter pattern."
        )
    if result.pattern_settings.min_count == "testable":
        lines.append(
            f"Every closed pattern in at least {format_count(result.min_count, 'row')} was tested, regardless of "
            "patterns.tolerance. No rarer pattern could reach the threshold."
        )
    if result.decision.discoveries > (max_reported := result.settings.max_reported):
        lines.append(f"Only the strongest discoveries are listed: significance.max_reported is {max_reported:,}.")
    return (*lines, *format_explanations(result, classes))


def _describe_tested_rows(result: MultipleTestingResult) -> list[str]:
    lines = [result.dependence_warning] if result.dependence_warning else []
    if result.is_clustered:
        method, requested_method = result.decision.method, result.settings.method
        lines.append(
            f"The {result.transactions.row_count:,} rows are not independent. All are counted, and the tests take "
            f"their uncertainty from the {result.transactions.design.describe_units()}. The correction is {method}"
            + ("." if method == requested_method else f", because {requested_method} applies to independent rows only.")
        )
    if result.settings.adjust_for:
        strata = format_count(int(np.count_nonzero(result.data.margins.stratum_sizes)), "stratum", "strata")
        lines.append(
            f"Tests, odds ratios and lifts are adjusted for {format_list(result.settings.adjust_for)}: rows are "
            f"compared{'' if result.is_clustered else ', and labels permuted,'} only within {strata}."
        )
    return lines


def _explain_untestable_classes(result: MultipleTestingResult, classes: Sequence[Any]) -> list[str]:
    """Name the classes whose minimum attainable p-value, over the tested family, is above the threshold."""
    row_count, class_sizes = result.data.margins.row_count, result.data.margins.class_counts
    counts = result.statistics.counts[result.statistics.counts < row_count]
    if not len(counts):
        return []
    threshold = result.decision.threshold or result.settings.alpha / result.statistics.histograms.test_count
    min_log_p = np.array(
        [
            result.data.margins.compute_min_log_p(label, counts, enriched_only=True).min()
            for label in range(len(classes))
        ]
    )
    # A majority class is not named: its p-values are limited by the size of the other classes.
    untestable = np.flatnonzero((min_log_p > math.log(threshold) + 1e-9) & (2 * class_sizes <= row_count))
    if not len(untestable):
        return []
    min_p = math.exp(min_log_p[untestable].min())
    detail = f"the minimum attainable p is {min_p:.2g}, and the threshold is {threshold:.2g}"
    if not result.decision.discoveries and class_sizes.min() > 2 * counts.max():
        return [f"No pattern is in more than {format_count(counts.max(), 'row')}, too few to be significant: {detail}."]
    descriptions = [f"{classes[label]} ({format_count(class_sizes[label], 'row')})" for label in untestable.tolist()]
    listing = format_list(descriptions)
    singular, plural = map(str.capitalize, result.transactions.class_noun)
    subject = f"{singular} {listing} is" if len(untestable) == 1 else f"{plural} {listing} are"
    return [f"{subject} too small for any pattern tested to be significant: {detail}. More rows would help."]


def _explain_no_discoveries(result: MultipleTestingResult) -> str:
    histograms = result.statistics.histograms
    bin_index = int(np.argmax(histograms.observed > 0))
    if bin_index == BIN_COUNT:
        noun = "weighted p-value" if result.is_clustered else "p-value"
        return f"No pattern is close to significance: every {noun} is above {THRESHOLDS[-1]:.2g}."
    log_p = result.statistics.tests.log_p.min(initial=result.statistics.log_p_limit)
    if result.is_clustered:
        return (
            f"The strongest pattern has a weighted p-value of {math.exp(log_p):.2g}, and the threshold is "
            f"{result.decision.threshold:.2g}. Power depends on the number of sampling units more than on that of rows."
        )
    rejecting_count = corrections.count_rejecting_permutations(histograms)[bin_index]
    return (
        f"The strongest pattern has p = {math.exp(log_p):.2g}. A p-value about as small occurred "
        f"in {rejecting_count:,} of {histograms.permutations:,} permutations."
    )
