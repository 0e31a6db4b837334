"""The pool of candidate parent sets for the order search. It grows around the sets that the search selects."""

from itertools import islice

import numpy as np

from sievework.kernels.jit import njit, njit_inline
from sievework.network.constraints import ArcConstraints
from sievework.network.graph.families import FAMILY_WIDTH, NONE, get_family_size, to_keys
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.search.memetic.order_annealing import CandidateParentSets
from sievework.network.search.neighbours import list_additions, list_removals
from sievework.network.superstructure import mask_largest_gains

NEW_PARENT_COUNT = 3  # parents allowed for each family in `expand_superstructure`


class ParentSetPool:
    def __init__(self, scorer: FamilyScorer, constraints: ArcConstraints, allowed_parents: np.ndarray) -> None:
        self.scorer, self.constraints = scorer, constraints
        self.allowed_parents = allowed_parents & constraints.modifiable  # [child, parent]; it grows
        self._expanded_keys: set[bytes] = set()
        self._fully_expanded_keys: set[bytes] = set()
        network = constraints.required_network
        self.parent_sets = _build_parent_sets(network, scorer(network), np.ones(len(network), bool))

    def add_families(self, families: np.ndarray, scores: np.ndarray) -> None:
        old = self.parent_sets
        is_new = np.repeat([False, True], [len(old.scores), len(scores)])
        self.parent_sets = _build_parent_sets(np.vstack([old.families, families]), np.r_[old.scores, scores], is_new)

    def list_selected_families(self) -> np.ndarray:
        """The families selected since the last `add_families`, the most frequent first."""
        counts = self.parent_sets.selection_counts
        selected = np.flatnonzero(counts)
        return self.parent_sets.families[selected[np.argsort(-counts[selected], kind="stable")]]

    def expand_families(self, families: np.ndarray, limit: int | None = None) -> int:
        """Expand up to `limit` new families by removing a parent or adding an allowed one. Return their count."""
        families = _take_unseen(families, self._expanded_keys, limit)
        if len(families):
            self._score_neighbours(families, self.allowed_parents)
        return len(families)

    def expand_superstructure(self, families: np.ndarray, limit: int | None = None) -> int:
        """Like `expand_families`, but add every variable, and allow those with the largest gains from now on."""
        families = _take_unseen(families, self._fully_expanded_keys, limit)
        if len(families):
            gains = self._score_neighbours(families, self.constraints.modifiable)
            row, parent = np.nonzero(mask_largest_gains(gains, NEW_PARENT_COUNT))
            self.allowed_parents[families[row, 0], parent] = self.allowed_parents[parent, families[row, 0]] = True
            self.allowed_parents &= self.constraints.modifiable
        return len(families)

    def _score_neighbours(self, families: np.ndarray, allowed_parents: np.ndarray) -> np.ndarray:
        """Add the families, their removals and their improving additions. Return gains as (families, variables)."""
        scores = self.scorer(families)
        added = list_additions(families, scores, allowed_parents, self.scorer, self.constraints)
        removed = list_removals(families, self.constraints)
        neighbour_scores = self.scorer(np.vstack([added.families, removed.families]))
        added_scores, removed_scores = np.split(neighbour_scores, [len(added.source)])
        better = added_scores > scores[added.source]
        self.add_families(
            np.vstack([families, added.families[better], removed.families]),
            np.concatenate([scores, added_scores[better], removed_scores]),
        )
        gains = np.zeros((len(families), len(allowed_parents)))
        gains[added.source, added.variable] = added_scores - scores[added.source]
        return gains


def _take_unseen(families: np.ndarray, seen: set[bytes], limit: int | None) -> np.ndarray:
    """Up to `limit` distinct families whose keys are not in `seen`, which is updated."""
    unseen = {key: row for row, key in enumerate(to_keys(families)) if key not in seen}
    rows = dict(islice(unseen.items(), limit))
    seen.update(rows)
    return families[list(rows.values())]


def _build_parent_sets(families: np.ndarray, scores: np.ndarray, is_new: np.ndarray) -> CandidateParentSets:
    """Sort the families, drop the dominated ones, and index the rest by child and by parent."""
    ranked = np.lexsort((-scores, families[:, 0]))
    ranked = ranked[_find_undominated(families[ranked], is_new[ranked])]
    families = families[ranked]
    candidate, slot = np.nonzero(families[:, 1:] != NONE)
    parent = families[candidate, slot + 1]
    by_parent = np.argsort(parent, kind="stable")
    occurrences, parent = candidate[by_parent], parent[by_parent]
    boundaries = np.arange(families[-1, 0] + 2)
    child_offsets, parent_offsets = np.searchsorted(families[:, 0], boundaries), np.searchsorted(parent, boundaries)
    arc = parent.astype(np.int64) * len(boundaries) + families[occurrences, 0]
    next_child_offsets = np.searchsorted(arc, arc, side="right")
    return CandidateParentSets(
        families,
        scores[ranked],
        child_offsets,
        occurrences,
        parent_offsets,
        next_child_offsets,
        np.zeros(len(ranked), int),
    )


@njit
def _find_undominated(families: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """A family is dominated if one with a subset of its parents precedes it. Pairs of old families are skipped."""
    is_undominated = np.ones(len(families), np.bool_)
    signatures = np.zeros(len(families), np.int64)  # bit (parent % 64) for each parent: a prefilter for subsets
    earlier = np.empty((2, len(families)), np.int64)  # the child's undominated rows so far: [0] new ones, [1] all
    counts = np.zeros(2, np.int64)
    for row in range(len(families)):
        if row and families[row, 0] != families[row - 1, 0]:
            counts[:] = 0
        for slot in range(1, get_family_size(families, row)):
            signatures[row] |= 1 << (families[row, slot] & 63)
        list_index = 1 if is_new[row] else 0
        for index in range(counts[list_index]):
            other = earlier[list_index, index]
            if signatures[other] & ~signatures[row] == 0 and _is_subset(families, other, row):
                is_undominated[row] = False
                break
        if is_undominated[row]:
            for target_list in range(0 if is_new[row] else 1, 2):
                earlier[target_list, counts[target_list]] = row
                counts[target_list] += 1
    return is_undominated


@njit_inline
def _is_subset(families: np.ndarray, smaller: int, larger: int) -> bool:
    size, matched = get_family_size(families, smaller), 1
    for slot in range(1, FAMILY_WIDTH):
        if matched < size and families[larger, slot] == families[smaller, matched]:
            matched += 1
    return matched == size
