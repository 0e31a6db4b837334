"""Association rules from frequent itemsets, and their measures."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sievework.errors import InputError
from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.data.transaction_database import PatternQuery
from sievework.patterns.lcm.support_threshold import SupportHistogram
from sievework.patterns.rules.lattice import ItemsetLattice, build_patterns, expand_ranges
from sievework.patterns.rules.rule_tests import RuleIndices, RuleTester
from sievework.settings.patterns import RuleSettings

_BATCH_RULES = 2**21  # maximum number of rules from one batch of itemsets


class RuleSearch(NamedTuple):
    """Rules as indices into `lattice`: the shortest first and, within a length, the most frequent."""

    lattice: ItemsetLattice
    rules: RuleIndices
    truncation: tuple[int, int] | None  # if the limit was reached: the (length, count) of the first omitted rule


class RuleSet(NamedTuple):
    """In descending order of leverage."""

    antecedents: Patterns
    consequents: Patterns
    measures: dict[str, np.ndarray]
    tests: dict[str, np.ndarray]  # log10_p, q_value, productive and redundant

    @property
    def size(self) -> int:
        return self.antecedents.size


def search_rules(
    itemsets: Patterns,
    basket_count: int,
    query: PatternQuery,
    allowed_consequents: tuple[int, ...],
    settings: RuleSettings,
    limit: int,
) -> RuleSearch:
    """Split the `itemsets` that match `query` into at most `limit` rules. `itemsets` must be downward closed."""
    lattice, lengths = ItemsetLattice(basket_count, int(itemsets.items.max(initial=0)) + 1), itemsets.lengths
    rule_batches, rule_count = [np.zeros((3, 0), np.int64)], 0
    for length in range(1, int(lengths.max(initial=0)) + 1):
        indices = np.flatnonzero(lengths == length)
        lattice.add_itemsets(itemsets.to_matrix(indices, length), itemsets.counts[indices])
        for batch in _batch_itemsets(lattice, query.required) if length >= max(query.min_length, 2) else ():
            rule_batches.append(_split_itemsets(lattice, batch, settings, allowed_consequents))
            rule_count += rule_batches[-1].shape[1]
            if rule_count > limit:
                rules = np.hstack(rule_batches)
                omitted_count = lattice.levels[-1].counts[rules[2, limit] - lattice.get_level_offset(length)]
                return RuleSearch(lattice, RuleIndices(*rules[:, :limit]), (length, int(omitted_count)))
    return RuleSearch(lattice, RuleIndices(*np.hstack(rule_batches)), None)


def add_productive_rules(
    search: RuleSearch,
    query: PatternQuery,
    allowed_consequents: tuple[int, ...],
    settings: RuleSettings,
    limit: int,
    tester: RuleTester,
) -> RuleSearch:
    """Add the productive rules below the confidence threshold that have one item as their consequent.

    In sparse baskets even the strongest associations have a low confidence, because the consequent is rare.
    """
    lattice, itemsets = search.lattice, search.lattice.to_patterns()
    counts, lengths = itemsets.counts, itemsets.lengths
    if len(lattice.levels) < 3:
        return search
    unions = np.repeat(np.arange(itemsets.size), lengths)
    required_counts = np.bincount(unions[np.isin(itemsets.items, query.required)], minlength=itemsets.size)
    is_candidate = ((lengths >= max(query.min_length, 2)) & (required_counts == len(query.required)))[unions]
    if allowed_consequents:
        is_candidate &= np.isin(itemsets.items, allowed_consequents)
    consequents = lattice.get_level_offset(1) + lattice.levels[1].keys.searchsorted(itemsets.items)
    added = RuleIndices(lattice.get_subset_indices(), consequents, unions).take(is_candidate)
    antecedent, consequent, joint = (counts[indices] for indices in added)
    lift = joint * counts[0] / (antecedent * consequent)
    added = added.take((joint / antecedent < settings.confidence_threshold) & (lift > 1) & (lift >= settings.min_lift))
    rules = RuleIndices(*np.hstack([search.rules, tester.select_productive(added)]))
    order = np.lexsort((rules.unions, -counts[rules.unions], lengths[rules.unions]))
    truncation = search.truncation
    if len(order) > limit:
        omitted = rules.unions[order[limit]]
        cutoffs = filter(None, [truncation, (int(lengths[omitted]), int(counts[omitted]))])
        truncation = min(cutoffs, key=lambda cutoff: (cutoff[0], -cutoff[1]))
    return RuleSearch(lattice, rules.take(order[:limit]), truncation)


def build_rule_set(search: RuleSearch, tester: RuleTester) -> RuleSet:
    itemsets = search.lattice.to_patterns()
    counts, basket_count = itemsets.counts, int(itemsets.counts[0])
    antecedents, consequents, unions = search.rules
    order = np.argsort(counts[antecedents] * counts[consequents] - counts[unions] * basket_count, kind="stable")
    rules = search.rules.take(order)
    sides = itemsets.take(rules.antecedents), itemsets.take(rules.consequents)
    measures = compute_measures(counts[rules.unions], sides[0].counts, sides[1].counts, basket_count)
    return RuleSet(*sides, measures, tester.compute_columns(rules))


def _batch_itemsets(lattice: ItemsetLattice, required: tuple[int, ...]) -> Iterator[np.ndarray]:
    top_level = lattice.levels[-1]
    order = np.argsort(-top_level.counts, kind="stable")
    order = order[np.isin(top_level.items, required).sum(axis=1)[order] == len(required)]
    batch_size = max(_BATCH_RULES >> top_level.items.shape[1], 1)
    return (order[batch_start : batch_start + batch_size] for batch_start in range(0, len(order), batch_size))


def _split_itemsets(
    lattice: ItemsetLattice, batch: np.ndarray, settings: RuleSettings, allowed_consequents: tuple[int, ...]
) -> np.ndarray:
    """Split the top-level itemsets `batch` into rules, in order. The rows are those of RuleIndices.

    Items move to the consequent one at a time, from left to right. Each move can only lower the confidence, so a rule
    below `min_confidence` is pruned with its descendants.
    """
    length, top_level, basket_count = len(lattice.levels) - 1, lattice.levels[-1], lattice.levels[0].counts[0]
    itemset_index, antecedent = np.arange(len(batch)), batch
    consequent = next_position = np.zeros(len(batch), np.int64)
    rule_batches = []
    for consequent_length in range(1, min(length - 1, settings.max_consequent or length) + 1):
        antecedent_length = length - consequent_length
        source, position = expand_ranges(next_position, np.full(len(next_position), length))
        if allowed_consequents:
            is_allowed = np.isin(top_level.items[batch[itemset_index[source]], position], allowed_consequents)
            source, position = source[is_allowed], position[is_allowed]
        subset_indices = lattice.levels[antecedent_length + 1].subset_indices
        antecedent = subset_indices[antecedent[source], position - (consequent_length - 1)]
        count = top_level.counts[batch[itemset_index[source]]]
        antecedent_count = lattice.levels[antecedent_length].counts[antecedent]
        confident = np.flatnonzero(count / antecedent_count >= settings.confidence_threshold)
        source, position, antecedent, count = (array[confident] for array in (source, position, antecedent, count))
        itemset_index, next_position = itemset_index[source], position + 1
        moved_items = top_level.items[batch[itemset_index], position]
        consequent = lattice.find_itemsets(consequent_length, consequent[source], moved_items)
        consequent_count = lattice.levels[consequent_length].counts[consequent]
        lift = count * basket_count / (antecedent_count[confident] * consequent_count)
        antecedent_offset, consequent_offset = map(lattice.get_level_offset, (antecedent_length, consequent_length))
        union = batch[itemset_index] + lattice.get_level_offset(length)
        rules = np.stack([itemset_index, antecedent + antecedent_offset, consequent + consequent_offset, union])
        rule_batches.append(rules[:, lift >= settings.min_lift])
    rules = np.hstack(rule_batches)
    return rules[1:, np.argsort(rules[0], kind="stable")]


def compute_measures(
    joint: np.ndarray, antecedent: np.ndarray, consequent: np.ndarray, row_count: int
) -> dict[str, np.ndarray]:
    """The measures, from the counts of a rule and its sides. Each 0/0 takes its value under independence."""
    excess = joint * row_count - antecedent * consequent
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "count": joint,
            "support": joint / row_count,
            "confidence": joint / antecedent,
            "lift": joint * row_count / (antecedent * consequent),
            "leverage": excess / row_count**2,
            "conviction": np.where(
                excess, antecedent * (row_count - consequent) / (row_count * (antecedent - joint)), 1.0
            ),
            "jaccard": joint / (antecedent + consequent - joint),
            "certainty": np.where(excess, excess / (antecedent * (row_count - consequent)), 0.0),
            "kulczynski": (joint / antecedent + joint / consequent) / 2,
            "zhang": np.where(
                excess, excess / np.maximum(joint * (row_count - antecedent), antecedent * (consequent - joint)), 0.0
            ),
        }


def build_rule_limit_error(itemsets: Patterns, truncation: tuple[int, int], settings: RuleSettings) -> InputError:
    """The suggested `min_count` meets `max_rules` even if every split of every itemset is a rule."""
    histogram = SupportHistogram(1, int(itemsets.counts.max()), settings.max_rules)
    histogram.add(itemsets.counts, 2**itemsets.lengths - 2)
    length_hint = f"max_length={truncation[0] - 1}, " if truncation[0] > 2 else ""
    return InputError(
        f"There are more than {settings.max_rules:,} rules (max_rules). "
        f"Use min_count={histogram.min_count}, {length_hint}or a higher min_confidence."
    )


def add_missing_subsets(
    itemsets: Patterns, query: PatternQuery, count_support: Callable[[list[np.ndarray]], list[np.ndarray]], limit: int
) -> Patterns:
    """Add the subsets that `required` or `min_length` excluded, because a rule needs the counts of both sides."""
    if not query.required and query.min_length == 1:
        return itemsets
    lengths, levels = itemsets.lengths, []
    max_length = int(lengths.max(initial=0))
    level_itemsets = np.zeros((0, max_length + 1), np.int32)
    for length in range(max_length, 0, -1):
        subsets = [np.delete(level_itemsets, position, axis=1) for position in range(length + 1)]
        level_itemsets = np.unique(
            np.vstack([itemsets.to_matrix(np.flatnonzero(lengths == length), length), *subsets]), axis=0
        )
        levels.append(level_itemsets)
        if 2**max_length > limit + 1 or sum(map(len, levels)) > limit:
            raise InputError(f"The rules' sides exceed max_patterns={limit:,} itemsets. Set a lower max_length.")
    return Patterns.concatenate(map(build_patterns, levels, count_support(levels), strict=True))
