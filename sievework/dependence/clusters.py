"""Detects subjects whose key was removed: many small clusters of near-duplicate rows, each with a label of its own.

In ordinary separable data, adjacent clusters usually have the same label. Adjacent subjects have it only by chance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.spatial.distance import cdist, squareform

from sievework.dataset import EncodedBatch, Schema
from sievework.utils.hashing import hash_integers

MAX_ROWS = 1_000
MAX_PROBE_ROWS = 125
MAX_FEATURES = 100
MAX_CHANCE_AGREEMENT = 0.9
MAX_STANDARD_SCORE = 1_000
MIN_CLUSTERS = 24
MIN_CLUSTERS_PER_CLASS = 4
CLUSTER_COUNT_GROWTH = 1.3
MAX_CLUSTERS_PER_ROW = 0.7

WARNING = (
    "Rows appear to be dependent: they form many small clusters of near-duplicates that share a label, as repeated "
    "measurements of subjects do, and no column identifies the clusters. No error rate holds, and cross-validated "
    "scores are optimistic. Set dependence.group_column to the column that identifies a subject, or to none if the "
    "rows are independent."
)


class NeighbourEvidence(NamedTuple):
    kappa: float  # Cohen's, of a row's label with that of its nearest row
    distance: float  # the median distance to the nearest row
    shuffled_distance: float  # the same after shuffling each column

    @property
    def indicates_duplicates(self) -> bool:
        return self.kappa >= 0.4 and self.distance < 0.85 * self.shuffled_distance


class ClusterEvidence(NamedTuple):
    """One cut of the dendrogram, without its clusters of one row. Agreement of labels is Cohen's kappa."""

    cluster_count: int
    minority_cluster_count: int  # clusters outside the class that has the most
    within_kappa: float
    nearest_kappa: float  # with the nearest cluster, which continues a thin curved class
    adjacent_kappa: float  # with the five nearest, whose mean has less variance

    @property
    def indicates_subjects(self) -> bool:
        return (
            self.cluster_count >= MIN_CLUSTERS
            and self.minority_cluster_count >= 8
            and self.within_kappa >= 0.6
            and self.nearest_kappa <= 0.4 * self.within_kappa
            and self.adjacent_kappa <= 0.12 * self.within_kappa
        )


def detect_label_clusters(schema: Schema, sample: EncodedBatch) -> bool:
    """Tests a random subsample, which shows large clusters, and one neighbourhood, which keeps small ones whole."""
    if schema.label is None:
        return False
    stride = len(schema.features) // (MAX_FEATURES + 1) + 1
    features = schema.features[::stride]
    is_number = np.array([feature.kind == "number" for feature in features])
    order = np.argsort(hash_integers(sample.row, 6))
    with np.errstate(over="ignore", invalid="ignore"):  # a feature whose squares overflow is ignored
        points = np.nan_to_num(sample.values[order, ::stride] - [feature.fill for feature in features], copy=False)
        scales = np.nan_to_num(points[:MAX_ROWS].std(axis=0), nan=np.inf, posinf=np.inf)
        points /= np.where(is_number, np.where(scales > 0, scales, np.inf), 1)
    points.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE, out=points)
    subsets = [np.arange(len(points))[:MAX_ROWS]]
    if len(points) > MAX_ROWS:
        distances = _compute_distances(points, is_number, stride=len(points))[0]
        subsets.append(np.argsort(distances, kind="stable")[:MAX_ROWS])
    cuts = (cut for rows in subsets for cut in _measure_cuts(points[rows], is_number, sample.label[order[rows]]))
    return any(cut.indicates_subjects for cut in cuts)


def _measure_cuts(points: np.ndarray, is_number: np.ndarray, labels: np.ndarray) -> Iterator[ClusterEvidence]:
    """Cuts of Ward's dendrogram, finest first. There are none unless rows have near-duplicates."""
    points, distinct_rows = np.unique(points, axis=0, return_index=True)  # exact repeats are left to `detect_copies`
    classes, labels = np.unique(labels[distinct_rows], return_inverse=True)
    chance = float(np.square(np.bincount(labels) / len(labels)).sum())
    cluster_count = max(MIN_CLUSTERS, MIN_CLUSTERS_PER_CLASS * len(classes))
    if len(labels) < 2 * cluster_count or chance > MAX_CHANCE_AGREEMENT:
        return
    strides = -(-len(points) // MAX_PROBE_ROWS), 1  # the first is a cheap prefilter
    if not all(_measure_neighbours(points, is_number, labels, chance, step).indicates_duplicates for step in strides):
        return
    distances = _compute_distances(points, is_number, stride=1)
    tree = linkage(np.sqrt(squareform(distances, checks=False)), "ward")
    order = leaves_list(tree)
    cluster_counts = []
    while cluster_count <= MAX_CLUSTERS_PER_ROW * len(labels):
        cluster_counts.append(cluster_count)
        cluster_count = round(cluster_count * CLUSTER_COUNT_GROWTH)
    # In the order of the leaves, clusters are nested ranges, so a cut's gaps follow from those of the finer cut.
    gaps = distances.astype(np.float32).take(order, axis=0).take(order, axis=1)
    starts = np.arange(len(order))
    for cluster_count in reversed(cluster_counts):
        clusters = fcluster(tree, cluster_count, "maxclust")[order]
        merged = np.flatnonzero(np.diff(clusters[starts], prepend=-1))
        gaps = np.minimum.reduceat(np.minimum.reduceat(gaps, merged, axis=1).T, merged, axis=1)
        np.fill_diagonal(gaps, np.inf)
        starts = starts[merged]
        yield _measure_clusters(np.add.reduceat(np.eye(len(classes))[labels[order]], starts), gaps, chance)


def _compute_distances(points: np.ndarray, is_number: np.ndarray, stride: int) -> np.ndarray:
    """Squared distances from each `stride`-th row to the others. A change of category adds 2, as if one-hot encoded."""
    numbers = points.compress(is_number, axis=1)
    distances = cdist(numbers[::stride], numbers, "sqeuclidean")
    mismatch_counts = np.zeros(distances.shape, np.uint8)
    for codes in points.T[~is_number].astype(np.int16, order="C"):
        mismatch_counts += codes[::stride, None] != codes
    distances += 2 * mismatch_counts
    np.fill_diagonal(distances[:, ::stride], np.inf)
    return distances


def _measure_neighbours(
    points: np.ndarray, is_number: np.ndarray, labels: np.ndarray, chance: float, stride: int
) -> NeighbourEvidence:
    distances = _compute_distances(points, is_number, stride)
    shuffled = _compute_distances(np.random.default_rng(0).permuted(points, axis=0), is_number, stride)
    return NeighbourEvidence(
        kappa=_compute_kappa(np.mean(labels[::stride] == labels[distances.argmin(axis=1)]), chance),
        distance=np.sqrt(np.median(distances.min(axis=1))),
        shuffled_distance=np.sqrt(np.median(shuffled.min(axis=1))),
    )


def _measure_clusters(counts: np.ndarray, gaps: np.ndarray, chance: float) -> ClusterEvidence:
    """`counts` is (clusters, classes), and `gaps` has the smallest distance between the rows of two clusters."""
    sizes = counts.sum(axis=1)
    tested = np.flatnonzero(sizes > 1)
    agreements = (np.square(counts).sum(axis=1) - sizes)[tested] / (sizes[tested] - 1)
    shares = counts / sizes[:, None]
    adjacent = np.argpartition(gaps[tested], min(5, len(gaps) - 1))[:, :5]
    return ClusterEvidence(
        cluster_count=len(tested),
        minority_cluster_count=len(tested) - int(np.bincount(counts[tested].argmax(axis=1)).max()),
        within_kappa=_compute_kappa(agreements.sum() / sizes[tested].sum(), chance),
        nearest_kappa=_compare_shares(shares[tested], shares[gaps[tested].argmin(axis=1)]),
        adjacent_kappa=_compare_shares(shares[tested], shares[adjacent].mean(axis=1)),
    )


def _compare_shares(first: np.ndarray, second: np.ndarray) -> float:
    """The kappa of paired class distributions (pairs, classes)."""
    chance = float(first.mean(axis=0) @ second.mean(axis=0))
    return _compute_kappa((first * second).sum(axis=1).mean(), chance)


def _compute_kappa(agreement: float, chance: float) -> float:
    return float((agreement - chance) / (1 - chance)) if chance < 1 else 1.0
