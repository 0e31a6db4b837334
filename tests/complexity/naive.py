"""Naive reference implementations of the measures."""

from itertools import groupby, permutations, product

import numpy as np
import pandas as pd


def count_runs_over_permutations(distances, labels, class_count):
    blocks = [labels[distances == distance] for distance in np.unique(distances)]
    counts = [
        np.bincount([label for label, _ in groupby(np.concatenate(order))], minlength=class_count)
        for order in product(*map(permutations, blocks))
    ]
    return np.mean(counts, axis=0)


def compute_runs_per_row(distances, labels):
    order = np.argsort(distances)
    sorted_distances = distances[order]
    blocks = np.split(
        labels[order], np.flatnonzero(np.diff(sorted_distances) > 1e-9 * sorted_distances[1:] + 1e-12) + 1
    )
    sizes = np.array([len(block) for block in blocks])
    result = []
    for label in np.unique(labels):
        class_counts = np.array([np.sum(block == label) for block in blocks])
        runs = (
            class_counts.sum()
            - np.sum(class_counts * (class_counts - 1) / sizes)
            - np.sum((class_counts / sizes)[1:] * (class_counts / sizes)[:-1])
        )
        result.append(runs / class_counts.sum())
    return np.array(result)


def encode_frame(frame):
    parts = []
    for _, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            parts.append(pd.get_dummies(column.fillna(column.mode()[0])).to_numpy(float))
        else:
            filled = column.fillna(column.median())
            parts.append((filled / filled.std(ddof=0)).to_numpy()[:, None])
    points = np.hstack(parts)
    return points - points.mean(axis=0)


def compute_centre_distances(frame, metric):
    points = encode_frame(frame)
    if metric == "euclidean":
        return np.linalg.norm(points, axis=1)
    precision = np.linalg.pinv(points.T @ points / len(points), rcond=1e-10, hermitian=True)
    return np.sqrt(np.einsum("ij,jk,ik->i", points, precision, points))


def compute_dmoi(frame, labels):
    """Each DMOI measure for each class, from a separate covariance matrix for every subspace."""
    result = {}
    for metric in ("euclidean", "mahalanobis"):
        result[f"dmoi_global_{metric}"] = compute_runs_per_row(compute_centre_distances(frame, metric), labels)
        local = [
            compute_runs_per_row(compute_centre_distances(frame.drop(columns=name), metric), labels) for name in frame
        ]
        result[f"dmoi_local_{metric}"] = np.mean(local, axis=0)
    return result


def compute_votes(distances, own_groups, rest_groups):
    """For each row of `distances`, the fraction of pairs of groups in which the own group has the nearest row."""
    pairs = list(product(own_groups, rest_groups))
    return [np.mean([row[own].min() < row[rest].min() for own, rest in pairs]) for row in distances]


def compute_onb(distances, in_class):
    radii = distances[np.ix_(in_class, ~in_class)].min(axis=1)
    balls = (distances[np.ix_(in_class, in_class)] < radii[:, None]) | np.eye(in_class.sum(), dtype=bool)
    uncovered, ball_count = np.ones(in_class.sum(), bool), 0
    while uncovered.any():
        uncovered &= ~balls[(balls & uncovered).sum(axis=1).argmax()]
        ball_count += 1
    return ball_count / in_class.sum()
