"""The rules that keep a list of significant segments worth reading. They only remove findings, or reorder them."""

from collections.abc import Mapping, Sequence

import numpy as np

MAX_KEPT_SHARE = 0.9  # of the rows that a finding's other conditions select; a condition that keeps more only trims
MAX_COVERAGE = 0.8  # a larger segment is close to the baseline by construction
PREFERRED_COVERAGE = 0.6  # above it the other of two classes is searched first, since its side deviates more
MIN_OTHER_SIDE_FACTOR = 2  # so it is if one of its conditions scores that much more
LENGTH_DISCOUNT = 0.95  # on large data every condition is significant, so each must also raise the score by a factor
# The least difference from the baseline, in mean absolute deviations. For a rare class it is a tenth of its rate.
MIN_EFFECT = 0.05
MAX_DILUTING_SHARE = 0.2  # of a finding's rows: those that it adds, if they are on the wrong side of the baseline
MIN_REORDERING_FACTOR = 1.5
MAX_NESTED_ADDITION = 0.1  # the share of its rows that a refinement may have outside the finding that it refines


def order_segments(
    segments: Sequence[np.ndarray], residuals: np.ndarray, min_factor: float = MIN_REORDERING_FACTOR
) -> list[int] | None:
    """An order of one class's `segments` in which none is diluted, or None. It changes as little as it can.

    The last one is new, and moves before the first that it contains. Only if it deviates `min_factor` times as much
    as the head of the list may it cause any other change: a weak finding must not push strong ones down.
    """
    *pending, new_index = range(len(segments))
    nested_indices = [index for index in pending if _is_nested(segments[index], segments[new_index])]
    pending.insert(min(nested_indices, default=new_index), new_index)
    preferred_order = pending.copy()
    order: list[int] = []
    while pending:
        is_unique = np.sum([segments[index] for index in pending], axis=0, dtype=np.uint8) == 1
        undiluted = (index for index in reversed(pending) if not _is_diluted(segments[index], is_unique, residuals))
        if (last_index := next(undiluted, None)) is None:
            return None
        pending.remove(last_index)
        order.insert(0, last_index)
    new_effect, head_effect = (residuals[segments[index]].mean() for index in (new_index, 0))
    return order if order == preferred_order or new_effect >= min_factor * head_effect else None


def find_refined(segment: np.ndarray, earlier_segments: Mapping[int, np.ndarray]) -> int | None:
    """The index of the smallest earlier segment that contains `segment`."""
    parents = [index for index, parent in earlier_segments.items() if _is_nested(segment, parent)]
    return min(parents, key=lambda index: np.count_nonzero(earlier_segments[index]), default=None)


def _is_diluted(segment: np.ndarray, is_unique: np.ndarray, residuals: np.ndarray) -> bool:
    added = segment & is_unique
    return bool(np.count_nonzero(added) > MAX_DILUTING_SHARE * np.count_nonzero(segment) and added @ residuals <= 0)


def _is_nested(segment: np.ndarray, parent: np.ndarray) -> bool:
    return bool(np.count_nonzero(segment & ~parent) <= MAX_NESTED_ADDITION * np.count_nonzero(segment))
