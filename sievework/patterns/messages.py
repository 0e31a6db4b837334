"""The messages of the patterns and rules stages."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sievework.dataset import SamplingDesign
from sievework.patterns.lcm.support_threshold import EXPLICIT_REASON, MinCountSelection, compute_count_floor
from sievework.patterns.rules.association_rules import RuleSet
from sievework.patterns.rules.headlines import Headline
from sievework.settings.patterns import RuleSettings
from sievework.utils.formatting import format_count, format_list, format_percent

_DENSE_SUPPORT = 0.25  # an automatic `min_count` above this fraction of the rows gets a hint


def describe_patterns(
    pattern_count: int, noun: str, selection: MinCountSelection, row_count: int, max_item_count: int
) -> str:
    """`max_item_count` is the count of the most frequent item. It explains an empty result."""
    threshold = f"at least {selection.min_count:,} of the {row_count:,} rows"
    if pattern_count:
        subject = f"{pattern_count:,} {noun}s are" if pattern_count > 1 else f"1 {noun} is"
        sentence = f"{subject} in {threshold} (minimum count: {selection.reason})."
        is_dense = selection.reason != EXPLICIT_REASON and selection.min_count > max(
            _DENSE_SUPPORT * row_count, compute_count_floor(row_count)
        )
        return sentence + (" The data is dense: to find rarer patterns, set max_length to 2 or 3." if is_dense else "")
    if max_item_count < selection.min_count:
        cause = f"the most frequent item is in {max_item_count:,}"
    else:
        cause = "none meets the limits on length and items"
    return f"No {noun} is in {threshold}: {cause} (minimum count: {selection.reason})."


def describe_rule_tests(summary: dict[str, Any], dependence_warning: str | None, settings: RuleSettings) -> list[str]:
    criteria = f"a confidence of at least {settings.confidence_threshold:g}"
    limits = f" and a lift of at least {settings.min_lift:g}" if settings.min_lift else ""
    limits += f" for the consequent {format_list(settings.consequent, separator=' or ')}" * bool(settings.consequent)
    rule_count, productive_count = summary["rules"], summary["productive"]
    if not rule_count:
        remedy = "lower min_confidence, min_lift or min_count"
        return [f"No rule among the frequent itemsets has {criteria}{limits}; {remedy}."]
    rules = f"{format_count(rule_count, 'rule')} with {criteria}{limits}"
    if settings.min_confidence == "auto":
        rules = format_count(rule_count, "listed rule") + limits.replace(" and ", " with ", bool(settings.min_lift))
    if dependence_warning:
        return [f"No error rate holds for the {rules}, so none is reported as a finding.", dependence_warning]
    error_rate = f"at a family-wise error rate of {100 * settings.alpha:g}%"
    if not productive_count:
        return [f"No rule is significant and productive {error_rate}, out of {rules}."]
    return [
        f"{productive_count:,} of {rules} {'is' if productive_count == 1 else 'are'} significant and productive "
        f"(every item strengthens the rule) {error_rate}."
    ]


def describe_headline(rules: RuleSet, headline: Headline, names: np.ndarray | pa.Array) -> str:
    index = headline.rule_index
    antecedent, consequent = (
        " and ".join(map(str, names.take(side.get_items(index)))) for side in (rules.antecedents, rules.consequents)
    )
    confidence, lift = rules.measures["confidence"][index], rules.measures["lift"][index]
    return (
        f"{antecedent} → {consequent}: confidence {format_percent(confidence)} "
        f"({rules.measures['count'][index]:,} of {rules.antecedents.counts[index]:,} rows), "
        f"against {format_percent(confidence / lift)} of all rows (lift {lift:,.2f})."
    ) + (" One item almost always implies another, so this may hold by definition." if headline.is_implication else "")


def describe_rule_scope(
    summary: dict[str, Any], design: SamplingDesign, truncation: tuple[int, int] | None
) -> Iterator[str]:
    if summary["rules"] and design.cluster_fields:
        units = design.describe_units()
        yield f"The rows are not independent. All are counted, and the tests take their uncertainty from the {units}."
    if truncation:
        length, count = truncation
        shorter = f", and every rule of fewer than {length} items" if length > 2 else ""
        yield (
            f"Only the {summary['rules']:,} shortest rules are listed: "
            f"every rule of {length} items with a count above {count:,}{shorter}."
        )
