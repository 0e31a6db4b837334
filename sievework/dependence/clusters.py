"""Detects subjects whose key was removed: many small clusters of near-duplicate rows, each with a label of its own.

In ordinary separable data, adjacent clusters usually have the same label. Adjacent subjects have it only by chance.
"""

from functools import partial

import numpy as np

from sievework.dataset import EncodedBatch, Schema
from sievework.dependence.neighbours import ClusterGaps, compute_squared_distances, find_nearest_rows, find_row_minima
from sievework.dependence.ward import build_dendrogram
from sievework.utils.hashing import hash_integers

MAX_ROWS = 1_000
MAX_FEATURES, MAX_INDICATORS = 100, 20
MAX_STANDARD_SCORE = 1_000
BLOCK_VALUES = 2**17  # so that the temporaries stay in the CPU cache
MIN_CLUSTERS, MIN_CLUSTERS_PER_CLASS = 24, 4
MIN_MINORITY_CLUSTERS = 8
CLUSTER_COUNT_GROWTH, MAX_CLUSTERS_PER_ROW = 1.3, 0.7
MAX_CHANCE_AGREEMENT = 0.9
MAX_DISTANCE_RATIO = 0.85  # of the nearest neighbour, to that after shuffling each column
MIN_NEIGHBOUR_KAPPA, MIN_WITHIN_KAPPA = 0.4, 0.6
MAX_KAPPA_RATIOS = {1: 0.4, 5: 0.12}  # by the number of adjacent clusters: the kappa with them, to that within

WARNING = (
    "Rows appear to be dependent: they form many small clusters of near-duplicates that share a label, as repeated "
    "measurements of subjects do, and no column identifies the clusters. No error rate holds, and cross-validated "
    "scores are optimistic. Set dependence.group_column to the column that identifies a subject, or to none if the "
    "rows are independent."
)


def detect_label_clusters(schema: Schema, sample: EncodedBatch) -> bool:
    """Tests a random subsample, which shows large clusters, and one neighbourhood, which keeps small ones whole."""
    if schema.label is None or len(sample.row) < 2 * MIN_CLUSTERS:
        return False
    stride = len(schema.features) // (MAX_FEATURES + 1) + 1
    features, values = schema.features[::stride], sample.values[:, ::stride]
    is_number = np.array([feature.kind == "number" for feature in features])
    fills, priorities = np.array([feature.fill for feature in features]), hash_integers(sample.row, 6)
    subset = _select_smallest(priorities, priorities)
    with np.errstate(over="ignore", invalid="ignore"):  # a feature whose squares overflow is ignored
        scales = np.nan_to_num(np.ascontiguousarray(values[subset]) - fills).std(axis=0)
    standardize = partial(
        _standardize, fills=fills, scales=np.where(is_number, np.where(scales > 0, scales, np.inf), 1)
    )
    points = standardize(values[subset])
    if _has_label_clusters(points, is_number, sample.label[subset]):
        return True
    if len(values) <= MAX_ROWS:
        return False
    block_rows, max_terms = BLOCK_VALUES // len(features), np.where(is_number, np.inf, 1).astype(np.float32)
    distances = np.empty(len(values), np.float32)
    for start in range(0, len(values), block_rows):
        terms = np.minimum(np.square(standardize(values[start : start + block_rows]) - points[0]), max_terms)
        # The rounding of a sum depends on the memory layout.
        distances[start : start + block_rows] = np.ascontiguousarray(terms).sum(axis=1)
    subset = _select_smallest(distances, priorities)
    return _has_label_clusters(standardize(values[subset]), is_number, sample.label[subset])


def _select_smallest(keys: np.ndarray, priorities: np.ndarray) -> np.ndarray:
    """The indices of the MAX_ROWS smallest `keys`, in ascending order of key and then of priority."""
    rank = min(MAX_ROWS, len(keys)) - 1
    candidates = np.flatnonzero(keys <= np.partition(keys, rank)[rank])
    return candidates[np.lexsort((priorities[candidates], keys[candidates]))[:MAX_ROWS]]


def _standardize(values: np.ndarray, fills: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Bounded float32 standard scores, with 0 for a missing value."""
    with np.errstate(over="ignore", invalid="ignore"):
        centered = values - fills
        centered /= scales
        points = centered.astype(np.float32)
    points[np.isnan(points)] = 0
    return points.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE, out=points)


def _has_label_clusters(points: np.ndarray, is_number: np.ndarray, labels: np.ndarray) -> bool:
    # Exact repeats are judged by the rule for copies.
    row_bytes = np.ascontiguousarray(points).view(f"V{points.shape[1] * points.itemsize}")
    distinct = np.unique(row_bytes, return_index=True)[1]
    points, (classes, labels) = points[distinct], np.unique(labels[distinct], return_inverse=True)
    chance = float(np.square(np.bincount(labels) / len(labels)).sum())
    cluster_count = max(MIN_CLUSTERS, MIN_CLUSTERS_PER_CLASS * len(classes))
    if len(labels) < 2 * cluster_count or chance > MAX_CHANCE_AGREEMENT:
        return False
    indicators = _list_indicators(points, is_number)
    coordinates = _encode_one_hot(points, is_number, *indicators)
    # Boolean rows get their whole matrix at no extra cost. That of other rows is built only if the linkage needs it.
    distances = compute_squared_distances(coordinates) if coordinates.dtype == bool else None
    nearest, nearest_distances = find_nearest_rows(coordinates) if distances is None else find_row_minima(distances)
    if _compute_kappa(np.mean(labels == labels[nearest]), chance) < MIN_NEIGHBOUR_KAPPA:
        return False
    shuffled = _encode_one_hot(np.random.default_rng(0).permuted(points, axis=0), is_number, *indicators)
    if np.median(nearest_distances) >= MAX_DISTANCE_RATIO**2 * np.median(find_nearest_rows(shuffled)[1]):
        return False

    if distances is None:
        distances = compute_squared_distances(coordinates)
    dendrogram = build_dendrogram(distances)
    gaps, labels = ClusterGaps(distances, dendrogram.leaves), labels[dendrogram.leaves]
    cluster_counts = []
    while cluster_count <= MAX_CLUSTERS_PER_ROW * len(labels):
        cluster_counts.append(cluster_count)
        cluster_count = round(cluster_count * CLUSTER_COUNT_GROWTH)
    # The clusterings are nested, so each one's gaps follow from those of the next finer one.
    for clusters in map(dendrogram.cut, reversed(cluster_counts)):
        gaps.merge_clusters(clusters)
        if _are_subjects(clusters, labels, gaps, chance):
            return True
    return False


def _are_subjects(clusters: np.ndarray, labels: np.ndarray, gaps: ClusterGaps, chance: float) -> bool:
    """Whether labels agree within the `clusters` of two or more rows, but not between adjacent clusters."""
    sizes, class_count = np.bincount(clusters), labels.max() + 1
    counts = np.bincount(clusters * class_count + labels, minlength=len(sizes) * class_count).reshape(-1, class_count)
    tested = np.flatnonzero(sizes > 1)
    majority_counts = np.bincount(counts[tested].argmax(axis=1), minlength=1)
    if len(tested) < MIN_CLUSTERS or len(tested) - majority_counts.max() < MIN_MINORITY_CLUSTERS:
        return False
    agreements = (np.einsum("ij,ij->i", counts, counts) - sizes)[tested] / (sizes[tested] - 1)
    within_kappa = _compute_kappa(agreements.sum() / sizes[tested].sum(), chance)
    if within_kappa < MIN_WITHIN_KAPPA:
        return False
    shares = counts / sizes[:, None]
    # The nearest cluster continues a thin curved class, and the mean of several has less variance.
    for neighbour_count, max_ratio in MAX_KAPPA_RATIOS.items():
        own, adjacent = (
            shares[tested],
            shares[gaps.find_nearest(tested, neighbour_count)].mean(axis=1),
        )
        kappa = _compute_kappa((own * adjacent).sum(axis=1).mean(), own.mean(axis=0) @ adjacent.mean(axis=0))
        if kappa > max_ratio * within_kappa:
            return False
    return True


def _compute_kappa(agreement: float, chance: float) -> float:
    return float((agreement - chance) / (1 - chance))


def _list_indicators(points: np.ndarray, is_number: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column index and the value of each indicator: the MAX_INDICATORS lowest values of every category."""
    columns = np.flatnonzero(~is_number)
    values = np.sort(points.T[columns])
    is_new = np.diff(values, prepend=np.float32(-np.inf)) > 0
    indices, ranks = is_new.nonzero()
    is_kept = np.arange(len(indices)) - indices.searchsorted(indices) < MAX_INDICATORS
    return columns[indices[is_kept]], values[indices, ranks][is_kept]


def _encode_one_hot(points: np.ndarray, is_number: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Coordinates in which categories are indicators. They are boolean if there is no number."""
    indicators = points[:, columns] == values
    if not is_number.any():
        return indicators
    return np.ascontiguousarray(np.hstack([points[:, is_number], indicators]), np.float64)
