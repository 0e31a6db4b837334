"""The checks of the patterns and rules stages. They share no code with the miners."""

from functools import partial

import numpy as np

from sievework.dataset import Transactions, collect_small_dataset
from sievework.execution.executor import Batches, collect_partitions, select_columns
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.steps import (
    AssociationRules,
    ClosedPatterns,
    FrequentItemsets,
    MinedPatterns,
    RepresentativePatterns,
)
from sievework.settings.patterns import PatternSettings, RuleSettings, to_exact_fraction
from sievework.step_result import CheckResult, CheckResults

_SAMPLE_SIZE = 20


def check_closed_patterns(closed_patterns: ClosedPatterns, transactions: Transactions) -> CheckResults:
    return {"sampled_counts_match_sql": _check_sampled_counts(closed_patterns, transactions)}


def check_frequent_itemsets(frequent_itemsets: FrequentItemsets, transactions: Transactions) -> CheckResults:
    return {"sampled_supports_match_sql": _check_sampled_counts(frequent_itemsets, transactions)}


def check_representative_patterns(
    representative_patterns: RepresentativePatterns, closed_patterns: ClosedPatterns, settings: PatternSettings
) -> CheckResults:
    closed, representatives = closed_patterns.to_patterns(), representative_patterns.to_patterns()
    indices, assignment = representative_patterns.indices, representative_patterns.assignment
    table_indices = np.searchsorted(indices, assignment).clip(max=representatives.size - 1)
    uncovered = np.union1d(
        _find_uncovered(closed, representatives, table_indices, settings.tolerance),
        np.flatnonzero(indices[table_indices] != assignment),
    )
    description = f"All {closed.size:,} closed patterns are covered by {representatives.size:,} representatives."
    if len(uncovered):
        example = closed.take(uncovered[:1]).to_names(closed_patterns.item_names)[0].as_py()
        description = (
            f"{len(uncovered):,} closed patterns are not covered, such as {example}. Set patterns.tolerance=0."
        )
    return {"every_closed_pattern_is_covered": CheckResult(not len(uncovered), description)}


def check_association_rules(
    association_rules: AssociationRules, frequent_itemsets: FrequentItemsets, rule_settings: RuleSettings
) -> CheckResults:
    rules = association_rules.rules
    is_exempt = rules.tests["productive"] & (rule_settings.min_confidence == "auto")
    minimums = {
        "count": frequent_itemsets.min_count,
        "confidence": np.where(is_exempt, 0, rule_settings.confidence_threshold),
        "lift": rule_settings.min_lift,
    }
    # NaN fails every comparison.
    columns = rules.measures | rules.tests
    failed = [name for name, values in columns.items() if not (values >= minimums.get(name, -np.inf)).all()]
    description = f"All {rules.size:,} rules meet the thresholds."
    if failed:
        description = f"Do not rely on these rules: some values of {', '.join(failed)} are NaN or below the minimum."
    return {"rules_meet_their_thresholds": CheckResult(not failed, description)}


def _check_sampled_counts(result: MinedPatterns, transactions: Transactions) -> CheckResult:
    patterns = result.to_patterns()
    # Evenly spaced, so that the sample includes the output of every task.
    indices = np.linspace(0, patterns.size - 1, min(_SAMPLE_SIZE, patterns.size)).astype(np.int64)
    sample = patterns.take(np.unique(indices))
    expected = _recount_patterns(transactions, sample)
    mismatches = np.flatnonzero(expected != sample.counts)
    if not len(mismatches):
        return CheckResult(True, f"All {sample.size} recounted patterns have the reported count.")
    index = int(mismatches[0])
    items = sample.to_names(transactions.item_names)[index].as_py()
    return CheckResult(
        False,
        f"Do not rely on these counts: {len(mismatches)} of {sample.size} differ. "
        f"{items} is in {expected[index]:,} rows, not {sample.counts[index]:,}.",
    )


def _recount_patterns(transactions: Transactions, patterns: Patterns) -> np.ndarray:
    if not patterns.size:
        return np.zeros(0, np.int64)
    rows = select_columns(collect_small_dataset(transactions).rows, ["items"])
    return np.sum(collect_partitions(rows, partial(_count_partition, patterns, len(transactions.item_names))), axis=0)


def _count_partition(patterns: Patterns, item_count: int, batches: Batches) -> np.ndarray:
    """A row contains a pattern if the product of their indicator vectors is the length of the pattern."""
    from scipy import sparse

    indicators = np.zeros((item_count, patterns.size), np.int32)
    indicators[patterns.items, np.repeat(np.arange(patterns.size), patterns.lengths)] = 1
    counts = np.zeros(patterns.size, np.int64)
    for batch in batches:
        items, offsets = batch["items"].flatten().to_numpy(), batch["items"].offsets.to_numpy()
        incidence = sparse.csr_array((np.ones_like(items), items, offsets - offsets[0]), (len(batch), item_count))
        counts += np.count_nonzero(incidence @ indicators == patterns.lengths, axis=0)
    return counts


def _find_uncovered(closed: Patterns, representatives: Patterns, assigned: np.ndarray, tolerance: float) -> np.ndarray:
    """Indices of the closed patterns that are no subset of `representatives[assigned]`, or exceed `tolerance`."""
    radix = int(max(closed.items.max(initial=0), representatives.items.max(initial=0))) + 1
    present_keys = np.repeat(np.arange(representatives.size), representatives.lengths) * radix + representatives.items
    required_keys = np.repeat(assigned, closed.lengths) * radix + closed.items
    is_missing = present_keys.take(np.searchsorted(present_keys, required_keys), mode="clip") != required_keys
    max_error, differences = (
        to_exact_fraction(tolerance),
        (closed.counts - representatives.counts[assigned]).astype(object),
    )
    is_too_far = differences * max_error.denominator > closed.counts.astype(object) * max_error.numerator
    return np.union1d(np.repeat(np.arange(closed.size), closed.lengths)[is_missing], np.flatnonzero(is_too_far))
