"""The overlap score: twice the nearest-neighbour error of each class against the rest, at equal prevalence."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sievework.complexity.measures.distances import factor_squared_distances
from sievework.complexity.measures.relevance import compute_relevance
from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.settings.complexity import FOLD_COUNT

MIN_GROUP_ROWS = 25  # the smaller side is split into groups of at least this size
MAX_SMALLER_SIDE_GROUPS, MAX_LARGER_SIDE_GROUPS = 4, 8
MAX_QUERY_ROWS = 200  # of each side, in each fold
JITTER_RANGE = 2**16  # breaks ties at random; squared distances are integers up to 2**52
JITTER_STRIDE = 97


def measure_overlap(sample: StratifiedSample, is_number: np.ndarray, seed: int) -> np.ndarray:
    """The overall score, then the score of each class."""
    points = _clip_outliers(sample.points, is_number)
    labels = sample.labels
    class_count = labels.max() + 1
    noise = np.random.default_rng(seed).integers(JITTER_RANGE, size=len(labels) + 2 * MAX_QUERY_ROWS * JITTER_STRIDE)
    jitter = sliding_window_view(noise.astype(float), len(labels))[::JITTER_STRIDE]
    error_sums, query_counts = np.zeros((2, FOLD_COUNT, class_count, 2))  # the sides: a class, then the rest
    relevances = compute_relevance(sample)
    for fold, (training, test) in enumerate(sample.iterate_splits()):
        relevance = relevances[fold]
        # No weight is zero, because columns may be informative only in combination, as in XOR.
        sources, targets = factor_squared_distances(points * np.sqrt(relevance + 0.1 * relevance.mean() + 1))
        test_labels, training_labels = labels[test], labels[training]
        queries_by_label = [
            [np.flatnonzero(mask)[:MAX_QUERY_ROWS] for mask in (test_labels == label, test_labels != label)]
            for label in range(1 if class_count == 2 else class_count)  # two classes have the same score
        ]
        queried = np.unique(np.concatenate([side for sides in queries_by_label for side in sides]))
        distances = sources[test[queried]] @ targets[training].T  # the classes share most queries and references
        for label, queries in enumerate(queries_by_label):
            own, rest = np.flatnonzero(training_labels == label), np.flatnonzero(training_labels != label)
            votes = _compute_votes(distances, queried.searchsorted(np.concatenate(queries)), own, rest, jitter)
            error_sums[fold, label] = (1 - votes[: len(queries[0])]).sum(), votes[len(queries[0]) :].sum()
            query_counts[fold, label] = len(queries[0]), len(queries[1])
    if class_count == 2:
        error_sums[:, 1] = error_sums[:, 0]
        query_counts[:, 1] = query_counts[:, 0]
    if any(clusters.is_time_ordered for clusters in sample.clusters):
        # Both sides of a period weigh the same, or knowing which class prevails in it would count as separation.
        weights = query_counts.min(axis=2, keepdims=True) / query_counts.clip(1)
        error_sums *= weights
        query_counts *= weights
    error_sums = error_sums.sum(axis=0)
    query_counts = query_counts.sum(axis=0)
    is_scored = (np.bincount(labels) > 1) & query_counts.all(axis=1)
    by_class = np.where(is_scored, (error_sums / query_counts.clip(1)).sum(axis=1), 1.0)
    return np.minimum(np.append(by_class[sample.averaged_labels].mean(), by_class), 1.0)


def _compute_votes(
    distances: np.ndarray, queries: np.ndarray, own: np.ndarray, rest: np.ndarray, jitter: np.ndarray
) -> np.ndarray:
    """For each query, the probability that a group of `own` rows is nearer than an equally large group of `rest`.

    A group's distance is that of its nearest row. `queries` index the rows of `distances`; `own` and `rest` index its
    columns, and are in random order.
    """
    smaller_count = min(len(own), len(rest))
    if not smaller_count:
        return np.full(len(queries), 0.5)
    group_rows = smaller_count // min(max(smaller_count // MIN_GROUP_ROWS, 1), MAX_SMALLER_SIDE_GROUPS)
    own, rest = (side[: min(len(side) // group_rows, MAX_LARGER_SIDE_GROUPS) * group_rows] for side in (own, rest))
    references = np.concatenate([own, rest])
    jittered = distances[queries[:, None], references]
    jittered += jitter[: len(queries), : len(references)]
    nearest = np.minimum.reduceat(jittered, np.arange(0, len(references), group_rows), axis=1)
    own_nearest, rest_nearest = np.split(nearest, [len(own) // group_rows], axis=1)
    return (1 + np.sign(rest_nearest[:, None, :] - own_nearest[:, :, None]).mean(axis=(1, 2))) / 2


def _clip_outliers(points: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """Winsorise and restandardise the numeric columns, so that an outlier does not dominate the variance."""
    numbers = points.T[is_number]
    tail_count = len(points) // 50
    low, high = np.sort(numbers)[:, [tail_count, -1 - tail_count]].T[..., None]
    margin = np.where(high > low, 3 * (high - low), np.inf)
    numbers = np.clip(numbers - low, -margin, high - low + margin)
    deviation = numbers.std(axis=1, keepdims=True)
    clipped = points.copy()
    clipped[:, is_number] = (numbers / np.where(deviation, deviation, 1)).T
    return clipped
