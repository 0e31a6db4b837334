"""The steps behind the assets of the patterns and rules stages."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from sievework.dataset import Transactions
from sievework.execution.executor import Executor, collect_if_small, estimate_bytes
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.data.transaction_database import PatternQuery
from sievework.patterns.index.maximal import select_maximal
from sievework.patterns.index.representatives import assign_representatives
from sievework.patterns.lcm.support_threshold import MinCountSelection, count_distinct_subsets
from sievework.patterns.messages import describe_headline, describe_patterns, describe_rule_scope, describe_rule_tests
from sievework.patterns.mining.driver import (
    MiningResult,
    PatternData,
    load_patterns,
    mine_with_apriori,
    mine_with_lcm,
    to_pattern_rows,
)
from sievework.patterns.mining.local import build_options, build_query, find_item_ids
from sievework.patterns.rules.association_rules import (
    RuleSet,
    add_missing_subsets,
    add_productive_rules,
    build_rule_limit_error,
    build_rule_set,
    search_rules,
)
from sievework.patterns.rules.headlines import select_headlines
from sievework.patterns.rules.related_items import drop_related_rules
from sievework.patterns.rules.rule_tests import RuleTester
from sievework.patterns.rules.support_counting import SupportCounter
from sievework.settings.patterns import PatternSettings, RuleSettings
from sievework.step_result import Presentation, StepResult

_MAX_SELECTED_PATTERNS = 500_000  # the maximal patterns among more closed ones are mined from the rows


@dataclass(frozen=True)
class MinedPatterns(StepResult):
    """The patterns of one kind."""

    kind: ClassVar[str]

    data: PatternData
    threshold: MinCountSelection
    pattern_count: int
    metadata: dict[str, Any]
    item_names: pa.Array
    message: str

    @classmethod
    def from_result(cls, result: MiningResult, transactions: Transactions, **fields: Any) -> Self:
        max_item_count = 0 if result.pattern_count else int(transactions.item_counts.max(initial=0))
        message = describe_patterns(
            result.pattern_count, f"{cls.kind} pattern", result.threshold, transactions.row_count, max_item_count
        )
        return cls(*result, transactions.item_names, message, **fields)

    @property
    def min_count(self) -> int:
        return self.threshold.min_count

    @property
    def summary(self) -> dict[str, Any]:
        return self.threshold.summary | {self.kind: self.pattern_count}

    def to_patterns(self) -> Patterns:
        """The patterns as item ids, on the driver, in the order of the table."""
        return load_patterns(self.data, self.item_names)

    def _present_table(self, key: str, summary: dict[str, Any]) -> Presentation:
        return Presentation({key: to_pattern_rows(self.data, self.item_names)}, summary, metadata=self.metadata)


@dataclass(frozen=True)
class ClosedPatterns(MinedPatterns):
    kind = "closed"

    def present(self) -> Presentation:
        return self._present_table("closed_patterns", self.summary)


@dataclass(frozen=True)
class MaximalPatterns(MinedPatterns):
    kind = "maximal"

    def present(self) -> Presentation:
        return self._present_table("maximal_patterns", {"maximal": self.pattern_count})


@dataclass(frozen=True)
class FrequentItemsets(MinedPatterns):
    kind = "frequent"

    def present(self) -> Presentation:
        return self._present_table("frequent_itemsets", self.summary)


@dataclass(frozen=True)
class RepresentativePatterns(MinedPatterns):
    kind = "representative"

    indices: np.ndarray  # of the representatives among the closed patterns, ascending
    assignment: np.ndarray  # for each closed pattern, the index among the closed patterns of its representative
    tolerance: float
    closed_message: str
    frequent_query: PatternQuery | None  # None if some frequent itemsets are in no closed pattern within `max_length`

    @property
    def summary(self) -> dict[str, Any]:
        return self.threshold.summary | {"closed": len(self.assignment), "representative": self.pattern_count}

    def present(self) -> Presentation:
        compression = [{"kind": kind, "patterns": self.summary[kind]} for kind in ("closed", "representative")]
        if self.frequent_query is not None:
            count, is_exact = count_distinct_subsets(self.to_patterns(), len(self.item_names), self.frequent_query)
            compression.insert(0, {"kind": "frequent" if is_exact else "frequent, at least", "patterns": count})
        message = (
            f"{self.pattern_count:,} representative patterns cover them all, "
            f"with a relative count error of at most {100 * self.tolerance:g}%."
        )
        return Presentation(
            tables={"representative_patterns": to_pattern_rows(self.data, self.item_names)},
            summary=self.summary | {"tolerance": self.tolerance},
            messages=(self.closed_message, *([message] if self.pattern_count < len(self.assignment) else [])),
            metadata={"compression": compression},
        )


@dataclass(frozen=True)
class AssociationRules(StepResult):
    rules: RuleSet
    headline_indices: list[int]
    item_names: pa.Array
    min_confidence: float
    summary: dict[str, Any]
    messages: tuple[str, ...]
    itemset_count: int
    itemset_message: str

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The columns of the table after the two sides."""
        is_headline = np.isin(np.arange(self.rules.size), self.headline_indices)
        return self.rules.measures | self.rules.tests | {"headline": is_headline}

    def present(self) -> Presentation:
        sides = {"antecedent": self.rules.antecedents, "consequent": self.rules.consequents}
        columns = {name: side.to_names(self.item_names) for name, side in sides.items()} | self.columns
        return Presentation(
            tables={"association_rules": pa.table(columns)},
            summary=self.summary | {"min_confidence": self.min_confidence},
            messages=(*(self.messages if self.itemset_count else ()), self.itemset_message),
        )


def mine_closed_patterns(transactions: Transactions, settings: PatternSettings, executor: Executor) -> ClosedPatterns:
    min_count = settings.get_explicit_count(transactions.row_count)
    options = build_options(settings, transactions.item_names, "closed", min_count, settings.budget)
    return ClosedPatterns.from_result(mine_with_lcm(transactions, options, executor), transactions)


def mine_maximal_patterns(
    transactions: Transactions,
    closed_patterns: ClosedPatterns | None,
    settings: PatternSettings,
    executor: Executor,
) -> MaximalPatterns:
    """Mine at the `min_count` of `closed_patterns`. Without them, `settings` select the same count."""
    if closed_patterns is None:
        min_count, budget = settings.get_explicit_count(transactions.row_count), settings.budget
    elif settings.max_length is None and closed_patterns.pattern_count <= _MAX_SELECTED_PATTERNS:
        # With `max_length`, a closed pattern's supersets may be omitted.
        maximal = select_maximal(closed_patterns.to_patterns(), len(transactions.item_names))
        return MaximalPatterns.from_result(
            MiningResult(maximal, closed_patterns.threshold, maximal.size, {}), transactions
        )
    else:
        min_count, budget = closed_patterns.min_count, settings.max_patterns
    options = build_options(settings, transactions.item_names, "maximal", min_count, budget)
    return MaximalPatterns.from_result(mine_with_lcm(transactions, options, executor), transactions)


def select_representative_patterns(
    transactions: Transactions, closed_patterns: ClosedPatterns, settings: PatternSettings
) -> RepresentativePatterns:
    data = closed_patterns.data
    indices = assignment = np.arange(closed_patterns.pattern_count)
    if settings.tolerance:
        closed = closed_patterns.to_patterns()
        assignment = assign_representatives(closed, settings.tolerance)
        indices = np.unique(assignment)
        data = closed.take(indices)
    return RepresentativePatterns.from_result(
        MiningResult(data, closed_patterns.threshold, len(indices), {}),
        transactions,
        indices=indices,
        assignment=assignment,
        tolerance=settings.tolerance,
        closed_message=closed_patterns.message,
        frequent_query=None if settings.max_length else build_query(settings, transactions.item_names, "frequent"),
    )


def mine_frequent_itemsets(
    transactions: Transactions, pattern_settings: PatternSettings, rule_settings: RuleSettings, executor: Executor
) -> FrequentItemsets:
    row_count = transactions.row_count
    min_count = rule_settings.get_explicit_count(row_count) or pattern_settings.get_explicit_count(row_count)
    options = build_options(pattern_settings, transactions.item_names, "frequent", min_count, rule_settings.budget)
    mine = mine_with_apriori if rule_settings.miner == "apriori" else mine_with_lcm
    return FrequentItemsets.from_result(mine(transactions, options, executor), transactions)


def generate_association_rules(
    transactions: Transactions,
    frequent_itemsets: FrequentItemsets,
    pattern_settings: PatternSettings,
    rule_settings: RuleSettings,
    executor: Executor,
) -> AssociationRules:
    """Generate and test the rules on the driver. Counts that the itemsets lack come from the transactions."""
    row_count, item_names, alpha = transactions.row_count, transactions.item_names, rule_settings.alpha
    query = build_query(pattern_settings, item_names, "frequent")
    allowed_consequents = find_item_ids(rule_settings.consequent, item_names, "consequent")
    itemsets = add_missing_subsets(
        frequent_itemsets.to_patterns(), query, partial(_count_support, transactions), pattern_settings.max_patterns
    )
    rule_min_count = rule_settings.get_explicit_count(row_count)
    limit = rule_settings.get_rule_limit(bool(rule_min_count or pattern_settings.get_explicit_count(row_count)))
    search = search_rules(itemsets, row_count, query, allowed_consequents, rule_settings, limit)
    if search.truncation and rule_min_count:
        raise build_rule_limit_error(itemsets, search.truncation, rule_settings)

    design = transactions.design
    tester = RuleTester(search.lattice, transactions, alpha)
    if rule_settings.min_confidence == "auto":
        search = add_productive_rules(search, query, allowed_consequents, rule_settings, limit, tester)
    rules = build_rule_set(drop_related_rules(search, transactions.related_items), tester)
    headlines = [] if design.warning else select_headlines(rules, search.lattice)
    summary = {
        "rules": rules.size,
        "complete": search.truncation is None,
        "significant": int(np.count_nonzero(rules.tests["q_value"] <= alpha)),
        "productive": int(np.count_nonzero(rules.tests["productive"])),
        "headlines": len(headlines),
        "error_rate": None if design.warning else alpha,
        "tested_rows": row_count,
        "units": design.unit_count if design.cluster_fields else row_count,
    }
    messages = (
        *describe_rule_tests(summary, design.warning, rule_settings),
        *(describe_headline(rules, headline, item_names) for headline in headlines),
        *describe_rule_scope(summary, design, search.truncation),
    )
    return AssociationRules(
        rules,
        [headline.rule_index for headline in headlines],
        item_names,
        float(rules.measures["confidence"].min(initial=rule_settings.confidence_threshold)),
        summary,
        messages,
        frequent_itemsets.pattern_count,
        frequent_itemsets.message,
    )


def _count_support(transactions: Transactions, levels: list[np.ndarray]) -> list[np.ndarray]:
    item_count = len(transactions.item_names)
    byte_count = estimate_bytes(transactions.row_count, 2, int(transactions.item_counts.sum()))
    rows = collect_if_small(transactions.rows, byte_count, columns=["items"])
    return SupportCounter(rows, item_count, np.arange(item_count)).count_itemsets(levels)
