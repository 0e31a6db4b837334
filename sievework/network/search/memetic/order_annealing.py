"""Simulated annealing over variable orders.

Layout. `CandidateParentSets` lists scored families, sorted by child and then by descending score; a candidate is an
index into it. In a given order, each variable selects its first candidate whose parents all precede it, so every
order defines an acyclic network. A move removes one variable and reinserts it; all positions are evaluated at once.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit_inline, njit_no_refcount
from sievework.network.graph.families import EPSILON, FAMILY_WIDTH, NONE


class CandidateParentSets(NamedTuple):
    families: np.ndarray  # (candidates, FAMILY_WIDTH)
    scores: np.ndarray  # (candidates,)
    child_offsets: np.ndarray  # (variables + 1,) where each child's candidates start
    occurrences: np.ndarray  # inverted index: the candidates with parent 0, ascending; then those with parent 1, ...
    parent_offsets: np.ndarray  # (variables + 1,) where each parent's occurrences start
    next_child_offsets: np.ndarray  # for each occurrence, where those of the next child start
    selection_counts: np.ndarray  # (candidates,) how often a variable has switched to each


class OrderState(NamedTuple):
    order: np.ndarray  # position → variable
    positions: np.ndarray  # variable → position
    selected: np.ndarray  # variable → its selected candidate
    # For the moving variable, by target position:
    own_candidate: np.ndarray  # the candidate that it would select
    passed_candidate: np.ndarray  # the candidate that the variable now there would select once passed, or NONE
    gain: np.ndarray  # the change in the network's score; minus infinity for a pruned position


def anneal_order(
    sets: CandidateParentSets, order: np.ndarray, temperatures: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Sweep over the variables at each temperature, then until no move improves. Return each variable's candidate.

    `order` must be consistent with the required arcs, and is updated in place.
    """
    selected, own_candidate, passed_candidate = np.empty((3, len(order)), np.int64)
    state = OrderState(order, np.argsort(order), selected, own_candidate, passed_candidate, np.empty(len(order)))
    _run_sweeps(sets, state, temperatures, rng)
    return selected


@njit_no_refcount
def _run_sweeps(
    sets: CandidateParentSets, state: OrderState, temperatures: np.ndarray, rng: np.random.Generator
) -> None:
    variable_count = len(state.order)
    for variable in range(variable_count):
        state.selected[variable] = _find_consistent(
            sets, state.positions, variable, sets.child_offsets[variable], NONE, -np.inf
        )
        sets.selection_counts[state.selected[variable]] += 1
    sweep, improved = 0, True
    while improved or sweep <= len(temperatures):
        improved = False
        for variable in range(variable_count):
            temperature = temperatures[sweep] if sweep < len(temperatures) else 0.0
            slack = EPSILON / 4 - temperature * np.log(1 - rng.random())
            _evaluate_earlier_positions(sets, state, variable)
            _evaluate_later_positions(sets, state, variable, slack)
            _add_own_gains(sets, state, variable, slack)
            target = _sample_position(state.gain, slack, rng.random())
            improved = improved or state.gain[target] > EPSILON * variable_count
            _move_variable(sets, state, variable, target)
        sweep += 1


@njit_inline
def _get_max_position(families: np.ndarray, candidate: int, positions: np.ndarray, ignored: int) -> int:
    """The maximum position of the candidate's parents other than `ignored`, or -1."""
    last = -1
    for slot in range(1, FAMILY_WIDTH):
        parent = families[candidate, slot]
        if parent == NONE:
            break
        if parent != ignored:
            last = max(last, positions[parent])
    return last


@njit_inline
def _find_consistent(
    sets: CandidateParentSets, positions: np.ndarray, child: int, start: int, excluded: int, min_score: float
) -> int:
    """The child's first candidate from `start` that fits the order without `excluded`; NONE if below `min_score`."""
    for candidate in range(start, sets.child_offsets[child + 1]):
        if sets.scores[candidate] < min_score:
            break
        for slot in range(1, FAMILY_WIDTH + 1):
            parent = sets.families[candidate, slot] if slot < FAMILY_WIDTH else NONE
            if parent == NONE:
                return candidate
            if parent == excluded or positions[parent] > positions[child]:
                break
    return NONE


@njit_no_refcount
def _evaluate_earlier_positions(sets: CandidateParentSets, state: OrderState, variable: int) -> None:
    """Set `gain` at earlier positions: the variables that `variable` passes may select it as a parent."""
    positions, origin = state.positions, state.positions[variable]
    for position in range(origin):
        state.passed_candidate[position] = state.selected[state.order[position]]
    start = sets.parent_offsets[variable]
    while start < sets.parent_offsets[variable + 1]:
        child = sets.families[sets.occurrences[start], 0]
        position, current = state.positions[child], state.selected[child]
        if position < origin:
            for occurrence in range(start, sets.next_child_offsets[start]):
                candidate = sets.occurrences[occurrence]
                if candidate > current or _get_max_position(sets.families, candidate, positions, variable) < position:
                    state.passed_candidate[position] = min(candidate, current)
                    break
        start = sets.next_child_offsets[start]
    state.gain[origin] = gain = 0.0
    for position in range(origin - 1, -1, -1):
        gain += sets.scores[state.passed_candidate[position]] - sets.scores[state.selected[state.order[position]]]
        state.gain[position] = gain


@njit_no_refcount
def _evaluate_later_positions(sets: CandidateParentSets, state: OrderState, variable: int, slack: float) -> None:
    """Set `gain` at later positions: the children that it passes lose it. Prune once its own gain cannot compensate."""
    max_loss = sets.scores[sets.child_offsets[variable]] - sets.scores[state.selected[variable]] + slack
    gain = 0.0
    for position in range(state.positions[variable] + 1, len(state.order)):
        passed = state.order[position]
        candidate = current = state.selected[passed]
        if gain > -np.inf and _has_parent(sets.families, current, variable):
            min_score = sets.scores[current] - gain - max_loss
            candidate = _find_consistent(sets, state.positions, passed, current + 1, variable, min_score)
            gain += -np.inf if candidate == NONE else sets.scores[candidate] - sets.scores[current]
        state.passed_candidate[position], state.gain[position] = candidate, gain


@njit_inline
def _has_parent(families: np.ndarray, candidate: int, variable: int) -> bool:
    slot = 1
    while slot < FAMILY_WIDTH - 1 and NONE < families[candidate, slot] < variable:
        slot += 1
    return families[candidate, slot] == variable


@njit_no_refcount
def _add_own_gains(sets: CandidateParentSets, state: OrderState, variable: int, slack: float) -> None:
    """Add the gain of `variable` itself, from the last position down, until none can be within `slack` of the best."""
    origin, pending_count, best = state.positions[variable], len(state.order), 0.0
    current = sets.scores[state.selected[variable]]
    for candidate in range(sets.child_offsets[variable], sets.child_offsets[variable + 1]):
        own_gain = sets.scores[candidate] - current
        if pending_count == 0 or own_gain + state.gain[0] < best - slack:  # the others' gain is maximal at position 0
            break
        last = _get_max_position(sets.families, candidate, state.positions, NONE)
        earliest = last + (last < origin)  # a later parent shifts down by one when it is passed
        while pending_count > earliest:
            pending_count -= 1
            state.own_candidate[pending_count] = candidate
            state.gain[pending_count] += own_gain
            best = max(best, state.gain[pending_count])
    for position in range(pending_count):
        state.gain[position] = -np.inf


@njit_no_refcount
def _sample_position(gain: np.ndarray, slack: float, uniform: float) -> int:
    """A uniformly random position among those whose gain is within `slack` of the maximum."""
    best, count = 0.0, 0
    for value in gain:
        best = max(best, value)
    for value in gain:
        count += value >= best - slack
    skip, position = int(uniform * count), -1
    while skip >= 0:
        position += 1
        skip -= gain[position] >= best - slack
    return position


@njit_no_refcount
def _move_variable(sets: CandidateParentSets, state: OrderState, variable: int, target: int) -> None:
    origin = state.positions[variable]
    step = 1 if target > origin else -1
    for position in range(origin, target, step):
        passed = state.order[position + step]
        state.order[position], state.positions[passed] = passed, position
        _select_candidate(sets, state, passed, state.passed_candidate[position + step])
    state.order[target], state.positions[variable] = variable, target
    _select_candidate(sets, state, variable, state.own_candidate[target])


@njit_inline
def _select_candidate(sets: CandidateParentSets, state: OrderState, variable: int, candidate: int) -> None:
    if candidate != state.selected[variable]:
        state.selected[variable] = candidate
        sets.selection_counts[candidate] += 1
