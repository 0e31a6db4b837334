"""The superstructure: the dependent pairs of variables from which a search starts, found in one pass over all pairs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sievework.network.graph.families import NONE, build_root_families, to_keys
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.scoring.scores import LIKELIHOOD
from sievework.network.variables import NetworkVariables
from sievework.settings.network import NetworkSettings

G_TEST_LEVEL = 0.01
MIN_INFORMATION_FRACTION = 0.05
INITIAL_CANDIDATE_COUNT = 8


@dataclass(frozen=True)
class Superstructure:
    """Matrices indexed [child, parent]."""

    information: np.ndarray  # mutual information, in nats; symmetric
    selected: np.ndarray  # whether the pair is in the superstructure; symmetric
    pair_scores: np.ndarray  # the score of the child with that one parent, or on the diagonal with none
    effective_row_counts: np.ndarray  # the independent rows that would be as informative about the pair

    def populate_cache(self, scorer: FamilyScorer) -> None:
        scorer.cache.put(scorer.namespace, to_keys(_build_pair_families(len(self.selected))), self.pair_scores.ravel())

    def build_pair_table(self, variables: NetworkVariables) -> pa.Table:
        """One row for each pair, the most dependent first."""
        first, second = np.triu_indices(len(self.selected), 1)
        names = pa.array(variables.names)
        p_values = compute_g_test_p_values(self.information, variables.arity, self.effective_row_counts)
        columns = {
            "first": names.take(first),
            "second": names.take(second),
            "mutual_information": self.information[first, second],
            "p_value": p_values[first, second],
            "kept": self.selected[first, second],
        }
        return pa.table(columns).sort_by([("mutual_information", "descending")])


def find_superstructure(scorer: FamilyScorer, settings: NetworkSettings) -> Superstructure:
    variable_count, row_count = len(scorer.arity), scorer.rows.row_count
    families = _build_pair_families(variable_count)
    effects = scorer.design_effects
    effective_row_counts = row_count / (effects.pair_effects if effects else np.ones(1))
    scores = scorer.compute_scores(families, [LIKELIHOOD, scorer.parameters])
    likelihood, pair_scores = scores.reshape(2, variable_count, -1)
    information = np.triu(np.maximum(likelihood - likelihood.diagonal()[:, None], 0) / row_count)
    information += information.T
    if not settings.superstructure or settings.algorithm == "hill_climb":
        selected = np.ones_like(information, bool)
    elif settings.algorithm == "ekga":
        selected = compute_g_test_p_values(information, scorer.arity, effective_row_counts) <= G_TEST_LEVEL
    elif settings.algorithm == "dga":
        selected = (information > 0) & (information >= MIN_INFORMATION_FRACTION * information.max(1, keepdims=True))
    else:
        costs = effects.compute_costs(families, row_count).reshape(pair_scores.shape) if effects else 0
        selected = mask_largest_gains(pair_scores - pair_scores.diagonal()[:, None] - costs, INITIAL_CANDIDATE_COUNT)
    selected = (selected | selected.T) & ~np.eye(variable_count, dtype=bool)
    return Superstructure(information, selected, pair_scores, effective_row_counts)


def describe_rule(settings: NetworkSettings) -> str:
    """The selection rule, as the end of the sentence "Selects the pairs ..."."""
    if not settings.superstructure or settings.algorithm == "hill_climb":
        return "without exception"
    return {
        "ekga": f"that are dependent by a G-test at level {G_TEST_LEVEL}",
        "dga": f"whose mutual information is at least {MIN_INFORMATION_FRACTION} of either variable's maximum",
        "memetic": f"among either variable's {INITIAL_CANDIDATE_COUNT} best single parents; the search adds more",
    }[settings.algorithm]


def compute_g_test_p_values(information: np.ndarray, arity: np.ndarray, row_counts: np.ndarray) -> np.ndarray:
    """The p-value of independence for each pair."""
    from scipy.special import chdtrc

    return chdtrc(np.outer(arity - 1, arity - 1), 2 * row_counts * information)


def mask_largest_gains(gains: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` largest positive gains in each row."""
    mask = np.zeros(gains.shape, bool)
    np.put_along_axis(mask, np.argsort(-gains, axis=1, kind="stable")[:, :count], True, axis=1)
    return mask & (gains > 0)


def _build_pair_families(variable_count: int) -> np.ndarray:
    """Every family with one parent, in [child, parent] order. The diagonal has the families without parents."""
    child, parent = np.divmod(np.arange(variable_count**2), variable_count)
    families = build_root_families(child)
    families[:, 1] = np.where(parent == child, NONE, parent)
    return families
