"""The table of discoveries, strongest first, with effect sizes and the `redundant` flag."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.data.tidsets import get_max_rows
from sievework.significance.class_tests import ClassTester
from sievework.significance.discoveries import productivity
from sievework.significance.discoveries.minimal_generators import find_generators
from sievework.significance.permutation.family_statistics import FisherTests
from sievework.significance.permutation.labeled_transactions import TestedRows
from sievework.significance.permutation.partitioning import split_by_size
from sievework.significance.result import MultipleTestingResult
from sievework.statistics.effect_sizes import estimate_odds_ratio, estimate_rate
from sievework.utils.hashing import hash_integers

_MAX_PASS_COUNTS = 1 << 21  # tidsets times strata in one pass over the rows; each takes up to 24 bytes


@dataclass(frozen=True)
class Discoveries:
    """Every field has one entry per discovery."""

    patterns: Patterns
    shortest: Patterns
    label: np.ndarray
    measures: dict[str, np.ndarray]

    def build_summary(self, classes: list[str]) -> dict[str, Any]:
        by_class = np.bincount(self.label, minlength=len(classes)).tolist()
        return {
            "listed": len(self.label),
            "not_redundant": int(np.count_nonzero(~self.measures["redundant"])),
            "by_class": dict(zip(classes, by_class, strict=True)),
        }

    def build_columns(self, name_items: Callable[[Patterns], Any], classes: Any) -> dict[str, Any]:
        """Return the public columns, with item and class names. `classes` is a pandas index or an Arrow array."""
        return {
            "items": name_items(self.patterns),
            "count": self.patterns.counts,
            "class": classes.take(self.label),
            **self.measures,
            "shortest": name_items(self.shortest),
        }


class _TestAnalysis(NamedTuple):
    label: np.ndarray  # per test: the reported class
    log_p: np.ndarray  # per test, without its weight
    effect_sizes: dict[str, np.ndarray]
    hashes: np.ndarray  # per test: of its tidset, class and direction
    parent_hashes: np.ndarray  # the same, per item of its generator, without that item
    is_productive: np.ndarray  # aligned with `parent_hashes`


def list_discoveries(result: MultipleTestingResult) -> Discoveries:
    statistics, decision, data, settings = result.statistics, result.decision, result.data, result.settings
    passed = statistics.keep_strongest(len(statistics.tests.log_p), np.nextafter(decision.log_cutoff, math.inf))
    # Ties are broken by content, since the order of the patterns may depend on the plan.
    keys, tests = np.add.reduceat(hash_integers(passed.patterns.items, 0), passed.patterns.offsets[:-1]), passed.tests
    tests = tests.take(np.lexsort((tests.label, keys[tests.pattern], tests.log_p))[: settings.max_reported])
    used, pattern_indices = np.unique(tests.pattern, return_inverse=True)
    shortest = find_generators(data, passed.patterns.take(used)).take(pattern_indices)
    log_alpha = math.log(settings.alpha / max(decision.discoveries, 1))  # Bonferroni over the discoveries
    max_rows = get_max_rows(shortest)
    tester = ClassTester(result.transactions) if result.is_clustered and shortest.size else None
    parts = [
        _analyze_tests(data, shortest.take(group), tests.take(group), log_alpha, max_rows, tester)
        for group in split_by_size((shortest.lengths + 1) * data.margins.stratum_count, _MAX_PASS_COUNTS)
    ]
    labels, log_p, hashes, parent_hashes, is_productive = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("label", "log_p", "hashes", "parent_hashes", "is_productive")
    )
    redundant = np.zeros(len(labels), bool)
    has_listed_parent = pd.Index(parent_hashes).isin(hashes)  # by hashing; np.isin would sort
    redundant[np.repeat(np.arange(len(labels)), shortest.lengths)[~is_productive & has_listed_parent]] = True
    measures = {
        "class_count": np.where(labels == tests.label, tests.class_support, shortest.counts - tests.class_support),
        "log10_p": log_p / math.log(10),
        "q_value": decision.get_q_values(tests.log_p),
        **{name: np.concatenate([part.effect_sizes[name] for part in parts]) for name in parts[0].effect_sizes},
        "redundant": redundant,
    }
    return Discoveries(passed.patterns.take(tests.pattern), shortest, labels, measures)


def _analyze_tests(
    data: TestedRows,
    generators: Patterns,
    tests: FisherTests,
    log_alpha: float,
    max_rows: int,
    tester: ClassTester | None,
) -> _TestAnalysis:
    margins = data.margins
    size = generators.size
    labels = tests.label
    tidset_counts = productivity.count_tidsets(data, generators, labels, max_rows)
    counts, supports, hashes = (column[:size] for column in tidset_counts)
    class_rates = margins.counts.T[labels] / np.maximum(margins.stratum_sizes, 1)
    is_enriched = supports.sum(axis=1) > (counts * class_rates).sum(axis=1)
    is_productive = productivity.find_productive_items(tidset_counts, generators.offsets, is_enriched, log_alpha)
    log_p = tests.log_p
    variance_inflation = np.ones(size)
    if tester:
        log_p, variance_inflation, _ = tester.run_tests(generators, labels)
        positions = np.flatnonzero(is_productive)
        is_productive[positions] = productivity.compute_item_log_p(tester, generators, labels, positions) <= log_alpha
    keys = hash_integers(2 * labels + is_enriched, 1)
    parent_hashes = tidset_counts.hashes[size:] + np.repeat(keys, generators.lengths)
    if len(margins.class_counts) == 2:  # report the class that is enriched among the pattern's rows
        labels, supports = is_enriched.astype(np.int32), np.where(is_enriched[:, None], supports, counts - supports)
    effect_sizes = _compute_effect_sizes(
        supports, counts, margins.counts.T[labels], margins.stratum_sizes, variance_inflation
    )
    return _TestAnalysis(labels, log_p, effect_sizes, hashes + keys, parent_hashes, is_productive)


def _compute_effect_sizes(
    supports: np.ndarray,
    counts: np.ndarray,
    class_sizes: np.ndarray,
    stratum_sizes: np.ndarray,
    variance_inflation: np.ndarray,
) -> dict[str, np.ndarray]:
    """The first three arguments have the shape (tests, strata)."""
    rate = estimate_rate(supports.sum(axis=1) / variance_inflation, counts.sum(axis=1) / variance_inflation)
    expected_rate = (counts * (class_sizes / np.maximum(stratum_sizes, 1))).sum(axis=1) / counts.sum(axis=1)
    cells = [[stratum_sizes - counts - class_sizes + supports, class_sizes - supports], [counts - supports, supports]]
    odds_ratio = estimate_odds_ratio(np.moveaxis(np.array(cells), (0, 1), (-2, -1)), variance_inflation)
    return {
        "rate": supports.sum(axis=1) / counts.sum(axis=1),
        **dict(zip(("odds_ratio", "odds_ratio_low", "odds_ratio_high"), odds_ratio, strict=True)),
        **dict(zip(("lift", "lift_low", "lift_high"), np.array(rate) / expected_rate, strict=True)),
    }
