"""The library calls for patterns and rules."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

from pyspark.sql import SparkSession

from sievework.cleaning.call_input import load_baskets, parse_call_settings, select_arguments
from sievework.cleaning.result import Part
from sievework.errors import InputError
from sievework.frames.basket_formats import BasketFormat
from sievework.patterns import declarations, steps
from sievework.patterns.data.transaction_database import PatternQuery
from sievework.patterns.mining.local import build_query
from sievework.patterns.results import PatternResult, RuleResult
from sievework.settings.patterns import PatternSettings, RuleSettings

_STEP_BY_KIND = {
    "closed": declarations.closed_patterns,
    "frequent": declarations.frequent_itemsets,
    "maximal": declarations.maximal_patterns,
    "representative": declarations.representative_patterns,
}
_PATTERN_DEFAULTS = PatternSettings()
_RULE_DEFAULTS = RuleSettings()


def mine_patterns(
    baskets: Any,
    min_count: int | Literal["auto"] = "auto",
    *,
    kind: Literal["closed", "frequent", "maximal", "representative"] = "closed",
    min_support: float | None = None,
    tolerance: float = _PATTERN_DEFAULTS.tolerance,
    min_length: int = 1,
    max_length: int | None = None,
    required: Iterable[Hashable] = (),
    excluded: Iterable[Hashable] = (),
    miner: Literal["lcm", "apriori"] = "lcm",
    budget: int = _PATTERN_DEFAULTS.budget,
    max_patterns: int = _PATTERN_DEFAULTS.max_patterns,
    format: BasketFormat | None = None,
    spark: SparkSession | None = None,
    settings: Mapping[str, Any] | None = None,
) -> PatternResult:
    """Mine closed, frequent, maximal or representative patterns.

    Parameters
    ----------
    baskets : lists of items, matrix, DataFrame or path
        Baskets, a matrix of flags or quantities, or a table, whose numbers are binned as in cleaning. An item that is
        repeated in a basket counts once.
    min_count : int or "auto"
        Minimum number of baskets that contain a pattern. "auto" selects the lowest count within `budget`.
    kind : {"closed", "frequent", "maximal", "representative"}
        The patterns to return.
    min_support : float, optional
        The minimum count as a fraction of the baskets, instead of `min_count`.
    tolerance : float
        A representative covers each subset whose count it underestimates by at most this fraction.
    min_length, max_length : int, optional
        Limits on the number of items in a pattern.
    required : iterable of hashable
        Items that every pattern must contain.
    excluded : iterable of hashable
        Items that are removed from the baskets before mining.
    miner : {"lcm", "apriori"}
        The algorithm for frequent itemsets. Both find the same itemsets; "lcm" is faster.
    budget : int
        Maximum number of patterns for `min_count="auto"`: frequent itemsets if `kind` is "frequent", and otherwise
        closed patterns.
    max_patterns : int
        A minimum count that gives more patterns than this raises an InputError.
    format : {"baskets", "matrix", "table", "long"}, optional
        How to read `baskets`. It is required where the shape alone is ambiguous.
    spark : SparkSession, optional
        Distributes the search. The result does not depend on it.
    settings : dict, optional
        Any other settings, by the keys of `--set`, such as `{"dependence.group_column": "patient"}`.

    Returns
    -------
    PatternResult
        `table` has the columns `items` and `count`. `support`, `subsets` and `supersets` query it.

    Examples
    --------
    >>> result = mine_patterns([["a", "b"], ["a", "b"], ["a"]], min_count=2)
    >>> result.table.to_numpy().tolist()
    [[['a'], 3], [['a', 'b'], 2]]
    """
    arguments = select_arguments(locals(), "patterns") | {"rules.miner": miner, "rules.budget": budget}
    if kind not in _STEP_BY_KIND:
        raise InputError(f"kind cannot be {kind!r}: expected one of {', '.join(_STEP_BY_KIND)}")
    parsed = parse_call_settings(settings, arguments)
    if parsed.rules.miner == "apriori" and kind != "frequent":
        raise InputError(f"miner='apriori' finds frequent itemsets only: set kind='frequent', not {kind!r}")
    data = load_baskets(baskets, None, spark, parsed, format, Part.ITEMS)
    arguments |= {"patterns.required": data.name_items(required), "patterns.excluded": data.name_items(excluded)}
    runner = data.create_runner(parsed := parse_call_settings(settings, arguments))
    if kind == "maximal":
        runner.arguments["closed_patterns"] = None  # mining the maximal patterns directly is faster
    result: steps.MinedPatterns = runner.compute(_STEP_BY_KIND[kind])
    is_unconstrained = build_query(parsed.patterns, result.item_names, "closed") == PatternQuery()
    is_lossless = kind in ("closed", "frequent") and is_unconstrained
    summary = {"rows": data.clean_dataset.dataset.schema.row_count, "closed": None, "representative": None}
    messages = (result.message, *data.list_messages(runner))
    return PatternResult(summary | _summarize_patterns(result), messages, result.to_patterns, data.items, is_lossless)


def mine_rules(
    baskets: Any,
    min_count: int | Literal["auto"] = "auto",
    *,
    min_support: float | None = None,
    min_confidence: float | Literal["auto"] = _RULE_DEFAULTS.min_confidence,
    min_lift: float = _RULE_DEFAULTS.min_lift,
    max_consequent: int | None = None,
    consequent: Iterable[Hashable] = (),
    alpha: float = _RULE_DEFAULTS.alpha,
    min_length: int = 1,
    max_length: int | None = None,
    required: Iterable[Hashable] = (),
    excluded: Iterable[Hashable] = (),
    miner: Literal["lcm", "apriori"] = "lcm",
    budget: int = _RULE_DEFAULTS.budget,
    max_rules: int = _RULE_DEFAULTS.max_rules,
    max_patterns: int = _PATTERN_DEFAULTS.max_patterns,
    format: BasketFormat | None = None,
    spark: SparkSession | None = None,
    settings: Mapping[str, Any] | None = None,
) -> RuleResult:
    """Mine association rules.

    Parameters
    ----------
    baskets : lists of items, matrix, DataFrame or path
        Baskets, a matrix of flags or quantities, or a table, whose numbers are binned as in cleaning. An item that is
        repeated in a basket counts once.
    min_count : int or "auto"
        Minimum number of baskets that contain both sides of a rule. "auto" selects the lowest count within `budget`.
    min_support : float, optional
        The minimum count as a fraction of the baskets, instead of `min_count`.
    min_confidence : float or "auto"
        Minimum confidence of a rule. "auto" is 0.5, and also admits less confident rules that are productive and
        have one item as their consequent.
    min_lift : float
        Minimum lift of a rule.
    max_consequent : int, optional
        Maximum number of items in a consequent.
    consequent : iterable of hashable
        Items allowed in a consequent. By default, all.
    alpha : float
        The family-wise error rate at which a rule is significant and productive.
    min_length, max_length : int, optional
        Limits on the number of items in a rule, both sides together.
    required : iterable of hashable
        Items that every rule must contain.
    excluded : iterable of hashable
        Items that are removed from the baskets before mining.
    miner : {"lcm", "apriori"}
        The algorithm for frequent itemsets. Both find the same itemsets; "lcm" is faster.
    budget : int
        Maximum number of frequent itemsets, and of rules, for `min_count="auto"`. The shortest rules are returned.
    max_rules : int
        An explicit minimum count that gives more rules than this raises an InputError.
    max_patterns : int
        A minimum count that gives more frequent itemsets than this raises an InputError.
    format : {"baskets", "matrix", "table", "long"}, optional
        How to read `baskets`. It is required where the shape alone is ambiguous.
    spark : SparkSession, optional
        Distributes the search. The result does not depend on it.
    settings : dict, optional
        Any other settings, by the keys of `--set`, such as `{"dependence.group_column": "patient"}`.

    Returns
    -------
    RuleResult
        `table` has `antecedent`, `consequent`, `count`, the measures, `log10_p`, `q_value`, `productive`,
        `redundant` and `headline`, by descending leverage. `findings` states the headline rules.

    Examples
    --------
    >>> result = mine_rules([["a", "b"], ["a", "b"], ["a"]], min_count=2, min_confidence=0.9)
    >>> result.table[["antecedent", "consequent", "confidence"]].to_numpy().tolist()
    [[['b'], ['a'], 1.0]]
    """
    arguments = select_arguments(locals(), "patterns") | select_arguments(locals(), "rules")
    data = load_baskets(baskets, None, spark, parse_call_settings(settings, arguments), format)
    items = {"patterns.required": required, "patterns.excluded": excluded, "rules.consequent": consequent}
    arguments |= {key: data.name_items(values) for key, values in items.items()}
    runner = data.create_runner(parse_call_settings(settings, arguments))
    result: steps.AssociationRules = runner.compute(declarations.association_rules)
    summary = _summarize_patterns(runner.compute(declarations.frequent_itemsets)) | result.summary
    messages = (*result.messages, *data.list_messages(runner))
    return RuleResult(summary, messages, result.rules, result.columns, data.items)


def _summarize_patterns(result: steps.MinedPatterns) -> dict[str, Any]:
    return result.summary | {key: value for key, value in result.metadata.items() if key == "levels"}
