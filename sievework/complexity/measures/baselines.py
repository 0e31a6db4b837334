"""The established measures: ONB, N1 and N3 on the sample, and F1 and the imbalance ratio on all rows."""

import numpy as np

from sievework.complexity.measures.distances import factor_squared_distances, iterate_row_chunks
from sievework.complexity.measures.moments import Moments
from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.kernels.jit import njit

RADIUS_FACTOR = 1 - 1e-4  # the sample is quantized, and a row on a ball's boundary must stay outside it


def compute_sample_baselines(sample: StratifiedSample, is_number: np.ndarray) -> dict[str, np.ndarray]:
    """ONB_avg, N1 and N3: the overall value, then the value of each class."""
    labels = sample.labels
    distances = _compute_distance_matrix(sample.points, is_number)
    sample.separate_dependent_rows(distances)
    onb = np.array([_compute_onb(distances, labels == label) for label in range(labels.max() + 1)])
    is_borderline = _find_borderline_rows(distances, labels)
    np.fill_diagonal(distances, np.inf)
    neighbour_errors = _compute_neighbour_errors(distances, labels)
    return {
        "onb_avg": np.append(onb.mean(), onb),
        "n1": np.append(is_borderline.mean(), sample.average_by_class(is_borderline)),
        "n3": np.append(neighbour_errors.mean(), sample.average_by_class(neighbour_errors)),
    }


def compute_moment_baselines(moments: Moments, class_counts: np.ndarray) -> dict[str, np.ndarray]:
    """F1 and the imbalance ratio: the overall value, then the value of each class."""
    imbalance = class_counts.max() / class_counts
    return {
        "f1": _compute_f1(moments, class_counts / class_counts.sum()),
        "imbalance_ratio": np.append(imbalance.max(), imbalance),
    }


def _compute_distance_matrix(points: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """Squared distances, scaled so that a numeric column's range and a change of category both count as 1."""
    ranges = np.where(is_number, np.ptp(points, axis=0), 2**0.5)
    matrix = np.empty((len(points), len(points)), np.float32)
    sources, targets = factor_squared_distances(points / np.where(ranges, ranges, 1))
    targets = targets.T.copy()
    for chunk in iterate_row_chunks(len(points), targets):  # the lower triangle, which the upper one mirrors
        matrix[chunk, : chunk.stop] = sources[chunk] @ targets[:, : chunk.stop]
        matrix[: chunk.start, chunk] = matrix[chunk, : chunk.start].T
    return matrix


def _compute_f1(moments: Moments, priors: np.ndarray) -> np.ndarray:
    """1 / (1 + the largest Fisher ratio of any column), which is that column's within-class variance fraction."""
    between_class = priors[:, None] * moments.class_means**2 / moments.covariance.diagonal()
    one_vs_rest = between_class.max(axis=1) / (1 - priors)
    return np.clip(1 - np.append(between_class.sum(axis=0).max(), one_vs_rest), 0, 1)


def _compute_onb(distances: np.ndarray, in_class: np.ndarray) -> float:
    members, enemies = np.flatnonzero(in_class), np.flatnonzero(~in_class)
    return _count_covering_balls(distances, members, enemies) / len(members)


@njit
def _count_covering_balls(distances: np.ndarray, members: np.ndarray, enemies: np.ndarray) -> int:
    """Greedy set cover of `members` by open balls, each centred on a member and reaching its nearest enemy."""
    radii = np.full(len(members), np.inf)
    gains = np.zeros(len(members), np.int64)  # uncovered members in each member's ball
    for ball, centre in enumerate(members):
        for enemy in enemies:
            radii[ball] = min(radii[ball], distances[centre, enemy] * RADIUS_FACTOR)
        for member in members:
            gains[ball] += distances[centre, member] < radii[ball] or member == centre
    is_covered = np.zeros(len(members), np.bool_)
    ball_count = 0
    while not is_covered.all():
        best = gains.argmax()
        ball_count += 1
        for index, member in enumerate(members):
            if not is_covered[index] and (distances[members[best], member] < radii[best] or index == best):
                is_covered[index] = True
                for ball, centre in enumerate(members):
                    gains[ball] -= distances[member, centre] < radii[ball] or member == centre
    return ball_count


@njit
def _find_borderline_rows(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Mask the rows that have an edge to another class in the minimum spanning tree (Prim's algorithm)."""
    is_borderline = np.zeros(len(labels), np.bool_)
    is_outside = np.ones(len(labels), np.bool_)
    tree_distance = np.full(len(labels), np.inf, np.float32)  # from each row outside the tree to its `parent` inside
    parent = np.zeros(len(labels), np.int64)
    last_added = 0
    for _ in range(len(labels) - 1):
        is_outside[last_added], tree_distance[last_added] = False, np.inf
        closest, min_distance = 0, np.inf
        for row in range(len(labels)):
            if is_outside[row] & (distances[last_added, row] <= tree_distance[row]):
                tree_distance[row], parent[row] = distances[last_added, row], last_added
            if tree_distance[row] < min_distance:
                closest, min_distance = row, tree_distance[row]
        last_added = closest
        if labels[last_added] != labels[parent[last_added]]:
            is_borderline[last_added] = is_borderline[parent[last_added]] = True
    return is_borderline


def _compute_neighbour_errors(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, the fraction of its tied nearest neighbours that belong to another class."""
    nearest = distances <= distances.min(axis=1, keepdims=True) / RADIUS_FACTOR
    return np.count_nonzero(nearest & (labels != labels[:, None]), axis=1) / np.count_nonzero(nearest, axis=1)
