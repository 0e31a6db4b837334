"""The best split of a node, from its histogram: the counts (classes, bins) of its rows, the columns' bins end to end.

The candidates, their order and the rule for ties are those of MLlib's `DecisionTreeClassifier`.
"""

import math
from typing import NamedTuple

import numpy as np

from sievework.kernels.intrinsics import int64, unsigned_range
from sievework.kernels.jit import njit, njit_inline, njit_no_refcount
from sievework.trees.tree import LEAF, Tree

# A column's candidate splits: none; the prefixes of its codes in one of three orders; or every subset.
EXCLUDED, BY_CODE, BY_SECOND_CLASS_COUNT, BY_IMPURITY, BY_SUBSET = range(5)
TIE_TOLERANCE = 1e-10  # gains this close are compared again, in MLlib's order of floating-point operations
_X_LOG_X = np.arange(4_096) * np.log(np.arange(4_096).clip(1))


class SplitSearch(NamedTuple):
    offsets: np.ndarray  # (columns + 1,) uint32: the first bin of each column
    kinds: np.ndarray  # (columns,) which candidates each column has
    class_weights: np.ndarray
    is_entropy: bool
    max_candidates: int  # at least the codes, and the subsets, of any column


@njit
def split_node(
    tree: Tree, node: int, left_child: int, histogram: np.ndarray, classes: np.ndarray, search: SplitSearch
) -> np.ndarray:
    """Write the best split of `node` and its children's predictions to `tree`, unless no split has a positive gain.

    `classes` are the classes of the rows of `histogram`. Returns their counts (2, classes) in the two children.
    """
    class_count, bin_count = histogram.shape
    weights, counts = np.empty(class_count), np.zeros(class_count, np.int64)
    bin_totals = np.zeros(bin_count, histogram.dtype)
    for index in range(class_count):
        weights[index] = search.class_weights[classes[index]]
        for code in unsigned_range(0, search.offsets[1]):
            counts[index] += histogram[index, code]
        for code in unsigned_range(0, bin_count):
            bin_totals[code] += histogram[index, code]
    child_counts = np.zeros((2, class_count), np.int64)
    buffers = _Buffers(
        np.empty(search.max_candidates, np.uint32),
        np.empty((class_count, search.max_candidates), np.int64),
        np.empty((4, search.max_candidates)),
        np.empty((2, class_count), np.int64),
    )
    column = _find_best_split(
        histogram, bin_totals, counts, weights, search, buffers, child_counts, tree.left_codes[node]
    )
    if column != LEAF:
        tree.column[node], tree.left_child[node] = column, left_child
        for side in range(2):
            best = 0
            for index in range(class_count):
                if child_counts[side, index] * weights[index] > child_counts[side, best] * weights[best]:
                    best = index
            tree.prediction[left_child + side] = classes[best]
    return child_counts


class _Buffers(NamedTuple):
    candidates: np.ndarray  # the code that each candidate adds to the left side, or its subset as a bit mask
    left_counts: np.ndarray  # (classes, candidates)
    sums: np.ndarray  # (4, candidates)
    child_counts: np.ndarray  # (2, classes)


@njit_no_refcount
def _find_best_split(
    histogram: np.ndarray,
    bin_totals: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    search: SplitSearch,
    buffers: _Buffers,
    best_counts: np.ndarray,
    left_codes: np.ndarray,
) -> int:
    """Return the column of the first split of maximum gain, or LEAF. Fills in `best_counts` and `left_codes`."""
    total_weight = _sum_weights(counts, weights)
    impurity, tolerance = compute_impurity(counts, weights, search.is_entropy), TIE_TOLERANCE * total_weight
    best_column, best_candidate, best_score, best_gain = LEAF, 0, -np.inf, np.nan
    for column in range(len(search.kinds)):
        candidate_count = _list_candidates(histogram, bin_totals, weights, search, column, buffers)
        scores = _score_candidates(counts, weights, total_weight, search.is_entropy, candidate_count, buffers)
        top_score = best_score
        for candidate in range(candidate_count):
            top_score = max(top_score, scores[candidate])
        for candidate in range(candidate_count):
            if scores[candidate] < top_score - tolerance:
                continue
            gain = np.nan
            if scores[candidate] <= best_score + tolerance:
                if math.isnan(best_gain):
                    best_gain = _compute_gain(impurity, best_counts, weights, search.is_entropy)
                _copy_child_counts(counts, buffers.left_counts, candidate, buffers.child_counts)
                gain = _compute_gain(impurity, buffers.child_counts, weights, search.is_entropy)
                if gain <= best_gain:
                    continue
            best_column, best_candidate, best_score, best_gain = column, candidate, scores[candidate], gain
            _copy_child_counts(counts, buffers.left_counts, candidate, best_counts)
    if best_column == LEAF or _compute_gain(impurity, best_counts, weights, search.is_entropy) <= 0:
        return LEAF

    _list_candidates(histogram, bin_totals, weights, search, best_column, buffers)
    kind, last = search.kinds[best_column], int64(buffers.candidates[best_candidate])
    if kind == BY_SUBSET:
        for byte in range(min(len(left_codes), 4)):
            left_codes[byte] = last >> 8 * byte & 255
    else:
        for index in range(last + 1 if kind == BY_CODE else best_candidate + 1):
            code = index if kind == BY_CODE else int64(buffers.candidates[index])
            left_codes[code >> 3] |= 1 << (code & 7)
    return best_column


@njit_no_refcount
def _list_candidates(
    histogram: np.ndarray,
    bin_totals: np.ndarray,
    weights: np.ndarray,
    search: SplitSearch,
    column: int,
    buffers: _Buffers,
) -> int:
    """Fill in the `candidates` and `left_counts` of the distinct splits with rows on both sides, and count them."""
    kind, start, stop = search.kinds[column], search.offsets[column], search.offsets[column + 1]
    candidates, left_counts = buffers.candidates, buffers.left_counts
    if kind == EXCLUDED:
        return 0
    used_count = 0
    for code in unsigned_range(0, stop - start):
        candidates[np.uint32(used_count)] = code
        used_count += bin_totals[start + code] > 0
    if used_count < 2:
        return 0
    if kind == BY_SUBSET:
        return _list_subsets(histogram, int64(start), int64(stop - start), used_count, buffers)
    if kind != BY_CODE:
        keys = buffers.sums[0]
        for index in range(used_count):  # a stable insertion sort
            code = candidates[index]
            if kind == BY_IMPURITY:
                for class_index in range(len(weights)):
                    buffers.child_counts[0, class_index] = histogram[class_index, start + code]
                key = compute_impurity(buffers.child_counts[0], weights, search.is_entropy)
            else:
                key = float(histogram[1, start + code])
            position = index
            while position and keys[position - 1] > key:
                keys[position], candidates[position] = keys[position - 1], candidates[position - 1]
                position -= 1
            keys[position], candidates[position] = key, code
    for class_index in unsigned_range(0, len(weights)):
        left_count = 0
        for index in unsigned_range(0, used_count - 1):
            left_count += histogram[class_index, start + candidates[index]]
            left_counts[class_index, index] = left_count
    return used_count - 1


@njit_inline
def _list_subsets(histogram: np.ndarray, start: int, code_count: int, used_count: int, buffers: _Buffers) -> int:
    """The last code is never on the left. A subset with an unused code repeats an earlier subset."""
    used_mask = candidate_count = 0
    for index in range(used_count):
        used_mask |= 1 << int64(buffers.candidates[index])
    for subset in range(1, 1 << code_count - 1):
        if subset & ~used_mask == 0 and subset != used_mask:
            buffers.candidates[candidate_count] = subset
            for class_index in range(len(histogram)):
                left_count = 0
                for code in range(code_count - 1):
                    left_count += (subset >> code & 1) * histogram[class_index, start + code]
                buffers.left_counts[class_index, candidate_count] = left_count
            candidate_count += 1
    return candidate_count


@njit_inline
def _score_candidates(
    counts: np.ndarray,
    weights: np.ndarray,
    total_weight: float,
    is_entropy: bool,
    candidate_count: int,
    buffers: _Buffers,
) -> np.ndarray:
    """Each candidate's gain times `total_weight`, up to a constant of the node (for entropy, in nats)."""
    left_counts, sums = buffers.left_counts, buffers.sums
    scores, left_weights, left_squares, right_squares = sums[0], sums[1], sums[2], sums[3]
    for index in unsigned_range(0, candidate_count):
        scores[index] = left_weights[index] = left_squares[index] = right_squares[index] = 0.0
    for class_index in unsigned_range(0, len(counts)):
        weight, count = weights[class_index], counts[class_index]
        if is_entropy:
            for index in unsigned_range(0, candidate_count):
                left_count = left_counts[class_index, index]
                left_weights[index] += weight * left_count
                scores[index] += weight * (_get_x_log_x(left_count) + _get_x_log_x(count - left_count))
        else:
            for index in unsigned_range(0, candidate_count):
                left = weight * left_counts[class_index, index]
                right = weight * count - left
                left_weights[index] += left
                left_squares[index] += left * left
                right_squares[index] += right * right
    for index in unsigned_range(0, candidate_count):
        left, right = left_weights[index], total_weight - left_weights[index]
        if not is_entropy:
            scores[index] = left_squares[index] / left + right_squares[index] / right
        elif left == int(left) and right == int(right):
            scores[index] -= _get_x_log_x(int(left)) + _get_x_log_x(int(right))
        else:
            scores[index] -= left * math.log(left) + right * math.log(right)
    return scores


@njit_no_refcount
def compute_impurity(counts: np.ndarray, weights: np.ndarray, is_entropy: bool) -> float:
    """The entropy in bits, or the Gini impurity."""
    total_weight, impurity = _sum_weights(counts, weights), 0.0 if is_entropy else 1.0
    for index in range(len(counts)):
        if counts[index]:
            fraction = counts[index] * weights[index] / total_weight
            impurity -= fraction * (math.log(fraction) / math.log(2.0) if is_entropy else fraction)
    return impurity


@njit_no_refcount
def _compute_gain(impurity: float, child_counts: np.ndarray, weights: np.ndarray, is_entropy: bool) -> float:
    left, right = _sum_weights(child_counts[0], weights), _sum_weights(child_counts[1], weights)
    left_impurity = compute_impurity(child_counts[0], weights, is_entropy)
    right_impurity = compute_impurity(child_counts[1], weights, is_entropy)
    return impurity - left / (left + right) * left_impurity - right / (left + right) * right_impurity


@njit_inline
def _copy_child_counts(counts: np.ndarray, left_counts: np.ndarray, candidate: int, child_counts: np.ndarray) -> None:
    for index in range(len(counts)):
        child_counts[0, index] = left_counts[index, candidate]
        child_counts[1, index] = counts[index] - left_counts[index, candidate]


@njit_inline
def _sum_weights(counts: np.ndarray, weights: np.ndarray) -> float:
    total_weight = 0.0
    for index in range(len(counts)):
        total_weight += counts[index] * weights[index]
    return total_weight


@njit_inline
def _get_x_log_x(count: int) -> float:
    return _X_LOG_X[np.uint64(count)] if count < len(_X_LOG_X) else count * math.log(count)
